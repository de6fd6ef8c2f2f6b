"""Trusted: from a file to the kernel's evidence."""
