"""The inference rules for all sizes. `square`, `gram`, `add` and `multiply` are the ordinary ones.

`Γ ⊢ f` reads: at all sizes of at least 1, all real arrays and all values of the free indices, f ≥ 0 if Γ
holds. An index that is free in Γ is *fixed*: Γ speaks of one value of it, so f is known at no other.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import require
from sosproofs.kernel.expression import ZERO, Expr, Number
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import require_identity
from sosproofs.kernel.indexed.terms import Index
from sosproofs.kernel.rules import Fact, Use, add, gram, multiply, square

__all__ = ["add", "gram", "multiply", "square"]

# The other ordinary rules know nothing of indices, so a derivation may hold only these.
NAMES = frozenset([
    "square", "gram", "sum", "product", "hypothesis-at", "equality-at", "identity", "sum-over",
    "substitute-arrays", "discharge", "divide-floor", "divide-zeros", "divide-strict", "split",
])  # fmt: skip


@dataclass(frozen=True)
class Universal:
    """`polynomial operator 0` for all values of the `indices`, where the operator is >=, > or ==."""

    polynomial: Expr
    operator: str
    indices: tuple[Index, ...] = ()

    def __post_init__(self) -> None:
        require(len(set(terms.checked(self.indices))) == len(self.indices), "an index is quantified twice")

    @cached_property
    def fixed(self) -> set[Index]:
        return terms.free(self.polynomial).difference(self.indices)

    def at(self, places: Sequence[Index]) -> Expr:
        require(len(places) == len(self.indices), "each quantified index needs one index in its place")
        return terms.rename(self.polynomial, dict(zip(self.indices, terms.checked(places))))

    def substituted(
        self, images: Mapping[Expr, Expr], indices: Mapping[Index, Index], sizes: Mapping[str, str]
    ) -> "Universal":
        # A sum binds indices just as a quantifier does.
        body, bound = terms.substitute(terms.over(self.indices, self.polynomial), images, indices, sizes), []
        for _ in self.indices:
            bound.append(body.name)
            (body,) = body.children
        return Universal(body, self.operator, tuple(bound))


Uses = list[tuple[Universal, Use]]

# Every rule below assumes this truth. No ordinary statement gives it, so none accepts their facts.
TRUTH = Universal(ZERO, ">=")


def uses(*premises: Fact) -> Uses:
    """The premises' hypotheses, each with its use."""
    found: list[tuple[Any, Use]] = [*rules._uses(*premises)]
    require(all(isinstance(h, Universal) for h, _ in found), "an ordinary hypothesis has no place here")
    return [(assumed, use) for assumed, use in found if assumed != TRUTH]


def fixed(fact: Fact) -> set[Index]:
    found = [assumed.fixed for assumed, _ in uses(fact)]
    spend(TURN * sum(map(len, found)))
    return set().union(*found)


def _conclude(
    rule: str, result: Expr, degree: int, used: Iterable[Any], divides: bool = False, /, **arguments: Any
) -> Fact:
    return rules._conclude(rule, result, degree, [*used, (TRUTH, Use(0, 0))], divides, **arguments)  # type: ignore[list-item]


def hypothesis(polynomial: Expr, indices: Sequence[Index] = (), at: Sequence[Index] = ()) -> Fact:
    """g(i) ≥ 0 for all i ⊢ g(j)."""
    assumed = Universal(polynomial, ">=", tuple(indices))
    used = [(assumed, Use(1, polynomial.degree))]
    arguments = {"polynomial": polynomial, "indices": assumed.indices, "at": tuple(at)}
    return _conclude("hypothesis-at", assumed.at(at), polynomial.degree, used, False, **arguments)


def equality(
    polynomial: Expr, multiplier: Expr, indices: Sequence[Index] = (), at: Sequence[Index] = ()
) -> Fact:
    """e(i) = 0 for all i ⊢ f·e(j)."""
    assumed = Universal(polynomial, "==", tuple(indices))
    multiple = multiplier * assumed.at(at)
    used = [(assumed, Use(1, multiple.degree))]
    arguments = {"polynomial": polynomial, "multiplier": multiplier, "indices": assumed.indices}
    return _conclude("equality-at", multiple, multiple.degree, used, False, **arguments, at=tuple(at))


def identity(premise: Fact, polynomial: Expr) -> Fact:
    """From ⊢ f, ⊢ g, when f and g have one normal form."""
    require_identity(premise.polynomial, polynomial)
    arguments = {"premise": premise, "polynomial": polynomial}
    return _conclude("identity", polynomial, premise.degree, uses(premise), False, **arguments)


def sum_over(premise: Fact, indices: Sequence[Index]) -> Fact:
    """From Γ ⊢ f(i), Γ ⊢ Σ_i f(i), if i is not fixed."""
    require(fixed(premise).isdisjoint(indices), "a fixed index cannot be summed over")
    total = terms.over(indices, premise.polynomial)
    return _conclude(
        "sum-over", total, premise.degree, uses(premise), premise=premise, indices=tuple(indices)
    )


def substitute(
    premise: Fact,
    arrays: Sequence[Expr] = (),
    images: Sequence[Expr] = (),
    indices: Mapping[Index, Index] | None = None,
    sizes: Mapping[str, str] | None = None,
) -> Fact:
    """From Γ ⊢_D f, Γ(π) ⊢ f(π), in degree D·max(1, deg π), where π replaces arrays, indices and sizes."""
    require(len(set(arrays)) == len(arrays) == len(images), "each array needs one image")
    change = dict(zip(arrays, images)), dict(indices or {}), dict(sizes or {})
    stretch = max([1, *(image.degree for image in images)])
    used: dict[Universal, Use] = {}
    for assumed, use in uses(premise):
        old = used.get(image := assumed.substituted(*change), Use(0, 0))
        used[image] = Use(old.times + use.times, max(old.degree, use.degree * stretch))
    result, degree = terms.substitute(premise.polynomial, *change), premise.degree * stretch
    arguments = {"arrays": tuple(arrays), "images": tuple(images), "indices": change[1], "sizes": change[2]}
    return _conclude("substitute-arrays", result, degree, used.items(), False, premise=premise, **arguments)


def discharge(premise: Fact, lemma: Fact, indices: Sequence[Index] = ()) -> Fact:
    """From Γ, g(i) ≥ 0 for all i ⊢ f and Δ ⊢ g(i), Γ, Δ ⊢ f, if Δ does not fix i.

    Each use of g now costs the degree of its proof.
    """
    require(fixed(lemma).isdisjoint(indices), "the lemma is proved only at a fixed index")
    kept, proved = dict(uses(premise)), Universal(lemma.polynomial, ">=", tuple(indices))
    require(proved in kept, "the lemma proves no inequality that is assumed")
    use = kept.pop(proved)
    rise = use.times * max(0, lemma.degree - lemma.polynomial.degree)
    degree = max(premise.degree, use.degree + rise)
    used = {assumed: Use(old.times, min(degree, old.degree + rise)) for assumed, old in kept.items()}
    for assumed, inner in uses(lemma):
        old = used.get(assumed, Use(0, 0))
        used[assumed] = Use(old.times + use.times * inner.times, max(old.degree, use.degree + rise))
    arguments = {"premise": premise, "lemma": lemma, "indices": proved.indices}
    return _conclude("discharge", premise.polynomial, degree, used.items(), False, **arguments)


def divide_floor(polynomial: Expr, multiple: Fact, excess: Fact, floor: Number) -> Fact:
    """From ⊢ q·f and ⊢ q − c with a rational c > 0, ⊢ f.

    A q of degree 0 is a number at each size, so it does not count as a denominator.
    """
    require(floor > 0, "the denominator's lower bound must be positive")
    require_identity(multiple.polynomial, (excess.polynomial + floor) * polynomial)
    degree, divides = max(multiple.degree, excess.degree), excess.degree > 0
    arguments = {"polynomial": polynomial, "multiple": multiple, "excess": excess, "floor": fmpq(floor)}
    return _conclude("divide-floor", polynomial, degree, uses(multiple, excess), divides, **arguments)


def divide_strict(
    polynomial: Expr, multiple: Fact, positive: Expr, indices: Sequence[Index] = (), at: Sequence[Index] = ()
) -> Fact:
    """From Γ ⊢ g(j)·f: Γ, g(i) > 0 for all i ⊢ f."""
    assumed = Universal(positive, ">", tuple(indices))
    require_identity(multiple.polynomial, assumed.at(at) * polynomial)
    degree = max(multiple.degree, positive.degree)
    used = [*uses(multiple), (assumed, Use(1, degree))]
    arguments = {"polynomial": polynomial, "multiple": multiple, "positive": positive, "at": tuple(at)}
    return _conclude("divide-strict", polynomial, degree, used, True, **arguments, indices=assumed.indices)


def _besides(branch: Fact, case: Universal) -> Uses:
    """A case quantifies no index, so its own are fixed in its branch: it is never read as "for all"."""
    return [(assumed, use) for assumed, use in uses(branch) if assumed != case]


def divide_zeros(multiple: Fact, denominator: Fact, on_zeros: Fact) -> Fact:
    """From ⊢ q·f, ⊢ q and q = 0 ⊢ f, ⊢ f."""
    require_identity(multiple.polynomial, denominator.polynomial * on_zeros.polynomial)
    used = uses(multiple, denominator) + _besides(on_zeros, Universal(denominator.polynomial, "=="))
    degree = max(multiple.degree, denominator.degree, on_zeros.degree)
    arguments = {"multiple": multiple, "denominator": denominator, "on_zeros": on_zeros}
    return _conclude("divide-zeros", on_zeros.polynomial, degree, used, True, **arguments)


def split(sign: Expr, above: Fact, below: Fact) -> Fact:
    """From g ≥ 0 ⊢ f and −g ≥ 0 ⊢ f, ⊢ f."""
    require_identity(below.polynomial, above.polynomial)
    used = _besides(above, Universal(sign, ">=")) + _besides(below, Universal(-sign, ">="))
    degree = max(above.degree, below.degree, above.polynomial.degree)
    return _conclude("split", above.polynomial, degree, used, True, sign=sign, above=above, below=below)
