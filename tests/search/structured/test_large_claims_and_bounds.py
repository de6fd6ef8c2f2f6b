import io
import sys
import threading

import pytest
import sympy
from flint import fmpq

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search import progress
from sosproofs.search.structured import driver
from sosproofs.search.structured.question import Certified

N = 40


def each(pattern, count=N):
    return [pattern.format(f"x{i}", f"x{i + 1}") for i in range(count)]


def total(pattern, count=N):
    return "(" + " + ".join(each(pattern, count)) + ")"


CHAIN = f"1 + {total('100*({1} - {0}^2)^2 + (1 - {1})^2', N - 1)}"
HUGE = f"{total('{0}', 300)}^8"
BOX = each("0 <= {0} <= 1")


@pytest.fixture
def only(monkeypatch):
    """Put these routes in the place of all others, and let the general search take nothing."""

    def replace(*routes):
        monkeypatch.setattr(driver, "_unexpanded_routes", lambda _: iter(()))
        monkeypatch.setattr(driver, "_routes", lambda: iter(routes))
        monkeypatch.setattr(driver, "excess", lambda *_: "a test's limit")

    return replace


def loose(question, slack):
    """The bound −slack on the sum of the variables' squares."""
    squares = [rules.square(question.problem.monomial((i,))) for i in range(len(question.names))]
    return Certified(-slack, rules.add([*squares, rules.square(ONE)], [*[1] * len(squares), slack]))


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        (f"{CHAIN} >= 0.999", []),
        (f"0.999 < {CHAIN}", []),
        (f"-({HUGE}) <= 0", []),
        ("(a + b + c + d + e + f + 1)^20 + 1 >= 0.5", []),
        (f"2*{HUGE} + 1e-30 > {HUGE}", []),
        (f"{HUGE}*x0*(1 - x1) - x2*(x3 - 2)*{HUGE} >= 0", BOX),
        (f"{HUGE}*(3 - x1^2 - x0^2) + 2 - x0^2 - x1^2 > 0", ["2*x0^2 + 2*x1^2 <= 2"]),
        (f"{HUGE}*x5*(2*x1 - 2*x0) >= 0", ["x0 == x1"]),
        (f"0 <= {total('{0}')}^2*{HUGE} + {total('{0}')} + 1 > 0", BOX),
    ],
    ids=["slack", "strict", "negated", "few variables", "cancelling", "box", "ball", "equality", "chain"],
)
def test_a_claim_that_is_written_as_squares_is_proved_without_expansion(claim, given, tmp_path):
    sos.prove(claim, given).save(tmp_path / "proof.json")
    assert sos.check(tmp_path / "proof.json").status == "proved"


@pytest.mark.parametrize(
    ("claim", "given"),
    [
        (f"{CHAIN} >= 1.001", []),
        (f"{CHAIN} > 1", []),
        (f"{HUGE} >= 1", []),
        (f"0 <= {total('{0}^4')} < {N} - 1/100", each("0 < {0} < 1")),
        (f"{total('{0}^3*{1}', N - 1)} >= -0.3", [f"{total('{0}^2')} == 1"]),
    ],
    ids=["slightly", "at one point", "unexpanded", "open box", "sphere"],
)
def test_a_false_claim_is_refuted(claim, given, only):
    only()
    assert sos.prove(claim, given).status == "refuted"


def test_a_bound_that_is_written_down_is_exact_where_a_point_attains_it():
    bound = sos.upper_bound(f"3 - ({CHAIN})")
    assert (bound.value, bound.gap, bound.attained) == (2, 0, True)
    assert bound.maximizers[0][sympy.Symbol("x7")] == 1


def test_a_bound_that_is_written_down_gives_way_to_a_better_one():
    bound = sos.lower_bound(total("{0}^2 + ({0} - 1)^2", 8))
    assert (bound.value, bound.attained) == (4, True)


def test_a_long_bound_is_shortened_and_comes_with_its_gap(only):
    slack = fmpq(12345678901234567, 2**50)
    only(lambda question, _: iter([loose(question, slack)]))
    bound = sos.lower_bound(total("{0}^2"))
    assert bound.value == sympy.Rational("-10.96516558")
    assert bound.gap == pytest.approx(10.965, abs=1e-3) and not bound.attained and not bound.reason


def test_the_best_bound_so_far_is_kept_when_the_time_runs_out(only):
    def route(question, _):
        yield from (loose(question, fmpq(slack)) for slack in (3, 1, 2))
        raise OutOfTime

    only(route)
    bound = sos.lower_bound(total("{0}^2"))
    assert bound.value == -1 and "cut short" in bound.reason


def test_a_bound_that_the_kernel_rejects_gives_way_to_the_one_before(only):
    only(lambda question, _: iter([loose(question, fmpq(2)), Certified(fmpq(0), rules.square(ONE))]))
    assert sos.lower_bound(total("{0}^2")).value == -2


def test_an_undecided_claim_says_what_was_reached_and_what_stopped_it(only):
    def route(question, _):
        yield loose(question, fmpq(1, 4))
        raise sos.TooLarge("a block passes the limit of 7")

    only(route)
    reason = sos.prove(f"{total('{0}^2')} >= 0").reason
    assert "about -0.25" in reason and "seen is 0" in reason and "limit of 7" in reason


def test_an_unbounded_objective_is_called_so(only):
    only()
    assert "unbounded" in sos.lower_bound(total("{0}^2*{1}")).reason


@pytest.mark.parametrize(
    "call", [lambda: sos.prove(f"{HUGE} >= x1"), lambda: sos.lower_bound(f"{HUGE} - x1")]
)
def test_a_huge_expansion_is_refused_with_the_limit(call):
    with pytest.raises(sos.TooLarge, match="limit of 2,000,000 terms"):
        call()


class Stream(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.is_terminal, self.shows_bound = is_terminal, threading.Event()

    def isatty(self):
        return self.is_terminal

    def write(self, text):
        if "checking" in text and "bound 7" in text:
            self.shows_bound.set()
        return super().write(text)


@pytest.mark.parametrize(
    ("is_terminal", "patience", "is_shown"), [(True, 0, True), (False, 0, False), (True, 500, False)]
)
def test_progress_is_shown_only_to_a_terminal_in_a_long_run(is_terminal, patience, is_shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Stream(is_terminal))
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setattr(progress, "REFRESH", 0.001)
    with progress.showing_progress(Deadline(1000)):
        progress.report(stage="checking", best="bound 7")
        assert stream.shows_bound.wait(60 if is_shown else 0.02) is is_shown
    assert bool(stream.getvalue()) is is_shown


def test_simple_squares_are_preferred_in_a_dozen_variables():
    names = [f"x{i}" for i in range(12)]
    separable = " + ".join(f"{x}^4 - 4{x}" for x in names)
    cyclic = " + ".join(f"{x}^4 - {x}^2*{y}^2" for x, y in zip(names, names[1:] + names[:1]))
    assert "2*(x0 - 1)^2" in str(sos.prove(f"{separable} >= -36"))
    assert "2*(x0 - 1)^2" in str(sos.lower_bound(separable).theorem)
    assert "1/2*(x0^2 - x1^2)^2" in str(sos.prove(f"{cyclic} >= 0"))
    assert sos.prove(f"{separable} > -36").status == "refuted"


def test_a_huge_constant_costs_the_bound_no_digits():
    wells = total("{0}^4 - 3*{0}*{1} + {0}", 11) + " + x11^4"
    plain, raised = (sos.lower_bound(f"{wells} + {constant}") for constant in (0, 10**13))
    assert float(raised.value - 10**13) == pytest.approx(float(plain.value), abs=1e-4) and raised.gap < 1e-4


def test_hypotheses_that_contradict_each_other_are_seen_apart_from_the_objective(only):
    only(lambda question, deadline: iter(question.minima.explore(1, deadline) or []))
    assert sos.lower_bound(total("{0}^3"), ["x0^2 + x1^2 <= 1", "x0 + x1 >= 2"]).value == sympy.oo
