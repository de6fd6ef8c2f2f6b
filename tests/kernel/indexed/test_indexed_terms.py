"""Terms, substitution and the normal form, against sums that are written out by a separate evaluator."""

import random
from itertools import pairwise, permutations, product
from math import prod
from zlib import crc32

import pytest
from flint import fmpq

from sosproofs.kernel import budget
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, constant, evaluate, variable
from sosproofs.kernel.indexed import normal as forms
from sosproofs.kernel.indexed.instances import Instance
from sosproofs.kernel.indexed.normal import normal, require_identity
from sosproofs.kernel.indexed.numbering import ordered
from sosproofs.kernel.indexed.terms import (
    bracket,
    entry,
    free,
    named,
    over,
    reciprocal,
    rename,
    size,
    substitute,
)

i, j, h, k, p = INDICES = "i:n", "j:n", "h:n", "k:m", "p:m"


def x(index):
    return entry("x", [index])


def a(*indices):
    return entry("A", indices)


def number(name, place):
    return fmpq(crc32(repr((name, tuple(place))).encode()) % 19 - 9)


def value(node, sizes, at, arrays=number):
    if node.kind in ("over", "mean"):
        count = sizes[node.name[-1]]
        total = sum(value(node.children[0], sizes, at | {node.name: v}, arrays) for v in range(1, count + 1))
        return total * fmpq(1, count if node.kind == "mean" else 1)
    parts = [value(child, sizes, at, arrays) for child in node.children]
    return {
        "sum": lambda: sum((w * part for w, part in zip(node.numbers, parts)), fmpq(0)),
        "product": lambda: prod((part**e for e, part in zip(node.numbers, parts)), start=fmpq(1)),
        "named": lambda: parts[0],
        "variable": lambda: arrays(node.name, [at[index] for index in node.numbers]),
        "bracket": lambda: fmpq(int((at[node.numbers[0]] == at[node.numbers[1]]) == (node.name == "=="))),
        "size": lambda: fmpq(sizes[node.name]),
        "reciprocal": lambda: fmpq(1, sizes[node.name]),
    }[node.kind]()


def atom_value(atom, sizes, at):
    if atom.kind == "size":
        return fmpq(sizes[atom.name])
    if atom.kind == "bracket":
        return fmpq(int(at[atom.indices[0]] == at[atom.indices[1]]))
    factors = atom.factors or [(atom.name, atom.indices, 1)]
    choices = product(*(range(1, sizes[index[-1]] + 1) for index in atom.bound))
    places = (at | dict(zip(atom.bound, choice)) for choice in choices)
    return sum(prod(number(name, [p[i] for i in own]) ** e for name, own, e in factors) for p in places)


def random_term(rng, depth):
    first, second, other = rng.choice([i, j, h]), rng.choice([i, j, h]), rng.choice([k, p])
    if not depth:
        brackets = [bracket(first, rng.choice(["==", "!="]), second)] * 3
        entries = [x(first), x(second), a(first, other), entry("B", [first, second]), variable("t")]
        return rng.choice([*entries, *brackets, bracket(k, "==", p), size("m"), reciprocal("n"), constant(2)])
    left, right = random_term(rng, depth - 1), random_term(rng, rng.randrange(depth))
    sums = [over([first], left * right), over([other], left), over([first], left, "mean")]
    return rng.choice([left - 3 * right, left * right, left**2, named("F", [first], left), *sums])


def samples(count):
    rng = random.Random(0)
    for _ in range(count):
        sizes = {"n": rng.choice([1, 2, 2, 3]), "m": rng.choice([1, 2])}
        yield rng, random_term(rng, 4), sizes, {index: rng.randint(1, sizes[index[-1]]) for index in INDICES}


def test_the_normal_form_and_an_instance_have_the_value_of_the_term():
    for _, term, sizes, at in samples(200):
        parts = (c * prod(atom_value(t, sizes, at) ** e for t, e in m) for m, c in normal(term).items())
        written = Instance(sizes, lambda array, place: constant(number(array[0], place))).write(term, at)
        assert sum(parts) == value(term, sizes, at) == evaluate(written, {})


def test_substitution_captures_nothing():
    for rng, term, sizes, at in samples(100):
        image, places = random_term(rng, 2), {rng.choice([i, j]): rng.choice([i, j])}

        def arrays(name, place, image=image, sizes=sizes, at=at):
            return value(image, sizes, at | {h: place[0]}) if name == "x" else number(name, place)

        moved = at | {old: at[new] for old, new in places.items()}
        assert value(substitute(term, {x(h): image}, places, {}), sizes, at) == value(
            term, sizes, moved, arrays
        )
        assert forms.renamed(normal(term), places) == normal(rename(term, places))


def test_a_size_is_renamed_with_its_indices():
    term = over([i], x(i) * size("n")) * reciprocal("n") + x(j)
    assert substitute(term, {}, {i: k, j: p}, {"n": "m"}) is over([k], x(k) * size("m")) * reciprocal(
        "m"
    ) + x(p)


def test_putting_j_for_i_does_not_capture_it():
    assert normal(rename(over([j], x(i) * x(j)), {i: j})) == normal(x(j) * over([h], x(h)))


def test_one_index_is_renamed_while_another_stays():
    assert rename(a(i, j), {i: i, j: h}) is a(i, h)


def test_entries_that_come_to_coincide_inside_a_sum_are_both_kept():
    assert normal(over([j], bracket(i, "==", j) * over([k], a(i, k) * a(j, k)))) == normal(
        over([k], a(i, k) ** 2)
    )


def test_each_copy_of_an_inner_sum_has_its_own_index():
    squared = normal(over([i], over([k], a(i, k)) ** 2))
    assert squared == normal(over([i, k, p], a(i, k) * a(i, p))) != normal(over([i, k], a(i, k) ** 2))


def test_free_indices_may_coincide():
    others = over([h], bracket(h, "!=", i) * bracket(h, "!=", j))
    assert normal(others) == normal(size("n") - 2 + bracket(i, "==", j))


def test_a_chain_of_brackets_has_one_form_in_any_order():
    chain = [bracket(h, "==", i), bracket(i, "==", j), x(j)]
    for order in permutations(chain):
        assert normal(prod(order)) == normal(bracket(h, "==", i) * bracket(h, "==", j) * x(h))


def test_brackets_identify_their_indices():
    both = bracket(i, "==", j) * bracket(j, "==", h)
    assert normal(both * x(i)) == normal(bracket(h, "==", j) * bracket(h, "==", i) ** 3 * x(j))
    assert (
        normal(bracket(i, "==", i) * size("n") * reciprocal("n"))
        == normal(ONE)
        == forms.raised(normal(x(i) + 2), 0)
    )


@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1), (1, 2), (2, 3), (3, 0)],
        [(0, 1), (1, 0), (1, 2), (2, 3)],
        [(0, 1), (0, 2), (0, 3), (3, 3)],
        [(0, 1), (1, 0), (0, 2), (1, 3)],
    ],
)
def test_the_order_of_summation_does_not_matter(edges):
    names = [i, j, h, "g:n"]
    body = prod(a(names[u], names[v]) for u, v in edges)
    assert len({frozenset(normal(over(order, body)).items()) for order in permutations(names)}) == 1


def test_two_sums_are_exchanged():
    assert normal(over([i, j], a(i, j))) == normal(over([j, i], a(i, j)))


def test_indices_that_look_alike_but_are_not_symmetric_are_still_numbered_in_one_way():
    # Every index meets the hub and two others, but some lie on a cycle of two and some on one of three.
    names, rng = [f"i{place}:n" for place in range(5)], random.Random(0)
    edges = [(0, 1), (1, 0), (2, 3), (3, 4), (4, 2)]
    body = prod(a(names[u], names[v]) * entry("B", [h, names[u]]) for u, v in edges)
    assert len({frozenset(normal(over(rng.sample([h, *names], 6), body)).items()) for _ in range(12)}) == 1


def test_a_long_path_is_numbered_without_trying_orders(monkeypatch):
    monkeypatch.setattr(budget, "BASE_OPERATIONS", 2_000_000)
    names = [f"i{place}:n" for place in range(20)]
    factors = [("A", edge, 1) for edge in pairwise(names)]
    with budget.metered(0):
        assert ordered(names, factors) == ordered(names[::-1], factors)


def test_a_high_power_of_an_inner_sum_is_within_reach_up_to_a_limit():
    inner = over([i], a(i, k) * x(i))
    (((atom, _),),) = normal(over([k], inner**8))
    assert len(atom.bound) == 9
    with pytest.raises(TooLarge, match="links more"):
        normal(over([k], inner**40))
    with pytest.raises(TooLarge, match="exponent"):
        normal((size("n") + 1) ** 10**9)


def test_a_failed_identity_names_a_monomial():
    with pytest.raises(InvalidProof, match=r"coefficient of x\[i:n\]\^2 is 2 where 3 is needed"):
        require_identity(2 * x(i) ** 2 + 1, 3 * x(i) ** 2 + 1)
    with pytest.raises(InvalidProof, match="coefficient of 1 is 0 where 1 is needed"):
        require_identity(x(i), ONE)
    with pytest.raises(InvalidProof, match=r"coefficient of \[i:n==j:n\] is 1 where 0 is needed"):
        require_identity(bracket(i, "==", j), x(i))


def test_free_indices():
    assert free(over([i], a(i, k)) * bracket(j, "==", h)) == {k, j, h}
    assert free(entry(i, [i])) == free(a(*[i] * 16)) == {i}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bracket(i, "==", k), "one range"),
        (lambda: bracket(k, "==", i), "one range"),
        (lambda: bracket(i, "<", j), "== or !="),
        (lambda: rename(x(i), {i: k}), "another range"),
        (lambda: rename(x(k), {k: i}), "another range"),
        (lambda: x("#0:n"), "a letter and a range"),
        (lambda: a(i, "#0:n"), "a letter and a range"),
        (lambda: x("i"), "a letter and a range"),
        (lambda: a(*[i] * 17), "limit of 16"),
        (lambda: size("`x`[]"), "short word"),
        (lambda: over([i], ONE, "product"), "only sums"),
        (lambda: substitute(ONE, {a(i, i): ONE}, {}, {}), "distinct"),
        (lambda: substitute(ONE, {size("n"): ONE}, {}, {}), "only a variable"),
        (lambda: substitute(ONE, {x(i): ONE, x(j): ONE}, {}, {}), "two images"),
    ],
)
def test_ill_formed_terms_are_refused(make, cause):
    with pytest.raises(InvalidProof, match=cause):
        make()
