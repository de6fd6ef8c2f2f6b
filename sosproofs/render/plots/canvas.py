"""What the pictures share: a figure, colours and labels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sosproofs.kernel.expression import Expr
from sosproofs.render.formulas import TIMES, Formula, Token, Writer
from sosproofs.results.optima import Found, theorem_of
from sosproofs.results.sentences import SentenceAnswer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct to colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
GREY = "#777777"
# Labels hold users' names, in which a dollar sign must not start a formula.
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
LABEL_WIDTH = 24

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MARKS = {" >= ": " ≥ ", " <= ": " ≤ ", " == ": " = ", " - ": " − ", "-": "−", "...": "…", "*": "·"}


def drawable(result: Any) -> Any:
    """The result, or the theorem of a bound or a synthesis, if it is of a kind that pictures show."""
    if isinstance(result, Found) and len(result.theorems) > 1:
        raise ValueError("a picture shows one claim: pass one of the synthesis's theorems")
    result = theorem_of(result)
    if isinstance(result, SentenceAnswer):
        raise ValueError(
            "this cannot be drawn: pictures are of polynomial claims with >= or <=, proved directly or "
            "refuted at a rational point. Print the result to read it"
        )
    return result


def new_figure(width: float, height: float) -> Figure:
    """A figure that a notebook shows once, as a cell's value, and that pyplot does not keep alive."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("pictures need Matplotlib: install it, or our [plot] extra") from error
    figure = pyplot.figure(figsize=(width, height), layout="constrained")
    pyplot.close(figure)
    return figure


def caption(formula: Formula) -> str:
    is_terse = all(len(token.text) == 1 for token in formula if token.kind == "name")

    def spelling(token: Token, before: Token) -> str:
        if token is TIMES and is_terse and "/" not in before.text:
            return ""
        if token.kind == "mark":
            return _MARKS.get(token.text, token.text)
        return token.text.translate(_SUPERSCRIPTS) if token.kind == "power" else token.text

    return "".join(map(spelling, formula, [TIMES, *formula]))


def label(polynomial: Expr) -> str:
    return caption(Writer(LABEL_WIDTH).polynomial(polynomial))
