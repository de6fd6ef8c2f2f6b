"""The trusted kernel: exact rational arithmetic, and nothing that searches.

Read `expression`, `algebra`, `psd`, `rules`, `statement` and `witnesses`, in that order; `caps` serves
recovery certificates alone. `budget` and `sizes` can only refuse work, so soundness does not rest on them.
"""
