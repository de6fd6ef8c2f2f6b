"""Quotients, roots, logic and cyclic sums, in text, LaTeX and SymPy."""

import math
import operator
import random
import re
from functools import partial

import pytest
import sympy
from sympy import Abs, Max, Min, Rational, real_root, sqrt

import sosproofs as sos
from sosproofs.kernel.expression import fold
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.reading import read_objective, read_sentence

x, y, z = sympy.symbols("x y z")
COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "==": operator.eq}


def read(claim, given=None):
    return read_sentence(claim, given, {})


def refused(complaint):
    return pytest.raises(ValueError, match=re.escape(complaint))


def value(expression, definitions, point):
    """In floats, with NaN for what is undefined."""
    known = dict(point)

    def node_value(node, parts):
        if node.kind == "sum":
            return math.fsum(float(weight) * part for weight, part in zip(node.numbers, parts))
        return known[node.name] if node.name else math.prod(map(pow, parts, node.numbers))

    for term in definitions:
        u, *rest = fold(term.arguments, node_value)
        size = abs(u) ** (1 / term.index)
        options = {
            "quotient": u / rest[0] if rest and rest[0] else math.nan,
            "root": size if u >= 0 else math.nan,
            "real_root": math.copysign(size, u),
            "abs": size,
            "min": min([u, *rest]),
            "max": max([u, *rest]),
        }
        known[term.name] = math.nan if any(map(math.isnan, [u, *rest])) else options[term.kind]
    return fold([expression], node_value)[0]


def value_of(term, point):
    expression, sentence = read_objective(term, None, {})
    return value(expression, sentence.definitions, point)


def holds(formula, point):
    if isinstance(formula, Relation):
        return COMPARISONS[formula.operator](value(formula.left, (), point), value(formula.right, (), point))
    parts = [holds(part, point) for part in formula.parts]
    if formula.operator == "->":
        return parts[1] or not parts[0]
    return {"and": all(parts), "or": any(parts), "not": not any(parts)}[formula.operator]


# Text, LaTeX, SymPy, and what Python computes.
OPERATIONS = [
    ("({} + {})", r"\left({} + {}\right)", operator.add, operator.add),
    ("({} - {})", r"\bigl({} - {}\bigr)", operator.sub, operator.sub),
    ("(-3*{}*{})", r"(-3 \cdot {} \times {})", lambda a, b: -3 * a * b, lambda a, b: -3 * a * b),
    ("(-2*{}/{}/5)", r"\frac{{-2 \cdot {}}}{{5 \cdot {}}}", *[lambda a, b: -2 * a / b / 5] * 2),
    ("({}^-2*{})", r"({{{}}}^{{-2}} \cdot {})", *[lambda a, b: a**-2 * b] * 2),
    ("(√(|{}| + {}²))", r"\sqrt{{\left|{}\right| + ({})^2}}", lambda a, b: sqrt(Abs(a) + b**2), None),
    ("(({}^2)^(-3/4)*{})", r"(\sqrt[4]{{({})^2}}^{{-3}} \cdot {})", None, lambda a, b: (a * a) ** -0.75 * b),
    ("cbrt({} - {})", r"\sqrt[3]{{{} - {}}}", None, lambda a, b: math.cbrt(a - b)),
    ("min({}, {})", r"\min\{{{}, {}\}}", partial(Min, evaluate=False), min),
    ("Max({}, {})", r"\max\left({}, {}\right)", partial(Max, evaluate=False), max),
]


def random_term(rng, point, depth):
    if not depth:
        name = rng.choice(list(point))
        return name, name, sympy.Symbol(name, real=True), point[name]
    text, latex, symbolic, number = rng.choice(OPERATIONS)
    a, b = (random_term(rng, point, rng.randrange(depth)) for _ in "ab")
    expression = symbolic(a[2], b[2]) if symbolic and None not in (a[2], b[2]) else None
    result = number(a[3], b[3]) if number else math.sqrt(abs(a[3]) + b[3] ** 2)
    return text.format(a[0], b[0]), latex.format(a[1], b[1]), expression, result


def test_random_terms_have_the_value_that_python_computes():
    rng, compared = random.Random(0), 0
    for _ in range(150):
        point = {name: rng.uniform(-2, 2) for name in "xyz"}
        try:
            *spellings, expected = random_term(rng, point, 3)
        except ZeroDivisionError:
            continue
        for term in spellings:
            if term is not None:
                assert value_of(term, point) == pytest.approx(expected, rel=1e-6, abs=1e-4), term
                compared += 1
    assert compared > 300


def random_formula(rng, point, depth):
    """Text with no more brackets than Python needs, and the Python."""
    if not depth:
        a, b, sign = rng.choice("xyz"), rng.choice("xyz01"), rng.choice([*COMPARISONS, "!="])
        return rng.choice(
            [
                [f"({a} + 1) {sign} ({b})"] * 2,
                [f"-1 < {a} {sign} {b}"] * 2,
                [f"(x, y {sign} {b})", f"(x {sign} {b} and y {sign} {b})"],
            ]
        )
    shapes = [
        *[["{} and {}"] * 2, ["{} or {}"] * 2, ["not {} ∧ {}", "not {} and {}"]],
        *[["({} -> {})", "(not ({}) or ({}))"], ["Or({}, Not({}))", "(({}) or not ({}))"]],
    ]
    parts = [random_formula(rng, point, rng.randrange(depth)) for _ in "ab"]
    return [shape.format(*pair) for shape, pair in zip(rng.choice(shapes), zip(*parts))]


def test_random_formulas_have_the_truth_that_python_computes():
    rng = random.Random(0)
    for _ in range(200):
        point = {name: rng.randint(-1, 1) for name in "xyz"}
        text, python = random_formula(rng, point, 4)
        assert holds(read(text).claim, point) == eval(python, {}, point), text


@pytest.mark.parametrize(
    "spellings",
    [
        ["sqrt(x)", "√x", "√(x)", "x^(1/2)", "x^0.5", "x^{1/2}", r"\sqrt x", r"x^\frac12", sqrt(x), x**0.5],
        ["1/x^2", "x^-2", "x⁻²", r"\frac1{x^2}", r"$\dfrac{1}{x^{2}}$.", x**-2],
        ["cbrt(x)", "∛x", "real_root(x, 3)", r"\sqrt[3]x", real_root(x, 3)],
        ["x^(1/3)", sympy.cbrt(x)],
        ["2*x/(3*y)", "2x/(3y)", 2 * x / (3 * y)],
        ["abs(x)*abs(y)", "|x||y|", "|x| |y|", r"\lvert x\rvert \left|{y}\right|", Abs(x) * Abs(y)],
        ["abs(x) - 2*abs(y)", "|x|-2|y|", "Abs(x) - 2 Abs(y)"],
        ["sqrt(2)*sqrt(3)*x", "√2√3*x", r"\sqrt2\sqrt3x", "sqrt(2)sqrt(3)x"],
        ["3*sqrt(3)*(1/2)", "3√3/2", r"\frac{3\sqrt{3}}2"],
        ["x*α*β_1 >= 2*ϵ*v_max", r"\[ x\alpha\beta_1 &\geqslant 2\epsilon\,v_{\text{max}} \tag{3} \]"],
        ["x > 0 and y > 0", "x, y > 0", r"$x$, $y \gt 0$", r"x>0 \text{ and } y>0", "And(x > 0, y > 0)"],
        ["x != 0 -> y == 1", "x ≠ 0 ⇒ y = 1", r"x \ne 0 \implies y = 1", "Implies(Ne(x, 0), Eq(y, 1))"],
        ["not (x > 0 or y > 0)", r"\neg(x > 0 \lor y > 0)", ~((x > 0) | (y > 0))],
        ["x != 0 -> y > 0", sympy.Implies(sympy.Ne(x, 0), y > 0)],
        ["a/b + b/c + c/a", "cyc(a/b, a, b, c)"],
        ["`min` + `abs`*x", "min + abs*x"],
    ],
)
def test_spellings_of_one_sentence(spellings):
    first, *others = spellings
    for other in others:
        assert read(other) == read(first), other


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("x/x", ["quotient"]),
        ("0/x", ["quotient"]),
        ("sqrt(x^2)", ["root"]),
        ("(x^(1/3))^3", ["root"]),
        ("x^(1/2)*x^(-1/2)", ["root", "quotient"]),
        ("1/(1/x)", ["quotient", "quotient"]),
        ("(-8)^(1/3)", ["root"]),
    ],
)
def test_nothing_is_cancelled_or_merged(text, kinds):
    assert [term.kind for term in read(text).terms] == kinds


A, B, C = 0.7, 1.9, 3.1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cyc(a/sqrt(b + 2c))", A / (B + 2 * C) ** 0.5 + B / (C + 2 * A) ** 0.5 + C / (A + 2 * B) ** 0.5),
        ("cyc(a^2*b, a, c, b)", A * A * B + C * C * A + B * B * C),
        ("cyc(c*a, a, b)", C * (A + B)),
        ("cyc(a/cyc(b))^2 + c", 1 + C),
        (r"\sum_{cyc} a^2 b + 3 a b c", A * A * B + B * B * C + C * C * A + 3 * A * B * C),
        (r"\sum\limits_{\text{cyc}} (a - b)^2 - \sum_\mathrm{cyc} c^2 \cdot 2", -2 * (A * B + B * C + C * A)),
        (r"\prod_{cyc} \frac{a + b}{c} - 1", (A + B) * (B + C) * (C + A) / (A * B * C) - 1),
    ],
)
def test_cyclic_sums(text, expected):
    assert value_of(text, {"a": A, "b": B, "c": C}) == pytest.approx(expected)


@pytest.mark.parametrize("names", ["a b c", "x y", "x_0 x_1 x_2", "x1 x2 x3 x4", "α β γ"])
def test_the_short_sum_turns_the_variables_of_the_whole_statement(names):
    listed = ", ".join(names.split())
    first, given = names.split()[0], f"{listed} > 0"
    assert read(f"cyc({first}^2) >= 1", given) == read(f"cyc({first}^2, {listed}) >= 1", given)


@pytest.mark.parametrize(
    "later",
    ["a b c", "|a - b| + |b - c| + |a - c|", r"\max(c, a, b)", r"\frac{a}{b} + \frac{b}{c} + \frac{c}{a}"],
)
def test_cyclic_terms_after_a_sign_are_outside_it(later):
    assert read(rf"\sum_{{cyc}} a^2 + {later}") == read(rf"cyc(a^2, a, b, c) + {later}")


def test_a_parameter_next_in_the_alphabet_does_not_silently_take_turns():
    # With d in the sum this is true, and without it false.
    with refused("cyc(f, a, b, c) or cyc(f, a, b, c, d)"):
        read("cyc(a^2) >= 4d^2", "a + b + c = 3d")
    with refused("whether w takes turns"):
        read(r"\sum_{cyc} \sqrt{x} \le 3w", "max(x, y, z) <= w^2")
    for given in "a + b + c + d = 4", "a >= b >= c >= d > 0":
        assert read("cyc(a*b) <= 4", given) == read("cyc(a*b, a, b, c, d) <= 4", given)


@pytest.mark.parametrize(
    "latex, text",
    [
        (r"a^2+b^2+c^2 \ge ab+bc+ca", "a^2 + b^2 + c^2 >= a*b + b*c + c*a"),
        (r"\frac{a+b}{2} \geq \sqrt{ab}", "(a + b)/2 >= sqrt(a*b)"),
        (r"$ab^2 + abc(a + b) \ge c$", "a*b^2 + a*b*c*(a + b) >= c"),
        (r"x_1^2 + x_2^2 \ge 2x_1x_2", "x_1^2 + x_2^2 >= 2*x_1*x_2"),
        (r"ab_{1} \ge a + b_1 + x_{ab}", "a*b_1 >= a + b_1 + `x_ab`"),
        (r"\sum_{cyc} \frac{a}{bc} \ge a + b + c", "cyc(a/(b*c)) >= a + b + c"),
        (r"speed \ge \max(m, a, x)", "speed >= max(m, a, x)"),
    ],
)
def test_latex_multiplies_letters_that_are_variables(latex, text):
    assert read(latex) == read(text)


def test_the_factors_of_a_latex_product_may_stand_alone_elsewhere():
    assert read(r"ab \le 1", "a + b = 2") == read("a*b <= 1", "a + b = 2")
    assert read(r"xy \le 1", [x + y <= 2]) == read("x*y <= 1", [x + y <= 2])
    with refused("one name or a product"):
        read(r"xy \le x + y", [sympy.Symbol("xy") >= 0])
    with refused("a product after /"):
        read(r"1/ab \le a + b")


def test_sympy_sums_entries_and_real_roots():
    i, j, a = sympy.Symbol("i", integer=True), sympy.Symbol("j"), sympy.IndexedBase("a")
    double = sympy.Sum(j * a[i + 1] ** j / a[j], (j, 1, i), (i, 1, 2))
    assert value_of(double, {"a[1]": 2, "a[2]": 3, "a[3]": 5}) == pytest.approx(3 / 2 + 5 / 2 + 50 / 3)
    assert read(sympy.Sum(a[i] / a[1], (i, 1, 1))).terms
    v, point = sympy.MatrixSymbol("v", 2, 1), {"v[0, 0]": 3, "v[1, 0]": 4}
    assert value_of(v.T * v, point) == value_of(sympy.Matrix([v[0, 0] ** 2 + 16]), point) == 25
    t = sympy.Symbol("t", real=True)
    for term, expected in [(real_root(1 - t, 3), -2), (t / real_root(1 - t, 3) ** 2, 9 / 4)]:
        assert value_of(term, {"t": 9}) == pytest.approx(expected)
    assert value_of(real_root(x * y - 2, 5) * Rational(1, 2), {"x": -6, "y": 5}) == pytest.approx(-1)


@pytest.mark.parametrize(
    ("complaint", "inputs"),
    {
        "(a/b)*c or a/(b*c)": [
            "1/2x",
            "a/b c",
            "a/b(c + 1)",
            "1/2 sqrt(x)",
            "1/2|x|",
            r"1/2\alpha",
            "1/√2√x",
        ],
        "sqrt(x*y) or sqrt(x)*y": ["√x y", "√2x", "√2(x + 1)", "√(x + 1)(x + 2)"],
        "sqrt(x^2) or sqrt(x)^2": ["√x^2", "√(x)²"],
        "root's index": ["x³√y"],
        "a root or a quotient": ["x^1/3", "x^-1/2"],
        "inverse function": ["h^-1(x + 1)", "h^{-1}(x)", "h⁻¹(x)"],
        "nested or side by side": ["||a|b| + 2|c|", "|a|b|c|", "|x - 2|y||", "|2|-x|+1|", "x > 1 || x < 0"],
        "one list or two relations": ["0 < a, b < 1", "0 <= a, b, c <= 1"],
        "separately": ["a, b > 0, c > 1"],
        "in full": [
            "x = 1 or 2",
            "x and y > 0",
            "And(a, b > 0)",
            "not a, b > 0",
            "x, y",
            "x, 2 > y",
            "1,5 > x",
        ],
        "p -> (q -> r) or": ["x > 0 -> y > 0 -> z > 0"],
        "its ends differ": ["a != b != c"],
        "equivalence": ["x > 0 <-> y > 0", "x > 0 <=> y > 0", r"x > 0 \iff y > 0"],
        "write >=": ["x > 0 => y > 0"],
        "second relation": ["x <= 1 |y| <= 2", "x >= 1 sqrt(y) >= 2"],
        "cyc(f, a, b, c)": [
            "cyc(a*b*c*k)",
            "cyc(a*b) >= 0",
            "cyc(x)",
            "cyc(x2*x3*x4)",
            "cyc(a, a, a)",
            "cyc(a, a, 2b)",
            r"\sum a",
        ],
        "where this sign ends": [
            r"\sum_{cyc} a^2 + b c",
            r"\sum_{cyc} a \sum_{cyc} b c",
            r"\sum_{cyc} a^4 - a^2 b c",
            r"\sum_{cyc} a - \frac{a}{b + c}",
        ],
        "mixed number": [r"2\frac{1}{2}", r"x + 3 \frac12"],
        "write a*b": [r"\sqrt{ab}"],
        "two variables": [r"\alpha >= alpha"],
        "one name or a product": [r"\Delta x", r"\frac{dy}{dx} \ge x y", r"ab \ge a", r"ab + `ab` \ge a + b"],
        'r"': ["\frac{a}{b}", "2 \times x", "\alpha > 0"],
        "in braces": [r"\sqrt(x)", r"\sqrt[n]{x}"],
        "the text ends": [r"\frac{a}", r"\sqrt{a"],
        "exp": ["exp(x) > 0", r"\exp(x)", sympy.exp(x)],
        "log": ["log(x) < x", r"\log x", sympy.log(x)],
        "sin": ["sin(x)", r"\sin x", sympy.sin(x)],
        "rational": ["sqrt(π)", r"\frac{\pi}{2}", "e^x", "x^sqrt(2)", sqrt(sympy.pi), x**y, sympy.sign(x)],
        "write it as in": ["sqrt(x, y)", "max(x)", "real_root(x, 1/2)"],
        "divides by zero": ["x/0", "0^(-1/2)"],
        "where it is undefined": ["0*sqrt(x) + x", "(1/x)^0"],
        "#": ["`#1` + 1/x", "`#a` > 0", sympy.Symbol("#1") + 1 / x],
        "whole numbers": [sympy.Sum(x, (y, 1, z)), sympy.Sum(x, (y, 3, 1))],
        "only And, Or": [sympy.Xor(x > 0, y > 0), sympy.And(x, y > 0)],
        "limit": [
            "(" * 999 + "x > 0" + ")" * 999,
            "not " * 999 + "x > 0",
            "√" * 999,
            "abs(" * 999,
            "x^0.33333",
        ],
    }.items(),
)
def test_what_is_unclear_or_not_algebraic_is_refused(complaint, inputs):
    for claim in inputs:
        with refused(complaint):
            read(claim)


def test_an_error_in_latex_points_into_the_latex():
    with pytest.raises(sos.ParseError) as caught:
        read(r"\frac{1}{x} \geq xy")
    assert caught.value.position == 18 and r"\frac{1}{x} \geq xy" in str(caught.value)


def test_hypotheses_that_all_hold_stay_polynomial_relations():
    given = read("a >= 0", ["a, b > c > 0 and (a < 1 and b < 2)"]).plain.given
    assert given == read("a >= 0", ["a > c", "b > c", "c > 0", "a < 1", "b < 2"]).given


@pytest.mark.parametrize("term", ["1/x", "sqrt(x)", r"\frac{1}{x}", 1 / x, Abs(x)])
def test_places_that_need_polynomials_say_so(term):
    for enter in (sos.polynomial, sos.square, sos.assume, lambda term: sos.synthesize([term], unknowns="k")):
        with refused("is not a polynomial term. Such a term may stand"):
            enter(term)
    with refused("only prove and the bounds read or"):
        sos.assume("x > 0 or x < 0")


@pytest.mark.parametrize("claim", ["x < e", "sqrt(x^2) <= e"])
def test_a_wider_claim_is_not_refuted_by_varying_a_constant(claim):
    with refused("may be meant as"):
        sos.prove(claim, given="0 <= x <= 2")
