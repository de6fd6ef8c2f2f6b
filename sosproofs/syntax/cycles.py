"""Cyclic sums: which variables take turns, and the terms that this gives."""

import re
import unicodedata
from collections.abc import Sequence, Set

from sosproofs.kernel.definitions import Terms, needed
from sosproofs.kernel.expression import Expr, substitute, variable, variable_names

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
