"""Two models of the samples, fitted and compared by likelihood: independent sources, and sparse codes.

`selection` chooses between them, on the rows of a `frame`, and `decision` repeats a doubtful choice.
The square model is fitted in `square`, and gets its count and errors in `separation`. The sparse one is
fitted in `sparse`, gets its count in `counting`, and its errors in `estimates`. `noise` finds Gaussian
sources in what either leaves.
Where codes exclude each other and have one value, neither is determined, and `clusters` takes over.
"""
