"""Results as LaTeX documents, or as parts of one, with nothing left out."""

import re
from collections import Counter
from collections.abc import Iterator

from sosproofs.checker.derivations import steps_of
from sosproofs.collector import collecting_rarely
from sosproofs.kernel.expression import Expr, constant
from sosproofs.render.extent import as_squares, is_longer
from sosproofs.render.formulas import (
    EQUALS,
    MAX_CHARACTERS,
    OVERRUN,
    Formula,
    Token,
    Writer,
    is_sign,
    length,
    sizes,
    too_long,
)
from sosproofs.render.optima import findings
from sosproofs.render.prose import Block, Narrator, Sentence, contents
from sosproofs.render.sentences import narrator_for
from sosproofs.render.typesetting import Typesetter
from sosproofs.render.verbatim import Verbatim
from sosproofs.results.base import Answer, Result
from sosproofs.results.certificate.squares import MAX_OPERANDS, multiplied_out, operands
from sosproofs.results.certificate.tidying import monomial
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.optima import Found
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.sentences import SentenceAnswer
from sosproofs.results.theorem import Theorem

# A derivation that multiplies out to more terms than this, and than it has steps, is printed step by step.
MAX_IDENTITY_TERMS = 200
# There, a subexpression with more variables and numbers than this gets a name if it recurs.
MAX_REPEATED_SIZE = 12
# A term or factor takes about this many characters besides its name and digits.
OPERAND_CHARACTERS = 4
# An equation shorter than this, as plain text, is printed on one line.
LINE = 90
# Up to this many terms get a line each.
MAX_SINGLE_TERMS = 12
SOURCE_LINE = 100
# TeX holds a whole paragraph in memory, so a very long formula becomes several.
LINES_PER_PARAGRAPH = 300
# In a fragment, an equation is displayed if it fits in so many rows of so many characters.
DISPLAYED_ROWS = 30
DISPLAYED_LINE = 72

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\setlength{\oddsidemargin}{0pt}
\setlength{\textwidth}{6.3in}
\setlength{\topmargin}{-0.5in}
\setlength{\textheight}{9in}
\setlength{\parskip}{4pt}
\setlength{\lineskip}{3pt}
\setlength{\lineskiplimit}{3pt}
% A paragraph that is indented by #1 em, and by 2 em more after its first line.
\newcommand{\hanging}[1]{\par\leftskip=#1em \hangindent=2em \noindent}
% A line breaks at a sign if it can, and otherwise inside a product or a number.
\newcommand{\brk}{\penalty5000\relax}
\begin{document}
\raggedright
"""


# What a fragment says in place of the preamble's commands and those of amssymb. Names cannot spell these.
_WITH_AMSMATH_ALONE = {
    r"\\hanging\{0\}": "\n",
    r"\\hanging\{([0-9]+)\}": r"\n\\hspace*{\1em}",
    # A lower penalty, since the many breaks on a narrow page would overflow TeX's count of demerits.
    r"\\brk": r"\\penalty1500\\relax",
    r"\\mathbb": r"\\mathbf",
    r"\\ulcorner": r"\\text{``}",
    r"\\urcorner": r"\\text{''}",
}


def _math(formula: Formula, typesetter: Typesetter, indent: int) -> str:
    """Inline mathematics, which TeX breaks after any operator."""
    lines = [""]
    for piece in typesetter.pieces(formula):
        first, *rest = piece.split("\n")
        if len(lines[-1]) > SOURCE_LINE:
            lines.append("")
        lines[-1] += first
        lines += rest
    paragraphs = (
        "\n".join(lines[i : i + LINES_PER_PARAGRAPH]) for i in range(0, len(lines), LINES_PER_PARAGRAPH)
    )
    return "$" + f"{{}}$\n\\hanging{{{indent + 2}}}\\hangindent=0pt ${{}}".join(paragraphs) + "$"


def _filled(terms: list[Formula], line: int = LINE) -> list[Formula]:
    """The terms, with as many to a line as fit."""
    rows: list[Formula] = []
    for term in terms:
        if rows and length(rows[-1]) + length(term) <= line:
            rows[-1] = rows[-1] + term
        else:
            rows.append(term)
    return rows


def _paragraphs(block: Block, typesetter: Typesetter) -> Iterator[str]:
    if isinstance(block, Sentence):
        indent = 2 * block.is_indented
        words = (
            typesetter.text(word) if isinstance(word, str) else _math(word, typesetter, indent)
            for word in block.words
        )
        yield rf"\hanging{{{indent}}}" + rf"\textbf{{{block.label}}} " * bool(block.label) + "".join(words)
        return
    rows = [block.left, *block.right]
    if sum(map(length, rows)) <= LINE:
        rows = [[token for row in rows for token in row]]
    elif len(block.terms) > MAX_SINGLE_TERMS:
        rows[1:] = _filled(rows[1:])
    for row in filter(None, rows):
        continues = is_sign(row[0])
        indent = 4 if continues and block.left else 2
        yield rf"\hanging{{{indent}}}" + _math([Token("mark", "{}")] * continues + row, typesetter, indent)


def _unbroken(latex: str) -> str:
    return re.sub(r"\\brk\s", "", latex)


def _pasteable(block: Block, typesetter: Typesetter) -> Iterator[str]:
    """The block as one would type it into a paper, unless it needs TeX to break its lines."""
    formulas = [part for part in contents(block) if not isinstance(part, str)]
    if max(map(length, formulas), default=0) > DISPLAYED_LINE:
        yield from _paragraphs(block, typesetter)
    elif isinstance(block, Sentence):
        yield from map(_unbroken, _paragraphs(block, typesetter))
    elif len(rows := _filled([block.left, *block.right], DISPLAYED_LINE)) > DISPLAYED_ROWS:
        yield from _paragraphs(block, typesetter)
    else:
        lines = (_unbroken(typesetter.formula(row)) for row in rows)
        yield "\\begin{align*}\n& " + " \\\\\n&\\quad ".join(lines) + "\n\\end{align*}"


def _recurring(theorem: Theorem) -> set[Expr]:
    """The long sums that several steps share."""
    parts = sizes(fact.polynomial for fact in steps_of(theorem.fact))
    parents = Counter(child for node in parts for child in node.children)
    sums = (node for node in parts if node.kind == "sum" and len(node.children) > 1)
    return {node for node in sums if parts[node] > MAX_REPEATED_SIZE and parents[node] > 1}


def _derivation(theorem: Theorem) -> Iterator[Block]:
    known = multiplied_out(steps_of(theorem.fact))
    is_short = known and len(known[theorem.fact]) <= max(MAX_IDENTITY_TERMS, len(known))
    if known and is_short and operands(known[theorem.fact]) <= MAX_OPERANDS:
        yield from Narrator(Writer(None)).evidence(theorem)
        return
    writer = Writer(None, _recurring(theorem))
    narrator = Narrator(writer)
    yield from narrator.summary(theorem)
    yield Sentence(["A number in square brackets stands for the polynomial of that step."])
    yield from narrator.outline(theorem.fact)
    if writer.abbreviated:
        yield Sentence([], "abbreviations:")
    # A definition may use further abbreviations, which join the end of the list.
    for node in writer.abbreviated:
        yield Sentence([[*writer.polynomial(node), EQUALS, *writer.definition(node)]], is_indented=True)


def _moments(result: NoProof) -> Iterator[Block]:
    witness, write = result.pseudo_expectation, Writer(None)
    yield Sentence(
        ["the values of the pseudo-expectation, which is zero on all other monomials."], "moments:"
    )
    for exponents, value in witness.moments.items():
        if value:
            argument = write.polynomial(monomial(witness.names, exponents))
            brackets = [Token("mark", r"\tilde{\mathbb{E}}["), *argument, Token("mark", "]")]
            yield Sentence([[*brackets, EQUALS, *write.polynomial(constant(value))]], is_indented=True)


def _blocks(result: Result) -> Iterator[Block]:
    if isinstance(result, Found):
        yield from findings(result, None)
        yield from (block for theorem in result.theorems for block in _blocks(theorem))
        return
    if not isinstance(result, Answer):
        yield from (Sentence([line]) for line in repr(result).splitlines())
        return
    if is_longer(result, MAX_CHARACTERS, OPERAND_CHARACTERS, as_squares):
        raise too_long()
    narrator = narrator_for(result, None)
    yield from narrator.heading(result)
    is_plain = not isinstance(result, SentenceAnswer | IndexedAnswer)
    yield from _derivation(result) if isinstance(result, Theorem) and is_plain else narrator.evidence(result)
    if isinstance(result, NoProof):
        yield from _moments(result)


@collecting_rarely()
def to_latex(result: Result, fragment: bool = False) -> str:
    """A document for pdfLaTeX with the statement and all its evidence. It needs only amsmath and amssymb.

    A `fragment` is to be pasted into a document that loads amsmath. It defines no command.
    """
    if not isinstance(result, Result):
        raise ValueError(f"this cannot be exported to LaTeX: a {type(result).__name__} is not a result")
    typesetter, paragraphs, size = Typesetter(is_printed=True), list[str](), 0
    for block in _blocks(result):
        size += sum(len(part) if isinstance(part, str) else length(part) for part in contents(block))
        if size > OVERRUN * MAX_CHARACTERS:
            raise too_long()
        paragraphs += (_pasteable if fragment else _paragraphs)(block, typesetter)
    body = "\n".join(paragraphs)
    if not fragment:
        return Verbatim(f"{_PREAMBLE}{body}\n\\end{{document}}\n")
    for command, replacement in _WITH_AMSMATH_ALONE.items():
        body = re.sub(command, replacement, body)
    return Verbatim(f"\\begin{{flushleft}}\n{body.lstrip()}\n\\end{{flushleft}}\n")
