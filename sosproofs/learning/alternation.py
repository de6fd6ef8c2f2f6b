"""Many features: alternate greedy coding with least squares, which needs no matrix of fourth moments.

Two rough dictionaries are learned from separate halves of the samples. If they share their atoms, there
are true ones, and these are grown and pruned until all are found. If not, as in photographs, one of
them is fitted on to code the samples well.

The noise is taken to be white in the user's coordinates, so the atoms also suit plain matching pursuit.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.metrics import distances
from sosproofs.learning.moments.standardization import energy_scale
from sosproofs.learning.pursuit import Floats, leftovers, pursue
from sosproofs.learning.refinement import Coder, Estimate, links, shaken, skews
from sosproofs.learning.samples import Advance, Samples, halves_of
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

MAX_ATOMS = 8192
_HELD_ENTRIES = 2**26
_ROWS_FOR_SCALE = 500
_ROWS_FOR_CODES = 2000
# Rows for each atom: held in memory, and the fewest that a count is sought with.
_HELD_ROWS, _FEWEST_ROWS = 200, 20
# Without a count, the search starts from this many atoms, or from two for each feature.
_FIRST_COUNT = 512
_ROUNDS_PER_STAGE, _FIRST_STAGES, _MAX_STAGES = 3, 4, 12
_MAX_STEPS = 32
# A dictionary with fewer entries gets the batches of one this large, since they cost little.
_SMALL = 25_000
# Residuals above this Cor may hold the same missing atom.
_RIVALS = 0.1
# Less noise than this share of the variance is put down to the atoms' errors.
_NOISE_FLOOR = 0.01
# The residuals at this quantile are taken to be noise alone.
_QUIET = 0.1
_NOISE_MARGIN = 1.2
# An atom is no atom of its own if others make up all but this share of it.
_REDUNDANT = 0.03
_FEWEST_USERS = 3
# An atom with this share of the median use is idle.
_IDLE = 0.03
# An atom has a companion if that comes with it this much more often than by chance.
_COMPANY = 0.4
# Two fits share an atom if they differ by this share of its distance to its nearest neighbour.
_SAME = 0.25
# Growth goes on while it lowers the noise by this share.
_PROGRESS = 0.03
# There are true atoms if two fits share this many of them. Without a count, most of those fitted are spare.
_SHARED, _SHARED_UNCOUNTED = 0.5, 0.1
# The origin is near the samples if a feature's centre is, on average, within this many deviations of it.
_NEAR = 10


class _Round(NamedTuple):
    """How a round codes its batch, of `rows` to an atom, and how far it moves the atoms.

    Codes have up to `steps` atoms, of those that stand above the noise. They lose
    `shrinkage` times their mean size, so that a mixture of true atoms leaves a residual that pulls
    it apart. The least-squares step is multiplied by `stride`, and damped by `memory` times earlier use.
    With `pinned`, the offset stays where it is.
    """

    steps: int
    rows: int = 12
    memory: float = 0.3
    stride: float = 1.5
    shrinkage: float = 0.0
    pinned: bool = False

    @property
    def settling(self) -> "_Round":
        """The same round, averaged over more batches."""
        return self._replace(memory=0.9, stride=2.2, shrinkage=0.0)


# Codes are short at first, since spare coefficients would absorb the atoms' errors.
_SKETCHING, _CODING = _Round(steps=2, rows=7), _Round(steps=5, shrinkage=0.15)


def _scaled(center: Array, unit: float, rows: Array) -> Floats:
    with np.errstate(over="ignore"):
        scaled = np.divide(rows - center, unit, out=np.empty(rows.shape, np.float32), casting="same_kind")
    return np.clip(scaled, -1e15, 1e15, out=scaled)


def _unit(rows: Floats) -> Floats:
    return rows / np.sqrt(np.maximum(squared_norms(rows), 1e-30))[:, None]


@dataclass(frozen=True, eq=False)
class _Model:
    """Unit atoms, and what recent rounds showed.

    That is the variance of the noise, the energy of each atom's codes, the nats that each atom saves
    beyond its price, and the last codes and residuals.
    """

    atoms: Floats
    offset: Floats
    noise: float
    use: Array
    savings: Array
    codes: csr_array
    residuals: Floats

    def __len__(self) -> int:
        return len(self.atoms)

    @property
    def cost(self) -> float:
        """The energy that the best of the atoms would take from noise alone."""
        return 2 * math.log(2 * len(self.atoms)) * max(self.noise, _NOISE_FLOOR)

    def code(self, rows: Floats, plan: _Round) -> tuple[csr_array, Floats]:
        """Sparse codes, and the residuals, which overwrite `rows`."""
        rows -= self.offset
        steps = min(plan.steps, *self.atoms.shape)
        paths = pursue(rows @ self.atoms.T, self.atoms @ self.atoms.T, steps, self.cost)
        parts = (paths.values.T.ravel(), paths.chosen.T.ravel(), steps * np.arange(len(rows) + 1))
        codes = csr_array(parts, shape=(len(rows), len(self)))
        codes.eliminate_zeros()
        sizes = np.abs(codes.data)
        sums = codes.sum(axis=0)
        codes.data -= np.sign(codes.data) * np.minimum(
            sizes, plan.shrinkage * sizes.sum() / max(len(sizes), 1)
        )
        rows -= codes @ self.atoms
        if plan.shrinkage:
            # What shrinking takes from codes of one sign is no sign of an offset.
            rows -= (sums - codes.sum(axis=0)) / len(rows) @ self.atoms
        return codes, rows

    def only(self, kept: NDArray[Any]) -> "_Model":
        return replace(self, atoms=self.atoms[kept], use=self.use[kept], savings=self.savings[kept])

    def filled(self, count: int) -> "_Model":
        """With `count` atoms: the busiest, and then the residuals that were worst in the last round."""
        kept = self.only(np.argsort(-self.use)[:count])
        worst = _unit(self.residuals[np.argsort(-squared_norms(self.residuals))[: 4 * (count - len(kept))]])
        # Many residuals may hold the same missing atom, so those unlike all worse ones come first.
        repeats = np.tril((worst @ worst.T) ** 2 > _RIVALS, -1).any(axis=1)
        new = worst[np.argsort(repeats, kind="stable")[: count - len(kept)]]
        use, savings = (np.pad(values, (0, len(new))) for values in (kept.use, kept.savings))
        return replace(self, atoms=np.vstack([kept.atoms, new]), use=use, savings=savings)

    def _redundant(self, steps: int) -> NDArray[np.bool_]:
        """The atoms that this many busier ones make up."""
        left = leftovers(self.atoms, self.atoms, np.where(self.use[:, None] < self.use, 0, np.inf), steps)
        redundant: NDArray[np.bool_] = left[-1] < _REDUNDANT
        return redundant

    def busy(self) -> "_Model":
        """Without idle atoms, and without the twins of busier ones."""
        return self.only(~self._redundant(1) & (self.use >= _IDLE * np.median(self.use)))

    def paying(self, alone: bool) -> "_Model":
        """The atoms that pay their price. With `alone`, not those that mostly come with one other atom.

        Such an atom is usually a mixture of true ones, which its companion corrects.
        """
        kept = ~self._redundant(min(_MAX_STEPS, self.atoms.shape[1] // 8 + 1)) & (self.savings > 0)
        if alone:
            used = (self.codes != 0).astype(np.float32)
            together = (used.T @ used).toarray()
            uses = np.maximum(together.diagonal(), 1)
            np.fill_diagonal(together, 0)
            kept &= (together / uses[:, None] - uses / used.shape[0]).max(axis=1) < _COMPANY
        kept[self.use.argmax()] |= not kept.any()
        return self.only(kept)


class _Learning:
    """Rounds on fresh batches of some of the rows.

    Long rows say most about the atoms, so a row is drawn in proportion to its length, and weighed inversely.
    """

    def __init__(self, rows: Floats, lengths: Array, rng: np.random.Generator, advance: Advance) -> None:
        self.rows, self.lengths, self.rng, self.advance = rows, lengths, rng, advance
        self.bounds = np.cumsum(lengths) / lengths.sum()
        self.n_rows = int(np.count_nonzero(lengths))

    def _draw(self, size: int) -> NDArray[np.intp]:
        return np.searchsorted(self.bounds[:-1], (np.arange(size) + self.rng.random(size)) / size, "right")

    def _round(self, model: _Model, plan: _Round) -> _Model:
        """Move each atom by the residuals of the rows that use it."""
        drawn = self._draw(plan.rows * max(len(model), _SMALL // self.rows.shape[1], 64))
        codes, residuals = model.code(self.rows[drawn], plan)
        weights = (self.lengths.sum() / self.n_rows / self.lengths[drawn]).astype(np.float32)
        shares = np.repeat(weights, np.diff(codes.indptr))
        energies = np.bincount(codes.indices, shares * codes.data**2, len(model))
        gains = energies - model.cost * np.bincount(codes.indices, shares, len(model))
        gains *= np.bincount(codes.indices, minlength=len(model)) >= _FEWEST_USERS
        price = self.rows.shape[1] / 2 * math.log(self.n_rows)
        use = plan.memory * model.use + energies
        codes.data *= shares
        strides = (plan.stride / (use[:, None] + model.cost)).astype(np.float32)
        # The mean residual is the offset's to take. If every atom took it, one-sided codes would overshoot.
        mean = np.zeros_like(model.offset) if plan.pinned else weights @ residuals / weights.sum()
        pulls = codes.T @ residuals - np.outer(codes.sum(axis=0), mean)
        self.advance(1)
        return _Model(
            atoms=_unit(model.atoms + pulls * strides),
            offset=model.offset + (1 - plan.memory) * mean,
            noise=float(np.quantile(squared_norms(residuals), _QUIET)) / residuals.shape[1],
            use=use,
            savings=gains * self.n_rows / len(drawn) / (2 * max(model.noise, _NOISE_FLOOR)) - price,
            codes=codes,
            residuals=residuals,
        )

    def stages(self, model: _Model, *plans: _Round) -> _Model:
        for plan in plans:
            for _ in range(_ROUNDS_PER_STAGE):
                model = self._round(model, plan)
        return model

    def sketch(self, count: int) -> _Model:
        """Rough atoms, which start as rows."""
        size, nothing = self.rows.shape[1], np.zeros(count)
        atoms = _unit(
            self.rows[self._draw(count)] + 1e-2 * self.rng.standard_normal((count, size), np.float32)
        )
        model = _Model(atoms, np.zeros(size, np.float32), 0.0, nothing, nothing, csr_array((0, count)), atoms)
        for _ in range(_FIRST_STAGES):
            model = self.stages(model, _SKETCHING).busy().filled(count)
        return model

    def counted(self, model: _Model, plan: _Round) -> _Model:
        """Grow, refit and prune, until the count stands and the noise stops falling."""
        for turn in range(_MAX_STAGES):
            before = model
            size = min(len(model) * 9 // 8 + 16, max(len(model), self.n_rows // _FEWEST_ROWS), MAX_ATOMS)
            # Sources that truly come together are let back in the end.
            alone = turn < _MAX_STAGES // 2
            grown = self.stages(self.stages(model.filled(size), plan).paying(alone=False), plan)
            model = grown.paying(alone)
            if (
                len(before) == len(model) == len(grown.paying(alone=False))
                and model.noise >= (1 - _PROGRESS) * before.noise
            ):
                break
        return model


def _errors(model: _Model, halves: list[_Learning], plan: _Round, rng: np.random.Generator) -> Array:
    loose = replace(model, atoms=shaken(model.atoms, rng).astype(np.float32), use=0 * model.use)
    refits = [half.stages(loose, plan, plan.settling) for half in halves]
    errors: Array = np.max([distances(model.atoms, refit.atoms) for refit in refits], axis=0)
    return errors


def _held_rows(samples: Samples, count: int) -> tuple[Floats, NDArray[np.bool_], Array, float]:
    """Shuffled rows of variance about 1, which of them lie in the second half, and their centre and unit."""
    some = samples.take(samples.spread(_ROWS_FOR_SCALE))
    center = np.median(some, axis=0)
    peak = np.quantile(np.abs(some - center).max(axis=1), 0.9) or np.abs(some - center).max()
    if not peak:
        raise ValueError("Every column is constant, so there are no atoms to learn.")
    typical = energy_scale(squared_norms(_scaled(center, peak, some)).astype(float)).typical
    unit = peak * math.sqrt(typical / samples.n_features)
    indices = samples.spread(min(max(_HELD_ROWS * count, 20_000), _HELD_ENTRIES // samples.n_features))
    return (
        samples.take(indices, partial(_scaled, center, unit)),
        halves_of(indices, samples.n_samples),
        center,
        unit,
    )


def _shared(model: _Model, rival: _Model) -> float:
    """The share of the model's atoms that the rival has too."""
    neighbours = 1 - ((model.atoms @ model.atoms.T) ** 2 - np.eye(len(model))).max(axis=1)
    return float(np.mean(distances(model.atoms, rival.atoms) < _SAME * neighbours))


def _recovered(
    model: _Model, whole: _Learning, halves: list[_Learning], plan: _Round, count: int | None
) -> tuple[_Model, Array, int]:
    """All the true atoms, or `count` atoms; their errors; and the number of true ones."""
    model = whole.stages(model, _CODING, _CODING.settling, _CODING.settling).paying(alone=False)
    model = whole.stages(whole.counted(model, plan), plan.settling, plan.settling)
    errors = _errors(model, halves, plan, whole.rng)
    # An idle atom that a refit does not find again only patched up a few rows.
    kept = (errors < MAX_ERROR) | (model.use >= _IDLE * np.median(model.use))
    model, errors = model.only(kept), errors[kept]
    if count is None or count == len(model):
        return model, errors, len(model)
    resized = whole.stages(model.filled(count), plan.settling, plan.settling)
    return resized, _errors(resized, halves, plan, whole.rng), len(model)


def _for_coding(model: _Model, whole: _Learning, origin: Array) -> _Model:
    """Atoms that code the rows well. With no true offset to find, they do without one if they can.

    An offset would serve as one more atom, which any other coder of these atoms would lack.
    """
    plan = _CODING
    if np.abs(origin).mean() < _NEAR:
        model, plan = replace(model, offset=origin.astype(np.float32)), plan._replace(pinned=True)
    return whole.stages(model, plan, plan.settling, plan.settling)


def alternate(samples: Samples, count: int | None, rng: np.random.Generator, advance: Advance) -> Estimate:
    """Learn `count` atoms, or as many as pay."""
    size = count or max(1, min(2 * samples.n_features, _FIRST_COUNT, samples.n_samples // _FEWEST_ROWS))
    rows, second, center, unit = _held_rows(samples, size)
    energies = squared_norms(rows).astype(float)
    tame = energies <= energy_scale(energies).wild
    lengths = (np.sqrt(energies) + 1e-3) * tame
    whole, *halves = (_Learning(rows, lengths * part, rng, advance) for part in (tame, ~second, second))

    model, rival = (half.sketch(size) for half in halves)
    model = whole.stages(model, _CODING)
    shared = _shared(model if count else model.paying(alone=False), rival)
    if shared > (_SHARED if count else _SHARED_UNCOUNTED):
        # True codes may be long.
        plan = _Round(min(_MAX_STEPS, samples.n_features // 3 + 1), stride=1.4, shrinkage=0.25)
        model, errors, shown = _recovered(model, whole, halves, plan, count)
    else:
        plan, model = _CODING, _for_coding(model, whole, -center / unit)
        model = model if count else model.paying(alone=False)
        errors, shown = distances(model.atoms, rival.atoms), len(model)

    some = np.flatnonzero(tame)[:_ROWS_FOR_CODES]
    sparse_codes, residuals = model.code(rows[some], plan.settling)
    codes, left = sparse_codes.toarray().astype(float), squared_norms(residuals)
    return Estimate(
        atoms=unit_rows(model.atoms),
        offset=center + unit * model.offset.astype(float),
        coder=Coder(1 / unit, _NOISE_MARGIN * float(np.median(left))),
        errors=errors,
        strengths=model.use,
        links=links(codes),
        skews=skews(codes),
        unexplained=float(left.sum() / max(energies[some].sum(), left.sum(), 1e-300)),
        gaussian=0,
        shown=shown,
    )
