"""Claims as people state them, and when a fact establishes one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

from sosproofs.kernel.algebra import identical, require_identity
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import Expr, Number, evaluate, evaluate_all, variable_names
from sosproofs.kernel.rules import Fact, Hypothesis

OPERATORS = (">=", "<=", ">", "<", "==")


@dataclass(frozen=True)
class Relation:
    left: Expr
    operator: str
    right: Expr

    def __post_init__(self) -> None:
        require(self.operator in OPERATORS, f"{self.operator!r} is not a relation")

    @cached_property
    def polynomial(self) -> Expr:
        """The larger side less the smaller."""
        return self.right - self.left if self.operator in ("<=", "<") else self.left - self.right

    @property
    def is_equality(self) -> bool:
        return self.operator == "=="

    @property
    def is_strict(self) -> bool:
        return self.operator in ("<", ">")

    @property
    def weakened(self) -> Hypothesis:
        return Hypothesis(self.polynomial, self.is_equality)

    def holds_at(self, point: Mapping[str, Number]) -> bool:
        value = evaluate(self.polynomial, point)
        return bool(value == 0 if self.is_equality else value > 0 if self.is_strict else value >= 0)


@dataclass(frozen=True)
class Statement:
    """The claim holds at every real point that satisfies all that is given."""

    claim: Relation
    given: tuple[Relation, ...] = ()

    def __post_init__(self) -> None:
        require(
            self.claim.operator in (">=", "<="),
            "a claim must use >= or <=, not a strict inequality or an equality",
        )

    @property
    def polynomials(self) -> list[Expr]:
        return [relation.polynomial for relation in (self.claim, *self.given)]


def match(wanted: Iterable[Expr], offered: Sequence[Expr]) -> dict[Expr, Expr]:
    """For each wanted polynomial that has one, an offered one that equals it: if possible the same graph."""
    written, sought = dict.fromkeys(offered), dict.fromkeys(wanted)
    found = {polynomial: polynomial for polynomial in sought if polynomial in written}
    reworded = [polynomial for polynomial in sought if polynomial not in written]
    if not reworded or not written:
        return found
    # Equal polynomials agree at any point, so one value picks out the few pairs that are worth expanding.
    both = [*written, *reworded]
    point = {name: crc32(name.encode()) for name in variable_names(both)}
    values = dict(zip(both, evaluate_all(both, point)))
    alike = defaultdict(list)
    for other in written:
        alike[values[other]].append(other)
    for polynomial in reworded:
        if equal := next(
            (other for other in alike[values[polynomial]] if identical(polynomial, other)), None
        ):
            found[polynomial] = equal
    return found


def require_proof(statement: Statement, fact: Fact) -> None:
    """Raise unless the fact derives the claim, and assumes only what is given."""
    require(isinstance(fact, Fact), "a proof must come from the kernel's rules")
    try:
        require_identity(fact.polynomial, statement.claim.polynomial)
    except InvalidProof as error:
        raise InvalidProof(f"what is derived is not the claim: {error}") from None
    plain = fact.polynomial_hypotheses
    require(len(plain) == len(fact.hypotheses), "the derivation rests on a hypothesis that is not given")
    for is_equality in (False, True):
        offered = [given.polynomial for given in statement.given if given.is_equality is is_equality]
        used = [assumed.polynomial for assumed in plain if assumed.is_equality is is_equality]
        is_given = match(used, offered).keys() == set(used)
        require(is_given, "the derivation rests on a hypothesis that is not given")
