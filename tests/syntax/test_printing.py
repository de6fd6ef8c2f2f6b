import io
import sys
from pathlib import Path

import pytest

import sosproofs as sos
from sosproofs.results.guarantee import NoGuarantee

RECOVERY = Path(__file__).parents[1] / "fixtures" / "format1" / "recovery.json"


def printed(make, encoding, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        print(make())
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: sos.check(RECOVERY), r"Cor >= 1 - \epsilon"),
        (lambda: NoGuarantee("φ ≥ 1/3", notes=["E x⁴ ≈ 1"]), "\\phi >= 1/3\nE x^4 ~ 1"),
        (lambda: sos.prove("α^2 + 1 >= 2α"), r"(\alpha - 1)^2"),
        (lambda: sos.prove("α^2 + 1 >= 2α").outline(), r"\alpha"),
        (lambda: sos.prove("Δ >= ж"), r"\Delta >= \u0436"),
        (lambda: sos.prove("α^4 + 1 >= α", timeout=0), r"\alpha^4"),
        (lambda: sos.prove("α^3 >= 0", "α >= 0", degree=2).pseudo_expectation, r"in \alpha>"),
        (lambda: sos.lower_bound("(α - 1)^2"), r"attained at: \alpha = 1"),
        (lambda: sos.lower_bound("x", ["x >= 1", "x <= 0"]), "lower bound: infinity"),
        (lambda: sos.synthesize(["x^2 + β >= 1"], ["β"], minimize="β"), r"found: \beta = 1"),
    ],
)
def test_results_print_in_any_encoding(make, expected, encoding, monkeypatch, unhurried_reading):
    assert expected in printed(make, encoding, monkeypatch)


def test_characters_that_can_be_printed_are_kept(monkeypatch):
    assert "Cor ≥ 1 − ε" in printed(lambda: sos.check(RECOVERY), "utf-8", monkeypatch)
    assert r"\kappa·\Sigma" in printed(lambda: sos.check(RECOVERY), "cp1252", monkeypatch)


@pytest.mark.parametrize(
    ("make", "start"),
    [
        (lambda: sos.lower_bound("x", "x >= 10^5000"), "lower bound: 1000"),
        (lambda: sos.lower_bound("(x - 10^5000)^2"), "lower bound: 0\nattained at: x = 1000"),
        (lambda: sos.synthesize(["x^2 + a >= 10^5000"], ["a"], minimize="a"), "found: a = 1000"),
        (lambda: sos.prove("x^2 + 10^5000 >= 0"), "proved"),
        (lambda: sos.prove("x <= 0", "x == 10^5000"), "refuted"),
    ],
)
def test_numbers_past_pythons_limit_on_digits_are_shown(make, start):
    assert repr(make()).startswith(start)
