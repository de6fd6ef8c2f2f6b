"""Filters that recur at any shift, found from the cumulants of x = Σ_l f_l * w_l + noise.

`artefacts` and `noise` prepare the `signals`, and `cumulants` reduces them to a `polyspectrum`.
`least_squares` and `als` fit filters to it, and `orders` chooses between the third and the fourth. `coding`
and `events` find the activations w_l, and `refinement` improves the filters with them. `grid` says how arrays
are laid out, so that the same code serves recordings and images.
"""
