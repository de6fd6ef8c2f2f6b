"""A small proof as one polynomial identity, which Lean's `grind` checks without the prelude."""

from collections.abc import Sequence
from functools import reduce
from math import prod

from flint import fmpq

from sosproofs.exact.numbers import content
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, fold, nodes, total
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import sizes
from sosproofs.render.lean.exports import hypothesis_binders, stated
from sosproofs.render.lean.formulas import difference
from sosproofs.render.lean.statement import NAMESPACE, ORDERED_FIELD, Notation
from sosproofs.render.lean.terms import Proof, Terms
from sosproofs.results.certificate.data import Product, products
from sosproofs.results.certificate.ratios import Clearing
from sosproofs.results.certificate.squares import Gram
from sosproofs.results.certificate.squares import Term as Summand
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.notation import ordered_names

MAX_LINES = 40
LINE = 110
# Within these sizes `grind` expands an identity quickly, and inside its own limits.
MAX_TERMS = 40
MAX_DEGREE = 16
MAX_WRITTEN_SIZE = 400
MAX_MONOMIALS = 200
MAX_CHARACTERS = 4_000
# `grind` holds a divisor's inverse as a variable, and is slow to clear its powers.
MAX_MULTIPLIED_FRACTIONS = 3

_OPENING = f"""\
/-! Written by sosproofs, for Lean 4 without Mathlib. Check it with `lean FILE`. -/
set_option autoImplicit false
set_option linter.unusedSectionVars false
set_option linter.unusedVariables false
open Lean.Grind Std
universe u
namespace {NAMESPACE}
variable {{R : Type u}} {ORDERED_FIELD.format("R")}
variable {{a b c : R}} {{n : Nat}}"""

# A file holds those that it uses. Lean finds their terms from the identity.
_LEMMAS = {
    "whole": ": (0 : R) ≤ OfNat.ofNat n := OrderedRing.ofNat_nonneg n",
    "number": "(h : Nat.blt 0 n = true) : (0 : R) < OfNat.ofNat n :=\n"
    "  Semiring.ofNat_eq_natCast (α := R) n ▸ OrderedRing.pos_natCast_of_pos n (Nat.blt_eq.mp h)",
    "square": ": 0 ≤ a ^ 2 := OrderedRing.sq_nonneg",
    "add": "(p : 0 ≤ a) (q : 0 ≤ b) : 0 ≤ a + b := Semiring.add_zero (0 : R) ▸ OrderedAdd.add_le_add p q",
    "positive": "(p : 0 ≤ a) (q : 0 < b) : 0 < a + b := by grind",
    "mul": "(p : 0 ≤ a) (q : 0 ≤ b) : 0 ≤ a * b := OrderedRing.mul_nonneg p q",
    "gap": "(p : a ≤ b) : 0 ≤ b - a := OrderedAdd.sub_nonneg_iff.mpr p",
    "zero": "(p : a = b) : 0 ≤ c * (a - b) := by grind",
    "conclude": "(d s : R) (same : d * (b - a) = s) (p : 0 < d) (q : 0 ≤ s) : a ≤ b :=\n"
    "  OrderedAdd.sub_nonneg_iff.mp <| (Field.IsOrdered.mul_le_mul_iff_of_pos_left p).mp <| by\n"
    "    rwa [same, Semiring.mul_zero]",
}


def _multiplied_fractions(node: Expr, parts: list[int]) -> int:
    if node.kind == "sum":
        return max((part + (weight.q > 1) for part, weight in zip(parts, node.numbers)), default=0)
    return sum(part * exponent for part, exponent in zip(parts, node.numbers))


def _is_small(polynomial: Expr) -> bool:
    if fold([polynomial], _multiplied_fractions)[0] > MAX_MULTIPLIED_FRACTIONS:
        return False
    if polynomial.degree > MAX_DEGREE or sizes([polynomial])[polynomial] > MAX_WRITTEN_SIZE:
        return False
    parts = nodes([polynomial])
    return all(len(part) <= MAX_MONOMIALS for part in expand(parts, ordered_names(parts)))


def _few_squares(terms: list[Summand], given: Sequence[Relation]) -> list[Product]:
    orders = ([len(f.basis) for f in term.factors if isinstance(f, Gram)] for term in terms)
    if sum(map(prod, orders)) > MAX_TERMS:
        raise TooLarge("the identity has too many squares")
    return products(terms, given)


def _unweighted(product: Product, given: Sequence[Relation]) -> Expr:
    factors = [given[place].polynomial for place in product.inequalities]
    factors += [factor * given[place].polynomial for place, factor in product.equalities]
    return prod(factors, start=product.base**2)


def _filled(words: Sequence[str]) -> list[str]:
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + len(word) < LINE:
            lines[-1] += f" {word}"
        else:
            lines.append(f"    {word}")
    return lines


class _Signs:
    """Terms of the identity, each with the proof that it is nonnegative."""

    def __init__(self, terms: Terms, given: Sequence[Relation], labels: Sequence[str]) -> None:
        self.terms, self.given, self.labels = terms, given, labels
        self.used: set[str] = set()

    def by(self, lemma: str, *premises: str) -> str:
        self.used.add(lemma)
        return f"({NAMESPACE}.{lemma} {' '.join(premises)})" if premises else f"{NAMESPACE}.{lemma}"

    def joined(self, operator: str, parts: Sequence[Proof]) -> Proof:
        def join(a: Proof, b: Proof) -> Proof:
            return Proof(self.by(operator, a.text, b.text), self.terms.make(operator, a.term, b.term))

        return reduce(join, parts) if parts else self._whole(fmpq(operator == "mul"))

    def _whole(self, number: fmpq) -> Proof:
        return Proof(self.by("whole"), self.terms.rational(number))

    def _inequality(self, place: int) -> Proof:
        relation, label = self.given[place], self.labels[place]
        weak = f"(Lean.Grind.Preorder.le_of_lt {label})" if relation.is_strict else label
        if (relation.left if relation.operator[0] == "<" else relation.right) is ZERO:
            return Proof(weak, self.terms.of(relation.polynomial))
        return Proof(self.by("gap", weak), difference(self.terms, relation))

    def _multiple(self, place: int, factor: Expr) -> Proof:
        term = self.terms.make("mul", self.terms.of(factor), difference(self.terms, self.given[place]))
        return Proof(self.by("zero", self.labels[place]), term)

    def product(self, product: Product, scale: fmpq) -> Proof:
        weight = product.weight * scale
        factors = [] if weight == 1 else [self._whole(weight)]
        if product.base is not ONE:
            factors.append(
                Proof(self.by("square"), self.terms.make("pow", self.terms.of(product.base), number=2))
            )
        factors += map(self._inequality, product.inequalities)
        return self.joined("mul", [*factors, *(self._multiple(*pair) for pair in product.equalities)])


def _identity(theorem: Theorem) -> tuple[list[Product], list[Product]]:
    """The terms of the denominator, and of the claim's multiple."""
    clearing, given = Clearing(MAX_TERMS), theorem.statement.given
    ratio = clearing.ratio(theorem.fact)
    denominator = clearing.by_divisors([Summand(fmpq(1), ())], ratio.divisors)
    return _few_squares(denominator, given), _few_squares(ratio.terms, given)


def short_file(theorem: Theorem) -> str | None:
    """The whole file, if the proof is small and its denominator has a positive number among its terms."""
    claim, given = theorem.statement.claim, theorem.statement.given
    try:
        below, above = _identity(theorem)
        # Without their weights, the two sides only serve to measure the identity.
        denominator, numerator = (total(_unweighted(part, given) for part in side) for side in (below, above))
        identity = Relation(denominator * claim.polynomial, "==", numerator)
        floor = next((part for part in below if part[1:] == (ONE, (), ())), None)
        if floor is None or not _is_small(identity.polynomial):
            return None
    except TooLarge:
        return None
    terms = Terms(theorem.names)
    notation = Notation(terms, theorem.names, [claim, *given])
    labels, binders = hypothesis_binders(notation, given)
    signs, scale = _Signs(terms, given, labels), 1 / content(part.weight for part in [*below, *above])
    divisor = Proof(signs.by("number", "rfl"), terms.rational(floor.weight * scale))
    if others := [signs.product(part, scale) for part in below if part is not floor]:
        rest = signs.joined("add", others)
        divisor = Proof(
            signs.by("positive", rest.text, divisor.text), terms.make("add", rest.term, divisor.term)
        )
    summands = [signs.product(part, scale) for part in above]
    inner = Notation(terms, theorem.names, [identity])
    first, *later = [inner.summand(summand.term) for summand in summands] or ["0"]
    written = [f"({first}", *(f"+ {text}" for text in later), f": {notation.field})"]
    # With the hypotheses out of sight, `grind` only has to expand.
    check = f"(by {'clear ' + ' '.join(labels) + '; ' if labels else ''}grind)"
    evidence = [check, divisor.text, *signs.joined("add", summands).text.split()]
    opening = f"{signs.by('conclude')} ({inner.polynomial(divisor.term)} : {notation.field})"
    proof = "\n".join([opening, *_filled(written), *_filled(evidence)])
    lemmas = [f"theorem {name} {text}" for name, text in _LEMMAS.items() if name in signs.used]
    statement = stated("claim", notation, binders, notation.formula(claim), proof)
    source = "\n".join([_OPENING, *lemmas, f"end {NAMESPACE}\n", statement, "\n#print axioms claim\n"])
    return source if source.count("\n") <= MAX_LINES and len(source) <= MAX_CHARACTERS else None
