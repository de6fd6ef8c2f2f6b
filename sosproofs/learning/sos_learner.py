"""Dictionary learning by sum-of-squares relaxations."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np

from sosproofs.kernel.errors import TooLarge
from sosproofs.learning.estimator import MomentDictionaryLearning
from sosproofs.learning.moments.cumulant import WhitenedCumulant, fits_well
from sosproofs.learning.options import BOOLEAN, NONE, Allowed, integer_from, one_of
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Samples, progress_bar
from sosproofs.learning.sos import sextic
from sosproofs.learning.sos.forms import PowerSubspace, space
from sosproofs.learning.sos.rounding import (
    EXCLUDED_COR,
    MAX_ORDERS,
    best_rounding,
    next_maximizer,
    require_tractable,
    spread_and_round,
)
from sosproofs.learning.sos.thresholds import Verdict, VerifiedBounds
from sosproofs.lemmas import UnknownDictionary
from sosproofs.lemmas.parameters import read_phi
from sosproofs.tensors.lifting import Array, unit_rows
from sosproofs.tensors.subspace import best_distinct

_VERIFIED = (
    "theorems_",
    "tau_",
    "eta_",
    "acceptance_threshold_",
    "stopping_threshold_",
    "moment_values_",
    "guaranteed_correlations_",
    "vacuous_",
    "n_rejected_",
)
# Learned atoms stand in for the true ones in testing the declared scale, so they get this much room.
_SCALE_ROOM = 1.25
_SAME_COR = 0.9


class SoSDictionaryLearning(MomentDictionaryLearning):
    """Learn a dictionary by rounding pseudo-distributions on the sphere.

    Samples and atoms are rows: `X ≈ codes @ components_ + offset_`.

    Parameters
    ----------
    n_components : int or None
        The number of atoms. None estimates it.
    objective : {"subspace", "moments"}
        "subspace" solves one relaxation, whose optimum is spread over all the atoms. "moments" is the
        algorithm of Barak, Kelner and Steurer: maximise the moment form, reweigh, round, exclude and
        repeat. It is biased when there are more atoms than dimensions.
    order : {4, 6}
        The order d of the moments.
    degree : int or None
        The relaxation's degree, even and at least `order`, which is the default.
    sigma, phi : number or None
        Declare a σ-dictionary, and (d, φ)-nice codes with E x^d = 1. Lemmas 7 and 9 are then proved for
        these values, and decide which atoms are accepted and when the search stops.
    refine : bool or None
        Start the likeliest model from these atoms, and return its atoms. None does so only if
        the "subspace" relaxation has misplaced an atom that the model finds reliably.
    transform_n_nonzero_coefs, transform_tolerance, verbose, random_state
        As for `TensorDictionaryLearning`.

    Attributes
    ----------
    components_, n_components_, offset_, errors_, quality_, spectrum_, refined_, warnings_
        As for `TensorDictionaryLearning`. The rest exist only with `sigma` and `phi`.
    theorems_ : list of Theorem
        Lemma 7's lower, upper and refined upper bounds, then each instance of Lemma 9 that was used.
    tau_ : Rational
        Lemma 7's τ.
    eta_ : float
        The sampling error that is assumed of the raw moment form P̂: four standard errors.
    acceptance_threshold_, stopping_threshold_ : float
        An atom is accepted if P̂ ≥ 1 − η − τ there. No true atom is left where Ẽ P̂ < 1 − η.
    moment_values_ : array of shape (n_components_,)
        P̂ at each atom.
    guaranteed_correlations_ : array of shape (n_components_,)
        The Cor that each atom has at least with some true atom, or 0 where the bound is vacuous.
    vacuous_ : bool
        Whether the bound is vacuous for some atom.
    n_rejected_ : int
        How many candidates the thresholds turned down.
    """

    _options: ClassVar[dict[str, Allowed]] = {
        **MomentDictionaryLearning._options,
        "refine": BOOLEAN | NONE,
        "objective": one_of(*MAX_ORDERS),
        "order": one_of(4, 6),
        "degree": integer_from(4) | NONE,
        # The lemmas check sigma and phi, and take SymPy rationals and text such as "1/50" too.
    }

    def __init__(
        self,
        n_components: int | None = None,
        objective: str = "subspace",
        order: int = 4,
        degree: int | None = None,
        sigma: Any = None,
        phi: Any = None,
        *,
        refine: bool | None = None,
        transform_n_nonzero_coefs: int | None = None,
        transform_tolerance: float | None = None,
        verbose: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.objective = objective
        self.order = order
        self.degree = degree
        self.sigma = sigma
        self.phi = phi
        self.refine = refine
        self.transform_n_nonzero_coefs = transform_n_nonzero_coefs
        self.transform_tolerance = transform_tolerance
        self.verbose = verbose
        self.random_state = random_state

    @property
    def _degree(self) -> int:
        return int(self.degree or self.order)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn atoms from the rows of `X`: an array, a DataFrame, a memory-mapped array or a Dask array."""
        for name in _VERIFIED:
            self.__dict__.pop(name, None)
        try:
            return super().fit(X, y)
        finally:
            # The bounds hold the samples, which a fitted model must not keep.
            self.__dict__.pop("_bounds", None)

    def _check_options(self, samples: Samples) -> None:
        if self._degree % 2 or self._degree < self.order:
            raise ValueError(f"degree must be even and at least order = {self.order}, got {self.degree}.")
        if (self.sigma is None) != (self.phi is None):
            raise ValueError("Give both sigma and phi, or neither: Lemma 7 needs the two together.")
        if self.sigma is not None:
            UnknownDictionary(1).condition(self.sigma)
            read_phi(self.phi)
        # With these options, the relaxation that decides when to stop is in the raw coordinates.
        raw = self.sigma is not None and self.objective == "moments"
        dimension = samples.n_features if raw else min(samples.n_features, self.n_components or np.inf)
        try:
            require_tractable(int(dimension), self._degree, self.objective)
        except TooLarge as error:
            hint = " If the atoms are few, give n_components (--atoms): that lowers the dimension."
            raise TooLarge(str(error) + hint * (self.n_components is None and not raw)) from None

    def _refines(self, unrefined: Estimate) -> bool:
        if self.refine is None:
            return unrefined.improvable and self.objective == "subspace"
        return bool(self.refine)

    def _search(self, cumulant: WhitenedCumulant, samples: Samples, rng: np.random.Generator) -> Array:
        self._bounds = None
        if self.sigma is not None:
            # σ and φ are declared of the rows as given, whose zeros may have passed for copies.
            raw, center = samples.source or samples, cumulant.standardization.center
            self._bounds = VerifiedBounds(
                raw, center, cumulant.n_components, self.order, self.sigma, self.phi
            )
            self.n_rejected_ = 0
        if cumulant.dimension == 1:
            return np.ones((1, 1))
        if self.objective == "moments":
            return self._collect(self._maximizers(cumulant, samples, rng), cumulant)
        if self.order == 6 and (found := self._from_sixth_cumulant(cumulant, samples, rng)) is not None:
            return found
        squares = PowerSubspace(
            cumulant.subspace.basis, cumulant.subspace.weights, lifts=space(cumulant.dimension, 2)
        )
        return self._collect(spread_and_round(squares, self._degree, rng), cumulant)

    def _from_sixth_cumulant(
        self, cumulant: WhitenedCumulant, samples: Samples, rng: np.random.Generator
    ) -> Array | None:
        sextics = space(cumulant.dimension, 6)
        form, to_cumulant = sextic.cumulant_form(cumulant, samples)
        cubes = PowerSubspace.of_matrix(sextics.half, sextics.flatten(form), cumulant.n_components)
        found = unit_rows(self._collect(spread_and_round(cubes, self._degree, rng), cumulant) @ to_cumulant)
        if cumulant.is_featureless:
            return found
        # Fourth moments have far less sampling error, so where they show anything they have the last word.
        found = cumulant.subspace.polish(found, found[:0])
        scores = cumulant.subspace.closeness(found)
        if fits_well(scores) and len(best_distinct(found, scores, _SAME_COR, len(found))) == len(found):
            return found
        self.warnings_.append(
            "The sixth cumulant is too faint in these samples, so the atoms come from the fourth. It needs "
            "many samples, and vanishes for ±1 codes of density near 0.08 or 0.42."
        )
        return None

    def _collect(self, rows: Iterator[Array], cumulant: WhitenedCumulant) -> Array:
        found = np.empty((0, cumulant.dimension))
        with progress_bar("Solving and rounding", cumulant.n_components, "atoms", self.verbose) as bar:
            for row in rows:
                found = np.vstack([found, row])
                bar.update(1)
        return found

    def _maximizers(
        self, cumulant: WhitenedCumulant, samples: Samples, rng: np.random.Generator
    ) -> Iterator[Array]:
        """The notes' algorithm on whitened samples. Thresholds are applied to the raw ones."""
        if cumulant.n_components > cumulant.dimension:
            self.warnings_.append(
                f'objective="moments" is biased on an overcomplete dictionary ({cumulant.n_components} '
                f"atoms in {cumulant.dimension} dimensions): the moment form does not peak at the atoms. The "
                'default, objective="subspace", removes that bias.'
            )
        form = (
            space(cumulant.dimension, 4).form(cumulant.moments)
            if self.order == 4
            else sextic.moment_form(cumulant, samples)
        )
        # Codes that are flatter than Gaussian put the atoms at the form's minima.
        form *= -1 if cumulant.subspace.weights.sum() < 0 else 1
        top, found = space(cumulant.dimension, self._degree), np.empty((0, cumulant.dimension))
        while len(found) < cumulant.n_components:
            row = next_maximizer(top, form, self.order, found, rng)
            if row is not None and self._bounds is not None:
                row = self._vetted(self._bounds, row, found, cumulant, rng)
            if row is None:
                return
            found = np.vstack([found, row])
            yield row

    def _vetted(
        self,
        bounds: VerifiedBounds,
        row: Array,
        found: Array,
        cumulant: WhitenedCumulant,
        rng: np.random.Generator,
    ) -> Array | None:
        """The row, a better one from the raw relaxation, or None where the search should stop."""
        accepted = cumulant.to_atoms(found)
        verdict = bounds.judge(np.vstack([accepted, cumulant.to_atoms(row)]))
        if verdict.values[-1] >= verdict.stopping:
            return row
        remainder = bounds.remainder(accepted, self._degree, verdict.stopping)
        if remainder is not None and verdict.accepted[-1]:
            return row
        self.n_rejected_ += 1
        if remainder is None:
            return None
        atom = best_rounding(remainder, bounds.form, self.order, accepted, EXCLUDED_COR, rng)
        return (
            cumulant.to_directions(atom) if bounds.judge(np.vstack([accepted, atom])).accepted[-1] else None
        )

    def _review(self, estimate: Estimate) -> Estimate:
        if (bounds := self._bounds) is None:
            return estimate
        verdict = bounds.judge(estimate.atoms)
        estimate = estimate.only(np.flatnonzero(verdict.accepted))
        atoms = estimate.atoms
        self.n_rejected_ += len(verdict.values) - len(atoms)
        verdict = Verdict(verdict.values[verdict.accepted], verdict.eta, verdict.acceptance, verdict.stopping)
        guaranteed = bounds.correlations(verdict)
        self.tau_, self.eta_, self.moment_values_ = bounds.upper.tau, verdict.eta, verdict.values
        self.acceptance_threshold_, self.stopping_threshold_ = verdict.acceptance, verdict.stopping
        self.theorems_ = bounds.theorems

        if len(atoms) < bounds.count:
            self.warnings_.append(
                f"Only {len(atoms)} of {bounds.count} atoms were accepted: by Lemma 7, the raw moment "
                f"form must reach {verdict.stopping:.3g} at an atom. There may be no more atoms, or the "
                f"codes are not scaled to E x^{self.order} = 1, as giving phi declares."
            )
        power_sums = np.sum((atoms @ atoms.T) ** self.order, axis=1)
        if guaranteed.max(initial=0) > 1 or np.any(bounds.thetas(verdict) > _SCALE_ROOM * power_sums):
            guaranteed[:] = 0
            self.warnings_.append(
                "The moments are larger than Lemma 7 allows for this sigma and phi, so it guarantees "
                f"nothing. One of the two is too small, or the codes are not scaled to E x^{self.order} = 1."
            )
        elif not guaranteed.all():
            self.warnings_.append(
                f"The verified bounds are vacuous for {np.sum(guaranteed == 0)} of {len(atoms)} atoms: with "
                f"τ = {float(self.tau_):.3g}, Lemmas 7 and 9 guarantee no correlation with a true atom. The "
                "atoms may well be right, and certify_recovery can often prove it."
            )
        self.guaranteed_correlations_ = guaranteed
        self.vacuous_ = not (len(guaranteed) and guaranteed.all())
        return estimate
