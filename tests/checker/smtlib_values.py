"""The truth of a script's assertions at a point: as the reader has them, and as z3 has them."""

import operator
from functools import cache

import z3
from flint import fmpq

from sosproofs.kernel.expression import evaluate, variable_names
from sosproofs.kernel.formulas import relations
from sosproofs.kernel.sentence import sides
from sosproofs.kernel.statement import Relation

COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}


def over_zero(numerator):
    """The standard lets n/0 be any function of n."""
    return 2 * numerator + 1


class _Point(dict):
    def __init__(self, sentence, values):
        super().__init__(values)
        self.pending = list(sentence.definitions)

    def value(self, expression):
        while variable_names([expression]) - self.keys():
            term = self.pending.pop(0)
            n, d = (evaluate(argument, self) for argument in term.arguments)
            self[term.name] = n / d if d else over_zero(n)
        return evaluate(expression, self)

    def holds(self, formula):
        @cache
        def truth(formula):
            if isinstance(formula, Relation):
                return COMPARISONS[formula.operator](self.value(formula.left), self.value(formula.right))
            parts = list(map(truth, formula.parts))
            if formula.operator == "->":
                return parts[1] or not parts[0]
            return {"and": all(parts), "or": any(parts), "not": not any(parts)}[formula.operator]

        return truth(formula)


def _evaluated(sentence, values):
    """The whole point, and the assertions. A variable that the reader introduced must have just one value."""
    point, assertions = _Point(sentence, {name: fmpq(value) for name, value in values.items()}), []
    for formula in sentence.given:
        names = variable_names(sides([formula])) - point.keys()
        if not (new := {name for name in names if name.startswith(("#ite", "#let"))}):
            assertions.append(formula)
            continue
        (name,) = new
        equated = [r.right for r in relations([formula]) if r.left.name == name and r.is_equality]
        candidates = set(map(point.value, equated)) or {fmpq(0), fmpq(1)}
        (point[name],) = [c for c in candidates if point.update({name: c}) or point.holds(formula)]
    return point, assertions


def truths(sentence, values):
    point, assertions = _evaluated(sentence, values)
    return list(map(point.holds, assertions))


def gaps(sentence, values):
    """How far apart the sides of each relation are."""
    point, _ = _evaluated(sentence, values)
    return {abs(point.value(relation.polynomial)) for relation in relations(sentence.given)}


def _z3_values(terms, values):
    model = z3.Model()
    for name, value in values.items():
        if isinstance(value, bool):
            model.update_value(z3.Bool(name), z3.BoolVal(value))
        else:
            model.update_value(z3.Real(name), z3.RealVal(str(value)))
    division = z3.parse_smt2_string("(assert (= 0.0 (/0 1.0 0.0)))")[0].arg(1).decl()
    default = over_zero(z3.Var(0, z3.RealSort()))
    z3.Z3_add_func_interp(model.ctx.ref(), model.model, division.ast, default.ast)
    return [model.eval(term, model_completion=True) for term in terms]


def z3_truths(assertions, values):
    return [{"true": True, "false": False}[truth.sexpr()] for truth in _z3_values(assertions, values)]


def z3_gaps(assertions, values):
    seen, pending, differences = set(), list(assertions), []
    while pending:
        if (node := pending.pop()).get_id() not in seen and z3.is_bool(node):
            seen.add(node.get_id())
            pending += (parts := node.children())
            differences += [parts[0] - parts[1]] if len(parts) == 2 and z3.is_arith(parts[0]) else []
    return {abs(fmpq(number.as_string())) for number in _z3_values(differences, values)}
