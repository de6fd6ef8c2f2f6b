"""Recovery guarantees as results."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import ROUND_CEILING, Context
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import ArrayLike, NDArray

from sosproofs.checker.recovery import CertifiedRecovery, Premise
from sosproofs.exact.matrices import rounded_factor, to_floats
from sosproofs.exact.numbers import exact
from sosproofs.kernel.caps import Forms, SignedAssumption, lower_triangle
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.psd import require_psd
from sosproofs.results.base import Certified, Result
from sosproofs.syntax.notation import printable
from sosproofs.syntax.numbers import as_stored, read_number
from sosproofs.syntax.symbolic import rational

_STRENGTHS = {"cumulant": "the fourth cumulant of its code", "moment": "the variance of its code's square"}


def _rounded_up(epsilon: fmpq) -> str:
    """Rounding to the nearest could print a smaller ε than was proved."""
    return f"{float(Context(4, ROUND_CEILING).divide(int(epsilon.p), int(epsilon.q))):.4g}"


def _lifts(true_atoms: ArrayLike, forms: Forms) -> list[fmpq_mat]:
    """b(a) as a row, for the unit vector a along each of these rows."""
    rows = np.asarray(true_atoms, dtype=object)
    if rows.ndim != 2 or rows.shape[1] != forms.dimension:
        raise ValueError(f"The true atoms must be rows of {forms.dimension} entries, got shape {rows.shape}.")
    atoms = [[_entry(entry) for entry in row] for row in rows]
    if not all(map(any, atoms)):
        raise ValueError("A true atom is zero.")
    return [fmpq_mat([[b(*atom) for b in forms.basis]]) / forms.norm(*atom) for atom in atoms]


def _holds_for(premise: Premise, true_atoms: ArrayLike, strengths: ArrayLike | None) -> bool:
    assumption, lifts = premise.exact, _lifts(true_atoms, Forms(len(premise.covariance)))
    outers = [lift.transpose() * lift for lift in lifts]
    if strengths is None:
        if not isinstance(assumption, SignedAssumption):
            return _is_psd(assumption.bound - sum(outers, 0 * assumption.bound))
        are_independent = fmpq_mat([lift.entries() for lift in lifts]).rank() == len(lifts)
        return are_independent and all(_is_psd(assumption.bound - outer) for outer in outers)
    if np.shape(strengths) != (len(lifts),):
        raise ValueError(
            f"Expected {len(lifts)} strengths, one for each atom, got shape {np.shape(strengths)}."
        )
    weights = [_entry(strength) for strength in np.asarray(strengths, dtype=object)]
    if isinstance(assumption, SignedAssumption):
        error = sum((weight * outer for weight, outer in zip(weights, outers)), -assumption.matrices()[0])
        return _is_psd((assumption.error - assumption.square(error)) / assumption.strength**2)
    covered = (outer for weight, outer in zip(weights, outers) if weight >= assumption.strength)
    return _is_psd(assumption.bound - sum(covered, 0 * assumption.bound))


def _entry(number: Any) -> fmpq:
    if not np.isfinite(float(number)):
        raise ValueError("The true atoms or their strengths contain NaN or infinity.")
    return read_number(number if hasattr(number, "denominator") else float(number), as_stored)


def _is_psd(matrix: fmpq_mat) -> bool:
    """Floating point proposes a negative direction or a factor, since elimination is slow on long numbers."""
    direction = fmpq_mat([list(map(exact, np.linalg.eigh(to_floats(matrix.tolist()))[1][:, 0]))])
    if (direction * matrix * direction.transpose())[0, 0] < 0:
        return False
    triangle = lower_triangle(matrix)
    for factor in (rounded_factor(triangle), None):
        try:
            require_psd(triangle, factor)
        except InvalidProof:
            continue
        return True
    return False


class Recovery(Result):
    """What `certify_recovery` answers. `notes` say what was estimated or left out; they are not saved."""

    def __init__(self, premise: Premise | None, notes: Sequence[str]) -> None:
        self.premise = premise
        self.notes = list(notes)

    @property
    def assumption(self) -> str | None:
        return None if self.premise is None else self.premise.text

    def audit(self, true_atoms: ArrayLike, strengths: ArrayLike | None = None) -> bool:
        """Decide exactly whether the assumption holds, for planted data whose true atoms are these rows.

        The `strengths` are those of the unit atoms along the rows. Without them, the test is
        what the proof draws from the assumption when all of these atoms are covered.
        """
        if self.premise is None:
            raise ValueError("There is no assumption to audit: the moments were refused before one was made.")
        return _holds_for(self.premise, true_atoms, strengths)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}

    def _repr_latex_(self) -> None:
        return None


class NoGuarantee(Recovery):
    """No certificate was found, and `reason` says why. The atoms may be right all the same."""

    status = "undecided"
    epsilon = strength = kurtosis = None
    one_to_one = False

    def __init__(self, reason: str, premise: Premise | None = None, notes: Sequence[str] = ()) -> None:
        super().__init__(premise, notes)
        self.reason = reason

    def __repr__(self) -> str:
        return printable("\n".join([f"No certificate. {self.reason}", *self.notes]))


class Guarantee(Recovery, Certified):
    """Under `assumption`, each true atom that reaches `strength` is within `epsilon` of a learned one."""

    status = "proved"
    kind = "recovery"
    _in_file = ("premise", "evidence", "certificate")
    premise: Premise

    def __init__(self, evidence: CertifiedRecovery, notes: Sequence[str] = ()) -> None:
        self._hold(evidence, notes)

    def _hold(self, evidence: CertifiedRecovery, notes: Sequence[str] = ()) -> None:
        super().__init__(evidence.premise, notes)
        self.evidence = evidence
        self.certificate = evidence.certificate

    @property
    def epsilons(self) -> list[Any]:
        """The radius of each learned atom's cap. Every covered atom lies in one of the caps."""
        return [rational(cap.epsilon) for cap in self.certificate.caps]

    @property
    def epsilon(self) -> Any:
        return rational(self.certificate.epsilon)

    @property
    def strength(self) -> Any:
        """The least strength of a covered atom, in the sense that the printed sentence gives."""
        return rational(self.certificate.assumption.strength)

    @property
    def kurtosis(self) -> str:
        """What the claim needs of every true atom's kurtosis: "any" or "nonnegative"."""
        return "nonnegative" if self.premise.is_conditional else "any"

    @property
    def one_to_one(self) -> bool:
        """Whether no cap can hold two covered atoms. Given their number, the matching is then a bijection."""
        return self.evidence.one_to_one

    @property
    def atoms(self) -> NDArray[np.float64]:
        """The learned atoms that the guarantee speaks of, as unit rows."""
        scaled = [[entry / max(map(abs, cap.atom)) for entry in cap.atom] for cap in self.certificate.caps]
        rows = to_floats(scaled)
        units: NDArray[np.float64] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return units

    @property
    def claim(self) -> str:
        return self.evidence.claim

    def __repr__(self) -> str:
        count = len(self.certificate.caps)
        matching = (
            f"If there are {count} such atoms, the matching is one to one."
            if self.one_to_one
            else "A one-to-one matching is not certified."
        )
        verdict = (
            f"Proved: {self.premise.covered} has Cor ≥ 1 − ε with one of the {count} learned atoms, "
            f"for ε = {_rounded_up(self.certificate.epsilon)},"
        )
        meaning = f"The strength of a unit atom a is {_STRENGTHS[self.premise.variant]}."
        if self.premise.relative is not None:
            meaning += (
                " Its visible strength is the size of that, times the distance of aaᵀ from the span of the "
                "other true atoms' aaᵀ."
            )
        meaning += " Weaker atoms may be missing."
        return printable("\n".join([verdict, f"assuming {self.assumption}.", matching, meaning, *self.notes]))

    def to_document(self) -> dict[str, Any]:
        return {"format": self.premise.format, "kind": self.kind, **self.evidence.encoded()}
