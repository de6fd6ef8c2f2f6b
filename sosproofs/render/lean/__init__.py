"""Results as self-contained Lean 4 files, which need core Lean and no library.

A small proof is one identity. Otherwise the file defines polynomial terms, proves each of the kernel's rules
about them, and replays the derivation. Its last theorem is the claim, over any ordered field.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.resources import files
from typing import cast

from sosproofs.collector import collecting_rarely
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.formulas import connect
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.statement import Relation
from sosproofs.render.lean import indexed
from sosproofs.render.lean.derivation import Derivation, converted, coordinates, sign_at
from sosproofs.render.lean.exports import (
    Export,
    bound_certificate,
    bound_result,
    concluded,
    conclusion,
    hypothesis_binders,
    refusal,
    stated,
)
from sosproofs.render.lean.formulas import difference, equivalence, evaluated
from sosproofs.render.lean.sentences import sentence_counterexample, sentence_theorem
from sosproofs.render.lean.short import short_file
from sosproofs.render.lean.statement import NAMESPACE, Notation
from sosproofs.render.lean.terms import Proof, Terms
from sosproofs.render.verbatim import Verbatim
from sosproofs.results.base import Refutation, Result
from sosproofs.results.certificate.data import places_among
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.optima import theorem_of
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.sentences import SentenceRefutation, SentenceTheorem
from sosproofs.results.theorem import Theorem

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


def _from_given(terms: Terms, assumed: Sequence[Hypothesis], given: Sequence[Relation]) -> Iterator[str]:
    places = places_among(given, assumed)
    for hypothesis in assumed:
        relation = given[place := places[hypothesis]]
        text = f"({equivalence(relation)[1]}.mp given{place + 1})"
        proof = Proof(f"(weaken {text})" if relation.is_strict else text, difference(terms, relation))
        yield converted(terms, proof, terms.of(hypothesis.polynomial)).text


def _theorem(theorem: Theorem, name: str) -> Export:
    terms, claim, given = Terms(theorem.names), theorem.statement.claim, theorem.statement.given
    derivation, notation = Derivation(terms, theorem.fact), Notation(terms, theorem.names, [claim, *given])
    hypotheses = list(_from_given(terms, theorem.fact.polynomial_hypotheses, given))
    proof = converted(terms, derivation.applied(theorem.fact, "x", hypotheses), difference(terms, claim))
    premises = [f"given{n} : {evaluated(terms, r)}" for n, r in enumerate(given, 1)]
    last = conclusion(premises, evaluated(terms, claim), f"le_iff.mpr {proof.text}")
    labels, binders = hypothesis_binders(notation, given)
    evidence = concluded(name, notation, map(notation.value, theorem.names), labels)
    return Export(
        [*terms.definitions(), *derivation.theorems, last],
        stated(name, notation, binders, notation.formula(claim), evidence),
        derivation.prelude,
    )


def _counterexample(refutation: Refutation, name: str) -> Export:
    terms, claim, point = Terms(refutation.names), refutation.statement.claim, refutation.coordinates
    given = refutation.statement.given
    notation = Notation(terms, refutation.names, [claim, *given])
    broken = Relation(claim.left, "<" if claim.operator == ">=" else ">", claim.right)
    proofs = []
    for relation in (*given, broken):
        sign, theorem = equivalence(relation)
        value = evaluate(relation.polynomial, point)
        proofs.append(f"({theorem}.mpr {sign_at(terms, 'images', difference(terms, relation), value, sign)})")
    proofs[-1] = f"(Preorder.not_ge_of_lt {proofs[-1]})"
    images = f"def images : List Term := {coordinates(terms, point)}"
    conjunction = "".join(f"And.intro {proof} <|\n  " for proof in proofs[:-1]) + proofs[-1]
    whole = connect("and", [*given, connect("not", [claim])])
    last = conclusion([], evaluated(terms, whole, "(moved x images)"), conjunction)
    evidence = concluded(name, notation, [])
    witnesses = [notation.polynomial(terms.rational(value)) for value in point.values()]
    exists = f"∃ {notation.variable_binders()}, " * bool(point) + notation.formula(whole)
    proof = f"⟨{', '.join([*witnesses, evidence])}⟩" if point else evidence
    return Export([*terms.definitions(), images, last], stated(name, notation, [], exists, proof), set())


def _export(result: Result, suffix: str) -> tuple[str, Export]:
    claim, counterexample = f"claim{suffix}", f"counterexample{suffix}"
    if isinstance(result, IndexedAnswer):
        return claim, indexed.indexed_export(result, claim)
    if isinstance(result, SentenceTheorem):
        return claim, sentence_theorem(result, claim)
    if isinstance(result, Theorem):
        return claim, _theorem(result, claim)
    if isinstance(result, SentenceRefutation):
        return counterexample, sentence_counterexample(result, counterexample)
    if isinstance(result, Refutation):
        return counterexample, _counterexample(result, counterexample)
    if isinstance(result, NoProof):
        reason = "it says that no proof of some degree exists, which is not a statement about numbers"
    elif not isinstance(result, Result):
        reason = f"a {type(result).__name__} is not a result"
    elif result.status == "undecided":
        reason = "it is undecided, so it has no evidence"
    else:
        reason = "it is not a single polynomial inequality"
    raise refusal(reason)


def _certificates(parts: Iterable[str], exports: Mapping[str, Export]) -> Iterator[str]:
    """These parts of the prelude, and the lemmas that rest on them."""
    yield from ((files(__name__) / "prelude" / f"{part}.lean").read_text(encoding="utf-8") for part in parts)
    for name, export in exports.items():
        lemmas = "\n".join(export.lemmas)
        bound_certificate(len(lemmas))
        yield f"/-! ## The certificate of `{name}` -/\n\nnamespace {name}\n{lemmas}\nend {name}\n"


@collecting_rarely()
def to_lean(results: Result | Iterable[Result]) -> str:
    """A Lean 4 file whose last theorem, `claim` or `counterexample`, is the result over any ordered field.

    A small polynomial proof takes at most 40 lines. Several results share one longer file, as `claim_1`,
    `claim_2` and so on. What cannot be exported raises `ValueError`, with the reason.
    """
    is_several = isinstance(results, Iterable) and not isinstance(results, str)
    listed = list(map(theorem_of, cast(Iterable[Result], results) if is_several else [results]))
    for result in listed:
        bound_result(result)
    if is_several:
        exports = dict(_export(result, f"_{number}") for number, result in enumerate(listed, 1))
    else:
        (result,) = listed
        is_plain = isinstance(result, Theorem) and not isinstance(result, SentenceTheorem | IndexedAnswer)
        if is_plain and (short := short_file(result)):
            return Verbatim(short)
        exports = dict([_export(result, "")])
    if not exports:
        raise ValueError("there is no result to export")
    general = {name: export for name, export in exports.items() if export.prelude == set(indexed.PRELUDE)}
    ordinary = {name: export for name, export in exports.items() if name not in general}
    sections = [_OPENING]
    if general:
        sections += [
            f"namespace {indexed.SECTION}",
            indexed.NOTATION,
            *_certificates(indexed.PRELUDE, general),
        ]
        sections.append(f"end {indexed.SECTION}\n")
    if ordinary:
        wanted = {part for export in ordinary.values() for part in export.prelude}
        optional = (part for part in ("gram", "division", "continuity", "cases") if part in wanted)
        sections += _certificates(["identities", "rules", *optional], ordinary)
    sections.append(f"end\nend {NAMESPACE}\n\n/-! ## What is claimed -/\n")
    sections += [indexed.NOTATION] * bool(general)
    sections += [f"{export.theorem}\n\n#print axioms {name}\n" for name, export in exports.items()]
    return Verbatim("\n".join(sections))
