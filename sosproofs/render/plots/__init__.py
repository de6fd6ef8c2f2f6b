"""Pictures of proofs, claims and dictionaries. Each returns a Matplotlib figure.

They are drawn in floating point, to be looked at: none of them is evidence.
"""

from sosproofs.render.plots.atoms import plot_atoms, plot_filters
from sosproofs.render.plots.gram import plot_gram
from sosproofs.render.plots.newton import plot_newton_polytope
from sosproofs.render.plots.region import plot_claim

__all__ = ["plot_atoms", "plot_claim", "plot_filters", "plot_gram", "plot_newton_polytope"]
