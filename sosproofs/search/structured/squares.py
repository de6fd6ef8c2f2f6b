"""A polynomial that is written as a constant plus squares and products of hypotheses."""

from collections.abc import Iterator
from contextlib import suppress

from sosproofs.results.steps.evident import Evident, NotEvident
from sosproofs.sdp import Deadline
from sosproofs.search.structured.question import Certified, Question


def as_written(question: Question, _: Deadline) -> Iterator[Certified]:
    with suppress(NotEvident):
        floor = Evident(question.given).floor(question.objective)
        yield Certified(floor.value, floor.fact, opaque=floor.opaque)
