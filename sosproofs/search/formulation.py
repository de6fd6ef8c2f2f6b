"""A template as a model: the coordinates and the blocks of each claim, and the theorems of a solution."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import exact
from sosproofs.exact.polynomials import Monomial, Point, Polynomial, add_up, coefficients, degree, numerics
from sosproofs.exact.recognition import decimal_below, recognised
from sosproofs.kernel.case_rules import divide
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ZERO, constant
from sosproofs.kernel.rules import Fact, multiply, square
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.cone import Role
from sosproofs.relaxation.derivation import Deriver, Term, restated
from sosproofs.relaxation.model import Affine, Certificate, Constraint, Model, Moments, Optimum
from sosproofs.relaxation.problem import Problem, Side
from sosproofs.relaxation.quotient import Quotient
from sosproofs.relaxation.scaling import balanced, centred
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import widest
from sosproofs.relaxation.structure.symmetry import Group, SignClasses
from sosproofs.results.sentences import SentenceTheorem
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline
from sosproofs.search.denominators import conclude
from sosproofs.search.estimation import STARTS, Estimate
from sosproofs.search.points.descents import MAX_POLISHED_VARIABLES
from sosproofs.search.points.minima import Minima, Refuted
from sosproofs.search.strategy import MAX_NESTED_LEVELS, Search
from sosproofs.search.templates import Template, filled, linear_parts
from sosproofs.syntax.symbolic import Symbols

MAX_EXTRA_DEGREE = 6
# The degree rises for as long as each step improves the objective by this share.
MIN_PROGRESS = fmpq(1, 1000)
# No one goal may use more of the time that is left, so that a weaker one can still be certified.
TIME_SHARE = 0.5
FAR_FROM_OPTIMAL = "The values may be far from optimal."
# Optimal moments are known to the solver's tolerance at a corner, and otherwise to about its square root.
MOMENT_ERRORS = (fmpq(1, 10**7), fmpq(1, 10**3))
# The origin moves to a mean that is this share of the root mean square.
FAR_SHARE = fmpq(1, 2)
# A coordinate this far below the largest may well be zero, which says nothing of its scale.
NEGLIGIBLE_SHARE = 1e-2


def _side(polynomial: Polynomial) -> Side:
    """A polynomial that shapes the search, and that no proof will quote."""
    return Side.of(ZERO, polynomial)


@dataclass(frozen=True)
class Claim:
    """One statement, in working coordinates. In `problem` the unknowns have generic values."""

    problem: Problem
    written: Affine
    may_divide: bool = True

    @staticmethod
    def of(hypotheses: Problem, written: Affine) -> "Claim":
        """In the units that balance the hypotheses, the known part and each unknown's coefficient."""
        # At generic values, every term that the unknowns can bring is present.
        generic = map(fmpq, np.random.default_rng(0).integers(2**20, 2**21, len(written.parts)).tolist())
        problem = centred(replace(hypotheses, claim=_side(written.at(dict(zip(written.parts, generic))))))
        claim = Claim(problem, written)
        parts = list(filter(None, claim.polynomial.parts.values()))
        # A term that an unknown can cancel says nothing about scale.
        free = {monomial for part in parts if len(part) == 1 for monomial in coefficients(part)}
        known = {m: x for m, x in coefficients(claim.polynomial.known).items() if m not in free}
        first, *others = map(_side, [problem.ring.from_dict(known), *parts])
        units = balanced(replace(problem, claim=first, inequalities=(*problem.inequalities, *others))).units
        return replace(claim, problem=problem.moved((fmpq(0),) * len(units), units))

    @cached_property
    def polynomial(self) -> Affine:
        images = self.problem.user_variables
        return self.written.map(lambda part: part.compose(*images))

    @property
    def norm(self) -> Polynomial:
        """1 + |y|², which a homogeneous claim does better without the 1."""
        problem = self.problem
        squares = add_up(problem.ring, (problem.ring.gen(index) ** 2 for index in problem.variables))
        return squares + int(not problem.is_homogeneous)

    @property
    def may_need_denominator(self) -> bool:
        """Nonnegative quadratics, and polynomials in one variable, are sums of squares already."""
        return (
            self.may_divide
            and len(self.problem.variables) > 1
            and (bool(self.problem.statement.given) or degree(self.problem.f) > 2)
        )

    def standardised(self, moments: Moments, magnify: bool) -> "Claim":
        """In coordinates in which this pseudo-expectation has about size one, and mean zero if it is far.

        A coordinate that is nearly zero is left alone, unless all are and `magnify` asks for more digits.
        """
        problem = self.problem
        axes, is_form = problem.ring.gens(), problem.is_homogeneous
        # A form's moments all have the same degree, and show only the coordinates' ratios.
        top = max(map(sum, moments.cone.standard), default=0)
        weight = self.norm ** (max(top // 2 - 1, 0) * is_form)
        squares = np.array([abs(moments(weight * y * y)) for y in axes])
        if not (mass := squares.max() if is_form else moments(weight)) > 0:
            return self
        sizes = np.sqrt(squares / mass)
        origin, units = [fmpq(0)] * len(axes), [fmpq(1)] * len(axes)
        for i in np.flatnonzero(sizes > NEGLIGIBLE_SHARE * (sizes.max() if magnify else max(sizes.max(), 1))):
            shift, unit = problem.origin[i], problem.units[i]
            size, mean = unit * exact(sizes[i]), unit * exact(0 if is_form else moments(axes[i]) / mass)
            if abs(mean) > size * FAR_SHARE:
                origin[i] = (_simple(shift + mean, size) - shift) / unit
            # Simple units keep the Gram matrices' nullspaces simple enough to recognise.
            if simple := recognised(size, size * MOMENT_ERRORS[0]):
                units[i] = simple / unit
            else:
                units[i] = fmpq(2) ** int(np.log2(sizes[i]))
        if not any(origin) and all(unit == 1 for unit in units):
            return self
        return replace(self, problem=problem.moved(tuple(origin), tuple(units)))


def _simple(value: fmpq, size: fmpq) -> fmpq:
    """The fraction that a moment of this size seems to be, or else a short decimal near it."""
    fractions = (recognised(value, size * error) for error in MOMENT_ERRORS)
    return next((x for x in fractions if x is not None), decimal_below(value, size * MOMENT_ERRORS[-1]))


def _odd_unknowns(problems: Sequence[Problem], polynomials: Sequence[Affine]) -> set[Hashable]:
    """Those negated by a change of signs that keeps all else. By averaging, they can be zero."""
    ring = problems[0].ring
    supports: dict[Hashable, dict[Monomial, int]] = {}
    for polynomial in polynomials:
        for unknown, part in polynomial.parts.items():
            supports.setdefault(unknown, {}).update(dict.fromkeys(coefficients(part), 1))
    fixed = [p.known for p in polynomials] + [g for problem in problems for g in problem.g]
    alike = [ring.from_dict(support) for support in supports.values() if support]
    alike += [e for problem in problems for e in problem.e]
    signs = SignClasses(
        replace(problems[0], inequalities=(*map(_side, fixed),), equalities=(*map(_side, alike),))
    )
    return {unknown for unknown, support in supports.items() if any(map(signs.label, support))}


def claims_of(template: Template, deadline: Deadline) -> list[Claim]:
    """The template's statements, and then each inequality among the unknowns."""
    bounds = [Statement(Relation(c.polynomial, ">=", ZERO)) for c in template.conditions if not c.is_equality]
    names, problems, polynomials = template.variables, [], []
    for statement in [*template.statements, *bounds]:
        deadline.check()
        problems.append(Problem.of(Statement(Relation(ZERO, ">=", ZERO), statement.given), names))
        polynomials.append(linear_parts(statement.claim.polynomial, template.unknowns, names))
    others = [template.objective or ZERO, *(c.polynomial for c in template.conditions if c.is_equality)]
    odd = _odd_unknowns(problems, polynomials + [linear_parts(p, template.unknowns, names) for p in others])
    claims = []
    for position, (problem, polynomial) in enumerate(zip(problems, polynomials)):
        deadline.check()
        parts = {unknown: part for unknown, part in polynomial.parts.items() if part and unknown not in odd}
        claim = Claim.of(problem, Affine(polynomial.known, parts))
        claims.append(replace(claim, may_divide=position not in template.undivided))
    return claims


def quick_proof(
    statement: Statement, names: Sequence[str], limit: int | None, deadline: Deadline
) -> Fact | None:
    """A proof from the first few levels of the prover, which also uses the claim's zeros."""
    search = Search(statement, deadline, limit, names)
    with suppress(Refuted), deadline.enforced():
        return search.run(islice(search.levels(), MAX_NESTED_LEVELS), refute=False)
    return None


def _equation(deriver: Deriver, symbols: Symbols) -> Theorem:
    """That the claim's sides are equal, where their difference is made of multiples of the equalities."""
    statement, claim = deriver.problem.statement, deriver.problem.claim
    difference = claim.expression
    signs = [
        restated(deriver.total([], claim.polynomial * sign, claim.scale), difference * sign)
        for sign in (1, -1)
    ]
    # The difference's square is at most 0, which is absurd unless the difference is 0.
    absurd = divide(constant(-1), multiply(signs), square(difference))
    return SentenceTheorem(
        Sentence(replace(statement.claim, operator="=="), statement.given), absurd, symbols
    )


class Formulation:
    """The model in degree `limit`, or else `extra` above each claim's own wherever that can help.

    If it `divides`, the extra degree is that of a denominator: a power of the claim's `norm`.
    """

    def __init__(
        self,
        template: Template,
        claims: Sequence[Claim],
        extra: int,
        divides: bool,
        limit: int | None,
        deadline: Deadline,
    ) -> None:
        self.template, self.claims, self.deadline, self.degree = template, claims, deadline, 0
        self.denominators = [c.norm ** (extra // 2 * (divides and c.may_need_denominator)) for c in claims]
        constraints = [self._constraint(c, q, extra, limit) for c, q in zip(claims, self.denominators)]
        for index in template.equations:
            constraints[index] = replace(constraints[index], polynomial=claims[index].polynomial, blocks=[])
        problem, unknowns = claims[0].problem, template.unknowns
        nothing = Quotient(problem.ring, [], Group.trivial(problem), deadline)
        constraints += [
            Constraint(linear_parts(c.polynomial, unknowns, problem.names), [], nothing)
            for c in template.conditions
            if c.is_equality
        ]
        # A constant in the objective changes no optimum, and is left out.
        parts = linear_parts(template.objective or ZERO, unknowns, problem.names).parts
        self.weights = {
            unknown: part.leading_coefficient() if part else fmpq(0) for unknown, part in parts.items()
        }
        self.model = Model(constraints, self.weights, deadline)

    def _constraint(self, claim: Claim, denominator: Polynomial, extra: int, limit: int | None) -> Constraint:
        own = max(map(degree, claim.problem.polynomials))
        own += extra if claim.problem.statement.given else degree(denominator)
        problem = replace(claim.problem, claim=_side(claim.problem.f * denominator))
        level = widest(problem, own if limit is None else limit)
        blocks, quotient = build_blocks(problem, level, Group.trivial(problem), self.deadline)
        self.degree = max(self.degree, level.degree)
        squares = [block for block in blocks if block.role is Role.SQUARES]
        return Constraint(claim.polynomial.times(denominator), squares, quotient)

    def _points(self, problem: Problem) -> Iterator[Point]:
        yield from Minima(problem, self.deadline).interior_points()

    def ceilings(self, optimum: Optimum) -> Iterator[tuple[fmpq, fmpq]]:
        """For a lone unknown: values near the optimum past which a claim is false, each with its error.

        They come from polished minimisers, which have many more digits than the relaxation.
        """
        (unknown, weight), *others = self.weights.items()
        for claim, moments in zip(self.claims, optimum.moments) if weight and not others else ():
            if unknown not in claim.polynomial.parts or len(claim.problem.variables) > MAX_POLISHED_VARIABLES:
                continue
            problem = replace(
                claim.problem, claim=_side(claim.polynomial.at({unknown: optimum.value / weight}))
            )
            estimate = Estimate(problem, fmpq(0), self.deadline)
            estimate.descend_near(moments.cone, moments.values, STARTS)
            if (least := estimate.least) is None:
                continue
            fall = -claim.polynomial.parts[unknown](*least.point) / weight
            if fall > 0 and abs(least.value) <= fall * optimum.error:
                yield optimum.value + least.value / fall, least.size * least.precision / fall

    def values(self, certificate: Certificate) -> dict[str, fmpq]:
        return {name: certificate.values.get(name, fmpq(0)) for name in self.template.unknowns}

    def theorems(self, certificate: Certificate) -> list[Theorem] | None:
        template, theorems = self.template, []
        values = self.values(certificate)
        if not all(condition.holds_at(values) for condition in template.conditions):
            return None
        for k, written in enumerate(template.statements):
            self.deadline.check()
            statement, frame = filled(written, values), self.claims[k].problem
            problem = Problem.of(statement, frame.names).moved(frame.origin, frame.units)
            deriver = Deriver(problem, self.model.constraints[k].quotient.span)
            if k in template.equations:
                theorems.append(_equation(deriver, template.symbols))
                continue
            terms = [term.scaled(1 / problem.claim.scale) for term in certificate.terms[k]]
            for monomial, weight in coefficients(self.denominators[k]).items():
                root = problem.ring.term(exp_vec=tuple(power // 2 for power in monomial))
                terms.append(Term(Role.DENOMINATOR, (), [root], [[weight]]))
            prover = partial(quick_proof, names=frame.names, limit=None, deadline=self.deadline)
            try:
                if (fact := conclude(deriver, terms, 0, self._points(problem), prover)) is None:
                    return None
                theorems.append(Theorem(statement, fact, template.symbols))
            except InvalidProof:
                # Floating point misjudged a Gram matrix, and the kernel caught it.
                return None
        return theorems


def levels_of(claims: list[Claim], limit: int | None) -> Iterator[tuple[int, list[bool]]]:
    """Each extra degree, and whether it goes into the multipliers, into a denominator, or each in turn."""
    yield 0, [False]
    kinds = [False] * any(claim.problem.statement.given for claim in claims)
    kinds += [True] * any(claim.may_need_denominator for claim in claims)
    yield from ((extra, kinds) for extra in range(2, MAX_EXTRA_DEGREE + 1, 2) if limit is None)


def any_solution(
    template: Template, extra: int, divides: bool, limit: int | None, deadline: Deadline
) -> tuple[int, dict[str, fmpq], list[Theorem]]:
    """The level's degree, and any values with their theorems. Both are empty if none are found."""
    degree = 0
    with numerics():
        system = Formulation(template, claims_of(template, deadline), extra, divides, limit, deadline)
        degree, certificate = system.degree, system.model.solve()
        if certificate is not None and (theorems := system.theorems(certificate)) is not None:
            return degree, system.values(certificate), theorems
    return degree, {}, []
