import numpy as np
import pytest
from scipy import optimize

from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.linear import cheapest_vertex, maximise


def test_a_vertex_agrees_with_highs_on_degenerate_and_infeasible_programs():
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        height, width = random.integers(1, 12), random.integers(1, 25)
        matrix = random.integers(-2, 3, (height, width)) * (random.random((height, width)) < 0.4)
        matrix = np.vstack([matrix, matrix.sum(axis=0)]).astype(float)
        right = matrix @ (random.integers(-1, 3, width) * (random.random(width) < 0.3))
        prices = random.uniform(1, 5, width)
        found = cheapest_vertex(matrix, right, prices, Deadline())
        known = optimize.linprog(prices, A_eq=matrix, b_eq=right)
        outcomes.add(known.success)
        assert (found is not None) == known.success
        if known.success:
            assert found == pytest.approx(known.x, abs=1e-4)
            assert (found > 0).tolist() == (known.x > 1e-9).tolist()
    assert outcomes == {True, False}


def test_small_weights_are_kept_whatever_the_prices():
    matrix, right = np.array([[1.0, 0, 1], [0, 1, -1]]), np.array([1, 1e-6])
    for unit in (1, 1e6):
        found = cheapest_vertex(matrix, right, unit * np.array([1, 2, 3]), Deadline())
        assert (found > 0).tolist() == [True, True, False]


def test_without_conditions_nothing_is_bought():
    assert cheapest_vertex(np.zeros((0, 2)), np.zeros(0), np.ones(2), Deadline()).tolist() == [0, 0]


def test_a_maximum_is_found_only_if_there_is_one():
    rows, limits = np.array([[1.0, 2], [3, 1]]), np.array([4.0, 7])
    assert maximise(np.ones(2), rows, limits, Deadline()).point == pytest.approx([2, 1], abs=1e-6)
    assert maximise(-np.ones(2), rows, limits, Deadline()) is None


def test_it_keeps_to_the_deadline():
    with pytest.raises(OutOfTime):
        maximise(np.ones(1), np.ones((1, 1)), np.ones(1), Deadline(0))
