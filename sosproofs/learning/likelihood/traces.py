"""The traces that atoms leave in a sparse model that lacks them, and the atoms that these propose.

The samples that use a missing atom are described badly, and share its direction. If one atom stands for
two, then its users' residuals lie along the difference, in proportion to their codes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from sosproofs.learning.likelihood.frame import Rows
from sosproofs.learning.likelihood.sparse import RIDGE, Sparse, median_slopes
from sosproofs.learning.pursuit import Floats
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

# A candidate above this Cor with an atom is that atom, or else is left to a split.
TWINS = 0.97
# Samples from which shared directions are sought, and the steps taken from each.
_STARTS, _CLIMBS = 24, 4
# One row in this many, and at least that many, are coded again, from so many first atoms each.
_RECODED, _FEWEST_RECODED, _FIRST_ATOMS = 32, 128, 16
# The rows that are then described worst, how many of them are tried as atoms, and the steps taken from each.
_WORST, _TRIED, _STEPS = 48, 12, 2
_MIXTURE_ROUNDS = 10


def _under_metric(model: Sparse, rows: Rows) -> tuple[Floats, Floats]:
    """The samples and their residuals, where the noise is white."""
    whole = ((rows.values - model.offset) @ model.metric).astype(np.float32)
    return whole, whole - model.code(rows).codes @ (model.atoms @ model.metric).astype(np.float32)


def _saved(gains: Floats, expected: float | Array) -> Array:
    """The sum of each row of gains, which were reckoned for an atom with this many `expected` users.

    An atom with fewer costs each of them more to name. Any one sample can be described by an atom of its
    own, so the greatest gain is left out.
    """
    users = np.maximum(np.count_nonzero(gains, axis=1), 1)
    saved: Array = gains.sum(axis=1) - gains.max(axis=1) - users * np.log(np.maximum(expected / users, 1))
    return saved


def _paying(gains: Floats, expected: float, price: float, most: int) -> list[int]:
    """Up to `most` rows of gains, each of which saves over `price` beyond those before it."""
    taken: list[int] = []
    while len(taken) < most and (saved := _saved(gains, expected)).max() > price:
        taken.append(int(saved.argmax()))
        gains = np.maximum(gains - gains[taken[-1]], 0)
    return taken


def _climbed(
    targets: Floats, picked: NDArray[np.intp], baseline: Array, rate: float
) -> tuple[Floats, Floats]:
    """Directions that targets share, from those `picked`, and what each target would gain by each.

    One target is a poor atom, since it holds others too. Those cancel among all that gain by it.
    `baseline` is each one's gain before any of it is explained. A direction's length is its users' deviation.
    """
    candidates, each = targets[picked], np.arange(len(picked))
    for climb in range(_CLIMBS + 1):
        overlaps = unit_rows(candidates).astype(np.float32) @ targets.T
        gains = overlaps * overlaps / 2 + baseline.astype(np.float32)
        gains -= (np.log1p(squared_norms(candidates)) / 2 - math.log(rate)).astype(np.float32)[:, None]
        if climb < _CLIMBS:
            users = gains > 0
            users[each, picked] = True
            overlaps *= users
            energies = np.einsum("ij,ij->i", overlaps, overlaps) * users.sum(axis=1)
            candidates = overlaps @ targets / np.sqrt(energies + 1e-30)[:, None]
    return candidates, np.maximum(gains, 0, out=gains)


def with_shared_directions(model: Sparse, rows: Rows, price: float, rng: np.random.Generator) -> Sparse:
    """With the directions that badly described samples share, if as atoms they would save over `price`."""
    coding, (whole, left) = model.code(rows), _under_metric(model, rows)
    rate = float(np.median(model.rates)) / 2
    # The samples that are described worst for their length are the likeliest to hold a missing atom.
    chances = np.minimum(squared_norms(left).astype(float), 5 * rows.dimension) ** 2 + 1e-9
    picked = rng.choice(len(rows), _STARTS, p=chances / chances.sum())
    # The shortest of those left to the background are the likeliest to hold nothing else.
    shortest = np.lexsort((-rows.background, coding.weights > 0.5))[: _STARTS // 2]
    # A direction is tried as the only atom of the samples, and as one more for their residuals.
    single = np.append(picked[len(shortest) :], shortest)
    alone = _climbed(whole, single, model.silence(whole) - coding.log_density, rate)
    added = _climbed(left, picked, coding.own - coding.log_density, rate)
    candidates, gains = map(np.vstack, zip(alone, added))
    atoms = np.linalg.solve(model.metric.T, candidates.T).T
    gains[((unit_rows(atoms) @ model.atoms.T) ** 2).max(axis=1) > TWINS] = 0
    taken = _paying(gains, rate * len(rows), price, max(3, len(model) // 3))
    return model.joined(
        unit_rows(atoms[taken]), np.full(len(taken), rate), squared_norms(atoms[taken]) + 1e-3
    )


def _worst_described(model: Sparse, rows: Rows) -> tuple[Rows, Array]:
    """The rows that no short code describes, worst first, and their log densities.

    Most rows that seem so are only ones on which greed lost its way, so other first atoms are tried.
    """
    own = model.code(rows).own
    order = np.argsort(own - rows.background)[: max(len(rows) // _RECODED, _FEWEST_RECODED)]
    rows = rows[order]
    overlaps = unit_rows(model.atoms @ model.metric) @ ((rows.values - model.offset) @ model.metric).T
    firsts = np.argsort(-np.abs(overlaps), axis=0)[:_FIRST_ATOMS]
    own = np.maximum(own[order], model.code_from(rows, firsts, len(model)).own.max(axis=0))
    order = np.argsort(own - rows.background)[:_WORST]
    return rows[order], rows[order].mixed(own[order], model.strays)[0]


def with_hidden_atoms(model: Sparse, rows: Rows, price: float) -> Sparse:
    """With atoms whose users make do with many others, if coding those anew would save over `price`.

    Such a user is the missing atom plus a few known ones. With it as their first atom, the other users take
    those same ones to cancel them, in proportion to their codes. So median slopes lead to the missing atom.
    """
    (worst, density), known = _worst_described(model, rows), len(model)
    targets = worst.values - model.offset
    atoms = unit_rows(targets[:_TRIED])
    firsts = np.broadcast_to(known + np.arange(len(atoms))[:, None], (len(atoms), len(worst)))
    rates = np.full(len(atoms), len(worst) / 2 / len(rows))
    variances = np.full(len(atoms), np.median(model.variances))
    for step in range(_STEPS + 1):
        codes, _, densities, weights = model.joined(atoms, rates, variances).code_from(worst, firsts, known)
        if step < _STEPS:
            for atom, code, chances in zip(atoms, codes, weights * expit(densities - density)):
                new, old = code[:, known:].sum(axis=1), code[:, :known]
                residuals = targets - old @ model.atoms - np.outer(new, atom)
                atom += (chances * new) @ residuals / (chances @ new**2 + RIDGE)
                atom += median_slopes(chances * new, chances[:, None] * old)[0] @ model.atoms
            atoms = unit_rows(atoms)
    gains = np.maximum(densities - density, 0)
    gains[((atoms @ model.atoms.T) ** 2).max(axis=1) > TWINS] = 0
    taken = _paying(gains, len(worst) / 2, price, len(atoms))
    return model.joined(atoms[taken], rates[taken], variances[taken])


class _Fork(NamedTuple):
    """Two slopes of residual against code, the share of each, and the nats that they save over none."""

    slopes: Array
    shares: Array
    saved: float


def _fork(codes: Array, residuals: Array) -> _Fork | None:
    """Residuals, in unit noise, as one of two multiples of the codes, unless a spread of them is likelier."""
    products, squares = codes * residuals, codes**2
    first = (products > 0).astype(float)
    for _ in range(_MIXTURE_ROUNDS):
        members = np.array([first, 1 - first]) + 1e-9
        slopes, shares = members @ products / (members @ squares), members.mean(axis=1)
        gains = np.log(shares)[:, None] + np.outer(slopes, products) - np.outer(slopes**2 / 2, squares)
        first = expit(gains[0] - gains[1])
    saved = float(np.logaddexp(*gains).sum())
    spreads = np.outer(shares @ slopes**2 * np.geomspace(0.25, 2, 7), squares)
    smeared = np.sum(residuals**2 * spreads / (1 + spreads) - np.log1p(spreads), axis=1).max() / 2
    return _Fork(slopes, shares, saved) if saved > smeared else None


def with_split_atom(model: Sparse, rows: Rows, price: float) -> Sparse | None:
    """With two atoms, last, for the one whose users would save most by that, if it is over `price`."""
    coding, left = model.code(rows), _under_metric(model, rows)[1]
    best = None
    for atom, code in enumerate((coding.codes * (coding.weights > 0.5)[:, None]).T):
        users = np.flatnonzero(code)
        if len(users) <= rows.dimension:
            continue
        values = code[users].astype(float)
        weights = values / np.linalg.norm(values)
        weighted = left[users] * weights[:, None]
        levels, axes = np.linalg.eigh(weighted.T @ weighted)
        # Noise that grows with the signal raises every level.
        noise = max(levels[(len(levels) - 1) // 2], 1)
        # To second order, this is what the leading axis could save.
        if max(levels[-1] / noise - 1, 0) ** 2 / (4 * np.sum(weights**4)) < price:
            continue
        fork = _fork(values, left[users] @ axes[:, -1] / math.sqrt(noise))
        if fork is not None and fork.saved > price:
            across = np.linalg.solve(model.metric.T, axes[:, -1]) * math.sqrt(noise)
            halves = unit_rows(model.atoms[atom] + np.outer(fork.slopes, across))
            others = model.only(np.delete(np.arange(len(model)), atom))
            best = others.joined(halves, model.rates[atom] * fork.shares, model.variances[[atom, atom]])
            price = fork.saved
    return best
