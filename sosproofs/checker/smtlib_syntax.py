"""The words and brackets of an SMT-LIB 2.6 script."""

import re
from dataclasses import dataclass, field
from typing import NoReturn

from sosproofs.checker.grammar import bound_length
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import InvalidProof

NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_LETTER = r"A-Za-z~!@$%^&*_+=<>.?/\-"
_ENDS = r'(?![^\s()|";])'
_WORD = re.compile(
    rf"""(?P<space>[ \t\r\n]+|;[^\r\n]*)
    |(?P<list>\()|(?P<end>\))
    |(?P<number>{NUMBER}){_ENDS}
    |(?P<reserved>let|!|_|as|forall|exists|match|lambda|par){_ENDS}
    |(?P<symbol>[{_LETTER}][{_LETTER}0-9]*{_ENDS}|\|[^|\\]*\|)
    |(?P<keyword>:[{_LETTER}0-9]+)
    |(?P<literal>"(?:[^"]|"")*+"|\#[xb][0-9A-Fa-f]+)
    |(?P<unknown>[^\s()]+|.)""",
    re.X,
)
_LINE_END = re.compile("\r\n?|\n")


@dataclass(slots=True, eq=False, repr=False)
class Form:
    """A word, or a list of forms in brackets. The bars round a quoted symbol are no part of its `word`."""

    kind: str
    word: str
    line: int
    parts: list["Form"] = field(default_factory=list)

    @property
    def shown(self) -> str:
        return repr(self.word[:40])

    def fail(self, complaint: str) -> NoReturn:
        raise InvalidProof(f"line {self.line}: {complaint}")

    def symbol(self) -> str:
        if self.kind != "symbol":
            self.fail(f"expected a symbol but found {self.shown}")
        return self.word

    def shaped(self, length: int | None, shape: str) -> list["Form"]:
        """The parts of a list that must have this length, if one is given."""
        if self.kind != "list" or length not in (None, len(self.parts)):
            self.fail(f"expected {shape}")
        return self.parts


def read_forms(text: str) -> list[Form]:
    bound_length(len(text))
    unclosed, line = [Form("list", "", 0)], 1
    for match in _WORD.finditer(text):
        spend(4 * TURN)
        form = Form(str(match.lastgroup), match[0].strip("|"), line)
        line += len(_LINE_END.findall(match[0]))
        if form.kind == "unknown":
            form.fail(f"{match[0][:40]!r} is not SMT-LIB, or is a string or quoted symbol that does not end")
        elif form.kind == "end":
            if len(unclosed) == 1:
                form.fail("this ')' closes nothing")
            unclosed.pop()
        elif form.kind != "space":
            unclosed[-1].parts.append(form)
            if form.kind == "list":
                unclosed.append(form)
    if len(unclosed) > 1:
        unclosed[1].fail("this '(' is never closed")
    return unclosed[0].parts
