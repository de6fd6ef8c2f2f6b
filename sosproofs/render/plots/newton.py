"""The Newton polytope of a claim, and the monomials that its squares use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.sparse import Monomial
from sosproofs.render.plots.blocks import bases_of, signed_terms, undivided
from sosproofs.render.plots.canvas import BLUE, ORANGE, VERBATIM, drawable, label, new_figure
from sosproofs.results.certificate.squares import Nonnegative
from sosproofs.results.certificate.tidying import expansions, product_of
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.notation import abridged, ordered_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LABELS = 30


def _support(polynomials: Sequence[Expr], names: Sequence[str]) -> list[Monomial]:
    return sorted({m for polynomial in expansions(polynomials, names) for m in polynomial})


def _hull(points: NDArray[np.int_]) -> NDArray[np.int_]:
    """The corners in order. Sorted points on one line are already an outline."""
    from scipy.spatial import ConvexHull

    points = np.unique(points, axis=0)
    if len(points) < 3 or np.linalg.matrix_rank(points - points[0]) < 2:
        return points
    return np.asarray(points[ConvexHull(points).vertices])


def plot_newton_polytope(theorem: Theorem, variables: Sequence[Any] | None = None) -> Figure:
    """The exponents of the claim's terms, half their hull, and the monomials in the proof's squares.

    With a denominator, the terms are those of the claim times the denominator. Squares that multiply a
    hypothesis are left out. Exponents are projected onto two `variables`, by default the first two.
    """
    polynomial = undivided(theorem).polynomial
    if not (summands := signed_terms(theorem)):
        raise ValueError("this proof has no squares to draw")
    basis = bases_of(t for t in summands if not any(isinstance(f, Nonnegative) for f in t.factors))
    names = ordered_names([polynomial, *basis])
    chosen = names[:2] if variables is None else [str(symbol) for symbol in variables]
    if variables is not None and not (len(set(chosen)) == len(chosen) == 2 and set(chosen) <= set(names)):
        raise ValueError(f"variables must be two of {abridged(', '.join(names))}")

    places = list(map(names.index, chosen))

    def projected(support: list[Monomial]) -> NDArray[np.int_]:
        rows = [[m.count(place) for place in places] + [0] * (2 - len(chosen)) for m in support]
        return np.array(rows, dtype=int).reshape(-1, 2)

    used = _support(basis, names)
    terms, points = projected(_support([polynomial], names)), projected(used)
    figure = new_figure(7.2, 4.6)
    axes = figure.subplots()
    axes.fill(*_hull(terms).T, facecolor=(BLUE, 0.12), edgecolor=BLUE, label="Newton polytope")
    axes.fill(*_hull(terms).T / 2, facecolor=(ORANGE, 0.3), edgecolor=ORANGE, label="half of it")
    axes.plot(*np.unique(terms, axis=0).T, "o", color=BLUE, ms=5, label="terms")
    axes.plot(*np.unique(points, axis=0).T, "s", mfc="none", mec="black", ms=10, label="basis of the squares")
    if len(np.unique(points, axis=0)) == len(used) <= MAX_LABELS:
        for monomial, point in zip(used, points):
            text = label(product_of(names, monomial))
            axes.annotate(text, point, xytext=(7, 6), textcoords="offset points", size=9, **VERBATIM)
    for axis, name in zip((axes.xaxis, axes.yaxis), chosen):
        axis.set_label_text(f"exponent of {name}", **VERBATIM)
    reach = np.vstack([terms, points]).max(axis=0, initial=0)
    for axis, highest in zip((axes.xaxis, axes.yaxis), reach):
        axis.set_ticks(range(0, highest + 1, 1 + highest // 16))
    axes.set(xlim=(-0.5, reach[0] + 0.7), ylim=(-0.5, reach[1] + 0.7), aspect="equal", axisbelow=True)
    axes.grid(alpha=0.3)
    title = "Newton polytope" + " of denominator × claim" * drawable(theorem).uses_denominator
    axes.set_title(title + f", projected from {len(names)} variables" * (len(names) > 2))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
