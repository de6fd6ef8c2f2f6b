"""Cyclic sums: which variables take turns, and the terms that this gives."""

import re
import unicodedata
from collections.abc import Sequence, Set
from zlib import crc32

from flint import fmpq

from sosproofs.kernel.definitions import Definition, Terms, needed
from sosproofs.kernel.expression import Expr, evaluate_all, substitute, variable, variable_names

_NUMBERED = re.compile(r"([^\W\d]+\[?)([0-9]{1,6})\]?")


def cycle_of(names: Set[str]) -> list[str]:
    """The names in order, if they are consecutive letters or x1..xk. Otherwise empty."""
    numbered = {name: _NUMBERED.fullmatch(unicodedata.normalize("NFKC", name)) for name in names}
    places = {name: int(match[2]) for name, match in numbered.items() if match}
    if all(len(name) == 1 for name in names):
        places = {name: ord(name) for name in names}
    elif len({match[1] for match in numbered.values() if match}) != 1 or min(places.values()) > 1:
        return []
    first = min(places.values(), default=0)
    is_row = sorted(places.values()) == list(range(first, first + len(names)))
    return sorted(places, key=places.__getitem__) if is_row else []


def rotations(expression: Expr, cycle: Sequence[str], terms: Terms) -> list[Expr]:
    """The expression after each turn of the cycle, within its quotients and roots too."""
    inner = needed(terms.definitions, variable_names([expression]))
    turned = [expression]
    for turn in range(1, len(cycle)):
        images = {name: variable(cycle[(place + turn) % len(cycle)]) for place, name in enumerate(cycle)}
        for term in inner:
            images[term.name] = terms.term(term.kind, substitute(term.arguments, images), term.index)
        turned += substitute([expression], images)
    return turned


def _generic(*key: object) -> fmpq:
    return fmpq(crc32(repr(key).encode()))


def is_cyclic(expressions: Sequence[Expr], cycle: Sequence[str], definitions: tuple[Definition, ...]) -> bool:
    """Whether a turn of the cycle only reorders the expressions, as judged at one generic point.

    A term counts as an unknown function of its arguments, with the symmetry of abs, min and max.
    """
    names = variable_names(expressions)
    terms = needed(definitions, names)

    def values(renaming: dict[str, str]) -> list[fmpq]:
        point = {name: _generic(renaming.get(name, name)) for name in names.union(*(t.uses for t in terms))}
        for term in terms:
            arguments = evaluate_all(term.arguments, point)
            if term.kind in ("abs", "min", "max"):
                arguments = sorted(map(abs, arguments) if term.kind == "abs" else arguments)
            point[term.name] = _generic(term.kind, term.index, arguments)
        return sorted(evaluate_all(expressions, point))

    return values({}) == values(dict(zip(cycle, [*cycle[1:], *cycle[:1]])))
