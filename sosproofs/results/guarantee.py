"""Recovery guarantees as results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import ArrayLike, NDArray

from sosproofs.checker.files import FORMAT
from sosproofs.checker.recovery import CertifiedRecovery, Premise
from sosproofs.exact.matrices import rounded_factor
from sosproofs.exact.numbers import exact
from sosproofs.kernel.caps import (
    Forms,
    lower_triangle,
)
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.psd import require_psd
from sosproofs.results.base import Certified, Result
from sosproofs.syntax.numbers import as_stored, read_number
from sosproofs.syntax.printing import printable
from sosproofs.syntax.symbolic import rational


def _holds_for(premise: Premise, true_atoms: ArrayLike) -> bool:
    """Decide exactly whether the assumption is true of these rows, which stand for their directions."""
    rows, forms = np.asarray(true_atoms, dtype=object), Forms(len(premise.covariance))
    if rows.ndim != 2 or rows.shape[1] != forms.dimension:
        raise ValueError(f"The true atoms must be rows of {forms.dimension} entries, got shape {rows.shape}.")
    rest = premise.exact.bound
    for row in rows:
        atom = [_entry(entry) for entry in row]
        if not any(atom):
            raise ValueError("A true atom is zero.")
        lifted = fmpq_mat([[b(*atom) for b in forms.basis]]) / forms.norm(*atom)
        rest = rest - lifted.transpose() * lifted
    return _is_psd(rest)


def _entry(number: Any) -> fmpq:
    if not np.isfinite(float(number)):
        raise ValueError("The true atoms contain NaN or infinity.")
    return read_number(number if hasattr(number, "denominator") else float(number), as_stored)


def floats(matrix: fmpq_mat) -> NDArray[np.float64]:
    return np.array([[int(entry.p) / int(entry.q) for entry in row] for row in matrix.tolist()])


def _is_psd(matrix: fmpq_mat) -> bool:
    """Floating point proposes a negative direction or a factor, since elimination is slow on long numbers."""
    direction = fmpq_mat([list(map(exact, np.linalg.eigh(floats(matrix))[1][:, 0]))])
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
    """What `certify_recovery` answers. `notes` say how κ and η were chosen; they are not saved."""

    def __init__(self, premise: Premise | None, notes: Sequence[str]) -> None:
        self.premise = premise
        self.notes = list(notes)

    @property
    def assumption(self) -> str | None:
        return None if self.premise is None else self.premise.text

    def audit(self, true_atoms: ArrayLike) -> bool:
        """Decide exactly whether the assumption holds, for planted data whose true atoms are these rows."""
        if self.premise is None:
            raise ValueError("There is no assumption to audit: the moments were refused before one was made.")
        return _holds_for(self.premise, true_atoms)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}

    def _repr_latex_(self) -> None:
        return None


class NoGuarantee(Recovery):
    """No certificate was found, and `reason` says why. The atoms may be right all the same."""

    status = "undecided"
    epsilon = None
    one_to_one = False

    def __init__(self, reason: str, premise: Premise | None = None, notes: Sequence[str] = ()) -> None:
        super().__init__(premise, notes)
        self.reason = reason

    def __repr__(self) -> str:
        return printable("\n".join([f"No certificate. {self.reason}", *self.notes]))


class Guarantee(Recovery, Certified):
    """Under `assumption`, every true atom has Cor ≥ 1 − `epsilon` with one of `atoms`."""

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
        """The radius of each learned atom's cap. Every true atom lies in one of the caps."""
        return [rational(cap.epsilon) for cap in self.certificate.caps]

    @property
    def epsilon(self) -> Any:
        return rational(self.certificate.epsilon)

    @property
    def one_to_one(self) -> bool:
        """Whether no cap can hold two true atoms. Given their number, the matching is then a bijection."""
        return self.evidence.one_to_one

    @property
    def atoms(self) -> NDArray[np.float64]:
        """The learned atoms that the guarantee speaks of, as unit rows."""
        scaled = [[entry / max(map(abs, cap.atom)) for entry in cap.atom] for cap in self.certificate.caps]
        rows = floats(fmpq_mat(scaled))
        units: NDArray[np.float64] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return units

    @property
    def claim(self) -> str:
        return self.evidence.claim

    def __repr__(self) -> str:
        count = len(self.certificate.caps)
        matching = (
            f"If there are {count} true atoms, the matching is one to one."
            if self.one_to_one
            else "A one-to-one matching is not certified."
        )
        verdict = (
            f"Proved: every true atom has Cor ≥ 1 − ε with one of the {count} learned atoms, "
            f"for ε = {float(self.epsilon):.4g},"
        )
        return printable("\n".join([verdict, f"assuming {self.assumption}.", matching, *self.notes]))

    def to_document(self) -> dict[str, Any]:
        return {"format": FORMAT, "kind": self.kind, **self.evidence.encoded()}
