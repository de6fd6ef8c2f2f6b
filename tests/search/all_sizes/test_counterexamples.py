"""False claims about all sizes are refuted by explicit arrays."""

import json
import pickle

import pytest
from sympy import Symbol

import sosproofs as sos
from sosproofs.cli import main


@pytest.mark.parametrize(
    ("claim", "given", "sizes"),
    [
        ("sum(x_i)^2 <= 3*sum(x_i^2)", [], {"n": 4}),
        ("sum(x_i)^2 <= 100*sum(x_i^2)", [], {"n": 101}),
        ("sum(x_i) >= 0", ["fix k", "x_k >= 0"], {"n": 2}),
        ("n*x_k >= sum(x_i)", ["x_i^2 == x_i"], {"n": 2}),
        ("x_k*sum(x_i) >= 0", [], {"n": 2}),
        ("sum(x_i)^2 == sum(x_i^2)", [], {"n": 2}),
        ("sum(x_i) <= n - 1", ["0 < x_i < 1", "n >= 3"], {"n": 3}),
        ("sum_{i,k}(A[i,k])^2 <= n*sum_{i,k}(A[i,k]^2)", ["k in 1..m"], {"m": 2, "n": 1}),
    ],
)
def test_false_claims(claim, given, sizes, tmp_path):
    result = sos.prove(claim, given, timeout=300)
    assert result.status == "refuted" and result.sizes == sizes and result.value != 0
    result.save(tmp_path / "false.json")
    for again in sos.check(tmp_path / "false.json"), pickle.loads(pickle.dumps(result)):
        assert again.point == result.point and str(again) == str(result)


def test_the_point_names_each_entry():
    point = sos.prove("sum(x_i)^2 <= 3*sum(x_i^2)").point
    assert list(point) == [Symbol(f"x_{place}") for place in (1, 2, 3, 4)]
    assert sum(point.values()) ** 2 > 3 * sum(value**2 for value in point.values())


def test_a_claim_that_fails_only_between_whole_sizes_is_not_refuted():
    assert sos.prove("sum(x_i)^2 + 2 >= 3*sum(x_i)", "x_i == 1", timeout=1).status != "refuted"


def test_eulers_number_is_not_varied():
    with pytest.raises(ValueError, match="Euler"):
        sos.prove("sum(x_i^2) <= e*sum(x_i^2)")


def test_the_command_reports_the_sizes(capsys):
    assert main(["prove", "sum(x_i)^2 <= 3*sum(x_i^2)", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["at"] == {"n": 4}


def test_a_counterexample_too_long_to_write_is_reported():
    result = sos.prove("sum(x_i)^2 <= 10^9*sum(x_i^2)", timeout=600)
    assert result.status == "undecided" and "seems false at n = 1,000,000,0" in result.reason
