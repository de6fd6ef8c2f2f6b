"""What `prove` tries for a statement about all sizes."""

from typing import Any

from sosproofs.results.base import Answer
from sosproofs.results.indexed.answers import IndexedUndecided
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.counterexamples import among_patterns, among_small_arrays
from sosproofs.syntax.indexed.reading import read_indexed

PATTERN_SHARE = 0.5


def decide_all_sizes(claim: Any, given: Any, limit: int | None, deadline: Deadline) -> Answer:
    statement, scope = read_indexed(claim, given)
    if limit is not None:
        raise ValueError("a question about degree needs a statement of one size: leave out degree")
    refutation = among_patterns(statement, deadline.share(PATTERN_SHARE))
    if refutation is None:
        refutation = among_small_arrays(statement, deadline)
    if refutation is not None:
        refutation.symbols.update(scope.symbols)
        return refutation
    return IndexedUndecided(statement, "No counterexample was found, and no proof was sought.", scope.symbols)
