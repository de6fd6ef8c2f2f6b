"""Counting atoms by one price: an atom stays if it shortens the samples' description by more than its own."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from sosproofs.learning.likelihood.frame import Frame, Rows, belonging
from sosproofs.learning.likelihood.noise import gaussian_sources, has_axis
from sosproofs.learning.likelihood.sparse import ALWAYS_ON, AT_ORIGIN, OUT_OF_REACH, Sparse, start_sparse
from sosproofs.learning.likelihood.square import look_gaussian
from sosproofs.learning.likelihood.traces import (
    TWINS,
    with_hidden_atoms,
    with_shared_directions,
    with_split_atom,
)
from sosproofs.learning.pursuit import leftovers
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
# Atoms above this Cor may have shared one atom's samples between them.
_CLOSE = 0.9
# Atoms above this Cor may stand in for each other, so only one of them is dropped at a time.
_RIVALS = 0.5
# A sum has up to this many terms, each this many times as busy, and is a coincidence with this chance.
_SUMMANDS, _BUSIER, _CHANCE = 5, 3, 0.005
# Among more atoms than this, pairs are too many to try.
_FEW_ATOMS = 32
# Noise has a leading axis if that has this many times the variance of the next.
_LEADING = 1.3
# Coloured noise can have a strong axis, so one must stand out by this ratio to be returned as an atom.
_LONE = 20
# A code with less kurtosis than this is flat, which noise is not. A uniform one has 1.8.
_FLAT = 2.5
# A Gaussian code is on at least this often, since its small values are taken for noise.
_BUSY = 0.25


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
    """Whether an atom pays so narrowly that another like it could have failed to, or one left a trace."""
    return not model.settled or bool(savings(model, rows).min() < _UNEVEN * rows.price)


def _is_sum(model: Sparse) -> NDArray[np.bool_]:
    """Which atoms are sums of a few far busier ones, more nearly than chance would allow.

    Where codes take few values, such as ±1, a sum recurs exactly, and would seem to pay.
    """
    count, dimension = model.atoms.shape
    steps = np.arange(1, min(_SUMMANDS, max(dimension - 2, 1), count) + 1)
    by_chance = (_CHANCE / comb(count, steps)) ** (2 / (dimension - steps))
    busier = _BUSIER * model.rates[:, None] < model.rates
    # The sums that pay best are those that greedy coding misses, so each term, or pair, is tried first.
    pairs = np.transpose(np.triu_indices(count) if count <= _FEW_ATOMS else np.diag_indices(count))
    atoms, starts = np.nonzero(busier[:, pairs].all(axis=2))
    costs = np.where(busier[atoms], 0, np.inf)
    np.put_along_axis(costs, pairs[starts], -2, axis=1)
    left = leftovers(model.atoms[atoms], model.atoms, costs, len(steps))
    return np.isin(np.arange(count), atoms[np.any(left < np.minimum(by_chance, 1 - TWINS)[:, None], axis=0)])


def pruned(model: Sparse, rows: Rows, count: int | None = None) -> Sparse:
    """Without the atoms that do not pay their price or, given a `count`, with just that many of the best."""
    while spare := len(model) - (count or 1):
        saved, cor = savings(model, rows), (model.atoms @ model.atoms.T) ** 2
        saved[np.any((cor > TWINS) & (saved[:, None] < saved), axis=1) | _is_sum(model)] = -np.inf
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


def _grown(model: Sparse, frame: Frame, rng: np.random.Generator, insist: bool = False) -> Sparse:
    """With atoms for what this model leaves, if anything looks like one; with `insist`, at least one more."""
    rows = frame.training
    grown = with_shared_directions(model, rows, 0 if insist else rows.price / 2, rng)
    shares, axes = frame.axes_of(model.noise)
    if insist or shares[0] > _LEADING * shares[1]:
        grown = _with_noise_axis(grown, shares, axes, float(np.median(model.rates)) / 2)
    return grown


def _is_better(trial: Sparse, model: Sparse, frame: Frame) -> bool:
    """Whether held-out samples gain more than a standard error."""
    gains = trial.log_density(frame.held_out) - model.log_density(frame.held_out)
    return bool(gains.mean() > gains.std() / math.sqrt(len(gains)))


def _enlarged(model: Sparse, frame: Frame, rng: np.random.Generator) -> tuple[Sparse, bool]:
    """The model after one growth, refit and pruning, if that is better, and whether no trace is left."""
    rows, settled = frame.training, True
    # A faint atom shows in residuals. A strong one hides in long codes of many others.
    known, hidden = len(model), partial(with_hidden_atoms, model, frame.tame_training, rows.price / _UNEVEN)
    for grow in (partial(_grown, model, frame, rng), hidden):
        if len(grown := grow()) == known:
            continue
        grown = grown.fitted(rows, 2 * _ROUNDS)
        # Sums take users from their terms, which are as busy as they were before.
        sums = _is_sum(replace(grown, rates=np.append(model.rates, grown.rates[known:])))
        sums[:known] = False
        if sums.any():
            grown = grown.only(np.flatnonzero(~sums)).fitted(rows, 1)
        # Held-out samples have too few users to judge a rare atom, so the test in its own search stands.
        rare = grow is hidden and np.all(grown.rates[known:] * len(frame.held_out) < _USERS)
        trial = pruned(grown, rows)
        if (rare and len(trial) > known) or _is_better(trial, model, frame):
            return trial, False
        # An atom that passes its test, and narrowly fails to pay, might do so on more samples.
        if rare or _is_better(grown, model, frame):
            settled &= bool(np.all(savings(grown, rows)[known:] < rows.price / _UNEVEN))
    return model, settled


def _completed(
    model: Sparse, frame: Frame, rng: np.random.Generator, advance: Advance
) -> tuple[Sparse, bool]:
    """Enlarged for as long as that is better, and whether no trace of a missing atom is left."""
    rows, first, settled = frame.training, model, True
    for _ in range(_MAX_GROWTHS):
        advance(1)
        larger, settled = _enlarged(model, frame, rng)
        # Past the most atoms that can be identified, a growth that pays only leaves the count unsettled.
        if larger is model or len(model) > identifiable_rank(frame.dimension):
            break
        model = larger
    model = _merged(model, rows)
    return model if model is first else pruned(model.fitted(rows, 4 * _ROUNDS), rows), settled


def counted(
    model: Sparse, frame: Frame, rng: np.random.Generator, advance: Advance, known: int | None = None
) -> Sparse:
    """Prune, and then grow and split for as long as that adds atoms, unless a `known` count suffices."""
    rows = frame.training
    model = pruned(model.fitted(rows[: max(len(rows) // 2, _FIRST_ROWS * len(model))], 2 * _ROUNDS), rows)
    if len(model) == known and len(with_shared_directions(model, rows, rows.price, rng)) == known:
        return model
    larger, none_missing = _completed(model, frame, rng, advance)
    while True:
        model, none_merged = _split(larger, frame)
        if model is larger:
            break
        # Atoms that stood for several may have hidden the trace of others.
        larger, none_missing = _completed(model, frame, rng, advance)
        if len(larger) <= len(model):
            break
    model = _with_dense_sources(model, frame)
    if moved := _moved_to_origin(model, frame):
        (model, none_missing), none_merged = _completed(moved, frame, rng, advance), True
    return model if none_missing and none_merged else replace(model, settled=False)


def _saved_by_pair(two: Sparse, pair: list[int], one: Sparse, rows: Rows) -> float:
    """The nats saved by a model with a pair of close atoms, over one with a single atom in their place.

    A code names one of the two, but the sample may have come from either, so both chances count.
    """
    coding = two.code(rows)
    used = coding.codes[:, pair] != 0
    users = np.flatnonzero(used.sum(axis=1) == 1)
    taken, other = np.take(pair, used[users].argmax(axis=1)), np.take(pair, used[users].argmin(axis=1))
    second = two.code_without(rows[users], taken)
    swapped = second.codes[np.arange(len(users)), other] != 0
    own = coding.own.copy()
    own[users[swapped]] = np.logaddexp(own[users], second.own)[swapped]
    return float(np.sum(rows.mixed(own, two.strays)[0] - one.log_density(rows)))


def _split(model: Sparse, frame: Frame) -> tuple[Sparse, bool]:
    """With atoms as two wherever that saves an atom's price, and whether no trace of a pair is left."""
    rows = frame.training
    while len(model) < identifiable_rank(frame.dimension):
        if (split := with_split_atom(model, rows, rows.price / 2)) is None:
            break
        trial = split.fitted(rows, _ROUNDS)
        saved = partial(_saved_by_pair, trial, [len(model) - 1, len(model)], model)
        if saved(rows) < rows.price or saved(frame.held_out) < 0:
            return model, False
        model = trial
    return model, True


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
        if _saved_by_pair(model, [int(first), int(second)], trial, rows) > rows.price:
            return model
        model = trial


def _full_codes(model: Sparse, rows: Rows, chosen: NDArray[np.bool_]) -> Array:
    """The `chosen` atoms' least-squares codes of what the others leave, with mean 0 and variance 1.

    Sparse codes would not look Gaussian even where the samples are, if several atoms share their plane.
    """
    codes, _, _, weights = model.code(rows)
    images = model.atoms @ model.metric
    left = (rows.values - model.offset) @ model.metric - codes[:, ~chosen] @ images[~chosen]
    full = left[belonging(weights)] @ np.linalg.pinv(images[chosen])
    standard: Array = (full - full.mean(axis=0)) / (full.std(axis=0) + 1e-300)
    return standard


def _with_dense_sources(model: Sparse, frame: Frame) -> Sparse:
    """With a dense code as an atom if it is not Gaussian, or is a lone Gaussian source, and else as noise.

    The likelihood cannot decide this, since it is the same either way.
    """
    rows = frame.training
    gaussian = model.rates > _BUSY
    if gaussian.any():
        gaussian[gaussian] = look_gaussian(_full_codes(model, rows, gaussian), rows.price)
    if gaussian.any() and not gaussian.all():
        noise = model.noise + model.mixing[gaussian].T @ model.mixing[gaussian]
        model = replace(model.only(np.flatnonzero(~gaussian)), noise=noise).fitted(rows, _ROUNDS)
    shares, axes = frame.axes_of(model.noise)
    full = len(model) >= identifiable_rank(frame.dimension)
    if full or shares[0] < _LEADING * shares[1] or has_axis(model.atoms, axes):
        return model
    lone = gaussian_sources(model.noise, model.mixing, frame, _LONE) == 1
    trial = _with_noise_axis(model, shares, axes, ALWAYS_ON).fitted(rows, _ROUNDS)
    flat = np.mean(_full_codes(trial, rows, np.arange(len(trial)) == len(model)) ** 4) < _FLAT
    return trial if lone or flat else model


def _moved_to_origin(model: Sparse, frame: Frame) -> Sparse | None:
    """With the offset at the origin, if that is better and a code is always on.

    Positive codes with a steady sum also fit as differences of atoms, beside one that carries the sum.
    """
    if model.rates.max() < ALWAYS_ON or not AT_ORIGIN < frame.from_origin(model.offset) < OUT_OF_REACH:
        return None
    rows, trial = frame.training, model
    for _ in range(_ROUNDS):
        trial = replace(trial, offset=frame.origin).fitted(rows, 1)
    # A code that is always on has taken up the noise along its atom, and would stay on.
    trial = start_sparse(trial.atoms, frame, frame.origin).fitted(rows, _ROUNDS)
    return pruned(trial, rows) if _is_better(trial, model, frame) else None


def resized(model: Sparse, count: int, frame: Frame, rng: np.random.Generator) -> Sparse:
    """With exactly `count` atoms, whether or not they pay."""
    rows = frame.training
    while len(model) < count:
        split = with_split_atom(model, rows, rows.price / 2)
        model = (split or _grown(model, frame, rng, insist=True)).fitted(rows, 2)
    return pruned(model, rows, count)
