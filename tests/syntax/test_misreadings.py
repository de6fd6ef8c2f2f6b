"""Input that could be taken for something else is read as meant, or refused with the cause."""

import json
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from sympy import Dummy, Float, Symbol

import sosproofs as sos
from sosproofs.checker.grammar import polynomial_text, relation_text
from sosproofs.cli.summary import headline
from sosproofs.kernel.algebra import identical
from sosproofs.syntax.reading import read_polynomial, read_statement

x, y = sympy.symbols("x y")
t = Symbol("t", positive=True)


def read(claim, given=None):
    statement = read_statement(claim, given, {})
    return [relation_text(relation) for relation in (statement.claim, *statement.given)]


def refused(complaint):
    return pytest.raises(ValueError, match=re.escape(complaint))


@pytest.mark.parametrize(
    "given",
    [
        *(f"0 <= x <= 1{gap}-1 <= y <= 1" for gap in ["", "\n", "\r\n", " ", "\t", "\u2028", "\n\n  "]),
        "0 ≤ x ≤ 1 − 1 ≤ y ≤ 1",
        "0 <= x\n- y <= 1",
        "- x >= 0\n- y >= 0",
        "+ x >= 0\n+ y >= 0",
        "x >= 0 +y >= 1",
        "0 <= x -y <= 1",
        "0 <= x y >= 1",
        "x >= y² z >= 0",
        "x >= 1 [y + 1] >= 0",
    ],
)
def test_relations_that_run_together_are_refused(given):
    with refused("second relation"):
        read("x <= 0", given)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("x^2\n - y\n >= 1\n -x", ["x^2 - y >= 1 - x"]),
        ("0 <= x -\n y <= 1", ["0 <= x - y", "x - y <= 1"]),
        ("0 <= x\n + y <= 1", ["0 <= x + y", "x + y <= 1"]),
        ("0 <= (x\n-y) <= 1", ["0 <= x - y", "x - y <= 1"]),
        ("0\n<= x\n<= 1", ["0 <= x", "x <= 1"]),
        ("0 <= x -1 <= 1", ["0 <= x - 1", "x - 1 <= 1"]),
        ("x <= 1 - y <= x^2", ["x <= 1 - y", "1 - y <= x^2"]),
        ("-1 <= -x <= -y", ["-1 <= -x", "-x <= -y"]),
    ],
)
def test_one_formula_may_span_lines(given, expected):
    assert read("x <= 0", given)[1:] == expected


PRODUCTS = (
    "xy ax by AB αβ πr abc cab xyz mgh nRT cde exy abcd bcda abxy wxyz xxyy ax_1 x1x2 a_1b_1 x₁y₁ x_iy_i a_1x"
)
WORDS = (
    "speed xmax ymin cost rate mass time alpha mu nu xi rho eta tau Omega lambda eps tol age tax max sum lo "
    "Δx x1 x_1 x_ij x_in v_max v_in_1 theta1 mu_2 pi_1 x' цена вес Σ Σ_11 lambda_ e I"
)


@pytest.mark.parametrize("name", PRODUCTS.split())
def test_a_run_of_letters_gets_both_spellings(name):
    with pytest.raises(sos.ParseError) as caught:
        read(f"q^2 + {name}^2 >= 0")
    product = re.search(r"write (\S+) for the product", str(caught.value))[1]
    assert "*" in product and product.replace("*", "") == name and f"`{name}`" in str(caught.value)
    assert read(f"`{name}` >= 0") == read(Symbol(name)) == [f"`{name}` >= 0"]


@pytest.mark.parametrize("name", WORDS.split())
def test_words_and_greek_names_are_variables(name):
    assert read_polynomial(f"2{name}^2", {}) is 2 * read_polynomial(Symbol(name), {}) ** 2


ENTRY_POINTS = [
    sos.prove,
    lambda text: sos.prove("x >= 0", given=text),
    sos.lower_bound,
    lambda text: sos.synthesize([f"{text} >= k"], unknowns="k"),
    lambda text: sos.synthesize(["x^2 >= k"], unknowns="k", given=text),
    sos.evident,
    lambda text: sos.evident("x^2", given=text),
    sos.assume,
    lambda text: sos.assume("x == 1", times=text),
    sos.square,
    sos.polynomial,
    lambda text: sos.at_most("x", text),
    lambda text: sos.gram(["x", text], [[1, 0], [0, 1]]),
    lambda text: sos.square("x").restate(text),
    lambda text: sos.square("x").substitute(x=text),
]


@pytest.mark.parametrize("enter", ENTRY_POINTS)
@pytest.mark.parametrize(
    ("text", "complaint"), [("x + uv^2", "u*v"), ("x + pi", "pi is"), ("х^2 + x", "alike")]
)
def test_every_entry_point_refuses_alike(enter, text, complaint):
    with refused(complaint):
        enter(text)


def test_a_name_that_is_a_variable_already_needs_no_backticks():
    dt = Symbol("dt")
    assert sos.prove("dt <= 1", given=dt <= 0)
    assert sos.square(dt).restate("dt*dt >= 0").substitute(dt="2dt").names == ("dt",)
    assert sos.synthesize(["x^2 <= ub"], unknowns="ub", minimize="ub", given="x^2 <= 1")
    assert sos.PseudoExpectation.from_points(["dt"], [[3]], 2)("dt^2") == 9


def test_typeset_names_are_quoted_where_they_would_pass_for_something_else():
    assert [r"\ulcorner" in sos.square(Symbol(name))._repr_latex_() for name in ("xy", "pi", "speed")] == [
        True,
        True,
        False,
    ]


def test_a_verdict_quotes_what_is_not_a_single_letter():
    shown = repr(sos.prove(Symbol("xy") ** 2 + Symbol("pi") ** 2, given=["speed >= 0", "alpha >= x_1"]))
    assert shown.startswith("proved: `pi`^2 + `xy`^2 >= 0\ngiven: `speed` >= 0, alpha >= x_1\n")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        *((f"x <= {name}", f"{name} is not rational") for name in ["pi", "π", "Pi", "𝜋"]),
        *((f"x <= {name}", "not a finite number") for name in ["oo", "INF", "infty", "∞"]),
        *(
            (f"{sign} x_i^2", "sum or product")
            for sign in ["Σ", "∑", "Π", "∏", "Σ_i", "sum", "sum_i", "prod"]
        ),
        *((f"{sign} a^2", "sum or product") for sign in ["sum_cyc", "sum_{cyc}", "cyc", "Σ_sym", "𝚺"]),
        ("Σx_i^2", "sum or product"),
        ("sum (a + b)", "sum or product"),
        *((text, "function") for text in ["sinx", "lnx", "sqrt2", "cos2x", "f(x + 1)", "g(2x) - g(-x)"]),
        ("floor x", "'floor x'"),
        ("max x", "if max is a variable"),
        *((text, "subscript") for text in ["a_(n+1)^2", "a_ (n - 1)", "a_-1", "x_+ + x_-", "lambda_(k+1)"]),
        *((text, "not a number") for text in ["1e - 3", "1e -3", "1E^3", "1 e-3", "2.5\u0435-3"]),
        ("1.5x10^3", "power of ten"),
    ],
)
def test_constants_and_signs_are_refused_by_name(text, complaint):
    with refused(complaint):
        read(text)


@pytest.mark.parametrize("dash", "-−–‐‑‒－")
def test_any_dash_may_sign_an_exponent(dash):
    assert read(f"x^2 + 1e{dash}3 >= 0") == ["x^2 + 1/1000 >= 0"]
    with refused("number or a product"):
        read(f"2e{dash}3 >= e")


@pytest.mark.parametrize(
    ("claim", "given"), [("x <= e", "x <= 2"), ("E^2 >= 7", ()), ("x <= 3", "x <= e"), ("I^2 <= -1", ())]
)
def test_a_constant_is_not_varied_to_refute_a_claim(claim, given):
    with refused("may be meant as"):
        sos.prove(claim, given)


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("x <= `e`", "x <= 2"),
        (x <= Symbol("e"), "x <= 2"),
        ("x <= e", ["x <= 2", "e >= 0"]),
        ("d <= e", "d <= 2"),
        ("E >= 0", "E == m*c^2"),
        ("I*R >= 0", ()),
        ("x^2 + e^2 <= -1", ()),
    ],
)
def test_e_and_i_are_variables_where_that_is_plain(claim, given):
    assert sos.prove(claim, given).status == "refuted"


@pytest.mark.parametrize("pair", ["Ѕ S", "І I", "Ј J", "У Y", "к k", "Г Γ", "ё ë", "x₁ x_1", "aᵢ a_i"])
def test_twins_are_refused_in_either_order_and_place(pair):
    for first, second in (pair.split(), pair.split()[::-1]):
        for claim, given in [(f"{first} >= {second}", None), (f"{first} >= 0", f"{second} >= 0")]:
            with refused("look alike"):
                read(claim, given)
        with refused("look alike"):
            sos.square(first).substitute({first: second})
        with refused("look alike"):
            sos.at_least(first, second)


def test_letters_that_are_used_side_by_side_are_not_twins():
    assert read("ν + v + ρ + p + α + a >= x1 + x_1")


@pytest.mark.parametrize(
    "build",
    [
        lambda f, g: sos.at_least(f, g),
        lambda f, g: sos.at_most(g, f),
        lambda f, g: sos.polynomial(f) - sos.polynomial(g),
        lambda f, g: sos.at_least(sos.polynomial("0") + 2 * sos.polynomial(f) ** 1, -sos.polynomial(-2 * g)),
        lambda f, g: pickle.loads(pickle.dumps(sos.polynomial(f))) - sos.polynomial(g),
    ],
)
def test_builders_keep_what_symbols_say(build):
    theorem = sos.prove(build(t**3 + 2, 3 * t))
    assert theorem and theorem.variables == (t,) and list(map(str, theorem.given)) == ["t > 0"]
    with refused("both named d"):
        build(Dummy("d"), Dummy("d"))
    with refused("imaginary=True"):
        build(Symbol("z", imaginary=True), x)


def test_symbols_travel_through_hypotheses_and_steps():
    assert sos.prove("y >= 0", given=sos.equal(y, t))
    assert sos.evident(sos.polynomial(t) ** 3).variables == (t,)
    assert list(map(str, sos.square("x").substitute(x=sos.polynomial(t)).given)) == ["t > 0"]
    with refused("both named d"):
        sos.prove(sos.at_least(Dummy("d")), given=sos.at_least(Dummy("d")))
    with refused("both named d"):
        sos.square(Dummy("d")).substitute({Dummy("d"): 1})


ROUNDED = [
    np.float32(1234567),
    np.float32(9000001),
    np.float32(2**24 + 1),
    np.float16(4112),
    np.float16(64.125),
]


@pytest.mark.parametrize(
    "number", [*ROUNDED, Float(1234567, 3), sympy.pi.evalf(4), Float("1." + "0" * 20 + "1")]
)
def test_a_float_is_never_silently_rounded(number):
    for value in (number, x + number, x * number, x >= number, sympy.Poly(x + number, x)):
        with refused("looks rounded"):
            read(value)
    with refused("looks rounded"):
        sos.gram(["x"], np.array([[number]]))


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.longdouble, lambda text: Float(text, 4), Float])
def test_a_short_float_of_any_width_is_as_typed(kind):
    for text, exact in [("0.1", "1/10"), ("2.5", "5/2"), ("100", "100")]:
        assert polynomial_text(read_polynomial(kind(text), {})) == exact
        assert polynomial_text(read_polynomial(x + kind(text), {})) == f"x + {exact}"
    assert read(sos.gram(["x"], np.array([[kind("0.1")]])).polynomial) == ["1/10*x^2 >= 0"]


@pytest.mark.parametrize(
    "given",
    [
        "x >= 1 or x <= -1",
        "x >= 1 ∨ x <= -1",
        "x >= 1 || x <= -1",
        "x >= 0 and y >= 0 or x <= -1",
        "x >= 0, y >= 0 OR x <= -1",
        "not x >= 1",
        "x >= 1 if y >= 0",
        "x >= 1 implies y >= 0",
        "x and y <= 1",
        "x in {0, 1}",
        "x integer",
        "max(x, y) >= 1",
    ],
)
def test_splitting_is_advised_only_where_all_parts_hold(given):
    with pytest.raises(ValueError) as caught:
        read("x^2 >= 1", given)
    assert "separately" not in str(caught.value)


def test_every_hypothesis_and_term_is_shown():
    terms = " + ".join(f"x{k}" for k in range(60))
    given = [f"y{k} >= {k}" for k in range(40)]
    given.insert(35, f"{terms} >= 1")
    theorem = sos.assume(given[35]).restate(given[35], given=given)
    for shown in (headline(theorem), repr(theorem), theorem.outline()):
        assert f"proved: {terms} >= 1" in shown and ", ".join(given) in shown


def test_a_verdict_says_when_a_huge_statement_is_abridged():
    theorem = sos.evident(" + ".join(f"x{k}^2" for k in range(500)))
    assert "note: the statement is abridged" in repr(theorem)
    assert relation_text(theorem.statement.claim) in headline(theorem)


@pytest.mark.parametrize("name", ["proof", "counterexample", "twins"])
def test_released_files_with_doubtful_names_still_open(name, tmp_path):
    result = sos.check(Path(__file__).parents[1] / "fixtures" / "names-0.1.0" / f"{name}.json")
    assert result.status in repr(result) and result._repr_latex_() and sos.to_latex(result)
    assert result.status != "proved" or sos.to_lean(result)
    assert ("look alike" in repr(result)) == ("look alike" in headline(result)) == (name == "twins")
    result.save(tmp_path / "again.json")
    assert sos.check(tmp_path / "again.json").statement == result.statement


def test_symbols_with_doubtful_names_save_and_reload(tmp_path):
    symbols = [Symbol(name) for name in ["xy", "pi", "oo", "Σ", "sum_cyc", "a_", "a_(n+1)", "sinx", "f"]]
    theorem = sos.evident(sum((symbol * (x + 1)) ** 2 for symbol in symbols))
    theorem.save(tmp_path / "proof.json")
    assert sos.check(tmp_path / "proof.json").statement == theorem.statement
    claim = json.loads((tmp_path / "proof.json").read_text(encoding="utf-8"))["claim"]
    assert read_statement(claim, None, {}) == theorem.statement


@pytest.mark.parametrize(
    ("claim", "given"), [(" + ".join(["x^2"] * 50), []), (x, [x >= k for k in range(50)])]
)
def test_reading_stops_when_the_time_runs_out(claim, given, monkeypatch):
    ticks = iter(range(1000))
    monkeypatch.setattr("time.monotonic", lambda: next(ticks))
    result = sos.prove(claim, iter(given), timeout=20)
    assert result.status == "undecided" and "being read" in repr(result) and next(ticks) < 25
    assert result.statement == read_statement(claim, given, {})


@pytest.mark.parametrize(
    ("complaint", "texts"),
    {
        "label": "x >= 1    (2); x^2+1>=2x (3.1); x >= y\t(4a); x >= 1 [7]; x >= 1 (ii); x >= 1   (AM-GM); "
        "2. x^2 + 1 >= 2.5x; 3. -x <= 1; (2) x >= 1; (b) (x + 1)^2 >= 1; [1] x >= 1; "
        "x >= 1 --- (2); x >= 1 (given); x >= 1 (Cauchy-Schwarz)",
        "for the product": "a_nx^2 + x^2; alphax^2; lambdax^2; c_pT^2; k_BT; a_ijx; b_ks + s; alphabeta",
        "±": "x = +-1; x = 1 +- 0.1; x = 1+-y; x >= -+1; +-x >= 1",
        "the word": "Prove that x^2 + 1 >= 2x; assume x >= 1; let x >= 1; Show -x^2 <= 0; Sei (x + 1) > 1; "
        "x >= 1 always; x <= 5 metres",
        "as a function does": "P(x+1) >= P(x-1); V(2x) <= 1; u(x+1) >= 0; k(x+1) >= k(x-1); f_1(x+1) >= 0",
        "backticks make": "`x^2 + 1 >= 2x`; `x^2` >= 0; `(x+1)(x-1)`; `x - 1`",
        "x == 1 or x == 2": "x = 1, 2; x=1, x=-1",
    }.items(),
)
def test_what_is_pasted_with_a_formula_is_no_part_of_it(complaint, texts):
    for text in texts.split("; "):
        with refused(complaint):
            read("z >= 0", text)


@pytest.mark.parametrize(
    "texts",
    [
        "x >= 2 (x + 1); (1/2) x >= 1; 2.5 x >= 1.; x >= 1 - (2); 2. * x >= 1; x  >=  2  (x + 1)",
        "x_max >= x; v_in >= n; sigma_xy >= y; V_dd >= 0; x_ij >= j; T_out >= t; x_left >= t; a_{nx} >= 0",
        "x+-1 >= 0; x + -1 == 0; x == 1 + -y",
        "speed x >= 1; speed >= 0; 2 mass >= alpha x; cost - x >= 0",
        "a(b + c) >= 1; k(x + y) >= 1; P(x + 1) >= P; w(x + 1) >= w(x - 1)",
        "`rate (m/s)` >= `a_(n+1)`; `half-life` >= `x*`",
    ],
)
def test_formulas_that_resemble_those_are_read(texts):
    assert read("t >= 0", texts.split("; "))


def test_a_subscript_that_may_hide_a_factor_is_printed_in_backticks():
    assert read(Symbol("a_nx") >= Symbol("x_max")) == ["`a_nx` >= x_max"]


@pytest.mark.parametrize("four", [np.int64(4), Fraction(4), sympy.Integer(4), 4.0, np.float32(4)])
@pytest.mark.parametrize("base", [x, "x"])
def test_a_polynomial_takes_any_number_or_symbol(base, four):
    p = sos.polynomial(base)
    built = four * p * four + (four - p) ** four - four + y * p - y
    assert identical(read_polynomial(built, {}), read_polynomial("16x + (4 - x)^4 - 4 + y*x - y", {}))
    with refused("looks rounded"):
        p * (1 / 3)
    with refused("nonnegative integer"):
        p**0.5


def test_an_objective_is_read_together_with_its_hypotheses():
    assert sos.lower_bound("x^2+f(x+1)", given="f==1").value == sympy.Rational(3, 4)
