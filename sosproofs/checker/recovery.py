"""Recovery files: the premise, the sentences that state it and the claim, and the caps that prove it."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from flint import fmpq

from sosproofs.checker.derivations import decode, fields, typed
from sosproofs.kernel.caps import (
    Assumption,
    Cap,
    CapCertificate,
    Counter,
    SignedAssumption,
    Squares,
    require_caps,
)
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.psd import Triangle

VARIANTS = {"cumulant": "fourth cumulant", "moment": "fourth moment"}

_DECIMAL = re.compile(r"[0-9]{1,30}(\.[0-9]{1,30})?(E[+-][0-9]{1,4})?")


def _value(text: str) -> fmpq:
    return fmpq(*Decimal(text).as_integer_ratio())


@dataclass(frozen=True)
class Premise:
    """What a guarantee assumes. Its numbers are decimal text, so that the sentences show the very numbers.

    A `relative` error makes it the assumption for either sign. Only format 1 has no `confidence`.
    """

    variant: str
    moments: Triangle
    covariance: Triangle
    strength: str
    allowance: str
    confidence: str | None = None
    relative: str | None = None

    def __post_init__(self) -> None:
        require(self.variant in VARIANTS, f"the variant must be one of {', '.join(VARIANTS)}")
        for name, number in self.numbers.items():
            is_decimal = bool(_DECIMAL.fullmatch(number))
            require(is_decimal, f'"{name}" must be decimal text such as "0.87" or "8.7E-9"')
        require(self.confidence is None or _value(self.confidence) < 100, "the confidence must be below 100%")
        require(self.relative is None or self.variant == "cumulant", '"relative" needs the cumulant')

    @property
    def numbers(self) -> dict[str, str]:
        names = ("strength", "allowance", "relative", "confidence")
        return {name: number for name in names if (number := getattr(self, name)) is not None}

    @property
    def format(self) -> int:
        return 1 if self.confidence is None else 2

    @property
    def exact(self) -> Assumption:
        common = self.moments, self.covariance, _value(self.strength), _value(self.allowance)
        return (
            Assumption(*common) if self.relative is None else SignedAssumption(*common, _value(self.relative))
        )

    @property
    def is_conditional(self) -> bool:
        """An atom of negative kurtosis takes from the cumulant, so it can hide one of positive kurtosis."""
        return self.relative is None and (self.variant == "cumulant" or self.format == 1)

    @property
    def covered(self) -> str:
        """The subject of the claim."""
        condition = "if no true atom has negative kurtosis, " * self.is_conditional
        measure = "strength" if self.relative is None else "visible strength"
        return f"{condition}every true atom of {measure} at least {self.strength}"

    @property
    def _symbols(self) -> str:
        return (
            f"b(a) lists the products aᵢaⱼ, K is the recorded {VARIANTS[self.variant]} matrix, "
            "D pairs the recorded covariance with itself"
        )

    @property
    def text(self) -> str:
        confidence = "an unrecorded confidence"
        if self.confidence is not None:
            confidence = f"a nominal confidence of {self.confidence}% for independent samples and codes"
        if self.relative is not None:
            return (
                "(K* − K)·M·(K* − K) ≼ t²·K·M·K + η·D, where K* is Σ strength·b(a)b(a)ᵀ over the true unit "
                f"atoms a, {self._symbols}, M doubles the products with i ≠ j, and t = {self.relative} and "
                f"η = {self.allowance} allow for sampling error at {confidence}"
            )
        return (
            f"κ·Σ b(a)b(a)ᵀ ≼ K + η·D over the true unit atoms a of strength at least κ = {self.strength}, "
            f"where {self._symbols}, and η = {self.allowance} allows for sampling error at {confidence}"
        )

    @property
    def stored_text(self) -> str:
        """Format 1 words the assumption as if every atom were covered, so that is compared but not shown."""
        if self.format > 1:
            return self.text
        return (
            f"κ·Σ b(a)b(a)ᵀ ≼ K + η·D over the true unit atoms a, where {self._symbols}, κ = {self.strength} "
            f"is the least strength of an atom, and η = {self.allowance} allows for sampling error"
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

    def _claim(self, covered: str, counted: str) -> str:
        count, epsilon = len(self.certificate.caps), self.certificate.epsilon
        claim = f"{covered} has Cor >= 1 - {epsilon} with one of the {count} learned atoms"
        return claim + f", and the matching is one to one if there are {count} {counted}" * self.one_to_one

    @property
    def claim(self) -> str:
        return self._claim(self.premise.covered, "such atoms")

    @property
    def stored_claim(self) -> str:
        return self.claim if self.premise.format > 1 else self._claim("every true atom", "true atoms")

    def encoded(self) -> dict[str, Any]:
        """The fields of the file, but for "format" and "kind"."""
        premise, certificate = self.premise, self.certificate
        caps = [
            {"atom": cap.atom, "epsilon": cap.epsilon, "selector": cap.selector, **vars(cap.squares)}
            for cap in certificate.caps
        ]
        document: dict[str, Any] = _encode(
            {
                "claim": self.stored_claim,
                "assumption": premise.stored_text,
                "epsilon": certificate.epsilon,
                "variant": premise.variant,
                **premise.numbers,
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
    return str(value)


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
_TEXTS = {"claim", "assumption", "variant", "strength", "allowance"}
# For each format, the further texts that it needs, and those that it may have.
FORMATS: dict[int, tuple[set[str], frozenset[str]]] = {
    1: (set(), frozenset()),
    2: ({"confidence"}, frozenset({"relative"})),
}
_EVIDENCE = ("epsilon", "covariance", "moments", "inverse", "cover", "caps", "counters")


def _cap(value: Any, what: str) -> Cap:
    entry = _entry_of(value, what, atom="rational[]", epsilon="rational", selector="rational[]", **_SQUARES)
    return Cap(entry.pop("atom"), entry.pop("epsilon"), entry.pop("selector"), Squares(**entry))


def read_recovery(document: dict[str, Any]) -> CertifiedRecovery:
    """What a recovery file's parsed contents establish."""
    needed, optional = FORMATS[document["format"]]
    fields(document, {"format", "kind", *_TEXTS, *_EVIDENCE, *needed}, optional)
    names = sorted((_TEXTS | needed | optional) & document.keys())
    texts = {name: typed(document[name], str, f'"{name}"') for name in names}
    claim, assumption = texts.pop("claim"), texts.pop("assumption")
    moments, covariance = (decode(document[name], "rational[][]", {}) for name in ("moments", "covariance"))
    premise = Premise(moments=moments, covariance=covariance, **texts)
    require(assumption == premise.stored_text, '"assumption" is not the one that the evidence rests on')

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
    require(claim == recovery.stored_claim, '"claim" is not what the evidence shows')
    return recovery
