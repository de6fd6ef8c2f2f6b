"""Proved statements."""

from __future__ import annotations

from typing import Any

from sosproofs.kernel.expression import ONE, unscaled
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Statement, require_proof
from sosproofs.language.derivations import encode_derivation, replay_derivation, steps_of
from sosproofs.language.results import Answer
from sosproofs.language.symbolic import Symbols


class Theorem(Answer):
    """`polynomial >= 0` wherever `given` holds, by a derivation that the kernel has checked."""

    status = "proved"
    kind = "proof"

    def __init__(self, statement: Statement, fact: Fact, symbols: Symbols | None = None) -> None:
        require_proof(statement, fact)
        super().__init__(statement, symbols)
        self.fact = fact

    @property
    def degree(self) -> int:
        """The degree of the derivation, which may exceed the polynomial's."""
        return self.fact.degree

    @property
    def uses_denominator(self) -> bool:
        """Whether a step divided. Such a theorem is true, but says nothing of pseudo-expectations."""
        return self.fact.uses_denominator

    @property
    def vacuous(self) -> bool:
        """Whether the derivation shows that no point meets the hypotheses."""
        return derives_contradiction(self.fact)

    def to_document(self) -> dict[str, Any]:
        return self._document(**encode_derivation(self.fact))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "fact": encode_derivation(self.fact)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        fact = replay_derivation(**state["fact"])
        require_proof(state["statement"], fact)
        vars(self).update(state, fact=fact)


def derives_contradiction(conclusion: Fact) -> bool:
    """Whether some step derives a negative constant from the conclusion's own hypotheses."""
    for fact in steps_of(conclusion):
        value, rest = unscaled(fact.polynomial)
        if rest is ONE and value < 0 and fact.hypotheses.keys() <= conclusion.hypotheses.keys():
            return True
    return False
