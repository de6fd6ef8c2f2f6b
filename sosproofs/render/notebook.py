"""Results in Jupyter, as LaTeX that MathJax and KaTeX both read."""

import textwrap
from collections.abc import Iterator
from itertools import pairwise

from sosproofs.language.results import Answer, Result
from sosproofs.render.formulas import EQUALS, MINUS, NEGATIVE, PLUS, Formula, Writer, length
from sosproofs.render.prose import WIDTH, Block, Equation, Narrator
from sosproofs.render.typesetting import Typesetter

# A notebook does not break formulas, so rows are cut at about this many characters of plain text.
ROW = 100


def _pieces(block: Block, typesetter: Typesetter) -> Iterator[tuple[str, int]]:
    """LaTeX that stays on one row, with its length as plain text."""

    def terms(formula: Formula) -> Iterator[tuple[str, int]]:
        starts = [i for i, token in enumerate(formula) if i and token in (PLUS, MINUS)]
        cuts = [0, *(starts if length(formula) > ROW else []), len(formula)]
        for start, end in pairwise(cuts):
            yield typesetter.formula(formula[start:end]), length(formula[start:end])

    if isinstance(block, Equation):
        first, *rest = block.terms
        yield r"\quad ", 0
        for formula in (block.left, [EQUALS, *[NEGATIVE] * (first[0] is MINUS), *first[1:]], *rest):
            yield from terms(formula)
        return
    if block.label:
        yield rf"\textbf{{{block.label} }}", len(block.label)
    if block.is_indented:
        yield r"\quad ", 0
    for word in block.words:
        if isinstance(word, str):
            for line in textwrap.wrap(word, ROW, drop_whitespace=False):
                yield typesetter.words(line), len(line)
        else:
            yield from terms(word)


def _rows(block: Block, typesetter: Typesetter) -> Iterator[str]:
    row, used = "", 0
    for latex, size in _pieces(block, typesetter):
        # Punctuation stays with what it follows.
        if size > len(", ") and used + size > ROW and used > ROW // 8:
            yield row
            row, used = r"\qquad {}", 0
        row, used = row + latex, used + size
    yield row


def displayed(result: Result) -> str | None:
    """The result as displayed LaTeX, or None if it is not about one statement."""
    if not isinstance(result, Answer):
        return None
    narrator, typesetter = Narrator(Writer(WIDTH)), Typesetter(is_printed=False)
    blocks = [*narrator.heading(result), *narrator.evidence(result)]
    rows = " \\\\\n".join(f"& {row}" for block in blocks for row in _rows(block, typesetter))
    return f"$\\displaystyle \\begin{{aligned}}\n{rows}\n\\end{{aligned}}$"


def mime_bundle(result: Result) -> dict[str, str]:
    latex = displayed(result)
    return {"text/plain": repr(result)} | ({"text/latex": latex} if latex else {})
