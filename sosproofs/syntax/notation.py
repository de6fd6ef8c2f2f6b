"""Names in their natural order, and long text abridged."""

import re
from collections.abc import Iterable

from sosproofs.kernel.expression import Expr, variable_names


def ordered_names(roots: Iterable[Expr]) -> list[str]:
    """The variables' names in natural order: x2 before x10."""

    def key(name: str) -> tuple[list[tuple[int, str]], str]:
        parts = re.split(r"([0-9]+)", name)
        return [(len(part) * (index % 2), part) for index, part in enumerate(parts)], name

    return sorted(variable_names(roots), key=key)


def abridged(text: str, length: int = 400) -> str:
    """The text, with its middle left out if it is long."""
    return text if len(text) <= length else f"{text[: 2 * length // 3]} ... {text[-length // 3 :]}"
