"""Writing a fact's polynomial another way, and taking a derivation's steps again with other parts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sosproofs.checker.derivations import RULES
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.rules import Fact


def rewritten(fact: Fact, polynomial: Expr, opaque: Sequence[Expr] = ()) -> Fact:
    if fact.polynomial is polynomial:
        return fact
    try:
        return rules.ring(fact, polynomial, opaque)
    except InvalidProof as error:
        if not opaque:
            raise
        # The identity may still hold once the opaque sums are opened.
        try:
            return rules.ring(fact, polynomial)
        except TooLarge:
            raise error from None


def expressions_in(fact: Fact) -> Iterator[Expr]:
    """The step's polynomial, and those among its arguments."""
    yield fact.polynomial
    for value in fact.arguments.values():
        yield from (item for item in (value if type(value) is tuple else [value]) if isinstance(item, Expr))


def with_parts(fact: Fact, parts: Mapping[Any, Any]) -> dict[str, Any]:
    """The step's arguments, with each premise and polynomial that is in `parts` replaced."""

    def replaced(item: Any) -> Any:
        return parts.get(item, item) if isinstance(item, Fact | Expr) else item

    return {
        name: tuple(map(replaced, value)) if type(value) is tuple else replaced(value)
        for name, value in fact.arguments.items()
    }


def repeated(fact: Fact, parts: Mapping[Any, Any]) -> Fact:
    """The same rule, applied to the replaced arguments."""
    arguments = with_parts(fact, parts)
    if fact.rule == "cut":
        # Two hypotheses may have become one, and another may be needed no longer.
        assumed = {h.polynomial for h in arguments["premise"].polynomial_hypotheses if not h.is_equality}
        lemmas = {lemma.polynomial: lemma for lemma in arguments["lemmas"] if lemma.polynomial in assumed}
        arguments["lemmas"] = list(lemmas.values())
    return RULES[fact.rule][0](**arguments)
