from itertools import permutations

import numpy as np
import pytest
import sympy

import sosproofs as sos
from sosproofs.learning import RecoveryWarning, closeness, make_dictionary
from sosproofs.learning.sos.forms import space
from sosproofs.learning.sos.rounding import maximize

pytestmark = pytest.mark.filterwarnings("error::sosproofs.learning.RecoveryWarning")

x, y, z = sympy.symbols("x y z")


def powers(atoms, order=4):
    return np.einsum(",".join(f"z{axis}" for axis in "abcdef"[:order]), *[atoms] * order)


def symmetrized(tensor):
    return sum(tensor.transpose(axes) for axes in permutations(range(4))) / 24


def noise(dimension, tau):
    """A form between −τ‖u‖⁴ and τ‖u‖⁴ in the sum-of-squares order."""
    tensor = symmetrized(np.random.default_rng(0).standard_normal((dimension,) * 4))
    return tau * tensor / np.linalg.norm(tensor.reshape(dimension**2, -1), 2)


@pytest.mark.parametrize("options", [{}, {"objective": "moments"}, {"degree": 6}])
def test_a_noisy_orthonormal_tensor(options):
    atoms = make_dictionary(6, 6, "orthonormal", 0)
    found = sos.decompose(powers(atoms) + noise(6, 0.02), 6, **options)
    assert found.shape == (6, 6) and np.allclose(np.linalg.norm(found, axis=1), 1)
    assert closeness(atoms, found) < 0.01


@pytest.mark.parametrize("background", [0, -0.3, 2])
def test_an_overcomplete_tensor_on_any_multiple_of_the_sphere(background):
    atoms = make_dictionary(6, 9, "gaussian", 1)
    sphere = symmetrized(np.multiply.outer(np.eye(6), np.eye(6)))
    assert closeness(atoms, sos.decompose(powers(atoms) + noise(6, 0.01) + background * sphere, 9)) < 0.01


def test_a_tensor_of_order_six():
    atoms = make_dictionary(3, 5, "incoherent", 0)
    assert closeness(atoms, sos.decompose(1e-30 * powers(atoms, 6), 5)) < 1e-4


def test_a_form_with_float_coefficients_and_many_variables():
    atoms, u = make_dictionary(11, 11, "orthonormal", 0), sympy.symbols("u1:12")
    form = sum(sum(c * v for c, v in zip(atom.tolist(), u)) ** 4 for atom in atoms)
    assert closeness(atoms, sos.decompose(form + 0.02 * sum(v**2 for v in u) ** 2, 11)) < 1e-4


def test_text_irrational_coefficients_and_the_order_of_a_polys_generators():
    assert closeness([[1, 0], [3, 4]], sos.decompose("x^4 + (0.6x + 0.8y)^4", 2)) < 1e-6
    form = sympy.Poly(x**4 + (x + sympy.sqrt(2) * y) ** 4, y, x, z)
    assert closeness([[0, 1, 0], [2**0.5, 1, 0]], sos.decompose(form, 2)) < 1e-6


def test_a_form_that_is_no_short_sum_of_powers_warns():
    with pytest.warns(RecoveryWarning, match="not close to a sum of 5 powers"):
        sos.decompose(noise(5, 1.0), 5)


@pytest.mark.parametrize(
    ("form", "count", "options", "message"),
    [
        (x**4 + y**2, 2, {}, "homogeneous"),
        (x**3 + y**3, 2, {}, "even degree"),
        (x**4 + sympy.sin(y), 2, {}, "sin"),
        (x**4 + sympy.nan * y**4, 2, {}, "NaN"),
        (sympy.Integer(0), 2, {}, "zero"),
        (x**4 + y**4, 3, {}, "at most 2 components"),
        (x**4 + y**4, 0, {}, "positive integer"),
        (x**4 + y**4, 2, {"degree": 5}, "even integer"),
        (x**4 + y**4, 2, {"objective": "power"}, "objective"),
        (x**4 + y**4 + z**4, 2, {"degree": 200}, "limit"),
        ("(x + y + z)^1000000", 2, {}, "limit"),
        (np.arange(16.0).reshape(2, 2, 2, 2), 2, {}, "not symmetric"),
        (np.full((2, 2, 2, 2), np.nan), 2, {}, "NaN"),
        (np.ones((2, 3, 2, 2)), 2, {}, "equal sides"),
    ],
)
def test_bad_input(form, count, options, message):
    with pytest.raises(ValueError, match=message):
        sos.decompose(form, count, **options)


def test_forms_agree_with_their_polynomials():
    rng = np.random.default_rng(0)
    rows, u, quadratic = rng.standard_normal((7, 3)), rng.standard_normal((1, 3)), rng.standard_normal((3, 3))
    quartics, sextics = space(3, 4), space(3, 6)
    form, value = quartics.power_sum(rows), np.sum((rows @ u.T) ** 4)
    assert np.allclose(quartics.lift(u) @ form, value)
    assert np.allclose(sextics.lift(u) @ sextics.times(form, quadratic), value * u @ quadratic @ u.T)
    assert np.allclose(sextics.marginal(sextics.lift(u)[0], 4), np.sum(u**2) * quartics.lift(u))


@pytest.mark.parametrize("degree", [4, 6])
def test_a_pseudo_distribution_respects_an_exclusion(degree):
    form, axis = space(2, 4).power_sum(np.array([[1.0, 0.0]])), np.array([[1.0, 0.0]])
    assert maximize(space(2, degree), form, 4).expectation(form, 4) == pytest.approx(1, abs=1e-3)
    assert maximize(space(2, degree), form, 4, axis, 0.6).expectation(form, 4) == pytest.approx(
        0.36, abs=1e-3
    )
    assert maximize(space(2, degree), form, 4, np.eye(2), 0.4) is None
