"""Statements about all sizes, as people type them."""
