"""Theorems for all sizes by hand, each replayed by the ordinary kernel."""

import pickle

import pytest
from results.indexed.proofs_by_hand import (
    PROOFS,
    S,
    cauchy_schwarz,
    dictionary,
    holder,
    largest_entry,
    two_entries,
)

import sosproofs as sos
from sosproofs.kernel.indexed.terms import letter_of

proofs = pytest.mark.parametrize("build", PROOFS, ids=lambda build: build.__name__)


@proofs
def test_the_ordinary_kernel_accepts_each_instance(build):
    theorem = build()
    for size in (2, 3) if build is two_entries else (1, 2, 3):
        names = [*theorem.general.sizes, *map(letter_of, theorem.general.free)]
        instance = sos.check(theorem.at(**dict.fromkeys(names, size)))
        assert instance.status == "proved" and instance.degree <= theorem.degree
        assert theorem.uses_denominator or len(theorem.facts) == 2 or not instance.uses_denominator


@proofs
def test_a_theorem_survives_its_file_and_pickle(build, tmp_path):
    theorem = build()
    theorem.save(tmp_path / "proof.json")
    for again in sos.check(tmp_path / "proof.json"), pickle.loads(pickle.dumps(theorem)):
        assert again and str(again) == str(theorem) and again.degree == theorem.degree
        assert (2 * again + again).status == "proved"


def test_an_instance_is_an_ordinary_theorem():
    instance = cauchy_schwarz().at(n=2)
    assert instance.names == ("a_1", "a_2", "b_1", "b_2") and instance.degree == 4
    assert instance.restate("(a_1*b_2 - a_2*b_1)^2 >= 0")
    assert largest_entry().at(n=2, k=2).restate("x_1^2 <= x_1*x_2")


@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ({"n": 2}, "exactly"),
        ({"n": 0, "k": 1}, "at least 1"),
        ({"n": 2, "k": 3}, "range"),
        ({"n": 1.5, "k": 1}, "whole"),
    ],
)
def test_an_instance_needs_every_size_and_index(numbers, cause):
    with pytest.raises(ValueError, match=cause):
        largest_entry().at(**numbers)


def test_an_instance_must_meet_the_hypotheses_on_sizes():
    with pytest.raises(ValueError, match="hypothesis fails"):
        two_entries().at(n=1)


def test_a_label_whose_body_has_changed_is_printed_in_full():
    changed = dictionary().substitute({"u_i": "2*z_i"})
    assert "U" not in changed.claim and "z[i]" in changed.claim and sos.check(changed)


@pytest.mark.parametrize(("d", "s"), [(4, 64), (6, 5)])
def test_holder_in_closed_form(d, s, tmp_path):
    holder(d, s).save(path := tmp_path / "holder.json")
    assert sos.check(path).degree == d * s and path.stat().st_size < 200_000
    assert holder(d, 3).at(n=3).degree == 3 * d


def test_theorems_combine_with_ordinary_ones_and_discharge_hypotheses():
    pair = (
        S.lemma(sos.square("p - q").restate("2*p*q <= p^2 + q^2")).substitute(p="a_i", q="b_i").sum_over("i")
    )
    assert pair.restate("2*sum(a_i*b_i) <= sum(a_i^2) + sum(b_i^2)").at(n=2)
    used = (S.assume("a_j*b_j <= a_j^2 + b_j^2 - a_j*b_j") ** 3).sum_over("j").using(S.square("a_i - b_i"))
    assert used.given == [] and (used + sos.square("t") + 1).at(n=2).degree == 6


def test_an_equality_from_two_inequalities_takes_any_multiplier():
    equal = S.assume("sum(x_i) >= 1").restate("sum(x_i) == 1", converse=S.assume("sum(x_i) <= 1"))
    assert equal.times("y_k").at(n=2, k=1)
    with pytest.raises(sos.InvalidProof, match="not the claim"):
        S.assume("sum(x_i) >= 1").restate("sum(x_i) == 1")


def test_wrong_steps_are_refused():
    with pytest.raises(sos.InvalidProof, match="fixed index"):
        sos.AllSizes("fix k").assume("x_k >= 0").sum_over("k")
    with pytest.raises(sos.InvalidProof, match="none of the theorem's"):
        S.assume("x_i >= 0").sum_over("i").using(sos.AllSizes("fix k").assume("x_k >= 0"))
    with pytest.raises(sos.InvalidProof, match="may be zero"):
        S.assume("x_i*y_i >= 0").divide(S.assume("x_i >= 0"), "y_i >= 0")
    with pytest.raises(ValueError, match="not one of the theorem's"):
        cauchy_schwarz().substitute(a="1")
    with pytest.raises(ValueError, match="nonnegative"):
        -1 * cauchy_schwarz()


def test_what_needs_one_size_says_so():
    with pytest.raises(ValueError, match="about all sizes"):
        cauchy_schwarz().terms()
