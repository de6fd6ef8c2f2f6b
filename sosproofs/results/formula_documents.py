"""Evidence about a sentence as the contents of a file of format 2."""

from typing import Any

from sosproofs.checker.derivations import ExpressionTable, encode_steps
from sosproofs.checker.formula_files import RULES, Document
from sosproofs.checker.formula_grammar import Printer
from sosproofs.checker.grammar import require_distinguishable
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.towers import Point, Root


def _statement(sentence: Sentence, kind: str, table: ExpressionTable) -> Document:
    document: Document = {"format": 2, "kind": kind}
    if sentence.script:
        document["smtlib"] = sentence.script.text
    else:
        require_distinguishable(sentence.names)
        text = Printer(sentence.terms).formula
        document |= {"claim": text(sentence.claim), "given": list(map(text, sentence.given))}
        document |= {"assuming": list(map(text, sentence.assuming))} if kind == "proof" else {}
    definitions = [
        {"name": term.name, "kind": term.kind, "arguments": list(map(table.place, term.arguments))}
        | ({"index": term.index} if term.index > 1 else {})
        for term in sentence.definitions
    ]
    return document | {"definitions": definitions}


def encode_cases(fact: Fact, table: ExpressionTable) -> Document:
    entries: list[Any] = []
    places: dict[Disjunction, int] = {}

    def member(assumed: Assumption) -> list[Any]:
        if isinstance(assumed, Disjunction):
            return ["or", place(assumed)]
        sign = "!=" if isinstance(assumed, Nonzero) else "==" if assumed.is_equality else ">="
        return [sign, table.place(assumed.polynomial)]

    def place(value: Any) -> int:
        if not isinstance(value, Disjunction):
            return table.place(value)
        if value not in places:
            entries.append([list(map(member, case)) for case in value.cases])
            places[value] = len(entries) - 1
        return places[value]

    steps = encode_steps(fact, RULES, place)
    return {"expressions": table.entries, "disjunctions": entries, "steps": steps}


def proof_document(sentence: Sentence, fact: Fact) -> Document:
    table = ExpressionTable()
    return _statement(sentence, "proof", table) | encode_cases(fact, table)


def counterexample_document(sentence: Sentence, point: Point) -> Document:
    table = ExpressionTable()
    document = _statement(sentence, "counterexample", table)
    coordinates = [
        [name, table.place(value.polynomial), str(value.lower), str(value.upper)]
        if isinstance(value, Root)
        else [name, str(value)]
        for name, value in point.items()
    ]
    return document | {"expressions": table.entries, "point": coordinates}
