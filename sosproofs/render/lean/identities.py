"""Choosing how Lean should check an identity, and refusing those that it could not finish."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from sosproofs.kernel.errors import TooLarge
from sosproofs.render.lean.terms import Term, Terms, is_held, subterms

# In operations on monomials. Lean's kernel remembers each one, so memory is what runs out.
MAX_WORK = 100_000
# A monomial is a path, as long as its variables and degree together. So many steps cost one more operation.
STEPS_PER_OPERATION = 20
# Below this, multiplying everything out is too quick to be worth avoiding.
TRIVIAL_WORK = 300

CHECK = "(by decide +kernel)"


def too_much_work(limit: int = MAX_WORK) -> TooLarge:
    return TooLarge(
        f"this cannot be exported to Lean: one identity needs more than {limit:,} operations, "
        "and Lean's kernel would run out of memory. Export a smaller instance"
    )


def _atoms(sides: Iterable[Term], held: Collection[int]) -> list[Term]:
    return [term for term in subterms(sides, held) if term.operator == "var" or is_held(term, held)]


def _multiplied_out(
    left: Term, right: Term, held: Collection[int], is_signed: bool, budget: float
) -> tuple[bool, float]:
    """Whether the sides agree with the held groups as variables, and the work, which stops at the budget.

    Lean never drops a monomial whose coefficient has cancelled, so its work is counted without signs.
    """
    shapes = {shape: i for i, shape in enumerate(dict.fromkeys(t.shape for t in _atoms((left, right), held)))}
    ring = fmpq_mpoly_ctx.get(("x", max(len(shapes), 1)), "lex")

    def price(polynomial: fmpq_mpoly) -> float:
        return 1 + (len(shapes) + int(polynomial.total_degree())) / STEPS_PER_OPERATION

    values: dict[Term, fmpq_mpoly] = {}
    work, minus = 0.0, -1 if is_signed else 1
    for term in subterms((left, right), held):
        if term.operator == "var" or is_held(term, held):
            values[term] = ring.gen(shapes[term.shape])
            continue
        if term.operator == "nat":
            values[term] = ring.constant(term.number if is_signed else 1)
            continue
        value, other = values[term.operands[0]], values[term.operands[-1]]
        if term.operator in ("mul", "pow"):
            for _ in range(term.number - 1 if term.operator == "pow" else 1):
                work += price(value) * len(value) * len(other)
                if work > budget:
                    return False, inf
                value = value * other
        elif term.operator in ("add", "sub"):
            work += price(other) * min(len(value), len(other))
            if work > budget:
                return False, inf
            value = value + (other if term.operator == "add" else minus * other)
        elif term.operator == "neg":
            value = minus * value
        elif term.operator == "div" and is_signed:
            value = value / term.number
        values[term] = value
    return bool(values[left] == values[right]), work


def _common_groups(left: Term, right: Term) -> frozenset[int]:
    first, second = ({t.shape for t in subterms([side]) if t.operator == "group"} for side in (left, right))
    return frozenset(first & second)


def _abstracted(terms: Terms, sides: Sequence[Term], held: Collection[int]) -> tuple[list[Term], list[Term]]:
    """The variables and held groups of the sides, and the sides with a fresh variable for each."""
    atoms = _atoms(sides, held)
    images = {atom.shape: atom for atom in atoms}
    places = {shape: terms.make("var", number=index) for index, shape in enumerate(images)}
    fresh = {atom: places[atom.shape] for atom in atoms}
    return list(images.values()), [terms.replaced(side, fresh, held) for side in sides]


def identity(terms: Terms, left: Term, right: Term, hints: Iterable[Term] = ()) -> str:
    """A Lean proof that two equal polynomials are equal. Holding the hinted groups whole may save work."""
    best: frozenset[int] = frozenset()
    _, least = _multiplied_out(left, right, best, False, MAX_WORK)
    if least > TRIVIAL_WORK:
        for held in filter(None, (frozenset(hint.shape for hint in hints), _common_groups(left, right))):
            _, work = _multiplied_out(left, right, held, False, min(least, MAX_WORK))
            if work < least and _multiplied_out(left, right, held, True, inf)[0]:
                best, least = held, work
    if least > MAX_WORK:
        raise too_much_work()
    if not best:
        return f"(expand {CHECK})"
    images, abstracted = _abstracted(terms, (left, right), best)
    return f"(instantiate {terms.listed(images)} {' '.join(map(terms.text, abstracted))} {CHECK} rfl rfl)"


def congruence(
    terms: Terms, term: Term, twins: Mapping[Term, Term], hints: Collection[Term]
) -> tuple[Term, str]:
    """The term with groups replaced by their equal twins, and a Lean proof that this changes nothing."""
    by_shape = {group.shape: twin for group, twin in twins.items()}
    images, (abstracted,) = _abstracted(terms, [term], by_shape)
    others = [by_shape.get(image.shape, image) for image in images]
    same = "rfl"
    for image, other in reversed(list(zip(images, others))):
        head = "rfl" if image is other else identity(terms, image, other, hints)
        same = f"(moved_cons {head} {same})"
    result = terms.replaced(abstracted, {terms.make("var", number=i): t for i, t in enumerate(others)})
    return (
        result,
        f"(congruent {terms.listed(images)} {terms.listed(others)} {terms.text(abstracted)} {same} rfl rfl)",
    )
