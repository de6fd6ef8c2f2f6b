"""What users pass as a polynomial, a claim or a hypothesis, read into the kernel's terms."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from typing import Any

from sosproofs.checker.grammar import relation_text
from sosproofs.collector import collecting_rarely
from sosproofs.kernel.budget import spend
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ZERO, Expr, variable, variable_names
from sosproofs.kernel.formulas import MAX_FORMULA_DEPTH, Connective, Formula, compare, connect, relations
from sosproofs.kernel.sentence import Sentence, members, sides
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.syntax.ambiguity.statements import refuse_ambiguous, refuse_lookalikes, refuse_unclear_products
from sosproofs.syntax.annotated import AnnotatedRelation, as_graph
from sosproofs.syntax.cycles import cycle_of, is_cyclic
from sosproofs.syntax.latex import spelled_letters
from sosproofs.syntax.lazy import is_sympy, sympy
from sosproofs.syntax.matrices import Semidefinite
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.parser import ParseError, parse_formula, parse_polynomial, plain_relations
from sosproofs.syntax.symbolic import Symbols, note_symbols
from sosproofs.syntax.terms import Context, TermParser

_CONNECTIVES = {"And": "and", "Or": "or", "Not": "not", "Implies": "->"}
_SIGNS = {"zero": "==", "positive": ">", "negative": "<", "nonnegative": ">=", "nonpositive": "<="}
_ASSUMPTIONS = _SIGNS | {"nonzero": "!="}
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
    is_boolean = isinstance(value, bool) or (
        is_sympy(value) and isinstance(value, sympy.logic.boolalg.BooleanAtom)
    )
    if is_printed or is_boolean or getattr(value, "dtype", None) == "bool":
        raise ValueError(
            f"got the boolean {value} where a polynomial or relation belongs. Python decides `a == b` on "
            "the spot: for that, write Eq(a, b). If SymPy decided `a >= b`, write Ge(a, b, evaluate=False), "
            "and likewise Le, Gt or Lt"
        )


def _texts(values: list[Any]) -> list[TermParser]:
    return [TermParser(value) for value in values if isinstance(value, str)]


def _refuse_ambiguous(
    texts: Sequence[TermParser], names: Set[str], symbols: Symbols, known: Set[str]
) -> None:
    refuse_lookalikes(names, known)
    if texts:
        if twins := names & set().union(*(spelled_letters(text.source) for text in texts)):
            name = min(twins)
            raise ValueError(f"\\{name} and {name} are two variables: spell them the same, or rename one")
        refuse_unclear_products(texts, names, {*symbols, *known})
        refuse_ambiguous(list(texts), names, {name for name in names if name in symbols or name in known})


def _cycle(names: Set[str], texts: list[TermParser]) -> list[str]:
    """The variables that a short `cyc` turns. In cyc(a*b), a third may be meant that is never written."""
    outside = set().union(*(text.names_outside_cyclic() for text in texts))
    return cycle_of(names) if len(names) > 2 or (len(names) == 2 and names <= outside) else []


def _is_cyclic(sentence: Sentence, cycle: Sequence[str]) -> bool:
    polynomials = [relation.polynomial for relation in relations([sentence.claim, *sentence.given])]
    return is_cyclic(polynomials, cycle, sentence.definitions)


def _with_short_sums(
    attempt: Callable[[Context], Sentence], names: Set[str], texts: list[TermParser]
) -> Sentence:
    """The first or last variable may be a parameter, if the statement is cyclic only without it."""
    cycle = _cycle(names, texts)
    sentence = attempt(Context(cycle=cycle))
    if len(cycle) > 3 and not _is_cyclic(sentence, cycle):
        summed = set().union(*(text.names_in_cyclic() for text in texts))
        for end, shorter in (cycle[-1], cycle[:-1]), (cycle[0], cycle[1:]):
            with suppress(ParseError):
                if end not in summed and _is_cyclic(attempt(Context(cycle=shorter)), shorter):
                    raise ValueError(
                        f"it is not clear whether {end} takes turns in the cyclic sum: write "
                        f"cyc(f, {', '.join(shorter)}) or cyc(f, {', '.join(cycle)})"
                    )
    return sentence


def _polynomial(value: Any, symbols: Symbols, context: Context | None = None) -> Expr:
    _refuse_boolean(value)
    if isinstance(value, str):
        return parse_polynomial(value, context)
    graph = as_graph(value, symbols, context.terms if context else None)
    if graph is None:
        raise ValueError(f"expected text or a SymPy polynomial, not {abridged(repr(value), 60)}")
    return graph


def _formula(value: Any, symbols: Symbols, context: Context | None = None, is_given: bool = False) -> Formula:
    """Without a context, its terms must be polynomials."""
    _refuse_boolean(value)
    spend(0)
    if isinstance(value, Semidefinite):
        raise ValueError("psd(M) can be a claim for prove or synthesize, but not a hypothesis or a step")
    if isinstance(value, AnnotatedRelation):
        note_symbols(value.symbols, symbols)
        return Relation(value.left, value.operator, value.right)
    if isinstance(value, Relation | Connective):
        return value
    if isinstance(value, str):
        return parse_formula(value, context, is_given)
    if isinstance(value, sympy.Rel):
        left, right = (_polynomial(side, symbols, context) for side in value.args)
        return compare(left, value.rel_op, right)
    if isinstance(value, sympy.logic.boolalg.BooleanFunction):
        operators = {getattr(sympy, name): operator for name, operator in _CONNECTIVES.items()}
        if type(value) not in operators or any(isinstance(part, sympy.Expr) for part in value.args):
            shown = abridged(sympy.sstr(value), 60)
            raise ValueError(f"{shown} is not read: only And, Or, Not and Implies of relations are")
        return connect(operators[type(value)], [_formula(part, symbols, context) for part in value.args])
    return Relation(_polynomial(value, symbols, context), ">=", ZERO)


def _relations(value: Any, symbols: Symbols, is_given: bool = False) -> list[Relation]:
    return plain_relations([_formula(value, symbols, is_given=is_given)])


@collecting_rarely()
def read_polynomials(values: list[Any], symbols: Symbols, known: Set[str] = frozenset()) -> list[Expr]:
    """Polynomials from text, SymPy or numbers. The SymPy symbols met are noted in `symbols`.

    The `known` names are variables already, so text may use them without backticks.
    """
    polynomials = [_polynomial(value, symbols) for value in values]
    if any(isinstance(value, str) for value in values):
        _refuse_ambiguous(_texts(values), variable_names(polynomials), symbols, known)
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
        _refuse_ambiguous(_texts([value]), variable_names(sides(relations)), symbols, known)
    return relations


def read_claim(value: Any, symbols: Symbols, known: Set[str] = frozenset()) -> Relation:
    return sole_claim(read_relations(value, symbols, known))


def sole_claim(relations: list[Relation]) -> Relation:
    """The one relation of a claim, which must be >= or <=."""
    if len(relations) != 1:
        raise ValueError("a claim is one inequality here: prove each link of a chain separately")
    (claim,) = relations
    if claim.is_strict:
        raise ValueError(
            f"the claim {abridged(relation_text(claim), 80)} is strict ({claim.operator}), and only "
            ">= and <= are read here: f > 0 follows from the stronger claim f >= 1/1000, or from a positive "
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
    alone = isinstance(values, str | bytes | bytearray | Mapping) or not isinstance(values, Iterable)
    is_polynomial = is_sympy(values) and isinstance(values, sympy.Expr | sympy.Poly)
    return [values] if alone or is_polynomial else list(values)


def elements(values: Any) -> list[Any]:
    """The same for variables or polynomials, which may also come as the entries of a SymPy matrix."""
    return list(values) if isinstance(values, sympy.MatrixBase) else several(values)


def _assumed(symbols: Symbols, operators: Mapping[str, str]) -> list[Formula]:
    """What the symbols' assumptions say, as hypotheses. Any assumption that says more is refused."""
    hypotheses = []
    for name, symbol in sorted(symbols.items()):
        spend(0)
        facts = symbol.assumptions0
        sign = next((sign for sign in operators if facts.get(sign)), None)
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
            hypotheses.append(compare(variable(name), operators[sign], ZERO))
    return hypotheses


def sign_hypotheses(symbols: Symbols) -> list[Relation]:
    """The same, for a place that has no `!=`."""
    return plain_relations(_assumed(symbols, _SIGNS))


def _read_given(
    given: Any, symbols: Symbols, known: Set[str], claim: Any, claimed: list[Relation]
) -> tuple[Relation, ...]:
    items = several(given)
    stated = [relation for item in items for relation in _relations(item, symbols, is_given=True)]
    _refuse_ambiguous(_texts([claim, *items]), variable_names(sides([*claimed, *stated])), symbols, known)
    return tuple(dict.fromkeys([*stated, *sign_hypotheses(symbols)]))


def read_given(given: Any, symbols: Symbols, known: Set[str] = frozenset()) -> tuple[Relation, ...]:
    """The hypotheses, each once, followed by the sign assumptions of all symbols met so far."""
    return _read_given(given, symbols, known, None, [])


def read_statement(claim: Any, given: Any, symbols: Symbols, known: Set[str] = frozenset()) -> Statement:
    """One non-strict polynomial inequality, given polynomial relations."""
    relation = sole_claim(_relations(claim, symbols))
    return Statement(relation, _read_given(given, symbols, known, claim, [relation]))


@collecting_rarely()
def _sentence(read: Callable[[Context], Formula], given: Any, symbols: Symbols) -> Sentence:
    items = several(given)

    def attempt(context: Context) -> Sentence:
        claimed = read(context)
        stated = members(_formula(item, symbols, context, is_given=True) for item in items)
        hypotheses = dict.fromkeys([*stated, *_assumed(symbols, _ASSUMPTIONS)])
        return Sentence(claimed, tuple(hypotheses), context.terms.definitions)

    try:
        sentence = attempt(first := Context(cycle=None))
        _refuse_ambiguous(first.texts, sentence.names, symbols, frozenset())
        if any(text.in_cyclic for text in first.texts):
            names = sentence.names.union(*(text.declared for text in first.texts))
            sentence = _with_short_sums(attempt, names, first.texts)
    except RecursionError:
        raise TooLarge(f"a formula is nested deeper than the limit of {MAX_FORMULA_DEPTH} levels") from None
    if any(term.guards for term in set(sentence.definitions).difference(sentence.terms)):
        raise ValueError(
            "a quotient or root is multiplied by 0 or raised to the power 0, which hides where it is "
            "undefined: leave the term out, or state its domain"
        )
    if not sentence.plain:
        for name in sentence.names:
            Terms.variable(name)
    return sentence


def read_sentence(claim: Any, given: Any, symbols: Symbols) -> Sentence:
    """A claim and hypotheses in the whole language. Each part of a hypothesis's `and` is one of `given`."""
    if isinstance(claim, Semidefinite):
        given = several(given)
        claim = claim.relation(read_sentence(claim.placeholder, given, {}).names)
    return _sentence(lambda context: _formula(claim, symbols, context), given, symbols)


def read_objective(objective: Any, given: Any, symbols: Symbols) -> tuple[Expr, Sentence]:
    """What is to be bounded, and the sentence that it is at least 0, with the hypotheses and definitions."""
    sentence = _sentence(
        lambda context: Relation(_polynomial(objective, symbols, context), ">=", ZERO),
        given,
        symbols,
    )
    return sides([sentence.claim])[0], sentence


def require_plain(sentence: Sentence, asker: str) -> Statement:
    """The sentence as a polynomial statement, for an `asker` that can do with no other."""
    if sentence.plain is None:
        raise ValueError(
            f"{asker} needs polynomials, one claim with >= or <=, and hypotheses without or, not, -> and !="
        )
    return sentence.plain
