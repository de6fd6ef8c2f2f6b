"""A claim in two variables: where the hypotheses hold, and where it is tight or fails."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from sosproofs.kernel.expression import constant
from sosproofs.render.formulas import Writer
from sosproofs.render.plots import plane
from sosproofs.render.plots.canvas import (
    GREEN,
    GREY,
    RED,
    VERBATIM,
    caption,
    drawable,
    label,
    new_figure,
)
from sosproofs.render.plots.plane import Array, Surface, Window
from sosproofs.results.base import Answer, Refutation, Result
from sosproofs.results.certificate.tidying import spliced

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PIXELS = 300
TITLE_WIDTH = 60
MAX_TITLE_HYPOTHESES = 4
# Colours are linear up to this quantile of the values' sizes, and logarithmic beyond.
LINEAR_QUANTILE = 0.25


def _draw_values(figure: Figure, axes: Axes, values: Array, window: Window, name: str) -> None:
    from matplotlib.colors import SymLogNorm

    sizes = np.abs(values[values != 0]) if values.any() else np.ones(1)
    linear = 10 ** np.floor(np.log10(np.quantile(sizes, LINEAR_QUANTILE)))
    norm = SymLogNorm(linear, vmin=-sizes.max(), vmax=sizes.max())
    image = axes.imshow(
        values, extent=(*window[0], *window[1]), origin="lower", cmap="RdBu", norm=norm, aspect="auto"
    )
    bar = figure.colorbar(image, ax=axes)
    if values.min() >= 0:
        bar.ax.set_ylim(0, sizes.max())
    bar.set_label(name, **VERBATIM)


def _draw_constraints(axes: Axes, constraints: list[Surface], x: Array, y: Array) -> list[Any]:
    """Shade what the inequalities exclude and trace the equalities. Return the legend's entries."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    entries: list[Any] = []
    if inequalities := [part(x, y) for part in constraints if not part.is_equality]:
        slack = np.min([values / (np.abs(values).max() or 1) for values in inequalities], axis=0)
        axes.contourf(x, y, slack, levels=[-2, 0], colors=[("white", 0.75)], hatches=["//"]).set_edgecolor(
            (GREY, 0.5)
        )
        axes.contour(x, y, slack, levels=[0], colors="black", linewidths=1)
        entries.append(Patch(facecolor="white", edgecolor=GREY, hatch="//", label="excluded by hypotheses"))
    if equalities := [part(x, y) for part in constraints if part.is_equality]:
        for values in equalities:
            axes.contour(x, y, values, levels=[0], colors=GREEN, linewidths=2)
        entries.append(Line2D([], [], color=GREEN, linewidth=2, label="equality holds"))
    return entries


def _title(result: Answer) -> str:
    write, given = Writer(TITLE_WIDTH), result.statement.given
    lines = [f"{result.status}: {caption(write.relation(result.statement.claim))}"]
    if given:
        shown = [caption(write.relation(relation)) for relation in given[:MAX_TITLE_HYPOTHESES]]
        lines.append("given " + ", ".join(shown + ["…"] * (len(given) > len(shown))))
    return "\n".join(textwrap.fill(line, TITLE_WIDTH) for line in lines)


def plot_claim(result: Result, window: Window | None = None) -> Figure:
    """The claim's larger side less its smaller, with the feasible set, the zeros and any counterexample.

    `window` is `((x_min, x_max), (y_min, y_max))`. The zeros are found numerically.
    """
    result = drawable(result)
    if not isinstance(result, Answer) or len(result.names) != 2:
        raise ValueError("only a result about a statement in exactly two variables can be drawn")
    names, polynomial = result.names, result.statement.claim.polynomial
    claim, constraints = (
        plane.surface(polynomial, names, True),
        plane.constraints_of(result.statement.given, names),
    )
    point = list(result.coordinates.values()) if isinstance(result, Refutation) else []
    marked = np.array([int(value.p) / int(value.q) for value in point]).reshape(-1, 2)
    if window is None:
        window = plane.window_for(claim, constraints, marked)
    elif np.shape(window) != (2, 2) or not (np.isfinite(window).all() and (np.diff(window) > 0).all()):
        raise ValueError("window must be ((x_min, x_max), (y_min, y_max)), each minimum below its maximum")
    figure = new_figure(6.0, 5.4)
    axes = figure.subplots()
    x, y = np.moveaxis(plane.grid(window, PIXELS), -1, 0)
    _draw_values(
        figure, axes, claim(x, y), window, caption(Writer(TITLE_WIDTH).polynomial(spliced(polynomial)))
    )
    entries = _draw_constraints(axes, constraints, x, y)
    if len(zeros := plane.zeros_in(window, claim, constraints)):
        entries += axes.plot(*zeros.T, "o", color="black", ms=4, label="zeros")
    if point:
        name = f"counterexample ({', '.join(label(constant(value)) for value in point)})"
        entries += axes.plot(*marked.T, "*", color=RED, mec="black", ms=16, label=name)
    axes.set(xlim=window[0], ylim=window[1], box_aspect=1)
    axes.set_xlabel(names[0], **VERBATIM)
    axes.set_ylabel(names[1], **VERBATIM)
    axes.set_title(_title(result), size=11, **VERBATIM)
    if entries:
        figure.legend(handles=entries, loc="outside lower center", ncols=2, frameon=False)
    return figure
