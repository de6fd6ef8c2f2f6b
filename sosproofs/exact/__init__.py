"""Untrusted helpers between rationals and floats."""
