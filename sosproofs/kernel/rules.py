"""The inference rules. Nothing else makes a `Fact`.

`Γ ⊢_D f` reads: f ≥ 0 at every real point that satisfies the hypotheses Γ, by a derivation of degree D.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import fmpq

from sosproofs.kernel import expression
from sosproofs.kernel.algebra import require_identity
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import MAX_DEGREE, Expr, Number, combination, evaluate, power_product, total
from sosproofs.kernel.psd import Triangle, require_psd

if TYPE_CHECKING:
    from sosproofs.kernel.formulas import Assumption


class Hypothesis(NamedTuple):
    """`polynomial = 0` or `polynomial ≥ 0`."""

    polynomial: Expr
    is_equality: bool


class Use(NamedTuple):
    """Multiplied out, a derivation is a sum of products. Those that contain a given hypothesis
    contain it at most `times` times, and have degree at most `degree`."""

    times: int
    degree: int


_SEAL = object()


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Fact:
    """`hypotheses ⊢_degree polynomial`, with the rule and arguments that gave it."""

    seal: InitVar[object]
    rule: str
    arguments: Mapping[str, Any]
    polynomial: Expr
    degree: int
    hypotheses: Mapping[Assumption, Use]
    uses_denominator: bool

    def __post_init__(self, seal: object) -> None:
        require(seal is _SEAL, "only the kernel's rules make facts")

    @property
    def premises(self) -> list[Fact]:
        return _facts(self.arguments)

    @property
    def polynomial_hypotheses(self) -> list[Hypothesis]:
        """The hypotheses g ≥ 0 and g = 0. The rules of format 1 make no others."""
        return [assumed for assumed in self.hypotheses if isinstance(assumed, Hypothesis)]


def _facts(arguments: Mapping[str, Any]) -> list[Fact]:
    items = (item for value in arguments.values() for item in (value if type(value) is tuple else [value]))
    return [item for item in items if isinstance(item, Fact)]


def _conclude(
    rule: str,
    polynomial: Expr,
    degree: int,
    uses: Iterable[tuple[Assumption, Use]],
    divides: bool = False,
    /,
    **arguments: Any,
) -> Fact:
    hypotheses: dict[Assumption, Use] = {}
    for assumed, use in uses:
        old = hypotheses.get(assumed, use)
        hypotheses[assumed] = (
            use if old is use else Use(max(old.times, use.times), max(old.degree, use.degree))
        )
    if max([degree, *(use.times for use in hypotheses.values())]) > MAX_DEGREE:
        raise TooLarge(f"a proof's degree, or its power of a hypothesis, passes the limit of {MAX_DEGREE:,}")
    divided = divides or any(fact.uses_denominator for fact in _facts(arguments))
    return Fact(_SEAL, rule, arguments, polynomial, degree, hypotheses, divided)


def _uses(*premises: Fact) -> list[tuple[Assumption, Use]]:
    spend(4 * TURN * sum([len(premise.hypotheses) for premise in premises]))
    return [item for premise in premises for item in premise.hypotheses.items()]


def square(base: Expr) -> Fact:
    """⊢ f², in degree 2·deg f."""
    return _conclude("square", base**2, 2 * base.degree, [], base=base)


def hypothesis(polynomial: Expr) -> Fact:
    """g ≥ 0 ⊢ g, in degree deg g."""
    uses = [(Hypothesis(polynomial, False), Use(1, polynomial.degree))]
    return _conclude("hypothesis", polynomial, polynomial.degree, uses, polynomial=polynomial)


def equality(polynomial: Expr, multiplier: Expr) -> Fact:
    """e = 0 ⊢ f·e, in degree deg f + deg e."""
    multiple = multiplier * polynomial
    uses = [(Hypothesis(polynomial, True), Use(1, multiple.degree))]
    return _conclude(
        "equality", multiple, multiple.degree, uses, polynomial=polynomial, multiplier=multiplier
    )


def add(premises: Sequence[Fact], weights: Sequence[Number] | None = None) -> Fact:
    """From ⊢ f_i and rationals λ_i ≥ 0, ⊢ Σ λ_i·f_i, in the largest of their degrees."""
    scales = (fmpq(1),) * len(premises) if weights is None else tuple(map(fmpq, weights))
    require(len(scales) == len(premises), "each premise needs one weight")
    require(all(scale >= 0 for scale in scales), "a weight is negative")
    result = combination(zip(scales, (premise.polynomial for premise in premises)))
    degree = max((premise.degree for premise in premises), default=0)
    stated = None if all(scale == 1 for scale in scales) else scales
    return _conclude("sum", result, degree, _uses(*premises), premises=tuple(premises), weights=stated)


def multiply(premises: Sequence[Fact]) -> Fact:
    """From ⊢ f_i, ⊢ Π f_i, in the sum of their degrees."""
    degree = sum(premise.degree for premise in premises)
    uses: dict[Assumption, Use] = {}
    for premise in premises:
        for assumed, use in _uses(premise):
            old = uses.get(assumed, Use(0, 0))
            uses[assumed] = Use(old.times + use.times, max(old.degree, use.degree + degree - premise.degree))
    result = power_product((premise.polynomial, 1) for premise in premises)
    return _conclude("product", result, degree, uses.items(), premises=tuple(premises))


def gram(basis: Sequence[Expr], matrix: Triangle, factor: Triangle | None = None) -> Fact:
    """⊢ bᵀQb for positive semidefinite Q, given by its lower triangle, in degree 2·max deg b_i.

    Squares and sums could derive this, in files some 25 times larger.
    """
    require(len(basis) == len(matrix), "the basis and the matrix differ in size")
    lower = tuple(tuple(map(fmpq, row)) for row in matrix)
    root = None if factor is None else tuple(tuple(map(fmpq, row)) for row in factor)
    require_psd(lower, root)
    rows = (combination(zip([*(2 * entry for entry in row[:-1]), row[-1]], basis)) for row in lower)
    form = total(element * row for element, row in zip(basis, rows))
    degree = 2 * max((element.degree for element in basis), default=0)
    return _conclude("gram", form, degree, [], basis=tuple(basis), matrix=lower, factor=root)


def ring(premise: Fact, polynomial: Expr, opaque: Sequence[Expr] = ()) -> Fact:
    """From ⊢ f, ⊢ g, in the same degree, when f − g expands to zero."""
    require_identity(premise.polynomial, polynomial, opaque)
    arguments = {"premise": premise, "polynomial": polynomial, "opaque": tuple(opaque)}
    return _conclude("ring", polynomial, premise.degree, _uses(premise), **arguments)


def substitute(premise: Fact, images: Mapping[str, Expr]) -> Fact:
    """From Γ ⊢_D f, Γ(π) ⊢ f(π), in degree D·max(1, deg π)."""
    stretch = max([1, *(image.degree for image in images.values())])
    plain = premise.polynomial_hypotheses
    result, *polynomials = expression.substitute([premise.polynomial, *(h.polynomial for h in plain)], images)
    moved: list[Sequence[Assumption]] = [[Hypothesis(g, h.is_equality)] for g, h in zip(polynomials, plain)]
    if len(plain) < len(premise.hypotheses):
        # No file of format 1 rests on this module.
        from sosproofs.kernel.formulas import substituted

        moved = [*substituted(list(premise.hypotheses), images)]
    uses: dict[Assumption, Use] = {}
    for group, (_, use) in zip(moved, _uses(premise), strict=True):
        for image in group:
            old = uses.get(image, Use(0, 0))
            uses[image] = Use(old.times + use.times, max(old.degree, use.degree * stretch))
    degree = premise.degree * stretch
    return _conclude("substitute", result, degree, uses.items(), premise=premise, images=dict(images))


def cut(premise: Fact, lemmas: Sequence[Fact]) -> Fact:
    """From Γ, g_i ≥ 0 ⊢ f and Δ_i ⊢ g_i, Γ, Δ_i ⊢ f. An equality is never cut.

    Each use of g_i now costs the degree of its proof, where it cost the degree of g_i.
    """
    proofs = {Hypothesis(lemma.polynomial, False): lemma for lemma in lemmas}
    require(len(proofs) == len(lemmas), "two lemmas prove the same hypothesis")
    require(proofs.keys() <= premise.hypotheses.keys(), "a lemma proves no inequality that is assumed")
    replaced = [(premise.hypotheses[assumed], lemma) for assumed, lemma in proofs.items()]
    dearer = [(use, lemma) for use, lemma in replaced if lemma.degree > lemma.polynomial.degree]
    rise = sum(use.times * (lemma.degree - lemma.polynomial.degree) for use, lemma in dearer)
    degree = max([premise.degree, *(use.degree + rise for use, _ in dearer)])
    kept = [(assumed, use.times, use) for assumed, use in _uses(premise) if assumed not in proofs]
    brought = [(h, use.times * inner.times, use) for use, lemma in replaced for h, inner in _uses(lemma)]
    uses: dict[Assumption, Use] = {}
    for assumed, times, use in kept + brought:
        old = uses.get(assumed, Use(0, 0))
        uses[assumed] = Use(old.times + times, max(old.degree, min(degree, use.degree + rise)))
    return _conclude("cut", premise.polynomial, degree, uses.items(), premise=premise, lemmas=tuple(lemmas))


# q·f ≥ 0 and q ≥ 0 give f ≥ 0 only where q ≠ 0. Each rule below accounts for the zeros of q in its own way.


def _divided(rule: str, uses: list[tuple[Assumption, Use]], **arguments: Any) -> Fact:
    degree = max(fact.degree for fact in _facts(arguments))
    return _conclude(f"divide-{rule}", arguments["polynomial"], degree, uses, True, **arguments)


def divide_positive(polynomial: Expr, multiple: Fact, excess: Fact, floor: Number) -> Fact:
    """From ⊢ q·f and ⊢ q − c with a rational c > 0, ⊢ f: the denominator has no zeros."""
    require(floor > 0, "the denominator's lower bound must be positive")
    require_identity(multiple.polynomial, (excess.polynomial + floor) * polynomial)
    uses = _uses(multiple, excess)
    return _divided(
        "positive", uses, polynomial=polynomial, multiple=multiple, excess=excess, floor=fmpq(floor)
    )


def divide_cases(multiple: Fact, denominator: Fact, on_zeros: Fact) -> Fact:
    """From ⊢ q·f, ⊢ q and q = 0 ⊢ f, ⊢ f: the zeros have their own proof."""
    require_identity(multiple.polynomial, denominator.polynomial * on_zeros.polynomial)
    vanishing = Hypothesis(denominator.polynomial, True)
    uses = _uses(multiple, denominator) + [item for item in _uses(on_zeros) if item[0] != vanishing]
    arguments = {"multiple": multiple, "denominator": denominator, "on_zeros": on_zeros}
    degree = max(multiple.degree, denominator.degree, on_zeros.degree)
    return _conclude("divide-cases", on_zeros.polynomial, degree, uses, True, **arguments)


def divide_continuity(
    polynomial: Expr, multiple: Fact, denominator: Fact, point: Mapping[str, Number]
) -> Fact:
    """From ⊢ q·f and ⊢ q under affine hypotheses, with q ≠ 0 at a point that meets them, ⊢ f.

    The feasible set is convex, and q has finitely many zeros on a segment that ends at the point.
    """
    require_identity(multiple.polynomial, denominator.polynomial * polynomial)
    uses = _uses(multiple, denominator)
    for assumed in dict(uses):
        if not isinstance(assumed, Hypothesis) or assumed.polynomial.degree > 1:
            raise InvalidProof("continuity needs affine hypotheses")
        value = evaluate(assumed.polynomial, point)
        require(value == 0 if assumed.is_equality else value >= 0, "the point breaks a hypothesis")
    require(evaluate(denominator.polynomial, point) != 0, "the denominator vanishes at the point")
    place = {name: fmpq(value) for name, value in point.items()}
    return _divided(
        "continuity", uses, polynomial=polynomial, multiple=multiple, denominator=denominator, point=place
    )


def divide_stengle(polynomial: Expr, surplus: Fact, denominator: Fact, power: int) -> Fact:
    """From ⊢ q·f − f^(2k) and ⊢ q, ⊢ f: were f negative, so would the first be."""
    require(type(power) is int and power >= 1, "the power k must be an integer of at least 1")
    require_identity(surplus.polynomial, denominator.polynomial * polynomial - polynomial ** (2 * power))
    uses = _uses(surplus, denominator)
    return _divided(
        "stengle", uses, polynomial=polynomial, surplus=surplus, denominator=denominator, power=power
    )
