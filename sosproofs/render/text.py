"""Results as plain text. A formula that is not abridged reads back through the parser."""

from collections.abc import Iterable, Iterator
from typing import Any

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import plain
from sosproofs.render.lemmas import bounds_account
from sosproofs.render.optima import account
from sosproofs.render.prose import STEPS, WIDTH, Block, Equation, on_its_own
from sosproofs.render.sentences import narrator_for
from sosproofs.render.verbatim import Verbatim
from sosproofs.results.base import Answer, Result
from sosproofs.results.optima import Found
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.notation import printable

LINE = 100
INDENT = "    "


def formula_text(value: Expr | Relation) -> str:
    return printable(plain(on_its_own(value)))


def _equation(equation: Equation) -> Iterator[str]:
    left, terms = plain(equation.left), list(map(plain, equation.right))
    if len(left) + sum(map(len, terms)) <= LINE:
        yield INDENT + (left + "".join(terms)).lstrip()
    elif left:
        yield from (INDENT + left, *(f"{INDENT} {term}" for term in terms))
    else:
        yield from (INDENT + term.lstrip() for term in terms)


def _page(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    for block in blocks:
        if isinstance(block, Equation):
            lines += _equation(block)
        else:
            words = "".join(word if isinstance(word, str) else plain(word) for word in block.words)
            lines.append(INDENT * block.is_indented + f"{block.label} {words}".strip())
    return printable("\n".join(lines))


def describe(result: Result) -> str:
    """The verdict, the statement and the evidence, abridged where they are long."""
    if not isinstance(result, Answer | Found):
        return result.status if type(result).__repr__ is Result.__repr__ else repr(result)
    return _page(account(result))


def describe_bounds(lower: Any, upper: Any) -> str:
    return _page(bounds_account(lower, upper))


def outline(theorem: Theorem, steps: int = STEPS) -> str:
    """The derivation as numbered steps, where `[3]` stands for the polynomial of step 3.

    Of a derivation with more than `steps` steps, those nearest the conclusion are shown.
    """
    if not isinstance(theorem, Theorem):
        raise ValueError("only a proved theorem has a derivation to outline")
    narrator = narrator_for(theorem, WIDTH)
    return Verbatim(_page([*narrator.heading(theorem), *narrator.steps(theorem, steps)]))
