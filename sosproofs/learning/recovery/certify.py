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
from sosproofs.learning.recovery.assumption import calibrate, has_faint_atom
from sosproofs.learning.recovery.caps import NotFound, find_caps
from sosproofs.learning.recovery.resampling import MIN_SAMPLES, resample_moments
from sosproofs.learning.samples import Samples, checked_table
from sosproofs.results.guarantee import Guarantee, NoGuarantee
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.tensors.lifting import Array, unit_rows

DEFAULT_TIMEOUT = 600.0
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


def _check_options(phi: Any, variant: str, timeout: float) -> float | None:
    if variant not in VARIANTS:
        raise ValueError(f"variant must be one of {tuple(VARIANTS)}, got {variant!r}.")
    if not timeout > 0:
        raise ValueError(f"timeout must be a positive number of seconds, got {timeout!r}.")
    if phi is not None and not (isinstance(phi, Real) and 0 < float(phi) < 1):
        raise ValueError(f"phi must be a number between 0 and 1, or None to estimate it; got {phi!r}.")
    return None if phi is None else float(phi)


def certify_recovery(
    Y: Any,
    atoms: ArrayLike,
    phi: Any = None,
    *,
    variant: str = "cumulant",
    timeout: float = DEFAULT_TIMEOUT,
    verbose: bool | None = None,
) -> Guarantee | NoGuarantee:
    """Prove that every true atom has Cor ≥ 1 − ε with one of `atoms`, under one assumption on the moments.

    The result is "proved", with `.epsilon`, `.assumption` and `.one_to_one`, or "undecided", with
    `.reason`. The second is a normal outcome, and does not mean that the atoms are wrong.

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
        The matrix that the assumption speaks of. The cumulant needs independent codes with φ < 1/3.
        The moment does not, but nothing then guards against a missing atom that is weak or rare.
    timeout : float
        The seconds after which the search gives up.
    verbose : bool or None
        Whether to show progress on standard error. None shows it for slow stages only.
    """
    phi = _check_options(phi, variant, timeout)
    deadline = Deadline(timeout)
    samples = Samples(checked_table(BaseEstimator(), Y, reset=True), verbose)
    integers = np.rint(_checked_atoms(atoms, samples.n_features) * _ATOM_LENGTH)
    if samples.n_features > MAX_FEATURES:
        return NoGuarantee(
            f"{samples.n_features} features pass the limit of {MAX_FEATURES} for a certificate, "
            "whose semidefinite programs grow as the fourth power of their number."
        )
    notes: list[str] = []
    premise = None
    try:
        # Drawing the pilot checks every entry, so bad input is reported however few the samples are.
        pilot = samples.pilot
        if samples.n_samples < MIN_SAMPLES:
            raise NotFound(f"Too few samples: measuring their error takes at least {MIN_SAMPLES}.")
        if variant == "cumulant" and phi is not None and 3 * phi >= 1:
            raise NotFound('The cumulant of codes with φ ≥ 1/3 is not positive. Try variant="moment".')
        premise = calibrate(resample_moments(samples), unit_rows(integers), phi, variant, notes)
        exact_atoms = [[fmpq(int(entry)) for entry in row] for row in integers]
        certificate = find_caps(premise.exact, exact_atoms, deadline, verbose)
        if has_faint_atom(pilot, unit_rows(integers), float(certificate.epsilon)):
            raise NotFound(
                "Many short samples lie on one line that is near no learned atom. That looks like a missing "
                "atom, too faint for the moments, which would make the assumption false."
            )
        return Guarantee(CertifiedRecovery(premise, certificate), notes)
    except NotFound as refusal:
        return NoGuarantee(str(refusal), premise, notes)
    except OutOfTime:
        return NoGuarantee(f"The search ran out of its {timeout:g} seconds. Raise timeout.", premise, notes)
    except (InvalidProof, TooLarge) as error:
        return NoGuarantee(f"The solver's answer did not pass the exact check: {error}.", premise, notes)
