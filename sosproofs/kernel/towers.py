"""Points with real algebraic coordinates, and when one refutes a sentence.

No root is trusted to be unique, nor a polynomial to be irreducible. A change of sign shows that each
coordinate has some value, and every sign that is found holds for all such values.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from sosproofs.kernel.algebra import expand
from sosproofs.kernel.budget import TURN, reduction, spend
from sosproofs.kernel.errors import TooLarge, require
from sosproofs.kernel.expression import Expr, bound_bits, bounded, constant, substitute
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero, conjuncts, within
from sosproofs.kernel.sentence import Sentence, congruence
from sosproofs.kernel.sizes import MAX_WORDS

Interval = tuple[fmpq, fmpq]


class Root(NamedTuple):
    """A value between the bounds at which a polynomial, in this variable and earlier ones, vanishes."""

    polynomial: Expr
    lower: fmpq
    upper: fmpq


Point = Mapping[str, fmpq | Root]


def _sign(polynomial: fmpq_mpoly, box: Sequence[Interval]) -> int:
    """The sign on the whole box, by interval arithmetic on each term, or 0 if that leaves it open."""
    low = high = fmpq(0)
    spend(len(polynomial) * TURN * (8 + polynomial.context().nvars()))
    for exponents, value in polynomial.terms():
        ends = [value]
        for (a, b), k in zip(box, map(int, exponents)):
            if k:
                spend(20 * TURN)
                bound_bits(k * max(a.height_bits(), b.height_bits()))
                powers = [a**k, b**k, *[fmpq(0)] * (a < 0 < b)]
                ends = [bounded(end * power) for end in (min(ends), max(ends)) for power in powers]
        low, high = bounded(low + min(ends)), bounded(high + max(ends))
    return 1 if low > 0 else -1 if high < 0 else 0


def leading(polynomial: fmpq_mpoly, place: int) -> tuple[fmpq_mpoly, int]:
    """The coefficient of the highest power of one generator, and that exponent."""
    degree = max(0, int(polynomial.degrees()[place]))
    return polynomial // polynomial.context().gen(place) ** degree, degree


def _times(first: fmpq_mpoly, second: fmpq_mpoly) -> fmpq_mpoly:
    spend(4 * TURN * (10 + len(first) + len(second)))
    bits = sum(max([0, *(value.height_bits() for value in part.coeffs())]) for part in (first, second))
    bound_bits(bits)
    size = len(first) * len(second) * (2 + first.context().nvars() // 4 + bits // 64)
    if size > MAX_WORDS:
        raise TooLarge(f"reducing a polynomial could pass the limit of {MAX_WORDS * 8 // 10**6} MB")
    spend(4 * size + len(first) * len(second) * reduction(bits))
    return first * second


def remainder(polynomial: fmpq_mpoly, equations: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
    """The polynomial times leading coefficients, less multiples of the equations, one for each generator."""
    for place, equation in reversed(list(enumerate(equations))):
        spend(TURN * (20 + len(equations)) + (len(polynomial) + len(equation)) * len(equations))
        lead, degree = leading(equation, place)
        while polynomial.degrees()[place] >= degree:
            top, exponent = leading(polynomial, place)
            shifted = top * polynomial.context().gen(place) ** (exponent - degree)
            polynomial = _times(lead, polynomial) - _times(shifted, equation)
    return polynomial


class Tower:
    """A point that is known to exist."""

    def __init__(self, point: Point) -> None:
        self._roots = {name: value for name, value in point.items() if isinstance(value, Root)}
        self._rationals = {name: constant(v) for name, v in point.items() if not isinstance(v, Root)}
        self._equations = self._expanded([root.polynomial for root in self._roots.values()])
        self._box: list[Interval] = []
        for place, (equation, (name, root)) in enumerate(zip(self._equations, self._roots.items())):
            what, ends = f"the polynomial of {name[:40]}", (fmpq(root.lower), fmpq(root.upper))
            require(all(k <= 0 for k in equation.degrees()[place + 1 :]), f"{what} has a later variable")
            at_lower, at_upper = (_sign(equation, [*self._box, (end, end)]) for end in ends)
            require(ends[0] < ends[1] and at_lower * at_upper < 0, f"{what} is not seen to change sign")
            require(_sign(leading(equation, place)[0], self._box) != 0, f"{what} may lose its leading term")
            self._box.append(ends)

    def _expanded(self, polynomials: list[Expr]) -> list[fmpq_mpoly]:
        return expand(substitute(polynomials, self._rationals), list(self._roots))

    def shown(self, assumptions: Sequence[Assumption]) -> set[Assumption]:
        """Those of the assumptions, and of their members, that are shown to hold at the point."""
        members = within(assumptions)
        graphs = list({member.polynomial: None for member in members if not isinstance(member, Disjunction)})
        signs = {
            graph: _sign(polynomial, self._box) or (None if remainder(polynomial, self._equations) else 0)
            for graph, polynomial in zip(graphs, self._expanded(graphs))
        }
        shown: set[Assumption] = set()
        for member in members:
            if isinstance(member, Disjunction):
                holds = any(shown.issuperset(case) for case in member.cases)
            else:
                allowed = (-1, 1) if isinstance(member, Nonzero) else (0,) if member.is_equality else (0, 1)
                holds = signs[member.polynomial] in allowed
            if holds:
                shown.add(member)
        return shown


def demands(sentence: Sentence) -> dict[str, tuple[Assumption, ...]]:
    """What a counterexample must meet, each under the words for it."""
    return {
        **{f"the definition of {term.name}": conjuncts(term.formula) for term in sentence.terms},
        **{f"hypothesis {number}": conjuncts(given) for number, given in enumerate(sentence.given, 1)},
        **{f"domain condition {n}": conjuncts(domain) for n, domain in enumerate(sentence.conditions, 1)},
        "the negation of the claim": conjuncts(sentence.claim, False),
    }


def require_model(sentence: Sentence, point: Point) -> None:
    """Raise unless the hypotheses are true at the point and the claim is false, whatever is undefined.

    A script has no domain conditions. There the point chooses each n/0, which must depend on n alone.
    """
    missing = {*sentence.names, *(term.name for term in sentence.terms)} - point.keys()
    require(not missing, f"the point gives no value to {min(missing, default='')[:60]}")
    tower, wanted = Tower(point), demands(sentence)
    shown = tower.shown([assumed for group in wanted.values() for assumed in group])
    for what, group in wanted.items():
        require(shown.issuperset(group), f"the point is not shown to meet {what}")
    if sentence.script:
        quotients = [term for term in sentence.terms if term.kind == "quotient"]
        guards = {q: [assumed for guard in q.guards for assumed in conjuncts(guard)] for q in quotients}
        shown = tower.shown([assumed for group in guards.values() for assumed in group])
        undefined = [q for q, group in guards.items() if not shown.issuperset(group)]
        pairs = [congruence(*pair) for pair in combinations(undefined, 2)]
        require(tower.shown(pairs).issuperset(pairs), "the point gives two values to one quotient by zero")
