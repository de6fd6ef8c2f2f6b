"""Files of format 2: their statements, definitions, disjunctions and points, to and from JSON."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from flint import fmpq

from sosproofs.checker import derivations
from sosproofs.checker.derivations import (
    Rules,
    decode,
    decode_name,
    decode_rational,
    fields,
    read_expressions,
    replay_steps,
    typed,
)
from sosproofs.checker.formula_grammar import read_formula
from sosproofs.checker.grammar import NotStrict, require_distinguishable
from sosproofs.kernel import case_rules
from sosproofs.kernel.definitions import Definition, Terms
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.formulas import (
    Assumption,
    Formula,
    conjuncts,
    disjunction,
    nonzero,
)
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.sentence import Sentence, require_contradiction
from sosproofs.kernel.towers import Point, Root, require_model

Document = dict[str, Any]
Earlier = dict[str, list[Any]]

RULES: Rules = {
    **derivations.RULES,
    "divide": (case_rules.divide, {"polynomial": "expression", "multiple": "step", "denominator": "step"}),
    "cases": (
        case_rules.cases,
        {"polynomial": "expression", "disjunction": "disjunction", "branches": "step[]"},
    ),
    "sign-cases": (
        case_rules.sign_cases,
        {"polynomial": "expression", "split": "expression", "branches": "step[]"},
    ),
    "bernstein": (case_rules.bernstein, {"polynomial": "expression", "box": "rational[]{}"}),
}


@dataclass(frozen=True)
class Contradiction:
    """A proof of a sentence: its hypotheses contradict the negation of its claim."""

    sentence: Sentence
    fact: Fact
    status: ClassVar[str] = "proved"

    def __post_init__(self) -> None:
        require_contradiction(self.sentence, self.fact)

    @property
    def vacuous(self) -> bool:
        """Whether the hypotheses alone are shown to be contradictory. A script claims just that."""
        denied = {*conjuncts(self.sentence.claim, False)}.difference(self.sentence.premises)
        return not self.sentence.script and denied.isdisjoint(self.fact.hypotheses)


@dataclass(frozen=True)
class Model:
    """A counterexample to a sentence."""

    sentence: Sentence
    tower: Point
    status: ClassVar[str] = "refuted"

    def __post_init__(self) -> None:
        require_model(self.sentence, self.tower)


def _definition(entry: Any, earlier: Earlier) -> Definition:
    stated = fields(entry, {"name", "kind", "arguments"}, frozenset({"index"}))
    return Definition(
        typed(stated["name"], str, "a definition's name"),
        typed(stated["kind"], str, "a definition's kind"),
        tuple(decode(stated["arguments"], "expression[]", earlier)),
        decode(stated.get("index", 1), "integer", earlier),
    )


def _sentence(document: Document, texts: set[str], evidence: set[str]) -> tuple[Sentence, Earlier]:
    """The statement, with the file's names for its terms, and the expressions."""
    statement = {"smtlib"} if "smtlib" in document else {"claim", *texts}
    fields(document, {"format", "kind", "definitions", "expressions", *statement, *evidence})
    earlier = read_expressions(document["expressions"])
    entries = typed(document["definitions"], list, '"definitions"')
    definitions = tuple(_definition(entry, earlier) for entry in entries)
    terms = Terms(definitions)

    def formula(text: Any, field: str) -> Formula:
        try:
            return read_formula(typed(text, str, f'a formula in "{field}"'), terms)
        except NotStrict as error:
            # Format 2 has no handwritten statements.
            raise InvalidProof(f'in "{field}", {error}') from None

    def formulas(field: str) -> tuple[Formula, ...]:
        return tuple(formula(text, field) for text in typed(document.get(field, []), list, f'"{field}"'))

    if "smtlib" in document:
        from sosproofs.checker.smtlib import read_script

        read = read_script(typed(document["smtlib"], str, '"smtlib"'), terms)
    else:
        claim, given, assuming = formula(document["claim"], "claim"), formulas("given"), formulas("assuming")
        read = Sentence(claim, given, terms.definitions, assuming)
        require_distinguishable(read.names)
    require(set(read.terms) <= set(definitions), 'a term of the statement is not in "definitions"')
    return replace(read, definitions=definitions), earlier


def _assumptions(entry: Any, earlier: Earlier) -> tuple[Assumption, ...]:
    is_pair = isinstance(entry, list) and len(entry) == 2 and entry[0] in (">=", "==", "!=", "or")
    require(is_pair, 'an assumption is [">=", "==" or "!=", expression] or ["or", disjunction]')
    part = decode(entry[1], "disjunction" if entry[0] == "or" else "expression", earlier)
    if entry[0] == "!=":
        return nonzero(part)
    return (part if entry[0] == "or" else Hypothesis(part, entry[0] == "=="),)


def replay_cases(document: Document, earlier: Earlier) -> Fact:
    """Read the disjunctions, run every step through the kernel, and return the last one's fact."""
    earlier["disjunction"] = []
    for entry in typed(document["disjunctions"], list, '"disjunctions"'):
        cases = [
            [assumed for member in typed(case, list, "a case") for assumed in _assumptions(member, earlier)]
            for case in typed(entry, list, "a disjunction")
        ]
        earlier["disjunction"].append(disjunction(cases))
    return replay_steps(document["steps"], earlier, RULES)


def read_proof(document: Document) -> Contradiction:
    sentence, earlier = _sentence(document, {"given", "assuming"}, {"disjunctions", "steps"})
    return Contradiction(sentence, replay_cases(document, earlier))


def read_counterexample(document: Document) -> Model:
    sentence, earlier = _sentence(document, {"given"}, {"point"})
    require(sentence.terms == sentence.definitions, "a definition is of no term of the statement")
    point: dict[str, fmpq | Root] = {}
    for entry in typed(document["point"], list, '"point"'):
        is_coordinate = len(typed(entry, list, "a coordinate")) in (2, 4)
        require(is_coordinate, "a coordinate is [name, rational] or [name, expression, rational, rational]")
        name = decode_name(entry[0])
        require(name not in point, "the point has a variable twice")
        require(
            name in sentence.names or name[0] == "#", "the point has a variable that the statement does not"
        )
        if len(entry) == 2:
            point[name] = decode_rational(entry[1])
        else:
            point[name] = Root(decode(entry[1], "expression", earlier), *map(decode_rational, entry[2:]))
    return Model(sentence, point)
