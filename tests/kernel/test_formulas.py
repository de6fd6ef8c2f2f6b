import pickle

import pytest
from kernel.sentences import x, y, z

from sosproofs.kernel import formulas
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, constant
from sosproofs.kernel.formulas import (
    FALSE,
    TRUE,
    Nonzero,
    compare,
    conjuncts,
    connect,
    disjunction,
    nonzero,
    polynomials_of,
    relations,
    substituted,
    within,
)
from sosproofs.kernel.rules import Hypothesis

A, B, C = compare(x, ">=", ZERO), compare(y, "==", ZERO), compare(z, ">", ZERO)
a, b, c = Hypothesis(x, False), Hypothesis(y, True), (Hypothesis(z, False), Nonzero(z))
not_a, not_b = (Hypothesis(-x, False), Nonzero(x)), Nonzero(y)


@pytest.mark.parametrize(
    ("formula", "if_true", "if_false"),
    [
        (A, (a,), not_a),
        (B, (b,), (not_b,)),
        (C, c, (Hypothesis(-z, False),)),
        (compare(ZERO, "<", z), c, (Hypothesis(-z, False),)),
        (compare(y, "!=", ZERO), (not_b,), (b,)),
        (connect("and", [A, B, A]), (a, b), (disjunction([not_a, [not_b], not_a]),)),
        (connect("or", [A, B]), (disjunction([[a], [b]]),), (*not_a, not_b)),
        (connect("->", [A, B]), (disjunction([not_a, [b]]),), (a, not_b)),
        (TRUE, (), (disjunction([]),)),
        (FALSE, (disjunction([]),), ()),
    ],
)
def test_conjuncts(formula, if_true, if_false):
    assert (conjuncts(formula), conjuncts(formula, False)) == (if_true, if_false)


def test_nonzero_goes_down_to_the_written_factors():
    assert nonzero(-2 * (3 * x) ** 2 * (y + z) * (2 * x * y) ** 3) == tuple(map(Nonzero, [x, y + z, y]))
    assert nonzero(constant(3)) == nonzero(ONE) == ()
    assert nonzero(ZERO) == (Nonzero(ZERO),)


@pytest.mark.parametrize(("operator", "count"), [("not", 0), ("not", 2), ("->", 1), ("->", 3), ("xor", 2)])
def test_connectives_have_their_number_of_parts(operator, count):
    with pytest.raises(InvalidProof, match="no such connective"):
        connect(operator, [A] * count)


def test_equal_formulas_are_one_object():
    assert connect("and", [A]) is connect("or", [A]) is A
    for shared in (connect("or", [A, B]), disjunction([[a, a], [b]])):
        assert pickle.loads(pickle.dumps(shared)) is shared
    assert disjunction([[a, a], [b]]).cases == ((a,), (b,))


def test_shared_parts_are_met_once_down_to_the_limit():
    formula = connect("or", [A, B])
    for level in range(formulas.MAX_FORMULA_DEPTH - 1):
        formula = connect("or" if level % 2 else "and", [formula, C, formula])
    assert relations([formula]) == [A, B, C] and relations([C, B, A]) == [C, B, A]
    assert polynomials_of(conjuncts(formula)) == [x, y, z, z]
    assert len(substituted(list(conjuncts(formula, False)), {"x": y})) == 1
    with pytest.raises(TooLarge, match="100 levels"):
        connect("not", [formula])


def test_substitution():
    inner = disjunction([[a, Nonzero(x)], [b]])
    outer = disjunction([[inner], [not_b]])
    assert within([outer, a]) == [a, Nonzero(x), b, inner, not_b, outer]
    moved = disjunction([[Hypothesis(y * z, False), not_b, Nonzero(z)], [Hypothesis(ONE, True)]])
    assert substituted([outer, not_b], {"x": y * z, "y": ONE}) == [(disjunction([[moved], []]),), ()]
