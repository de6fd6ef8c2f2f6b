"""From signals of any size to their activations, and back."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len
from scipy.ndimage import binary_opening

from sosproofs.tensors.convolution.coding import SparseCoder
from sosproofs.tensors.convolution.grid import Array, Indices, Mask, box, convolved, flat, totals
from sosproofs.tensors.convolution.noise import (
    FLOOR,
    centred,
    channel_whitening,
    filtered,
    has_texture,
    is_uneven,
    persistence,
    whitened,
    whitening_kernel,
)
from sosproofs.tensors.convolution.posterior import VARIATION
from sosproofs.tensors.convolution.shifts import lengths, unit
from sosproofs.tensors.convolution.signals import STRETCH, Signals, excerpt, remixed, standardised, tiles

CALIBRATION_SIZE, CALIBRATION_TILES = 2**13, 4
"""The fewest places, and the fewest tiles along each axis, from which the noise is measured."""
CALIBRATION_ROUNDS = 6
PENALTY_PER_SPREAD = 1.8
"""Lower than in the polish, which needs only the clear events: a transform should keep the faint ones too."""
MIN_PENALTY = 0.05
"""In standard deviations of the signal. Smaller penalties converge slowly and add nothing visible."""
TEXTURE_PENALTY = 0.25
"""The most for a photograph, whose misfit is detail that a smaller penalty would keep, and not noise."""
NOISE_PENALTY = 3.0
"""In spreads. A code at this penalty leaves the noise nearly whole, so that its colour can be measured."""
PENALTY_SCHEDULE = (8, 4, 2, 2) + (1,) * 12
"""Multiples of the penalty, one for each round. The large events settle first."""
TILE_SIZE = 2**14
MARGIN = 8
"""Filter lengths coded on either side of a tile and thrown away, so that no seam shows."""


@dataclass(frozen=True)
class Encoder:
    """Codes framed rows of standardised samples by filters, in noise that `whitening` makes white."""

    filters: Array
    whitening: Array
    penalty: float
    positive: bool = False
    finds_baselines: bool = True
    """Whether each row's baseline is fitted, or known to be zero."""

    def __call__(self, samples: Array, observed: Mask) -> Array:
        if self.finds_baselines:
            # The same start at any level makes the activations independent of it.
            levels = np.median(samples[:, :, observed[0, 0]], axis=2)
            samples = (flat(samples) - levels[:, :, None]).reshape(samples.shape)
        coder = SparseCoder(
            *whitened(samples, observed, self.whitening),
            len(self.filters),
            positive=self.positive,
            baselines="each" if self.finds_baselines else "none",
        )
        shapes = filtered(self.filters, self.whitening, coder.period)
        for multiple in PENALTY_SCHEDULE:
            coder.advance(unit(shapes), multiple * self.penalty)
        return np.asarray(coder.activations / lengths(shapes)[:, 0])


def _calibration_excerpt(signals: Signals) -> tuple[Array, Mask]:
    filling = CALIBRATION_TILES ** len(signals.shape) * STRETCH * prod(signals.shape)
    return excerpt(signals, max(CALIBRATION_SIZE, filling))


def _code_at_noise_level(
    samples: Array, observed: Mask, filters: Array, whitening: Array, spreads: float, positive: bool
) -> tuple[Array, Array, float]:
    """A code at a penalty of so many noise spreads: what it leaves, its activations, and that penalty."""
    coder = SparseCoder(*whitened(samples, observed, whitening), len(filters), positive=positive)
    shapes, deviation = filtered(filters, whitening, coder.period), coder.spread or 1.0
    penalty = 0.3 * deviation
    for _ in range(CALIBRATION_ROUNDS):
        coder.advance(unit(shapes), penalty)
        penalty = max(spreads * coder.spread, MIN_PENALTY * deviation)
    activations = coder.activations / lengths(shapes)[:, 0]
    return samples - convolved(activations, filters, coder.period), activations, penalty


def with_noise_of(signals: Signals, filters: Array) -> tuple[Signals, bool]:
    """The signals, with the whitening of the noise that these filters leave, and whether it is even.

    The first code is made with the whole signal whitened, so that it cannot spend itself on loud noise. It
    leaves some of the events' colour, which a second one does not.
    """
    samples, observed = _calibration_excerpt(signals)
    kernel = whitening_kernel(samples, observed, signals.shape, 0)
    mixing = channel_whitening(samples, observed)
    places = observed.sum() * signals.channels
    for _ in range(2):
        shapes, back = unit(remixed(mixing, filters)), np.linalg.inv(mixing)
        noise, code, _ = _code_at_noise_level(
            remixed(mixing, samples), observed, shapes, kernel, NOISE_PENALTY, False
        )
        noise = remixed(back, noise)
        # Noise that is slight beside the large events may still drown the weakest filter.
        weakest = (totals(code**2).ravel() * lengths(remixed(back, shapes)).ravel() ** 2).min()
        variance = min(((centred(noise, observed) ** 2).sum() + weakest) / places, 1)
        # Slight drift or hum adds up along a filter, and can take that filter for itself.
        gain = 1 if signals.circular else max(persistence(noise, observed, signals.shape[-1]), 1)
        # How events differ from their filter is noise too. Whitening past that would leave only the bands
        # free of other noise, where a code can make up for a filter that is wrong in all the rest.
        floor = FLOOR + VARIATION**2 * weakest / places
        kernel = whitening_kernel(noise, observed, signals.shape, variance / gain, floor=floor)
        mixing = channel_whitening(noise, observed, variance)
        if kernel.size == 1:
            break
    even = len(signals.shape) == 1 or not is_uneven(noise, observed, kernel)
    return replace(signals, whitening=kernel, mixing=mixing @ signals.mixing), even


def is_textured(signals: Signals, filters: Array | None = None) -> bool:
    """Whether the first image, less any events of these filters, is like a photograph and not even noise.

    One image is judged alone, since the others may differ from it in exposure.
    """
    if len(signals.shape) == 1:
        return False
    samples, observed = _calibration_excerpt(replace(signals, stacks=[signals.stacks[0][:1]]))
    kernel = whitening_kernel(samples, observed, signals.shape)
    # A flat border or mask is no quiet region, since it has no noise at all.
    changes = (samples != np.roll(samples, 1, -1)).any(axis=1, keepdims=True)
    blank = binary_opening(~(changes & observed), np.ones((1, 1, *signals.shape), bool))
    if filters is not None:
        samples, _, _ = _code_at_noise_level(samples, observed, filters, kernel, NOISE_PENALTY, False)
    return has_texture(*whitened(samples, observed & ~blank, kernel), signals.shape)


def calibrate(signals: Signals, filters: Array, *, positive: bool) -> tuple[Array, Encoder]:
    """Each channel's level between events, and an encoder that suits the noise.

    The level and the unit `filters` are in the signals' own channels, before any mixing.
    """
    samples, observed = _calibration_excerpt(signals)
    filters = remixed(signals.mixing, filters)
    # At this gain an activation keeps its size, on average, so the penalty is still in the signal's units.
    whitening = signals.whitening / lengths(filtered(filters, signals.whitening, signals.period)).mean()
    noise, _, penalty = _code_at_noise_level(
        samples, observed, filters, whitening, PENALTY_PER_SPREAD, positive
    )
    level = np.linalg.solve(signals.mixing, totals(noise * observed).ravel() / observed.sum())
    means = np.concatenate(signals.means).mean(axis=0)
    return means + level * signals.scale, Encoder(filters, whitening, penalty, positive)


def levelled(signals: Signals, filters: Array, *, positive: bool) -> Signals:
    """The signals, each about the one level that `calibrate` finds in it alone."""

    def level(row: NDArray[Any]) -> Array:
        alone = replace(signals, stacks=[row], means=standardised([row], signals.shape).means)
        return calibrate(alone, filters, positive=positive)[0]

    return replace(signals, means=[np.array([level(row[None]) for row in stack]) for stack in signals.stacks])


def encode(signals: Signals, encoder: Encoder, dtypes: list[Any]) -> list[NDArray[Any]]:
    """The activations of each stack. Unless signals are circular, an event stands at its last tap."""
    overhang, margin = signals.overhang, MARGIN * np.array(signals.shape)
    extents = [stack.shape[2:] for stack in signals.stacks]
    codes = [
        np.empty((len(stack), len(encoder.filters), *extent + overhang), dtype)
        for stack, extent, dtype in zip(signals.stacks, extents, dtypes)
    ]
    size = max(TILE_SIZE, int((4 * margin).prod()))
    for tile in tiles(signals.stacks, (1,) * len(margin), size):
        extent = extents[tile.stack]
        first, last = np.maximum(tile.start - margin, 0), np.minimum(tile.stop + margin, extent)
        found = encoder(
            *signals.framed(tile._replace(start=first, stop=last), signals.frame(last - first), overhang)
        )
        stop = tile.stop + overhang * (tile.stop == extent)
        codes[tile.stack][tile.rows][box(tile.start, stop)] = (
            found[box(tile.start - first, stop - first)] * signals.scale
        )
    return codes


def decode(activations: NDArray[Any], filters: Array, overhang: Indices) -> Array:
    """Σ_l f_l * w_l, at the places that every tap reaches."""
    extent = activations.shape[2:]
    period = tuple(next_fast_len(side, real=True) if cut else side for side, cut in zip(extent, overhang))
    return np.asarray(convolved(activations, filters, period)[box(overhang, extent)])
