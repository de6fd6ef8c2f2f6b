"""Searches that pause, so that several can share the time.

A task is a generator. Before each step it yields the seconds that the step may take, or 0 for a short one.
It returns a refutation, a point, or None when it has nothing left to try.
Shares are counted in processor time, so that a busy machine does not change which task wins.
"""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress

from flint import fmpq

from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.towers import Root
from sosproofs.sdp import Deadline, OutOfTime

Point = dict[str, fmpq | Root]
Outcome = Fact | Point | None
Task = Generator[float, None, Outcome]

# Most searches that succeed do so within this time, so until then the next in line does not start.
FIRST_SECONDS = 0.25
GROWTH = 3


class Turn(Deadline):
    """So many seconds of processor time, unless the deadline comes first."""

    def __init__(self, seconds: float, deadline: Deadline) -> None:
        self._end, self._deadline = time.process_time() + seconds, deadline

    @property
    def remaining(self) -> float:
        return min(self._end - time.process_time(), self._deadline.remaining)


class Running:
    """A task, with the time that it has had. One that meets a limit, or errs, has found nothing."""

    def __init__(self, task: Task, request: float = 0.0) -> None:
        self.task, self.request, self.spent = task, request, 0.0
        self.is_done = False
        self.outcome: Outcome = None

    @property
    def due(self) -> float:
        """The time that it will have had after its next step."""
        return self.spent + self.request

    def step(self) -> None:
        start, self.is_done = time.process_time(), True
        with suppress(OutOfTime, TooLarge, RecursionError, InvalidProof), numerics():
            try:
                self.request, self.is_done = next(self.task), False
            except StopIteration as stop:
                self.outcome = stop.value
        self.spent += time.process_time() - start


def first_seconds(deadline: Deadline) -> float:
    """The length of a first turn, which leaves time for others however short the limit is."""
    return min(FIRST_SECONDS, deadline.remaining / GROWTH)


def race(tasks: Iterable[Task], head_start: float = FIRST_SECONDS, lead: int = 1) -> Task:
    """The first outcome of any of the tasks. In order, each gets a head start, and then they share the time.

    The first task has `lead` shares, and each other has one.
    """
    running = list(map(Running, tasks))
    shares = dict(zip(running, [lead]))

    def used(task: Running) -> float:
        return task.due / shares.get(task, 1) if max(task.spent, task.request) > head_start else 0

    while running:
        behind = min(running, key=used)
        yield behind.request
        behind.step()
        if behind.outcome is not None:
            return behind.outcome
        running = [other for other in running if not other.is_done]
    return None


def retried(attempt: Callable[[Deadline], Outcome], deadline: Deadline) -> Task:
    """A search that cannot pause, as a task: each time it runs out of time, it starts again with more."""
    seconds = first_seconds(deadline)
    while True:
        yield min(seconds, deadline.remaining / GROWTH)
        is_last = seconds >= deadline.remaining
        allowance = deadline if is_last else Turn(seconds, deadline)
        with suppress(OutOfTime), allowance.enforced():
            return attempt(allowance)
        if is_last:
            return None
        seconds *= GROWTH


def resumed(running: Running, allowance: Deadline, deadline: Deadline) -> Outcome:
    """The task's outcome. If the allowance ends first, this raises `OutOfTime`, and it can go on later."""
    while not running.is_done:
        allowance.check(running.request / GROWTH)
        with deadline.enforced():
            running.step()
    return running.outcome
