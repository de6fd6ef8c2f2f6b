"""The form `P = E⟨x,v⟩^d` against F_d and F_2, for every m and all nice codes at once.

The code `x[t,·]` has probability `w_t`. That loses no generality, as any distribution has the moments of
degree d of one on finitely many points. `M` holds those moments, and niceness is a few hypotheses on it.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import prod
from typing import Any

from flint import fmpq

from sosproofs.exact.monomials import multinomial, symmetries
from sosproofs.kernel.expression import ONE, Expr
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.statement import Given
from sosproofs.kernel.indexed.terms import Index, bracket, entry
from sosproofs.kernel.rules import Fact
from sosproofs.lemmas.every_size import notation
from sosproofs.lemmas.moment_forms import weight_in_form
from sosproofs.lemmas.symmetric import Shape, shape_of, shapes
from sosproofs.results.indexed.theorem import IndexedTheorem, concluded

MAX_ORDER_FOR_EVERY_SIZE = 8


def _non_squares(d: int) -> dict[Shape, int]:
    """Weights of the sums `Σ_k y_k^a·Π_j Σ_(l≠k) y_l^(b_j)`, a odd, that cancel the non-squares of (Σy)^d.

    Each is keyed by (a, b_1, b_2, ...). It is the product of those power sums, plus products of fewer.
    """
    remaining, weights = Counter({(1,) * d: 1}), {}
    for shape in sorted(shapes(d), key=len, reverse=True):
        if (weight := remaining[shape]) and (odd := [part for part in shape if part % 2]):
            others = list(shape)
            others.remove(least := min(odd))
            weights[least, *others] = weight
            for count in range(1, len(others) + 1):
                for merged in combinations(range(len(others)), count):
                    apart = [part for place, part in enumerate(others) if place not in merged]
                    remaining[shape_of([d - sum(apart), *apart])] -= (-1) ** count * weight
    return weights


def _repeated(indices: Sequence[Index], counts: Sequence[int]) -> list[Index]:
    return [index for index, count in zip(indices, counts) for _ in range(count)]


def _product(name: str, indices: Sequence[Index], *first: Index) -> Expr:
    return prod((entry(name, [*first, index]) for index in indices), start=ONE)


class NiceCodes:
    """The hypotheses that say "(d, φ)-nice", and the two comparisons that follow from them term by term."""

    def __init__(self, d: int, phi: Any, *declarations: str) -> None:
        self.d, self.phi, self.c = d, phi, prod(range(1, d, 2))
        k, *others = letters = ["k", *(f"l{place}" for place in range(1, d))]
        self.indices = [f"{letter}:m" for letter in letters]

        def moment(listed: Sequence[str]) -> str:
            return f"M[{','.join(listed)}]"

        self.steps = steps = notation(
            [2, d],
            f"{', '.join(others)} in 1..m",
            "t in 1..N",
            f"P := sum_t(w_t*sum_k(x[t,k]*v_k)^{d})",
            f"{moment(letters)} := sum_t(w_t*{'*'.join(f'x[t,{letter}]' for letter in letters)})",
            *declarations,
        )
        self.probability = steps.assume("w_t >= 0")
        self.pure = steps.assume(f"{moment([k] * d)} == 1")
        # A non-square has two odd exponents, so one of at most d/2: that of x_k here.
        self.odd = {
            a: steps.assume(
                "".join(f"[k!={other}]*" for other in others[: d - a])
                + f"{moment([k] * a + others[: d - a])} == 0"
            )
            for a in range(1, d // 2 + 1, 2)
        }
        self.square = steps.assume(f"[k!=l1]*{moment(_repeated(letters, [2] * (d // 2)))} <= {phi}")
        self.mixed = [shape for shape in shapes(d // 2) if len(shape) > 1]

    def _summed(self, fact: Fact, shape: Shape) -> Fact:
        return rules.sum_over(fact, self.indices[: len(shape)])

    def _multiple(self, equality: IndexedTheorem, weight: int, shape: Shape) -> Fact:
        """The equality on a moment with these exponents, times that monomial in v, summed."""
        given, at = _only(equality), _repeated(self.indices, shape)
        multiplier, places = weight * _product("v", at), [at[0], *at[shape[0] :]]
        return self._summed(
            rules.equality(given.relation.polynomial, multiplier, given.indices, places), shape
        )

    def _expansion(self, sign: int) -> list[Fact]:
        """Terms that add up to ±(P − F_d − the terms of P that are squares in several variables)."""
        weights = _non_squares(self.d).items()
        vanishing = [self._multiple(self.odd[shape[0]], sign * weight, shape) for shape, weight in weights]
        return [self._multiple(self.pure, sign, (self.d,)), *vanishing]

    def _monomials(self, shape: Shape, coefficient: Fact, weight: int) -> Fact:
        """The sum of `weight·coefficient·v^(2β)` over all β of this shape."""
        distinct = prod(
            (bracket(a, "!=", b) for a, b in combinations(self.indices[: len(shape)], 2)), start=ONE
        )
        monomial = rules.square(distinct * _product("v", _repeated(self.indices, shape)))
        orderings = symmetries(shape)
        return rules.add(
            [self._summed(rules.multiply([coefficient, monomial]), shape)], [fmpq(weight, orderings)]
        )

    def _theorem(self, terms: list[Fact], claim: str, *more: IndexedTheorem) -> IndexedTheorem:
        assumed = [self.probability, self.pure, *self.odd.values(), *more]
        return concluded(rules.add(terms), assumed).restate(claim)

    def lower(self) -> IndexedTheorem:
        """`F_d <= P`, since the moment of a square is nonnegative."""
        terms = self._expansion(1)
        for shape in self.mixed:
            square = rules.square(_product("x", _repeated(self.indices, shape), "t:N"))
            moment = rules.sum_over(rules.multiply([self.probability.as_stated, square]), ["t:N"])
            terms.append(self._monomials(shape, moment, weight_in_form(shape)))
        return self._theorem(terms, f"F{self.d} <= P")

    def upper(self, phi: IndexedTheorem) -> IndexedTheorem:
        """`P <= (1 − cφ)·F_d + cφ·F_2^(d/2)` from `φ >= 0`, because mult(2β) ≤ c·mult(β)."""
        terms, bound = self._expansion(-1), _only(self.square)
        for shape in self.mixed:
            # The hypothesis asks only that its first two indices differ.
            at = [*self.indices[:2], *_repeated(self.indices, [shape[0] - 1, shape[1] - 1, *shape[2:]])]
            gap = rules.hypothesis(bound.relation.polynomial, bound.indices, at)
            terms.append(self._monomials(shape, gap, weight_in_form(shape)))
            if spare := self.c * multinomial(shape) - weight_in_form(shape):
                terms.append(self._monomials(shape, phi.as_stated, spare))
        share = self.c * self.phi
        claim = f"P <= ({1 - share})*F{self.d} + ({share})*F2^{self.d // 2}"
        return self._theorem(terms, claim, self.square, phi)


def _only(assumption: IndexedTheorem) -> Given:
    (given,) = assumption.general.given
    return given
