"""From approximate algebraic points to towers that the kernel accepts, and to minimal polynomials."""

from contextlib import suppress
from itertools import combinations

from flint import fmpq, fmpq_mpoly, fmpq_poly, fmpz

from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import (
    ZERO,
    Expr,
    constant,
    evaluate,
    substitute,
    variable,
    variable_names,
)
from sosproofs.kernel.formulas import polynomials_of
from sosproofs.kernel.sentence import Sentence, congruence
from sosproofs.kernel.towers import Point, Root, demands, leading, remainder, require_model

# The bits of the last coordinate's interval, and how many more each earlier one gets, in the order tried.
WIDTHS = ((12, 8), (32, 16), (64, 32), (256, 64))
BISECTIONS = 80


class Approximation:
    """A tower's equations, with values so close that a polynomial which is tiny there is taken for zero."""

    def __init__(self, levels: int) -> None:
        last, step = WIDTHS[-1]
        self.bits = 2 * (last + step * (levels + 1))
        self.values: dict[str, fmpq] = {}
        self.rationals: dict[str, Expr] = {}
        self.equations: dict[str, Expr] = {}

    def is_tiny(self, value: fmpq) -> bool:
        return bool(abs(value) * 2 ** (self.bits // 2) < 1)

    def vanishes(self, polynomial: fmpq_mpoly) -> bool:
        return self.is_tiny(polynomial(*([self.values[name] for name in self.equations] or [fmpq(0)])))

    def expanded(self, polynomials: list[Expr]) -> list[fmpq_mpoly]:
        return expand(substitute(polynomials, self.rationals), list(self.equations))

    def _set(self, name: str, value: fmpq, equation: Expr | None = None) -> None:
        """The value is exact if there is no equation, or it solves one with no other algebraic number."""
        if equation is None or (
            not variable_names([equation]) & self.equations.keys()
            and not evaluate(equation, self.values | {name: value})
        ):
            self.values[name], self.rationals[name] = value, constant(value)
        else:
            self.values[name], self.equations[name] = _rounded(value, self.bits), equation

    def add(self, name: str, value: fmpq | Root) -> None:
        if not isinstance(value, Root):
            return self._set(name, fmpq(value))
        earlier = {other: constant(self.values[other]) for other in self.values}
        (expanded,) = expand(substitute([value.polynomial], earlier), [name])
        line = fmpq_poly([expanded[(k,)] for k in range(int(expanded.degrees()[0]) + 1)])
        low, high = fmpq(value.lower), fmpq(value.upper)
        if line and variable_names([value.polynomial]).isdisjoint(self.equations):
            for factor, _ in line.factor()[1]:
                if factor.degree() == 1 and low <= (root := -factor[0] / factor[1]) <= high:
                    return self._set(name, root)
        return self._set(name, self._root(line, low, high), value.polynomial)

    def _root(self, line: fmpq_poly, low: fmpq, high: fmpq) -> fmpq:
        if line.degree() == 1:
            return -line[0] / line[1]
        at_low, at_high, slope = line(low), line(high), line.derivative()
        require(line.degree() > 1 and at_low * at_high <= 0, "a coordinate's polynomial does not change sign")
        for step in range(self.bits + (high - low).height_bits()):
            middle = (low + high) / 2
            low, high = (middle, high) if line(middle) * at_low > 0 else (low, middle)
            if step % BISECTIONS == BISECTIONS - 1:
                x = middle
                for _ in range(self.bits.bit_length()):
                    x, last = _rounded(x - line(x) / (slope(x) or 1), self.bits), x
                    if not low <= x <= high:
                        break
                    if self.is_tiny(x - last):
                        return x
        return low

    def define(self, term: Definition, undefined: Expr) -> None:
        """Give the term its value, which is `undefined` where it has none."""
        arguments, v, k = term.arguments, term.variable, term.index
        values = [evaluate(argument, self.values) for argument in arguments]
        if term.kind == "quotient" and not self.is_tiny(values[1]):
            return self._set(term.name, values[0] / values[1], v * arguments[1] - arguments[0])
        if term.kind.endswith("root") and self.is_tiny(values[0]):
            return self._set(term.name, fmpq(0))
        if term.kind == "real_root" or (term.kind == "root" and values[0] > 0):
            size = abs(values[0])
            root = fmpq(size.p.root(k), size.q.root(k))
            if root**k != size:
                root = fmpq((size * fmpz(2) ** (k * self.bits)).floor().root(k), fmpz(2) ** self.bits)
            return self._set(term.name, root if values[0] > 0 else -root, v**k - arguments[0])
        if term.kind == "abs":
            chosen = arguments[0] if values[0] >= 0 else -arguments[0]
        elif term.kind in ("min", "max"):
            chosen = arguments[values.index(min(values) if term.kind == "min" else max(values))]
        else:
            chosen = undefined
        return self._set(term.name, evaluate(chosen, self.values), v - chosen)

    def tightened(self, polynomials: list[Expr]) -> list[fmpq_mpoly]:
        """Equations for the same point by which each of these polynomials that vanishes reduces to zero.

        A remainder that vanishes is an equation of lower degree for its last variable, so this ends.
        """
        equations = self.expanded(list(self.equations.values()))
        zeros = [polynomial for polynomial in self.expanded(polynomials) if self.vanishes(polynomial)]
        while rest := next(filter(None, (remainder(zero, equations) for zero in zeros)), None):
            while True:
                require(not rest.is_constant(), "a value at the point is too near zero to tell its sign")
                place = max(index for index, degree in enumerate(rest.degrees()) if degree)
                lower = (leading(rest, place)[0], rest.derivative(place))
                if (simpler := next(filter(self.vanishes, lower), None)) is None:
                    break
                rest = simpler
            equations[place] = rest / rest.leading_coefficient()
        return equations

    def minimal_polynomial(self, name: str) -> fmpq_poly:
        """That of an algebraic coordinate, by resultants with the earlier equations."""
        place = list(self.equations).index(name)
        equations = self.tightened([])

        def factor(polynomial: fmpq_mpoly) -> fmpq_mpoly:
            factors = (part for part, _ in polynomial.factor()[1] if part.degrees()[place])
            if (found := next(filter(self.vanishes, factors), None)) is None:
                raise ValueError(f"the minimal polynomial of {name} was not found")
            return found

        result = factor(equations[place])
        for earlier in reversed(range(place)):
            if result.degrees()[earlier]:
                result = factor(result.resultant(equations[earlier], earlier))
        by_degree = {int(exponents[place]): value for exponents, value in result.terms()}
        return fmpq_poly([by_degree.get(k, 0) for k in range(max(by_degree) + 1)])


def _rounded(value: fmpq, bits: int) -> fmpq:
    return fmpq((value * fmpz(2) ** bits + fmpq(1, 2)).floor(), fmpz(2) ** bits)


def approximated(point: Point, terms: int = 0) -> Approximation:
    approximation = Approximation(terms + sum(isinstance(value, Root) for value in point.values()))
    for name, value in sorted(point.items(), key=lambda item: isinstance(item[1], Root)):
        approximation.add(name, value)
    return approximation


def _renamed(sentence: Sentence, point: Point) -> tuple[dict[str, fmpq | Root], dict[str, Expr]]:
    """The point with 0 for free variables that it lacks, and new names for all that are not free."""
    others = [name for name in point if name not in sentence.names]
    images = {name: variable(f"#t{number}") for number, name in enumerate(others, 1)}
    renamed: dict[str, fmpq | Root] = dict.fromkeys(sorted(sentence.names - point.keys()), fmpq(0))
    for name, value in point.items():
        if isinstance(value, Root):
            value = value._replace(polynomial=substitute([value.polynomial], images)[0])
        renamed[images[name].name if name in images else name] = value
    return renamed, images


def completed(sentence: Sentence, point: Point) -> Point:
    """The counterexample with these free variables, as the kernel wants it. Raise if it is none.

    A value for the name of a quotient counts where its denominator is zero.
    """
    renamed, chosen = _renamed(sentence, point)
    near = approximated(renamed, len(sentence.terms))
    by_zero: list[Definition] = []
    for term in sentence.terms:
        undefined = ZERO
        if sentence.script and term.kind == "quotient":
            numerator, denominator = term.arguments
            if near.is_tiny(evaluate(denominator, near.values)):
                alike = (
                    q for q in by_zero if near.is_tiny(evaluate(q.arguments[0] - numerator, near.values))
                )
                undefined = next((q.variable for q in alike), chosen.get(term.name, ZERO))
                by_zero.append(term)
        near.define(term, undefined)
    wanted = [assumed for group in demands(sentence).values() for assumed in group]
    wanted += [congruence(*pair) for pair in combinations(by_zero, 2)]
    names = list(near.equations)
    equations = near.tightened(polynomials_of(wanted)) if names else []
    graphs = {name: to_expression(equation, names) for name, equation in zip(names, equations)}
    kept = {*sentence.names, *(term.name for term in sentence.terms)}
    for name in reversed(names):
        kept |= variable_names([graphs[name]] * (name in kept))
    names = [name for name in names if name in kept]
    rationals = {name: near.values[name] for name in near.rationals if name in kept}

    def tower(last: int, step: int) -> Point:
        result: dict[str, fmpq | Root] = dict(rationals)
        for place, name in enumerate(names, 1):
            bits = last + step * (len(names) - place)
            middle, radius = _rounded(near.values[name], bits + 1), fmpq(1, 2**bits)
            result[name] = Root(graphs[name], middle - radius, middle + radius)
        return result

    for widths in WIDTHS[:-1] if names else ():
        with suppress(InvalidProof):
            require_model(sentence, result := tower(*widths))
            return result
    require_model(sentence, result := tower(*WIDTHS[-1]))
    return result
