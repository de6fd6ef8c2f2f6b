"""The rules that format 2 adds. Their facts are true at points, and say nothing of pseudo-expectations."""

from collections.abc import Mapping, Sequence
from math import prod

from flint import fmpq

from sosproofs.kernel.algebra import expand, require_identity
from sosproofs.kernel.budget import TURN, multiplication, spend
from sosproofs.kernel.errors import TooLarge, require
from sosproofs.kernel.expression import ONE, Expr, Number, substitute, unscaled, variable
from sosproofs.kernel.formulas import Assumption, Disjunction, nonzero, positive
from sosproofs.kernel.rules import Fact, Hypothesis, Use, _conclude, _uses
from sosproofs.kernel.sizes import MAX_TERMS

# No degree is claimed past these rules, so what a new hypothesis costs is not counted.
_UNCOUNTED = Use(0, 0)


def is_contradiction(fact: Fact) -> bool:
    """Whether the fact's polynomial is written as a negative number."""
    value, rest = unscaled(fact.polynomial)
    return rest is ONE and value < 0


def _pointwise(
    rule: str, premises: Sequence[Fact], uses: list[tuple[Assumption, Use]], polynomial: Expr, **rest: object
) -> Fact:
    degree = max([polynomial.degree, *(premise.degree for premise in premises)])
    return _conclude(rule, polynomial, degree, uses, True, polynomial=polynomial, **rest)


def divide(polynomial: Expr, multiple: Fact, denominator: Fact) -> Fact:
    """From Γ ⊢ q·f and Δ ⊢ q: Γ, Δ, q ≠ 0 ⊢ f."""
    require_identity(multiple.polynomial, denominator.polynomial * polynomial)
    uses = _uses(multiple, denominator)
    uses += [(factor, _UNCOUNTED) for factor in nonzero(denominator.polynomial)]
    premises = [multiple, denominator]
    return _pointwise("divide", premises, uses, polynomial, multiple=multiple, denominator=denominator)


def _joined(
    polynomial: Expr, options: Sequence[Sequence[Assumption]], branches: Sequence[Fact]
) -> list[tuple[Assumption, Use]]:
    """What the branches assume besides their own cases. Where that and some case hold, polynomial ≥ 0."""
    require(len(branches) == len(options), "each case needs one branch")
    uses = []
    for case, branch in zip(options, branches):
        is_closed = branch.polynomial is polynomial or is_contradiction(branch)
        require(is_closed, "a branch concludes neither the polynomial nor a negative number")
        spend(2 * TURN * len(case))
        own = set(case)
        uses += [(assumed, use) for assumed, use in _uses(branch) if assumed not in own]
    return uses


def cases(polynomial: Expr, disjunction: Disjunction, branches: Sequence[Fact]) -> Fact:
    """From Γ_i, case i ⊢ f or a contradiction, for each case: the Γ_i and the disjunction ⊢ f."""
    require(isinstance(disjunction, Disjunction), "only a disjunction has cases")
    uses = [*_joined(polynomial, disjunction.cases, branches), (disjunction, _UNCOUNTED)]
    return _pointwise("cases", branches, uses, polynomial, disjunction=disjunction, branches=tuple(branches))


def sign_cases(polynomial: Expr, split: Expr, branches: Sequence[Fact]) -> Fact:
    """The same for the cases g > 0, g = 0 and g < 0, of which one always holds."""
    zero = Hypothesis(split, True), Hypothesis(split, False), Hypothesis(-split, False)
    uses = _joined(polynomial, [positive(split), zero, positive(-split)], branches)
    return _pointwise("sign-cases", branches, uses, polynomial, split=split, branches=tuple(branches))


def bernstein(polynomial: Expr, box: Mapping[str, Sequence[Number]]) -> Fact:
    """x_i − a_i ≥ 0, −(x_i − b_i) ≥ 0 ⊢ f, if f has no negative Bernstein coefficient on that box.

    Let g(t) = f(a + (b − a)·t) have degree d_i in t_i. Up to binomials, these are the coefficients of
    Π(1 + s_i)^d_i · g(1/(1 + s)). So g ≥ 0 on (0, 1]ⁿ, and by continuity on [0, 1]ⁿ.
    """
    require(all(len(ends) == 2 for ends in box.values()), "each side of a box is a pair of rationals")
    sides = {name: (fmpq(low), fmpq(high)) for name, (low, high) in box.items()}
    images = {name: low + (high - low) * variable(name) for name, (low, high) in sides.items()}
    (g,) = expand(substitute([polynomial], images), list(sides))
    degrees = [max(0, int(degree)) for degree in g.degrees()]
    if (size := prod(degree + 1 for degree in degrees)) > MAX_TERMS:
        raise TooLarge(f"a polynomial has more than the limit of {MAX_TERMS:,} Bernstein coefficients")
    bits = sum(degrees) + 2 * max([0, *(value.height_bits() for value in g.coeffs())])
    spend(TURN * len(g) * (4 + len(degrees)) + size * (TURN + 8 * sum(degrees)) * multiplication(bits, 64))
    ring = g.context()
    reversal = ring.from_dict({tuple(d - k for d, k in zip(degrees, ks)): value for ks, value in g.terms()})
    coefficients = reversal.compose(*(generator + 1 for generator in ring.gens())).coeffs()
    require(all(value >= 0 for value in coefficients), "a Bernstein coefficient is negative")
    bounds = [g for x, (low, high) in sides.items() for g in (variable(x) - low, -(variable(x) - high))]
    uses: list[tuple[Assumption, Use]] = [(Hypothesis(bound, False), _UNCOUNTED) for bound in bounds]
    return _pointwise("bernstein", [], uses, polynomial, box=sides)
