"""Which steps of a derivation an outline numbers, and which of those it shows."""

from collections import Counter, deque

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.rules import Fact
from sosproofs.render.formulas import ends
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Step, Term

# Sums and products are written in place down to this depth.
MAX_NESTING = 8
# Of a step's premises, an abridged outline follows so many: the first ones and the last.
FOLLOWED_PREMISES = 3


def is_plain_square(fact: Fact) -> bool:
    """Whether the step is a square or a positive multiple of one, which needs no line of its own."""
    while fact.rule in ("sum", "product", "ring") and len(fact.premises) == 1:
        (premise,) = fact.premises
        if fact.rule == "ring" and premise.polynomial is not fact.polynomial:
            return False
        fact = premise
    return fact.rule == "square"


def numbered_steps(conclusion: Fact) -> list[Fact]:
    """The steps with a line of their own. Leaves, and sums and products used once, are written in place."""
    steps = steps_of(conclusion)
    readers = Counter(premise for fact in steps for premise in fact.premises)
    numbered, depths, is_sum = {conclusion}, dict[Fact, int](), dict[Fact, bool]()
    for fact in steps:
        if fact.rule == "cut":
            lemmas = (lemma for lemma in fact.arguments["lemmas"] if not is_plain_square(lemma))
            numbered.update([fact.arguments["premise"], *lemmas])
        elif fact.rule == "product":
            numbered.update(premise for premise in fact.premises if is_sum[premise])
        elif fact.rule not in ("sum", "ring"):
            numbered.update(fact.premises)
        local = [premise for premise in fact.premises if premise not in numbered]
        depths[fact] = 1 + max((depths[premise] for premise in local), default=0)
        is_wide = fact.rule == "gram" or (fact.rule == "sum" and len(fact.premises) > 1)
        is_sum[fact] = is_wide or any(is_sum[premise] for premise in local)
        is_local = (fact.rule in ("sum", "product") and readers[fact] == 1) or is_plain_square(fact)
        if fact.premises and not (is_local and depths[fact] <= MAX_NESTING):
            numbered.add(fact)
    return [fact for fact in steps if fact in numbered]


def local_terms(fact: Fact, numbers: dict[Fact, int]) -> list[Term]:
    """A step as a sum, in which numbered premises stay whole."""
    known = {
        premise: squares.single(Step(numbers[premise]))
        if premise in numbers
        else local_terms(premise, numbers)
        for premise in fact.premises
    }
    return squares.EXPANSIONS[fact.rule](fact, known)


def nearest(conclusion: Fact, numbers: dict[Fact, int], limit: int) -> list[Fact]:
    """At most `limit` numbered steps, found breadth first from the conclusion, in their own order."""
    seen, queue, chosen = {conclusion}, deque([conclusion]), list[Fact]()
    while queue and len(chosen) < limit:
        fact = queue.popleft()
        if fact in numbers:
            chosen.append(fact)
        for premise in ends([p for p in fact.premises if p.premises or p in numbers], FOLLOWED_PREMISES):
            if premise is not None and premise not in seen:
                seen.add(premise)
                queue.append(premise)
    return sorted(chosen, key=numbers.__getitem__)
