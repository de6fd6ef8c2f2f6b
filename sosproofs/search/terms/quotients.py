"""Clearing denominators: every atom is rewritten by the equations, and multiplied by what is positive."""

from collections.abc import Sequence
from dataclasses import replace

from sosproofs.exact.polynomials import Polynomial, multiply_out, variables_of
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import Atom, Term, clash, reduced, rewritten
from sosproofs.search.formulas.simplification import linear_variables
from sosproofs.search.terms.equations import Equation, product, remainder
from sosproofs.search.terms.goals import Goal, Proving
from sosproofs.search.terms.signs import factors


def _positive_multiple(goal: Goal, multiplier: Polynomial) -> list[Atom] | None:
    """Strict atoms whose product is a multiple of the multiplier, and no root unless in a full power."""
    atoms: list[Atom] = []
    for factor, times in factors(multiplier):
        if len(factor) == 1 and (root := goal.roots.get(min(variables_of(factor)))):
            times += -times % root.index
        if positive := goal.signs.positive(factor):
            atoms += [positive] * times
        elif squared := goal.signs.squared(factor):
            atoms += squared * ((times + 1) // 2)
        else:
            return None
    return atoms


def _divisors(goal: Goal, polynomial: Polynomial) -> list[Atom]:
    """The strict atoms that are known to divide the polynomial."""
    atoms: list[Atom] = []
    for apart in list(goal.signs.nonzero_factors.values()):
        times, factor = 0, apart.polynomial
        while polynomial and not polynomial % factor:
            polynomial, times = polynomial / factor, times + 1
        if times:
            positive = goal.signs.positive(factor)
            atoms += [positive] * times if positive else goal.signs.squared(factor) * (times // 2)
    return atoms


def cleared_atom(goal: Goal, atom: Atom, equations: Sequence[Equation]) -> Atom:
    """An equivalent atom without the equations' monomials. It stays as it is if a lead may be zero."""
    ring, rest = goal.ring, atom.polynomial
    strict: list[Atom] = []
    multiples: list[Term] = []
    scales: list[Polynomial] = []
    while (step := remainder(rest, equations)).multiples:
        # An equality may be multiplied by anything, and any other atom only by what is positive.
        scale = step.multiplier
        if atom.relation != "==":
            if (more := _positive_multiple(goal, scale)) is None:
                return atom
            strict, scale = strict + more, Term(1, tuple(more)).polynomial(ring)
        extra = scale / step.multiplier
        multiples = [term.times(scale) for term in multiples] + [term.times(extra) for term in step.multiples]
        rest, scales = product(step.polynomial, extra), [*scales, scale]
    if not multiples:
        return atom
    if atom.relation == "==":
        return reduced([Term(multiply_out(ring, scales), (atom,)), *multiples], _divisors(goal, rest))
    return rewritten(atom, multiples, strict, _divisors(goal, rest))


def cleared(goal: Goal) -> Goal:
    """The goal with roots as its only equations, and with each of those to a power below its index."""
    atoms = [cleared_atom(goal, atom, goal.equations) for atom in goal.atoms]
    roots = []
    for root in goal.roots.values():
        others = [e for e in goal.equations if e is not root and (e.is_root or e.index == 1)]
        atom = cleared_atom(goal, root.atom, others)
        if atom.polynomial // root.monomial:
            roots.append(replace(root, atom=atom))
        else:
            atoms.append(atom)
    denial = cleared_atom(goal, goal.denial, goal.equations)
    return replace(goal, denial=denial, equations=tuple(roots)).holding(atoms)


def at_once(goal: Goal, atom: Atom) -> Fact | None:
    """A refutation of a derived atom which, once cleared, has a sign that is known to be wrong."""
    atom = cleared_atom(goal, atom, goal.equations)
    known = [] if atom.truth is False else [goal.signs.sign(atom.polynomial)]
    if not all(other and not other.signs & atom.signs for other in known):
        return None
    atoms = [atom, *filter(None, known)]
    return goal.conclude(clash(atoms), atoms)


def by_eliminating(goal: Goal) -> Proving | None:
    """An equality that is linear in a variable, whose coefficient is not zero, makes it a quotient."""
    for atom in (atom for atom in goal.atoms if atom.relation == "==" and atom.degree > 1):
        for index in filter(goal.denial.variables.__contains__, linear_variables(atom)):
            equation = Equation(goal.ring.gen(index), atom)
            if atom.variables.isdisjoint(goal.roots) and all(
                goal.signs.nonzero(f) for f, _ in factors(equation.lead)
            ):
                return goal.through(replace(goal, equations=(*goal.equations, equation)))
    return None
