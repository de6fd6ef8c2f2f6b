"""Statements about all sizes as people type them, and what must not be guessed at."""

import pytest
import sympy
from sympy import Eq, IndexedBase, KroneckerDelta, Sum, Symbol, symbols

import sosproofs as sos
from sosproofs.checker.indexed.grammar import read_statement, statement_texts
from sosproofs.kernel.indexed.normal import normal
from sosproofs.syntax.indexed.reading import read_indexed
from sosproofs.syntax.indexed.signs import is_indexed

a, b, x, A = map(IndexedBase, "abxA")
i, j, k, n, m = symbols("i j k n m", integer=True, positive=True)
CAUCHY = "sum(a_i*b_i)^2 <= sum(a_i^2)*sum(b_i^2)"
VARIANCE = "mean((x_i - mu)^2) >= 0"


def texts(claim, *given):
    assert is_indexed([claim, *given])
    return statement_texts(read_indexed(claim, given)[0])


def form(claim, *given):
    assert is_indexed([claim, *given])
    return normal(read_indexed(claim, given)[0].claim.polynomial)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (r"\left(\sum_{i=1}^n a_i b_i\right)^2 \le \sum_{i=1}^{n} a_i^2 \sum_{j=1}^n b_j^2", CAUCHY),
        (r"$(\sum a_ib_i)^2 \leq (\sum\limits_i a_{i}^2)(\sum_{i \in [n]} b_i^2)$", CAUCHY),
        ("(Σaᵢbᵢ)² ≤ (Σ aᵢ²)(∑ᵢ bᵢ²)", CAUCHY),
        ("sum_i(a[i]*b[i])**2 <= Σ(a_i^2)*sum_{j=1}^n(b_j^2)", CAUCHY),
        (Sum(a[i] * b[i], (i, 1, n)) ** 2 <= Sum(a[i] ** 2, (i, 1, n)) * Sum(b[j] ** 2, (j, 1, n)), CAUCHY),
        (r"\frac{1}{n}\sum_{i=1}^n (x_i - mu)^2 \ge 0", VARIANCE),
        ("sum((x_i - mu)^2)/n", VARIANCE),
        (sympy.Ge(Sum((x[i] - Symbol("mu")) ** 2, (i, 1, n)) / n, 0, evaluate=False), VARIANCE),
        (r"\sum_{1 \le i < j \le n} x_i x_j \ge 0", "(sum(x_i)^2 - sum(x_i^2))/2 >= 0"),
        (r"\sum_{i \neq j} A_{ij} \ge 0", "sum_{i,j}(A[i,j]) >= sum(A[i,i])"),
        (r"\sum_{i,j=1}^n A_{i,j} - n \ge 0", "sum_i(sum_j(A[i,j])) >= n"),
        ("sum_{i<j<k}(x_i^0) >= 0", "sum(x_i^0*x_i - x_i) + n*(n - 1)*(n - 2)/6 >= 0"),
        (r"\sum_t 2\alpha_t \ge c_0", "2sum(α_i) >= c_0"),
        (Sum(KroneckerDelta(i, j) * A[i, j], (i, 1, n), (j, 1, n)) >= 1, "sum(A[i,i]) >= 1"),
        (r"\sum_{ij} A_{ij} \ge 0", "sum_{i,j}(A[i,j]) >= 0"),
        (r"\sum^n_{i=1} x^2_i - \sum_j y^{3}_{j} \sum_i x_i", "sum(x_i^2) >= sum(y_i^3)*sum(x_i)"),
        ("x_i - mean(x_i) >= t_max", "x_i >= mean(x_j) + t_max"),
    ],
)
def test_spellings(typed, plain):
    assert form(typed) == form(plain)


@pytest.mark.parametrize(
    "claim",
    [
        "x_i^2 >= 0",
        "sum*x_i + mean >= 0",
        "sum_i*x_i >= mean_x - x_j",
        "cyc(a_i*b) >= 0",
        r"\sum_{cyc} a_i \ge 0",
        "Σ_i + x_i >= 0",
        "x^2 >= 0 for all x",
        Sum(a[i], (i, 1, 3)) >= 0,
        "checksum(x_i + 1) >= 0",
    ],
)
def test_without_a_sum_over_an_index_a_claim_is_ordinary(claim):
    assert not is_indexed([claim])


def test_hypotheses_are_universal_unless_fixed():
    found = texts("sum(x_i*y_i) <= x_k", "fix k", "0 < x_i <= x_k", r"y_j \ge 0 \quad \forall j", "n >= 2")
    assert found["given"] == ["0 < x[i] for all i", "x[i] <= x[k] for all i", "y[j] >= 0 for all j", "n >= 2"]
    assert texts("x_k >= 0", "for all k: x_k >= 1")["given"] == ["x[k] >= 1 for all k"]


def test_ranges_come_from_declarations_and_from_signs():
    assert texts(r"\sum_{k=1}^m \sum_i A_{ik} \le m", "t in 1..r", "y_t >= 0")["ranges"] == {
        "i": "n",
        "k": "m",
        "t": "r",
    }
    assert texts("sum(x_i) >= n*m", "x_i >= m")["sizes"] == ["n"]


def test_sympys_assumptions_become_hypotheses():
    w, t = IndexedBase("w", positive=True), Symbol("t", nonnegative=True)
    found = texts(Eq(Sum(w[k], (k, 1, m)), t), w[k] <= 1)
    assert found["ranges"] == {"k": "m"}
    assert set(found["given"]) == {"w[k] <= 1 for all k", "w[k] > 0 for all k", "t >= 0"}


def test_an_assumption_covers_the_whole_array_whichever_entries_are_written():
    P = IndexedBase("P", positive=True)
    found = texts(sympy.Ge(Sum(P[i, j], (i, 1, n), (j, 1, n)), Sum(P[i, i], (i, 1, n)), evaluate=False))
    assert found["given"] == ["P[i,j] > 0 for all i, j"]
    found = texts(sympy.Ge(Sum(P[i, i], (i, 1, n)), P[k, k], evaluate=False), "fix k")
    assert found["given"] == ["P[i,k1] > 0 for all i, k1"]


@pytest.mark.parametrize(
    "typed",
    [
        "x_i >= 0, sum(x_i) == 1",
        "x_i >= 0 for all i, sum(x_i) == 1",
        "x_i >= 0 for all i and sum(x_i) == 1",
        r"\sum_i x_i = 1, x_i \ge 0, i = 1, 2, \dots, n.",
        "x_i >= 0 for i in 1..n, sum(x_i) == 1",
        "for all i: x_i >= 0, sum(x_i) == 1",
        "i in 1..n, x_i >= 0, sum(x_i) == 1",
        r"\forall i,\ x_i \ge 0, \sum_i x_i = 1",
        r"x_i \ge 0,\, i = 1,\dots,n, \sum_i x_i = 1",
        r"x_i \ge 0 \text{ for } i = 1, \ldots, n, \sum_i x_i = 1",
        r"x_i \ge 0, \quad \forall i \in \{1,\dots,n\}, \sum_i x_i = 1",
        r"x_i \ge 0 \; \forall 1 \le i \le n, \sum_i x_i = 1",
    ],
)
def test_commas_part_hypotheses(typed):
    found = texts("sum(x_i^2) <= 1", typed)
    assert sorted(found["given"]) == ["sum_{i}(x[i]) == 1", "x[i] >= 0 for all i"]


def test_a_quantifier_may_have_several_ranges():
    found = texts(r"\[ A_{ik} \ge 0 \quad \forall i \]", "A[i,k] >= 1 for all i in 1..n, k in 1..m")
    assert found["given"] == ["A[i,k] >= 1 for all i, k"] and found["ranges"] == {"i": "n", "k": "m"}


def test_commas_part_declarations_and_abbreviations():
    parts = ["k, l in 1..m", "fix k, l", "F := sum(x_i)", "y_k, y_l >= F", "A[i,j] <= 1 for all i, j"]
    assert texts("y_k >= 0", ", ".join(parts)) == texts("y_k >= 0", *parts)
    assert texts("sum(x_i) >= c", "1 <= c <= n")["ranges"] == {"i": "n"}


def test_a_strict_bound_on_sizes_is_one_among_whole_numbers():
    found = texts("sum(x_i) >= c", "k in 1..m", "1 < n < 4", "m > n", "n > 3/2", "c > n")
    assert found["given"] == ["2 <= n", "n <= 3", "m - 1 >= n", "n > 3/2", "c > n"]


def test_no_file_has_a_size_that_passes_for_an_entry():
    with pytest.raises(sos.InvalidProof, match="short word"):
        read_statement(["n", "x_i"], {"i": "n"}, [], "x_i + x[i]^2 >= 1", [])


def test_a_root_that_is_always_defined_becomes_a_variable():
    root = "`sqrt(sum_{i}(a[i]^2))`"
    found = texts("sum(a_i) <= n*sqrt(sum(a_i^2))")
    assert found["given"] == [f"{root} >= 0", f"{root}^2 == sum_{{i}}(a[i]^2)"] and root in found["claim"]


REFUSED = {
    "fixed or universal": [
        ["sum(x_i^2) <= x_k*sum(x_i)", "0 <= x_i <= x_k"],
        ["sum(x_i^2) <= sum(x_i)^2/n", "x_i <= x_k"],
        ["sum(x_i^2) <= sum(x_i)^2/n", "x_i <= x_j"],
        ["sum(x_i) >= 0", "x_k >= 0"],
        ["sum(x_i) >= 0", "x_i + x_j >= 0 for all i"],
    ],
    "both fixed and universal": [["x_k >= 0 for all k", "fix k", "x_k >= 0"]],
    "which is fixed": [["sum(x_k) >= 0", "fix k", "x_k >= 0"]],
    "is an index": [["sum(i*x_i) >= 0"], ["sum_j(j*x_i) >= 0"], [Sum(i * x[i], (i, 1, n)) >= 0]],
    "singled out": [["x_n <= sum(x_i)"], ["x[n] <= sum(x_i)"], ["sum(A[i,1]) >= 0"]],
    "beside the array": [[f"{name} <= sum(x_i)"] for name in ["x", "x_1", "x1", "x[1]", "x_max", "`x_i`"]],
    "neighbours": [["sum(x_i*x_{i+1}) >= 0"], ["sum(x[i - 1]) >= 0"], [Sum(x[i + 1], (i, 1, n)) >= 0]],
    "product over an index": [
        [r"\prod_i x_i \le \sum x_i"],
        ["prod(x_i) <= sum(x_i)"],
        ["prod_i(x_i) <= sum(x_i)"],
    ],
    "exponent": [["sum(x_i^p) >= 0"], ["sum(x_i)^n >= 0"]],
    "starts at 1": [["sum_{i=0}^n(x_i) >= 0"], [Sum(x[i], (i, 0, n)) >= 0], ["sum(x_i) >= 0", "i in 0..n"]],
    "ends at a size": [
        [r"\sum_{i=1}^{n-1} x_i \ge 0"],
        [r"\sum_{i=1}^3 x_i \ge 0"],
        [r"\sum_{i=1}^\infty x_i \ge 0"],
    ],
    "range of i is ambiguous": [[r"\sum_{i=1}^n a_i \le \sum_{i=1}^m b_i"]],
    "two shapes": [["x_k^2 <= sum(x_i^2)", "k in 1..m"], ["sum(x_i) >= sum_{i,j}(x_{ij})"]],
    "one range": [["sum_k([i==k]*y_k) >= 0", "k in 1..m"]],
    "is a size": [
        [r"\sum_i \sum_{j=1}^i x_j \ge 0"],
        ["sum(x_i) >= `n`"],
        [r"\sum_{i=1}^N x_i \ge n"],
        ["sum_{i<n}(x_i) >= 0"],
    ],
    "meant as a size": [["sum(x_i)^2 <= m*sum(x_i^2)"], ["sum(x_i)^2 <= N*sum(x_i^2)", "N >= 2"]],
    "cannot depend on an": [
        [r"\sum_i \sum_{j=1}^{n_i} x_{ij} \ge 0"],
        [r"\sum_i \sum_{j=i+1}^n x_i x_j \ge 0"],
        [r"\sum_{i \le j} x_i x_j \ge 0"],
        [Sum(A[i, j], (j, 1, i), (i, 1, n)) >= 0],
        [Sum(A[i, j], (j, i, n), (i, 1, n)) >= 0],
    ],
    "'x_i <= x_k'": [["mean(x_i) <= max(x_i)"], [r"mean(x_i) \le \max_i x_i"]],
    "'x_i >= x_k'": [["mean(x_i) >= min(x_i)"], ["mean(x_i) >= min_i(x_i)"]],
    "formula of its own": [["sum(x_i) >= 0", "for all i"]],
    "must be a relation": [["fix k", "sum(x_i) >= 0"], ["F := sum(x_i)", "F >= 0"]],
    "IndexedBase": [[Sum(Symbol("x_i"), (i, 1, n)) >= 0]],
    "say which is summed": [["sum(A[i,j]) >= 0"], ["sum(t) >= x_i"]],
    "runs over both": [
        ["x_k <= sum_{i!=k}(x_i*x_k)"],
        ["sum_{i!=k}(x_i) >= 0"],
        ["sum_k(x_k*sum_{i!=k}(x_i*x_k)) >= 0"],
        ["sum(A[i,i]) >= 0", "sum_{j!=i}(A[i,j]) <= A[i,i]"],
        ["sum(A[i,i]) >= 0", r"\sum_{j \ne i} A_{ij} \le 1"],
        ["sum(A[i,i]) >= 0", "sum_{j!=i}(A[i,j]) <= 1 for all i"],
    ],
    "symmetric summand": [["sum_{i<j}(x_i - x_j) >= 0"]],
    "where this sum ends": [
        [r"\sum_i a_i^2 - mean(a_j) a_i \ge 0"],
        [r"\sum_i a_i + \sum_j b_j a_i \ge 0"],
        [r"\sum_i a_i + b_i \ge 0"],
        ["sum_i(a_i - b_i)*(a_i + b_i) >= 0"],
    ],
    "inside the sum or outside": [["Σ(x_i - 1)^2 >= 0"], ["sum_i (x_i - 1)^2 >= 0"]],
    "entry or a variable": [["mu_x <= sum(y_i)"]],
    "Kronecker": [[r"\sum_{i,j} \delta_{ij} \ge 0"]],
    "write a\\*x": [["sum(ax_i) >= 0"]],
    "only numbers and sizes may divide": [
        ["sum(x_i)/(n - 1) >= 0"],
        ["sum(1/x_i) >= 0"],
        ["1/sum(x_i) >= 0"],
    ],
    "new r": [["sum(sqrt(x_i^2)) >= 0"], ["sqrt(sum(x_i)) >= 0"]],
    "what defines it": [["sum(|x_i|) >= 0"], ["sum(max(x_i, 0)) >= 0"]],
    "or, not": [["sum(x_i) >= 0", "x_i == 0 or x_i == 1"], ["sum(x_i) >= 0", "x_i != 0"]],
    "multiply by": [["sum(A[i,i]) >= 0", "A[i,j] == 0 for all i != j"]],
    "cyclic sum": [["sum(x_i) >= cyc(a, a, b)"]],
    "margin": [["sum(x_i^2) > -1"]],
    "one relation": [["0 <= sum(x_i^2) <= 1"], ["sum(x_i) >= x_k for all k, x_i >= 0"]],
    "depends on": [["sum(x_i) >= F", "F := x_i"]],
    "cannot be defined": [["sum(x_i) >= n", "n := 3"], ["sum(x_i) >= F", "F := F + 1"]],
    "positive integer": [[Sum(x[i], (i, 1, Symbol("n", even=True))) >= 1]],
}


@pytest.mark.parametrize(
    ("cause", "call"), [(cause, call) for cause in REFUSED for call in REFUSED[cause]], ids=str
)
def test_what_is_unclear_or_cannot_be_expressed_is_refused_with_its_cause(cause, call, unhurried_reading):
    with pytest.raises(ValueError, match=cause):
        sos.prove(call[0], call[1:], timeout=0)
