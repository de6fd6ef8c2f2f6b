"""What a stage is given: the assumptions to refute, and searches to hand its subproblems to."""

from collections.abc import Iterable

from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.formulas import Assumption, conjuncts
from sosproofs.kernel.sentence import Sentence
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.boolean import solve
from sosproofs.search.formulas.tasks import Outcome, Running, resumed
from sosproofs.search.terms.stages import by_lowering


class Solver:
    """Each call raises `OutOfTime` when its allowance ends, and the same call later goes on from there."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline
        self._formulas: dict[tuple[Assumption, ...], Running] = {}

    def refute(self, assumptions: Iterable[Assumption], allowance: Deadline) -> Outcome:
        """A refutation of the assumptions, or a point that meets them, by the general stages."""
        if (key := tuple(assumptions)) not in self._formulas:
            self._formulas[key] = Running(solve(key, self.deadline))
        return resumed(self._formulas[key], allowance, self.deadline)


class Goal:
    """A refutation may rest on `premises`, on `negation`, and on definitions that it adds to `terms`.

    The premises hold each domain condition that is a single relation, whether assumed or `shown`.
    """

    def __init__(self, sentence: Sentence, shown: Iterable[Assumption], solver: Solver) -> None:
        self.sentence, self.solver = sentence, solver
        self.terms = Terms(sentence.definitions)
        self.premises = (*shown, *sentence.premises)
        self.negation = conjuncts(sentence.claim, False)
        self.lowering = Running(by_lowering(sentence, self.premises, self.terms, solver.deadline))
