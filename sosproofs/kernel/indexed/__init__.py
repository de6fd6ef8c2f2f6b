"""The trusted kernel for statements about every size. No other kind of proof loads it.

Read `terms`, `normal`, `rules`, `statement` and `instances`, in that order. Soundness does not rest on
`numbering`: a poor choice there could only lose a proof.
"""
