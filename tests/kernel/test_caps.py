"""Each premise of the cap theorem, broken alone, on the identity dictionary in the plane."""

import pickle
import random
from dataclasses import replace

import pytest
from flint import fmpq, fmpq_mat

from sosproofs.kernel.caps import (
    Assumption,
    Cap,
    CapCertificate,
    Counter,
    Forms,
    SignedAssumption,
    Squares,
    lower_triangle,
    require_caps,
    require_single,
)
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.psd import require_psd

TINY = fmpq(1, 10**20)


def vector(*entries):
    return [fmpq(entry) for entry in entries]


def triangle(*rows):
    return [vector(*row) for row in rows]


def outer(*entries):
    row = fmpq_mat([vector(*entries)])
    return row.transpose() * row


def cap(*, mirrored):
    step = -1 if mirrored else 1
    gram = outer(*["1/31", 0, "-30/31"][::step]) / 2 + outer(1, 0, 1) * fmpq(221, 1183952)
    squares = Squares(fmpq(9, 112), lower_triangle(gram))
    return Cap(vector(3, 0)[::step], fmpq(1, 31), vector("1/2", 0, "-1/2")[::step], squares)


ASSUMPTION = Assumption(
    triangle([1], [0, "1/10"], ["1/10", 0, 1]), triangle([1], [0, 1]), fmpq(4, 5), fmpq(0)
)
NOTHING = triangle([0], [0, 0], [0, 0, 0])
VALID = CapCertificate(
    assumption=ASSUMPTION,
    epsilon=fmpq(1, 31),
    inverse=triangle(["80/99"], [0, 8], ["-8/99", 0, "80/99"]),
    inverse_factor=None,
    floor=fmpq(135, 308),
    cover=Squares(fmpq(9, 28), NOTHING),
    caps=[cap(mirrored=False), cap(mirrored=True)],
    counters=[Counter(vector("31/30", 0, 0)[::step], fmpq(31, 30)) for step in (1, -1)],
)


def with_cap(**changes):
    return replace(VALID, caps=[VALID.caps[0], replace(VALID.caps[1], **changes)])


def with_counter(form, multiplier):
    return replace(VALID, counters=[VALID.counters[0], Counter(vector(*form), fmpq(multiplier))])


def with_assumption(**changes):
    return replace(VALID, assumption=replace(ASSUMPTION, **changes))


def test_the_worked_example_is_accepted():
    require_caps(VALID)
    require_caps(pickle.loads(pickle.dumps(VALID)))
    require_caps(replace(VALID, counters=[], epsilon=fmpq(1, 2), inverse_factor=NOTHING))
    require_caps(with_counter([0, 0, "5/4"], "5/4"))


def test_a_radius_that_is_too_small_has_a_witness_and_is_rejected():
    forms, epsilon, own = Forms(2), fmpq(1, 32), VALID.caps[1]
    region = forms.norm**2 - forms.quartic(VALID.inverse)
    assert region == fmpq(19, 99) * forms.norm**2 - fmpq(56, 9) * forms.basis[1] ** 2
    assert region(*vector(9, 50)) >= 0 and fmpq(50**2, 50**2 + 9**2) < 1 - epsilon
    inside = forms.correlation(own.atom) - (1 - epsilon) * forms.norm
    form = forms.quadratic(own.selector) * inside - own.squares.multiplier * region
    gram = triangle([form[4, 0]], [0, 0], [form[2, 2] / 2, 0, form[0, 4]])
    with pytest.raises(InvalidProof, match="cap 1: the matrix is not positive semidefinite"):
        require_caps(with_cap(epsilon=epsilon, squares=replace(own.squares, gram=gram)))


def test_the_forms_are_the_stated_ones():
    forms = Forms(2)
    assert forms.norm(*vector(2, 3)) == 13
    assert forms.quadratic(vector(1, 10, 100))(*vector(2, 3)) == 4 + 60 + 900
    assert forms.correlation(vector(3, 4))(*vector(2, 3)) == fmpq(18**2, 25)
    assert forms.quartic(lower_triangle(outer(1, 10, 100)))(*vector(2, 3)) == 964**2
    assert forms.matrix(forms.quadratic(vector(1, 10, 100))) == triangle([1], [5, 100])
    assert forms.row(forms.quadratic(vector(1, 10, 100))) == fmpq_mat([[1, 10, 100]])
    assert Forms(1).pairs == [(0, 0)]


def test_the_bound_is_the_stated_one():
    assumption = Assumption(triangle([1], [2, 3], [4, 5, 6]), triangle([2], [3, 7]), fmpq(1, 2), fmpq(10))
    pairings = fmpq_mat([[8, 12, 18], [12, 23, 42], [18, 42, 98]])
    assert assumption.bound == (fmpq_mat([[1, 2, 4], [2, 3, 5], [4, 5, 6]]) + pairings * 10) * 2


@pytest.mark.parametrize(
    ("certificate", "complaint"),
    [
        (with_assumption(strength=fmpq(0)), "κ > 0"),
        (with_assumption(strength=fmpq(-4, 5)), "κ > 0"),
        (with_assumption(allowance=-TINY), "η ≥ 0"),
        (with_assumption(allowance=TINY), "C − CHC"),
        (with_assumption(strength=fmpq(4, 5) - TINY), "C − CHC"),
        (with_assumption(moments=triangle([1], [0, 1])), "the moments must"),
        (with_assumption(covariance=triangle([1, 0], [0, 1])), "the covariance must"),
        (with_assumption(covariance=[]), "one feature"),
        (replace(VALID, inverse_factor=triangle([1], [0, 0], [0, 0, 0])), "C − CHC"),
        (replace(VALID, inverse=triangle([1], [0, 1])), "the inverse must"),
        (replace(VALID, epsilon=fmpq(1)), "less than 1"),
        (replace(VALID, epsilon=fmpq(1, 32)), "radius"),
        (replace(VALID, caps=[], counters=[]), "between 1 and 3"),
        (replace(VALID, caps=VALID.caps * 2, counters=[]), "between 1 and 3"),
        (replace(VALID, caps=VALID.caps[:1], counters=[]), "the cover"),
        (replace(VALID, counters=VALID.counters[:1]), "one counter"),
        (replace(VALID, floor=fmpq(0)), "floor must be positive"),
        (replace(VALID, floor=VALID.floor + TINY), "the cover: the Gram matrix"),
        (replace(VALID, cover=Squares(-TINY, NOTHING)), "the cover: the multiplier"),
        (replace(VALID, cover=Squares(fmpq(9, 28), triangle([0], [0, 2], [-1, 0, 0]))), "semidefinite"),
        (replace(VALID, cover=Squares(fmpq(9, 28), NOTHING, triangle([1], [0, 0], [0, 0, 0]))), "dominant"),
        (with_cap(epsilon=-TINY), "cap 1: its radius"),
        (with_cap(epsilon=fmpq(1, 32)), "cap 1: the Gram matrix"),
        (with_cap(atom=vector(0, 0)), "not all 0"),
        (with_cap(atom=vector(0, 1, 0)), "2 entries"),
        (with_cap(atom=vector(1)), "2 entries"),
        (with_cap(selector=vector("-1/2", 0)), "3 coefficients"),
        (with_cap(atom=vector(1, 4)), "rules out"),
        (with_cap(atom=vector(TINY, 1)), "cap 1: the Gram matrix"),
        (with_cap(selector=vector("-1/2", 0, "1/2", 0)), "3 coefficients"),
        (with_cap(squares=replace(VALID.caps[1].squares, multiplier=-TINY)), "cap 1: the multiplier"),
        (with_counter([1, 0, 1], -TINY), "counter 1: the multiplier"),
        (with_counter([0, 0, fmpq(31, 30) - TINY], "31/30"), "counter 1: the matrix"),
        (with_counter([0, TINY, "31/30"], "31/30"), "counter 1: the matrix"),
        (with_counter([1, 0, 1], 0), "room for two"),
    ],
)
def test_each_premise_is_checked(certificate, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        require_caps(certificate)


def test_a_cap_with_room_for_exactly_two_is_not_single():
    one = triangle([1])
    line = CapCertificate(
        assumption=Assumption(triangle([2]), one, fmpq(1), fmpq(0)),
        epsilon=fmpq(0),
        inverse=triangle([0]),
        inverse_factor=None,
        floor=fmpq(1),
        cover=Squares(fmpq(0), triangle([0])),
        caps=[Cap(vector(1), fmpq(0), vector(1), Squares(fmpq(0), triangle([0])))],
    )
    require_caps(line)
    narrower = replace(line.assumption, moments=triangle([2 - TINY]))
    require_caps(replace(line, assumption=narrower, counters=[Counter(vector(1), fmpq(0))]))
    with pytest.raises(InvalidProof, match="room for two"):
        require_caps(replace(line, counters=[Counter(vector(1), fmpq(0))]))


def test_long_numbers_and_many_features_are_refused():
    with pytest.raises(TooLarge, match="limit"):
        require_caps(replace(VALID, floor=fmpq(1, 10**9000)))
    with pytest.raises(TooLarge, match="limit"):
        Forms(21)
    with pytest.raises(TooLarge, match="bits"):
        require_caps(with_cap(atom=vector(2**20_000, 1)))


def test_a_learned_atom_may_lie_on_the_edge_of_the_region_and_not_beyond():
    def line(inverse):
        assumption = Assumption(triangle([1 / inverse]), triangle([1]), fmpq(1), fmpq(0))
        zero = Squares(fmpq(0), triangle([0]))
        caps = [Cap(vector(1), fmpq(0), vector(1), zero)]
        return CapCertificate(assumption, fmpq(0), triangle([inverse]), None, fmpq(1), zero, caps)

    require_caps(line(fmpq(1)))
    with pytest.raises(InvalidProof, match="rules out"):
        require_caps(line(1 + TINY))


def test_the_signed_matrices_are_the_stated_ones():
    assumption = SignedAssumption(
        triangle([1], [2, 3], [4, 5, -6]), triangle([2], [3, 7]), fmpq(1, 2), fmpq(10), fmpq(3)
    )
    moments = fmpq_mat([[1, 2, 4], [2, 3, 5], [4, 5, -6]])
    square = moments * fmpq_mat([[1, 0, 0], [0, 2, 0], [0, 0, 1]]) * moments
    error = 9 * square + 10 * fmpq_mat([[8, 12, 18], [12, 23, 42], [18, 42, 98]])
    assert assumption.error == error and assumption.bound == 8 * (square + error)
    room = 12 * (square + error - moments * outer(1, 2, 3) * moments * fmpq(9, 16))
    assert assumption.room(fmpq_mat([vector(1, 2, 3)]), fmpq(1, 4)) == room
    assert pickle.loads(pickle.dumps(assumption)).bound == assumption.bound


def test_a_signed_cap_is_single_only_while_it_is_narrow():
    assumption = SignedAssumption(triangle([1], [0, 0], [0, 0, -1]), triangle([1], [0, 1]), *vector(1, 0, 0))

    def single(epsilon):
        counter = Counter(vector(0, 0, 1 / (1 - epsilon)), 1 / (1 - epsilon))
        require_single(Forms(2), assumption, replace(VALID.caps[1], epsilon=epsilon), counter, "")

    # Here wᵀBw = 3/(1 − ε)² − 3, which reaches 1 at ε = 1 − √3/2 = 0.13397.
    single(fmpq(1339, 10_000))
    with pytest.raises(InvalidProof, match="room for two"):
        single(fmpq(1340, 10_000))


@pytest.mark.parametrize("seed", range(20))
def test_the_signed_assumption_gives_what_the_theorem_needs(seed):
    """Plant twins of any signs, and moments whose error meets the assumption with equality."""
    rng, forms = random.Random(seed), Forms(3)
    atoms = [vector(*rng.sample(range(-99, 99), 3)) for _ in range(4)]
    atoms[1] = [entry + rng.randint(1, 9) * step for entry, step in zip(atoms[0], (1, -1, 2))]
    lifts = [fmpq_mat([[b(*atom) for b in forms.basis]]) / forms.norm(*atom) for atom in atoms]
    strengths = [fmpq(rng.choice([-1, 1]) * rng.randint(90, 99)) for _ in atoms]
    truth = sum((k * lift.transpose() * lift for k, lift in zip(strengths, lifts)), fmpq_mat(6, 6))
    gram = fmpq_mat([[forms.correlation(a)(*b) / forms.norm(*b) for b in atoms] for a in atoms])
    visible_squared = strengths[0] ** 2 / gram.inv()[0, 0]
    strength = fmpq((visible_squared * 10**12).floor().isqrt(), 10**6)
    relative = fmpq(rng.randint(0, 5), 10)
    moments = lower_triangle(truth / (1 + relative))
    assumption = SignedAssumption(moments, triangle([1], [0, 1], [0, 0, 1]), strength, fmpq(0), relative)

    own = lifts[0].transpose() * lifts[0]
    require_psd(lower_triangle(assumption.bound - own))
    # The twins share this cap, so no form that is 1 at the covered one may have wᵀBw < 1.
    room = assumption.room(forms.row(forms.correlation(atoms[0])), 1 - gram[0, 1])
    require_psd(lower_triangle(room - own))
