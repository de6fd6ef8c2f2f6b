"""Learned atoms against the true ones, and learned filters."""

from __future__ import annotations

from math import ceil, prod
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sosproofs.render.plots.canvas import BLUE, ORANGE, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLUMNS = 4
# With more entries than this, an atom is drawn as a curve and not as points.
MAX_DOTTED_ENTRIES = 32


def plot_atoms(
    true: ArrayLike, learned: ArrayLike, shape: tuple[int, int] | None = None, limit: int = 8
) -> Figure:
    """The Cor of every true atom with every learned one, and up to `limit` matched pairs from best to worst.

    Atoms are rows. They are matched one to one, and drawn at unit length with signs aligned.
    With `shape`, they are drawn as images of that shape.
    """
    from sosproofs.learning.metrics import correlation, match_atoms
    from sosproofs.tensors.lifting import unit_rows

    true, learned = (np.atleast_2d(np.asarray(atoms, dtype=float)) for atoms in (true, learned))
    if true.ndim != 2 or learned.ndim != 2 or not (true.size and learned.size) or limit < 1:
        raise ValueError("true and learned must each hold atoms as rows, and limit must be at least 1")
    table, partners = correlation(true, learned), match_atoms(true, learned)
    true, learned = unit_rows(true), unit_rows(learned)
    if shape is not None and (len(shape) != 2 or prod(shape) != true.shape[1]):
        raise ValueError(f"atoms with {true.shape[1]} entries are not images of shape {shape}")
    matched = sorted(np.flatnonzero(partners >= 0), key=lambda i: -table[i, partners[i]])
    # Evenly spaced ranks, from the worst, so that a failure is never hidden.
    ranks = np.linspace(len(matched) - 1, 0, min(limit, len(matched))).round().astype(int)[::-1]
    rows = ceil(len(ranks) / COLUMNS)
    figure = new_figure(11, max(3.4, 1.6 * rows + 0.4))
    halves = figure.add_gridspec(1, 2, width_ratios=(1, 2))
    overview, pairs = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])

    axes = overview.subplots()
    order = np.ix_(
        [*matched, *np.flatnonzero(partners < 0)],
        [*partners[matched], *np.setdiff1d(range(len(learned)), partners)],
    )
    overview.colorbar(
        axes.imshow(table[order], vmin=0, vmax=1, cmap="Blues", interpolation="nearest"), shrink=0.8
    )
    axes.set(xlabel=f"{len(learned)} learned atoms", ylabel=f"{len(true)} true atoms", xticks=[], yticks=[])
    axes.set_title("Cor, in matched order")

    for place, index in enumerate((matched[rank] for rank in ranks), 1):
        target, found = true[index], learned[partners[index]]
        found = -found if found @ target < 0 else found
        axes = pairs.add_subplot(rows, min(COLUMNS, len(ranks)), place, xticks=[], yticks=[])
        axes.set_title(
            f"atom {index}: Cor {np.floor(table[index, partners[index]].round(12) * 1e4) / 1e4:.4f}", size=9
        )
        if shape is None:
            axes.plot(target, color=ORANGE, linewidth=3, label="true")
            marker = "." if len(found) <= MAX_DOTTED_ENTRIES else ""
            axes.plot(found, color=BLUE, linewidth=1, marker=marker, label="learned")
        else:
            both = np.hstack([target.reshape(shape), np.full((shape[0], 1), np.nan), found.reshape(shape)])
            reach = np.nanmax(np.abs(both))
            axes.imshow(both, cmap="gray", vmin=-reach, vmax=reach, interpolation="nearest")
            axes.set_frame_on(False)
    if shape is None:
        pairs.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    else:
        pairs.supxlabel("true on the left, learned on the right", size=10)
    return figure


def plot_filters(filters: ArrayLike, channel_axis: int | None = None) -> Figure:
    """A panel for each filter: a curve for each channel of a recording, or an image with grey at zero.

    `channel_axis` is an axis of one filter. Three channels are colours; other numbers lie side by side.
    """
    given = np.atleast_2d(np.asarray(filters, dtype=float))
    axis = None if channel_axis is None else channel_axis + (channel_axis >= 0)
    filters = given[..., None] if axis is None else np.moveaxis(given, axis, -1)
    if filters.ndim not in (3, 4) or not filters.size or not np.isfinite(filters).all():
        raise ValueError(f"expected finite filters of a recording or an image, got shape {given.shape}")
    columns = min(len(filters), COLUMNS * (filters.ndim - 2))
    rows = ceil(len(filters) / columns)
    figure = new_figure(*((2.6 * columns, 2 * rows) if filters.ndim == 3 else (1.3 * columns, 1.5 * rows)))
    for index, taps in enumerate(filters):
        axes = figure.add_subplot(rows, columns, index + 1, yticks=[])
        axes.set_title(f"filter {index}", size=9)
        if taps.ndim == 2:
            axes.plot(taps, linewidth=1)
            continue
        picture = taps if taps.shape[2] == 3 else np.hstack(list(np.moveaxis(taps, 2, 0)))
        levels = 0.5 + 0.5 * picture / (np.abs(picture).max() or 1)
        axes.imshow(levels, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_xticks([])
    return figure
