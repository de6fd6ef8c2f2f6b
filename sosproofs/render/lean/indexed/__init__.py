"""Theorems for all sizes in Lean, over `Fin n`. Lean checks identities with a normal form of its own."""

from sosproofs.render.lean.exports import Export, refusal
from sosproofs.render.lean.indexed.derivation import Derivation
from sosproofs.render.lean.indexed.statement import IndexedNotation
from sosproofs.render.lean.indexed.terms import IndexedTerms
from sosproofs.render.lean.statement import NAMESPACE
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.indexed.theorem import IndexedTheorem

PRELUDE = ("sums", "power_sums", "all_sizes")
SECTION = "AllSizes"
# The reader of a statement needs these lines, and nothing before them.
NOTATION = """\
-- `(n : R)` is 1 + 1 + ... + 1, and `∑ i : Fin n, f` adds up the list of the values of `f`.
attribute [local instance] Semiring.natCast
local macro "∑ " i:ident " : " range:term ", " f:term:67 : term =>
  `(List.sum (List.ofFn fun $i : $range => $f))
"""


def indexed_export(result: IndexedAnswer, name: str) -> Export:
    if not isinstance(result, IndexedTheorem):
        raise refusal(f"it is {result.status}, and of the results about all sizes only theorems are exported")
    terms = IndexedTerms(result.general)
    # The lemma has names of its own, since a user's could hide those that its proof needs.
    inner, outer = (IndexedNotation(terms, result.general, is_public) for is_public in (False, True))
    try:
        proof = Derivation(terms, result, inner.hypotheses).conclusion()
    except RecursionError:
        raise refusal("its steps are nested too deeply") from None
    lemma = f"{inner.header('conclusion')}\n  let p := {inner.point()}\n  {proof}"
    applied = " ".join(
        [f"{NAMESPACE}.{SECTION}.{name}.conclusion", f"(R := {outer.field})", *outer.arguments]
    )
    unfolded = "".join(f"subst {label}; " for label in reversed(outer.abbreviations))
    evidence = f"by {unfolded}exact {applied}" if unfolded else applied
    return Export([lemma], "\n".join([*outer.remarks, outer.header(name), f"  {evidence}"]), set(PRELUDE))
