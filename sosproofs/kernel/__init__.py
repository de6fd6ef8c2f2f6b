"""The trusted kernel: exact rational arithmetic, and nothing that searches.

Read `expression`, `algebra`, `psd`, `rules`, `statement` and `witnesses`, in that order.
"""
