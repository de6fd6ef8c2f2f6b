"""Recovery guarantees as results, and their files."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import ArrayLike, NDArray

from sosproofs.checker.derivations import decode, fields, typed
from sosproofs.exact.matrices import rounded_factor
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
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.psd import Triangle, require_psd
from sosproofs.results.base import FORMAT, Result
from sosproofs.syntax.printing import printable
from sosproofs.syntax.symbolic import rational

VARIANTS = {"cumulant": "fourth cumulant", "moment": "fourth moment"}

_DECIMAL = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30})?(E[+-][0-9]{1,4})?")


def _exact(number: Decimal | float) -> fmpq:
    return fmpq(*number.as_integer_ratio())


@dataclass(frozen=True)
class Premise:
    """What a guarantee assumes. κ and η are decimal text, so that the sentence shows the very numbers."""

    variant: str
    moments: Triangle
    covariance: Triangle
    strength: str
    allowance: str

    def __post_init__(self) -> None:
        require(self.variant in VARIANTS, f"the variant must be one of {', '.join(VARIANTS)}")
        for number in (self.strength, self.allowance):
            require(
                bool(_DECIMAL.fullmatch(number)), 'κ and η must be decimal text such as "0.87" or "8.7E-9"'
            )

    @property
    def exact(self) -> Assumption:
        numbers = (_exact(Decimal(text)) for text in (self.strength, self.allowance))
        return Assumption(self.moments, self.covariance, *numbers)

    @property
    def text(self) -> str:
        return (
            "κ·Σ b(a)b(a)ᵀ ≼ K + η·D over the true unit atoms a, where b(a) lists the products aᵢaⱼ, "
            f"K is the recorded {VARIANTS[self.variant]} matrix, D pairs the recorded covariance with "
            f"itself, κ = {self.strength} is the least strength of an atom, "
            f"and η = {self.allowance} allows for sampling error"
        )

    def holds_for(self, true_atoms: ArrayLike) -> bool:
        """Decide exactly whether the assumption is true of these rows, which stand for their directions."""
        rows, forms = np.asarray(true_atoms, dtype=object), Forms(len(self.covariance))
        if rows.ndim != 2 or rows.shape[1] != forms.dimension:
            raise ValueError(
                f"The true atoms must be rows of {forms.dimension} entries, got shape {rows.shape}."
            )
        rest = self.exact.bound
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
    fraction = Fraction(number) if hasattr(number, "denominator") else Fraction(float(number))
    return fmpq(int(fraction.numerator), int(fraction.denominator))


def floats(matrix: fmpq_mat) -> NDArray[np.float64]:
    return np.array([[int(entry.p) / int(entry.q) for entry in row] for row in matrix.tolist()])


def _is_psd(matrix: fmpq_mat) -> bool:
    """Floating point proposes a negative direction or a factor, since elimination is slow on long numbers."""
    direction = fmpq_mat([[_exact(entry) for entry in np.linalg.eigh(floats(matrix))[1][:, 0]]])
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
        return self.premise.holds_for(true_atoms)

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


class Guarantee(Recovery):
    """Under `assumption`, every true atom has Cor ≥ 1 − `epsilon` with one of `atoms`."""

    status = "proved"
    kind = "recovery"
    premise: Premise

    def __init__(self, premise: Premise, certificate: CapCertificate, notes: Sequence[str] = ()) -> None:
        require(certificate.assumption == premise.exact, "the certificate rests on another assumption")
        require_caps(certificate)
        super().__init__(premise, notes)
        self.certificate = certificate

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
        return bool(self.certificate.counters)

    @property
    def atoms(self) -> NDArray[np.float64]:
        """The learned atoms that the guarantee speaks of, as unit rows."""
        exact = [[entry / max(map(abs, cap.atom)) for entry in cap.atom] for cap in self.certificate.caps]
        rows = floats(fmpq_mat(exact))
        units: NDArray[np.float64] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return units

    @property
    def claim(self) -> str:
        caps = self.certificate.caps
        claim = (
            f"every true atom has Cor >= 1 - {self.certificate.epsilon} "
            f"with one of the {len(caps)} learned atoms"
        )
        matching = f", and the matching is one to one if there are {len(caps)} true atoms"
        return claim + matching * self.one_to_one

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
        premise, certificate = self.premise, self.certificate
        caps = [
            {"atom": cap.atom, "epsilon": cap.epsilon, "selector": cap.selector, **vars(cap.squares)}
            for cap in certificate.caps
        ]
        document: dict[str, Any] = _encode(
            {
                "format": FORMAT,
                "kind": self.kind,
                "claim": self.claim,
                "assumption": self.assumption,
                "epsilon": certificate.epsilon,
                "variant": premise.variant,
                "strength": premise.strength,
                "allowance": premise.allowance,
                "covariance": premise.covariance,
                "moments": premise.moments,
                "inverse": {"matrix": certificate.inverse, "factor": certificate.inverse_factor},
                "cover": {"floor": certificate.floor, **vars(certificate.cover)},
                "caps": caps,
                "counters": [vars(counter) for counter in certificate.counters],
            }
        )
        return document


def _encode(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _encode(item) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return str(value) if isinstance(value, fmpq) else value


def _entry_of(value: Any, what: str, **kinds: str) -> dict[str, Any]:
    """A JSON object with exactly these fields, decoded. A "factor" may be left out."""
    try:
        stated = fields(value, set(kinds) - {"factor"}, frozenset(kinds) & {"factor"})
        return {
            name: decode(stated[name], kind, {}) if name in stated else None for name, kind in kinds.items()
        }
    except InvalidProof as error:
        raise InvalidProof(f"{what}: {error}") from None


_SQUARES = {"multiplier": "rational", "gram": "rational[][]", "factor": "rational[][]"}
_TEXTS = ("claim", "assumption", "variant", "strength", "allowance")
_EVIDENCE = ("epsilon", "covariance", "moments", "inverse", "cover", "caps", "counters")


def _cap(value: Any, what: str) -> Cap:
    entry = _entry_of(value, what, atom="rational[]", epsilon="rational", selector="rational[]", **_SQUARES)
    return Cap(entry.pop("atom"), entry.pop("epsilon"), entry.pop("selector"), Squares(**entry))


def read_guarantee(document: dict[str, Any]) -> Guarantee:
    """The guarantee that a recovery file's parsed contents establish."""
    fields(document, {"format", "kind", *_TEXTS, *_EVIDENCE})
    claim, assumption, variant, strength, allowance = (
        typed(document[name], str, f'"{name}"') for name in _TEXTS
    )
    moments, covariance = (decode(document[name], "rational[][]", {}) for name in ("moments", "covariance"))
    premise = Premise(variant, moments, covariance, strength, allowance)
    require(assumption == premise.text, '"assumption" is not the one that the evidence rests on')

    inverse = _entry_of(document["inverse"], "the inverse", matrix="rational[][]", factor="rational[][]")
    cover = _entry_of(document["cover"], "the cover", floor="rational", **_SQUARES)
    caps = [_cap(entry, f"cap {j}") for j, entry in enumerate(typed(document["caps"], list, '"caps"'))]
    counters = [
        Counter(**_entry_of(entry, f"counter {j}", form="rational[]", multiplier="rational"))
        for j, entry in enumerate(typed(document["counters"], list, '"counters"'))
    ]
    certificate = CapCertificate(
        premise.exact,
        decode(document["epsilon"], "rational", {}),
        inverse["matrix"],
        inverse["factor"],
        cover.pop("floor"),
        Squares(**cover),
        caps,
        counters,
    )
    guarantee = Guarantee(premise, certificate)
    require(claim == guarantee.claim, '"claim" is not what the evidence shows')
    return guarantee
