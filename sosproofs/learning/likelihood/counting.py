"""Counting atoms by one price: an atom stays if it shortens the samples' description by more than its own."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from sosproofs.learning.likelihood.frame import Frame, Rows
from sosproofs.learning.likelihood.sparse import ALWAYS_ON, Coding, Sparse
from sosproofs.learning.pursuit import Floats, leftovers
from sosproofs.learning.samples import Advance
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

_MAX_GROWTHS = 12
_ROUNDS = 4
# An atom's saving is estimated from this many of the samples that use it.
_USERS = 24
# Atoms above this Cor are one atom.
_TWINS = 0.97
# Atoms above this Cor may stand in for each other, so only one of them is dropped at a time.
_RIVALS = 0.5
# A sum has up to this many terms, each this many times as busy, and is a coincidence with this chance.
_SUMMANDS, _BUSIER, _CHANCE = 4, 3, 0.02
_CANDIDATES = 100
# Noise has a leading axis if that has this many times the variance of the next.
_LEADING = 1.3
# Axes of the noise are Gaussian sources if they are this many times stronger than the rest of it,
# and if the first and the last have these shares of a typical atom's variance.
_ABOVE_THE_REST = 20
_FIRST_SOURCE, _LAST_SOURCE = 0.1, 0.01
# A code is flat below this kurtosis, between a Gaussian's 3 and a uniform code's 1.8.
_FLAT = 2.5


def gaussian_sources(shares: Array, strengths: Array) -> int:
    """How many axes of the noise, with these `shares` of the variance, rank with atoms this strong."""
    typical = np.median(strengths) if len(strengths) else shares[0]
    apart = (shares[:-1] > _ABOVE_THE_REST * shares[1:]) & (shares[:-1] > _LAST_SOURCE * typical)
    count = int(np.flatnonzero(apart).max(initial=-1)) + 1
    return count if not len(strengths) or shares[0] > _FIRST_SOURCE * math.sqrt(count) * typical else 0


def savings(model: Sparse, rows: Rows, coding: Coding) -> Array:
    """The nats by which the rows' description would grow without each atom."""
    used = coding.codes != 0
    # Rows that are left to the background have nothing to lose.
    used &= (coding.weights > 0.1)[:, None]
    atoms, users = np.nonzero(used.T)
    uses = np.bincount(atoms, minlength=len(model))
    sampled = np.arange(len(atoms)) - (np.cumsum(uses) - uses)[atoms] < _USERS
    atoms, users = atoms[sampled], users[sampled]
    losses = coding.log_density[users] - model.code(rows[users], atoms).log_density
    # Any one sample can be described by an atom of its own, so the greatest loss is left out.
    greatest = np.zeros(len(model))
    np.maximum.at(greatest, atoms, losses)
    lost = (np.bincount(atoms, losses, len(model)) - greatest * (uses <= _USERS)) * np.maximum(
        uses / _USERS, 1
    )
    saved: Array = lost + coding.weights.sum() * np.log1p(-np.minimum(model.rates, 0.5))
    return saved


def _is_sum(model: Sparse) -> NDArray[np.bool_]:
    """Which atoms are sums of a few far busier ones, more nearly than chance would allow.

    Where codes take few values, such as ±1, a sum recurs exactly, and would seem to pay.
    """
    count, dimension = model.atoms.shape
    steps = np.arange(1, min(_SUMMANDS, dimension // 2, count) + 1)
    by_chance = (_CHANCE / comb(count, steps)) ** (2 / (dimension - steps))
    left = leftovers(model.atoms, _BUSIER * model.rates[:, None] < model.rates, len(steps))
    sums: NDArray[np.bool_] = np.any(left < np.minimum(by_chance, 1 - _TWINS)[:, None], axis=0)
    return sums


def pruned(model: Sparse, rows: Rows, count: int | None = None) -> tuple[Sparse, Coding]:
    """Without the atoms that do not pay their price or, given a `count`, with just that many of the best."""
    coding = model.code(rows)
    while spare := len(model) - (count or 1):
        saved, cor = savings(model, rows, coding), (model.atoms @ model.atoms.T) ** 2
        saved[np.any((cor > _TWINS) & (saved[:, None] < saved), axis=1) | _is_sum(model)] = -np.inf
        dropped: list[int] = []
        for atom in np.argsort(saved)[:spare]:
            if (count or saved[atom] < rows.price) and not np.any(cor[atom, dropped] > _RIVALS):
                dropped.append(atom)
        if not dropped:
            break
        model = model.only(np.delete(np.arange(len(model)), dropped)).fitted(rows, 1)
        coding = model.code(rows)
    return model, coding


def _with_noise_axis(model: Sparse, shares: Array, axes: Array, rate: float) -> Sparse:
    """The noise's leading axis as an atom. It takes over its excess variance, or it would never be used."""
    axis = axes[:1] * math.sqrt(np.clip(1 - shares[1] / shares[0], 1e-3, 1 - 1e-6))
    quieter = replace(model, noise=model.noise - axis.T @ axis)
    return quieter.joined(unit_rows(axis), np.array([rate]), np.maximum(squared_norms(axis) / rate, 1e-3))


def _with_samples(
    model: Sparse, rows: Rows, coding: Coding, price: float, rng: np.random.Generator
) -> Sparse:
    """With the samples, and the residuals, that as atoms would save more than `price` on the others."""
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


def _grown(
    model: Sparse, frame: Frame, coding: Coding, rng: np.random.Generator, insist: bool = False
) -> Sparse:
    """With atoms for what this model leaves, if anything looks like one; with `insist`, at least one more."""
    rows = frame.training
    grown = _with_samples(model, rows, coding, 0 if insist else rows.price / 2, rng)
    shares, axes = frame.axes_of(model.noise)
    if insist or shares[0] > _LEADING * shares[1]:
        grown = _with_noise_axis(grown, shares, axes, float(np.median(model.rates)) / 2)
    return grown


def counted(model: Sparse, frame: Frame, rng: np.random.Generator, advance: Advance) -> Sparse:
    """Grow, refit and prune, until held-out samples gain less than a standard error."""
    rows, most = frame.training, identifiable_rank(frame.dimension)
    model, coding = pruned(model.fitted(rows, 2 * _ROUNDS), rows)
    first = model
    for _ in range(_MAX_GROWTHS):
        advance(1)
        if len(model) > most or len(grown := _grown(model, frame, coding, rng)) == len(model):
            break
        trial, trial_coding = pruned(grown.fitted(rows, _ROUNDS), rows)
        gains = trial.log_density(frame.held_out) - model.log_density(frame.held_out)
        if gains.mean() < gains.std() / math.sqrt(len(gains)):
            break
        model, coding = trial, trial_coding
    return _with_dense_source(model if model is first else model.fitted(rows, 4 * _ROUNDS), frame)


def _with_dense_source(model: Sparse, frame: Frame) -> Sparse:
    """With the noise's leading axis as an atom, if its code is flat, or it is a lone Gaussian source.

    The likelihood cannot decide this, since it is the same either way.
    """
    shares, axes = frame.axes_of(model.noise)
    lone = gaussian_sources(shares, squared_norms(model.mixing @ frame.units)) == 1
    if shares[0] < _LEADING * shares[1] or len(model) >= identifiable_rank(frame.dimension):
        return model
    trial = _with_noise_axis(model, shares, axes, ALWAYS_ON).fitted(frame.training, 1)
    code = trial.code(frame.training).own_codes[:, -1]
    code -= code.mean()
    return trial if lone or np.mean(code**4) < _FLAT * np.mean(code**2) ** 2 else model


def resized(model: Sparse, count: int, frame: Frame, rng: np.random.Generator) -> Sparse:
    """With exactly `count` atoms, whether or not they pay."""
    rows = frame.training
    while len(model) < count:
        model = _grown(model, frame, model.code(rows), rng, insist=True).fitted(rows, 2)
    return pruned(model, rows, count)[0]
