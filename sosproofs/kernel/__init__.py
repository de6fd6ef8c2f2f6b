"""The trusted kernel: exact rational arithmetic, and nothing that searches.

Read `expression`, `sparse`, `algebra`, `psd`, `rules`, `statement` and `witnesses`, in that order; `caps`
serves recovery certificates alone. `budget` and `sizes` can only refuse work, or choose between two ways of
doing it, so soundness does not rest on them.
"""
