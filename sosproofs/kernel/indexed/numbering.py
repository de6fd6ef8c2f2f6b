"""An order of a sum's bound indices that does not depend on their names, by refinement of colours."""

from collections import Counter
from collections.abc import Sequence

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.indexed.terms import Index, range_of

# An entry's name, indices and exponent.
Factor = tuple[str, tuple[Index, ...], int]
Colours = dict[Index, int]


def _coloured(factors: Sequence[Factor], colours: Colours) -> list[Factor]:
    spend(TURN * sum([4 + 2 * len(indices) for _, indices, _ in factors]))
    labels = {index: f"#{colour}:{range_of(index)}" for index, colour in colours.items()}
    return [(name, tuple([labels.get(i, i) for i in indices]), power) for name, indices, power in factors]


def _refined(factors: Sequence[Factor], colours: Colours) -> Colours:
    """Part indices of one colour by the entries they stand in. A colour counts the indices before it."""
    while True:
        places: dict[Index, list[tuple[Factor, int]]] = {index: [] for index in colours}
        for (_, indices, _), coloured in zip(factors, _coloured(factors, colours)):
            for position, index in enumerate(indices):
                if index in places:
                    places[index].append((coloured, position))
        signatures = {index: (colours[index], sorted(found)) for index, found in places.items()}
        order = sorted(signatures.values())
        spend(TURN * len(order) * (4 + len(order) // 4))
        finer = {index: order.index(signature) for index, signature in signatures.items()}
        if finer == colours or len(set(finer.values())) == len(finer):
            return finer
        colours = finer


def _tied(colours: Colours) -> list[Index]:
    shared = min((colour for colour, count in Counter(colours.values()).items() if count > 1), default=None)
    return [index for index, colour in colours.items() if colour == shared]


def _put_first(factors: Sequence[Factor], colours: Colours, first: Index) -> Colours:
    return _refined(factors, {i: c + (c == colours[first] and i != first) for i, c in colours.items()})


def _least(factors: Sequence[Factor], colours: Colours) -> Colours:
    def spelling(choice: Colours) -> tuple[Factor, ...]:
        while tied := _tied(choice):
            choice = _put_first(factors, choice, tied[0])
        return tuple(sorted(_coloured(factors, choice)))

    # Two choices that can end in one spelling differ by a symmetry, so one of them is enough.
    choices = [_put_first(factors, colours, index) for index in _tied(colours)]
    distinct = {spelling(choice): choice for choice in choices}.values()
    return min((_least(factors, choice) for choice in distinct), key=spelling, default=colours)


def ordered(bound: Sequence[Index], factors: Sequence[Factor]) -> list[Index]:
    if len(bound) == 1:
        return list(bound)
    colours = _least(factors, _refined(factors, dict.fromkeys(bound, 0)))
    return sorted(bound, key=colours.__getitem__)
