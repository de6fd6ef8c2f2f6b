"""Bounds and syntheses: values that a search chose, and the theorems that hold at those values."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sosproofs.results.base import Result
from sosproofs.results.conjunction import conjunction
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.theorem import Theorem


class Found(Result):
    """The evidence is one `theorem`, which is what is saved, checked and drawn. `reason` is advice."""

    theorem: Theorem | None
    theorems: list[Theorem]
    reason: str

    @property
    def status(self) -> str:  # type: ignore[override]
        return "proved" if self.theorems else "undecided"

    def to_document(self) -> dict[str, Any]:
        return super().to_document() if self.theorem is None else self.theorem.to_document()


def theorem_of(result: Any) -> Any:
    """The theorem of a bound or a synthesis that has one. Anything else stands for itself."""
    return result.theorem if isinstance(result, Found) and result else result


@dataclass(frozen=True, repr=False)
class Bound(Found):
    """`theorem` shows that the objective is at least `value`, or at most if the bound `is_upper`.

    If none was certified, both are None. With contradictory hypotheses the value is infinite.
    `minimizers` are points where the best value seen is taken: rational where the bound is attained
    exactly, and otherwise in floating point. `gap` is the distance from that value to the bound.
    """

    value: Any = None
    theorem: Theorem | None = None
    minimizers: list[dict[Any, Any]] = field(default_factory=list)
    reason: str = ""
    gap: float | None = None
    is_upper: bool = False
    relaxation: Callable[[], PseudoExpectation | None] | None = field(default=None, compare=False)

    @property
    def theorems(self) -> list[Theorem]:  # type: ignore[override]
        return [] if self.theorem is None else [self.theorem]

    @property
    def maximizers(self) -> list[dict[Any, Any]]:
        """The same points as `minimizers`, by the name that suits an upper bound."""
        return self.minimizers

    @property
    def attained(self) -> bool:
        """Whether a rational point shows that `value` is exactly the optimum."""
        return any(all(x.is_Rational for x in point.values()) for point in self.minimizers)

    @cached_property
    def pseudo_expectation(self) -> PseudoExpectation | None:
        """A numerical optimum of the relaxation, with all its moments, or None. It is made on first use."""
        return None if self.relaxation is None else self.relaxation()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pseudo_expectation": self.pseudo_expectation, "relaxation": None}


@dataclass(frozen=True, repr=False)
class Synthesis(Found):
    """`values` maps each unknown to a rational, and `theorems` proves each claim at those values.

    If none were found, both are empty and `reason` says why. `gap` estimates how much better the objective
    could be in the same relaxation. It is 0 if points show that no values do better,
    and None with no objective, or where `reason` says that the values are only feasible.
    """

    values: dict[Any, Any] = field(default_factory=dict)
    theorems: list[Theorem] = field(default_factory=list)
    reason: str = ""
    gap: float | None = None

    @cached_property
    def theorem(self) -> Theorem | None:  # type: ignore[override]
        """All the `theorems` as one."""
        return conjunction(self.theorems) if self.theorems else None
