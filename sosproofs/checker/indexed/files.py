"""Proofs and counterexamples for all sizes as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from flint import fmpq

from sosproofs.checker import derivations
from sosproofs.checker.derivations import Rules, decode, encode_steps, fields, replay_steps, typed
from sosproofs.checker.grammar import require_distinguishable
from sosproofs.checker.indexed.grammar import read_statement, statement_texts
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.instances import Values, require_counterexample
from sosproofs.kernel.indexed.statement import IndexedStatement, require_proof
from sosproofs.kernel.rules import Fact

FORMAT = 2
PROOF, COUNTEREXAMPLE = "all-sizes-proof", "all-sizes-counterexample"

Document = dict[str, Any]

_AT = {"indices": "name[]?", "at": "name[]?"}
RULES: Rules = {
    **{name: derivations.RULES[name] for name in ("square", "gram", "sum", "product")},
    "hypothesis-at": (rules.hypothesis, {"polynomial": "expression", **_AT}),
    "equality-at": (rules.equality, {"polynomial": "expression", "multiplier": "expression", **_AT}),
    "identity": (rules.identity, {"premise": "step", "polynomial": "expression"}),
    "sum-over": (rules.sum_over, {"premise": "step", "indices": "name[]"}),
    "substitute-arrays": (
        rules.substitute,
        {"premise": "step", "arrays": "expression[]?", "images": "expression[]?"}
        | {"indices": "name{}?", "sizes": "name{}?"},
    ),
    "discharge": (rules.discharge, {"premise": "step", "lemma": "step", "indices": "name[]?"}),
    "divide-floor": (rules.divide_floor, derivations.RULES["divide-positive"][1]),
    "divide-zeros": (rules.divide_zeros, derivations.RULES["divide-cases"][1]),
    "divide-strict": (
        rules.divide_strict,
        {"polynomial": "expression", "multiple": "step", "positive": "expression", **_AT},
    ),
    "split": (rules.split, {"sign": "expression", "above": "step", "below": "step"}),
}
# The entries of "expressions" that format 1 lacks: the kind of each, then its arguments' types.
_NODES: dict[str, tuple[Any, list[str]]] = {
    "entry": (terms.entry, ["name", "name[]"]),
    "size": (terms.size, ["name"]),
    "reciprocal": (terms.reciprocal, ["name"]),
    "bracket": (terms.bracket, ["name", "name", "name"]),
    "over": (lambda index, summand: terms.over([index], summand), ["name", "expression"]),
    "mean": (lambda index, summand: terms.over([index], summand, "mean"), ["name", "expression"]),
    "named": (terms.named, ["name", "name[]", "expression"]),
}


class _Table(derivations.ExpressionTable):
    def place(self, node: Expr) -> int:
        if node.kind in ("sum", "product") or (node.kind == "variable" and not node.numbers):
            return super().place(node)
        if node not in self._places:
            children, indices = [self.place(child) for child in node.children], list(node.numbers)
            if node.kind == "bracket":
                self.entries.append(["bracket", indices[0], node.name, indices[1]])
            elif node.kind in ("variable", "named"):
                self.entries.append(["named" if children else "entry", node.name, indices, *children])
            else:
                self.entries.append([node.kind, node.name, *children])
            self._places[node] = len(self.entries) - 1
        return self._places[node]

    def argument(self, value: Expr | str) -> Any:
        return value if isinstance(value, str) else self.place(value)


def _document(kind: str, statement: IndexedStatement, **evidence: Any) -> Document:
    require_distinguishable(statement.names)
    return {"format": FORMAT, "kind": kind, **statement_texts(statement), **evidence}


@dataclass(frozen=True)
class IndexedProof:
    """`facts` has one derivation for each of the statement's goals."""

    general: IndexedStatement
    facts: tuple[Fact, ...]
    status: ClassVar[str] = "proved"

    def __post_init__(self) -> None:
        require_proof(self.general, self.facts)

    def document(self) -> Document:
        table = _Table()
        lists = [encode_steps(fact, RULES, table.argument) for fact in self.facts]
        return _document(
            PROOF, self.general, expressions=table.entries, **dict(zip(["steps", "converse"], lists))
        )


@dataclass(frozen=True)
class IndexedCounterexample:
    general: IndexedStatement
    sizes: Mapping[str, int]
    values: Values
    coordinates: Mapping[str, fmpq]
    status: ClassVar[str] = "refuted"

    def __post_init__(self) -> None:
        require_counterexample(self.general, self.sizes, self.values, self.coordinates)

    def document(self) -> Document:
        point = {name: str(value) for name, value in self.coordinates.items()}
        return _document(
            COUNTEREXAMPLE, self.general, at=dict(self.sizes), indices=dict(self.values), point=point
        )


def _texts(document: Document, name: str) -> list[str]:
    return [typed(text, str, f'an entry of "{name}"') for text in typed(document[name], list, f'"{name}"')]


def _statement(document: Document, *evidence: str) -> IndexedStatement:
    fields(document, {"format", "kind", "sizes", "ranges", "where", "claim", "given", *evidence})
    sizes, where, given = (_texts(document, name) for name in ("sizes", "where", "given"))
    ranges, claim = decode(document["ranges"], "name{}", {}), typed(document["claim"], str, '"claim"')
    statement = read_statement(sizes, ranges, where, claim, given)
    require_distinguishable(statement.names)
    return statement


def _expression(entry: Any, earlier: dict[str, list[Any]]) -> Expr:
    if not (type(entry) is list and entry and type(entry[0]) is str and entry[0] in _NODES):
        return derivations._expression(entry, earlier)
    make, kinds = _NODES[entry[0]]
    require(len(entry) == 1 + len(kinds), f"an expression of kind {entry[0]} has {len(kinds)} arguments")
    node: Expr = make(*(decode(value, kind, earlier) for value, kind in zip(entry[1:], kinds)))
    return node


def _proof(document: Document) -> IndexedProof:
    lists = ["steps", "converse"] if "converse" in document else ["steps"]
    statement = _statement(document, "expressions", *lists)
    expressions: list[Expr] = []
    for place, entry in enumerate(typed(document["expressions"], list, '"expressions"')):
        try:
            expressions.append(_expression(entry, {"expression": expressions}))
        except (InvalidProof, TooLarge) as error:
            raise type(error)(f"expression {place}: {error}") from None
    facts = [replay_steps(document[name], {"expression": expressions, "step": []}, RULES) for name in lists]
    return IndexedProof(statement, tuple(facts))


def _counterexample(document: Document) -> IndexedCounterexample:
    statement = _statement(document, "at", "indices", "point")
    sizes, values = (decode(document[name], "integer{}", {}) for name in ("at", "indices"))
    return IndexedCounterexample(statement, sizes, values, decode(document["point"], "rational{}", {}))


def read_evidence(document: Document) -> IndexedProof | IndexedCounterexample:
    try:
        return _proof(document) if document["kind"] == PROOF else _counterexample(document)
    except RecursionError:
        # Reading, substituting and writing out each take several calls for one level of a term.
        raise TooLarge("a term is nested too deeply") from None
