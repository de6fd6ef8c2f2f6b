"""Proofs on the orthant by ordering the variables, until no coefficient is negative.

Where u is the least variable, each other one is u plus something nonnegative. Cases that are the same
polynomial after a rotation of the variables share their proof, which is how symmetry is used.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

from sosproofs.exact.polynomials import Polynomial, coefficients, degree, variables_of
from sosproofs.kernel import rules
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.expression import ONE, Expr, variable
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.relaxation.derivation import product_of, restated
from sosproofs.search.formulas.atoms import expression_of, names_of, ring_of
from sosproofs.search.terms.orthant import Orthant

MAX_VARIABLES = 6
# A cell in which all the variables are ordered is an orthant again, and is ordered anew this many times.
MAX_REPEATS = 3
# In all the cases together. This bounds the proof's length as well as the time.
MAX_TERMS = 15_000
MAX_DEGREE = 40


def _cut(fact: Fact, lemmas: list[Fact]) -> Fact:
    used = [lemma for lemma in lemmas if Hypothesis(lemma.polynomial, False) in fact.hypotheses]
    return rules.cut(fact, used) if used else fact


def _homogeneous_group(polynomial: Polynomial) -> tuple[int, ...]:
    """The most variables, two or more, in which the polynomial is a form. Any others are parameters."""
    indices, monomials = sorted(variables_of(polynomial)), polynomial.monoms()
    groups = (group for size in range(len(indices), 1, -1) for group in combinations(indices, size))

    def is_form(group: tuple[int, ...]) -> bool:
        first = sum(monomials[0][i] for i in group)
        return all(sum(monomial[i] for i in group) == first for monomial in monomials)

    return next(filter(is_form, groups), ())


class Orderings:
    """The cases of one polynomial. `lemmas` takes proofs of cells that coefficients do not settle."""

    def __init__(self, polynomial: Polynomial, orthant: Orthant) -> None:
        inside = orthant.inside(polynomial)
        group = _homogeneous_group(inside)
        indices = [*sorted(variables_of(inside).difference(group)), *group]
        self.images = [orthant.coordinates[index].expression for index in indices]
        # Without such a group, the number 1 is ordered among the variables, which gives a form.
        self.images += [ONE] * (not group)
        self.count, top = len(self.images), degree(inside)
        self.first = self.count - len(group) if group else 0
        self.ring = ring_of([f"u{index + 1}" for index in range(self.count)])
        self.form: Polynomial = self.ring.from_dict(
            {
                (*(monomial[index] for index in indices), top - sum(monomial))[: self.count]: value
                for monomial, value in coefficients(inside).items()
            }
        )
        self.variables = [variable(name) for name in names_of(self.ring)]
        self.lemmas: dict[str, Fact] = {}
        self._facts: dict[tuple[str, int], Fact] = {}
        self._settled: dict[tuple[str, int, int], bool] = {}
        self._room = MAX_TERMS
        self._power = cache(lambda u, exponent: product_of([rules.hypothesis(u)] * exponent))

    @staticmethod
    def apply_to(polynomial: Polynomial, orthant: Orthant) -> bool:
        if not 0 < degree(polynomial) <= MAX_DEGREE or len(variables_of(polynomial)) > MAX_VARIABLES:
            return False
        return variables_of(orthant.inside(polynomial)) <= orthant.coordinates.keys()

    def _rotations(self, ordered: int) -> Iterator[list[int]]:
        rest = list(range(ordered, self.count))
        return (rest[shift:] + rest[:shift] for shift in range(len(rest)))

    def _case(self, form: Polynomial, rotation: list[int]) -> Polynomial:
        """The form where the first of these variables is their least."""
        images = list(self.ring.gens())
        least, *others = images[self.count - len(rotation) :]
        for index, image in zip(rotation, [least, *(least + other for other in others)]):
            images[index] = image
        spend(TURN * len(form) * degree(form))
        return form.compose(*images)

    def _is_settled(self, form: Polynomial, ordered: int, repeats: int) -> bool:
        if ordered == self.count - 1:
            ordered, repeats = self.first, repeats - 1
        if (key := (str(form), ordered, repeats)) not in self._settled:
            self._room -= len(form)
            self._settled[key] = min(form.coeffs()) >= 0 or (
                repeats >= 0
                and self._room > 0
                and all(
                    self._is_settled(self._case(form, rotation), ordered + 1, repeats)
                    for rotation in self._rotations(ordered)
                )
            )
        return self._settled[key]

    def is_settled(self, repeats: int = MAX_REPEATS) -> bool:
        return self._is_settled(self.form, self.first, repeats)

    def open_cells(self) -> list[Polynomial]:
        """The distinct cells of one ordering in which a coefficient is negative."""
        cells = [self.form]
        for ordered in range(self.first, self.count - 1):
            cases = (self._case(cell, rotation) for cell in cells for rotation in self._rotations(ordered))
            cells = list({str(case): case for case in cases if min(case.coeffs()) < 0}.values())
        return cells

    def _by_coefficients(self, form: Polynomial) -> Fact:
        terms = coefficients(form)
        products = ([self._power(u, k) for u, k in zip(self.variables, monomial) if k] for monomial in terms)
        return rules.add(list(map(product_of, products)), list(terms.values()))

    def _by_least(self, form: Polynomial, ordered: int) -> Fact:
        """Compare the least variable so far with the next one, to the end. Each case is proved once."""
        claim, u = expression_of(form), self.variables

        @cache
        def given_least(least: int, following: int) -> Fact:
            if following == self.count:
                rotation = list(self._rotations(ordered))[least - ordered]
                images: list[Expr] = [u[least], *(u[other] - u[least] for other in rotation[1:])]
                lemma = self._derive(self._case(form, rotation), ordered + 1)
                names = names_of(self.ring)[ordered:]
                return restated(rules.substitute(lemma, dict(zip(names, images))), claim)
            split = u[following] - u[least]
            fall = rules.hypothesis(-split)
            steps = {i: [rules.hypothesis(u[i] - u[least])] * (i != least) for i in range(ordered, following)}
            lemmas = [rules.ring(rules.add([*step, fall]), u[i] - u[following]) for i, step in steps.items()]
            same = given_least(least, following + 1)
            return sign_cases(claim, split, [same, same, _cut(given_least(following, following + 1), lemmas)])

        return given_least(ordered, ordered + 1)

    def _derive(self, form: Polynomial, ordered: int) -> Fact:
        ordered, text = self.first if ordered == self.count - 1 else ordered, str(form)
        if ordered == self.first and text in self.lemmas:
            return self.lemmas[text]
        if (text, ordered) not in self._facts:
            is_evident = min(form.coeffs()) >= 0
            self._facts[text, ordered] = (
                self._by_coefficients(form) if is_evident else self._by_least(form, ordered)
            )
        return self._facts[text, ordered]

    def fact(self) -> Fact:
        """That the polynomial is nonnegative, once it is settled or its open cells have lemmas."""
        fact = rules.substitute(
            self._derive(self.form, self.first), dict(zip(names_of(self.ring), self.images))
        )
        return _cut(fact, [rules.square(ONE)])
