"""Counting atoms by one price: an atom stays if it shortens the samples' description by more than its own."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from sosproofs.learning.likelihood.frame import Frame, Rows, belonging
from sosproofs.learning.likelihood.sparse import ALWAYS_ON, Sparse
from sosproofs.learning.metrics import distances
from sosproofs.learning.pursuit import Floats, leftovers
from sosproofs.learning.samples import Advance
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

_MAX_GROWTHS = 20
_ROUNDS = 4
# Rows for each atom that are enough to bring a start near its goal.
_FIRST_ROWS = 40
# An atom's saving is estimated from this many of the samples that use it.
_USERS = 24
# Atoms that are equally strong can differ by this factor in what they save on few samples.
_UNEVEN = 3
# Atoms above this Cor are one atom.
_TWINS = 0.97
# Atoms above this Cor may have shared one atom's samples between them.
_CLOSE = 0.9
# Atoms above this Cor may stand in for each other, so only one of them is dropped at a time.
_RIVALS = 0.5
# A sum has up to this many terms, each this many times as busy, and is a coincidence with this chance.
_SUMMANDS, _BUSIER, _CHANCE = 4, 3, 0.02
_CANDIDATES = 100
_LOOSE_NOISE = 0.1
# Noise has a leading axis if that has this many times the variance of the next.
_LEADING = 1.3
# Axes of the noise are Gaussian sources if they are this many times stronger than the rest of it,
# if the first has this share of a typical atom's variance for each of them, and the last has that.
_ABOVE_THE_REST = 8
_FIRST_SOURCE, _LAST_SOURCE = 0.1, 0.01
# Coloured noise can come near that, so one axis must stand out further before it is returned as an atom.
_LONE = 20
# A code whose kurtosis is this far from 3 is not Gaussian. A uniform one has 1.8. Its mean size is
# held to a tenth of this as well, since ±1 codes of density ⅓ have kurtosis 3.
_NOT_GAUSSIAN = 0.5
# A Gaussian code is on at least this often, since its small values are taken for noise.
_BUSY = 0.25


def _standing_out(noise: Array, mixing: Array, units: Array, ratio: float, singular: bool) -> int:
    """How many axes of the noise, in these units, are `ratio` times the rest and compare with an atom."""
    root = np.linalg.qr(units.T).R
    shares = np.linalg.eigvalsh(root @ noise @ root.T)[::-1][: len(noise) - singular * len(mixing)]
    shares = np.append(shares, [0.0] * singular)
    typical = np.median(squared_norms(mixing @ units)) if len(mixing) else 0.0
    apart = (shares[:-1] > ratio * shares[1:]) & (shares[:-1] > _LAST_SOURCE * typical)
    count = int(np.flatnonzero(apart).max(initial=-1)) + 1
    return count if shares[0] > min(_FIRST_SOURCE * count, 1) * typical else 0


def _has_axis(atoms: Array, axes: Array) -> bool:
    """Whether the noise's leading axis is an atom already, whose small coefficients went to the noise."""
    return bool(distances(axes[:1], atoms)[0] < 1 - _TWINS)


def gaussian_sources(
    noise: Array, mixing: Array, frame: Frame, ratio: float = _ABOVE_THE_REST, singular: bool = False
) -> int:
    """How many axes of the noise rank with the atoms `mixing`. `singular` noise has none along those."""
    native = frame.colorer / np.abs(frame.colorer).max()
    equal, own = (_standing_out(noise, mixing, units, ratio, singular) for units in (frame.units, native))
    # White noise stands out in a quiet feature once the features are equalised, and is no source.
    if equal == 1 and not own:
        return 0
    return equal - (equal > 0 and not singular and _has_axis(mixing, frame.axes_of(noise)[1]))


def savings(model: Sparse, rows: Rows) -> Array:
    """The nats by which the rows' description would grow without each atom."""
    coding = model.code(rows)
    used = coding.codes != 0
    # Rows that are left to the background have nothing to lose.
    used &= (coding.weights > 0.1)[:, None]
    atoms, users = np.nonzero(used.T)
    uses = np.bincount(atoms, minlength=len(model))
    sampled = np.arange(len(atoms)) - (np.cumsum(uses) - uses)[atoms] < _USERS
    atoms, users = atoms[sampled], users[sampled]
    losses = coding.log_density[users] - model.code_without(rows[users], atoms).log_density
    # Any one sample can be described by an atom of its own, so the greatest loss is left out.
    greatest = np.zeros(len(model))
    np.maximum.at(greatest, atoms, losses)
    lost = (np.bincount(atoms, losses, len(model)) - greatest * (uses <= _USERS)) * np.maximum(
        uses / _USERS, 1
    )
    saved: Array = lost + coding.weights.sum() * np.log1p(-np.minimum(model.rates, 0.5))
    return saved


def may_lack_atoms(model: Sparse, rows: Rows) -> bool:
    """Whether an atom pays so narrowly that another like it could have failed to."""
    return bool(savings(model, rows).min() < _UNEVEN * rows.price)


def _is_sum(model: Sparse) -> NDArray[np.bool_]:
    """Which atoms are sums of a few far busier ones, more nearly than chance would allow.

    Where codes take few values, such as ±1, a sum recurs exactly, and would seem to pay.
    """
    count, dimension = model.atoms.shape
    steps = np.arange(1, min(_SUMMANDS, max(dimension - 2, 1), count) + 1)
    by_chance = (_CHANCE / comb(count, steps)) ** (2 / (dimension - steps))
    busier = _BUSIER * model.rates[:, None] < model.rates
    # The sums that pay best are those that greedy coding misses, so each term is tried as the first.
    atoms, firsts = np.nonzero(busier)
    costs = np.where(busier[atoms], 0, np.inf)
    costs[np.arange(len(atoms)), firsts] = -2
    left = leftovers(model.atoms[atoms], model.atoms, costs, len(steps))
    return np.isin(np.arange(count), atoms[np.any(left < np.minimum(by_chance, 1 - _TWINS)[:, None], axis=0)])


def pruned(model: Sparse, rows: Rows, count: int | None = None) -> Sparse:
    """Without the atoms that do not pay their price or, given a `count`, with just that many of the best."""
    while spare := len(model) - (count or 1):
        saved, cor = savings(model, rows), (model.atoms @ model.atoms.T) ** 2
        saved[np.any((cor > _TWINS) & (saved[:, None] < saved), axis=1) | _is_sum(model)] = -np.inf
        dropped: list[int] = []
        for atom in np.argsort(saved)[:spare]:
            if (count or saved[atom] < rows.price) and not np.any(cor[atom, dropped] > _RIVALS):
                dropped.append(atom)
        if not dropped:
            break
        model = model.only(np.delete(np.arange(len(model)), dropped)).fitted(rows, 1)
    return model


def _with_noise_axis(model: Sparse, shares: Array, axes: Array, rate: float) -> Sparse:
    """The noise's leading axis as an atom. It takes over its excess variance, or it would never be used."""
    axis = axes[:1] * math.sqrt(np.clip(1 - shares[1] / shares[0], 1e-3, 1 - 1e-6))
    quieter = replace(model, noise=model.noise - axis.T @ axis)
    return quieter.joined(unit_rows(axis), np.array([rate]), np.maximum(squared_norms(axis) / rate, 1e-3))


def _with_samples(model: Sparse, rows: Rows, price: float, rng: np.random.Generator) -> Sparse:
    """With the samples, and the residuals, that as atoms would save more than `price` on the others."""
    coding = model.code(rows)
    whole = ((rows.values - model.offset) @ model.metric).astype(np.float32)
    left = whole - coding.codes @ (model.atoms @ model.metric).astype(np.float32)
    rate = float(np.median(model.rates)) / 2
    # The samples that are described worst for their length are the likeliest to hold a missing atom.
    chances = np.minimum(squared_norms(left).astype(float), 5 * rows.dimension) ** 2 + 1e-9
    picked = rng.choice(len(rows), _CANDIDATES // 2, p=chances / chances.sum())
    candidates = np.vstack([whole[picked], left[picked]])
    directions = unit_rows(candidates).astype(np.float32)
    cost = (np.log1p(squared_norms(candidates)) / 2 - math.log(rate))[:, None]
    # A sample is tried as the only atom of the others, and a residual as one more.
    gains = np.empty((len(candidates), len(rows)), np.float32)
    bases: tuple[tuple[Floats, Array], ...] = ((whole, model.silence(whole)), (left, coding.own))
    for part, tried, (targets, density) in zip(np.split(gains, 2), np.split(directions, 2), bases):
        np.square(np.matmul(tried / 2**0.5, targets.T, out=part), out=part)
        part += (density - coding.log_density).astype(np.float32)
    gains -= cost.astype(np.float32)
    np.maximum(gains, 0, out=gains)
    gains[np.arange(len(gains)), np.tile(picked, 2)] = 0
    atoms = np.linalg.solve(model.metric.T, candidates.T).T
    gains[((unit_rows(atoms) @ model.atoms.T) ** 2).max(axis=1) > _TWINS] = 0
    taken: list[int] = []
    while len(taken) < max(3, len(model) // 3) and (totals := gains.sum(axis=1)).max() > price:
        taken.append(int(totals.argmax()))
        gains -= gains[taken[-1]].copy()
        np.maximum(gains, 0, out=gains)
    return model.joined(
        unit_rows(atoms[taken]), np.full(len(taken), rate), squared_norms(atoms[taken]) + 1e-3
    )


def _grown(model: Sparse, frame: Frame, rng: np.random.Generator, insist: bool = False) -> Sparse:
    """With atoms for what this model leaves, if anything looks like one; with `insist`, at least one more."""
    rows = frame.training
    grown = _with_samples(model, rows, 0 if insist else rows.price / 2, rng)
    shares, axes = frame.axes_of(model.noise)
    if insist or shares[0] > _LEADING * shares[1]:
        grown = _with_noise_axis(grown, shares, axes, float(np.median(model.rates)) / 2)
    return grown


def _enlarged(model: Sparse, frame: Frame, rng: np.random.Generator) -> Sparse | None:
    """The model after one growth, refit and pruning, if held-out samples gain by it."""
    rows = frame.training
    # A faint atom shows only against the true noise. A strong one hides in many others unless there is more.
    growths = (
        partial(_grown, model, frame, rng),
        partial(_with_samples, model.loosened(_LOOSE_NOISE), rows, rows.price / 2, rng),
    )
    for grow in growths:
        if len(grown := grow()) > len(model):
            trial = pruned(grown.fitted(rows, 2 * _ROUNDS), rows)
            gains = trial.log_density(frame.held_out) - model.log_density(frame.held_out)
            if gains.mean() > gains.std() / math.sqrt(len(gains)):
                return trial
    return None


def counted(model: Sparse, frame: Frame, rng: np.random.Generator, advance: Advance) -> Sparse:
    """Prune, and grow until held-out samples gain less than a standard error."""
    rows, most = frame.training, identifiable_rank(frame.dimension)
    model = pruned(model.fitted(rows[: max(len(rows) // 2, _FIRST_ROWS * len(model))], 2 * _ROUNDS), rows)
    first = model
    for _ in range(_MAX_GROWTHS):
        advance(1)
        if len(model) > most or (larger := _enlarged(model, frame, rng)) is None:
            break
        model = larger
    model = _merged(model, rows)
    if model is not first:
        model = pruned(model.fitted(rows, 4 * _ROUNDS), rows)
    return _with_dense_sources(model, frame)


def _merged(model: Sparse, rows: Rows) -> Sparse:
    """With the two closest atoms as one, for as long as that costs less than an atom's price."""
    while True:
        cosines = np.triu(model.atoms @ model.atoms.T, 1)
        first, second = np.unravel_index(np.abs(cosines).argmax(), cosines.shape)
        if cosines[first, second] ** 2 < _CLOSE:
            return model
        middle = unit_rows(model.atoms[[first]] + cosines[first, second] * model.atoms[second])
        rate = np.minimum(model.rates[[first]] + model.rates[second], ALWAYS_ON)
        others = model.only(np.delete(np.arange(len(model)), [first, second]))
        trial = others.joined(middle, rate, model.variances[[first]]).fitted(rows, _ROUNDS)
        if np.sum(model.log_density(rows) - trial.log_density(rows)) > rows.price:
            return model
        model = trial


def _shapes(model: Sparse, rows: Rows) -> tuple[Array, Array]:
    """The kurtosis of each code, and its mean size over its deviation, with small values not set to zero."""
    codes, _, _, weights = model.code(rows)
    images = model.atoms @ model.metric
    residuals = (rows.values - model.offset) @ model.metric - codes @ images
    full = (codes + residuals @ images.T / squared_norms(images))[belonging(weights)]
    sizes = np.abs(full - full.mean(axis=0))
    sizes /= np.sqrt(np.mean(sizes**2, axis=0)) + 1e-300
    return np.mean(np.square(sizes**2), axis=0), sizes.mean(axis=0)


def _with_dense_sources(model: Sparse, frame: Frame) -> Sparse:
    """With a dense code as an atom if it is not Gaussian, or is a lone Gaussian source, and else as noise.

    The likelihood cannot decide this, since it is the same either way.
    """
    rows = frame.training
    kurtoses, sizes = _shapes(model, rows)
    gaussian = (model.rates > _BUSY) & (np.abs(kurtoses - 3) < _NOT_GAUSSIAN)
    gaussian &= np.abs(sizes - math.sqrt(2 / math.pi)) < _NOT_GAUSSIAN / 10
    if gaussian.any() and not gaussian.all():
        noise = model.noise + model.mixing[gaussian].T @ model.mixing[gaussian]
        model = replace(model.only(np.flatnonzero(~gaussian)), noise=noise).fitted(rows, _ROUNDS)
    shares, axes = frame.axes_of(model.noise)
    full = len(model) >= identifiable_rank(frame.dimension)
    if full or shares[0] < _LEADING * shares[1] or _has_axis(model.atoms, axes):
        return model
    lone = gaussian_sources(model.noise, model.mixing, frame, _LONE) == 1
    trial = _with_noise_axis(model, shares, axes, ALWAYS_ON).fitted(rows, _ROUNDS)
    flat = _shapes(trial, rows)[0][-1] < 3 - _NOT_GAUSSIAN
    return trial if lone or flat else model


def resized(model: Sparse, count: int, frame: Frame, rng: np.random.Generator) -> Sparse:
    """With exactly `count` atoms, whether or not they pay."""
    rows = frame.training
    while len(model) < count:
        model = _grown(model, frame, rng, insist=True).fitted(rows, 2)
    return pruned(model, rows, count)
