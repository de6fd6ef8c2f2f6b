"""Relaxations on sparse monomials, whose cost does not depend on how many variables there are."""
