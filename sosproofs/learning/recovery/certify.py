"""An exact certificate that learned atoms are close to the true ones."""

from numbers import Real
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from sosproofs.checker.recovery import VARIANTS, CertifiedRecovery
from sosproofs.kernel.caps import MAX_FEATURES
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.learning.recovery.assumption import Candidate, calibrate
from sosproofs.learning.recovery.caps import NotFound, find_caps
from sosproofs.learning.recovery.resampling import MIN_SAMPLES, resample_moments
from sosproofs.learning.samples import Samples, checked_table
from sosproofs.results.guarantee import Guarantee, NoGuarantee
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.tensors.lifting import Array, unit_rows

DEFAULT_TIMEOUT = 600.0
KURTOSES = (None, "any", "nonnegative")
# A condition on kurtosis is worth taking on only if it divides ε by more than the gain, down to this ε.
_GAIN, _SMALL_EPSILON = 2, 0.01
# Atoms are recorded as integer vectors of this length, which moves a correlation by less than 1e-8.
_ATOM_LENGTH = 2**30


def _checked_atoms(atoms: ArrayLike, n_features: int) -> Array:
    if np.iscomplexobj(atoms):
        raise ValueError("The atoms must be real.")
    rows = np.asarray(atoms, dtype=float)
    if rows.ndim != 2 or rows.shape[1] != n_features or not len(rows):
        hint = " Transpose them, if they are columns." * (rows.ndim == 2 and len(rows) == n_features)
        raise ValueError(f"The atoms must be rows of {n_features} entries, got shape {rows.shape}.{hint}")
    for index, row in enumerate(rows):
        if not (np.isfinite(row).all() and row.any()):
            raise ValueError(f"Atom {index} (counting from 0) is zero, or holds NaN or infinity.")
    return unit_rows(rows)


def _check_options(phi: Any, variant: str, kurtosis: str | None, timeout: float) -> float | None:
    if variant not in VARIANTS:
        raise ValueError(f"variant must be one of {tuple(VARIANTS)}, got {variant!r}.")
    if kurtosis not in KURTOSES:
        raise ValueError(f"kurtosis must be one of {KURTOSES}, got {kurtosis!r}.")
    if kurtosis is not None and variant == "moment":
        raise ValueError(
            'kurtosis chooses among assumptions on the cumulant, so variant="moment" takes none.'
        )
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}.")
    if phi is not None and not (isinstance(phi, Real) and 0 < float(phi) < 1):
        raise ValueError(f"phi must be a number between 0 and 1, or None to estimate it; got {phi!r}.")
    return None if phi is None else float(phi)


def _merit(count: int, one_to_one: bool, epsilon: float, is_conditional: bool) -> tuple[int, bool, float]:
    return count, one_to_one, -max(epsilon, _SMALL_EPSILON) * _GAIN**is_conditional


def _best(
    candidates: list[Candidate], integers: Array, deadline: Deadline, verbose: bool | None
) -> Guarantee | NoGuarantee:
    """The certificate with the most atoms, then one to one, then narrowest. Failing all, the last refusal."""
    best: Guarantee | None = None
    reached = _merit(0, False, 1, False)
    for premise, chosen, notes in candidates:
        if _merit(len(chosen), True, 0, premise.is_conditional) <= reached:
            continue
        atoms = {index: [fmpq(int(entry)) for entry in integers[index]] for index in chosen}
        try:
            found = CertifiedRecovery(premise, find_caps(premise.exact, atoms, deadline, verbose))
        except NotFound as refusal:
            reason = str(refusal)
        except OutOfTime:
            reason = "The search ran out of time. Raise timeout."
        except (InvalidProof, TooLarge) as error:
            reason = f"The solver's answer did not pass the exact check: {error}."
        else:
            merit = _merit(
                len(chosen), found.one_to_one, float(found.certificate.epsilon), premise.is_conditional
            )
            if merit > reached:
                best, reached = Guarantee(found, notes), merit
    return best or NoGuarantee(reason, premise, notes)


def certify_recovery(
    Y: Any,
    atoms: ArrayLike,
    phi: Any = None,
    *,
    variant: str = "cumulant",
    kurtosis: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    verbose: bool | None = None,
) -> Guarantee | NoGuarantee:
    """Prove that every true atom of a stated strength has Cor ≥ 1 − ε with one of `atoms`.

    The result is "proved", with `.epsilon`, `.strength`, `.assumption` and `.one_to_one`, or "undecided",
    with `.reason`. The second is a normal outcome, and does not mean that the atoms are wrong.

    Parameters
    ----------
    Y : array of shape (n_samples, n_features)
        The samples: an array, a DataFrame, a memory-mapped array or a Dask array.
    atoms : array of shape (n_components, n_features)
        The learned atoms, from any method. Their lengths and signs do not count.
    phi : float or None
        Declares codes with E x⁴ = 1 and E xᵢ²xⱼ² = φ. None estimates φ and the scale from the
        samples, as is also done when the samples contradict what is declared.
    variant : {"cumulant", "moment"}
        The matrix that the assumption speaks of. The cumulant needs independent codes. The moment
        also suits some dependent ones, but gives a wider ε and does not look for what is unexplained.
    kurtosis : {"any", "nonnegative"} or None
        What the claim may need of the true atoms' kurtosis. None takes "any", unless "nonnegative"
        covers more atoms, adds the one-to-one matching, or halves an ε above 0.02.
    timeout : float
        The seconds after which the search gives up.
    verbose : bool or None
        Whether to show progress on standard error. None shows it for slow stages only.
    """
    phi = _check_options(phi, variant, kurtosis, timeout)
    deadline = Deadline(timeout)
    samples = Samples(checked_table(BaseEstimator(), Y, reset=True), verbose)
    integers = np.rint(_checked_atoms(atoms, samples.n_features) * _ATOM_LENGTH)
    if samples.n_features > MAX_FEATURES:
        return NoGuarantee(
            f"{samples.n_features} features pass the limit of {MAX_FEATURES} for a certificate, "
            "whose semidefinite programs grow as the fourth power of their number."
        )
    # Drawing the pilot checks every entry, so bad input is reported however few the samples are.
    if len(samples.pilot) < MIN_SAMPLES:
        return NoGuarantee(f"Too few samples: measuring their error takes at least {MIN_SAMPLES}.")
    try:
        candidates = calibrate(resample_moments(samples), unit_rows(integers), phi, variant, kurtosis)
    except NotFound as refusal:
        return NoGuarantee(str(refusal))
    return _best(candidates, integers, deadline, verbose)
