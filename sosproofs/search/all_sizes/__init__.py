"""The search for statements about all sizes.

Each square is summed over distinct values of up to four indices. Its base is a polynomial in sums and in
the entries at those indices, and the denominator is 1 plus multiples of powers of n − 1. Each way for the
free indices to coincide gets its own certificate.

Arrays with few different entries, which cost the same at any length, supply counterexamples and zeros. If
the search stalls, it also multiplies the claim by a hypothesis or a sum of squares, argues by
contradiction, and seeks counterexamples at fixed sizes.
"""
