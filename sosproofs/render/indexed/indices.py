"""Indices as tokens. No two get one letter, so that each letter has one range."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count

from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index, letter_of, range_of
from sosproofs.render.formulas import Formula, Token, plain

_SPARE_LETTERS = "ijklpqrst"


def composed(text: str, layout: str, *parts: Formula) -> Token:
    """One token with a pattern for plain text and one for LaTeX, which take the same parts."""
    return Token("term", text % tuple(map(plain, parts)), layout, parts)


def name(text: str) -> Formula:
    return [Token("name", text)]


def size(text: str) -> Formula:
    """A size is a plain word, which needs no backticks."""
    return [Token("term", text, "%s", (name(text),))]


def _letter(text: str) -> Token:
    stem = text.rstrip("'")
    primes, digits = text[len(stem) :], stem[1:]
    layout = f"_{{{digits}}}" * bool(digits) + primes
    if stem[0] == "ℓ":
        return Token("term", text, r"{\ell}" + layout)
    return Token("term", text, "%s" + layout, (name(stem[0]),))


class Letters:
    """The statement's indices keep their letters. `added` has those that only a proof has used so far."""

    def __init__(self, statement: IndexedStatement, taken: Iterable[str] = ()) -> None:
        self._own = {index: letter_of(index) for index in statement.indices}
        labels = (term.name for term in statement.abbreviations)
        self._taken = {*statement.ranges, *statement.sizes, *statement.shapes, *labels, *taken}
        self.added: dict[Index, str] = {}

    def _candidates(self, index: Index) -> Iterator[str]:
        return chain([letter_of(index).rstrip("'")], _SPARE_LETTERS, (f"i{number}" for number in count(1)))

    def text(self, index: Index) -> str:
        if index not in self._own and index not in self.added:
            self.added[index] = next(each for each in self._candidates(index) if each not in self._taken)
            self._taken.add(self.added[index])
        return self._own.get(index) or self.added[index]

    def listed(self, indices: Sequence[Index], joint: str = ",") -> Formula:
        """The letters, as in `i,j`, `i<j` or `i!=j`."""
        layout = {"!=": r" \neq ", "==": " = ", "<": " < "}.get(joint, joint)
        slots = ["%s"] * len(indices)
        parts = ([_letter(self.text(index))] for index in indices)
        return [composed(joint.join(slots), layout.join(slots), *parts)]

    def ranges(self, indices: Iterable[Index]) -> list[Formula]:
        """`i, j in 1..n`, for each size."""
        runs: dict[str, list[Index]] = {}
        for index in sorted(indices, key=self.text):
            runs.setdefault(range_of(index), []).append(index)
        return [
            [composed("%s in 1..%s", r"%s \in \{1, \dots, %s\}", self.listed(run, ", "), size(end))]
            for end, run in runs.items()
        ]
