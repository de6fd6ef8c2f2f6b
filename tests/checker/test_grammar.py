"""The strict grammar, on its own: mutation testing runs these tests for each change to it."""

import pytest
from flint import fmpq

from sosproofs.checker import grammar
from sosproofs.checker.grammar import (
    NotStrict,
    polynomial_text,
    read_relation,
    relation_text,
    require_distinguishable,
    spelled,
)
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, combination, constant, variable
from sosproofs.kernel.statement import OPERATORS, Relation

x, y = variable("x"), variable("y")
PRINTED = {
    "0": ZERO,
    "1": ONE,
    "-1": -ONE,
    "-2/3": constant(fmpq(-2, 3)),
    "x": x,
    "-x": -x,
    "x - y": x - y,
    "-x + 1": combination([(-1, x), (1, ONE)]),
    "1/2*x - 3*y + 7": combination([(fmpq(1, 2), x), (-3, y), (7, ONE)]),
    "x^2*y": x**2 * y,
    "y*x^12": y * x**12,
    "x - (y - 1)": x - (y - 1),
    "2*(x + y)^3*(x - 1)": 2 * (x + y) ** 3 * (x - 1),
    "(-x)^2": (-x) ** 2,
    "`a + b`*`xy`*α_1'": variable("a + b") * variable("xy") * variable("α_1'"),
}


def test_what_is_printed_reads_back_as_the_same_graph():
    for text, polynomial in PRINTED.items():
        assert polynomial_text(polynomial) == text
        for operator in OPERATORS:
            relation = Relation(polynomial, operator, y)
            assert relation_text(relation) == f"{text} {operator} y"
            assert read_relation(f"{text} {operator} y") == relation
            assert read_relation(f"y{operator}{text}") == Relation(y, operator, polynomial)


def test_spaces_and_backticks_are_optional():
    assert read_relation(" 2 / 04 * xy ^ 2>=`x` ") == Relation(
        fmpq(1, 2) * ONE * variable("xy") ** 2, ">=", x
    )


def test_all_else_is_refused():
    sides = [
        "",
        "2x",
        "x y",
        "1 2",
        "x*2",
        "x/2",
        "2^2",
        "x^2/3",
        "x^-1",
        "x^y",
        "x^²",
        "x^2^2",
        "x**2",
        "1/0",
    ]
    sides += ["0.5", "1e3", "+x", "--x", "x + -y", "(x", "(x]", "x)", "()", "`", "``", "`x", "速", "e\u0301"]
    sides += ["x\n", "x\u200b", "x_{1}", "٣", "x*10*y", "x*100", "x >= y", "x^"]
    whole = ["x", "x = 0", "x != 0", "x ≥ 0", "x ) y", "x > = 0"]
    for text in [*whole, *(f"{side} >= 0" for side in sides), *(f"0 >= {side}" for side in sides)]:
        with pytest.raises(NotStrict):
            read_relation(text)
    with pytest.raises(NotStrict, match="expected a variable or '\\(' but found '2'"):
        read_relation("x*2 >= 0")


def test_a_name_is_bare_only_if_it_is_one_symbol():
    for name in ["x", "x1", "x_1_2", "x_max", "a_", "xᵢ", "x₁", "θ'", "alpha_2", "Lambda", "Σ", "é"]:
        assert spelled(name) == name
    for name in ["xy", "x1y2", "x_iy_j", "pi", "π", "pᵢ", "Σₐ", "_x", "x[1]", "2", "a b", "速", "\u212aappa"]:
        assert spelled(name) == f"`{name}`"


def test_names_that_look_alike():
    require_distinguishable(["x", "y", "α", "a", "x1", "x_1"])
    for twin in ["х", "𝑥"]:
        with pytest.raises(InvalidProof, match="look alike"):
            require_distinguishable(["a", "x", twin])


def test_limits(monkeypatch):
    assert read_relation(" >= ".join(["(" * 200 + "x" + ")" * 200] * 2)).left is x
    for text in [
        "(" * 201 + "x" + ")" * 201,
        "-(" * 5000,
        "x + 2*x*(" * 5000,
        "x^" + "9" * 5000,
        "9" * 400_000,
    ]:
        for relation in (f"{text} >= 0", f"0 >= {text}"):
            with pytest.raises(TooLarge):
                read_relation(relation)
    doubled = x
    for _ in range(60):
        doubled = doubled + doubled
    monkeypatch.setattr(grammar, "MAX_CHARACTERS", 5)
    assert polynomial_text(x + y) == "x + y"
    for attempt, value in [
        (polynomial_text, doubled),
        (polynomial_text, x + 10),
        (relation_text, Relation(x, ">=", y)),
        (read_relation, "x >= y"),
    ]:
        with pytest.raises(TooLarge):
            attempt(value)
