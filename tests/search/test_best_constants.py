import itertools
from dataclasses import replace

import numpy as np
import pytest
import sympy
from sympy import Rational
from sympy.abc import a, b, c, k, x, y, z

import sosproofs as sos
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.model import Model
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp import cvxopt_solver as interior
from sosproofs.search.bounds import polynomials as bounding


def test_a_simple_minimum_is_exact():
    bound = sos.lower_bound("x^2 + x*y + y^2 + x + 9")
    assert bound and bound.value == Rational(26, 3) and bound.attained
    assert bound.minimizers == [{x: Rational(-2, 3), y: Rational(1, 3)}]
    assert sympy.expand(sos.check(bound.theorem).polynomial) == x**2 + x * y + y**2 + x + Rational(1, 3)


@pytest.mark.parametrize(
    ("polynomial", "given", "value", "count"),
    [
        ("x^4 - 2x^2", [], -1, 2),
        ("x^4 - 4x^2", [], -4, 2),
        ("x^4*y^2 + x^2*y^4 - 3x^2*y^2", [], -1, 4),
        ("x*y", ["-1 <= x <= 2", "-3 <= y <= 1"], -6, 1),
        ("x + y", ["x^2 + y^2 == 2"], -2, 1),
        ("(x - 1/7)^2 + 10^15", [], 10**15, 1),
        ("((x - 3)^2 + 7/3)/10^12", [], Rational(7, 3 * 10**12), 1),
        ("(x - 1)^2 + 123457/1000003", [], Rational(123457, 1000003), 1),
        ("5", [], 5, 1),
        ("(x - 0.123)^4 + 1", [], 1, 1),
        ("(x - 12.34)^6 + 1", [], 1, 1),
        ("x", ["x >= 10^9"], 10**9, 1),
        ("x", ["x^2 >= 200x", "x >= 3"], 200, 1),
        ("x^2 + 10^9*x", [], -(10**18) // 4, 1),
        ("(x - 10^9)^2 + (y - 1)^2", [], 0, 1),
        ("x^3", ["x >= -10^6"], -(10**18), 1),
    ],
)
def test_minima_and_their_minimisers(polynomial, given, value, count):
    bound = sos.lower_bound(polynomial, given)
    assert bound.value == value and len(bound.minimizers) == count
    assert all(abs(bound.theorem.polynomial.subs(point)) < 1e-9 for point in bound.minimizers)


def test_an_irrational_minimum_is_approached_from_below():
    bound = sos.lower_bound(x + y, [x**2 + y**2 <= 1])
    assert bound.value.is_Rational and 0 < -sympy.sqrt(2) - bound.value < 1e-7 and not bound.attained
    assert bound.minimizers[0][x] == pytest.approx(-(0.5**0.5))


def test_an_infimum_that_is_not_attained():
    bound = sos.lower_bound("(x*y - 1)^2 + x^2")
    assert bound.value == 0 and not bound.attained


def test_a_degree_gives_the_bound_of_that_relaxation():
    edges, signs = "a*b + b*c + c*d + d*e + e*a", [f"{name}^2 == 1" for name in "abcde"]
    weak, strong = sos.lower_bound(edges, signs, degree=2), sos.lower_bound(edges, signs)
    assert 0 < 5 * sympy.cos(4 * sympy.pi / 5) - weak.value < 1e-4 and weak.theorem.degree == 2
    assert strong.value == -3 and strong.attained


def test_a_product_typed_as_one_name_is_caught():
    with pytest.raises(sos.ParseError, match="xy"):
        sos.lower_bound("xy", given="x^2 + y^2 <= 1")
    with pytest.raises(sos.ParseError, match="xy"):
        sos.synthesize("xy <= a", "a", given="x^2 + y^2 <= 1")


def test_no_bound_and_every_bound():
    unbounded = sos.lower_bound("x^3 + y")
    assert not unbounded and unbounded.value is None and "unbounded" in unbounded.reason
    vacuous = sos.lower_bound("x", ["x >= 1", "x <= 0"])
    assert vacuous.value == sympy.oo and vacuous.theorem.vacuous


def test_the_least_constant_is_exact():
    best = sos.synthesize(["x^4 - 2x^2 + a >= 0"], unknowns=["a"], minimize="a")
    assert best.status == "proved" and best.values == {a: 1} and best.values["a"] == 1
    assert sympy.expand(sos.check(best.theorems[0]).polynomial) == x**4 - 2 * x**2 + 1


@pytest.mark.parametrize(
    ("claim", "options", "least"),
    [
        ("10^12*(x^4 - 2x^2 + a)", {}, 1),
        ("10^-12*(x^4 - 2x^2 + a)", {}, 1),
        ("x^4 - 2x^2 + a", {"given": "0 <= a <= 10^9"}, 1),
        ("x^4 - 2x^2 + a", {"minimize": "10^-6*a"}, 1),
        ("x^4 - 2x^2 + a", {"minimize": "a + 10^6"}, 1),
        ("x^4 - 2x^2 + 10^9*a", {}, Rational(1, 10**9)),
        ("x^2 - 2000x + a", {}, 10**6),
        ("x^4 <= a", {"given": "0 <= x <= 10"}, 10**4),
        ("a*x^2", {}, 0),
        ("(x - 280)^2*(x + 800)^2 + a >= 130/3", {}, Rational(130, 3)),
        ("x*y <= a", {"given": ["x + y == 600", "x >= 0"]}, 90_000),
    ],
)
def test_the_optimum_does_not_depend_on_scale(claim, options, least):
    assert sos.synthesize([claim], ["a"], **{"minimize": "a", **options}).values.get("a") == least


def test_synthesis_keeps_to_its_degree():
    assert not sos.synthesize(["x^4 - 2x^2 + a"], ["a"], degree=2)


def test_the_greatest_constant_with_sympy_input():
    assert sos.synthesize(x**4 + y**4 >= k * (x**2 + y**2) ** 2, [k], maximize=k).values == {
        k: Rational(1, 2)
    }


def test_claims_share_their_unknowns_and_keep_their_hypotheses():
    claims = [("x^2 <= a*x + b", ["1 <= x <= 3"]), "b*y^2 + 3y^2 >= 0"]
    best = sos.synthesize(claims, ["a", "b"], minimize="2a + b")
    assert best.values == {a: 4, b: -3} and [len(theorem.given) for theorem in best.theorems] == [2, 0]


def test_a_lyapunov_function_whose_coefficients_must_cancel():
    candidate = a * x**2 + b * x * y + c * y**2
    decay = -(candidate.diff(x) * (2 * y - x**3) + candidate.diff(y) * (-3 * x - y**3))
    found = sos.synthesize([candidate >= x**2 + y**2, decay], [a, b, c])
    assert len(found.theorems) == 2
    assert sympy.expand(found.theorems[1].polynomial - decay.subs(found.values)) == 0
    pinned = sos.synthesize([candidate >= x**2 + y**2, decay], [a, b, c], given=["b == 0"], minimize=a)
    assert pinned.values == {a: Rational(3, 2), b: 0, c: 1}


def test_an_irrational_optimum_is_approached_from_the_safe_side():
    best = sos.synthesize(["x + y <= a"], ["a"], given=["x^2 + y^2 <= 1"], minimize="a")
    assert 0 < best.values[a] - sympy.sqrt(2) < 1e-4


def test_a_strict_condition_on_an_unknown_is_kept():
    assert 0 < sos.synthesize(["x^2 + a"], ["a"], given=["a > 0"], minimize="a").values[a] < 1e-4


@pytest.mark.parametrize(
    ("claim", "options", "word"),
    [("(s*x^2 - 1)*y^2 + t >= 0", {}, "none"), ("s*x^2 + t >= 0", {"maximize": "t"}, "unbounded")],
)
def test_finding_none_is_a_plain_answer(claim, options, word):
    result = sos.synthesize([claim], ["s", "t"], **options)
    assert not result and result.status == "undecided" and word in result.reason
    assert not result.values and not result.theorems


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"claims": ["(a + d^2)^2 >= 0"]}, r"linearly.*\ba\b"),
        ({"claims": ["x^2 + a"], "minimize": "a^2"}, r"linearly.*\ba\b"),
        ({"claims": ["x^2 + a"], "minimize": "x"}, "only unknowns"),
        ({"claims": ["x^2 + a"], "minimize": "a", "maximize": "a"}, "not both"),
        ({"claims": ["x^2 > a"]}, "strict"),
        ({"claims": ["x^2 + 1"]}, "appears in no claim"),
        ({"claims": []}, "one or more claims"),
    ],
)
def test_bad_templates_are_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        sos.synthesize(unknowns=["a"], **arguments)


@pytest.fixture(params=range(2))
def jittered(request, monkeypatch):
    """The solver's answers, with other last digits."""
    solve, random = interior.solve_with_cvxopt, np.random.default_rng(request.param)

    def noisy(array):
        noise = random.normal(size=array.shape)
        return array * (1 + 1e-13 * (noise + noise.T))

    def solve_noisily(*arguments):
        found = solve(*arguments)
        return replace(found, variables=noisy(found.variables), duals=list(map(noisy, found.duals)))

    monkeypatch.setattr(interior, "solve_with_cvxopt", solve_noisily)


@pytest.mark.parametrize(
    ("power", "low", "high"), [(4, 0, 10), (4, 0, 37), (4, -1234, 1234), (5, 0, Rational(7, 3))]
)
def test_an_exact_optimum_does_not_depend_on_the_last_digits(jittered, power, low, high):
    assert sos.synthesize([x**power <= a], [a], minimize=a, given=[x >= low, x <= high]).values == {
        a: high**power
    }


LORENZ = {x: 10 * (y - x), y: 28 * x - y - x * z, z: x * y - Rational(8, 3) * z}


@pytest.mark.parametrize(
    ("field", "quantity", "degree", "mean"),
    [
        (LORENZ, z, 2, 27),
        (LORENZ, z**3, 4, 27**3),
        (LORENZ, z**2, 6, 27**2),
        (LORENZ, z, 8, 27),
        ({x: y, y: 400 * x - x**3 - y / 5}, x**2, 4, 400),
        ({**LORENZ, y: 28 * x - y - 1000 * x * z, z: 1000 * x * y - 8 * z / 3}, z, 4, Rational(27, 1000)),
    ],
)
def test_time_averages_need_no_scaling(field, quantity, degree, mean):
    """Each mean is attained at an equilibrium."""
    monomials = sorted(sympy.itermonomials(list(field), degree, 1), key=str)
    unknowns = sympy.symbols(f"c_:{len(monomials)}")
    rates = [sum(monomial.diff(v) * speed for v, speed in field.items()) for monomial in monomials]
    change = sympy.Add(*(unknown * rate for unknown, rate in zip(unknowns, rates)))
    best = sos.synthesize([a - quantity - change], [a, *unknowns], minimize=a, timeout=300)
    assert best.values[a] == mean and len(best.values) == 1 + len(unknowns)
    assert sympy.expand(best.theorems[0].polynomial - (a - quantity - change).xreplace(best.values)) == 0


@pytest.mark.parametrize(
    ("claim", "given", "greatest"),
    [
        ("x^4*y^2 + x^2*y^4 + 1 >= k*x^2*y^2", [], 3),
        ("x^4*y^2 + 27x^2*y^4 + 1 >= k*x^2*y^2", [], 9),
        ("x^4*y^2 + y^4*z^2 + z^4*x^2 >= k*x^2*y^2*z^2", [], 3),
        ("x^2*y + x*y^2 + 1 >= k*x*y", ["x >= 0", "y >= 0"], 3),
    ],
)
def test_best_constants_that_need_a_denominator(claim, given, greatest):
    best = sos.synthesize([claim], [k], maximize=k, given=given)
    assert best.values == {k: greatest} and sos.check(best.theorems[0])


def test_a_degree_rules_out_denominators():
    assert sos.synthesize(["x^4*y^2 + x^2*y^4 + 1 >= k*x^2*y^2"], [k], maximize=k, degree=8).values == {k: 0}


def test_an_unknown_is_kept_where_the_objective_breaks_a_symmetry():
    assert sos.synthesize([x**2 + b * x + 1], [b], maximize=b).values == {b: 2}
    assert sos.synthesize([x**2 + b * x + a], [a, b], minimize=a, given="b == 4").values == {a: 4, b: 4}


def _fail_after(monkeypatch, count, failure):
    calls, optimum = itertools.count(), Model.optimum

    def failing(model):
        if next(calls) >= count:
            raise failure
        return optimum(model)

    monkeypatch.setattr(Model, "optimum", failing)


@pytest.mark.parametrize("failure", [OutOfTime(), TooLarge("a limit")])
def test_a_bound_survives_the_failure_of_later_levels(monkeypatch, failure):
    _fail_after(monkeypatch, 1, failure)
    decide = bounding.decide

    def only_in_degree_two(statement, symbols, limit, deadline):
        return decide(statement, symbols, limit, deadline if limit == 2 else Deadline(0))

    monkeypatch.setattr(bounding, "decide", only_in_degree_two)
    bound = sos.lower_bound("a*b + b*c + c*d + d*f + f*a", [f"{name}^2 == 1" for name in "abcdf"])
    assert 0 < 5 * sympy.cos(4 * sympy.pi / 5) - bound.value < 1e-4 and bound.theorem.degree == 2


@pytest.mark.parametrize("failure", [OutOfTime(), TooLarge("a limit")])
def test_values_survive_the_failure_of_later_levels(monkeypatch, failure):
    _fail_after(monkeypatch, 1, failure)
    first = sos.synthesize(["x^4*y^2 + x^2*y^4 + 1 >= k*x^2*y^2"], [k], maximize=k)
    assert first.values == {k: 0} and not first.reason
    feasible = sos.synthesize(["x^4 - 2x^2 + a"], [a], minimize=a)
    assert feasible.values[a] >= 1 and "far from optimal" in repr(feasible)


def test_weak_relaxations_are_not_certified_before_the_minimum_is_tried(monkeypatch):
    asked, decide = [], bounding.decide
    monkeypatch.setattr(bounding, "decide", lambda *problem: asked.append(problem) or decide(*problem))
    bound = sos.lower_bound("x + y", ["x*y >= 1", "x >= 0", "y >= 0"], timeout=None)
    assert bound.value == 2 and len(asked) == 1
