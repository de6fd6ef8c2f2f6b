"""Text that parses, but that could mean something else to its author."""
