"""Small proof files that ask for far more work than their length warrants."""


def proof(expressions, steps, claim="0 >= 0", given=()):
    return {"format": 1, "kind": "proof", "claim": claim, "given": list(given)} | {
        "expressions": expressions,
        "steps": steps,
    }


def no_proof(given, names, degree):
    moments = [[[0] * len(names), "1"]]
    return {"format": 1, "kind": "no-proof", "claim": "0 >= 1", "given": given} | {
        "degree": degree,
        "variables": names,
        "moments": moments,
    }


def linear(count):
    """Variables, and their sum in the last place."""
    return [*(f"x{i}" for i in range(count)), ["+", list(range(count)), ["1"] * count]]


def squarings(first, count):
    return [first, *({"rule": "product", "premises": [k, k]} for k in range(count))]


def nested_squares(variables):
    """s ↦ s² + x0 again and again, with each result multiplied out."""
    table, steps = linear(variables), []
    for _ in range(12):
        last = len(table) - 1
        table += [
            ["*", [last], [2]],
            ["+", [last + 1, last + 1], ["2", "-1"]],
            ["+", [last + 1, 0], ["1", "1"]],
        ]
        steps += [
            {"rule": "square", "base": last},
            {"rule": "ring", "premise": len(steps), "polynomial": last + 2},
        ]
    return proof(table, steps)


def repeated_expansion(variables, exponent):
    table = linear(variables)
    table += [["*", [variables], [exponent]], ["+", [variables + 1] * 2, ["2", "-1"]]]
    ring = {"rule": "ring", "premise": 0, "polynomial": variables + 2}
    return proof(table, [{"rule": "hypothesis", "polynomial": variables + 1}, *[ring] * 100])


def doubling_substitution():
    """Each step doubles the number of subexpressions, at degree one."""
    table = ["x", ["*", [], []], *(["+", [0, 1], ["1", str(k)]] for k in range(1, 81))]
    steps = [{"rule": "hypothesis", "polynomial": 0}]
    for k in range(40):
        halves = [{"rule": "substitute", "premise": 3 * k, "images": {"x": 2 * k + j}} for j in (2, 3)]
        steps += [*halves, {"rule": "sum", "premises": [3 * k + 1, 3 * k + 2]}]
    return proof(table, steps)


def many_hypotheses():
    steps = [{"rule": "hypothesis", "polynomial": i} for i in range(200)]
    steps.append({"rule": "sum", "premises": list(range(200))})
    return proof(
        linear(200),
        [*steps, {"rule": "product", "premises": [200] * 3000}, steps[-1]]
        + [{"rule": "sum", "premises": [200] * 3000}] * 2,
    )


def long_denominator(with_factor):
    matrix = [["1"] * i + ["99"] for i in range(30)]
    matrix[0][0] = f"{10**4001 + 2}/{10**4000 + 1}"
    step = {"rule": "gram", "basis": [0] * 30, "matrix": matrix}
    return proof(["x"], [step | {"factor": matrix} if with_factor else step])


def wide(claim="false", given=(), **fields):
    empty = {"definitions": [], "expressions": []}
    if "point" not in fields:
        empty |= {"assuming": [], "disjunctions": [], "steps": []}
    kind = "counterexample" if "point" in fields else "proof"
    return {"format": 2, "kind": kind, "claim": claim, "given": list(given)} | empty | fields


def box(variables, exponent, end="1"):
    table = [*linear(variables), ["*", list(range(variables)), [exponent] * variables]]
    sides = {name: ["0", end] for name in table[:variables]}
    table.append(["+", [variables, variables + 1], ["1", "1"]])
    return wide(
        expressions=table, steps=[{"rule": "bernstein", "polynomial": variables + 2, "box": sides}] * 50
    )


def roots(count, degree, claim, end="2"):
    """Each variable is a root of x^degree less the sum of 2 and a hundredth of each earlier one."""
    table, point = [*linear(count)[:count], ["*", [], []]], []
    for i in range(count):
        table.append(["*", [i], [degree]])
        table.append(["+", [len(table) - 1, count, *range(i)], ["1", "-2", *["-1/100"] * i]])
        point.append([f"x{i}", len(table) - 1, "1", end])
    return wide(claim, [f"{'+'.join(table[:count])} > 0"], expressions=table, point=point)


def substituted_disjunctions():
    """A disjunction with many members, rebuilt by each step."""
    table = [*linear(1), ["*", [], []], *(["+", [0, 2], ["1", str(k)]] for k in range(1, 400))]
    steps = [{"rule": "hypothesis", "polynomial": 0}]
    steps.append({"rule": "cases", "polynomial": 0, "disjunction": 0, "branches": [0]})
    steps += [{"rule": "substitute", "premise": 1, "images": {"x0": k}} for k in range(3, 400)]
    return wide(expressions=table, disjunctions=[[[[">=", k] for k in range(3, 400)]]], steps=steps)


NUMBER = [["*", [], []], ["+", [0], ["3"]]]
NAMES = [f"x{i}" for i in range(30)]
COSTLY = {
    "a huge power in the claim": proof([], [], "(a+b+c+d+1)^1000000 >= 0"),
    "a large power in the claim": proof([], [{"rule": "sum", "premises": []}], "(a+b+c+d+1)^200 >= 0"),
    "a tower of numbers": proof([], [], "9^9^9^9 >= 0"),
    "many long numbers": proof([], [], "+".join(f"{k}^150000*x" for k in range(17, 60)) + " >= 0"),
    "deep brackets": proof([], [], "(" * 5000),
    "squaring a polynomial": proof(linear(5), squarings({"rule": "square", "base": 5}, 60)),
    "squaring a number": proof(NUMBER, squarings({"rule": "square", "base": 1}, 60)),
    "squaring a constant hypothesis": proof(NUMBER, squarings({"rule": "hypothesis", "polynomial": 0}, 60)),
    "nested squares in one variable": nested_squares(1) | {"claim": "(x0 + 3)^9000*(x0 + 5)^999 >= 0"},
    "nested squares in two variables": nested_squares(2),
    "nested squares in five variables": nested_squares(5),
    "one expansion many times": repeated_expansion(18, 6),
    "one long-coefficient expansion many times": repeated_expansion(3, 250),
    "doubling by substitution": doubling_substitution(),
    "many uses of many hypotheses": many_hypotheses(),
    "elimination on long numbers": long_denominator(with_factor=False),
    "a factor of long numbers": long_denominator(with_factor=True),
    "a large moment matrix": no_proof([], NAMES, 20),
    "a long moment matrix": no_proof([], ["x"], 1900),
    "every product of constant hypotheses": no_proof([f"{k} >= 0" for k in range(1, 60)], [], 0),
    "every product of linear hypotheses": no_proof([f"x + {k} >= 0" for k in range(1, 60)], ["x"], 8),
    "many multiples of an equality": no_proof(["x == 0"], ["x"], 10_000),
    "a counterexample of huge powers": {"format": 1, "kind": "counterexample", "given": []}
    | {"claim": "x^10000 <= 0", "point": {"x": "9" * 100}},
    "deep logic": wide("not (" * 5000),
    "deep roots": wide("sqrt(" * 5000),
    "a box of many sides": box(19, 1),
    "a box of high degree": box(1, 9000),
    "a box of long numbers": box(2, 60, "7" * 300),
    "a high tower": roots(12, 3, f"({'+'.join(NAMES[:12])})^4*x11^90 == {10**30}"),
    "a tower of high degree": roots(5, 300, "x4^9999 == 5"),
    "a long reduction": roots(2, 2, f"(x0 + x1)^100*x1^4000 == {7**1000}"),
    "a tower of long intervals": roots(2, 90, "(x0 + x1)^300 == 5", "2" + "0" * 900 + "1/1" + "0" * 901),
    "a disjunction substituted many times": substituted_disjunctions(),
}
