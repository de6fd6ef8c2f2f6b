"""Results in Jupyter, as LaTeX that MathJax and KaTeX both read."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from textwrap import wrap
from typing import Any

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import CLOSE, NEGATIVE, OPEN, Formula, is_sign, length
from sosproofs.render.lemmas import bounds_account
from sosproofs.render.optima import account
from sosproofs.render.prose import Block, Equation, Sentence, on_its_own
from sosproofs.render.typesetting import Typesetter
from sosproofs.results.base import Answer, Result
from sosproofs.results.optima import Found

# A notebook does not break formulas, so rows are cut at about this many characters of plain text.
ROW = 100
# A label or a left side this short never has a row to itself.
SHORT = ROW // 8
MAX_CUT_DEPTH = 3


def _cut(formula: Formula, depth: int = 0) -> Iterator[Formula]:
    """Parts that fit in a row. A formula is cut at a sign inside brackets only if that is needed."""
    if length(formula) <= ROW or depth > MAX_CUT_DEPTH:
        yield formula
        return
    depths = accumulate((token is OPEN) - (token is CLOSE) for token in formula)
    signs = [
        i for i, (token, inside) in enumerate(zip(formula, depths)) if inside <= depth and is_sign(token)
    ]
    for start, end in pairwise([0, *signs, len(formula)]):
        yield from _cut(formula[start:end], depth + 1)


def _filled(pieces: Iterable[tuple[str, int]]) -> Iterator[str]:
    """Rows from pieces of LaTeX, each with its length as plain text."""
    row, used = "", 0
    for latex, size in pieces:
        # Punctuation stays with what it follows, and a label with what follows it.
        if size > len(", ") and used + size > ROW and used > SHORT:
            yield row
            row, used = r"\qquad {}", 0
        row, used = row + latex, used + size
    yield row


def _rows(block: Block, typesetter: Typesetter) -> Iterator[str]:
    def pieces(*formulas: Formula) -> list[tuple[str, int]]:
        return [(typesetter.formula(part), length(part)) for formula in formulas for part in _cut(formula)]

    indent = [(r"\quad ", 0)]
    if isinstance(block, Equation):
        left, right = pieces(block.left), pieces(*block.right)
        sizes = [size for _, size in left + right]
        if sum(sizes[: len(left)]) > SHORT and sum(sizes) > ROW:
            yield from _filled(indent + left)
            left = [(r"\quad {}", 0)]
        yield from _filled(indent + left + right)
        return
    line = indent * block.is_indented + [(rf"\textbf{{{block.label} }}", len(block.label))] * bool(
        block.label
    )
    for word in block.words:
        if isinstance(word, str):
            parts = wrap(word.removeprefix(comma := ", " * word.startswith(", ")), ROW, drop_whitespace=False)
            line += [(typesetter.words(part), len(part)) for part in [comma, *parts] if part]
        else:
            # After text, TeX would space a leading minus as a subtraction.
            (first, size), *rest = pieces(word)
            line += [("{-}" + first[1:] if line and word[:1] == [NEGATIVE] else first, size), *rest]
    yield from _filled(line)


def displayed(result: Result) -> str | None:
    """The result as displayed LaTeX, or None if it is not about one statement."""
    if not isinstance(result, Answer | Found):
        return None
    return _aligned(account(result))


def displayed_bounds(lower: Any, upper: Any) -> str:
    return _aligned(bounds_account(lower, upper))


def displayed_formula(value: Expr | Relation) -> str:
    return _aligned([Sentence([on_its_own(value)])])


def _aligned(blocks: Iterable[Block]) -> str:
    typesetter = Typesetter(is_printed=False)
    rows = " \\\\\n".join(f"& {row}" for block in blocks for row in _rows(block, typesetter))
    return f"$\\displaystyle \\begin{{aligned}}\n{rows}\n\\end{{aligned}}$"


def mime_bundle(result: Result) -> dict[str, str]:
    latex = displayed(result)
    return {"text/plain": repr(result)} | ({"text/latex": latex} if latex else {})
