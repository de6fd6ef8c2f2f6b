import pytest

from sosproofs.relaxation.problem import Problem
from sosproofs.sdp import Deadline
from sosproofs.search.points.minima import Minima, Refuted
from sosproofs.syntax.reading import read_sentence


def test_descents_refute_a_claim_that_is_unbounded_on_its_equalities():
    given = ["w^2 == w", "w*(x - y) == 0", "x*z == 1 + y"]
    statement = read_sentence("x^3 + y*w + z^2 + 20 >= 0", given, {}).plain
    with pytest.raises(Refuted) as found:
        Minima(Problem.of(statement), Deadline()).descend_at_random(20)
    assert not statement.claim.holds_at(found.value.point)
