"""A statement put to z3's nonlinear real arithmetic, as an independent judge."""

import operator

import z3

from sosproofs.kernel.expression import fold

_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}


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


def formula(relation):
    return _COMPARE[relation.operator](*fold([relation.left, relation.right], _term))


def verdict(claim, given, seconds):
    """ "proved", "refuted" or "undecided", for z3 formulas."""
    solver = z3.SolverFor("QF_NRA")
    solver.set("timeout", int(1000 * seconds))
    solver.add(z3.Not(claim), *given)
    return {"unsat": "proved", "sat": "refuted"}.get(str(solver.check()), "undecided")
