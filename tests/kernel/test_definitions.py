import pytest
from flint import fmpq
from kernel.sentences import holds, x, y, z

from sosproofs.kernel.definitions import Definition, Terms, needed
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, constant, variable
from sosproofs.kernel.formulas import compare, conjuncts

v, w = variable("#1"), variable("#2")
VALUES = range(-3, 4)


@pytest.mark.parametrize(
    ("kind", "index", "arguments", "allowed"),
    [
        ("quotient", 1, (-6, 3), [-2]),
        ("quotient", 1, (0, 0), VALUES),
        ("quotient", 1, (1, 0), VALUES),
        ("root", 2, (4,), [2]),
        ("root", 2, (0,), [0]),
        ("root", 3, (8,), [2]),
        ("root", 3, (-8,), VALUES),
        ("real_root", 3, (-8,), [-2]),
        ("abs", 1, (-2,), [2]),
        ("abs", 1, (2,), [2]),
        ("min", 1, (2, -1, 1), [-1]),
        ("max", 1, (-2, 1), [1]),
    ],
)
def test_a_definition_allows_the_terms_value_or_any_where_it_has_none(kind, index, arguments, allowed):
    definition = Definition("#1", kind, (x, y, z)[: len(arguments)], index)
    point = dict(zip("xyz", arguments))
    found = [value for value in VALUES if holds(conjuncts(definition.formula), point | {"#1": value})]
    assert found == list(allowed)
    assert all(holds(conjuncts(guard), point) for guard in definition.guards) == (len(found) == 1)


def test_guards_on_numbers_are_left_out_where_they_hold():
    for radicand, count in ((ZERO, 0), (constant(fmpq(1, 2)), 0), (-ONE, 1), (2 * x, 1)):
        assert Definition("#1", "root", (radicand,), 2).guards == (compare(radicand, ">=", ZERO),) * count


@pytest.mark.parametrize(
    ("name", "kind", "count", "index"),
    [
        *((name, "abs", 1, 1) for name in ("x", "#", "#0", "#01", "#1x", "#1\n", "#" + "1" * 10)),
        ("#1", "exp", 1, 1),
        *(("#1", kind, count, 3) for kind in ("root", "real_root") for count in (0, 2)),
        *(("#1", "abs", count, 1) for count in (0, 2)),
        *(("#1", "quotient", count, 1) for count in (1, 3)),
        *(("#1", kind, 1, 1) for kind in ("min", "max", "root", "real_root")),
        *(("#1", "abs", 1, index) for index in (0, 2, True)),
        ("#1", "root", 1, 10_001),
        ("#1", "real_root", 1, 4),
    ],
)
def test_malformed_definitions(name, kind, count, index):
    with pytest.raises(InvalidProof):
        Definition(name, kind, (x,) * count, index)


def test_a_term_has_one_name():
    terms = Terms()
    assert terms.root(x) is terms.root(x, 2) is v and terms.real_root(x) is w
    assert terms.root(x, 1) is terms.real_root(x, 1) is terms.min(x) is terms.max(x) is x
    assert terms.quotient(x, constant(-2)) is x * fmpq(-1, 2)
    terms.quotient(x, ZERO), terms.quotient(x, 2 * y), terms.abs(v), terms.min(x, y), terms.max(x, y)
    assert [(d.kind, d.arguments, d.index) for d in terms.definitions] == [
        ("root", (x,), 2),
        ("real_root", (x,), 3),
        ("quotient", (x, ZERO), 1),
        ("quotient", (x, 2 * y), 1),
        ("abs", (v,), 1),
        ("min", (x, y), 1),
        ("max", (x, y), 1),
    ]
    assert [d.name for d in needed(terms.definitions, ["#5", "#3", "y"])] == ["#1", "#3", "#5"]
    assert needed(terms.definitions, ["#2"]) == terms.definitions[1:2]
    assert Terms(terms.definitions[3::-1]).root(y, 10_000).name == "#5"


@pytest.mark.parametrize(
    ("name", "argument", "complaint"),
    [
        ("#1", y, "defined twice"),
        ("#2", x, "has a name"),
        ("#2", w, "#2 is used"),
        ("#3", w + v, "#2 is used"),
    ],
)
def test_names_are_fresh_and_defined_before_use(name, argument, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        Terms([Definition("#1", "abs", (x,)), Definition(name, "abs", (argument,))])


def test_a_variable_cannot_pass_for_a_term():
    assert Terms.variable("x") is x
    with pytest.raises(InvalidProof, match="cannot start with #"):
        Terms.variable("#ite1")
