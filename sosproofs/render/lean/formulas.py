"""Formulas about the values of terms at a point, and the assumptions that they give."""

from collections.abc import Callable

from sosproofs.checker.formula_grammar import inequation
from sosproofs.kernel.formulas import (
    Assumption,
    Disjunction,
    Formula,
    conjuncts,
    signed_parts,
)
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import MAX_CHARACTERS, too_long
from sosproofs.render.lean.assumptions import Held, chosen, factors_nonzero, together
from sosproofs.render.lean.derivation import converted
from sosproofs.render.lean.terms import Proof, Term, Terms

_CONNECTIVES = {"and": " ∧ ", "or": " ∨ ", "->": " → "}
# What turns a connective with this truth value into an `And` or an `Or` of its first part and the rest.
_OPENERS = {
    ("and", False): "not_both",
    ("or", False): "not_or.mp",
    ("->", True): "implication",
    ("->", False): "not_implication",
}


def written(formula: Formula, relation: Callable[[Relation, str], str]) -> str:
    """`relation` writes a relation with the operator that it is given."""
    if isinstance(formula, Relation):
        return relation(formula, formula.operator)
    if equation := inequation(formula):
        return relation(equation, "!=")
    if formula.operator == "not":
        return f"¬ ({written(formula.parts[0], relation)})"
    texts = ((written(part, relation), getattr(part, "parts", ())[1:]) for part in formula.parts)
    parts = [f"({text})" if is_joined else text for text, is_joined in texts]
    if sum(map(len, parts)) > MAX_CHARACTERS:
        raise too_long()
    return _CONNECTIVES[formula.operator].join(parts) or str(formula.operator == "and")


def sides(terms: Terms, relation: Relation) -> tuple[Term, Term]:
    """The larger side and the smaller."""
    left, right = terms.of(relation.left), terms.of(relation.right)
    return (right, left) if relation.operator in ("<=", "<") else (left, right)


def difference(terms: Terms, relation: Relation, value: bool = True) -> Term:
    """The difference of the sides that is not negative where the relation has this truth value."""
    larger, smaller = sides(terms, relation)
    return terms.make("sub", *((larger, smaller) if value or relation.is_equality else (smaller, larger)))


def evaluated(terms: Terms, formula: Formula, point: str = "x") -> str:
    """The formula about the values of its sides, which unfolds to the formula as written."""

    def compared(relation: Relation, operator: str) -> str:
        larger, smaller = (f"eval {point} {terms.text(side)}" for side in sides(terms, relation))
        if relation.is_equality:
            return f"{larger} = {smaller}" if operator == "==" else f"¬ {larger} = {smaller}"
        return f"{smaller} {'<' if relation.is_strict else '≤'} {larger}"

    return written(formula, compared)


def equivalence(relation: Relation, value: bool = True) -> tuple[str, str]:
    """The sign of `difference` where the relation has this truth value, and the theorem that says so."""
    if relation.is_equality:
        return ("Vanishes", "eq_iff") if value else ("Nonzero", "ne_iff")
    sign = "Positive" if relation.is_strict == value else "Nonnegative"
    return sign, "not_" * (not value) + ("lt_iff" if relation.is_strict else "le_iff")


def _signed(terms: Terms, relation: Relation, value: bool, proof: str) -> Held:
    sign, theorem = equivalence(relation, value)
    polynomial = relation.polynomial if value or relation.is_equality else -relation.polynomial
    known = Proof(f"({theorem}.mp {proof})", difference(terms, relation, value))
    text = converted(terms, known, terms.of(polynomial)).text
    if sign == "Nonzero":
        return factors_nonzero(terms, polynomial, text)
    first = conjuncts(relation, value)[0]
    if sign == "Positive":
        return {first: f"(weaken {text})", **factors_nonzero(terms, polynomial, f"(apart {text})")}
    return {first: text}


def lowered(terms: Terms, formula: Formula, value: bool, proof: str) -> Held:
    """From a proof that the formula has this truth value, one for each of the kernel's `conjuncts`."""
    if isinstance(formula, Relation):
        return _signed(terms, formula, value, proof)
    if formula.operator == "not":
        inner = proof if value else f"(Classical.byContradiction {proof})"
        return lowered(terms, formula.parts[0], not value, inner)
    needs_all, signed = signed_parts(formula)
    parts = [(part, wanted == value) for part, wanted in signed]
    opener = _OPENERS.get((formula.operator, value), "id")
    if needs_all == value:
        held: dict[Assumption, str] = {}
        for part in parts[:-1]:
            held |= lowered(terms, *part, f"({opener} {proof}).1")
            proof = f"({opener} {proof}).2"
        return {**held, **lowered(terms, *parts[-1], proof)} if parts else held
    (options,) = conjuncts(formula, value)
    assert isinstance(options, Disjunction)
    branches = [
        chosen(place, together(map(lowered(terms, *part, "part").__getitem__, case)))
        for place, (part, case) in enumerate(zip(parts, options.cases))
    ]
    text = branches.pop() if branches else proof if value else f"({proof} trivial)"
    for place, branch in reversed(list(enumerate(branches))):
        opened = f"({opener} {'part' if place else proof})"
        text = f"(Or.elim {opened} (fun part => {branch})\n    fun part => {text})"
    return {options: text}
