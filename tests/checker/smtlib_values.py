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


def truths(sentence, values):
    """Whether each assertion holds. A variable that the reader introduced must have just one value."""
    point, found = _Point(sentence, {name: fmpq(value) for name, value in values.items()}), []
    for formula in sentence.given:
        names = variable_names(sides([formula])) - point.keys()
        if not (new := {name for name in names if name.startswith(("#ite", "#let"))}):
            found.append(point.holds(formula))
            continue
        (name,) = new
        equated = [r.right for r in relations([formula]) if r.left.name == name and r.is_equality]
        candidates = set(map(point.value, equated)) or {fmpq(0), fmpq(1)}
        (point[name],) = [c for c in candidates if point.update({name: c}) or point.holds(formula)]
    return found


def z3_truths(assertions, values):
    model = z3.Model()
    for name, value in values.items():
        is_bool = isinstance(value, bool)
        constant, image = (
            (z3.Bool, z3.BoolVal) if is_bool else (z3.Real, lambda value: z3.RealVal(str(value)))
        )
        model.update_value(constant(name), image(value))
    division = z3.parse_smt2_string("(assert (= 0.0 (/0 1.0 0.0)))")[0].arg(1).decl()
    interpretation = z3.FuncInterp(
        z3.Z3_add_func_interp(
            model.ctx.ref(), model.model, division.ast, over_zero(z3.Var(0, z3.RealSort())).ast
        ),
        model.ctx,
    )
    results = [model.eval(assertion, model_completion=True) for assertion in assertions]
    assert interpretation.arity() == 2 and all(z3.is_true(r) or z3.is_false(r) for r in results)
    return list(map(z3.is_true, results))
