"""Thresholds for the SoS learner, read from checked theorems about an unknown σ-dictionary.

Lemma 7 gives F_d ≤ P ≤ weight·F_d + τ on the sphere, and the empirical form P̂ is taken to be within
η of P. So a true atom has P̂ ≥ 1 − η. Conversely a unit vector has F_d ≥ θ = (P̂ − η − τ)/weight,
and Lemma 9 turns that into a correlation with some true atom. All of this is about raw samples.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq

from sosproofs.kernel.expression import evaluate
from sosproofs.learning.moments.sums import Statistic, sum_moments
from sosproofs.learning.samples import Samples
from sosproofs.learning.sos.forms import space
from sosproofs.learning.sos.rounding import EXCLUDED_COR, PseudoDistribution, maximize
from sosproofs.lemmas import Lemma, UnknownDictionary, correlation, moment_bounds
from sosproofs.results.theorem import Theorem
from sosproofs.tensors.lifting import Array

# A vector is a distribution of every degree, so Lemma 9 may be used at a degree that no relaxation
# could reach. The guarantee loses a factor m^(2/degree).
_POINT_DEGREE = 256
# θ is rounded down to this many parts, so that atoms can share a theorem.
_THETA_PARTS = 500
# η is this many standard errors of P̂.
_STANDARD_ERRORS = 4.0
# Samples this large contradict E x^d = 1 beyond doubt, and their powers would overflow.
_LARGEST_ENTRY = 1e20


def _centered(center: Array, block: Array, first_row: int) -> list[Array]:
    return [np.clip(block - center, -_LARGEST_ENTRY, _LARGEST_ENTRY)]


def _power_sums(atoms: Array, order: int, rows: Array) -> Array:
    sums: Array = ((rows @ atoms.T) ** order).sum(axis=0)
    return sums


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the theorems say of some unit atoms. `values` is P̂ at each, and `eta` its sampling error."""

    values: Array
    eta: float
    acceptance: float
    stopping: float

    @property
    def accepted(self) -> Any:
        return self.values >= self.acceptance


class VerifiedBounds:
    """Lemmas 7 and 9 for `count` unknown atoms, applied to the raw moments of `samples` about `center`."""

    def __init__(self, samples: Samples, center: Array, count: int, order: int, sigma: Any, phi: Any) -> None:
        self.samples, self.center, self.count, self.order = samples, center, count, order
        self.dictionary = UnknownDictionary(count)
        self.lower, self.upper = moment_bounds(self.dictionary, order, phi, sigma)
        # The refined bound is the stronger one, but F_d cannot be solved for unless its weight is positive.
        refined = self.upper.refined
        self._weight = float(refined.weight) if refined.weight > 0 else 1.0
        self._concentrations: dict[int, Lemma] = {}

    @property
    def theorems(self) -> list[Theorem]:
        return [self.lower, self.upper, self.upper.refined, *self._concentrations.values()]

    @cached_property
    def _at_an_atom(self) -> float:
        """Lemma 7's lower bound on P, where one vᵢ is 1 and the others add nothing."""
        point = dict.fromkeys(self.lower.names, 0) | {self.lower.names[0]: 1}
        return float(evaluate(self.lower.statement.claim.left, point))

    def _means(self, *statistics: Statistic) -> list[Array]:
        return sum_moments(self.samples, partial(_centered, self.center), statistics, "Raw moments").means()

    def judge(self, atoms: Array) -> Verdict:
        values, squares = self._means(*(partial(_power_sums, atoms, k * self.order) for k in (1, 2)))
        eta = _STANDARD_ERRORS * math.sqrt((squares - values**2).max(initial=0) / self.samples.n_samples)
        stopping = self._at_an_atom - eta
        return Verdict(values, eta, acceptance=stopping - float(self.upper.tau), stopping=stopping)

    def _concentration(self, parts: int) -> Lemma:
        if parts not in self._concentrations:
            theta = fmpq(parts, _THETA_PARTS)
            self._concentrations[parts] = correlation(
                self.dictionary, self.order, _POINT_DEGREE, theta, self.upper.sigma
            )
        return self._concentrations[parts]

    def thetas(self, verdict: Verdict) -> Array:
        """The least that F_d can be at each atom."""
        return (verdict.values - verdict.eta - float(self.upper.tau)) / self._weight

    def correlations(self, verdict: Verdict) -> Array:
        """The Cor with some true atom that Lemma 9 guarantees each atom, or 0 where it is vacuous."""
        guaranteed = np.zeros(len(verdict.values))
        for index, theta in enumerate(np.minimum(self.thetas(verdict), float(self.upper.sigma))):
            if (parts := math.floor(theta * _THETA_PARTS)) > 0 and (
                bound := self._concentration(parts).bound
            ) > 0:
                # The bound may be far below the smallest float.
                guaranteed[index] = math.exp((math.log(bound.p) - math.log(bound.q)) * 2 / _POINT_DEGREE)
        # Every direction at all has Cor 1/n with some atom of a tight frame.
        return np.where(guaranteed > 1 / self.samples.n_features, guaranteed, 0.0)

    @cached_property
    def form(self) -> Array:
        """P̂."""
        return self._means(space(len(self.center), self.order).power_sum)[0]

    def remainder(self, accepted: Array, degree: int, stopping: float) -> PseudoDistribution | None:
        """The maximiser of Ẽ P̂ away from the accepted atoms, or None if no true atom can be left there.

        Each accepted atom excludes the cap in which Lemma 9 places its true atom.
        """
        guaranteed = self.correlations(self.judge(accepted))
        ceilings = np.where(guaranteed > 0, guaranteed, EXCLUDED_COR)
        best = maximize(space(len(self.center), degree), self.form, self.order, accepted, ceilings)
        return best if best and best.expectation(self.form, self.order) >= stopping else None
