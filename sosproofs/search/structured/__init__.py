"""Bounds on large polynomials whose structure allows one cheap solve, found without being asked for."""
