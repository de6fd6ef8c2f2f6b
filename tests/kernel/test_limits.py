import json

import pytest
from flint import fmpq
from kernel.costly_files import COSTLY, proof

import sosproofs as sos
from sosproofs.kernel import budget, sizes
from sosproofs.kernel.algebra import expand, identical
from sosproofs.kernel.expression import total, variable
from sosproofs.kernel.psd import MAX_ORDER, require_psd
from sosproofs.syntax.parser import parse_polynomial


@pytest.fixture
def small_allowance(monkeypatch):
    """The same refusals come sooner. benchmarks/checking.py times them at the real allowance."""
    monkeypatch.setattr(budget, "BASE_OPERATIONS", budget.BASE_OPERATIONS // 20)
    monkeypatch.setattr(budget, "OPERATIONS_PER_BYTE", budget.OPERATIONS_PER_BYTE // 20)


@pytest.mark.parametrize("name", COSTLY)
def test_a_small_file_cannot_ask_for_much_work(name, tmp_path, small_allowance):
    path = tmp_path / "costly.json"
    path.write_text(json.dumps(COSTLY[name]))
    with pytest.raises(sos.InvalidProof, match=r"limit of [0-9]"):
        sos.check(path)


def test_effort_lets_a_costly_file_through_and_saving_it_pays_for_the_work(tmp_path, small_allowance):
    table = ["x", "y", "z", ["+", [0, 1, 2], ["1", "2", "3"]], ["*", [3], [60]], ["*", [3], [120]]]
    table += [["+", [5, 5], ["2", "-1"]]]
    steps = [{"rule": "square", "base": 4}]
    steps += [{"rule": "ring", "premise": k, "polynomial": 6 - k % 2} for k in range(5)]
    path = tmp_path / "costly.json"
    path.write_text(json.dumps(proof(table, steps, "(x + 2y + 3z)^120 >= 0")))
    with pytest.raises(sos.InvalidProof, match="higher effort"):
        sos.check(path)
    sos.check(path, effort=20).save(path)
    assert sos.check(path).degree == 120
    with pytest.raises(ValueError, match="positive integer"):
        sos.check(path, effort=0)


@pytest.mark.parametrize(
    "text",
    [
        "(a + b + c + d + 1)^500",
        "(a + b + c + d + 1)^30 * (a + b + c + d + 2)^30",
        "(10^1000*a + b)^5000",
        "(a + 1)^20 + ((a + b + c + d + 1)^40 + 1)^2",
    ],
)
def test_an_expansion_is_refused_before_any_of_it_is_done(text, monkeypatch):
    monkeypatch.setattr("sosproofs.kernel.algebra.fmpq_mpoly_ctx", None)
    with pytest.raises(sos.TooLarge, match="limit of"):
        expand([parse_polynomial(text)], "abcd")


@pytest.mark.parametrize(
    "text", ["(a + b + 1)^7", "(a^2 + b^2)^3*(a - b/3)^4", "(a*b - 7/5)^2*(a + 1/3) - (a + b)^3/11", "a^3*b"]
)
def test_estimates_are_upper_bounds(text, monkeypatch):
    found = []
    for method in ("sum", "product"):
        bound = getattr(sizes._Estimate, method)
        monkeypatch.setattr(
            sizes._Estimate, method, lambda *a, bound=bound: found.append(bound(*a)) or found[-1]
        )
    (expanded,) = expand([parse_polynomial(text)], "ab")
    size = found[-1]
    assert len(expanded) <= size.terms
    assert all(size.lowest <= sum(exponents) <= size.highest for exponents in expanded.monoms())
    assert all((coefficient * size.denominator).q == 1 for coefficient in expanded.coeffs())
    assert sum(map(abs, expanded.coeffs())) <= 2**size.magnitude


def test_real_uses_are_below_the_limits():
    xs = [variable(f"x{i}") for i in range(200)]
    chain = total(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in zip(xs, xs[1:]))  # noqa: RUF007
    assert identical(chain + total(xs) ** 2, total(xs[::-1]) ** 2 + chain)
    assert len(expand([parse_polynomial("(a + b + c + d + 1)^30")], "abcd")[0]) == 46_376


def test_too_many_variables_or_rows():
    with pytest.raises(sos.TooLarge, match="2,000 variables"):
        expand([variable("x0")], [f"x{i}" for i in range(2001)])
    zero = fmpq(0)
    with pytest.raises(sos.TooLarge, match="order 1,001"):
        require_psd([[zero] * (i + 1) for i in range(MAX_ORDER + 1)])
