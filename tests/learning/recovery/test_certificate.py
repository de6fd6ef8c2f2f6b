import copy
import json
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy

import sosproofs as sos
from sosproofs.learning import correlation, make_planted
from sosproofs.results.loading import check_document

PHI = 0.02


@pytest.fixture(scope="module")
def planted():
    return make_planted(4, 5, 60_000, dictionary="incoherent", density=PHI, normalize=True, random_state=1)


@pytest.fixture(scope="module")
def guarantee(planted):
    atoms = sos.SoSDictionaryLearning(5, random_state=0).fit(planted.samples).components_
    return sos.certify_recovery(planted.samples, atoms, phi=PHI)


def error(true, learned):
    return 1 - correlation(true, learned).max(axis=1).min()


def visible(atoms, strengths):
    return np.abs(strengths) / np.sqrt(np.linalg.inv((atoms @ atoms.T) ** 2).diagonal())


def test_learned_atoms_are_certified(planted, guarantee):
    assert guarantee and guarantee.status == "proved" and guarantee.one_to_one
    assert isinstance(guarantee.epsilon, sympy.Rational)
    assert error(planted.atoms, guarantee.atoms) <= max(guarantee.epsilons) <= guarantee.epsilon <= 0.02
    assert guarantee.notes == [] and guarantee.kurtosis == "any"
    assert 0.7 < guarantee.strength <= visible(planted.atoms, [1 - 3 * PHI] * 5).min()
    assert sos.check(guarantee) is guarantee
    assert pickle.loads(pickle.dumps(guarantee)).epsilon == guarantee.epsilon


def test_the_numbers_do_not_grow_with_the_number_of_atoms(guarantee):
    assert max(entry.height_bits() for row in guarantee.certificate.cover.gram for entry in row) < 160


def test_the_assumption_stands_wherever_epsilon_does(guarantee):
    assert f"{float(guarantee.epsilon):.4g}" in repr(guarantee)
    for shown in (repr(guarantee), str(guarantee), *guarantee._repr_mimebundle_().values()):
        assert guarantee.assumption in shown and "confidence of 99%" in shown
        assert f"every true atom of visible strength at least {float(guarantee.strength):.3f} has" in shown


@pytest.mark.parametrize("kurtosis", ["any", "nonnegative"])
def test_the_audit_tells_true_from_false(planted, kurtosis):
    guarantee = sos.certify_recovery(planted.samples, planted.atoms, phi=PHI, kurtosis=kurtosis)
    assert guarantee.kurtosis == kurtosis and guarantee.one_to_one and guarantee.epsilon <= 0.02
    assert ("if no true atom has negative kurtosis" in str(guarantee)) == (kurtosis == "nonnegative")
    more, strengths = np.vstack([planted.atoms, [1, 2, 3, 4]]), [1 - 3 * PHI] * 5
    assert guarantee.audit(more, [*strengths, 1e-4]) and not guarantee.audit(more, [*strengths, 1])
    with pytest.raises(ValueError, match="6 strengths"):
        guarantee.audit(more, strengths)
    assert guarantee.audit(planted.atoms)
    assert guarantee.audit([[Fraction(7 * entry) for entry in row] for row in planted.atoms])
    assert not guarantee.audit(np.vstack([planted.atoms, planted.atoms[0] + 2 * planted.atoms[1]]))
    assert not guarantee.audit(np.vstack([planted.atoms, planted.atoms[0]]))
    with pytest.raises(ValueError, match="rows of 4 entries"):
        guarantee.audit(planted.atoms.T)


def test_a_coherent_dictionary_is_certified():
    data = make_planted(4, 5, 300_000, density=PHI, normalize=True, random_state=2)
    assert (correlation(data.atoms, data.atoms) - np.eye(5)).max() > 0.6
    result = sos.certify_recovery(data.samples, data.atoms, phi=PHI)
    assert result.epsilon <= 0.05 and result.one_to_one and result.audit(data.atoms)


def test_the_condition_on_kurtosis_is_taken_on_where_it_adds_the_matching():
    data = make_planted(4, 4, 100_000, density=PHI, normalize=True, random_state=3)
    free, best = (sos.certify_recovery(data.samples, data.atoms, kurtosis=k) for k in ("any", None))
    assert free and not free.one_to_one
    assert best.one_to_one and best.kurtosis == "nonnegative" and best.audit(data.atoms)


def with_flat_code(planted, amplitude):
    """Samples in which the first atom has a code of random signs, and the strengths."""
    codes = planted.codes.copy()
    codes[:, 0] = np.random.default_rng(0).choice([-amplitude, amplitude], len(codes))
    return codes @ planted.atoms, [-2 * amplitude**4] + [1 - 3 * PHI] * 4


def test_atoms_of_both_signs_are_certified(planted):
    samples, strengths = with_flat_code(planted, 0.8)
    result = sos.certify_recovery(samples, planted.atoms)
    assert result.kurtosis == "any" and result.epsilon <= 0.05 and result.audit(planted.atoms, strengths)
    assert result.strength <= visible(planted.atoms, strengths).min()
    assert "negative kurtosis" in sos.certify_recovery(samples, planted.atoms, kurtosis="nonnegative").reason


@pytest.mark.parametrize("kurtosis", [None, "nonnegative"])
def test_a_missing_atom_of_negative_kurtosis_is_noticed(planted, kurtosis):
    result = sos.certify_recovery(with_flat_code(planted, 0.8)[0], planted.atoms[1:], kurtosis=kurtosis)
    assert "fourth cumulant holds more" in result.reason and result.strength is None


@pytest.mark.parametrize(("amplitude", "first"), [(0.03, 1), (0.2, 0)], ids=["missed", "learned"])
def test_a_faint_atom_is_not_covered(planted, amplitude, first):
    amplitudes = np.array([amplitude, 1, 1, 1, 1])
    result = sos.certify_recovery(planted.codes * amplitudes @ planted.atoms, planted.atoms[first:], PHI)
    strengths = (1 - 3 * PHI) * amplitudes**4
    assert (visible(planted.atoms, strengths) >= float(result.strength)).tolist() == [False] + [True] * 4
    assert result.audit(planted.atoms, strengths) and np.allclose(result.atoms, planted.atoms[1:])
    assert ("left out: 0 " in str(result)) == (first == 0)


def test_a_spare_atom_is_refused(planted):
    assert "atom 5" in sos.certify_recovery(planted.samples, np.vstack([planted.atoms, [1, 2, 3, 4]])).reason


@pytest.mark.parametrize(
    ("change", "phi", "estimated"),
    [
        (lambda y: y, None, True),
        (lambda y: y * PHI**0.25, PHI, True),
        (lambda y: y * 1e-120, None, True),
        (lambda y: y * 1e120, PHI, True),
        (lambda y: y, 0.25, True),
        (lambda y: y + 100, sympy.Rational(1, 50), False),
        (lambda y: pd.DataFrame(y.astype(np.float32)), PHI, False),
        (lambda y: y[np.argsort(y[:, 0])], PHI, False),
        (lambda y: y + 0.1 * np.random.default_rng(0).standard_normal(y.shape), PHI, False),
    ],
    ids=["no phi", "unit codes", "tiny", "huge", "wrong phi", "mean", "frame", "sorted", "noise"],
)
def test_samples_as_users_bring_them(planted, change, phi, estimated):
    result = sos.certify_recovery(change(planted.samples), -3 * planted.atoms, phi=phi)
    assert result.epsilon <= 0.02 and result.audit(planted.atoms)
    assert any("estimated" in note for note in result.notes) == estimated


def test_fewer_atoms_than_features(planted):
    samples = planted.codes[:, :2] @ planted.atoms[:2]
    assert sos.certify_recovery(samples, planted.atoms[:2], phi=PHI).epsilon <= 0.02


def test_the_moment_variant(planted):
    result = sos.certify_recovery(planted.samples, planted.atoms, phi=PHI, variant="moment")
    assert result.epsilon <= 0.1 and "fourth moment" in result.assumption and result.audit(planted.atoms)


def test_inexact_atoms_get_a_wider_epsilon(planted, guarantee):
    atoms = planted.atoms + 0.03 * np.random.default_rng(0).standard_normal((5, 4))
    result = sos.certify_recovery(planted.samples, atoms, phi=PHI)
    assert result.epsilon > max(guarantee.epsilon, error(planted.atoms, atoms))


@pytest.mark.parametrize("n_samples", [1_000, 10_000, 60_000])
@pytest.mark.parametrize("phi", [PHI, None])
def test_wrong_atoms_are_never_certified(planted, n_samples, phi):
    rest, stray = planted.atoms[1:], np.array([[1.0, -2.0, 0.5, 1.0]])
    for atoms in (
        rest,
        np.vstack([rest, stray]),
        np.vstack([rest, rest[:1]]),
        np.vstack([rest, rest[:1] + 0.01]),
    ):
        result = sos.certify_recovery(planted.samples[:n_samples], atoms, phi=phi)
        assert not result and result.status == "undecided" and result.epsilon is None
        assert result.reason in repr(result)


def test_a_weak_missing_atom_is_noticed(planted):
    samples = planted.codes * [0.7, 1, 1, 1, 1] @ planted.atoms
    assert "fourth cumulant" in sos.certify_recovery(samples, planted.atoms[1:]).reason


def test_a_missing_atom_too_weak_for_the_cumulant_shows_in_the_covariance():
    data = make_planted(6, 9, 100_000, dictionary="incoherent", density=PHI, random_state=1)
    samples = data.codes * np.r_[0.25, np.ones(8)] @ data.atoms
    reason = sos.certify_recovery(samples, data.atoms[1:]).reason
    assert "covariance holds more" in reason and "rows depend on one another" in reason


def test_no_certificate_names_its_reason(planted, tmp_path):
    samples, atoms, rng = planted.samples, planted.atoms, np.random.default_rng(0)
    assert "Too few samples" in sos.certify_recovery(samples[:20], atoms).reason
    assert "Too few samples" in sos.certify_recovery(samples[:500], atoms, phi=PHI).reason
    assert "near Gaussian" in sos.certify_recovery(rng.standard_normal((5000, 5)) @ atoms, atoms).reason
    assert "limit of 20" in sos.certify_recovery(rng.random((500, 21)), np.eye(21)).reason
    late = sos.certify_recovery(samples, atoms, timeout=1e-6)
    assert "timeout" in late.reason
    with pytest.raises(ValueError, match="no evidence"):
        late.save(tmp_path / "nothing.json")


def test_bad_input(planted):
    samples, atoms = planted.samples[:1000], planted.atoms
    holed = samples.copy()
    holed[7, 2] = np.nan
    for arguments, options, message in [
        ((holed, atoms), {}, "row 7, column 2"),
        (([[1, 2], [3]], atoms), {}, "Row 1"),
        ((np.ones((500, 4)), atoms), {}, "constant"),
        ((samples, atoms.T), {}, "Transpose"),
        ((samples, np.vstack([atoms, np.zeros(4)])), {}, "Atom 5"),
        ((samples, atoms), {"phi": 0}, "phi"),
        ((samples, atoms), {"phi": float("nan")}, "phi"),
        ((samples, atoms), {"variant": "nice"}, "variant"),
        ((samples, atoms), {"kurtosis": "positive"}, "kurtosis must"),
        ((samples, atoms), {"kurtosis": "any", "variant": "moment"}, "takes none"),
        ((samples, atoms), {"timeout": -1}, "timeout"),
    ]:
        with pytest.raises(ValueError, match=message):
            sos.certify_recovery(*arguments, **options)


def test_the_command_checks_a_file_without_a_solver(guarantee, tmp_path):
    guarantee.save(tmp_path / "recovery.json")
    script = (
        "import sys; from sosproofs.cli import main; code = main(['check', 'recovery.json']);"
        "sys.exit(code or any(name in sys.modules for name in ('cvxopt', 'scs', 'picos', 'sklearn')))"
    )
    run = subprocess.run([sys.executable, "-X", "utf8", "-c", script], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0
    assert guarantee.assumption in run.stdout.decode() and str(guarantee.epsilon) in run.stdout.decode()


def leaves(value, path=()):
    """The path to every entry of a document, taking only the first item of each list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else [0]:
            yield from leaves(value[key], (*path, key))
    yield path


def test_tampering_with_any_field_is_caught(guarantee):
    document = json.loads(json.dumps(guarantee.to_document()))
    assert check_document(document).epsilon == guarantee.epsilon
    for *route, last in filter(None, leaves(document)):
        for forgery in ("1000", "-1000", None, [[]], "0.5"):
            if (route[:1], forgery) == (["moments"], "-1000") or route[:1] == ["covariance"]:
                # A smaller H is a stronger assumption, under which the same evidence still holds.
                continue
            parent = forged = copy.deepcopy(document)
            for key in route:
                parent = parent[key]
            parent[last] = forgery
            with pytest.raises(sos.InvalidProof):
                check_document(forged)


def test_the_readable_claim_is_held_to_the_evidence(guarantee):
    document = guarantee.to_document()
    smaller = str(guarantee.epsilon / 2)
    for changes, complaint in [
        ({"epsilon": smaller, "claim": document["claim"].replace(str(guarantee.epsilon), smaller)}, "radius"),
        ({"counters": []}, "claim"),
        ({"assumption": "nothing"}, "assumption"),
        ({"variant": "moment"}, "needs the cumulant"),
        ({"confidence": "99.9"}, "assumption"),
        ({"remark": "ε is really 0"}, "not part of the format"),
    ]:
        with pytest.raises(sos.InvalidProof, match=complaint):
            check_document(document | changes)


def test_memory_mapped_and_dask_samples_give_the_same_assumption(planted, tmp_path):
    array = pytest.importorskip("dask.array")
    np.save(tmp_path / "samples.npy", planted.samples)
    tables = [
        np.load(tmp_path / "samples.npy", mmap_mode="r"),
        array.from_array(planted.samples, (25_000, 4)),
    ]
    expected = sos.certify_recovery(planted.samples, planted.atoms, phi=PHI).assumption
    assert [sos.certify_recovery(table, planted.atoms, phi=PHI).assumption for table in tables] == [
        expected
    ] * 2


def test_the_first_order_solver_certifies_too(planted, monkeypatch):
    monkeypatch.setattr("sosproofs.learning.recovery.caps._MANY_MOMENTS", 0)
    assert sos.certify_recovery(planted.samples, planted.atoms, phi=PHI).epsilon <= 0.02
