import unicodedata

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from sosproofs.checker.grammar import polynomial_text, relation_text
from sosproofs.kernel.algebra import identical
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import MAX_DEPTH, combination, constant, power_product, variable
from sosproofs.kernel.statement import OPERATORS, Relation
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.parser import ParseError, parse_polynomial, parse_relations

x, y = variable("x"), variable("y")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["x^2", "x**2", "x²", "x^{2}", "x^(2)", "x ^ 2", "x^2.0", "x x", "x^--2", "\ufeff x^2\r\n"], x * x),
        (["2x", "2 x", "2·x", "2×x", "2⋅x", "2(x)", "x*2", "2.x", "x/(1/2)", "x ÷ .5", "--2x"], 2 * x),
        (["x − y", "x – y", "x+-y", "x\u00a0-\ty", "x\n- y", "（x－y）", "-(y - x)"], x - y),
        (["0.1", ".1", "1e-1", "1E−1", "10^-1", "10⁻¹", "0.10", "1/10", "1/2/5", "⅒"], constant(fmpq(1, 10))),
        (["2E+1", "2e1", "020", "2(10)"], constant(20)),
        (["½x", "1/2*x", "x/2", "(1/2)x", "x**1/2", "2^-1x"], x * fmpq(1, 2)),
        (["-x^2", "-x²", "-1x^2", "x*-x"], -(x * x)),
        (["x^2^3", "x**2**3", "(x^2)^4"], x**8),
        (["x^2y^3", "x²y³", "x^2 y^3", "x^2(y^3)"], x**2 * y**3),
        (["x(1 - y)", "(1 - y)x", "x [1 - y]", "{1 - y}(x)", "x (1 - y)"], x * (1 - y)),
        (["x^0", "0^0", "1^(10^30)", "(-1)^(10^30)"], constant(1)),
        (["0.3333333333333333"], constant(fmpq(3333333333333333, 10**16))),
    ],
)
def test_spellings(texts, expected):
    for text in texts:
        assert identical(parse_polynomial(text), expected), text


@pytest.mark.parametrize(
    "name",
    ["E", "I", "S", "N", "lambda", "gamma", "λ", "α_β", "Ω", "x1", "x₁", "x_1", "x'", "ẋ", "xy", "in", "max"],
)
def test_ordinary_variables(name):
    assert parse_polynomial(f"2{name}^2 - {name}") is 2 * variable(name) ** 2 - variable(name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("x_{12}", "x_12"),
        ("x[3]", "x[3]"),
        ("`rate (m/s)`", "rate (m/s)"),
        ("x\u200by", "xy"),
        (unicodedata.normalize("NFD", "é"), "é"),
    ],
)
def test_a_name_is_what_it_shows(text, name):
    assert parse_polynomial(text) is variable(name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x ≥ y", ["x >= y"]),
        ("x⩽y", ["x <= y"]),
        ("x = 1", ["x == 1"]),
        ("x == 1", ["x == 1"]),
        ("x<-1", ["x < -1"]),
        ("x - 1", ["x - 1 >= 0"]),
        ("0 <= 2 x < 1", ["0 <= 2*x", "2*x < 1"]),
        ("x ≥ 2y ≥ z > 0", ["x >= 2*y", "2*y >= z", "z > 0"]),
    ],
)
def test_relations(text, expected):
    assert list(map(relation_text, parse_relations(text))) == expected


@pytest.mark.parametrize(
    ("text", "position", "complaint"),
    [
        ("", 1, "end of the text"),
        ("x^2 + ", 7, "end of the text"),
        ("x + * y", 5, "found '*'"),
        ("(x + 1]", 7, "')'"),
        ("x + 1)", 6, "found ')'"),
        ("x 2", 3, "^ before an exponent"),
        ("x >= 1,5", 7, "decimals with a point"),
        ("x >= 0, y >= 0", 7, "separately"),
        ("x >= 0 & y >= 0", 8, "write and"),
        ("x >= 1 y >= 1", 8, "second relation"),
        ("x >= 0\ny >= 0", 8, "new line"),
        ("x^2 >= 0 for all x", 10, "'for'"),
        ("x positive", 3, "'positive'"),
        ("x => 1", 3, ">="),
        ("1/2x", 4, "ambiguous"),
        ("x/2(y + 1)", 4, "ambiguous"),
        ("1_000", 2, "underscores"),
        ("2½", 2, "found '½'"),
        ("|x|", 1, "not a polynomial"),
        ("√x", 1, "not a polynomial"),
        (r"x \geq \sin y", 8, r"\sin is not read"),
        ("速 >= 0", 1, "backticks"),
        ("x\u3164 >= 0", 2, "backticks"),
        ("`a\u202eb`", 1, "printable"),
        ("1 + x/y", 5, "'x/y' is not a polynomial"),
        ("1 + x/(1 - 1)", 5, "divides by zero"),
        ("1 + x^-1", 5, "'x^-1' is not a polynomial"),
        ("0^-1", 1, "divides by zero"),
        ("y*x^(1/2)", 3, "'x^(1/2)' is not a polynomial"),
        ("2^x", 1, "'2^x' is not read"),
        ("1 - sin(x + 1)", 5, "'sin(x + 1)' is not read"),
        ("sin x", 1, "'sin x'"),
        ("cos^2(x)", 1, "'cos^2(x)'"),
        ("log10(1 + x)", 1, "'log10(1 + x)'"),
        ("floor(x + 1)", 1, "'floor(x + 1)'"),
        ("f(x)", 1, "'f(x)'"),
        ("x(1) + x(2)", 1, "'x(1)'"),
        ("x[i]", 1, "'x[i]'"),
        ("x_{i+1}", 1, "'x_{i+1}'"),
        ("x'Ax", 1, "x'Ax"),
    ],
)
def test_an_error_shows_its_position_and_cause(text, position, complaint):
    with pytest.raises(ParseError) as caught:
        parse_relations(text)
    message, excerpt, pointer = str(caught.value).split("\n")
    assert caught.value.position == position and f"position {position}" in message
    assert complaint in message
    assert pointer == " " * (position + 1) + "^" and len(excerpt) == len(text) + 2


def test_a_polynomial_is_not_a_relation():
    with pytest.raises(ParseError, match="found '>='"):
        parse_polynomial("x >= 0")


def test_text_is_never_run(tmp_path):
    with pytest.raises(ParseError):
        parse_relations(f"__import__('pathlib').Path('{tmp_path}/ran').touch()")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "text",
    ["(a+b+c+d+1)^1000000", "(x^999)^999", "9^9^9^9", "1e999999999", "(" * 9999, "x^" * 9999, "7" * 400_000],
    ids=lambda text: text[:20],
)
def test_oversized_text_names_the_limit(text):
    with pytest.raises(TooLarge, match="limit of"):
        parse_relations(text)


def test_twenty_thousand_terms_in_two_hundred_variables():
    polynomial = parse_polynomial(" + ".join(f"{k + 1}*x{k % 200}*x{k // 200}" for k in range(20_000)))
    assert len(polynomial.children) == 20_000
    assert ordered_names([polynomial]) == [f"x{k}" for k in range(200)]
    assert identical(polynomial, combination(zip(polynomial.numbers[::-1], polynomial.children[::-1])))


def test_the_deepest_graph_is_read_back():
    deep = x
    while deep.depth < MAX_DEPTH:
        deep = 1 - deep
    assert parse_polynomial(polynomial_text(deep)) is deep


NAMES = ["x", "y", "e", "E1", "sin", "and", "λ", "x'", "a b", "2", "x_{1}", "x[1]", "x²", "速"]
numbers = st.builds(fmpq, st.integers(-3, 3) | st.just(10**40), st.integers(1, 3))
graphs = st.recursive(
    st.sampled_from(NAMES).map(variable) | numbers.map(constant),
    lambda inner: (
        st.lists(st.tuples(numbers, inner), max_size=3).map(combination)
        | st.lists(st.tuples(inner, st.integers(0, 2)), max_size=3).map(power_product)
    ),
    max_leaves=12,
)


@settings(max_examples=200)
@given(graphs, st.sampled_from(OPERATORS), graphs)
def test_printing_and_parsing_give_the_identical_graph(left, operator, right):
    relation = Relation(left, operator, right)
    assert parse_relations(relation_text(relation)) == [relation]
