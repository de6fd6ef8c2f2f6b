"""A result, or the checker's evidence, about a sentence of format 2, as a JSON object."""

from typing import Any

from sosproofs.checker.formula_grammar import Printer
from sosproofs.checker.grammar import polynomial_text
from sosproofs.kernel.expression import variable_names
from sosproofs.kernel.towers import Point, Root

_SATISFIABILITY = {"proved": "unsatisfiable", "refuted": "satisfiable", "undecided": "not decided"}


def _coordinate(value: Any) -> str:
    if isinstance(value, Root):
        return f"a root of {polynomial_text(value.polynomial)} between {value.lower} and {value.upper}"
    return str(value)


def _coordinates(point: Point) -> dict[str, str]:
    """The free variables, with the unnamed ones that their polynomials rest on."""
    shown: set[str] = set()
    for name, value in reversed(list(point.items())):
        if name[0] != "#" or name in shown:
            shown |= {name, *variable_names([value.polynomial] if isinstance(value, Root) else [])}
    return {name: _coordinate(value) for name, value in point.items() if name in shown}


def sentence_summary(found: Any) -> dict[str, Any]:
    sentence = found.sentence
    data: dict[str, Any] = {"status": found.status}
    if sentence.script:
        data["smtlib"] = _SATISFIABILITY[found.status]
    else:
        text = Printer(sentence.terms).formula
        assuming = list(map(text, sentence.assuming))
        given = [*map(text, sentence.given), *assuming]
        data |= {"claim": text(sentence.claim), "given": given, "assuming": assuming}
    if found.status == "proved":
        return data | {"degree": found.fact.degree, "uses_denominator": True, "vacuous": found.vacuous}
    return data | (
        {"point": _coordinates(found.tower)} if found.status == "refuted" else {"reason": found.reason}
    )
