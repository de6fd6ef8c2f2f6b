"""The shapes of certificate to look for, cheapest first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from math import comb

from sosproofs.exact.polynomials import degree
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.structure.graded import Root
from sosproofs.relaxation.structure.sparsity import Cliques, cliques

# How far the degree may rise above that of the claim and its hypotheses.
MAX_EXTRA_DEGREE = 12
MAX_STENGLE_POWER = 3
# Costs count Gram entries. Below this many, a solve is all overhead, and no smaller level is worth trying.
NEGLIGIBLE_COST = 150
# A narrower level is tried before a wider one only when it is this many times cheaper.
WORTHWHILE_SAVING = 4
# A proof without a denominator says more, so it is preferred until it costs this many times as much.
DENOMINATOR_HANDICAP = 3


@dataclass(frozen=True)
class Level:
    """The identity `q·f = Σ (products of inequalities)·(sums of squares) + (multiples of equalities)`.

    It has this `degree`; q is 1, or has the same form in degree `denominator`. With `stengle` = k,
    the right side also holds f^(2k), and q may be zero. Each product has at most `products` factors,
    and each term keeps to one of the `cliques`. A `diagonal` level squares only monomials whose
    squares are in f. A `complete` one keeps even the monomials that no certificate can use.
    With `roots`, degrees are weighted, and the blocks are those of a `Grading`.
    """

    degree: int
    cliques: Cliques
    products: int
    homogeneous: bool = False
    denominator: int = 0
    stengle: int = 0
    diagonal: bool = False
    complete: bool = False
    roots: tuple[Root, ...] = ()

    @property
    def divides(self) -> bool:
        return bool(self.denominator or self.stengle)

    def __str__(self) -> str:
        return f"degree {self.degree}" + " with a denominator" * self.divides


@lru_cache(maxsize=4096)
def _entries(free: int, degrees: tuple[int, ...], limit: int, most: int, homogeneous: bool) -> int:
    """The Gram entries of one clique, whose inequalities have these degrees."""
    products = Counter({(0, 0): 1})
    for step, available in Counter(degrees).items():
        for (factors, used), count in list(products.items()):
            for taken in range(1, min(available, most - factors, (limit - used) // max(step, 1)) + 1):
                products[factors + taken, used + taken * step] += count * comb(available, taken)
    sizes = ((divmod(limit - used, 2), count) for (_, used), count in products.items())
    return sum(
        count * comb(comb(free + half, half) + 1, 2)
        for (half, odd), count in sizes
        if not (odd and homogeneous)
    )


def cost(problem: Problem, level: Level) -> int:
    """About how many Gram entries the level has, before any reduction."""
    total = 0
    for clique in level.cliques:
        inequalities, equalities = problem.within(clique)
        degrees = tuple([problem.degrees[1 + index] for index in inequalities])
        # An equality removes a dimension if it is linear, and less if it is not.
        free = max(len(clique) - level.homogeneous - len(equalities) // 2, 0)
        total += _entries(free, degrees, level.degree, level.products, level.homogeneous)
    return total


def widest(problem: Problem, limit: int) -> Level:
    """Everything that a denominator-free proof of this degree may use."""
    return Level(limit, (problem.variables,), len(problem.g))


def _has_narrower(problem: Problem, level: Level) -> bool:
    """Whether the level costs enough for a narrower one to be worth trying."""
    return cost(problem, level) >= NEGLIGIBLE_COST * WORTHWHILE_SAVING


def widening(problem: Problem, level: Level, parts: Cliques) -> list[Level]:
    """The level, after those narrower ones that are much cheaper."""
    ladder = [level]
    if not _has_narrower(problem, level):
        return ladder
    narrower = [replace(level, products=count) for count in (3, 2, 1) if count < level.products]
    if not level.divides and len(parts) > 1:
        narrower += [replace(other, cliques=parts) for other in (level, *narrower)]
    for size, other in sorted(
        ((cost(problem, other), other) for other in narrower), key=lambda pair: -pair[0]
    ):
        if max(size, NEGLIGIBLE_COST) * WORTHWHILE_SAVING <= cost(problem, ladder[0]):
            ladder.insert(0, other)
    if not (problem.g or problem.e or level.denominator):
        size = comb(len(problem.f) + 1, 2)
        if max(size, NEGLIGIBLE_COST) * WORTHWHILE_SAVING <= cost(problem, ladder[0]):
            ladder.insert(0, replace(level, diagonal=True))
    return ladder


def fixed_degree(problem: Problem, limit: int) -> Iterator[Level]:
    """Denominator-free levels up to this degree, ending with the widest."""
    lowest, parts = degree(problem.f), cliques(problem)
    constrained = bool(problem.g or problem.e)
    if lowest <= limit and (problem.is_homogeneous or not constrained):
        yield from widening(
            problem, replace(widest(problem, lowest), homogeneous=problem.is_homogeneous), parts
        )
    # Without hypotheses, squares of higher degree cannot cancel.
    for size in range(lowest, limit + 1) if constrained else ():
        yield from widening(problem, widest(problem, size), parts)


def _needs_odd_degrees(problem: Problem) -> bool:
    """With only even degrees to build from, an odd degree adds nothing to the one below it."""
    if any(degree(g) % 2 for g in problem.g):
        return True
    has_odd_terms = (bool((terms.monomials.sum(axis=1) % 2).any()) for terms in problem.terms)
    return bool(problem.e) and not problem.is_homogeneous and any(has_odd_terms)


def schedule(problem: Problem, denominators: bool = True) -> Iterator[Level]:
    """All the levels worth trying, by rising cost. Ranking them takes as long as trying a small one."""
    lowest = degree(problem.f)
    first = replace(widest(problem, lowest), homogeneous=problem.is_homogeneous)
    is_small = not _has_narrower(problem, first) and (lowest % 2 == 0 or _needs_odd_degrees(problem))
    if is_small:
        yield first
    yield from (level for level in _ranked(problem, denominators) if not (is_small and level == first))


def _ranked(problem: Problem, denominators: bool) -> list[Level]:
    lowest, parts = degree(problem.f), cliques(problem)
    highest = max(map(degree, problem.polynomials)) + MAX_EXTRA_DEGREE
    constrained, has_odd = bool(problem.g or problem.e), _needs_odd_degrees(problem)
    ranked: list[tuple[int, Level]] = []
    for size in range(lowest, highest + 1):
        if size % 2 and not (has_odd or (problem.e and size == lowest)):
            continue
        plain = replace(widest(problem, size), homogeneous=problem.is_homogeneous)
        options = [(1, plain)] if size == lowest or (constrained and not plain.homogeneous) else []
        power, remainder = divmod(size, 2 * lowest) if lowest else (0, 0)
        if denominators and not problem.is_affine and 1 <= power <= MAX_STENGLE_POWER and not remainder:
            options.append((DENOMINATOR_HANDICAP, replace(plain, denominator=size - lowest, stengle=power)))
        if denominators and size > lowest > 0:
            options.append((DENOMINATOR_HANDICAP, replace(plain, denominator=size - lowest)))
        for handicap, option in options:
            ranked += [
                (handicap * cost(problem, level) + size, level) for level in widening(problem, option, parts)
            ]
    return [level for _, level in sorted(ranked, key=lambda pair: pair[0])]
