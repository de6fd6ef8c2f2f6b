from dataclasses import replace

import pytest
from flint import fmpq
from kernel.sentences import SQRT2, sentence, x, y

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO
from sosproofs.kernel.formulas import Nonzero, disjunction
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.sentence import Script
from sosproofs.kernel.towers import Root, Tower, require_model

HALF = fmpq(1, 2)
# x = √2 and y = 1/√x, by a polynomial that is not monic.
TOWER = {"x": Root(x**2 - 2, fmpq(7, 5), fmpq(3, 2)), "y": Root(x * y**2 - 1, HALF, fmpq(1))}
# x = 0, in an interval on both sides of it.
ORIGIN = {"x": Root(x**3 + x, fmpq(-1), fmpq(2))}


def sign(point, g):
    options = Hypothesis(g, False), Hypothesis(g, True), Nonzero(g)
    shown = Tower(point).shown(options)
    return {(1, 0, 1): 1, (1, 1, 0): 0, (0, 0, 1): -1, (0, 0, 0): None}[tuple(o in shown for o in options)]


@pytest.mark.parametrize(
    ("point", "polynomial", "expected"),
    [
        ({}, ZERO, 0),
        ({}, ONE, 1),
        ({"x": HALF}, x - 1, -1),
        ({"x": HALF}, 2 * x - 1, 0),
        (TOWER, 2 * y**4 - 1, 0),
        (TOWER, x**5 * y**2 - 4, 0),
        (TOWER, 2 * y**2 - x, 0),
        (TOWER, x * y - fmpq(69, 100), 1),
        (TOWER, x * y - fmpq(7, 10), None),
        (TOWER, x * y - fmpq(3, 2), None),
        (TOWER, x * y - fmpq(151, 100), -1),
        (TOWER, fmpq(151, 100) - x * y, 1),
        (TOWER, x - y - HALF, None),
        (TOWER, x**2 - fmpq(19, 10), 1),
        (ORIGIN, x**2, None),
        (ORIGIN, x**2 + HALF, 1),
        (ORIGIN, x**2 - HALF, None),
        (ORIGIN, x**3 + fmpq(3, 2), 1),
        (ORIGIN, x**3 - 7, None),
        ({"x": Root(4 * x**3 + x, -HALF, HALF)}, x**2, None),
        ({"x": Root(x + 3 * HALF, fmpq(-2), fmpq(-1))}, x**2 - HALF, 1),
        ({"x": Root(x - 3 * HALF / 2, HALF, fmpq(1))}, x - fmpq(1, 4), 1),
        ({"x": Root(x - y, fmpq(0), fmpq(1)), "y": HALF}, 2 * x - 1, 0),
    ],
)
def test_signs(point, polynomial, expected):
    assert sign(point, polynomial) == expected


@pytest.mark.parametrize(
    ("point", "complaint"),
    [
        ({"x": Root(x**2 - 2, fmpq(-2), fmpq(2))}, "change sign"),
        ({"x": Root(x**2 - 2, fmpq(2), fmpq(1))}, "change sign"),
        ({"x": Root(x**2 - 2, fmpq(0), fmpq(1))}, "change sign"),
        ({"x": Root(x - 1, fmpq(1), fmpq(2))}, "change sign"),
        ({"x": Root(ZERO, fmpq(1), fmpq(2))}, "change sign"),
        ({"x": SQRT2, "y": Root(y - x, fmpq(3, 2), fmpq(3))}, "change sign"),
        ({"x": Root(x - y, fmpq(-9), fmpq(9)), "y": Root(y - 1, fmpq(0), fmpq(2))}, "later variable"),
        ({"x": Root(x - y, fmpq(-9), fmpq(9))}, "not declared"),
        (ORIGIN | {"y": Root(x * y**2 + 9 * y, fmpq(-1), fmpq(1))}, "leading term"),
    ],
)
def test_a_tower_must_show_that_its_point_exists(point, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        Tower(point)


def test_one_case_of_a_disjunction_is_enough_if_all_of_it_is_shown():
    true, unsettled = Nonzero(x), Nonzero(2 * x - 3)
    options = [disjunction(cases) for cases in ([[unsettled], [true]], [[true, unsettled]], [[]], [])]
    assert Tower({"x": SQRT2}).shown(options) == {true, options[0], options[2]}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"#1": 3}, "the definition of #1"),
        ({"x": 1, "#1": 1}, "hypothesis 1"),
        ({"x": 0}, "domain condition 1"),
        ({"y": -1, "#1": -HALF}, "hypothesis 2"),
        ({"y": 4, "#1": 2}, "the negation of the claim"),
        ({"y": None}, "no value to y"),
        ({"#1": None}, "no value to #1"),
    ],
)
def test_a_model_meets_every_demand(change, complaint):
    stated, point = sentence("y/x > 1", "x != 1", "y > 0"), {"x": 2, "y": 1, "#1": HALF}
    require_model(stated, point)
    with pytest.raises(InvalidProof, match=complaint):
        require_model(stated, {name: value for name, value in (point | change).items() if value is not None})


def test_only_a_script_chooses_values_for_quotients_by_zero():
    stated = sentence("false", "x/y > 0 or true", "1/(2*y) > 0 or true", "sqrt(-x) + sqrt(-1) > 0 or true")
    point = {"x": 1, "y": 0, "#1": 5, "#2": 6, "#3": 0, "#4": 1}
    script = replace(stated, script=Script(""))
    require_model(stated, point)
    require_model(script, point | {"#2": 5})
    require_model(script, point | {"x": 2})
    with pytest.raises(InvalidProof, match="two values"):
        require_model(script, point)
