"""The part of a Lean file that belongs to one result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.statement import Relation
from sosproofs.render.extent import as_tables, is_longer
from sosproofs.render.lean.statement import NAMESPACE, Notation
from sosproofs.results.base import Refutation
from sosproofs.results.certificate.squares import MAX_OPERANDS, Gram, operands, single
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.theorem import Theorem

# Lean takes some minutes over a certificate of this length.
MAX_CERTIFICATE_CHARACTERS = 1_000_000
# As in `(mul … (var 0))`, besides a name or digits.
OPERAND_CHARACTERS = 11


class Export(NamedTuple):
    """The lemmas for one result, the theorem that states it, and the parts of the prelude that it adds."""

    lemmas: list[str]
    theorem: str
    prelude: set[str]


def refusal(reason: str) -> ValueError:
    return ValueError(f"this cannot be exported to Lean: {reason}")


def _too_long() -> TooLarge:
    return TooLarge(
        f"this cannot be exported to Lean: the certificate passes the limit of "
        f"{MAX_CERTIFICATE_CHARACTERS:,} characters. Export a smaller instance"
    )


def bound_certificate(characters: int) -> None:
    if characters > MAX_CERTIFICATE_CHARACTERS:
        raise _too_long()


def bound_result(result: object) -> None:
    """Refuse before any of the certificate is written, where its size is plain."""
    if not isinstance(result, Theorem | Refutation) or isinstance(result, IndexedAnswer):
        return
    if is_longer(result, MAX_CERTIFICATE_CHARACTERS, OPERAND_CHARACTERS, as_tables):
        raise _too_long()
    steps = steps_of(result.fact) if isinstance(result, Theorem) else []
    grams = [term for fact in steps if fact.rule == "gram" for term in single(Gram(**fact.arguments))]
    if operands(grams) > MAX_OPERANDS:
        raise TooLarge(
            f"this cannot be exported to Lean: its squares pass the limit of {MAX_OPERANDS:,} variables and "
            "numbers. Export a smaller instance"
        )


def conclusion(binders: Iterable[str], claim: str, proof: str) -> str:
    """The last lemma, which is the result about the values of terms at a point."""
    listed = "".join(f"\n    ({binder})" for binder in binders)
    return f"theorem conclusion (x : Nat → R){listed} :\n    {claim} :=\n  {proof}"


def concluded(name: str, notation: Notation, values: Iterable[str], proofs: Iterable[str] = ()) -> str:
    """That lemma, at the point with these coordinates."""
    point = f"({NAMESPACE}.point (R := {notation.field}) [{', '.join(values)}])"
    return " ".join([f"{NAMESPACE}.{name}.conclusion", point, *proofs])


def hypothesis_binders(notation: Notation, given: Sequence[Relation]) -> tuple[list[str], list[str]]:
    """The hypotheses' labels, and the binders of the variables and the hypotheses."""
    labels = [notation.fresh(f"h{number}") for number in range(1, len(given) + 1)]
    hypotheses = (f"({label} : {notation.formula(relation)})" for label, relation in zip(labels, given))
    return labels, [notation.variable_binders(), *hypotheses]


def stated(name: str, notation: Notation, binders: Iterable[str], claim: str, proof: str) -> str:
    lines = [
        *notation.remarks,
        f"theorem {name} {notation.field_binders()}",
        *(f"    {binder}" for binder in binders if binder),
        f"    : {claim} :=",
        f"  {proof}",
    ]
    return "\n".join(lines)
