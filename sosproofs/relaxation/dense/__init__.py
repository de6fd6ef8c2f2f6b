"""Relaxations with one large block, where the hypotheses bound every variable.

The squares of the basis then add up to at most a constant, so a negative eigenvalue costs the bound only
a small multiple of itself, and a rough solution of the SDP is enough.
"""
