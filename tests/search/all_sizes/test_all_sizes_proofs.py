"""True claims about all sizes are proved, and the ordinary kernel accepts each proof at small sizes."""

import json

import pytest

import sosproofs as sos
from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.indexed.terms import letter_of
from sosproofs.results.loading import check_document

CAUCHY_SCHWARZ = "sum(a_i*b_i)^2 <= sum(a_i^2)*sum(b_i^2)"
POWER_SUMS = ["F2 := sum(v_i^2)", "F4 := sum(v_i^4)", "F6 := sum(v_i^6)", "F8 := sum(v_i^8)"]
SIXTH_MOMENT = "P := F6 + 15*phi*sum_{i!=j}(v_i^4*v_j^2) + 90*phi^2*sum_{i<j<k}(v_i^2*v_j^2*v_k^2)"
TIGHT_FRAME = "sum_k(A[i,k]*A[j,k]) + sum_t(B[i,t]*B[j,t]) == sigma*[i==j]"

WITHOUT_DIVISION = {
    "weights": ("sum(p_i*x_i)^2 <= sum(p_i*x_i^2)", ["p_i >= 0", "sum(p_i) == 1"]),
    "hoelder": ("F4^3 <= F2^3*F6", POWER_SUMS),
    "lemma 7, lower": ("F6 <= P", [*POWER_SUMS, SIXTH_MOMENT, "0 <= phi <= 1"]),
    "lemma 7, upper": (
        "P <= F6 + 30*phi*sigma^3*U^3",
        [*POWER_SUMS, SIXTH_MOMENT, "0 <= phi <= 1", "F2 <= sigma*U"],
    ),
    "lemma 9": ("F8 >= 3*rho^2*F4 - 2*rho^3*sigma", [*POWER_SUMS, "F2 <= sigma", "rho >= 0"]),
    "robust mean": (
        "mean((1 - w_i)*(x_i - mu))^2 <= eps*s",
        ["w_i^2 == w_i", "mean(w_i) == 1 - eps", "mean((x_i - mu)^2) <= s"],
    ),
    "three ranges": (
        "sum_k(sum_i(A[i,k]*u_i)^2) <= sigma*sum(u_i^2)",
        ["k in 1..m", "t in 1..r", TIGHT_FRAME],
    ),
    "symmetric matrix": (
        "sum_{i,j}(W[i,j]*x_i*x_j) <= sum_{i,j}(W[i,j]*x_i^2)",
        ["W[i,j] >= 0", "W[i,j] == W[j,i]"],
    ),
    "two free indices": ("(x_k - x_l)^2 <= 2*sum((x_i - mean(x_j))^2)", []),
    "two fixed indices": ("4*sum((x_i - mean(x_j))^2) <= n*(x_k - x_l)^2", ["fix k, l", "x_l <= x_i <= x_k"]),
    "a size as denominator": ("sum(x_i^2) >= 1/n", ["sum(x_i) == 1"]),
    "a least size": ("sum_{i!=j}(x_i*x_j) <= (n - 1)^2*sum(x_i^2)", ["n >= 2"]),
    "an identity": ("sum((x_i - mean(x_j))^2) == sum(x_i^2) - n*mean(x_i)^2", []),
    "an equality": ("sum(w_i^3) == sum(w_i)", ["w_i^2 == w_i"]),
}
WITH_DIVISION = {
    "aczel": (
        "(s*t - sum(a_i*b_i))^2 >= (s^2 - sum(a_i^2))*(t^2 - sum(b_i^2))",
        ["s^2 >= sum(a_i^2)"],
    ),
    "minkowski": ("sqrt(sum((a_i + b_i)^2)) <= sqrt(sum(a_i^2)) + sqrt(sum(b_i^2))", []),
    "a count is whole": ("(2*sum(w_i) - 3)^2 >= 1", ["w_i^2 == w_i"]),
    "a positive scalar": ("sum(x_i) >= 0", ["c > 0", "c*x_i >= 0"]),
    "a positive entry": ("x_k >= 0", ["fix k", "w_i > 0", "w_i*x_i >= 0"]),
    "a positive sum": ("mu >= 0", ["w_i > 0", "x_i >= 0", "mu*sum(w_i) == sum(w_i*x_i)"]),
}


def _proved(claim, given=(), **options):
    theorem = sos.prove(claim, given, timeout=600, **options)
    assert theorem.status == "proved"
    assert check_document(json.loads(json.dumps(theorem.to_document()))).status == "proved"
    general = theorem.general
    for size, step in (2, 0), (3, 1):
        indices = {letter_of(index): 1 + step * place for place, index in enumerate(general.free)}
        assert theorem.at(**dict.fromkeys(general.sizes, size), **indices).status == "proved"
    return theorem


@pytest.mark.parametrize("name", WITHOUT_DIVISION)
def test_proofs_without_division(name):
    assert not _proved(*WITHOUT_DIVISION[name]).uses_denominator


@pytest.mark.parametrize("name", WITH_DIVISION)
def test_proofs_that_divide_by_data(name):
    assert _proved(*WITH_DIVISION[name]).uses_denominator


def test_cauchy_schwarz_is_proved_by_lagranges_identity():
    by_hand = sos.AllSizes().square("a_i*b_j - a_j*b_i").sum_over("i", "j") / 2
    assert str(_proved(CAUCHY_SCHWARZ)) == str(by_hand.restate(CAUCHY_SCHWARZ))


def test_one_square_over_all_indices_replaces_the_cases_where_they_meet():
    claim = "sum_{i,k}(A[i,k]*B[i,k])^2 <= sum_{i,k}(A[i,k]^2)*sum_{i,k}(B[i,k]^2)"
    assert [step.rule for step in steps_of(_proved(claim, "k in 1..m").facts[0])].count("square") == 1


def test_an_evident_sum_of_squares_is_not_expanded():
    claim = "sum((a_i + b_i + c_i + d_i)^2000) + sum_{i,j}(w_i*(a_i - a_j)^2) >= 0"
    assert sos.prove(claim, "w_i >= 0", timeout=600).degree == 2000


def test_a_degree_bounds_the_proof():
    assert _proved(CAUCHY_SCHWARZ, degree=4).degree == 4
    for claim in CAUCHY_SCHWARZ, "sum(x_i^4) >= 0":
        result = sos.prove(claim, degree=3, timeout=600)
        assert result.status == "undecided" and "proof of degree 3" in result.reason


def test_the_order_of_squares_allows_no_division():
    result = sos.prove("0 ≼ sum(x_i)", ["c > 0", "c*x_i >= 0"], timeout=600)
    assert result.status == "undecided" and "sum of squares" in result.reason


def test_no_time_leaves_a_claim_undecided():
    assert "time ran out" in sos.prove(CAUCHY_SCHWARZ, timeout=0).reason


def test_reading_counts_against_the_timeout(monkeypatch):
    monkeypatch.setattr("sosproofs.search.questions.MIN_READING_SECONDS", -1)
    assert "being read" in sos.prove(CAUCHY_SCHWARZ, timeout=0).reason
