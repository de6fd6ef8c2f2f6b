"""A counterexample to a claim about all sizes: the sizes, the arrays, and what the claim then reads."""

from collections.abc import Sequence
from itertools import groupby

from flint import fmpq

from sosproofs.kernel.expression import Expr, constant, evaluate
from sosproofs.kernel.indexed.instances import Instance, entry_name
from sosproofs.render.formulas import DOTS, EQUALS, Formula, Token, ends, joined
from sosproofs.render.indexed.indices import composed, size
from sosproofs.render.indexed.statements import COMMA
from sosproofs.render.indexed.writer import IndexedWriter
from sosproofs.render.prose import ITEMS, Block, Sentence, Words, _commas
from sosproofs.results.indexed.answers import IndexedRefutation

# So many equal neighbours are written once, with their number.
SHORTEST_RUN = 4


def _listed(items: Sequence[Formula], write: IndexedWriter) -> Formula:
    parts: list[Formula] = []
    for item, group in groupby(items):
        if (times := len(list(group))) < SHORTEST_RUN:
            parts += [item] * times
        else:
            parts.append([*item, composed(" (%s times)", r"\ (%s\ \text{times})", write.number(fmpq(times)))])
    shown = ends(parts, len(parts) if write.width is None else 2 * ITEMS)
    return [Token("mark", "["), *joined((part or [DOTS] for part in shown), COMMA), Token("mark", "]")]


def _array(result: IndexedRefutation, name: str, place: list[int], write: IndexedWriter) -> Formula:
    """The entries whose first indices are these. A matrix is a list of rows."""
    shape = result.general.shapes[name]
    if len(place) == len(shape):
        return write.number(result.coordinates[entry_name(name, place)])
    rows = range(1, result.sizes[shape[len(place)]] + 1)
    return _listed([_array(result, name, [*place, row], write) for row in rows], write)


def counterexample(result: IndexedRefutation, write: IndexedWriter) -> list[Block]:
    statement, instance = result.general, Instance(result.sizes)

    def value(term: Expr) -> Expr:
        return constant(evaluate(instance.write(term, result.values), result.coordinates))

    numbers = [(size(name), number) for name, number in result.sizes.items()]
    numbers += [(write.letters.listed([index]), number) for index, number in result.values.items()]
    at = [[*head, EQUALS, *write.number(fmpq(number))] for head, number in numbers]
    at += [
        [*write.head(name, ()), EQUALS, *_array(result, name, [], write)] for name in sorted(statement.shapes)
    ]
    known = [write.compared(term, "=", value(term)) for term in statement.abbreviations if not term.numbers]
    claim = statement.claim
    reads = write.compared(value(claim.left), claim.operator, value(claim.right))
    verdict: Words = ["There ", *_commas(known), *[" and "] * bool(known)]
    verdict += ["the hypotheses hold, but " * bool(statement.given) + "the claim reads ", reads, "."]
    return [Sentence(_commas(at), "at:"), Sentence(verdict)]
