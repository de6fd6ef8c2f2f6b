"""Statements put to z3's nonlinear real arithmetic, as an independent judge."""

import operator

import z3

from sosproofs.kernel.expression import fold
from sosproofs.kernel.statement import Relation

_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}
_CONNECT = {"and": z3.And, "or": z3.Or, "not": z3.Not, "->": z3.Implies}


def _term(node, parts):
    if node.kind == "variable":
        return z3.Real(node.name)
    if node.kind == "sum":
        return z3.Sum(
            z3.RealVal(0), *(z3.RealVal(str(weight)) * part for weight, part in zip(node.numbers, parts))
        )
    return z3.Product(
        z3.RealVal(1), *(part for part, power in zip(parts, node.numbers) for _ in range(power))
    )


def formula(stated):
    if isinstance(stated, Relation):
        return _COMPARE[stated.operator](*fold([stated.left, stated.right], _term))
    return _CONNECT[stated.operator](*map(formula, stated.parts))


def hypotheses(sentence):
    """Those that are given, the domain conditions, and what each quotient and root is."""
    return list(map(formula, [*sentence.given, *sentence.conditions, *(t.formula for t in sentence.terms)]))


def verdict(claim, given, seconds):
    """ "proved", "refuted" or "undecided", for z3 formulas."""
    solver = z3.SolverFor("QF_NRA")
    solver.set("timeout", int(1000 * seconds))
    solver.add(z3.Not(claim), *given)
    return {"unsat": "proved", "sat": "refuted"}.get(str(solver.check()), "undecided")
