"""What a step assumes, as Lean propositions, and how a product is nonzero when its factors are."""

from collections.abc import Callable, Iterable, Mapping

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero, nonzero
from sosproofs.kernel.rules import Hypothesis
from sosproofs.render.lean.terms import Term, Terms, numeral

# A Lean proof of each assumption.
Held = Mapping[Assumption, str]


def sign_of(assumed: Hypothesis | Nonzero) -> str:
    if isinstance(assumed, Nonzero):
        return "Nonzero"
    return "Vanishes" if assumed.is_equality else "Nonnegative"


def proposition(terms: Terms, assumed: Assumption) -> str:
    """A disjunction ends in `False` and each of its cases in `True`, so that no length is special."""
    if not isinstance(assumed, Disjunction):
        return f"{sign_of(assumed)} x {terms.text(terms.of(assumed.polynomial))}"
    cases = ("".join(f"{proposition(terms, member)} ∧ " for member in case) for case in assumed.cases)
    return f"({''.join(f'{case}True ∨ ' for case in cases)}False)"


def members(case: Iterable[Assumption], proof: str) -> Held:
    return {assumed: f"{proof}{'.2' * place}.1" for place, assumed in enumerate(case)}


def together(proofs: Iterable[str]) -> str:
    listed = "".join(f"{proof}, " for proof in proofs)
    return f"⟨{listed}trivial⟩" if listed else "trivial"


def by_cases(proof: str, label: str, branches: list[str]) -> str:
    """From a proof of a disjunction. Each branch knows its case as `label`."""
    text = "(False.elim rest)" if branches else f"(False.elim {proof})"
    for place, branch in reversed(list(enumerate(branches))):
        text = f"(Or.elim {'rest' if place else proof} (fun {label} => {branch})\n    fun rest => {text})"
    return text


def chosen(place: int, proof: str) -> str:
    """A disjunction, from a proof of its case at this place."""
    return "(Or.inr " * place + f"(Or.inl {proof})" + ")" * place


def factors_nonzero(terms: Terms, polynomial: Expr, proof: str) -> Held:
    """From a proof that the polynomial is not zero, one for each of its factors."""
    found: dict[Term, str] = {}
    pending = [(terms.of(polynomial), proof)]
    while pending:
        term, text = pending.pop()
        if term in found:
            continue
        found[term] = text
        if term.operator == "mul":
            pending += [(part, f"(mul_nonzero.mp {text}).{n}") for n, part in enumerate(term.operands, 1)]
        elif term.operator in ("neg", "pow"):
            pending.append((term.operands[0], f"({_equivalence(term)}.mp {text})"))
    return {factor: found[terms.of(factor.polynomial)] for factor in nonzero(polynomial)}


def _equivalence(term: Term) -> str:
    return "neg_nonzero" if term.operator == "neg" else f"(pow_nonzero {term.number - 1})"


def product_nonzero(terms: Terms, polynomial: Expr, known: Callable[[Assumption], str]) -> str:
    """The converse: a proof that the polynomial is not zero, from those for its factors."""
    factors = {terms.of(factor.polynomial): factor for factor in nonzero(polynomial)}

    def proof(term: Term) -> str:
        if term in factors:
            return known(factors[term])
        parts = list(map(proof, term.operands))
        if term.operator == "nat":
            return f"(whole_nonzero {numeral(term.number)} rfl)"
        if term.operator == "div":
            return f"(div_nonzero {numeral(term.number)} {parts[0]})"
        if term.operator == "mul":
            return f"(mul_nonzero.mpr ⟨{', '.join(parts)}⟩)"
        return f"({_equivalence(term)}.mpr {parts[0]})"

    return proof(terms.of(polynomial))
