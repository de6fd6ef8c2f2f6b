"""The list of hypotheses that a step hands on."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.expression import ZERO, Expr
from sosproofs.kernel.statement import Relation, match
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import read_polynomial, read_relations, sign_hypotheses
from sosproofs.syntax.symbolic import Symbols

QUOTED_LENGTH = 80


def read_equalities(value: Any, symbols: Symbols, known: frozenset[str]) -> list[Relation]:
    """Equalities, or a polynomial that is taken to be zero."""
    with suppress(ValueError):
        return [Relation(read_polynomial(value, symbols, known), "==", ZERO)]
    relations = read_relations(value, symbols, known)
    for relation in relations:
        if not relation.is_equality:
            raise ValueError(f"modulo takes equalities, not {quoted(relation)}")
    return relations


def with_equalities(
    given: Sequence[Relation], zeros: Sequence[Relation]
) -> tuple[tuple[Relation, ...], list[Expr]]:
    """The hypotheses with those of the equalities that are new, and each equality's polynomial there."""
    wanted = [zero.polynomial for zero in zeros]
    stated = match([*wanted, *(-e for e in wanted)], [r.polynomial for r in given if r.is_equality])
    new = [zero for zero in zeros if zero.polynomial not in stated and -zero.polynomial not in stated]
    return distinct([*given, *new]), list(dict.fromkeys(stated.get(e, stated.get(-e, e)) for e in wanted))


def distinct(relations: Iterable[Relation]) -> tuple[Relation, ...]:
    """The hypotheses, where `x <= 1` and `1 >= x` count as one."""
    first: dict[tuple[Any, bool], Relation] = {}
    for relation in relations:
        first.setdefault((relation.weakened, relation.is_strict), relation)
    return tuple(first.values())


def new_signs(symbols: Symbols, known: Symbols) -> list[Relation]:
    return sign_hypotheses({name: symbol for name, symbol in symbols.items() if name not in known})


def quoted(relation: Relation) -> str:
    return abridged(relation_text(relation), QUOTED_LENGTH)
