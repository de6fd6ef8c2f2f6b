"""What the lemmas for every size share: the notes' notation, and constants that may stay symbolic.

The indices i and j run over the n coordinates, k and l over the m atoms, and `v_k` stands for ⟨a_k,u⟩.
"""

from collections.abc import Callable
from typing import Any

import sympy
from flint import fmpq

from sosproofs.lemmas.lemma import Lemma
from sosproofs.results.indexed.building import AllSizes
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.syntax.symbolic import rational

GREEK = {"sigma": "σ", "phi": "φ", "theta": "θ", "rho": "ρ"}


class IndexedLemma(IndexedTheorem, Lemma):
    """A lemma for every size. Its constants are SymPy expressions, and its notation is its statement's."""

    def __init__(self, theorem: IndexedTheorem, /, **constants: Any) -> None:
        super().__init__(theorem.general, theorem.facts)
        self.constants = constants
        vars(self).update(constants)


def notation(degrees: list[int], *declarations: str) -> AllSizes:
    """Steps that know U, the power sums F2, F4, ... of these degrees, and the further declarations."""
    sums = (f"F{degree} := sum(v_k^{degree})" for degree in sorted(set(degrees)))
    return AllSizes("k, l in 1..m", *sums, "U := sum(u_i^2)", *declarations)


def parameter(value: Any, name: str, read: Callable[[Any], fmpq]) -> Any:
    """A SymPy rational, or the symbol of this name if the value is left out or is that name."""
    if value is None or str(value) in (name, GREEK[name]):
        return sympy.Symbol(name)
    if isinstance(value, sympy.Expr) and value.free_symbols:
        raise ValueError(f"{name} must be a number or left out: to put in {value}, substitute it afterwards")
    return rational(read(value))
