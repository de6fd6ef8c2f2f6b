"""Proofs and rational counterexamples of format 2 in Lean.

A quotient is Lean's own. An ordered field has no square roots, so each root is a variable with hypotheses.
"""

from collections.abc import Mapping

from flint import fmpq

from sosproofs.exact.towers import Approximation, approximated
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.formulas import (
    Assumption,
    Connective,
    Disjunction,
    Formula,
    conjuncts,
    connect,
    signed_parts,
)
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation
from sosproofs.render.lean.assumptions import Held, chosen, proposition, together
from sosproofs.render.lean.derivation import Derivation, converted, falsehood, known_sign
from sosproofs.render.lean.exports import Export, concluded, conclusion, refusal, stated
from sosproofs.render.lean.formulas import difference, equivalence, evaluated, lowered
from sosproofs.render.lean.identities import CHECK
from sosproofs.render.lean.statement import NAMESPACE, Notation
from sosproofs.render.lean.terms import Proof, Term, Terms
from sosproofs.render.points import minimal_coefficients
from sosproofs.results.sentences import SentenceAnswer, SentenceRefutation, SentenceTheorem

_PRELUDE = {"division", "cases"}


def _notation(result: SentenceAnswer) -> Notation:
    sentence = result.sentence
    if sentence.script:
        raise refusal("it is about an SMT-LIB script")
    for term in sentence.definitions:
        if term.kind != "quotient" and (term.kind, term.index) != ("root", 2):
            what = f"a root of index {term.index}" if term.index > 1 else term.kind
            whose = "statement" if term in sentence.terms else "proof"
            raise refusal(f"the {whose} uses {what}, and only quotients and square roots are covered")
    terms = Terms([*result.names, *(term.name for term in sentence.definitions)])
    return Notation(terms, result.names, [sentence.claim, *sentence.given], sentence.definitions)


def _root_hypothesis(sentence: Sentence, root: Definition) -> Formula:
    """`r ≥ 0 ∧ r² = p` implies p ≥ 0, so it is stated only where the statement needs that in any case."""
    assert isinstance(root.formula, Connective)
    return root.formula.parts[1] if set(root.guards) <= set(sentence.conditions) else root.formula


def _roots(sentence: Sentence) -> list[Formula]:
    return [_root_hypothesis(sentence, term) for term in sentence.terms if term.kind == "root"]


def _operands(terms: Terms, quotient: Definition) -> list[Term]:
    return list(map(terms.of, (quotient.variable, *quotient.arguments)))


def _is_quotient(terms: Terms, quotient: Definition) -> str:
    return "eval x {} = eval x {} / eval x {}".format(*map(terms.text, _operands(terms, quotient)))


def _quotient_cases(terms: Terms, quotient: Definition, proof: str) -> Held:
    (options,) = conjuncts(quotient.formula)
    assert isinstance(options, Disjunction)
    q, n, d = _operands(terms, quotient)
    branches = []
    for place, term in enumerate([d, terms.make("sub", terms.make("mul", q, d), n)]):
        (equation,) = options.cases[place]
        assert not isinstance(equation, Disjunction)
        known = converted(terms, Proof("part", term), terms.of(equation.polynomial))
        branches.append(f"(fun part => {chosen(place, together([known.text]))})")
    cases = f"(quotient_cases {' '.join(map(terms.text, (q, n, d)))} {proof})"
    return {options: f"(Or.elim {cases}\n    {' '.join(branches)})"}


def sentence_theorem(theorem: SentenceTheorem, name: str) -> Export:
    sentence, notation = theorem.sentence, _notation(theorem)
    terms, field, roots = notation.terms, notation.field, notation.fresh("roots")
    derivation = Derivation(terms, theorem.fact)
    given = [*_roots(sentence), *sentence.given, *sentence.assuming]
    labels = [notation.fresh(f"h{number}") for number in range(1, len(given) + 1)]
    binders = [notation.variable_binders(sentence.terms)]
    binders += [f"({label} : {notation.formula(formula)})" for label, formula in zip(labels, given)]
    # Each premise of the last lemma, with its proof in the theorem.
    premises, opening = dict(zip(given, labels)), ""
    for root in (term for term in sentence.definitions if term.kind == "root"):
        if root not in sentence.terms:
            premises[root.formula] = label = notation.fresh(f"h{notation.value(root.name)}")
            radicand = notation.polynomial(terms.of(root.arguments[0]))
            opening += f"Exists.elim ({NAMESPACE}.root_exists {roots} ({radicand}))"
            opening += f" fun {notation.value(root.name)} {label} =>\n  "
        elif root.formula not in premises:
            premises[root.formula] = f"(Or.inr {premises[_root_hypothesis(sentence, root)]})"
    if opening:
        binders.insert(0, f"({roots} : ∀ p : {field}, p ≥ 0 → ∃ r : {field}, r ≥ 0 ∧ r ^ 2 = p)")
    held: dict[Assumption, str] = {**lowered(terms, sentence.claim, False, "denial")}
    inner = []
    for number, formula in enumerate(premises, 1):
        inner.append(f"given{number} : {evaluated(terms, formula)}")
        held |= lowered(terms, formula, True, f"given{number}")
    quotients = [term for term in sentence.definitions if term.kind == "quotient"]
    for number, quotient in enumerate(quotients, 1):
        inner.append(f"quotient{number} : {_is_quotient(terms, quotient)}")
        held |= _quotient_cases(terms, quotient, f"quotient{number}")
    if not theorem.fact.hypotheses.keys() <= held.keys():
        raise refusal("the proof uses that terms with equal arguments are equal, even where undefined")
    lines = ["Classical.byContradiction fun denial =>"]
    for assumed in theorem.fact.hypotheses:
        lines.append(f"have {derivation.label(assumed)} : {proposition(terms, assumed)} := {held[assumed]}")
    lines.append(falsehood(terms, derivation.given(theorem.fact, {}), theorem.fact.polynomial))
    last = conclusion(inner, evaluated(terms, sentence.claim), "\n  ".join(lines))
    values = map(notation.value, [*theorem.names, *(term.name for term in sentence.definitions)])
    proof = opening + concluded(name, notation, values, [*premises.values(), *["rfl"] * len(quotients)])
    return Export(
        [*terms.definitions(), *derivation.theorems, last],
        stated(name, notation, binders, notation.formula(sentence.claim), proof),
        derivation.prelude | _PRELUDE,
    )


class _Valuation:
    """Proofs about a point whose coordinate i is known, as `value{i}`, to be a given rational."""

    def __init__(self, terms: Terms, point: Mapping[str, fmpq]) -> None:
        self.terms, self.point = terms, point

    def sign(self, term: Term, value: fmpq, sign: str, count: int | None = None) -> str:
        """That the term, which has this value and only the first `count` variables, has the sign."""
        terms, names = self.terms, list(self.terms.indices)[:count]
        images = {terms.variable(name): terms.rational(self.point[name]) for name in names}
        same = "".join(f"(moved_cons value{i} " for i in range(len(names))) + "rfl" + ")" * len(names)
        number, text = terms.text(terms.replaced(term, images)), terms.text(term)
        equal = f"(congruent {terms.listed(images.values())} {terms.listed(images)} {text} {same} rfl rfl)"
        return f"(ring (ring {known_sign(value, sign)} {number} (expand {CHECK})) {text} {equal})"

    def holds(self, formula: Formula) -> bool:
        if isinstance(formula, Relation):
            return formula.holds_at(self.point)
        needs_all, parts = signed_parts(formula)
        return (all if needs_all else any)(self.holds(part) == wanted for part, wanted in parts)

    def truth(self, formula: Formula) -> str:
        """A proof of the formula if it holds at the point, and otherwise of its negation."""
        value = self.holds(formula)
        if isinstance(formula, Relation):
            sign, theorem = equivalence(formula, value)
            number = evaluate(formula.polynomial, self.point) * (1 if value or formula.is_equality else -1)
            return f"({theorem}.mpr {self.sign(difference(self.terms, formula, value), number, sign)})"
        if not formula.parts:
            return "trivial" if value else "id"
        first, *others = formula.parts
        if formula.operator == "not":
            return self.truth(first) if value else f"(not_not_intro {self.truth(first)})"
        rest = others[0] if formula.operator == "->" else connect(formula.operator, others)
        by_first, by_rest, by_both = _TRUTHS[formula.operator]
        needs_all, ((_, wanted), *_) = signed_parts(formula)
        if needs_all == value:
            return by_both.format(self.truth(first), self.truth(rest))
        is_decisive = (self.holds(first) == wanted) == value
        return by_first.format(self.truth(first)) if is_decisive else by_rest.format(self.truth(rest))


# For each connective: its truth value from its first part alone, from the rest alone, and from both.
_TRUTHS = {
    "and": ("(mt And.left {})", "(mt And.right {})", "(And.intro {}\n    {})"),
    "or": ("(Or.inl {})", "(Or.inr {})", "(not_or.mpr ⟨{},\n    {}⟩)"),
    "->": ("(fun part => absurd part {})", "(fun _ => {})", "(Classical.not_imp.mpr ⟨{},\n    {}⟩)"),
}


def _rational(name: str, near: Approximation) -> fmpq:
    """A file may give a rational coordinate as the root of a polynomial."""
    if name in near.rationals:
        return near.values[name]
    if len(coefficients := minimal_coefficients(name, near)) != 2:
        raise refusal("the counterexample needs an irrational number, which an ordered field may lack")
    return fmpq(-coefficients[0], coefficients[1])


def sentence_counterexample(refutation: SentenceRefutation, name: str) -> Export:
    sentence, notation = refutation.sentence, _notation(refutation)
    terms = notation.terms
    near = approximated(refutation.tower)
    point = {key: _rational(key, near) for key in terms.indices}
    valuation = _Valuation(terms, point)
    quotients = {term.name: term for term in sentence.terms if term.kind == "quotient"}
    binders, lines = [], []
    for key, index in terms.indices.items():
        value = terms.rational(point[key])
        equal = f"value{index} : Equal x {terms.text(value)} {terms.text(terms.variable(key))}"
        if key not in quotients:
            binders.append(equal)
            continue
        q, n, d = _operands(terms, quotients[key])
        if not (divisor := evaluate(quotients[key].arguments[1], point)):
            raise refusal("a quotient has no value at the counterexample, and Lean would give it one")
        binders.append(f"quotient{index} : {_is_quotient(terms, quotients[key])}")
        cleared = valuation.sign(
            terms.make("sub", terms.make("mul", value, d), n), fmpq(0), "Vanishes", index
        )
        evidence = f"quotient{index} {valuation.sign(d, divisor, 'Nonzero', index)} {cleared}"
        lines.append(
            f"have {equal} := quotient_value {' '.join(map(terms.text, (value, q, n, d)))} {evidence}"
        )
    parts = [*_roots(sentence), *sentence.given, *sentence.conditions, connect("not", [sentence.claim])]
    whole = connect("and", dict.fromkeys(parts))
    last = conclusion(binders, evaluated(terms, whole), "\n  ".join([*lines, valuation.truth(whole)]))
    variables = notation.variable_binders(sentence.terms)
    claim = f"∃ {variables}, " * bool(variables) + notation.formula(whole)
    witnesses = {key: notation.polynomial(terms.rational(point[key])) for key in terms.indices}
    at_point = notation.at({key: f"({witnesses[key]} : {notation.field})" for key in witnesses})
    evidence = concluded(name, notation, map(at_point.value, terms.indices), ["rfl"] * len(binders))
    listed = [witness for key, witness in witnesses.items() if key not in quotients]
    proof = f"⟨{', '.join([*listed, evidence])}⟩" if listed else evidence
    return Export([*terms.definitions(), last], stated(name, notation, [], claim, proof), _PRELUDE)
