"""Results as self-contained Lean 4 files, which need core Lean and no library.

The file defines polynomial terms, proves each of the kernel's rules about them, and replays the derivation.
Its last theorem is the claim in ordinary notation, over any ordered field.
"""

from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from sosproofs.kernel.algebra import identical
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.statement import Relation
from sosproofs.render.lean.derivation import Derivation, converted, coordinates, sign_at
from sosproofs.render.lean.statement import NAMESPACE, Notation, fresh
from sosproofs.render.lean.terms import Proof, Term, Terms
from sosproofs.results.base import Refutation, Result
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.sentences import SentenceAnswer
from sosproofs.results.theorem import Theorem

# Lean takes some minutes over a certificate of this length.
MAX_CERTIFICATE_CHARACTERS = 1_000_000

_OPENING = f"""\
/-! Written by sosproofs, for Lean 4 without Mathlib. Check it with `lean FILE`.

What is claimed stands at the end of the file. All that comes before is proved, so it need not be read. -/

set_option autoImplicit false
set_option linter.unusedSectionVars false
set_option linter.unusedSimpArgs false
set_option linter.unusedVariables false
set_option maxRecDepth 100000
set_option maxHeartbeats 5000000

open Lean.Grind Std
universe u

namespace {NAMESPACE}
noncomputable section
attribute [local instance] Semiring.natCast
"""


class _Export(NamedTuple):
    """The lemmas for one result, the theorem that states it, and the parts of the prelude that it adds."""

    lemmas: list[str]
    theorem: str
    prelude: set[str]


def _sides(terms: Terms, relation: Relation) -> tuple[Term, Term]:
    """The larger side and the smaller."""
    left, right = terms.of(relation.left), terms.of(relation.right)
    return (right, left) if relation.operator in ("<=", "<") else (left, right)


def _difference(terms: Terms, relation: Relation) -> Term:
    return terms.make("sub", *_sides(terms, relation))


def _evaluated(terms: Terms, relation: Relation, point: str) -> str:
    """The relation between the values of its sides, which unfolds to the relation as written."""
    larger, smaller = (f"eval {point} {terms.text(side)}" for side in _sides(terms, relation))
    if relation.is_equality:
        return f"{larger} = {smaller}"
    return f"{smaller} {'<' if relation.is_strict else '≤'} {larger}"


def _equivalence(relation: Relation) -> str:
    return "eq_iff" if relation.is_equality else "lt_iff" if relation.is_strict else "le_iff"


def _from_given(terms: Terms, assumed: Hypothesis, given: tuple[Relation, ...]) -> str:
    alike = [(n, r) for n, r in enumerate(given, 1) if r.is_equality == assumed.is_equality]
    exact = [(n, r) for n, r in alike if r.polynomial is assumed.polynomial]
    number, relation = (exact or [(n, r) for n, r in alike if identical(r.polynomial, assumed.polynomial)])[0]
    text = f"({_equivalence(relation)}.mp given{number})"
    proof = Proof(f"(weaken {text})" if relation.is_strict else text, _difference(terms, relation))
    return converted(terms, proof, terms.of(assumed.polynomial)).text


def _theorem(theorem: Theorem, name: str) -> _Export:
    terms, claim, given = Terms(theorem.names), theorem.statement.claim, theorem.statement.given
    derivation, notation = Derivation(terms, theorem.fact), Notation(terms, theorem)
    hypotheses = [_from_given(terms, assumed, given) for assumed in theorem.fact.polynomial_hypotheses]
    proof = converted(terms, derivation.applied(theorem.fact, "x", hypotheses), _difference(terms, claim))
    binders = "".join(f"\n    (given{n} : {_evaluated(terms, r, 'x')})" for n, r in enumerate(given, 1))
    conclusion = (
        f"theorem conclusion (x : Nat → R){binders} :\n    {_evaluated(terms, claim, 'x')} :=\n"
        f"  le_iff.mpr {proof.text}"
    )
    labels = [fresh(f"h{number}", theorem.names) for number in range(1, len(given) + 1)]
    stated = [
        notation.variable_binders(),
        *(f"({h} : {notation.relation(r)})" for h, r in zip(labels, given)),
    ]
    point = f"({NAMESPACE}.point (R := {notation.field}) [{', '.join(notation.variables)}])"
    lines = [
        *notation.remarks,
        f"theorem {name} {notation.field_binders()}",
        *(f"    {binder}" for binder in stated if binder),
        f"    : {notation.relation(claim)} :=",
        "  " + " ".join([f"{NAMESPACE}.{name}.conclusion", point, *labels]),
    ]
    return _Export(
        [*terms.definitions(), *derivation.theorems, conclusion], "\n".join(lines), derivation.prelude
    )


def _counterexample(refutation: Refutation, name: str) -> _Export:
    terms, claim, point = Terms(refutation.names), refutation.statement.claim, refutation.coordinates
    notation = Notation(terms, refutation)
    broken = Relation(claim.left, "<" if claim.operator == ">=" else ">", claim.right)
    facts, proofs = [], []
    for relation in (*refutation.statement.given, broken):
        sign = "Vanishes" if relation.is_equality else "Positive" if relation.is_strict else "Nonnegative"
        value = evaluate(relation.polynomial, point)
        proof = sign_at(terms, "images", _difference(terms, relation), value, sign)
        facts.append(_evaluated(terms, relation, "(moved x images)"))
        proofs.append(f"({_equivalence(relation)}.mpr {proof})")
    facts[-1] = f"¬ {_evaluated(terms, claim, '(moved x images)')}"
    proofs[-1] = f"(Preorder.not_ge_of_lt {proofs[-1]})"
    images = f"def images : List Term := {coordinates(terms, point)}"
    conjunction = "".join(f"And.intro {proof} <|\n  " for proof in proofs[:-1]) + proofs[-1]
    conclusion = f"theorem conclusion (x : Nat → R) :\n    {' ∧ '.join(facts)} :=\n  {conjunction}"
    stated = [*map(notation.relation, refutation.statement.given), f"¬ ({notation.relation(claim)})"]
    evidence = f"{NAMESPACE}.{name}.conclusion ({NAMESPACE}.point (R := {notation.field}) [])"
    witnesses = [notation.polynomial(terms.rational(value)) for value in point.values()]
    lines = [
        *notation.remarks,
        f"theorem {name} {notation.field_binders()}",
        "    : " + f"∃ {notation.variable_binders()}, " * bool(point) + " ∧ ".join(stated) + " :=",
        f"  ⟨{', '.join([*witnesses, evidence])}⟩" if point else f"  {evidence}",
    ]
    return _Export([*terms.definitions(), images, conclusion], "\n".join(lines), set())


def _export(result: Result, suffix: str) -> tuple[str, _Export]:
    if isinstance(result, SentenceAnswer) and result.status != "undecided":
        raise ValueError("this cannot be exported to Lean: only evidence of format 1 can be")
    if isinstance(result, Theorem):
        return f"claim{suffix}", _theorem(result, f"claim{suffix}")
    if isinstance(result, Refutation):
        return f"counterexample{suffix}", _counterexample(result, f"counterexample{suffix}")
    if isinstance(result, NoProof):
        reason = "it says that no proof of some degree exists, which is not a statement about numbers"
    elif not isinstance(result, Result):
        reason = f"a {type(result).__name__} is not a result"
    elif result.status == "undecided":
        reason = "it is undecided, so it has no evidence"
    else:
        reason = "it is not a single polynomial inequality"
    raise ValueError(f"this cannot be exported to Lean: {reason}")


def _prelude(optional: set[str]) -> list[str]:
    parts = [
        "identities",
        "rules",
        *(part for part in ("gram", "division", "continuity") if part in optional),
    ]
    return [(files(__name__) / "prelude" / f"{part}.lean").read_text(encoding="utf-8") for part in parts]


def to_lean(results: Result | Iterable[Result]) -> str:
    """A Lean 4 file whose last theorem, `claim` or `counterexample`, is the result over any ordered field.

    Several results share one file, as `claim_1`, `claim_2` and so on. What cannot be exported raises
    `ValueError`, with the reason.
    """
    if isinstance(results, Iterable) and not isinstance(results, str):
        exports = dict(_export(result, f"_{number}") for number, result in enumerate(results, 1))
    else:
        exports = dict([_export(results, "")])
    if not exports:
        raise ValueError("there is no result to export")
    sections = [_OPENING, *_prelude({part for export in exports.values() for part in export.prelude})]
    for name, export in exports.items():
        lemmas = "\n".join(export.lemmas)
        if len(lemmas) > MAX_CERTIFICATE_CHARACTERS:
            raise TooLarge(
                f"this cannot be exported to Lean: the certificate passes the limit of "
                f"{MAX_CERTIFICATE_CHARACTERS:,} characters. Export a smaller instance"
            )
        sections.append(f"/-! ## The certificate of `{name}` -/\n\nnamespace {name}\n{lemmas}\nend {name}\n")
    sections.append(f"end\nend {NAMESPACE}\n\n/-! ## What is claimed -/\n")
    sections += [f"{export.theorem}\n\n#print axioms {name}\n" for name, export in exports.items()]
    return "\n".join(sections)
