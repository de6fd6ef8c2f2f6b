"""The Gram matrix of a proof, with its blocks and its spectrum."""

from __future__ import annotations

from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq, fmpq_mat

from sosproofs.exact.matrices import to_floats
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE
from sosproofs.render.formulas import Writer
from sosproofs.render.plots.blocks import MAX_ROWS, Block, gram_blocks
from sosproofs.render.plots.canvas import BLUE, LABEL_WIDTH, RED, VERBATIM, caption, label, new_figure
from sosproofs.results.theorem import Theorem

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_LABELLED_ROWS = 30
MAX_NUMBERED_ROWS = 12
MAX_NUMBER_LENGTH = 5


def _split(block: Block) -> list[Block]:
    """The finest blocks that reordering the basis reveals."""
    from scipy.sparse.csgraph import connected_components

    rows = block.matrix.tolist()
    count, component = connected_components(np.array([[bool(entry) for entry in row] for row in rows]))
    groups = (np.flatnonzero(component == k).tolist() for k in range(count))
    return [
        Block(
            block.hypotheses,
            [block.basis[i] for i in group],
            fmpq_mat([[rows[i][j] for j in group] for i in group]),
        )
        for group in groups
    ]


def _draw_entries(axes: Axes, block: Block, start: int, largest: float) -> None:
    for (i, j), value in np.ndenumerate(to_floats(block.matrix.tolist())):
        exact: fmpq = block.matrix[i, j]
        text = str(exact) if len(str(exact)) <= MAX_NUMBER_LENGTH else f"{value:.2g}"
        colour = "white" if abs(value) > 2 * largest / 3 else "black"
        axes.text(
            start + j, start + i, text.replace("-", "−"), ha="center", va="center", size=8, color=colour
        )


def _draw_matrix(figure: Figure, axes: Axes, blocks: list[Block]) -> None:
    from matplotlib.patches import Rectangle
    from scipy.linalg import block_diag

    whole = block_diag(*(to_floats(block.matrix.tolist()) for block in blocks))
    largest, order = float(np.abs(whole).max()) or 1.0, len(whole)
    image = axes.imshow(whole, cmap="RdBu", vmin=-largest, vmax=largest, interpolation="nearest")
    figure.colorbar(image, ax=axes, shrink=0.8)
    rows = []
    for block, start in zip(blocks, accumulate((len(block.basis) for block in blocks), initial=0)):
        size = len(block.basis)
        axes.add_patch(Rectangle((start - 0.5, start - 0.5), size, size, fill=False, linewidth=0.8))
        if order <= MAX_NUMBERED_ROWS:
            _draw_entries(axes, block, start, largest)
        if order <= MAX_LABELLED_ROWS:
            times = (
                ""
                if block.hypotheses is ONE
                else f"[× {caption(Writer(LABEL_WIDTH).factor(block.hypotheses))}]  "
            )
            rows += [times + label(element) for element in block.basis]
    if rows:
        axes.set_yticks(range(order), rows, size=8, **VERBATIM)
        axes.set_xticks([])
    axes.set_title(f"Gram matrix: order {order}, {len(blocks)} block{'s' * (len(blocks) > 1)}")


def _draw_spectrum(axes: Axes, blocks: list[Block]) -> None:
    from matplotlib.ticker import MaxNLocator

    # The rank is exact, so a tiny eigenvalue is never taken for a zero, nor a zero for a tiny one.
    values: list[float] = []
    for block in blocks:
        spectrum = np.linalg.eigvalsh(to_floats(block.matrix.tolist()))[::-1]
        values += np.maximum(spectrum[: block.matrix.rank()], spectrum[0] * np.finfo(float).eps).tolist()
    order, rank = sum(len(block.basis) for block in blocks), len(values)
    axes.semilogy(
        range(1, rank + 1), sorted(values, reverse=True), "o", color=BLUE, ms=4, label=f"{rank} positive"
    )
    axes.set_ylim(min(values, default=1) / 10, max(values, default=1) * 10)
    if rank < order:
        floor, edge = np.zeros(order - rank), axes.get_xaxis_transform()
        name = f"{order - rank} exactly zero"
        axes.plot(
            range(rank + 1, order + 1), floor, "x", color=RED, transform=edge, clip_on=False, label=name
        )
    axes.set(title="Eigenvalues", xlim=(0.5, order + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="upper right")


def plot_gram(theorem: Theorem) -> Figure:
    """The proof's squares as one block-diagonal Gram matrix, beside its eigenvalues.

    With a denominator, the matrix is that of the claim times the denominator.
    """
    whole = gram_blocks(theorem)
    if (order := sum(len(block.basis) for block in whole)) > MAX_ROWS:
        raise TooLarge(f"the Gram matrix has order {order:,}, and a picture shows at most {MAX_ROWS:,}")
    blocks = [part for block in whole for part in _split(block)]
    figure = new_figure(9.5, 4.4)
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    _draw_matrix(figure, left, blocks)
    _draw_spectrum(right, blocks)
    return figure
