"""Claims about every size, and when facts establish one."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sosproofs.kernel.budget import spend
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import MAX_DEGREE, Expr, nodes
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.normal import normal, renamed, require_identity
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.terms import BINDERS, Index, array_of, free, letter_of, own_indices, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation


@dataclass(frozen=True)
class Given:
    """A relation that holds for all values of the `indices`. Its other free indices are fixed."""

    relation: Relation
    indices: tuple[Index, ...] = ()

    @cached_property
    def assumed(self) -> Universal:
        operator = "==" if self.relation.is_equality else ">" if self.relation.is_strict else ">="
        return Universal(self.relation.polynomial, operator, self.indices)


@dataclass(frozen=True)
class IndexedStatement:
    """At all sizes of at least 1, real arrays and values of the free indices, `given` implies `claim`.

    Each of the `abbreviations` is a `named` term at its own parameters. They serve only to print it.
    """

    claim: Relation
    given: tuple[Given, ...] = ()
    abbreviations: tuple[Expr, ...] = ()

    def __post_init__(self) -> None:
        require(not self.claim.is_strict, "a claim for all sizes must use >=, <= or ==")
        # Sizes and brackets have degree 0, so the limit on degree does not bound their exponents.
        if any(k > MAX_DEGREE for node in self._nodes if node.kind == "product" for k in node.numbers):
            raise TooLarge(f"an exponent passes the limit of {MAX_DEGREE:,}")
        for index in self.indices:
            letter, own = letter_of(index), range_of(index)
            require(
                self.ranges[letter] == own, f"the index {letter} runs to {own} and to {self.ranges[letter]}"
            )
        for name, shape in (array_of(node) for node in self._nodes if node.kind == "variable"):
            shapes = " and ".join(f"({', '.join(each)})" for each in (shape, self.shapes[name]))
            require(self.shapes[name] == shape, f"{name[:40]} has two shapes, {shapes}")
        seen: set[str] = set()
        for name in self.names:
            require(name not in seen, f"{name[:40]} names two of: a variable, size, index and abbreviation")
            seen.add(name)
            # A counterexample calls the entries of x by the names x_1, x_2 and so on.
            for ending in re.finditer("_[0-9]+(?![^_])", name):
                spend(ending.start())
                require(not self.shapes.get(name[: ending.start()]), f"{name[:40]} looks like an entry")
        for term in self.abbreviations:
            is_closed = term.kind == "named" and sorted(free(term)) == sorted(term.numbers)
            require(is_closed, "an abbreviation needs one parameter for each of its free indices")

    @cached_property
    def _nodes(self) -> list[Expr]:
        relations = [self.claim, *(given.relation for given in self.given)]
        return nodes([*(side for r in relations for side in (r.left, r.right)), *self.abbreviations])

    @cached_property
    def indices(self) -> list[Index]:
        """Every index, whether free or bound."""
        found = {index for node in self._nodes for index in own_indices(node)}
        found.update(node.name for node in self._nodes if node.kind in BINDERS)
        return sorted(found.union(*(given.assumed.indices for given in self.given)))

    @cached_property
    def ranges(self) -> dict[str, str]:
        """The size that each index letter runs to."""
        return {letter_of(index): range_of(index) for index in self.indices}

    @cached_property
    def sizes(self) -> list[str]:
        written = {node.name for node in self._nodes if node.kind in ("size", "reciprocal")}
        return sorted(written.union(self.ranges.values()))

    @cached_property
    def shapes(self) -> dict[str, tuple[str, ...]]:
        """The sizes of each array. A plain variable has none."""
        return dict(array_of(node) for node in self._nodes if node.kind == "variable")

    @cached_property
    def names(self) -> list[str]:
        """Of the variables, arrays, sizes, indices and abbreviations."""
        return [*self.shapes, *self.sizes, *self.ranges, *(term.name for term in self.abbreviations)]

    @cached_property
    def fixed(self) -> set[Index]:
        return set().union(*(given.assumed.fixed for given in self.given))

    @cached_property
    def free(self) -> list[Index]:
        """The indices that an instance gives a value to."""
        return sorted(self.fixed | free(self.claim.left, self.claim.right))

    @property
    def goals(self) -> list[Expr]:
        """What must be shown nonnegative."""
        polynomial = self.claim.polynomial
        return [polynomial, -polynomial] if self.claim.is_equality else [polynomial]


def meaning(assumed: Universal) -> Hashable:
    """The same for two left sides that differ only in how they are written, and in their indices' letters."""
    places = {index: f"@{place}:{range_of(index)}" for place, index in enumerate(assumed.indices)}
    return frozenset(renamed(normal(assumed.polynomial), places).items())


def _require_rules(conclusion: Fact) -> None:
    seen, pending = {conclusion}, [conclusion]
    while pending:
        fact = pending.pop()
        require(fact.rule in rules.NAMES, f"the rule {fact.rule} does not hold for sums over an index")
        pending += (fresh := set(fact.premises) - seen)
        seen |= fresh


def require_proof(statement: IndexedStatement, facts: Sequence[Fact]) -> None:
    """Raise unless the facts derive the statement's goals, and assume only what is given."""
    require(len(facts) == len(statement.goals), "an inequality needs one derivation, and an equality two")
    for fact, goal in zip(facts, statement.goals):
        require(isinstance(fact, Fact), "a proof must come from the kernel's rules")
        _require_rules(fact)
        try:
            require_identity(fact.polynomial, goal)
        except InvalidProof as error:
            raise InvalidProof(f"what is derived is not the claim: {error}") from None
    written = {given.assumed for given in statement.given}
    if reworded := [assumed for assumed, _ in rules.uses(*facts) if assumed not in written]:
        offered = {(">=", frozenset()), ("==", frozenset()), *((h.operator, meaning(h)) for h in written)}
        offered |= {(">=", side) for operator, side in offered if operator == ">"}
        is_given = all((assumed.operator, meaning(assumed)) in offered for assumed in reworded)
        require(is_given, "the derivation rests on a hypothesis that is not given")
