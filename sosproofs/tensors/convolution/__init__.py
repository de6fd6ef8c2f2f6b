"""Filters that recur at any shift, found from the cumulants of x = Σ_l f_l * w_l + noise.

`signals` and `cumulants` reduce the data to a `polyspectrum`. `least_squares`, `restarts` and `als` fit
filters to it, and `orders` chooses between the third and the fourth. `coding` finds the activations w_l,
and `polish` refines the filters with them. Filters are rows throughout.
"""
