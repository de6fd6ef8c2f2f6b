"""FLINT polynomials as exponents and coefficients."""

import pytest
from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.polynomials import coefficients


@pytest.mark.parametrize("pattern", ["x{}", "X{}", "main.x{}", "#{}", "x^{}", "a b{}"])
def test_a_large_polynomial_keeps_its_terms_whatever_its_variables_are_called(pattern):
    ring = fmpq_mpoly_ctx.get([pattern.format(i) for i in range(40)], "deglex")
    x = ring.gens()
    polynomial = sum(fmpq(i - 20, 3) * x[i] ** (i % 3) * x[i - 1] for i in range(40)) - 7
    assert coefficients(polynomial) == polynomial.to_dict()
