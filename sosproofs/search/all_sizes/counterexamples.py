"""Explicit arrays that break a statement about all sizes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, product
from math import prod

from flint import fmpq

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, fold, variable
from sosproofs.kernel.indexed.instances import MAX_WRITTEN_TERMS, Instance, Values, entry_name
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import BINDERS, Array, range_of
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.indexed.answers import IndexedRefutation
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.all_sizes.problem import Problem
from sosproofs.search.all_sizes.samples import Sample
from sosproofs.search.points.minima import Refuted
from sosproofs.search.strategy import Search

SMALL_SIZES = (1, 2, 3, 4)
# Past each power of ten, since a claim with a round constant often first fails there.
LONG_SIZES = (6, 11, 101, 1001)
MAX_TERMS = 20_000
SEARCH_SHARE = 0.3
MAX_SHORTENED = 8

Sizes = Mapping[str, int]
Place = Callable[[Sequence[int]], Sequence[int]]


def _written_terms(statement: IndexedStatement, sizes: Sizes) -> int:
    def count(node: Expr, parts: list[int]) -> int:
        return max(parts, default=1) * (sizes[range_of(node.name)] if node.kind in BINDERS else 1)

    bodies = [(statement.claim, tuple[str, ...]()), *((g.relation, g.indices) for g in statement.given)]
    return max(fold([r.polynomial], count)[0] * prod(sizes[range_of(i)] for i in at) for r, at in bodies)


def _instances(statement: IndexedStatement, choices: Sequence[int]) -> Iterator[tuple[Sizes, Values]]:
    """Sizes, smallest first: all alike, or one apart. Free indices take only as many values as they are."""
    names, free = statement.sizes, statement.free
    for size in choices:
        lists = [dict.fromkeys(names, size)]
        lists += [
            dict.fromkeys(names, other) | {name: size} for other in (1, 2) for name in names if other < size
        ]
        for sizes in {tuple(each.values()): each for each in lists}.values():
            if _written_terms(statement, sizes) <= MAX_TERMS:
                spans = [range(1, 1 + min(place, sizes[range_of(i)])) for place, i in enumerate(free, 1)]
                yield from ((sizes, dict(zip(free, values))) for values in product(*spans))


class _Arrays:
    """A statement at given sizes, where the entries that `representative` maps to one place are equal."""

    def __init__(
        self, statement: IndexedStatement, sizes: Sizes, values: Values, representative: Place
    ) -> None:
        self.statement, self.sizes, self.values, self.representative = (
            statement,
            sizes,
            values,
            representative,
        )
        self.instance = Instance(sizes, self.entry)
        self.claim = self.instance.relation(statement.claim, values)
        self.given = self.instance.hypotheses(statement, values)

    def entry(self, array: Array, place: Sequence[int]) -> Expr:
        return variable(entry_name(array[0], self.representative(place)))

    def refutation(self, point: Mapping[str, fmpq]) -> IndexedRefutation | None:
        full = {
            entry_name(array[0], place): point.get(self.entry(array, place).name, fmpq(0))
            for array in self.statement.shapes.items()
            for place in self.instance.places(array[1])
        }
        with suppress(InvalidProof):
            return IndexedRefutation(self.statement, self.sizes, self.values, full)
        return None

    def searched(self, deadline: Deadline) -> IndexedRefutation | None:
        claim = self.claim
        for operator in (">=", "<=") if claim.is_equality else (claim.operator,):
            try:
                with deadline.enforced():
                    Search(
                        Statement(Relation(claim.left, operator, claim.right), self.given), deadline, None
                    ).run()
            except Refuted as found:
                return self.refutation(found.point)
            except (OutOfTime, TooLarge):
                pass
        return None


def _first_apart(place: Sequence[int]) -> Sequence[int]:
    """One place for all that differ by a permutation of the positions after the first."""
    met = list(dict.fromkeys([1, *place]))
    return [1 + met.index(position) for position in place]


def written_out(statement: IndexedStatement, sample: Sample) -> IndexedRefutation:
    sizes = sample.sizes
    if max(sizes.values(), default=1) > MAX_WRITTEN_TERMS:
        raise TooLarge(f"an array passes the limit of {MAX_WRITTEN_TERMS:,} entries")
    instance = Instance(sizes)
    parts = {
        size: [k for k, length in enumerate(own) for _ in range(length)]
        for size, own in sample.lengths.items()
    }
    values = {index: 1 + parts[range_of(index)].index(part) for index, part in sample.free.items()}
    point = {
        entry_name(name, place): sample.entries(name)[tuple(parts[s][k - 1] for s, k in zip(shape, place))]
        for name, shape in statement.shapes.items()
        for place in instance.places(shape)
    }
    return IndexedRefutation(statement, sizes, values, point)


def among_samples(
    problems: Iterable[Problem], samples: Sequence[Sample], deadline: Deadline
) -> Sample | None:
    """The shortest of the samples that break a claim, made shorter still. No program is solved."""
    ordered = sorted(samples, key=_length)
    with suppress(OutOfTime, TooLarge), deadline.share(SEARCH_SHARE).enforced():
        for problem in problems:
            breaking = islice((sample for sample in ordered if sample.breaks(problem)), MAX_SHORTENED)
            if shortened := [sample.shortened(problem) for sample in breaking]:
                return min(shortened, key=_length)
    return None


def _length(sample: Sample) -> int:
    return sum(sample.sizes.values())


def among_small_arrays(statement: IndexedStatement, deadline: Deadline) -> IndexedRefutation | None:
    """The ordinary search at the smallest sizes, and then over longer arrays with all but one entry equal."""
    with suppress(OutOfTime, TooLarge):
        for sizes, values in _instances(statement, (*SMALL_SIZES, *LONG_SIZES)):
            pattern = list if max(sizes.values(), default=1) in SMALL_SIZES else _first_apart
            with deadline.enforced():
                arrays = _Arrays(statement, sizes, values, pattern)
            if (found := arrays.searched(deadline.share(SEARCH_SHARE))) is not None:
                return found
    return None
