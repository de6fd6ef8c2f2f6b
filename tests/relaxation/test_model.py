import numpy as np
import pytest
from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.polynomials import quadratic_form
from sosproofs.kernel.psd import require_psd
from sosproofs.relaxation.cone import Block, Role
from sosproofs.relaxation.model import Affine, Constraint, Model, Unbounded
from sosproofs.relaxation.quotient import Quotient
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline

RING = fmpq_mpoly_ctx.get(("x", 1), "deglex")
(X,), ONE = RING.gens(), RING.constant(1)
FREE = Quotient(RING, [], Group({(0,): ()}), Deadline())
LINE = Affine.unknown({"slope": X, "height": ONE})


def sum_of_squares(polynomial):
    return Constraint(polynomial, [Block.of(Role.SQUARES, (), ONE, np.array([[0], [1]], np.int16))], FREE)


def separation():
    """A line between the parabolas −x² and x² + 2."""
    return [
        sum_of_squares(Affine(X**2, LINE.parts)),
        sum_of_squares(Affine(X**2 + 2, LINE.map(lambda part: -part).parts)),
    ]


@pytest.mark.parametrize("goal", [None, fmpq(1, 3), fmpq(2)])
def test_each_constraint_gets_exact_gram_matrices_of_its_own(goal):
    constraints = separation()
    found = Model(constraints, {"slope": fmpq(1)}, Deadline()).solve(goal)
    assert goal is None or found.values["slope"] == goal
    for constraint, terms in zip(constraints, found.terms, strict=True):
        assert sum(quadratic_form(t.basis, t.gram) for t in terms) == constraint.polynomial.at(found.values)
        for term in terms:
            require_psd(term.gram)


def test_the_moments_show_where_each_constraint_is_tight():
    model = Model(separation(), {"slope": fmpq(1)}, Deadline())
    optimum = model.optimum()
    assert abs(optimum.value - 2) <= optimum.error < fmpq(1, 10**4)
    assert [moments(X) / moments(ONE) for moments in optimum.moments] == pytest.approx([-1, 1], abs=1e-3)
    assert model.solve(fmpq(21, 10)) is None


def test_a_constraint_without_blocks_is_an_equation():
    through = Constraint(Affine(-ONE / 2, LINE.map(lambda part: part.compose(ONE)).parts), [], FREE)
    assert LINE.at(Model([*separation(), through], {}, Deadline()).solve().values)(fmpq(1)) == fmpq(1, 2)


def test_an_unbounded_objective():
    with pytest.raises(Unbounded):
        Model(separation()[:1], {"height": fmpq(1)}, Deadline()).optimum()
