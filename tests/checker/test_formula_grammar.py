import pytest
from flint import fmpq
from kernel.sentences import x, y

from sosproofs.checker import grammar
from sosproofs.checker.formula_grammar import Printer, read_formula
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, variable
from sosproofs.kernel.formulas import FALSE, TRUE, compare, connect

HALF = fmpq(1, 2)
TERMS = {
    "x/y": lambda t: t.quotient(x, y),
    "2*x*y/y^2": lambda t: t.quotient(2 * x * y, y**2),
    "2*(x/y) - x/y + y/x": lambda t: grammar.combination(
        [(2, t.quotient(x, y)), (-1, t.quotient(x, y)), (1, t.quotient(y, x))]
    ),
    "x*y/x": lambda t: t.quotient(x * y, x),
    "-x/y": lambda t: -t.quotient(x, y),
    "(-x)/(2*y)": lambda t: t.quotient(-x, 2 * y),
    "(1/2)/(x*y)": lambda t: t.quotient(ONE * HALF, x * y),
    "0/(0)": lambda t: t.quotient(ZERO, ZERO),
    "1/(x + y)": lambda t: t.quotient(ONE, x + y),
    "(x - 1)/sqrt(y)": lambda t: t.quotient(x - 1, t.root(y)),
    "(x/y)/(x/y)": lambda t: t.quotient(t.quotient(x, y), t.quotient(x, y)),
    "2*(x/y)/y": lambda t: t.quotient(2 * t.quotient(x, y), y),
    "y*(x/y)": lambda t: y * t.quotient(x, y),
    "(x/y)^2": lambda t: t.quotient(x, y) ** 2,
    "x^(1/3)/y^(1/4)": lambda t: t.quotient(t.root(x, 3), t.root(y, 4)),
    "2*x^(1/3)": lambda t: 2 * t.root(x, 3),
    "x^(1/3)*(y^(1/3))^2": lambda t: t.root(x, 3) * t.root(y, 3) ** 2,
    "(x^(1/3))^(1/10000)": lambda t: t.root(t.root(x, 3), 10_000),
    "(x^2)^(1/3)": lambda t: t.root(x**2, 3),
    "sqrt(x)^3*cbrt(x + 1)": lambda t: t.root(x) ** 3 * t.real_root(x + 1),
    "real_root(x, 5)": lambda t: t.real_root(x, 5),
    "max(abs(x), min(x, y), 0)": lambda t: t.max(t.abs(x), t.min(x, y), ZERO),
    "`min`*`or`*(x + y)": lambda t: variable("min") * variable("or") * (x + y),
}
A, B = compare(x + 1, ">", ZERO), compare((x + 1) * y, "!=", ONE)
FORMULAS = {
    "true": TRUE,
    "false or not (true)": connect("or", [FALSE, connect("not", [TRUE])]),
    "not (x + 1 > 0)": connect("not", [A]),
    "not ((x + 1)*y != 1)": connect("not", [B]),
    "x + 1 > 0 -> (x + 1)*y != 1": connect("->", [A, B]),
    "(((x + 1)*y != 1 or x + 1 > 0) and true) or false or x + 1 > 0": connect(
        "or", [connect("and", [connect("or", [B, A]), TRUE]), FALSE, A]
    ),
    "x == y and x + 1 > 0": connect("and", [compare(x, "==", y), A]),
}


@pytest.mark.parametrize("text", TERMS)
def test_terms_print_and_read_back(text):
    terms = Terms()
    graph = TERMS[text](terms)
    assert Printer(terms.definitions).expression(graph) == text
    assert read_formula(f"{text} < 0", terms) == compare(graph, "<", ZERO)


@pytest.mark.parametrize("text", FORMULAS)
def test_formulas_print_and_read_back(text):
    assert Printer().formula(FORMULAS[text]) == text
    assert read_formula(text, Terms()) is read_formula(f"(({text}))", Terms()) is FORMULAS[text]


def test_other_spellings():
    terms = Terms()
    assert read_formula("((x) + 1) > 0", terms) == A
    assert read_formula("x^(1 / 2) > real_root(x, 3)", terms) == read_formula("sqrt(x) > cbrt(x)", terms)
    assert read_formula("x/(2) > 0", terms).left is x * HALF


@pytest.mark.parametrize(
    "text",
    [
        *("x", "x > 0 > y", "x > 0 and y > 0 or x > 1", "x > 0 -> x > 1 -> x > 2", "not x > 0", "x > 0)"),
        *("(x > 0", "(x > 0) + 1 > 0", "x = 0", "not x > 0)", "x > 0 not y > 0", ") > 0", "not , x > 0)"),
        *(f"{term} > 0" for term in ("x/y*z", "x/y/z", "x/2", "x^(2/3)", "x^(1/1)", "x^(1/3", "x^(1/3)^2")),
        *(f"{term} > 0" for term in ("x^(1/100000)", "x^(1/)", "sqrt", "sqrt x)", "sqrt(x", "sqrt(x, y)")),
        *(f"{term} > 0" for term in ("min(x)", "real_root(x)", "real_root(x 3)", "real_root(x, 2)", "or")),
        *(f"{term} > 0" for term in ("real_root(x, y)", "real_root(x, ٣)", "exp(x)", "`#1`", "x + true")),
        f"real_root(x, {'1' * 5000}) > 0",
    ],
    ids=lambda text: text[:30],
)
def test_other_text_is_refused(text):
    with pytest.raises(InvalidProof):
        read_formula(text, Terms())


@pytest.mark.parametrize(
    "pattern", ["{open}x > 0{close}", "{open}x{close} > 0", "{roots}x{close} > 0", "{mins}x{close} > 0"]
)
def test_nesting_is_limited(pattern):
    def nested(count):
        return pattern.format(
            open="(" * count, roots="abs(" * count, mins="min(x, " * count, close=")" * count
        )

    read_formula(nested(100), Terms())
    for count in (101, 5000):
        with pytest.raises(TooLarge, match="nested deeper"):
            read_formula(nested(count), Terms())


def test_text_that_doubles_is_refused(monkeypatch):
    monkeypatch.setattr(grammar, "MAX_CHARACTERS", 1000)
    terms, graph, formula = Terms(), x, A
    for _ in range(60):
        graph, formula = terms.min(graph, graph), connect("or", [formula, formula])
    printer = Printer(terms.definitions)
    assert printer.expression(variable("#1")) == "min(x, x)"
    for long in (compare(graph, ">", ZERO), formula):
        with pytest.raises(TooLarge):
            Printer(terms.definitions).formula(long)
