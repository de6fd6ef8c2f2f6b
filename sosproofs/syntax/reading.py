"""What users pass as a polynomial, a claim or a hypothesis, read into the kernel's terms."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import sympy

from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.budget import spend
from sosproofs.kernel.expression import ZERO, Expr, variable, variable_names
from sosproofs.kernel.statement import OPERATORS, Relation, Statement
from sosproofs.syntax.advice import CASES
from sosproofs.syntax.ambiguity import refuse_ambiguous, refuse_lookalikes
from sosproofs.syntax.annotated import AnnotatedRelation, as_graph
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.parser import parse_polynomial, parse_relations
from sosproofs.syntax.symbolic import Symbols, note_symbols

_SIGNS = {"zero": "==", "positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}
# Most specific first, since SymPy reports all that an assumption implies.
_TELLING = (
    "prime",
    "composite",
    "even",
    "odd",
    "integer",
    "rational",
    "transcendental",
    "irrational",
    "nonzero",
    "imaginary",
    "complex",
)


def _refuse_boolean(value: Any) -> None:
    is_printed = isinstance(value, str) and value.strip() in ("True", "False")
    is_boolean = isinstance(value, bool | sympy.logic.boolalg.BooleanAtom)
    if is_printed or is_boolean or getattr(value, "dtype", None) == "bool":
        raise ValueError(
            f"got the boolean {value} where a polynomial or relation belongs. Python decides `a == b` on "
            "the spot: for that, write Eq(a, b). If SymPy decided `a >= b`, write Ge(a, b, evaluate=False), "
            "and likewise Le, Gt or Lt"
        )


def _refuse_ambiguous(values: list[Any], sides: list[Expr], symbols: Symbols, known: Set[str]) -> None:
    names = variable_names(sides)
    refuse_lookalikes(names, known)
    if texts := [value for value in values if isinstance(value, str)]:
        refuse_ambiguous(texts, names, {name for name in names if name in symbols or name in known})


def _sides(relations: Iterable[Relation]) -> list[Expr]:
    return [side for relation in relations for side in (relation.left, relation.right)]


def _polynomial(value: Any, symbols: Symbols) -> Expr:
    _refuse_boolean(value)
    graph = parse_polynomial(value) if isinstance(value, str) else as_graph(value, symbols)
    if graph is None:
        raise ValueError(f"expected text or a SymPy polynomial, not {abridged(repr(value), 60)}")
    return graph


def _relations(value: Any, symbols: Symbols) -> list[Relation]:
    _refuse_boolean(value)
    spend(0)
    if isinstance(value, AnnotatedRelation):
        note_symbols(value.symbols, symbols)
        return [Relation(value.left, value.operator, value.right)]
    if isinstance(value, Relation):
        return [value]
    if isinstance(value, str):
        return parse_relations(value)
    if isinstance(value, sympy.And):
        return [relation for part in value.args for relation in _relations(part, symbols)]
    if isinstance(value, sympy.Or):
        raise ValueError(f"expected text or a SymPy polynomial, not {abridged(str(value), 60)}: {CASES}")
    if isinstance(value, sympy.Rel):
        if value.rel_op not in OPERATORS:
            raise ValueError(f"{value} uses {value.rel_op}, but a relation is one of {', '.join(OPERATORS)}")
        return [Relation(_polynomial(value.lhs, symbols), value.rel_op, _polynomial(value.rhs, symbols))]
    return [Relation(_polynomial(value, symbols), ">=", ZERO)]


def read_polynomials(values: list[Any], symbols: Symbols, known: Set[str] = frozenset()) -> list[Expr]:
    """Polynomials from text, SymPy or numbers. The SymPy symbols met are noted in `symbols`.

    The `known` names are variables already, so text may use them without backticks.
    """
    polynomials = [_polynomial(value, symbols) for value in values]
    if any(isinstance(value, str) for value in values):
        _refuse_ambiguous(values, polynomials, symbols, known)
    return polynomials


def read_polynomial(value: Any, symbols: Symbols, known: Set[str] = frozenset()) -> Expr:
    return read_polynomials([value], symbols, known)[0]


def read_variable(value: Any, symbols: Symbols) -> Expr:
    """What stands where only a variable can, so that `xy` is no product. The caller checks that it is one."""
    return _polynomial(value, symbols)


def read_relations(value: Any, symbols: Symbols, known: Set[str] = frozenset()) -> list[Relation]:
    """The relations in one claim or hypothesis. A bare polynomial means `>= 0`."""
    relations = _relations(value, symbols)
    if isinstance(value, str):
        _refuse_ambiguous([value], _sides(relations), symbols, known)
    return relations


def read_claim(value: Any, symbols: Symbols, known: Set[str] = frozenset()) -> Relation:
    return sole_claim(read_relations(value, symbols, known))


def sole_claim(relations: list[Relation]) -> Relation:
    """The one relation of a claim, which must be >= or <=."""
    if len(relations) != 1:
        raise ValueError("a claim is one inequality: prove each link of a chain separately")
    (claim,) = relations
    if claim.is_strict:
        raise ValueError(
            f"the claim {abridged(relation_text(claim), 80)} is strict ({claim.operator}), and only "
            ">= and <= can be proved: f > 0 follows from the stronger claim f >= 1/1000, or from a positive "
            "lower_bound of f"
        )
    if claim.is_equality:
        raise ValueError("the claim is an equality: prove >= and <= separately")
    return claim


def several(values: Any) -> list[Any]:
    """A list of what may be one item, a collection of them, or None."""
    if values is None:
        return []
    if isinstance(values, set | frozenset):
        return sorted(values, key=str)
    # Iterating over bytes or a mapping would silently turn them into numbers or bare keys.
    whole = str | bytes | bytearray | Mapping | sympy.Expr | sympy.Poly
    alone = isinstance(values, whole) or not isinstance(values, Iterable)
    return [values] if alone else list(values)


def sign_hypotheses(symbols: Symbols) -> list[Relation]:
    """What the symbols' assumptions say, as hypotheses. Any assumption that says more is refused."""
    hypotheses = []
    for name, symbol in sorted(symbols.items()):
        spend(0)
        facts = symbol.assumptions0
        sign = next((sign for sign in _SIGNS if facts.get(sign)), None)
        understood = sympy.Symbol(name, **{sign or "real": True}).assumptions0
        extra = {key: value for key, value in facts.items() if understood.get(key) != value}
        if facts.get("complex") and not facts.get("real"):
            extra["complex"] = True
        if extra:
            telling = [*filter(extra.get, _TELLING), "commutative", "real", *sorted(extra)]
            key = next(key for key in telling if key in extra)
            raise ValueError(
                f"the symbol {name} has the assumption {key}={extra[key]}, but variables range over the "
                "reals and only sign assumptions are understood. With a plain symbol, the verdict is about "
                "all real values, which is another claim"
            )
        if sign:
            hypotheses.append(Relation(variable(name), _SIGNS[sign], ZERO))
    return hypotheses


def _read_given(
    given: Any, symbols: Symbols, known: Set[str], claim: Any, sides: list[Expr]
) -> tuple[Relation, ...]:
    items = several(given)
    stated = [relation for item in items for relation in _relations(item, symbols)]
    _refuse_ambiguous([claim, *items], [*sides, *_sides(stated)], symbols, known)
    return tuple(dict.fromkeys([*stated, *sign_hypotheses(symbols)]))


def read_given(given: Any, symbols: Symbols, known: Set[str] = frozenset()) -> tuple[Relation, ...]:
    """The hypotheses, each once, followed by the sign assumptions of all symbols met so far."""
    return _read_given(given, symbols, known, None, [])


def read_statement(claim: Any, given: Any, symbols: Symbols, known: Set[str] = frozenset()) -> Statement:
    relation = sole_claim(_relations(claim, symbols))
    return Statement(relation, _read_given(given, symbols, known, claim, _sides([relation])))


def read_objective(objective: Any, given: Any, symbols: Symbols) -> tuple[Expr, tuple[Relation, ...]]:
    """What is to be bounded, and the hypotheses."""
    expression = _polynomial(objective, symbols)
    return expression, _read_given(given, symbols, frozenset(), objective, [expression])
