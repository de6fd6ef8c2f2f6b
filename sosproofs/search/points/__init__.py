"""Counterexamples, minima and zeros."""
