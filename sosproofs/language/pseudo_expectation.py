"""Pseudo-expectations: linear functionals that no low-degree proof can tell from an average."""

from collections.abc import Sequence
from typing import Any

from sosproofs.kernel.witnesses import Moments, expectation
from sosproofs.language.reading import read_polynomial
from sosproofs.language.symbolic import rational


class PseudoExpectation:
    """A functional of the given degree, by its moments: exponent vectors over `names` to numbers."""

    def __init__(self, names: Sequence[str], moments: Moments, degree: int) -> None:
        self.names = tuple(names)
        self.moments = dict(moments)
        self.degree = degree

    def __call__(self, polynomial: Any) -> Any:
        return rational(expectation(read_polynomial(polynomial, {}), self.names, self.moments))
