"""Results about all sizes, the ways to build them by hand, and their instances."""
