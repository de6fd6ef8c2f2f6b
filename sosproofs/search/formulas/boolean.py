"""Choosing a case of each disjunction, with backjumping. Each refuted conjunction is kept as a clause."""

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import cases
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero, nonzero, within
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.problem import MAX_EXPONENTS
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.atoms import ABSURD, Atom, clash, expanded, ring_of
from sosproofs.search.formulas.conjunctions import Ladder
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.tasks import FIRST_SECONDS, Outcome, Running, Task
from sosproofs.syntax.notation import ordered_names

# Each case leaves a few facts in memory, as large as the number of hypotheses that they rest on.
MAX_KEPT_HYPOTHESES = 1_000_000


@dataclass
class Choice:
    """A disjunction being split. `mark` counts what was assumed before; `open` lists untried cases."""

    disjunction: Disjunction
    mark: int
    open: list[int]
    current: int | None = None
    refutations: dict[int, Callable[[], Fact]] = field(default_factory=dict)


class BooleanSearch:
    """`assumed` holds the assumptions in force, oldest first."""

    def __init__(self, assumptions: Sequence[Assumption], deadline: Deadline) -> None:
        self.assumptions, self.ladder = assumptions, Ladder(deadline)
        literals = [assumed for assumed in within(assumptions) if not isinstance(assumed, Disjunction)]
        graphs = [literal.polynomial for literal in literals]
        # A term comes after the variables that it depends on.
        self.ring = ring_of(sorted(ordered_names(graphs), key=lambda name: name.startswith("#")))
        polynomials = expanded(graphs, self.ring)
        if sum(map(len, polynomials)) * self.ring.nvars() > MAX_EXPONENTS:
            raise TooLarge("the polynomials have too many terms")
        self.atoms: dict[Assumption, Atom] = {
            literal: Atom(
                p, "!=" if isinstance(literal, Nonzero) else "==" if literal.is_equality else ">=", g
            )
            for literal, g, p in zip(literals, graphs, polynomials)
        }
        self.assumed: dict[Assumption, None] = {}
        self.by_key: dict[str, list[Atom]] = defaultdict(list)
        self.learned: dict[Assumption, list[Fact]] = defaultdict(list)
        self.unfinished: dict[frozenset[Assumption], Running] = {}
        self.kept = 0

    def _assume(self, case: Iterable[Assumption]) -> None:
        for assumed in case:
            if assumed not in self.assumed:
                self.assumed[assumed] = None
                if atom := self.atoms.get(assumed):
                    self.by_key[atom.key].append(atom)

    def _retract(self, mark: int) -> None:
        while len(self.assumed) > mark:
            if atom := self.atoms.get(self.assumed.popitem()[0]):
                self.by_key[atom.key].pop()

    def _signs(self, key: str) -> frozenset[int]:
        return frozenset({-1, 0, 1}).intersection(*(atom.signs for atom in self.by_key[key]))

    def _holds(self, assumed: Assumption) -> bool:
        if assumed in self.assumed or (atom := self.atoms.get(assumed)) is None:
            return assumed in self.assumed
        return self._signs(atom.key) <= atom.signs if atom.truth is None else atom.truth

    def _obstacle(self, case: Collection[Assumption]) -> Callable[[], Fact] | None:
        """What refutes the case at once: the signs of one polynomial, or an earlier refutation."""
        added: dict[str, list[Atom]] = defaultdict(list)
        for atom in (atom for assumed in case if (atom := self.atoms.get(assumed)) and not atom.truth):
            added[atom.key].append(atom)
            if atom.truth is False or not self._signs(atom.key).intersection(
                *(a.signs for a in added[atom.key])
            ):
                return partial(clash, [*self.by_key[atom.key], *added[atom.key]])
        for fact in (fact for assumed in case for fact in self.learned.get(assumed, ())):
            spend(TURN * 4)
            if all(assumed in self.assumed or assumed in case for assumed in fact.hypotheses):
                return partial(_same, fact)
        return None

    def _choice(self) -> Choice | None:
        """The disjunction that does not hold yet with the fewest cases left."""
        best: Choice | None = None
        for assumed in self.assumed:
            spend(TURN)
            if isinstance(assumed, Disjunction) and not any(all(map(self._holds, c)) for c in assumed.cases):
                left = [i for i, case in enumerate(assumed.cases) if self._obstacle(case) is None]
                if best is None or len(left) < len(best.open):
                    best = Choice(assumed, len(self.assumed), left)
                if len(left) <= 1:
                    break
        return best and Choice(best.disjunction, best.mark, list(range(len(best.disjunction.cases))))

    def _conjunction(self) -> Conjunction:
        """The atoms in force, where `g ≥ 0` is strict if g's factors are not zero."""
        atoms = [atom for assumed in self.assumed if (atom := self.atoms.get(assumed))]
        for place, atom in enumerate(atoms):
            if atom.relation == ">=" and all(factor in self.assumed for factor in nonzero(atom.expression)):
                atoms[place] = atom.beside(1, ">")
        return Conjunction(self.ring, tuple(atoms))

    def _keep(self, fact: Fact) -> Fact:
        self.kept += len(fact.hypotheses) + 10
        self._require_room()
        return fact

    def _require_room(self) -> None:
        if self.kept + len(self.unfinished) * len(self.assumed) > MAX_KEPT_HYPOTHESES:
            raise TooLarge("there are too many cases")

    def _leaf(self, seconds: float) -> Task:
        """Go on with the conjunction in force, until it has had so much time."""
        key = frozenset(self.assumed)
        running = self.unfinished.get(key) or Running(self.ladder.decide(self._conjunction()))
        self.unfinished[key] = running
        self._require_room()
        while not running.is_done and running.due <= seconds:
            yield running.request
            running.step()
        if isinstance(running.outcome, Fact):
            del self.unfinished[key]
            for assumed in self._keep(running.outcome).hypotheses:
                self.learned[assumed].append(running.outcome)
        return running.outcome

    def _advance(self, choices: list[Choice], outcome: Fact | None) -> Generator[float, None, Fact | None]:
        """Enter the next open case, closing the choices that have none. Return the last one's refutation."""
        while choices:
            yield 0
            choice = choices[-1]
            self._retract(choice.mark)
            if outcome is not None and outcome.hypotheses.keys() <= self.assumed.keys():
                choices.pop()
                continue
            if outcome is not None and choice.current is not None:
                choice.refutations[choice.current] = partial(_same, outcome)
            while choice.open:
                case = choice.disjunction.cases[index := choice.open.pop(0)]
                if (obstacle := self._obstacle(case)) is None:
                    choice.current = index
                    self._assume(case)
                    return None
                choice.refutations[index] = obstacle
            choices.pop()
            branches = [choice.refutations[index]() for index in sorted(choice.refutations)]
            is_closed = len(branches) == len(choice.disjunction.cases)
            outcome = self._keep(cases(ABSURD, choice.disjunction, branches)) if is_closed else None
        return outcome

    def _sweep(self, seconds: float) -> Generator[float, None, tuple[Outcome, bool]]:
        """Go through the cases, giving the k-th hard one a k-th of the time. Say if more time may help."""
        choices: list[Choice] = []
        hard = 0
        self._retract(0)
        if obstacle := self._obstacle(dict.fromkeys(self.assumptions)):
            return obstacle(), False
        self._assume(self.assumptions)
        while True:
            outcome: Fact | None = None
            if choice := self._choice():
                choices.append(choice)
            elif seconds / (hard + 1) < FIRST_SECONDS / 2:
                return None, True
            elif isinstance(found := (yield from self._leaf(seconds / (hard + 1))), dict):
                return found, False
            elif (outcome := found) is None:
                hard += not self.unfinished[frozenset(self.assumed)].is_done
            outcome = yield from self._advance(choices, outcome)
            if not choices:
                return outcome, outcome is None and hard > 0

    def run(self) -> Task:
        seconds = FIRST_SECONDS
        while True:
            yield 0
            outcome, may_go_on = yield from self._sweep(seconds)
            if not may_go_on:
                return outcome
            seconds *= 2


def _same(fact: Fact) -> Fact:
    return fact


def solve(assumptions: Sequence[Assumption], deadline: Deadline) -> Task:
    """Refute the assumptions, or find a point that meets them."""
    yield 0
    return (yield from BooleanSearch(assumptions, deadline).run())
