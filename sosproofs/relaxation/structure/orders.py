"""Orders of vanishing on the way to the boundary of a simplex, for claims with roots.

Along a curve on which variable i shrinks as t to the power ωᵢ, no term of a certificate is larger than the
claim. So a square holds no monomial of too low an order: the counterpart of the Newton polytope. Clearing
denominators makes such zeros, and the numerics cannot find their faces.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from sosproofs.exact.monomials import Monomials
from sosproofs.exact.polynomials import Polynomial, add_up, coefficients
from sosproofs.relaxation.problem import Problem

RATES = (0, 1, 2)
MAX_VARIABLES = 5


def radicand(problem: Problem, variable: int, index: int) -> Polynomial:
    """Of the root that this variable stands for."""
    power = problem.ring.gen(variable) ** index
    equation = next(e for e in problem.e if e // power)
    found: Polynomial = -(equation % power) / (equation // power)
    return found


def _is_power(polynomial: Polynomial, index: int) -> bool:
    """Whether a root of this index might cancel against a polynomial."""
    number, factors = polynomial.factor_squarefree()
    return any(
        all(times % k == 0 for _, times in factors)
        and all(abs(part).root(k) ** k == abs(part) for part in (number.p, number.q))
        for k in range(2, index + 1)
        if index % k == 0
    )


class Orders:
    """The `plain` variables are nonnegative, and the linear form `unit` in them is 1."""

    def __init__(
        self, problem: Problem, plain: Sequence[int], unit: Polynomial, roots: dict[int, int]
    ) -> None:
        """`roots` gives the index of each root's variable."""
        self.plain, self.unit, ring = list(plain), unit, problem.ring
        rates = [row for row in product(RATES, repeat=len(plain)) if min(row) == 0 < max(row)]
        # A row for each curve, and a column for each variable.
        self.rates = np.zeros((len(rates), len(problem.names)))
        self.rates[:, self.plain] = np.reshape(rates, (-1, len(plain)))
        # For each root, the curves on which it cannot cancel, so that a square has the order of a monomial.
        self.exact: dict[int, NDArray[np.bool_]] = {}
        for variable, index in roots.items():
            terms = coefficients(self._form(radicand(problem, variable, index)))
            orders = self.rates @ np.array(list(terms)).T
            self.rates[:, variable] = orders.min(axis=1) / index
            lowest = (
                ring.from_dict({m: c for (m, c), low in zip(terms.items(), row == row.min()) if low})
                for row in orders
            )
            self.exact[variable] = np.array([not _is_power(part, index) for part in lowest], dtype=bool)
        self.claim = self._order(problem.f)

    def _form(self, polynomial: Polynomial) -> Polynomial:
        """The same on the simplex, and homogeneous in the plain variables."""
        ring, terms = polynomial.context(), coefficients(polynomial)
        degrees = {monomial: sum(monomial[i] for i in self.plain) for monomial in terms}
        top = max(degrees.values())
        parts = {own: {m: c for m, c in terms.items() if degrees[m] == own} for own in set(degrees.values())}
        forms = (ring.from_dict(part) * self.unit ** (top - own) for own, part in parts.items())
        return add_up(ring, forms) or polynomial

    def _order(self, polynomial: Polynomial) -> NDArray[np.float64]:
        terms = list(coefficients(self._form(polynomial)))
        order: NDArray[np.float64] = (self.rates @ np.array(terms).T).min(axis=1)
        return order

    def admitted(self, roots: Sequence[int], multiplier: Polynomial, monomials: Monomials) -> Monomials:
        """Those that a square with these roots may hold. Their plain parts are of top degree."""
        slack = 2 * self.rates @ monomials.T + (self._order(multiplier) - self.claim)[:, None]
        curves = np.all([self.exact[root] for root in roots], axis=0)
        return np.compress((slack[curves] > -1e-9).all(axis=0), monomials, axis=0)
