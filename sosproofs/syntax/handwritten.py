"""The statement of a handwritten format 1 file, rewritten in the checker's strict grammar.

It is read as typed text is, with these rules, which are fixed for format 1:

- A bare polynomial, in `claim` or `given`, stands for "polynomial >= 0".
- A chain in `given` stands for its links.
- A name needs no backticks merely because it could be a product or a constant.
- `sin x`, `f(x)`, `1/2x`, `x >= 1 y >= 1`, and `3e2` beside a variable `e1`, are refused. Some other text
  that `prove` refuses is read here: `Σ x` is `Σ*x`, and `a_-1` is `a_ - 1`.
- The sign in a number's exponent is `+`, `-` or `−`. With any other dash, `2e–3` is `2*e - 3`.
"""

import re
from typing import Any

from sosproofs.checker.derivations import typed
from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import ZERO, variable_names
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.ambiguity.statements import refuse_ambiguous_numbers
from sosproofs.syntax.polynomials import Link, PolynomialParser
from sosproofs.syntax.tokens import ParseError, Tokens

_FUNCTION = re.compile(
    r"(a|arc)?(sin|cos|tan|cot)h?|sec|csc|exp|(log|ln|lg)_?[0-9]*|sqrt|cbrt|abs|min|max|sgn|sign", re.I
)
_PROSE = re.compile(
    r"and|or|not|if|iff|then|for|forall|all|in|is|are|where|when|with|given|mod|real|integer"
    r"|(non)?(positive|negative|zero)",
    re.I,
)
# In a file these signs never belong to a number, so 2e–3 is 2*e - 3.
_BEFORE_SIGN = re.compile(r"(`[^`]+`)|(?<=[0-9.][eE])(?=[＋–‐‑‒－])")


class _FileParser(PolynomialParser):
    """Typed text is refused on any doubt. Format 1 has a fixed list of them, so a valid file stays valid."""

    def refuse_signed_subscript(self, place: int) -> None:
        """`a_-1` is `a_ - 1`."""

    def admit_juxtaposition(self, latest: int, divides: bool) -> None:
        gap, word, before = self.gaps[self.index], self.words[self.index], self.words[latest]
        is_prose = gap and (_PROSE.fullmatch(word) or _PROSE.fullmatch(before))
        is_call = _FUNCTION.fullmatch(before) or self.has_argument(latest)
        if divides or is_prose or is_call or "\n" in gap or "\r" in gap or (not gap and word.startswith("_")):
            super().admit_juxtaposition(latest, divides)

    def refuse_run_on(self, start: int, link: Link, operator: str) -> None:
        for index in range(start + 1, self.index) if link.left.degree else ():
            is_spaced_operand = self.gaps[index] and self.kinds[index] in ("name", "(")
            if is_spaced_operand and self.kinds[index - 1] in ("name", "number", ")"):
                self.fail("this may be a product or a second relation: write * for a product", index)


def _relations(text: str, what: str) -> list[Relation]:
    try:
        parser = _FileParser(text)
        first = parser.sum()
        links = parser.links(first) or [Link(first, ">=", ZERO)]
        parser.finish()
    except ParseError as error:
        raise InvalidProof(f"in {what}, {error}") from None
    return [Relation(*link) for link in links]


def _spaced(text: Any, what: str) -> str:
    return _BEFORE_SIGN.sub(lambda match: match[1] or " ", Tokens(typed(text, str, what)).text)


def rewritten(document: dict[str, Any]) -> dict[str, Any]:
    """The file with its claim and hypotheses printed strictly. A chain becomes its links."""
    given = enumerate(typed(document["given"], list, '"given"'), 1)
    named = {'"claim"': document["claim"], **{f"hypothesis {number}": text for number, text in given}}
    texts = {what: _spaced(text, what) for what, text in named.items()}
    claims, *chains = (_relations(text, what) for what, text in texts.items())
    require(len(claims) == 1, "a claim is one inequality, not a chain")
    relations = [link for chain in (claims, *chains) for link in chain]
    names = variable_names(link.polynomial for link in relations)
    refuse_ambiguous_numbers(map(Tokens, texts.values()), names)
    claim, *hypotheses = map(relation_text, relations)
    return document | {"claim": claim, "given": hypotheses}
