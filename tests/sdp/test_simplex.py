import numpy as np
import pytest
from scipy import optimize

from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.simplex import cheapest_vertex


def test_it_agrees_with_highs_on_degenerate_and_infeasible_programs():
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(60):
        height, width = random.integers(1, 12), random.integers(1, 25)
        matrix = random.integers(-2, 3, (height, width)) * (random.random((height, width)) < 0.4)
        matrix = np.vstack([matrix, matrix.sum(axis=0)]).astype(float)
        right = matrix @ (random.integers(-1, 3, width) * (random.random(width) < 0.3))
        prices = random.uniform(1, 5, width)
        found, known = (
            cheapest_vertex(matrix, right, prices, Deadline()),
            optimize.linprog(prices, A_eq=matrix, b_eq=right),
        )
        outcomes.add(known.success)
        assert found == pytest.approx(known.x, abs=1e-7) if known.success else found is None
    assert outcomes == {True, False}


def test_without_conditions_nothing_is_bought():
    assert cheapest_vertex(np.zeros((0, 2)), np.zeros(0), np.ones(2), Deadline()).tolist() == [0, 0]


def test_it_keeps_to_the_deadline():
    with pytest.raises(OutOfTime):
        cheapest_vertex(np.ones((1, 1)), np.ones(1), np.ones(1), Deadline(0))
