"""Expressions as plain text, which the parser reads back to the very same graph."""

import re
from collections.abc import Iterable

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, fold, variable_names
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.names import spelled
from sosproofs.syntax.tokens import MAX_CHARACTERS


def ordered_names(roots: Iterable[Expr]) -> list[str]:
    """The variables' names in natural order: x2 before x10."""

    def key(name: str) -> tuple[list[tuple[int, str]], str]:
        parts = re.split(r"([0-9]+)", name)
        return [(len(part) * (index % 2), part) for index, part in enumerate(parts)], name

    return sorted(variable_names(roots), key=key)


def _term(weight: fmpq, child: Expr, text: str) -> str:
    size = abs(weight)
    if child is ONE:
        return str(size)
    text = f"({text})" if child.kind == "sum" else text
    return text if size == 1 else f"{size}*{text}"


def _bound_length(length: int) -> None:
    if length > MAX_CHARACTERS:
        raise TooLarge(f"written out, an expression passes the limit of {MAX_CHARACTERS:,} characters")


def _bounded(text: str) -> str:
    _bound_length(len(text))
    return text


def _text(node: Expr, parts: list[str]) -> str:
    _bound_length(sum(map(len, parts)))
    if node.kind == "variable":
        return spelled(node.name)
    if node.kind == "product":
        bases = (f"({text})" if child.kind == "sum" else text for child, text in zip(node.children, parts))
        return "*".join(base if k == 1 else f"{base}^{k}" for base, k in zip(bases, node.numbers)) or "1"
    signed = "".join(
        f" {'-' if weight < 0 else '+'} {_term(weight, child, text)}"
        for weight, child, text in zip(node.numbers, node.children, parts)
    )
    return ("-" * signed.startswith(" -") + signed[3:]) or "0"


def polynomial_text(polynomial: Expr) -> str:
    return _bounded(fold([polynomial], _text)[0])


def relation_text(relation: Relation) -> str:
    left, right = fold([relation.left, relation.right], _text)
    return _bounded(f"{left} {relation.operator} {right}")


def abridged(text: str, length: int = 400) -> str:
    """The text, with its middle left out if it is long."""
    return text if len(text) <= length else f"{text[: 2 * length // 3]} ... {text[-length // 3 :]}"
