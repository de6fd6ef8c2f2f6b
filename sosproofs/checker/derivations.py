"""Derivations as JSON: a table of expressions, and a flat list of steps that refer only backwards."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import (
    MAX_NUMBER_BITS,
    SHORT_BITS,
    Expr,
    bounded,
    combination,
    live_nodes,
    power_product,
    variable,
)
from sosproofs.kernel.rules import Fact

MAX_REPLAY_NODES = 3_000_000
MAX_HYPOTHESIS_USES = 10_000_000
# A digit holds more than three bits, and a rational is two integers.
MAX_RATIONAL_CHARACTERS = 2 * MAX_NUMBER_BITS // 3

T = TypeVar("T")
Rules = dict[str, tuple[Callable[..., Fact], dict[str, str]]]

# Each rule's function, and its arguments' types. `[]` is a list, `{}` a map from names, `?` may be left out.
RULES: Rules = {
    "square": (rules.square, {"base": "expression"}),
    "hypothesis": (rules.hypothesis, {"polynomial": "expression"}),
    "equality": (rules.equality, {"polynomial": "expression", "multiplier": "expression"}),
    "sum": (rules.add, {"premises": "step[]", "weights": "rational[]?"}),
    "product": (rules.multiply, {"premises": "step[]"}),
    "gram": (rules.gram, {"basis": "expression[]", "matrix": "rational[][]", "factor": "rational[][]?"}),
    "ring": (rules.ring, {"premise": "step", "polynomial": "expression", "opaque": "expression[]?"}),
    "substitute": (rules.substitute, {"premise": "step", "images": "expression{}"}),
    "cut": (rules.cut, {"premise": "step", "lemmas": "step[]"}),
    "divide-positive": (
        rules.divide_positive,
        {"polynomial": "expression", "multiple": "step", "excess": "step", "floor": "rational"},
    ),
    "divide-cases": (rules.divide_cases, {"multiple": "step", "denominator": "step", "on_zeros": "step"}),
    "divide-continuity": (
        rules.divide_continuity,
        {"polynomial": "expression", "multiple": "step", "denominator": "step", "point": "rational{}"},
    ),
    "divide-stengle": (
        rules.divide_stengle,
        {"polynomial": "expression", "surplus": "step", "denominator": "step", "power": "integer"},
    ),
}
_RATIONAL = re.compile(r"-?[0-9]+(?:/0*[1-9][0-9]*)?")


def steps_of(conclusion: Fact) -> list[Fact]:
    """The facts that the conclusion rests on, each once and after its premises, and then the conclusion."""
    done: dict[Fact, None] = {}
    stack = [(conclusion, iter(conclusion.premises))]
    while stack:
        fact, remaining = stack[-1]
        premise = next((premise for premise in remaining if premise not in done), None)
        if premise is None:
            done[fact] = None
            stack.pop()
        else:
            stack.append((premise, iter(premise.premises)))
    return list(done)


class ExpressionTable:
    """The entries of "expressions", which grow as places are asked for."""

    def __init__(self) -> None:
        self.entries: list[Any] = []
        self._places: dict[Expr, int] = {}

    def place(self, node: Expr) -> int:
        if node not in self._places:
            children = [self.place(child) for child in node.children]
            if node.kind == "sum":
                self.entries.append(["+", children, [str(weight) for weight in node.numbers]])
            else:
                self.entries.append(node.name or ["*", children, list(node.numbers)])
            self._places[node] = len(self.entries) - 1
        return self._places[node]


def encode_steps(conclusion: Fact, known: Rules, place: Callable[[Any], int]) -> list[Any]:
    """The entries of "steps". `place` finds an argument in the file's other tables."""
    places = {fact: index for index, fact in enumerate(steps_of(conclusion))}

    def encode(value: Any) -> Any:
        if isinstance(value, fmpq):
            return str(value)
        if isinstance(value, tuple):
            return [encode(item) for item in value]
        if isinstance(value, dict):
            return {name: encode(item) for name, item in value.items()}
        return value if isinstance(value, int) else places[value] if isinstance(value, Fact) else place(value)

    def step(fact: Fact) -> dict[str, Any]:
        require(fact.rule in known, f"the rule {fact.rule} needs a later format")
        types = known[fact.rule][1]
        stated = {name: value for name, value in fact.arguments.items() if value or types[name][-1] != "?"}
        return {"rule": fact.rule, **encode(stated)}

    return [step(fact) for fact in places]


def encode_derivation(conclusion: Fact) -> dict[str, Any]:
    table = ExpressionTable()
    return {"expressions": table.entries, "steps": encode_steps(conclusion, RULES, table.place)}


def typed(value: Any, kind: type[T], what: str) -> T:
    """The JSON value, which must have exactly this type: `true` is no integer."""
    if type(value) is not kind:
        raise InvalidProof(f"{what} must be of type {kind.__name__}")
    return value


def fields(value: Any, required: set[str], optional: frozenset[str] = frozenset()) -> dict[str, Any]:
    """A JSON object with these fields and no others, so that nothing in a file goes unchecked."""
    names = typed(value, dict, "an entry").keys()
    if missing := required - names:
        raise InvalidProof(f"the field {min(missing)!r} is missing")
    if unknown := names - required - optional:
        raise InvalidProof(f"the field {min(unknown)[:40]!r} is not part of the format")
    return dict(value)


def decode_rationals(values: list[Any]) -> list[fmpq]:
    is_text = set(map(type, values)) <= {str}
    require(is_text and all(map(_RATIONAL.fullmatch, values)), 'a rational must be text such as "-2/3"')
    if (longest := max(map(len, values), default=0)) <= SHORT_BITS // 4:
        return list(map(fmpq, values))
    if longest > MAX_RATIONAL_CHARACTERS:
        raise TooLarge(f"a number passes the limit of {MAX_NUMBER_BITS:,} bits")
    return [bounded(fmpq(value)) for value in values]


def decode_rational(value: Any) -> fmpq:
    return decode_rationals([value])[0]


def decode_name(value: Any) -> str:
    return variable(typed(value, str, "a variable's name")).name


def decode(value: Any, kind: str, earlier: dict[str, list[Any]]) -> Any:
    """The JSON value read as `kind`, in the notation of `RULES`; `earlier` holds what it may refer to."""
    if kind.endswith("[]"):
        items = typed(value, list, f"a value of kind {kind}")
        if kind == "rational[]":
            return decode_rationals(items)
        return [decode(item, kind[:-2], earlier) for item in items]
    if kind.endswith("{}"):
        entries = typed(value, dict, f"a value of kind {kind}").items()
        return {decode_name(name): decode(item, kind[:-2], earlier) for name, item in entries}
    if kind == "rational":
        return decode_rational(value)
    if kind == "name":
        return decode_name(value)
    number = typed(value, int, f"a value of kind {kind}")
    if kind == "integer":
        return number
    if not 0 <= number < len(earlier[kind]):
        raise InvalidProof(f"a reference does not point to an earlier {kind}")
    return earlier[kind][number]


def _expression(entry: Any, earlier: dict[str, list[Any]]) -> Expr:
    if isinstance(entry, str):
        return variable(decode_name(entry))
    is_node = isinstance(entry, list) and len(entry) == 3 and entry[0] in ("+", "*")
    require(is_node, 'an expression is a name, or ["+" or "*", parts, numbers]')
    children = decode(entry[1], "expression[]", earlier)
    numbers = decode(entry[2], "rational[]" if entry[0] == "+" else "integer[]", earlier)
    require(len(children) == len(numbers), "each part needs one number")
    return combination(zip(numbers, children)) if entry[0] == "+" else power_product(zip(children, numbers))


def _step(entry: Any, earlier: dict[str, list[Any]], known: Rules) -> Fact:
    name = typed(typed(entry, dict, "a step").get("rule"), str, "a step's rule")
    require(name in known, "there is no such rule")
    rule, types = known[name]
    optional = frozenset(argument for argument, kind in types.items() if kind.endswith("?"))
    stated = fields(entry, {"rule", *types} - optional, optional)
    return rule(
        **{
            key: decode(stated[key], kind.rstrip("?"), earlier)
            for key, kind in types.items()
            if key in stated
        }
    )


def read_expressions(expressions: Any) -> dict[str, list[Any]]:
    """The tables that later entries may refer to, with the expressions filled in."""
    earlier: dict[str, list[Any]] = {"expression": [], "step": []}
    for index, entry in enumerate(typed(expressions, list, '"expressions"')):
        try:
            earlier["expression"].append(_expression(entry, earlier))
        except (InvalidProof, TooLarge) as error:
            raise type(error)(f"expression {index}: {error}") from None
    return earlier


def replay_steps(steps: Any, earlier: dict[str, list[Any]], known: Rules) -> Fact:
    """Run every step through the kernel, and return the last one's fact."""
    ceiling, uses = live_nodes() - len(earlier["expression"]) + MAX_REPLAY_NODES, 0
    for index, entry in enumerate(typed(steps, list, '"steps"')):
        try:
            fact = _step(entry, earlier, known)
            uses += len(fact.hypotheses)
            if live_nodes() > ceiling or uses > MAX_HYPOTHESIS_USES:
                raise TooLarge(
                    f"the derivation passes the limit of {MAX_REPLAY_NODES:,} subexpressions "
                    f"or {MAX_HYPOTHESIS_USES:,} uses of hypotheses"
                )
        except (InvalidProof, TooLarge) as error:
            rule = entry.get("rule") if isinstance(entry, dict) else None
            named = f" (rule {rule[:40]!r})" if isinstance(rule, str) else ""
            raise type(error)(f"step {index}{named}: {error}") from None
        earlier["step"].append(fact)
    require(bool(earlier["step"]), "the proof has no steps")
    conclusion: Fact = earlier["step"][-1]
    return conclusion


def replay_derivation(expressions: Any, steps: Any) -> Fact:
    return replay_steps(steps, read_expressions(expressions), RULES)
