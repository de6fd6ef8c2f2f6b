"""Templates, matrices, equalities and bisection."""

import numpy as np
import pytest
import sympy
from sympy import Eq, Matrix, Rational
from sympy.abc import a, b, c, r, t, x, y

import sosproofs as sos

VAN_DER_POL = {x: -y, y: x + (x**2 - 1) * y}
QUADRATIC = Rational(3, 2) * x**2 - x * y + y**2


def rate(function):
    return sum(function.diff(variable) * speed for variable, speed in VAN_DER_POL.items())


def test_a_template_has_each_monomial_once():
    V, unknowns = sos.template(Matrix([x, y]), degrees=(2, 3))
    assert [V.coeff(u) for u in unknowns] == [x**2, x * y, y**2, x**3, x**2 * y, x * y**2, y**3]
    assert not set(unknowns) & set(sos.template([x, y], degrees=(2, 3))[1])
    assert str(sos.template("x", (0, 1), name="p")[0]) == "p_0 + p_1*x"


@pytest.mark.parametrize("degrees", [4, (3, 2), (-1, 2), (0, 1.5), (0, 2, 4), (0, 10**9)])
def test_a_templates_degrees_are_a_pair(degrees):
    with pytest.raises(ValueError, match="pair"):
        sos.template([x], degrees)


@pytest.mark.parametrize(
    "matrix", [Matrix([[x, 1], [1, x]]), [["x", 1], [1, "x"]], np.array([[x, 1], [1, x]])]
)
def test_a_matrix_is_proved_or_refuted(matrix, tmp_path):
    sos.prove(sos.psd(matrix), given="x >= 1").save(tmp_path / "m.json")
    saved = sos.check(tmp_path / "m.json")
    assert saved and "positive semidefinite:\n    [x, 1]\n    [1, x]" in repr(saved)
    point = sos.prove(sos.psd(matrix), given="x >= 9/10").point
    vector = Matrix([point[symbol] for symbol in sympy.symbols("ξ_1 ξ_2")])
    assert point[x] >= Rational(9, 10) and (vector.T * Matrix([[x, 1], [1, x]]).subs(point) * vector)[0] < 0


def test_the_users_names_never_restrict_the_vector():
    """On the nonnegative vectors this form is nonnegative."""
    claim = sos.psd([[0, 1], [1, 0]])
    assert sos.prove(claim, given=iter(["ξ_1 >= 0", "ξ_2 >= 0"])).status == "refuted"
    assert sos.prove(claim, given=["sqrt(ξ_1) >= 0", "sqrt(ξ_2) >= 0"]).status == "refuted"
    assert sos.prove(sos.psd([["ξ_1^2"]]), given="ξ1_1 == 0").names == ("ξ1_1", "ξ2_1", "ξ_1")
    found = sos.synthesize([(sos.psd([[t, 1], [1, t]]), "ξ_1, ξ_2 >= 0")], [t], minimize=t)
    assert found.values == {t: 1}
    assert sos.synthesize(sos.psd([["ξ_1", 1], [1, 1]]), "ξ_1", minimize="ξ_1").values["ξ_1"] == 1


def test_a_restricted_form_is_not_called_a_matrix():
    assert "matrix" not in repr(sos.prove("ξ_1*ξ_2 >= 0", given="ξ_1, ξ_2 >= 0"))
    assert "matrix" not in repr(sos.prove("ξ_1^2 + 1 >= 0"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sos.psd([[1, x], [y, 1]]), r"not symmetric: entry \[0, 1\] is x, but entry \[1, 0\] is y"),
        (lambda: sos.psd([[1, 2, 3], [2, 1, 3]]), "square"),
        (lambda: sos.psd(x), "square"),
        (lambda: sos.psd([[1 / x]]), "not a polynomial"),
        (lambda: sos.psd(np.eye(2) / 3), "rationalize"),
        (lambda: sos.prove(x >= 0, given=sos.psd([[x]])), "not a hypothesis"),
        (lambda: sos.synthesize(x >= a, [a], given=[sos.psd([[a]])]), "not a hypothesis"),
        (lambda: sos.psd([[1]]) and sos.psd([[-1]]), "no truth value"),
        (lambda: sos.synthesize(sos.psd([[a * b]]), [a, b]), r"linearly.*a\*b"),
        (lambda: sos.synthesize([(x <= 1, [x <= a, x >= b])], [a, b]), "only one unknown.*a and b"),
        (lambda: sos.synthesize([(x <= b, [x <= a])], [a, b], maximize=a - b), "objective may hold no other"),
    ],
)
def test_bad_programs_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_least_eigenvalue():
    matrix = Matrix([[2, 1, 0], [1, 3, 1], [0, 1, 5]])
    found = sos.synthesize(sos.psd(matrix - t * sympy.eye(3)), [t], maximize=t)
    assert 0 < np.linalg.eigvalsh(np.array(matrix, dtype=float))[0] - found.values[t] <= found.gap < 1e-5


def test_equalities_hold_identically_or_modulo_their_hypotheses():
    claims = [Eq((x + a) * (x - 1) + b, x**2), ("c*x^2 + 2y^2 == t", "x^2 + y^2 == 1"), a * x**2 >= 0]
    found = sos.synthesize(claims, [a, b, c, t])
    assert found.values == {a: 1, b: 1, c: 2, t: 2}
    assert [sos.check(theorem).claim.rel_op for theorem in found.theorems] == ["==", "==", ">="]
    assert not sos.synthesize("a*x == x^2", [a])


def test_the_level_of_van_der_pol():
    found = sos.synthesize([(rate(QUADRATIC) <= 0, [r >= QUADRATIC])], [r], maximize=r)
    assert 2.304 < found.values[r] < 2.305 and 0 < found.gap < 1e-4
    assert sympy.expand(found.theorems[0].given[0].gts - found.values[r]) == 0
    assert sos.prove(rate(QUADRATIC) <= 0, given=found.values[r] + Rational(1, 1000) >= QUADRATIC).point


@pytest.mark.parametrize(
    ("claim", "given", "options", "value"),
    [
        ("x^2 <= 4", "x^2 <= 3r", {"maximize": r}, Rational(4, 3)),
        ("x <= 3", "x^2 <= r^2", {"maximize": r}, 3),
        ("x^2 >= 4", "x >= r", {"minimize": r}, 2),
        ("x <= -500", "x <= r", {"maximize": r}, -500),
        ("x <= 1/10^7", "x <= r", {"maximize": r}, Rational(1, 10**7)),
        ("x^2 >= 0", ["x <= r", "r <= 7"], {"maximize": r}, 7),
        ("x <= 2r - 37", ["x <= r", "37 <= r <= 38"], {"minimize": r}, 37),
    ],
)
def test_bisection_ends_at_a_simple_limit(claim, given, options, value):
    assert sos.synthesize(claim, [r], given=given, degree=2, **options).values == {r: value}


def test_bisection_leaves_the_other_unknowns_free():
    found = sos.synthesize([(x <= a, [x**2 <= r]), a * y**2 <= 3 * y**2], [a, r], maximize=r)
    assert found.values == {a: 3, r: 9}


@pytest.mark.parametrize(
    ("claim", "given", "cause"),
    [
        ("x^2 >= 0", "x <= r", "unbounded"),
        ("x >= 0", "x <= r", "no value"),
        ("x >= 1", "x^2 <= r", "contradict"),
    ],
)
def test_a_bisection_with_no_bracket_says_why(claim, given, cause):
    found = sos.synthesize(claim, [r], given=given, maximize=r, degree=2)
    assert not found and "no bracket" in found.reason and cause in found.reason


def test_a_region_that_is_a_single_point_is_remarked_on():
    found = sos.synthesize([(x**2 <= 0, [x**2 <= r])], [r], maximize=r)
    assert found.values == {r: 0} and "no bracket beyond 0" in found.reason


def test_with_no_objective_an_empty_region_is_passed_over():
    assert 5 <= sos.synthesize([(x <= 20, [x**2 + 5 <= r])], [r], degree=2, timeout=300).values[r] <= 405


def test_an_optimum_with_several_unknowns_is_within_its_gap():
    found = sos.synthesize("a*x^2 + 2x*y + b*y^2 >= 0", [a, b], minimize=a + 2 * b)
    assert 0 < (a + 2 * b).subs(found.values) - sympy.sqrt(8) <= min(found.gap, 1e-6)
    assert sos.synthesize("x^2 + a >= x", [a]).gap is None


@pytest.mark.parametrize("claim", ["x^4 + a*x^3 + b >= 0", "x^6 + a*x^5 + b >= 0"])
def test_an_objective_that_is_unbounded_only_along_a_curve(claim):
    found = sos.synthesize(claim, [a, b], maximize=a)
    assert not found and "unbounded" in found.reason


def test_a_distant_optimum_is_not_called_unbounded():
    assert sos.synthesize("x^2 + a*x + b >= 0", [a, b], maximize=a - b / 10**6).values[a] == 2 * 10**6


def test_values_are_short_whatever_the_length_of_the_data():
    """The zero at (1, 1) ties the unknowns together, by equations with short coefficients."""
    V, unknowns = sos.template([x, y], degrees=(0, 2))
    norm, long = (x - 1) ** 2 + (y - 1) ** 2, Rational(10**40 + 1, 7**47)
    found = sos.synthesize([long * norm <= V, (long + 1) * norm >= V], unknowns)
    assert found and all(max(abs(value.p), value.q) < 1000 for value in found.values.values())


@pytest.mark.parametrize(
    ("claims", "unknowns", "objective"),
    [
        ("x^4 + a*x^2 + b*x^2*y^2 + y^4 + b >= 0", [a, b], -a),
        (["x^2 + a*x + b >= 0", "y^2 + b*y + c >= 0"], [a, b, c], a),
    ],
)
def test_the_place_where_the_solver_stalled_is_no_answer(claims, unknowns, objective):
    found = sos.synthesize(claims, unknowns, maximize=objective, timeout=300)
    assert not found and not found.values and "unbounded" in found.reason


def test_an_infimum_that_is_not_attained_is_approached():
    assert 0 < sos.synthesize("a*x^4 + 2x + b >= 0", [a, b], minimize=b).values[b] < 1e-2


@pytest.mark.parametrize(
    ("claim", "given", "objective", "values"),
    [
        ("x^2 + a >= 1", (), -a, {a: 1}),
        ("x^4 - 4x^2 + a >= 0", (), -a, {a: 4}),
        ("x^2 + a >= 1", "a >= 3", -a, {a: 3}),
        ("a*x^2 + b >= x", "a == b", a - 3 * b, {a: Rational(1, 2), b: Rational(1, 2)}),
        ("-b <= x^3 - a*x <= b", "-1 <= x <= 1", -b, {a: Rational(3, 4), b: Rational(1, 4)}),
        ("x^4 + a*x^3 + b >= 0", (), a - b / 10**9, {a: Rational(4000, 3), b: Rational(10**12, 3)}),
        (sos.psd([[1, a], [a, 1]]), (), a, {a: 1}),
    ],
)
def test_tight_points_close_the_gap(claim, given, objective, values):
    found = sos.synthesize(claim, list(values), maximize=objective, given=given)
    assert found.values == values and found.gap == 0 and "gap" not in repr(found) and not found.reason


def test_tight_points_that_allow_better_values_leave_the_gap_open():
    """At a = 0 the claim is tight on the axes of x and y, but only the degree keeps a from rising to 3."""
    weak = sos.synthesize("x^4*y^2 + x^2*y^4 + t^6 >= a*x^2*y^2*t^2", [a], maximize=a, degree=6)
    assert weak.values == {a: 0} and weak.gap > 0


def test_a_claim_of_squares_takes_no_denominator():
    claim = "x^4*y^2 + x^2*y^4 + 1 {} a*x^2*y^2"
    assert sos.synthesize(claim.format(">="), [a], maximize=a).values == {a: 3}
    found = sos.synthesize(claim.format("≽"), [a], maximize=a)
    assert found.values == {a: 0} and not found.theorem.uses_denominator
    assert not sos.synthesize("x^4*y^2 + x^2*y^4 + a ≽ 3x^2*y^2", [a])
