"""The cap theorem's checker, on a certificate small enough to work out by hand.

The dictionary is the identity in the plane, with standard codes at φ = 1/10 and H = M/(4/5).
"""

from dataclasses import replace

import pytest
from flint import fmpq

from sosproofs.kernel.caps import (
    Assumption,
    Cap,
    CapCertificate,
    Counter,
    Forms,
    Squares,
    lower_triangle,
    require_caps,
)
from sosproofs.kernel.errors import InvalidProof, TooLarge


def numbers(value):
    return [numbers(item) for item in value] if isinstance(value, list) else fmpq(value)


def assumption(strength="4/5"):
    moments = numbers([[1], [0, "1/10"], ["1/10", 0, 1]])
    return Assumption(moments, numbers([[1], [0, 1]]), fmpq(strength), fmpq(0))


def even_gram(form):
    """The Gram matrix of p·x⁴ + q·x²y² + r·y⁴ that has nothing in its middle."""
    return [[form[4, 0]], [fmpq(0), fmpq(0)], [form[2, 2] / 2, fmpq(0), form[0, 4]]]


def certificate(epsilon="1/31", strength="4/5", multiplier="9/112"):
    forms, premise, epsilon, multiplier = Forms(2), assumption(strength), fmpq(epsilon), fmpq(multiplier)
    inverse = lower_triangle(premise.bound.inv())
    region = forms.norm**2 - forms.quartic(inverse)
    caps, counters = [], []
    for atom, selector in (([1, 0], ["1/2", 0, "-1/2"]), ([0, 1], ["-1/2", 0, "1/2"])):
        atom, selector = numbers(atom), numbers(selector)
        inside = forms.correlation(atom) - (1 - epsilon) * forms.norm
        squares = Squares(multiplier, even_gram(forms.quadratic(selector) * inside - multiplier * region))
        caps.append(Cap(atom, epsilon, selector, squares))
        counters.append(
            Counter([atom[0] / (1 - epsilon), fmpq(0), atom[1] / (1 - epsilon)], 1 / (1 - epsilon))
        )
    cover = Squares(fmpq(9, 28), numbers([[0], [0, 0], [0, 0, 0]]))
    return CapCertificate(premise, epsilon, inverse, None, fmpq(135, 308), cover, caps, counters)


def with_first_cap(**changes):
    whole = certificate()
    return replace(whole, caps=[replace(whole.caps[0], **changes), whole.caps[1]])


def with_first_counter(form, multiplier):
    whole = certificate()
    return replace(whole, counters=[Counter(numbers(form), fmpq(multiplier)), whole.counters[1]])


def test_the_worked_example_is_accepted():
    forms, whole = Forms(2), certificate()
    require_caps(whole)
    region = forms.norm**2 - forms.quartic(whole.inverse)
    assert region == fmpq(19, 99) * forms.norm**2 - fmpq(56, 9) * forms.basis[1] ** 2


def test_a_radius_that_is_too_small_has_a_witness_and_is_rejected():
    forms, point = Forms(2), numbers([50, 9])
    assert (forms.norm**2 - forms.quartic(certificate().inverse))(*point) >= 0
    assert fmpq(50**2, 50**2 + 9**2) < 1 - fmpq(1, 32)
    with pytest.raises(InvalidProof, match="cap 0: the matrix is not positive semidefinite"):
        require_caps(certificate("1/32"))


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (lambda: certificate(strength="6/5"), "rules out the learned atom"),
        (lambda: certificate(multiplier="-1/100"), "multiplier is negative"),
        (lambda: certificate(epsilon=2), "less than 1"),
        (lambda: replace(certificate(), epsilon=fmpq(1, 32)), "between 0 and ε"),
        (lambda: replace(certificate(), floor=fmpq(0)), "floor must be positive"),
        (
            lambda: replace(certificate(), floor=fmpq(1, 2)),
            "cover: the Gram matrix gives the wrong coefficient",
        ),
        (lambda: replace(certificate(), assumption=assumption("3/4")), "C − CHC"),
        (lambda: replace(certificate(), assumption=assumption("-4/5")), "κ > 0"),
        (lambda: replace(certificate(), caps=certificate().caps[:1], counters=[]), "cover"),
        (lambda: replace(certificate(), caps=[], counters=[]), "between 1 and 3 atoms"),
        (lambda: replace(certificate(), counters=certificate().counters[:1]), "one counter for each cap"),
        (lambda: replace(certificate(), inverse=numbers([[1], [0, 1]])), "order 3"),
        (lambda: with_first_cap(atom=numbers([0, 0])), "not all 0"),
        (lambda: with_first_cap(atom=numbers([100, 1])), "wrong coefficient"),
        (lambda: with_first_cap(selector=numbers([1, 0])), "3 coefficients"),
        (lambda: with_first_counter([1, 0, 0], 1), "counter 0: the matrix is not positive"),
        (lambda: with_first_counter([1, 0, 1], 0), "room for two"),
        (lambda: with_first_counter([1, 0, 31], -1), "multiplier is negative"),
    ],
)
def test_each_premise_is_enforced(broken, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        require_caps(broken())


def test_the_allowance_pairs_the_covariance_with_itself():
    premise = Assumption(numbers([[0], [0, 0], [0, 0, 0]]), numbers([[2], [3, 5]]), fmpq(1, 2), fmpq(1))
    assert lower_triangle(premise.bound) == numbers([[16], [24, 38], [36, 60, 100]])


def test_oversized_certificates_are_refused():
    with pytest.raises(TooLarge, match="limit of 20"):
        Forms(21)
    with pytest.raises(TooLarge, match="bits"):
        require_caps(with_first_cap(atom=[fmpq(2**20_000), fmpq(1)]))
