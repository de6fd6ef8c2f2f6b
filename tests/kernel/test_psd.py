from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel.independent.second_checker import is_psd

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.psd import eliminate, require_psd

TINY = fmpq(1, 10**40)


def triangle(*rows):
    return [[fmpq(entry) for entry in row] for row in rows]


def accepts(matrix, factor=None):
    try:
        require_psd(matrix, factor)
    except InvalidProof:
        return False
    return True


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], True),
        ([[0]], True),
        ([[-TINY]], False),
        ([[1], [1, 1]], True),
        ([[1], [1, 1 - TINY]], False),
        ([[0], [TINY, 1]], False),
        ([[0], [0, -1]], False),
        ([[0], [0, 2], [0, 2, 2]], True),
        ([[1], [1, 1], [1, 2, 9]], False),
        ([[2], [2, 2], [2, 2, 3]], True),
        ([[1], [-1, 1], [-1, -1, 1]], False),
    ],
)
def test_elimination_is_exact_on_the_boundary(rows, expected):
    assert accepts(triangle(*rows)) == expected


@pytest.mark.parametrize(
    ("rows", "factor", "expected"),
    [
        ([[4], [2, 2]], [[2], [1, 1]], True),
        ([[4], [2, 2 - TINY]], [[2], [1, 1]], False),
        ([["1/4"], ["1/6", "2/9"]], [["1/2"], ["1/3", "1/3"]], True),
        ([["1/4"], ["1/6", "1/5"]], [["1/2"], ["1/3", "1/3"]], False),
        ([[1], [-1, 1]], [[0], [0, 0]], True),
        ([[1], [-1 - TINY, 1]], [[0], [0, 0]], False),
        ([[1], [2, 9]], [[0], [0, 0]], False),
        ([[-1]], [[0]], False),
        ([[-1]], [[1]], False),
        ([[1]], [[2]], False),
    ],
)
def test_a_factor_must_leave_a_dominant_remainder(rows, factor, expected):
    assert accepts(triangle(*rows), triangle(*factor)) == expected


@pytest.mark.parametrize(
    ("rows", "factor", "complaint"),
    [
        ([[1, -4], [0, 1]], None, "row i"),
        ([[1], [1]], None, "row i"),
        ([[1], [0, 1]], [[1, 0], [0, 1]], "row i"),
        ([[1], [0, -1]], [[1]], "differ in order"),
        ([[1]], [[1], [0, 1]], "differ in order"),
    ],
)
def test_only_triangles_of_one_order_are_read(rows, factor, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        require_psd(triangle(*rows), factor and triangle(*factor))


@st.composite
def nearly_singular(draw):
    order = draw(st.integers(1, 4))
    entries = st.builds(Fraction, st.integers(-3, 3), st.integers(1, 3))
    vectors = draw(st.lists(st.lists(entries, min_size=order, max_size=order), max_size=order))
    matrix = [[sum((v[i] * v[j] for v in vectors), Fraction()) for j in range(order)] for i in range(order)]
    i, j = draw(st.integers(0, order - 1)), draw(st.integers(0, order - 1))
    matrix[i][j] = matrix[j][i] = matrix[i][j] + Fraction(draw(st.integers(-1, 1)), 1000)
    return matrix


@settings(max_examples=100)
@given(nearly_singular())
def test_elimination_agrees_with_principal_minors_and_rebuilds_the_matrix(matrix):
    lower = triangle(*([str(entry) for entry in row[: i + 1]] for i, row in enumerate(matrix)))
    assert accepts(lower) == is_psd(matrix)
    if is_psd(matrix):
        squares = list(eliminate(lower))
        assert all(weight > 0 for weight, _ in squares)
        assert lower == [
            [sum(w * v[i] * v[j] for w, v in squares) for j in range(i + 1)] for i in range(len(lower))
        ]
