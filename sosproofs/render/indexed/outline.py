"""Which steps of a derivation for all sizes are told, and which of those get a number."""

from collections import Counter
from collections.abc import Sequence

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.rules import Fact
from sosproofs.render.outline import MAX_NESTING

# A derivation is one identity unless writing shared steps in place would make it so many times longer.
MAX_REPETITION = 3

# The polynomial of such a step shows that it is nonnegative, if those of its premises do.
_EVIDENT = ("square", "hypothesis-at", "sum", "product", "sum-over")
_IN_PLACE = (*_EVIDENT, "gram", "equality-at")
# These are written in place in a single identity, but get a line among numbered steps.
_REWORDINGS = ("identity", "substitute-arrays")


def contradiction(fact: Fact) -> Fact | None:
    """If the step shows f ≥ 0 from a proof of −f² ≥ 0 given −f ≥ 0, that proof."""
    if fact.rule != "split" or fact.arguments["below"].rule != "divide-zeros":
        return None
    sign, division = fact.arguments["sign"], fact.arguments["below"].arguments
    cases = (fact.arguments["above"], sign), (division["denominator"], -sign)
    is_assumed = all(case.rule == "hypothesis-at" and case.polynomial is side for case, side in cases)
    return division["multiple"] if is_assumed else None


class Outline:
    """A lemma that is evident as written goes untold. `known` has those, and the statement's hypotheses."""

    def __init__(self, conclusions: Sequence[Fact], statement: IndexedStatement) -> None:
        self.conclusions = conclusions
        stated = {given.assumed for given in statement.given}
        self.known, self._evident = set(stated), set[Fact]()
        steps = list(dict.fromkeys(fact for conclusion in conclusions for fact in steps_of(conclusion)))
        for fact in steps:
            is_label = fact.rule == "identity" and fact.polynomial.kind == "named"
            is_label = is_label and fact.polynomial.children[0] is fact.premises[0].polynomial
            is_plain = (is_label or fact.rule in _EVIDENT) and self._evident.issuperset(fact.premises)
            if is_plain and stated.issuperset(assumed for assumed, _ in rules.uses(fact)):
                self._evident.add(fact)
            if fact.rule == "discharge" and self.is_in_place(fact):
                self.known.add(Universal(fact.arguments["lemma"].polynomial, ">=", fact.arguments["indices"]))
        told = set(conclusions)
        for fact in reversed(steps):
            told.update(self.premises(fact) if fact in told else ())
        self.steps = [fact for fact in steps if fact in told]

    def is_in_place(self, fact: Fact) -> bool:
        return fact.rule in _IN_PLACE or (
            fact.rule == "discharge" and fact.arguments["lemma"] in self._evident
        )

    def premises(self, fact: Fact) -> list[Fact]:
        if (absurd := contradiction(fact)) is not None:
            return [absurd]
        is_silent = fact.rule == "discharge" and self.is_in_place(fact)
        return [fact.arguments["premise"]] if is_silent else fact.premises

    def is_one_identity(self) -> bool:
        written: dict[Fact, int] = {}
        for fact in self.steps:
            written[fact] = 1 + sum(written[premise] for premise in self.premises(fact))
        is_short = max(written.values()) <= MAX_REPETITION * len(self.steps)
        return is_short and all(self.is_in_place(fact) or fact.rule in _REWORDINGS for fact in self.steps)

    def numbered(self) -> list[Fact]:
        """The steps with a line of their own. The others are written inside those that use them."""
        readers = Counter(premise for fact in self.steps for premise in set(self.premises(fact)))
        numbered, depths = set(self.conclusions), dict[Fact, int]()
        for fact in self.steps:
            local = (depths[premise] for premise in self.premises(fact) if premise not in numbered)
            depths[fact] = 1 + max(local, default=0)
            is_shared = readers[fact] > 1 and depths[fact] > 2
            if not self.is_in_place(fact) or is_shared or depths[fact] > MAX_NESTING:
                numbered.add(fact)
            if not self.is_in_place(fact) and fact.rule != "identity":
                numbered.update(self.premises(fact))
        return [fact for fact in self.steps if fact in numbered]
