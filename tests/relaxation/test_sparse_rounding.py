"""A sparse relaxation, solved and rounded, gives a fact that the kernel accepts for its bound."""

import pytest
from flint import fmpq

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import constant, variable
from sosproofs.kernel.sparse import expand_sparse
from sosproofs.kernel.statement import Relation, Statement, require_proof
from sosproofs.relaxation.sparse.polishing import with_margin
from sosproofs.relaxation.sparse.problem import Constraint, SparseProblem
from sosproofs.relaxation.sparse.program import Block, Relaxation
from sosproofs.relaxation.sparse.rounding import Floating, rounded
from sosproofs.sdp import Deadline, solve

NAMES = "xyz"
x, y, z = map(variable, NAMES)
LINEAR = Block((), [(), (0,), (1,), (2,)])


def problem_of(f, inequalities=(), equalities=()):
    sides = [list(map(Constraint, side, expand_sparse(side, NAMES))) for side in (inequalities, equalities)]
    return SparseProblem([x, y, z], expand_sparse([f], NAMES)[0], *sides)


def solved(relaxation):
    grams = relaxation.grams(solve(relaxation.program(), solver="clarabel"))
    return with_margin(Floating.of(relaxation, grams), 1e-6, Deadline())


@pytest.mark.parametrize(
    ("f", "inequalities", "equalities", "blocks", "shifts", "least"),
    [
        (x * y + y * z + x * z, [], [x**2 - 1, 3 * y**2 - 3, 1 - z**2], [LINEAR], [], -1.5),
        (x + y + z, [], [x**2 + y**2 + z**2 - 3], [LINEAR], [(0, ())], -3),
        (x + y + z, [3 - x**2 - y**2 - z**2], [], [LINEAR, Block((0,), [()])], [], -3),
        (x**3 - 3 * x, [x], [], [Block((), [(), (0,)]), Block((0,), [(), (0,)])], [], -2),
        (x**3 - 3 * x, [x + 1], [], [Block((), [(), (0,)]), Block((0,), [(), (0,)])], [], -2),
    ],
)
def test_the_kernel_accepts_a_bound_near_the_relaxations(f, inequalities, equalities, blocks, shifts, least):
    relaxation = Relaxation(problem_of(f, inequalities, equalities), blocks, shifts)
    exact = rounded(solved(relaxation).projected())
    assert least - 1e-3 < float(exact.bound) < least
    given = [Relation(g, ">=", constant(0)) for g in inequalities]
    given += [Relation(e, "==", constant(0)) for e in equalities]
    require_proof(Statement(Relation(f, ">=", constant(exact.bound)), tuple(given)), exact.fact())


def test_matrices_for_a_false_bound_give_no_fact():
    relaxation = Relaxation(problem_of(x**2 - 2 * x), [Block((), [(), (0,)])])
    with pytest.raises(InvalidProof):
        rounded(solved(relaxation), fmpq(-1, 2), margin=1e-3).fact()
