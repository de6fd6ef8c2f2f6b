"""Text for a reader: names in their natural order, long text abridged, and what `print` can encode."""

import re
import sys
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from sosproofs.kernel.expression import Expr, variable_names

_SPELLINGS = {
    "≥": ">=", "≤": "<=", "≼": "<=", "≽": ">=", "≈": "~", "−": "-", "·": "*", "∞": "oo",
    "ᵀ": "^T", "ᵢ": "_i", "ⱼ": "_j", "¼": "(1/4)", "‖": "|", "⟨": "<", "⟩": ">", "\u0302": "hat",
    **dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789")),
    **{raised: f"^{digit}" for digit, raised in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}  # fmt: skip


@lru_cache(maxsize=1 << 16)
def _natural_key(name: str) -> tuple[tuple[tuple[int, str], ...], str]:
    parts = re.split(r"([0-9]+)", name)
    return tuple((len(part) * (index % 2), part) for index, part in enumerate(parts)), name


def ordered_names(roots: Iterable[Expr]) -> list[str]:
    """The variables' names in natural order: x2 before x10."""
    return sorted(variable_names(roots), key=_natural_key)


def abridged(text: str, length: int = 400) -> str:
    """The text, with its middle left out if it is long."""
    return text if len(text) <= length else f"{text[: 2 * length // 3]} ... {text[-length // 3 :]}"


def _in_ascii(character: str) -> str:
    match unicodedata.name(character, "").lower().split():
        case ["greek", size, "letter", name]:
            # The backslash tells α from a variable that is called alpha.
            return "\\" + (name.capitalize() if size == "capital" else name)
    return _SPELLINGS.get(character) or character.encode("ascii", "backslashreplace").decode()


def printable(text: str) -> str:
    """The text, with ASCII for each character that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = (character for character in set(text) if not character.encode(encoding, "ignore"))
    return text.translate({ord(character): _in_ascii(character) for character in lacking})
