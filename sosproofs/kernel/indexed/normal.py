"""The normal form: polynomials in sizes, entries, brackets and connected sums.

Terms with one normal form are equal at every size, and for every value of their free indices.
"""

from collections.abc import Iterable, Mapping, Sequence

from flint import fmpq

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import MAX_DEGREE, Expr, Number, bounded, fold
from sosproofs.kernel.indexed.numbering import Factor, ordered
from sosproofs.kernel.indexed.terms import Index, range_of

MAX_LINKED_INDICES = 40
MAX_PAIRS = 2_000_000


class Atom(str):
    """Its text determines it, so atoms hash and sort as fast as text does.

    `kind` is "size", "entry", "bracket" or "sum", and `indices` are the free ones. A sum runs over
    `bound`, whose names start with # and so are no term's, and its summand is the product of `factors`.
    """

    kind: str
    name: str
    indices: tuple[Index, ...]
    bound: tuple[Index, ...] = ()
    factors: tuple[Factor, ...] = ()


# Atoms in order, with nonzero exponents. Only a size has a negative one.
Monomial = tuple[tuple[Atom, int], ...]
Polynomial = dict[Monomial, fmpq]


def _atom(text: str, kind: str, name: str, indices: tuple[Index, ...]) -> Atom:
    spend(TURN * (4 + len(text) // 100))
    atom = Atom(text)
    atom.kind, atom.name, atom.indices = kind, name, indices
    return atom


def _spelled(name: str, indices: tuple[Index, ...]) -> str:
    return f"`{name}`[{','.join(indices)}]"


def size_atom(name: str) -> Atom:
    return _atom(name, "size", name, ())


def entry_atom(name: str, indices: tuple[Index, ...]) -> Atom:
    return _atom(_spelled(name, indices), "entry", name, indices)


def _bracket_atom(first: Index, second: Index) -> Atom:
    # The leading space sorts brackets before all other atoms.
    return _atom(f" [{first}=={second}]", "bracket", "", (first, second))


def _renamed_factors(factors: Iterable[Factor], places: Mapping[Index, Index]) -> list[Factor]:
    powers: dict[tuple[str, tuple[Index, ...]], int] = {}
    for name, indices, power in factors:
        spend(TURN * (2 + len(indices)))
        key = name, tuple([places.get(index, index) for index in indices])
        powers[key] = powers.get(key, 0) + power
    return [(*key, power) for key, power in powers.items()]


def _sum_atom(bound: Sequence[Index], factors: Sequence[Factor]) -> Atom:
    numbered = {index: f"#{place}:{range_of(index)}" for place, index in enumerate(ordered(bound, factors))}
    body, inner = tuple(sorted(_renamed_factors(factors, numbered))), tuple(numbered.values())
    summand = "*".join([f"{_spelled(name, indices)}^{power}" for name, indices, power in body])
    free = tuple(sorted({index for _, indices, _ in body for index in indices}.difference(inner)))
    atom = _atom(f"Σ{','.join(inner)}({summand})", "sum", "", free)
    atom.bound, atom.factors = inner, body
    return atom


def _renamed_atom(atom: Atom, places: Mapping[Index, Index]) -> Atom:
    indices = tuple([places.get(index, index) for index in atom.indices])
    if indices == atom.indices:
        return atom
    if atom.kind == "sum":
        return _sum_atom(atom.bound, _renamed_factors(atom.factors, places))
    return entry_atom(atom.name, indices) if atom.kind == "entry" else _bracket_atom(*indices)


def monomial(powers: Iterable[tuple[Atom, int]]) -> Monomial:
    """The product. Of the indices that its brackets equate, the least stands for all in the other atoms."""
    exponents: dict[Atom, int] = {}
    least: dict[Index, Index] = {}
    for atom, power in powers:
        if atom.kind == "bracket":
            spend(TURN * (4 + len(least)))
            low, high = sorted([least.get(index, index) for index in atom.indices])
            if low != high:
                least = {index: low if old == high else old for index, old in least.items()} | {high: low}
        else:
            exponents[atom] = exponents.get(atom, 0) + power
    if least:
        others, exponents = exponents, {_bracket_atom(low, high): 1 for high, low in least.items()}
        for other, power in others.items():
            atom = _renamed_atom(other, least)
            exponents[atom] = exponents.get(atom, 0) + power
    return tuple(sorted([item for item in exponents.items() if item[1]]))


def renamed_monomial(term: Monomial, places: Mapping[Index, Index]) -> Monomial:
    return monomial([(_renamed_atom(atom, places), power) for atom, power in term])


def summed_monomial(term: Monomial, index: Index) -> Monomial:
    """The sum of a monomial over one index, which is again a monomial."""
    inside = [(atom, power) for atom, power in term if index in atom.indices]
    outside = [(atom, power) for atom, power in term if index not in atom.indices]
    if not inside:
        return monomial([*outside, (size_atom(range_of(index)), 1)])
    if inside[0][0].kind == "bracket":
        (other,) = set(inside[0][0].indices) - {index}
        return renamed_monomial(term, {index: other})
    if 1 + sum([len(atom.bound) * power for atom, power in inside]) > MAX_LINKED_INDICES:
        raise TooLarge(f"a sum links more than the limit of {MAX_LINKED_INDICES} indices")
    bound, factors = [index], list[Factor]()
    for atom, power in inside:
        if atom.kind == "entry":
            factors.append((atom.name, atom.indices, power))
            continue
        # Each copy of an inner sum gets indices of its own.
        for _ in range(power):
            fresh = {old: f"#{len(bound)}{old}" for old in atom.bound}
            bound += fresh.values()
            factors += _renamed_factors(atom.factors, fresh)
    return monomial([*outside, (_sum_atom(bound, factors), 1)])


def collected(terms: Iterable[tuple[Monomial, fmpq]]) -> Polynomial:
    result: Polynomial = {}
    for term, value in terms:
        spend(TURN * (4 + len(term)))
        result[term] = bounded(result[term] + value if term in result else value)
    return {term: value for term, value in result.items() if value}


def combined(parts: Iterable[tuple[Number, Polynomial]]) -> Polynomial:
    return collected((term, weight * value) for weight, part in parts for term, value in part.items())


def times(first: Polynomial, second: Polynomial) -> Polynomial:
    if len(first) * len(second) > MAX_PAIRS:
        raise TooLarge(f"expanding this could pass the limit of {MAX_PAIRS:,} terms")
    return collected((monomial(a + b), x * y) for a, x in first.items() for b, y in second.items())


def raised(base: Polynomial, exponent: int) -> Polynomial:
    if exponent > MAX_DEGREE:
        raise TooLarge(f"an exponent passes the limit of {MAX_DEGREE:,}")
    if exponent < 2:
        return base if exponent else {(): fmpq(1)}
    if list(base.values()) == [1]:
        return collected((monomial([(a, k * exponent) for a, k in term]), fmpq(1)) for term in base)
    result = base
    for _ in range(exponent - 1):
        spend(TURN)
        result = times(result, base)
    return result


def summed(polynomial: Polynomial, index: Index) -> Polynomial:
    return collected((summed_monomial(term, index), value) for term, value in polynomial.items())


def renamed(polynomial: Polynomial, places: Mapping[Index, Index]) -> Polynomial:
    """The polynomial with other free indices, which must be of the same ranges."""
    return collected((renamed_monomial(term, places), value) for term, value in polynomial.items())


def _power_of(atom: Atom, exponent: int = 1) -> Polynomial:
    return {monomial([(atom, exponent)]): fmpq(1)}


def _normal(node: Expr, parts: list[Polynomial]) -> Polynomial:
    if node.kind == "sum":
        return combined(zip(node.numbers, parts))
    if node.kind == "product":
        result, *others = [*map(raised, parts, node.numbers)] or [{(): fmpq(1)}]
        for other in others:
            result = times(result, other)
        return result
    if node.kind == "variable":
        return _power_of(entry_atom(node.name, node.numbers))
    if node.kind == "bracket":
        equal = _power_of(_bracket_atom(*node.numbers))
        return equal if node.name == "==" else combined([(1, {(): fmpq(1)}), (-1, equal)])
    if node.kind == "over":
        return summed(parts[0], node.name)
    if node.kind == "mean":
        return times(summed(parts[0], node.name), _power_of(size_atom(range_of(node.name)), -1))
    if node.kind == "named":
        return parts[0]
    return _power_of(size_atom(node.name), 1 if node.kind == "size" else -1)


def normal_forms(terms: Sequence[Expr]) -> list[Polynomial]:
    return fold(terms, _normal)


def normal(term: Expr) -> Polynomial:
    return normal_forms([term])[0]


def require_identity(left: Expr, right: Expr) -> None:
    if left is right:
        return
    first, second = normal_forms([left, right])
    if first != second:
        term = min(combined([(1, first), (-1, second)]))
        shown = "*".join(atom.strip() + f"^{power}" * (power != 1) for atom, power in term) or "1"
        found, needed = (str(side.get(term, 0))[:60] for side in (first, second))
        raise InvalidProof(
            f"the coefficient of {shown.replace('`', '').replace('[]', '')[:200]} is {found} "
            f"where {needed} is needed"
        )
