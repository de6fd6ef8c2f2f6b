import pickle

import pytest
from flint import fmpq

from sosproofs.kernel.algebra import expand, identical, require_identity
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import (
    ONE,
    ZERO,
    combination,
    constant,
    evaluate,
    nodes,
    power_product,
    substitute,
    total,
    unscaled,
    variable,
    variable_names,
)

x, y, z = map(variable, "xyz")
POINT = {"x": fmpq(2, 3), "y": -5, "z": 7}


def test_equal_graphs_are_one_object():
    assert (x + 2 * y) ** 2 is (x + 2 * y) ** 2
    assert pickle.loads(pickle.dumps((x + y) ** 2)) is (x + y) ** 2


def test_graphs_that_differ_anywhere_are_distinct():
    half, large = fmpq(1, 2), 2**64
    graphs = [
        x + y,
        y + x,
        x - y,
        x * y,
        x * y**2,
        x + 2 * y,
        x + y * half,
        x + y * fmpq(1, 3),
        x + large * y,
    ]
    assert len({id(graph) for graph in [*graphs, x, y, ZERO, ONE]}) == len(graphs) + 4


def test_normal_forms():
    assert total([]) is ZERO and power_product([]) is ONE
    assert x + 0 is x and 1 * x is x and x**1 is x and x**0 is ONE and 0 * x is ZERO and ZERO**0 is ONE
    assert (x * y) * (x * z) is power_product([(x, 2), (y, 1), (z, 1)])
    assert (x**2 * y) ** 3 is x**6 * y**3
    assert (2 * x) * (3 * y) is 6 * (x * y)
    assert constant(2) ** 3 + fmpq(1, 2) is constant(fmpq(17, 2))
    assert -(-(x + y)) is x + y  # noqa: B002
    assert ((x + y) + z).children == (x + y, z)
    assert ((2 * x) ** 2).children == (2 * x,)
    assert [unscaled(e) for e in (ZERO, ONE, 3 * x, x + y)] == [(0, ONE), (1, ONE), (3, x), (1, x + y)]


@pytest.mark.parametrize(
    ("graph", "degree"),
    [(ZERO, 0), (constant(3), 0), (x, 1), (x**2 * y + z, 3), ((x * y + 1) ** 3 * z, 7), (x**4 - x**4, 4)],
)
def test_degree_is_as_written(graph, degree):
    assert graph.degree == degree


@pytest.mark.parametrize("exponent", [-1, 0.5, 2.0, True, fmpq(1, 2)])
def test_an_exponent_is_a_natural_number(exponent):
    with pytest.raises(InvalidProof, match="nonnegative integer"):
        x**exponent


def test_floats_do_not_enter():
    for attempt in (lambda: constant(0.5), lambda: combination([(0.5, x)]), lambda: evaluate(x, {"x": 0.5})):
        with pytest.raises(TypeError):
            attempt()


@pytest.mark.parametrize("name", ["", "a`b", "a\nb", "a\u202eb", "e\u0301"])
def test_a_name_can_be_written_to_a_file(name):
    with pytest.raises(InvalidProof, match="name"):
        variable(name)


def test_evaluation():
    assert evaluate((3 * x - y) ** 2 * z - (1 - x) + (2 + -y), POINT) == 49 * 7 - fmpq(1, 3) + 7
    assert evaluate(ZERO, {}) == 0 and evaluate(ONE, {}) == 1
    with pytest.raises(InvalidProof, match="no value to y"):
        evaluate(x * y, {"x": 0})


def test_substitution_is_simultaneous():
    assert substitute([x**2 - 3 * y, z], {"x": y, "y": x + 1}) == [y**2 - 3 * (x + 1), z]


def test_nodes_come_once_children_first_and_stop_at_opaque_ones():
    inner = x + y
    assert nodes([inner**2, inner, x]) == [x, y, inner, inner**2]
    assert nodes([inner**2 * z], [inner]) == [inner, z, inner**2 * z]
    assert variable_names([inner**2 + 1, z]) == {"x", "y", "z"}


@pytest.mark.parametrize("count", range(1, 10))
def test_no_term_of_a_sum_is_lost(count):
    (expanded,) = expand([combination((k + 1, x**k) for k in range(count))], ["x"])
    assert expanded.to_dict() == {(k,): k + 1 for k in range(count)}


def test_expansion_follows_the_order_of_the_names():
    inner = x - 2 * y
    square, line, zero, one = expand([inner**2 * x * y**3, inner, ZERO, ONE], ["y", "x"])
    assert square.to_dict() == {(3, 3): 1, (4, 2): -4, (5, 1): 4}
    assert line.to_dict() == {(0, 1): 1, (1, 0): -2}
    assert (zero, one) == (0, 1)
    assert expand([constant(5)], [])[0].to_dict() == {(0,): 5}
    with pytest.raises(InvalidProof, match="y is not declared"):
        expand([inner], ["x"])


def test_a_failed_identity_names_a_monomial():
    assert identical((x + y) ** 2, x**2 + 2 * x * y + y**2)
    assert not identical(x, y)
    with pytest.raises(InvalidProof, match=r"coefficient of x\^2\*y is 3 where 0 is needed"):
        require_identity((x + y) ** 3, x**3 + y**3)
    with pytest.raises(InvalidProof, match="coefficient of 1 is 1 where 1/2 is needed"):
        require_identity(x + 1, x + fmpq(1, 2))


def test_opaque_sums_are_not_expanded():
    a, b = (total(variable(f"{letter}{i}") for i in range(40)) for letter in "ab")
    assert identical((a**30 + b) * (a**30 - b), a**60 - b**2, [3 * a**2, b])
    with pytest.raises(InvalidProof, match="opaque"):
        require_identity(a**60, b**60, [a, b])


def test_opaque_sums_can_only_lose_identities():
    assert not identical(x + y, y + x, [x + y])
    assert identical(x * y, y * x, [x * y])
    outer = (x + y) ** 2 + z
    assert identical(outer + (x + y), outer + y + x, [outer])


def test_a_power_is_not_a_multiple():
    assert unscaled(x**2) == (1, x**2)


def test_a_zero_exponent_drops_only_its_own_factor():
    assert power_product([(x, 0), (y, 2)]) is y**2


def test_an_undeclared_variable_is_found_anywhere():
    with pytest.raises(InvalidProof, match="y is not declared"):
        expand([x**2 + y], ["x"])


def test_the_same_graph_is_never_expanded():
    assert identical((x + y + z + 1) ** 9000, (x + y + z + 1) ** 9000)
