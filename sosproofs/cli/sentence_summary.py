"""A result, or the checker's evidence, about a sentence of format 2, as a JSON object."""

from typing import Any

from sosproofs.checker.formula_grammar import Printer
from sosproofs.checker.grammar import polynomial_text
from sosproofs.kernel.expression import variable, variable_names
from sosproofs.kernel.formulas import positive
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.towers import Point, Root, Tower
from sosproofs.results.subjects import chosen_quotients, digest, open_conditions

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


def _model(sentence: Sentence, point: Point) -> dict[str, Any]:
    if not sentence.script:
        return {"point": _coordinates(point)}
    signs = {name: positive(variable(name)) for name in sentence.script.booleans if name in point}
    shown = Tower(point).shown([a for group in signs.values() for a in group]) if signs else set()
    truths = {name: "true" if shown.issuperset(group) else "false" for name, group in signs.items()}
    chosen = chosen_quotients(sentence, point)
    return {
        "point": _coordinates(point) | truths,
        "division_by_zero": {polynomial_text(n): _coordinate(point[name]) for n, name in chosen.items()},
    }


def sentence_summary(found: Any) -> dict[str, Any]:
    sentence = found.sentence
    data: dict[str, Any] = {"status": found.status}
    if sentence.script:
        script = sentence.script
        data |= {"smtlib": _SATISFIABILITY[found.status], "script": script.text, "sha256": digest(script)}
    else:
        text = Printer(sentence.terms).formula
        assuming = list(map(text, sentence.assuming))
        given = [*map(text, sentence.given), *assuming]
        data |= {"claim": text(sentence.claim), "given": given, "assuming": assuming}
        if found.status == "proved" and not getattr(found, "is_domain_known", False):
            data["domain_not_shown"] = list(map(text, open_conditions(sentence)))
    if found.status == "proved":
        return data | {"degree": found.fact.degree, "uses_denominator": True, "vacuous": found.vacuous}
    return data | (_model(sentence, found.tower) if found.status == "refuted" else {"reason": found.reason})
