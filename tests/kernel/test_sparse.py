import random
from fractions import Fraction
from itertools import pairwise

import pytest
from flint import fmpq
from kernel.independent import second_checker

from sosproofs.kernel import algebra, budget, sizes
from sosproofs.kernel.algebra import expand, identical, require_identity
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, combination, declared, fold, power_product, total, variable
from sosproofs.kernel.sparse import expand_sparse, product, weighted_sum

NAMES = ["x", "y", "z"]
x, y, z = map(variable, NAMES)
MANY = [variable(f"x{i}") for i in range(sizes.MAX_GENERATORS + 1)]


def random_graphs(seed):
    """Graphs that share parts and have terms that cancel. The earlier ones are parts of the later."""
    rng, graphs = random.Random(seed), [x, y, z, ONE, ZERO]
    while len(graphs) < 12:
        parts = rng.choices(graphs, k=rng.randint(1, 4))
        if rng.random() < 0.5:
            weights = [1, -1, 2, fmpq(-1, 2), fmpq(3**170, 7)]
            graph = combination((rng.choice(weights), part) for part in parts)
        else:
            graph = power_product((part, rng.randint(1, 3)) for part in parts)
        if graph.degree <= 8:
            graphs.append(graph)
    return graphs


def as_tuples(node, parts):
    if node.kind == "variable":
        return "name", node.name
    if node.kind == "product":
        return "*", tuple(zip(node.numbers, parts))
    return "+", tuple(zip([Fraction(str(number)) for number in node.numbers], parts))


@pytest.mark.parametrize("seed", range(0, 60, 20))
def test_three_expansions_agree(seed):
    places = {repr(("name", name)): index for index, name in enumerate(NAMES)}
    for graphs in map(random_graphs, range(seed, seed + 20)):
        for sparse, dense, graph in zip(
            expand_sparse(graphs, NAMES), expand(graphs, NAMES), fold(graphs, as_tuples), strict=True
        ):
            assert sparse == {(0,) * a + (1,) * b + (2,) * c: value for (a, b, c), value in dense.terms()}
            terms = second_checker.expanded(graph).items()
            assert sparse == {tuple(map(places.get, m)): fmpq(str(value)) for m, value in terms if value}


def complaint(*arguments):
    try:
        return require_identity(*arguments)
    except InvalidProof as error:
        return str(error)


def test_both_ways_give_the_same_verdict_in_the_same_words(monkeypatch):
    cases = []
    for *_, f, g, h in map(random_graphs, range(30)):
        cases += [(f * (g + h), h * f + f * g, held) for held in ([], [f], [g + h])] + [
            (g, h, []),
            (f, h, [f]),
        ]
    by_flint = [complaint(*case) for case in cases]
    monkeypatch.setattr(algebra, "affords_flint", lambda *_: False)
    assert [complaint(*case) for case in cases] == by_flint
    assert 30 < by_flint.count(None) < len(cases) - 30


def test_sparse_arithmetic_is_charged_no_more_than_was_estimated():
    """So choosing it never costs a file more than FLINT would have."""
    for graphs in map(random_graphs, range(100)):
        estimate = sizes._estimate(*declared(graphs, NAMES))
        with budget.metered(0) as walking:
            declared(graphs, NAMES)
        with budget.metered(0) as meter:
            expand_sparse(graphs, NAMES)
        assert meter.spent - walking.spent <= estimate.sparse


def test_arithmetic_leaves_no_zero_and_its_arguments_alone():
    plus, minus = expand_sparse([x + y, x - y], NAMES)
    assert product(plus, minus) == {(0, 0): 1, (1, 1): -1}
    assert weighted_sum(iter([(2, plus), (fmpq(-2), minus), (0, plus)])) == {(1,): 4}
    assert [plus, minus] == [{(0,): 1, (1,): 1}, {(0,): 1, (1,): -1}]
    with pytest.raises(InvalidProof, match="z is not declared"):
        expand_sparse([x + z], "xy")


def test_an_identity_in_many_variables_costs_in_proportion():
    def cost(count):
        pairs = list(pairwise(MANY[:count]))
        squares = total((a - b) ** 2 for a, b in pairs)
        terms = total(term for a, b in pairs for term in (a**2, -2 * a * b, b**2))
        with budget.metered(0) as meter:
            assert identical(squares, terms)
        assert (
            complaint(squares, terms + MANY[7] * MANY[9]) == "the coefficient of x7*x9 is 0 where 1 is needed"
        )
        return meter.spent

    assert cost(len(MANY)) < 10.5 * cost(200)


@pytest.mark.parametrize(
    "hopeless",
    [
        lambda: total(MANY[:1000]) ** 8,
        lambda: total(MANY) ** 2,
        lambda: total(MANY) * (x * y) ** 4000,
        lambda: total(MANY) * (x * 3**200_000 + y),
    ],
    ids=["power", "square", "long monomials", "long numbers"],
)
def test_a_hopeless_expansion_is_refused_early(hopeless):
    graph = hopeless()
    with budget.metered(10**9) as meter, pytest.raises(TooLarge, match=r"limit of [0-9,]+ operations"):
        identical(graph, x)
    assert meter.spent < 2 * budget.BASE_OPERATIONS
