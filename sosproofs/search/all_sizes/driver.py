"""What `prove` tries for a statement about all sizes."""

from collections.abc import Sequence
from typing import Any

from sosproofs.kernel.indexed.instances import Instance
from sosproofs.kernel.sentence import Sentence
from sosproofs.results.base import Answer
from sosproofs.results.indexed.answers import IndexedRefutation, IndexedUndecided
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.counterexamples import among_patterns, among_small_arrays
from sosproofs.syntax.ambiguity import refuse_varied_constants
from sosproofs.syntax.indexed.reading import read_indexed
from sosproofs.syntax.symbolic import Symbols

PATTERN_SHARE = 0.5


def _refuse_varied_constants(items: Sequence[Any], refutation: IndexedRefutation, symbols: Symbols) -> None:
    instance, general, values = Instance(refutation.sizes), refutation.general, refutation.values
    sentence = Sentence(instance.relation(general.claim, values), instance.hypotheses(general, values))
    texts = [item for item in items if isinstance(item, str)]
    refuse_varied_constants(texts, sentence, refutation.coordinates, symbols)


def decide_all_sizes(claim: Any, given: Sequence[Any], limit: int | None, deadline: Deadline) -> Answer:
    statement, scope = read_indexed(claim, given)
    if limit is not None:
        raise ValueError("a question about degree needs a statement of one size: leave out degree")
    refutation = among_patterns(statement, deadline.share(PATTERN_SHARE))
    if refutation is None:
        refutation = among_small_arrays(statement, deadline)
    if refutation is not None:
        _refuse_varied_constants([claim, *given], refutation, scope.symbols)
        refutation.symbols.update(scope.symbols)
        return refutation
    return IndexedUndecided(statement, "No counterexample was found, and no proof was sought.", scope.symbols)
