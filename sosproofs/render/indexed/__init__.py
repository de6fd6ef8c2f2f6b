"""Results about all sizes, for people to read."""
