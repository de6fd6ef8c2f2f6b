"""Moments and decompositions of symmetric tensors. Vectors are rows."""
