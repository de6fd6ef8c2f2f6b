"""Sparse codes that the first start gets wrong: rare atoms, and codes of few or positive values."""

import warnings

import numpy as np
import pytest

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import make_codes, make_dictionary, matched_correlations
from sosproofs.learning.likelihood.estimates import Proposal
from sosproofs.learning.likelihood.sparse import median_slopes


def fitted(codes, n_features, rng):
    atoms = make_dictionary(n_features, codes.shape[1], random_state=rng)
    samples = codes @ atoms
    samples += 0.056 * (samples - samples.mean(axis=0)).std() * rng.standard_normal(samples.shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return atoms, TensorDictionaryLearning(random_state=0).fit(samples)


def is_right(atoms, model):
    return (
        len(model.components_) == len(atoms) and matched_correlations(atoms, model.components_).min() > 0.97
    )


def with_rare_atom(uses, seed):
    rng = np.random.default_rng(seed)
    support = np.column_stack([rng.random((5000, 10)) < 0.25, rng.permutation(5000) < uses])
    return fitted(support * rng.standard_normal(support.shape), 8, rng)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_rare_atom_is_found_and_its_error_is_small(seed):
    atoms, model = with_rare_atom(50, seed)
    assert is_right(atoms, model)
    assert model.errors_.max() < 0.03


@pytest.mark.parametrize("seed", [5, 8])
def test_an_atom_that_nearly_pays_is_found_or_leaves_the_count_uncertain(seed):
    atoms, model = with_rare_atom(20, seed)
    assert is_right(atoms, model) or "number of atoms is uncertain" in "".join(model.warnings_)


@pytest.mark.parametrize("seed", [3, 5])
def test_sums_that_recur_exactly_are_not_atoms(seed):
    rng = np.random.default_rng(seed)
    assert is_right(*fitted(1.0 * (rng.random((3000, 6)) < 0.2), 10, rng))


@pytest.mark.parametrize("seed", [9, 11])
def test_positive_codes_with_a_steady_sum_give_atoms_and_not_their_differences(seed):
    rng = np.random.default_rng(seed)
    support = make_codes(3000, 8, n_nonzero=2, random_state=rng) != 0
    assert is_right(*fitted(support * rng.uniform(0.5, 1.5, support.shape), 10, rng))


def test_peaks_that_fill_a_subspace_are_not_clean():
    rng = np.random.default_rng(0)
    atoms = rng.standard_normal((40, 12))
    assert Proposal(atoms, np.zeros(40)).is_clean
    atoms[4:] = rng.standard_normal((36, 8)) @ rng.standard_normal((8, 12))
    assert not Proposal(atoms, np.zeros(40)).is_clean


def test_median_slopes_have_the_least_absolute_error():
    rng = np.random.default_rng(0)
    ours, theirs = np.append(rng.standard_normal(20), 0), rng.standard_normal((21, 3))
    slopes, errors = median_slopes(ours, theirs)
    ratios = theirs[:-1] / ours[:-1, None]
    least = np.abs(theirs - ours[:, None] * ratios[:, None]).sum(axis=1).min(axis=0)
    assert np.allclose(errors, least)
    assert np.allclose(np.abs(theirs - np.outer(ours, slopes)).sum(axis=0), least)
