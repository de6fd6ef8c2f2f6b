"""The general stages, each by itself, on conjunctions of polynomial relations."""

import time

import pytest
from flint import fmpq

from sosproofs.kernel.formulas import polynomials_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.towers import Root
from sosproofs.results.sentences import refutation, theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.formulas import conjunctions
from sosproofs.search.formulas.atoms import ring_of
from sosproofs.search.formulas.bisection import by_bisection
from sosproofs.search.formulas.boolean import solve
from sosproofs.search.formulas.intervals import propagated, simplest_between
from sosproofs.search.formulas.linear import by_linear_program
from sosproofs.search.formulas.models import by_descent
from sosproofs.search.formulas.simplification import Conjunction, merged
from sosproofs.search.formulas.squares import by_squares
from sosproofs.search.formulas.tasks import FIRST_SECONDS, Running, Turn, race, resumed, retried
from sosproofs.search.terms.definitions import atoms_of
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.reading import read_sentence

NEVER = Deadline()


def finished(task):
    deadline = Deadline(120)
    return resumed(Running(task), deadline, deadline)


def decided(stage, *given):
    """The kernel's answer to the claim that the relations cannot all hold, from the stage's outcome."""
    sentence = read_sentence("0 > 0", given, {})
    ring = ring_of(ordered_names(polynomials_of(sentence.premises)))
    outcome = stage(merged(Conjunction(ring, tuple(atoms_of(ring, sentence.premises)))))
    if isinstance(outcome, Fact):
        return theorem(sentence, outcome)
    return refutation(sentence, outcome) if isinstance(outcome, dict) else None


def intervals(conjunction):
    return propagated(conjunction.ring, conjunction.atoms)


def linear(conjunction):
    return by_linear_program(conjunction, NEVER)


def products(conjunction):
    return by_linear_program(conjunction, NEVER, products=True)


def remainder(conjunction):
    return conjunctions._by_remainder(conjunction, intervals(conjunction))


def bisection(conjunction):
    return finished(by_bisection(conjunction, intervals(conjunction), NEVER))


def squares(conjunction):
    return finished(by_squares(conjunction, Deadline(120)))


def descent(conjunction):
    return finished(by_descent(conjunction, intervals(conjunction), range(20)))


def ladder(conjunction):
    return finished(conjunctions.Ladder(Deadline(120)).decide(conjunction))


@pytest.mark.parametrize(
    ("stage", "given"),
    [
        (intervals, ["x^2 + y^2 <= 2", "x*y >= 3"]),
        (intervals, ["x^3 > 8", "x*y == 1", "y >= 1"]),
        (intervals, ["x^2 <= 2", "y^2 <= 2", "x + y >= 2.828428"]),
        (linear, ["x + y > z", "z >= 2x", "x >= y"]),
        (linear, ["(x + y)^2 + (x - 3y + 1)^4 + 4 == 0"]),
        (products, ["a > 0", "b < 0", "a*b >= 0"]),
        (products, ["x >= y", "z >= w", "x*z + y*w < x*w + y*z"]),
        (bisection, ["0 <= x <= 1", "0 <= y <= 1", "x*(1 - x)*y*(1 - y) >= 0.063"]),
        (remainder, ["x >= 0", "y > 0", "x^3 - 3x + 1 > 0", "(x^3 - 3x + 1)*(y^5 + 2y) + x*y <= 0"]),
        (bisection, ["x^4 - x + 1 <= 0"]),
        (bisection, ["x^2 <= 2", "x^3 - 3x >= 2.01"]),
        (squares, ["x^2 + y^2 + z^2 < x*y + y*z + z*x"]),
        (squares, ["x^2 + y^2 + 1 <= x*y"]),
        (squares, ["x^2 + y^2 <= x*y", "x != 0"]),
    ],
)
def test_a_stage_refutes(stage, given):
    assert decided(stage, *given).status == "proved"


@pytest.mark.parametrize("stage", [intervals, linear, products, remainder, bisection, squares])
def test_no_stage_refutes_relations_that_hold_at_one_point(stage):
    answer = decided(stage, "0 <= x <= 1", "0 <= y <= 1", "x*y >= 1", "(x - y)^2 <= 0")
    assert answer is None or answer.status == "refuted"


@pytest.mark.parametrize(
    "given",
    [
        ["a*x + b == 0", "a*y + b == 0", "a != 0", "x > y"],
        ["a*x > 1", "b*x < -1", "a*b >= 0"],
        ["(x - y^3)*(x + z^3) == 0", "x > 0", "y <= 0", "z >= 0"],
        ["x^3 - 2x == 0", "x^4 != 4", "x != 0"],
    ],
)
def test_elimination_and_splits_need_no_open_ended_stage(given, monkeypatch):
    monkeypatch.setattr(conjunctions.Ladder, "_open_ended", lambda *_: [])
    assert decided(ladder, *given).status == "proved"


def test_an_atom_that_confines_its_variables_gives_bisection_a_box(monkeypatch):
    monkeypatch.setattr(conjunctions.Ladder, "_open_ended", lambda self, *state: [self._bisecting(*state)])
    answer = decided(ladder, "x^2 + y^2 <= 1 + x*y", "x^3*y + x - y^3 >= 3")
    assert '"bernstein"' in str(answer.to_document()).replace("'", '"')


def test_no_ball_is_sought_for_an_atom_that_holds_far_along_an_axis(monkeypatch):
    monkeypatch.setattr(conjunctions.Ladder, "_open_ended", lambda self, *state: [self._bisecting(*state)])
    monkeypatch.setattr("sosproofs.search.formulas.squares.PolynomialSearch", None)
    given = "0 <= x <= 1", "y >= 0", "(x*y)^2*(1 - x)^2 + x^4 - x + 1/2 + x*y <= 0"
    assert decided(ladder, *given).status == "proved"


def test_intervals_use_short_bounds_where_those_do():
    text = str(decided(intervals, "x^2 <= 2", "y^2 <= 3", "x*y >= 4"))
    assert "x <= 3/2" in text and "y <= 7/4" in text


@pytest.mark.parametrize(
    ("given", "irrational"),
    [
        (["x^2 + y^2 < 1", "x*y > 0.49"], 0),
        (["x^2 + y^2 == 1", "x > 0.1", "y > 0.1"], 0),
        (["x^2 + y^2 == 3", "x > y > 0"], 1),
        (["x^2 + y^2 == 5", "x*y == 1", "x^3 + z^3 == y"], 3),
    ],
)
def test_descent_finds_an_exact_point(given, irrational):
    answer = decided(descent, *given)
    assert sum(isinstance(value, Root) for value in answer.tower.values()) == irrational


def test_backjumping_skips_the_disjunctions_that_do_not_matter():
    spare = [f"a{i} > 1 or a{i} < -1" for i in range(40)]
    sentence = read_sentence("0 > 0", [*spare, "x > 1 or x < -1", "y > 1 or y < -1", "x^2*y^2 < 1"], {})
    assert len(theorem(sentence, finished(solve(sentence.premises, NEVER))).to_document()["steps"]) < 200


@pytest.mark.parametrize(
    ("low", "high", "simplest"),
    [("-1", "2", "0"), ("0", "1", "1/2"), ("7/5", "3/2", "10/7"), ("-5", "-3", "-4")],
)
def test_the_simplest_fraction_between_two(low, high, simplest):
    assert simplest_between(fmpq(low), fmpq(high)) == fmpq(simplest)


def test_a_task_that_never_ends_does_not_hold_up_the_next(monkeypatch):
    clock = iter(range(1000))
    monkeypatch.setattr(time, "process_time", lambda: next(clock) * FIRST_SECONDS / 4)

    def endless():
        while True:
            yield 0

    assert finished(race([endless(), retried(lambda _: {"x": fmpq(1)}, NEVER)])) == {"x": 1}


def test_the_first_task_gets_its_lead(monkeypatch):
    steps = []
    monkeypatch.setattr(time, "process_time", lambda: len(steps))

    def counted(name):
        while len(steps) < 100:
            steps.append(name)
            yield 0

    finished(race([counted("first"), counted("second")], lead=4))
    assert steps.count("first") == 80


def test_waiting_for_the_processor_uses_no_turn_but_the_deadline_holds(monkeypatch):
    turn, start = Turn(30, Deadline(1000)), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: start + 500)
    turn.check()
    monkeypatch.setattr(time, "monotonic", lambda: start + 1001)
    with pytest.raises(OutOfTime):
        turn.check()


def test_a_variable_may_cancel_from_written_squares():
    given = "(x - y)^2 - (y - x)^2 + x > z", "z > x + w", "w > 0"
    assert decided(lambda conjunction: by_linear_program(conjunction, NEVER), *given).status == "proved"
