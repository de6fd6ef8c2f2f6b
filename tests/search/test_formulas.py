"""`prove` and `prove_unsat` on formulas, with every answer put to both checkers."""

import json
from itertools import combinations

import pytest
import sympy
from kernel.independent import second_checker_format2

import sosproofs as sos
from sosproofs.results.loading import check_document
from sosproofs.search.formulas import boolean, conditions

HEAD = "(declare-const x Real)(declare-const y Real)(declare-const p Bool)(declare-const q Bool)"
DEEP = "(- 1 (* 2 (+ y " * 60 + "x" + ")))" * 60


def checked(result):
    document = json.loads(json.dumps(result.to_document()))
    assert check_document(document).status == result.status
    assert document["format"] == 1 or second_checker_format2.is_valid(document)
    return result


def proved(claim, given=()):
    return checked(sos.prove(claim, given, timeout=120))


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        ("x^2 + 1 > 0", ()),
        ("b >= 0", ["a > 0", "a*b >= 0"]),
        ("x^3 + y^3 > 0", "x + y > 0"),
        ("x > 0 or y > 0", "x + y > 0"),
        ("x*y == 0 -> x == 0 or y == 0", ()),
        ("not (x^2 == 2 and x^3 == 3)", ()),
        ("x == y", "x^3 == y^3"),
        ("sqrt(2) != 1.41421356", ()),
        ("x != 0 -> 1/x^2 > 0", ()),
        ("cbrt(x)^3 == x", ()),
    ],
)
def test_a_true_formula_is_proved_outright(claim, given):
    result = proved(claim, given)
    assert (result.status, result.assuming) == ("proved", [])


@pytest.mark.parametrize(
    ("claim", "given", "value"),
    [
        ("x^2 > 0", (), 0),
        ("x >= 0", "x^2 == 2", -sympy.sqrt(2)),
        ("x^2 != 3 or x < 0", (), sympy.sqrt(3)),
        ("x + 1/x > 2", "x > 0", 1),
        ("x > 1", "x == -1 or sqrt(x) > 1", -1),
    ],
)
def test_the_only_counterexample_is_found(claim, given, value):
    assert list(proved(claim, given).point.values()) == [value]


@pytest.mark.parametrize(
    ("claim", "given", "assumed"),
    [
        ("1/x^2 > 0", (), ["Ne(x, 0)"]),
        ("sqrt(x)/(1 + x) <= 1/2", (), ["x >= 0"]),
        ("1/(x^2 - x + 1) <= 4/3", (), []),
        ("sqrt((x + y)^2 + 4) >= 2", (), []),
        ("1/(b^3 + c^3 + 1) <= 1", ["a, b, c > 0", "a*b*c == 1"], []),
        ("sqrt(a^2 - b^2) <= a", "a >= b >= 0", []),
    ],
)
@pytest.mark.parametrize("first_turn", [120, 0])
def test_only_conditions_that_do_not_follow_are_assumed(claim, given, assumed, first_turn, monkeypatch):
    monkeypatch.setattr(conditions, "first_seconds", lambda _: first_turn)
    assert list(map(str, proved(claim, given).assuming)) == assumed


@pytest.mark.parametrize(("claim", "given"), [("sqrt(-1 - x^2) >= 5", ()), ("1/x^2 >= 0", "x^3 == 0")])
@pytest.mark.parametrize("first_turn", [120, 0])
def test_a_claim_that_is_defined_nowhere_is_refused(claim, given, first_turn, monkeypatch):
    monkeypatch.setattr(conditions, "first_seconds", lambda _: first_turn)
    with pytest.raises(ValueError, match="defined nowhere"):
        sos.prove(claim, given, timeout=120)


def test_the_means_are_compared_by_one_square():
    text = str(proved("(a + b)/2 >= sqrt(a*b)", "a, b >= 0"))
    assert "(a - b)^2" in text and "case" not in text


def test_cases_that_explode_stop_at_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(boolean, "MAX_KEPT_HYPOTHESES", 500)
    holes = [" or ".join(f"x{i} == {k}" for k in range(11)) for i in range(12)]
    apart = [f"x{i} != x{j}" for i, j in combinations(range(12), 2)]
    result = sos.prove("x0 > 100", [*holes, *apart], timeout=None)
    assert result.status == "undecided" and "number of cases" in result.reason


def test_no_time_gives_no_verdict():
    result = sos.prove("cyc(a/sqrt(a^2 + 8b*c)) >= 1", "a, b, c > 0", timeout=0)
    assert result.status == "undecided" and "timeout" in result.reason


def script(body, tmp_path):
    (path := tmp_path / "script.smt2").write_text(f"{HEAD}{body}(check-sat)", encoding="utf-8")
    return checked(sos.prove_unsat(path, timeout=120))


UNSATISFIABLE = [
    "(assert (let ((s (* x x))) (and (< (+ s (+ 1.5 (* y y))) (- 2 1)) p)))",
    "(define-fun f ((t Real)) Real (ite (< t 0) (- t) t))(assert (> (f (+ x y)) (+ (f x) (f y))))",
    "(assert (xor p q))(assert (= p q (< x y 1)))",
    "(assert (=> p q (< x 0)))(assert (! (and p q) :named both))(assert (ite both (> (* x x x) 0) false))",
    "(assert (distinct x y 0))(assert (= (* x y (- x y)) 0))",
    "(assert (= x y))(assert (distinct (/ x 0) (/ y 0)))",
    "(assert (> y 1))(assert (> x 0))(assert (> (/ x y 2) x))",
    f"(assert (= x y 0))(assert (= {DEEP} 0.5))",
]


@pytest.mark.parametrize("body", UNSATISFIABLE, ids=lambda body: body[:40])
def test_an_unsatisfiable_script_gets_a_certificate_for_that_script(body, tmp_path):
    result = script(body, tmp_path)
    assert result.status == "proved"
    weaker = result.to_document() | {"smtlib": HEAD + body[: body.rindex("(assert")] + "(check-sat)"}
    assert not second_checker_format2.is_valid(weaker)


@pytest.mark.parametrize(
    "body",
    [
        "(assert (= (/ 0 0) 1))",
        "(assert (distinct (/ x 0) (/ y 0)))",
        "(assert (and (xor p q) (= (* x x) (ite p 2 (- 1))) (= (* y y y) x)))",
    ],
)
def test_a_satisfiable_script_gets_a_model_of_that_script(body, tmp_path):
    result = script(body, tmp_path)
    assert result.status == "refuted"
    assert not second_checker_format2.is_valid(
        result.to_document() | {"smtlib": f"{HEAD}{body}(assert false)"}
    )


def test_the_second_checker_refuses_a_model_that_gives_n_over_zero_two_values(tmp_path):
    document = script("(assert (distinct (/ x 0) (/ y 0)))", tmp_path).to_document()
    point = [[name, "0" if name in "xy" else value] for name, value in document["point"]]
    assert not second_checker_format2.is_valid(document | {"point": point})
