"""Membership of an interval or of the real line, as the relations that it stands for."""

import re

from sosproofs.kernel.definitions import DEFINED_NAME
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled
from sosproofs.syntax.polynomials import Link
from sosproofs.syntax.terms import CONNECTIVES, TermParser
from sosproofs.syntax.tokens import CLOSERS, RELATIONS

_LOWER_ENDS = {"[": "<=", "(": "<"}
_UPPER_ENDS = {"]": "<=", ")": "<"}
_INFINITIES = ("∞", "oo", "inf")
_REALS = re.compile(r"[ℝR](?:[_^]\{?(?P<operator>[<>]=?|!=)0\}?)?")
_SIGNED_REALS = re.compile(r"[ℝR][_^]?\{?([+⁺₊]|(?P<minus>[-⁻₋]))\}?")
_SETS = (
    r"the sets are intervals such as [0, 1) and (0, ∞), \mathbb{R}, \mathbb{R}_{>0} and \mathbb{R}_{\ge 0}; "
    "for a few values, write x == 0 or x == 1"
)


def _end(parser: TermParser, signs: tuple[str, ...]) -> Expr | None:
    """An end of an interval. It is None if it is infinite, with one of these signs."""
    sign = parser.kinds[parser.index] if parser.kinds[parser.index] in ("+", "-") else ""
    if sign in signs and parser.words[parser.index + len(sign)] in _INFINITIES:
        parser.index += len(sign) + 1
        return None
    return parser.sum()


def _interval(parser: TermParser, subjects: list[Expr]) -> list[Link]:
    first = parser.index
    parser.opened()
    low = _end(parser, ("-",))
    if parser.kinds[parser.index] != ",":
        parser.fail(f"expected a comma between two ends: {_SETS}", parser.index)
    parser.index += 1
    high = _end(parser, ("", "+"))
    opener, closer = parser.kinds[first], parser.kinds[parser.index]
    if closer not in _UPPER_ENDS:
        parser.fail(f"expected ] or ) after two ends: {_SETS}", parser.index)
    parser.close(closer)
    if low is not None and high is not None:
        (start, rest), (stop, other) = unscaled(low), unscaled(high)
        if rest is other is ONE and start > stop:
            parser.refuse_term(first, "is empty: write the lower end first")
    links = []
    for subject in subjects:
        links += [] if low is None else [Link(low, _LOWER_ENDS[opener], subject)]
        links += [] if high is None else [Link(subject, _UPPER_ENDS[closer], high)]
    return links


def _reals(parser: TermParser, subjects: list[Expr]) -> list[Link]:
    first, depth, name = parser.index, 0, ""
    while (kind := parser.kinds[parser.index]) not in (*CONNECTIVES, ",", "end"):
        if (depth := depth + (kind in CLOSERS) - (kind in CLOSERS.values())) < 0:
            break
        name += kind if kind in (*RELATIONS, "+", "-") else parser.words[parser.index]
        parser.index += 1
    if signed := _SIGNED_REALS.fullmatch(name):
        sign = "<" if signed["minus"] else ">"
        parser.refuse_term(first, f"may or may not hold 0: write x {sign} 0 or x {sign}= 0")
    if not (match := _REALS.fullmatch(name)):
        parser.refuse_term(first, f"is not read: {_SETS}")
    return [Link(subject, match["operator"], ZERO) for subject in subjects if match["operator"]]


def membership(parser: TermParser, subjects: list[Expr]) -> list[Link]:
    """What it says of the subjects that they lie in the set which follows the parser's ∈."""
    sign = parser.index
    parser.index += 1
    links = (_interval if parser.kinds[parser.index] in _LOWER_ENDS else _reals)(parser, subjects)
    if not links:
        if any(not subject.name or DEFINED_NAME.fullmatch(subject.name) for subject in subjects):
            parser.fail("only a variable can be declared real: for a root, write its radicand >= 0", sign)
        parser.declared.update(subject.name for subject in subjects)
    return links
