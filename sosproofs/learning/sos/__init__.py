"""Components of a form, from pseudo-distributions on the sphere."""
