"""Text that `print` accepts, whatever the encoding of standard output and however long a number is."""

import sys
import unicodedata
from typing import Any

from flint import fmpq

from sosproofs.syntax.notation import abridged

_SPELLINGS = {
    "≥": ">=", "≤": "<=", "≼": "<=", "≈": "~", "−": "-", "·": "*", "∞": "oo",
    "ᵀ": "^T", "ᵢ": "_i", "ⱼ": "_j", "²": "^2", "⁴": "^4", "¼": "(1/4)",
}  # fmt: skip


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


def number_text(number: Any) -> str:
    """A SymPy number, abridged. FLINT writes the rationals, since Python refuses past 4,300 digits."""
    return abridged(str(fmpq(number.p, number.q) if number.is_Rational else number))
