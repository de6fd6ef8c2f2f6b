import subprocess
import sys

import numpy as np
import pytest

from sosproofs.learning import (
    closeness,
    correlation,
    make_codes,
    make_dictionary,
    make_planted,
    match_atoms,
    matched_correlations,
)


def coherence(atoms):
    return np.triu(correlation(atoms, atoms), 1).max()


def test_kinds_of_dictionary():
    orthonormal = make_dictionary(6, 4, "orthonormal", 0)
    np.testing.assert_allclose(orthonormal @ orthonormal.T, np.eye(4), atol=1e-12)
    assert (
        coherence(make_dictionary(6, 9, "incoherent", 0))
        < 0.14
        < coherence(make_dictionary(6, 9, "gaussian", 0))
    )
    with pytest.raises(ValueError, match="cannot be orthonormal"):
        make_dictionary(6, 9, "orthonormal")


def test_standard_codes_have_the_declared_moments():
    codes = make_codes(200_000, 3, density=0.05, normalize=True, random_state=0)
    np.testing.assert_allclose((codes**2).T @ codes**2 / len(codes), 0.05 + 0.95 * np.eye(3), rtol=0.15)


def test_exact_sparsity_signs_and_noise():
    planted = make_planted(8, 12, 5000, n_nonzero=3, values="nonnegative", snr=20, random_state=0)
    assert (np.count_nonzero(planted.codes, axis=1) == 3).all()
    assert planted.codes.min() == 0
    clean = planted.codes @ planted.atoms
    assert np.mean((planted.samples - clean) ** 2) / np.mean(clean**2) == pytest.approx(0.01, rel=0.05)


@pytest.mark.parametrize(
    "options", [{"density": 0}, {"n_nonzero": 9}, {"density": 0.1, "n_nonzero": 1}, {"values": "uniform"}]
)
def test_impossible_codes_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_codes(10, 4, **options)


def test_measures_ignore_order_sign_and_length():
    atoms = make_dictionary(5, 7, random_state=0)
    assert closeness(atoms, -1e200 * atoms[::-1]) == pytest.approx(0, abs=1e-12)
    assert match_atoms(atoms, atoms[::-1]).tolist() == [6, 5, 4, 3, 2, 1, 0]
    assert correlation([1, 0], [1, 1]) == pytest.approx(0.5)


def test_a_missing_atom_counts_from_either_side():
    assert closeness(np.eye(3), np.eye(3)[:2]) == closeness(np.eye(3)[:2], np.eye(3)) == 1
    assert matched_correlations([[1, 0], [1, 0.01]], [[1, 0]]).tolist() == [1, 0]


def test_the_package_loads_without_scikit_learn():
    code = "import sys, sosproofs.learning; print(sorted({'sklearn', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
