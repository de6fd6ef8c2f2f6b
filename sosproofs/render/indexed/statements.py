"""A statement about all sizes as labelled clauses, with every range. This needs neither SymPy nor NumPy."""

from collections.abc import Callable, Sequence
from typing import Any

from sosproofs.kernel.expression import ONE
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index, letter_of
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import Formula, Token, joined, plain
from sosproofs.render.indexed.indices import composed, size
from sosproofs.render.indexed.writer import IndexedWriter
from sosproofs.syntax.notation import abridged

COMMA = Token("mark", ", ")


def for_all(indices: Sequence[Index], write: IndexedWriter) -> Formula:
    listed = write.letters.listed(indices, ", ")
    return [composed(" for all %s", r"\ \text{for all}\ %s", listed)] * bool(indices)


def ranges(statement: IndexedStatement, write: IndexedWriter) -> list[Formula]:
    """The sizes, what each index runs over, and which indices are fixed."""
    sizes = [*joined(map(size, statement.sizes), COMMA), Token("mark", " >= "), *write.polynomial(ONE)]
    fixed = [composed("%s fixed", r"%s\ \text{fixed}", write.letters.listed(sorted(statement.fixed), ", "))]
    runs = write.letters.ranges(statement.indices)
    return [sizes] * bool(statement.sizes) + runs + [fixed] * bool(statement.fixed)


def clauses(
    status: str, statement: IndexedStatement, write: IndexedWriter, relation: Callable[[Relation], Formula]
) -> dict[str, list[Formula]]:
    definitions = []
    for term in statement.abbreviations:
        defined = relation(Relation(term, "==", term.children[0]))
        definitions.append([defined[0], Token("mark", " := "), *defined[2:]])
    lists = {
        status: [relation(statement.claim)],
        "for all": ranges(statement, write),
        "given": [relation(each.relation) + for_all(each.indices, write) for each in statement.given],
        "where": definitions,
    }
    return {label: parts for label, parts in lists.items() if parts}


def headline(found: Any) -> str:
    """The verdict in one line, of a result or of the checker's evidence."""
    write = IndexedWriter(None, found.general)
    lists = clauses(found.status, found.general, write, write.relation)
    words = [f"{found.status}: {plain(lists.pop(found.status)[0])}"]
    words += [f"{label} {'; '.join(map(plain, parts))}" for label, parts in lists.items()]
    if found.status == "refuted":
        indices = {letter_of(index): value for index, value in found.values.items()}
        pairs = (pair for values in (found.sizes, indices, found.coordinates) for pair in values.items())
        words.append(f"but it fails at {abridged(', '.join(f'{name} = {value}' for name, value in pairs))}")
    return ", ".join(words)
