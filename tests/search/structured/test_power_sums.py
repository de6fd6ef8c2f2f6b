import random

import pytest
import sympy
from flint import fmpq

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.kernel.expression import variable
from sosproofs.relaxation.power_sums import NotSymmetric, PowerSums

N = 12
draw = random.Random(0)


def each(pattern, count=N):
    return [pattern.format(f"x{i}") for i in draw.sample(range(count), count)]


def p(power, count=N):
    """Each time in another order."""
    return "(" + " + ".join(each(f"{{0}}^{power}", count)) + ")"


@pytest.fixture(autouse=True)
def without_expansion(monkeypatch):
    monkeypatch.setattr("sosproofs.search.structured.driver._routes", lambda: iter(()))
    monkeypatch.setattr("sosproofs.search.structured.driver.excess", lambda *_: "a test's limit")


def test_monomials_over_distinct_variables_are_read_as_power_sums():
    sums = PowerSums(list(map(variable, "xyz")))
    newton = {(-1, -1, -1): fmpq(1, 6), (-2, -1): fmpq(-1, 2), (-3,): fmpq(1, 3), (): 1}
    assert sums.read(sos.polynomial("x*y*z + 1")) == newton
    for text in ("x*y + y*z", "x*y + y*z + 2*z*x", "x*(x + y + z)"):
        with pytest.raises(NotSymmetric):
            sums.read(sos.polynomial(text))


def test_a_fact_is_not_restated_as_another_polynomial():
    sums = PowerSums(list(map(variable, "xyz")))
    with pytest.raises(sos.InvalidProof):
        sums.restated(rules.square(sos.polynomial("x + y + z")), sos.polynomial("x^2 + y^2 + z^2"))


def test_a_sextic_too_large_to_expand_is_proved_in_its_own_degree(tmp_path):
    n = 100
    claim = f"{n}*{p(6, n)} + {p(1, n)}^6/{n**4} >= 2*{p(3, n)}*{p(1, n)}^3/{n**2}"
    sos.prove(claim, degree=6).save(tmp_path / "proof.json")
    assert sos.check(tmp_path / "proof.json").status == "proved"


@pytest.mark.parametrize(
    ("claim", "given", "status"),
    [
        (f"{N**2}*{p(3)} >= {p(1)}^3", each("{0} >= 0"), "proved"),
        (f"{N**2}*{p(3)} >= {p(1)}^3", each("{0} >= 0")[1:], "refuted"),
        (f"{p(4)} - {p(1)}^2/{N} + {N} > 0", [], "proved"),
        (f"{p(1)}^4 <= {N**4}", each("3*{0}^2 == 3"), "proved"),
        (" + ".join(each(f"({{0}} - {p(1)}/{N})^4")) + f" <= {N}", each("0 <= {0} <= 1"), "proved"),
        (f"{N}*{p(4)} + 0.9*{p(2)}^2 >= 2*{p(3)}*{p(1)}", [], "refuted"),
    ],
    ids=["orthant", "one sign free", "strict", "signs", "nested", "false"],
)
def test_a_symmetric_claim_is_decided(claim, given, status):
    assert sos.prove(claim, given).status == status


def test_sympy_may_spread_a_sum_among_the_other_terms():
    x = sympy.symbols(f"x0:{N}")
    first, third, fourth = (sum(v**k for v in x) for k in (1, 3, 4))
    assert sos.prove(N * fourth - first * third >= 0)


def test_a_minimum_on_the_simplex_is_exact():
    bound = sos.lower_bound(p(3), [*each("{0} >= 0"), f"{p(1)} == 1"])
    assert bound.value == sympy.Rational(1, N**2) and set(bound.minimizers[0].values()) == {
        sympy.Rational(1, N)
    }


def test_an_even_power_sum_may_multiply_the_squares():
    assert sos.prove(f"{N}*{p(6)} >= {p(2)}*{p(4)}").status == "proved"
