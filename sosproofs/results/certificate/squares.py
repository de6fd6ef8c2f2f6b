"""Derivations multiplied out into weighted squares times hypotheses."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from sosproofs.checker.derivations import steps_of
from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import (
    ONE,
    Expr,
    combination,
    nodes,
    power_product,
    substitute,
    variable,
)
from sosproofs.kernel.psd import Triangle, eliminate
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import from_exponents
from sosproofs.results.certificate.tidying import powers, primitive, spliced
from sosproofs.syntax.notation import ordered_names

# Past this many terms, over all its steps, a derivation is easier to follow as steps than as one identity.
MAX_TERMS = 20_000
# Substitution rebuilds expressions, so it is given up on much sooner.
MAX_SUBSTITUTED_TERMS = 300
# With more variables and numbers than this, single squares are too long to write out or to give to SymPy.
MAX_OPERANDS = 1_000_000
# Like terms are merged in a sum of up to this many terms and Gram entries.
MAX_MERGED_TERMS = 500
# A perfect square is looked for up to this degree times number of variables.
MAX_SQUARE_SIZE = 24


class Square(NamedTuple):
    base: Expr


class Gram(NamedTuple):
    basis: tuple[Expr, ...]
    matrix: Triangle
    factor: Triangle | None


class Nonnegative(NamedTuple):
    """A hypothesis, or what a division has shown."""

    polynomial: Expr


class Vanishing(NamedTuple):
    polynomial: Expr
    multiplier: Expr


class Step(NamedTuple):
    """The polynomial of a numbered step."""

    number: int


Factor = Square | Gram | Nonnegative | Vanishing | Step


class Term(NamedTuple):
    weight: fmpq
    factors: tuple[Factor, ...]


Known = Mapping[Fact, list[Term]]


def single(factor: Factor) -> list[Term]:
    return [Term(fmpq(1), (factor,))]


def weights_of(fact: Fact) -> Sequence[fmpq]:
    """The weights of a sum step."""
    return fact.arguments["weights"] or [fmpq(1)] * len(fact.arguments["premises"])


def summed(weights: Iterable[fmpq], parts: Iterable[list[Term]]) -> list[Term]:
    return [Term(w * term.weight, term.factors) for w, part in zip(weights, parts) if w for term in part]


def multiplied(parts: Sequence[list[Term]]) -> list[Term]:
    count = prod(map(len, parts))
    if count > 1 and count * len(parts) > MAX_TERMS:
        raise TooLarge("the product has too many terms to multiply out")
    return [
        Term(prod((t.weight for t in choice), start=fmpq(1)), tuple(f for t in choice for f in t.factors))
        for choice in product(*parts)
    ]


def substituted(factor: Factor, images: dict[str, Expr]) -> Factor:
    if isinstance(factor, Gram):
        return factor._replace(basis=tuple(substitute(factor.basis, images)))
    if isinstance(factor, Step):
        return factor
    return type(factor)(*substitute(factor, images))


def _undivided(fact: Fact, known: Known) -> list[Term]:
    if fact.uses_denominator:
        raise TooLarge("a division cannot be multiplied out")
    return known[fact.arguments["premise"]]


def _substitution(fact: Fact, known: Known) -> list[Term]:
    images, terms = fact.arguments["images"], _undivided(fact, known)
    return [Term(t.weight, tuple(substituted(f, images) for f in t.factors)) for t in terms]


def _cut(fact: Fact, known: Known) -> list[Term]:
    terms = _undivided(fact, known)
    proofs = {lemma.polynomial: known[lemma] for lemma in fact.arguments["lemmas"]}
    result: list[Term] = []
    for term in terms:
        parts = [
            proofs.get(f.polynomial, single(f)) if isinstance(f, Nonnegative) else single(f)
            for f in term.factors
        ]
        result += summed([term.weight], [multiplied(parts)])
        if len(result) > MAX_TERMS:
            raise TooLarge("the cut has too many terms to multiply out")
    return result


def _product(fact: Fact, known: Known) -> list[Term]:
    parts = [known[premise] for premise in fact.premises]
    return multiplied(parts) if len(parts) != 1 else parts[0]


def _whole(fact: Fact, _: Known) -> list[Term]:
    return single(Nonnegative(fact.polynomial))


# For each rule: a step's terms, from those of its premises.
EXPANSIONS: dict[str, Callable[[Fact, Known], list[Term]]] = {
    "square": lambda fact, _: single(Square(**fact.arguments)),
    "gram": lambda fact, _: single(Gram(**fact.arguments)),
    "hypothesis": _whole,
    "equality": lambda fact, _: single(Vanishing(**fact.arguments)),
    "sum": lambda fact, known: summed(weights_of(fact), (known[premise] for premise in fact.premises)),
    "product": _product,
    "ring": lambda fact, known: known[fact.arguments["premise"]],
    "substitute": _substitution,
    "cut": _cut,
    "divide-positive": _whole,
    "divide-cases": _whole,
    "divide-continuity": _whole,
    "divide-stengle": _whole,
    **dict.fromkeys(["divide", "cases", "sign-cases", "bernstein"], _whole),
}


def steps_above(tops: Sequence[Fact], is_whole: Callable[[Fact], bool]) -> list[Fact]:
    """The steps that lead to these, each after its premises, without those of a step that stays whole."""
    wanted, steps = set(tops), list(dict.fromkeys(fact for top in tops for fact in steps_of(top)))
    for fact in reversed(steps):
        wanted.update(fact.premises if fact in wanted and not is_whole(fact) else ())
    return [fact for fact in steps if fact in wanted]


def multiplied_out(steps: Iterable[Fact], whole: Collection[Fact] = ()) -> dict[Fact, list[Term]] | None:
    """Each step's terms, or None if they are too many. What a division shows stays one factor."""
    known: dict[Fact, list[Term]] = {}
    written = rebuilt = 0
    for fact in steps:
        if fact.rule == "substitute" and fact not in whole:
            rebuilt += len(known[fact.arguments["premise"]])
        if written > MAX_TERMS or rebuilt > MAX_SUBSTITUTED_TERMS:
            return None
        try:
            known[fact] = (_whole if fact in whole else EXPANSIONS[fact.rule])(fact, known)
        except TooLarge:
            return None
        written += sum(1 + len(term.factors) for term in known[fact]) // 2
    return known


def perfect_square(polynomial: Expr) -> Term | None:
    """The polynomial as a positive multiple of one square, if it is short and that is so."""
    names = ordered_names([polynomial])
    if not 0 < polynomial.degree * len(names) <= MAX_SQUARE_SIZE:
        return None
    (expanded,) = expand([polynomial], names)
    weight, factors = expanded.factor_squarefree()
    if weight <= 0 or not factors or any(times % 2 for _, times in factors):
        return None
    base = power_product((to_expression(factor, names), times // 2) for factor, times in factors)
    return Term(weight, (Square(base),))


def completed_squares(polynomial: Expr) -> list[Term]:
    """A short quadratic as a sum of squares and perhaps a number. The list is empty if it is no such sum."""
    names = ordered_names([polynomial])
    if polynomial.degree != 2 or 2 * len(names) > MAX_SQUARE_SIZE:
        return []
    last = len(names)
    rows = [[fmpq(0)] * (i + 1) for i in range(last + 1)]
    for exponents, value in expand([polynomial], names)[0].terms():
        j, i, *_ = [*from_exponents(exponents), last, last]
        rows[i][j] = value if i == j else value / 2
    try:
        return list(_choices(Gram((*map(variable, names), ONE), tuple(map(tuple, rows)), None)))
    except (InvalidProof, TooLarge):
        return []


def lower_matrix(triangle: Triangle) -> fmpq_mat:
    order = len(triangle)
    return fmpq_mat(order, order, [x for row in triangle for x in (*row, *[fmpq(0)] * (order - len(row)))])


def _remainder_squares(matrix: Triangle, factor: Triangle) -> Iterator[tuple[fmpq, dict[int, fmpq]]]:
    """`Q − LLᵀ` is diagonally dominant, so it is a weighted sum of squares `b_i²` and `(b_i ± b_j)²`."""
    root, one = lower_matrix(factor), fmpq(1)
    rest = (lower_matrix(matrix) - root * root.transpose()).tolist()
    slack = [row[i] for i, row in enumerate(rest)]
    for i, row in enumerate(rest):
        for j, entry in enumerate(row[:i]):
            if entry:
                slack[i] -= abs(entry)
                slack[j] -= abs(entry)
                yield abs(entry), {j: one, i: entry / abs(entry)}
    yield from ((weight, {i: one}) for i, weight in enumerate(slack) if weight)


def gram_squares(gram: Gram) -> Iterator[tuple[fmpq, dict[int, fmpq]]]:
    """Pairs (d, l), d > 0, with `Q = Σ d·llᵀ`, where l lists its nonzero entries.

    Elimination makes the numbers grow with the order. A factor, where there is one, keeps them short.
    """
    if gram.factor is None:
        for pivot, column in eliminate(gram.matrix):
            yield pivot, {i: entry for i, entry in enumerate(column) if entry}
        return
    for j in range(len(gram.factor)):
        if entries := {i: row[j] for i, row in enumerate(gram.factor[j:], j) if row[j]}:
            yield fmpq(1), entries
    yield from _remainder_squares(gram.matrix, gram.factor)


def _choices(factor: Factor) -> Iterator[Term]:
    """The factor as a sum, with its numerical content drawn out."""
    if isinstance(factor, Gram):
        for weight, column in gram_squares(factor):
            base = combination((entry, factor.basis[i]) for i, entry in column.items())
            yield from summed([weight], [list(_choices(Square(base)))])
    elif isinstance(factor, Square):
        scale, base = primitive(factor.base)
        yield Term(scale**2, () if base is ONE else (Square(base),))
    elif isinstance(factor, Vanishing):
        scale, multiplier = primitive(factor.multiplier)
        yield Term(scale, (Vanishing(spliced(factor.polynomial), multiplier),))
    else:
        yield from single(Nonnegative(spliced(factor.polynomial)) if type(factor) is Nonnegative else factor)


def _joined(parts: Sequence[Term]) -> Term:
    """The product, with its squares gathered into one that comes first, as it does on paper."""
    factors = [factor for part in parts for factor in part.factors]
    bases = [power for factor in factors if isinstance(factor, Square) for power in powers(factor.base)]
    names = {name: i for i, name in enumerate(ordered_names(base for base, _ in bases if base.name))}
    bases.sort(key=lambda power: names.get(power[0].name, len(names)))
    square = (Square(power_product(bases)),) if bases else ()
    weight = prod((part.weight for part in parts), start=fmpq(1))
    return Term(weight, (*square, *(factor for factor in factors if not isinstance(factor, Square))))


def _distributed(done: list[Term], grams: Sequence[Gram]) -> Iterator[Term]:
    if not grams:
        yield _joined(done)
        return
    for choice in _choices(grams[0]):
        yield from _distributed([*done, choice], grams[1:])


def _grams(term: Term) -> list[Gram]:
    return [factor for factor in term.factors if isinstance(factor, Gram)]


def operands(terms: Sequence[Term]) -> int:
    """About how many variables and numbers the terms' squares have, if each is written on its own."""
    bases = [base for term in terms for f in term.factors if isinstance(f, Square) for base in f]
    grams = [gram.basis for term in terms for gram in _grams(term)]
    order = nodes([*bases, *(element for basis in grams for element in basis)])
    # No base has more distinct parts than all of them together.
    most, sizes = 1 + sum([len(node.children) for node in order]), dict[Expr, int]()
    for node in order:
        sizes[node] = min(most, sum([sizes[child] for child in node.children]) or 1)
    # Element i of a basis is in the first i squares of its matrix.
    in_grams = sum([place * sizes[element] for basis in grams for place, element in enumerate(basis, 1)])
    return in_grams + sum([sizes[base] for base in bases])


def as_squares(terms: Sequence[Term]) -> Iterator[Term]:
    """The same sum without Gram factors or zero terms. A long one is computed only as far as it is read."""

    def parts() -> Iterator[Term]:
        for term in terms:
            fixed = [next(_choices(factor)) for factor in term.factors if not isinstance(factor, Gram)]
            yield from _distributed([Term(term.weight, ()), *fixed], _grams(term))

    if sum(prod(len(gram.basis) ** 2 for gram in _grams(term)) for term in terms) > MAX_MERGED_TERMS:
        return (part for part in parts() if part.weight)
    merged: dict[tuple[tuple[type, Factor], ...], fmpq] = {}
    for part in parts():
        # Tuples of different classes compare equal, so the class is part of the key.
        key = tuple((type(factor), factor) for factor in part.factors)
        merged[key] = merged.get(key, fmpq(0)) + part.weight
    return (Term(weight, tuple(factor for _, factor in key)) for key, weight in merged.items() if weight)
