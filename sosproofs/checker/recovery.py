"""Recovery files: the premise, the sentences that state it and the claim, and the caps that prove it."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from flint import fmpq

from sosproofs.checker.derivations import decode, fields, typed
from sosproofs.kernel.caps import Assumption, Cap, CapCertificate, Counter, Squares, require_caps
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.psd import Triangle

VARIANTS = {"cumulant": "fourth cumulant", "moment": "fourth moment"}

_DECIMAL = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30})?(E[+-][0-9]{1,4})?")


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
        numbers = (fmpq(*Decimal(text).as_integer_ratio()) for text in (self.strength, self.allowance))
        return Assumption(self.moments, self.covariance, *numbers)

    @property
    def text(self) -> str:
        return (
            "κ·Σ b(a)b(a)ᵀ ≼ K + η·D over the true unit atoms a, where b(a) lists the products aᵢaⱼ, "
            f"K is the recorded {VARIANTS[self.variant]} matrix, D pairs the recorded covariance with "
            f"itself, κ = {self.strength} is the least strength of an atom, "
            f"and η = {self.allowance} allows for sampling error"
        )


@dataclass(frozen=True)
class CertifiedRecovery:
    """A premise, and caps that the kernel has accepted under it."""

    premise: Premise
    certificate: CapCertificate

    def __post_init__(self) -> None:
        is_same = self.certificate.assumption == self.premise.exact
        require(is_same, "the certificate rests on another assumption")
        require_caps(self.certificate)

    @property
    def one_to_one(self) -> bool:
        return bool(self.certificate.counters)

    @property
    def claim(self) -> str:
        caps = self.certificate.caps
        claim = (
            f"every true atom has Cor >= 1 - {self.certificate.epsilon} "
            f"with one of the {len(caps)} learned atoms"
        )
        matching = f", and the matching is one to one if there are {len(caps)} true atoms"
        return claim + matching * self.one_to_one

    def encoded(self) -> dict[str, Any]:
        """The fields of the file, but for "format" and "kind"."""
        premise, certificate = self.premise, self.certificate
        caps = [
            {"atom": cap.atom, "epsilon": cap.epsilon, "selector": cap.selector, **vars(cap.squares)}
            for cap in certificate.caps
        ]
        document: dict[str, Any] = _encode(
            {
                "claim": self.claim,
                "assumption": premise.text,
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


def read_recovery(document: dict[str, Any]) -> CertifiedRecovery:
    """What a recovery file's parsed contents establish."""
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
    recovery = CertifiedRecovery(premise, certificate)
    require(claim == recovery.claim, '"claim" is not what the evidence shows')
    return recovery
