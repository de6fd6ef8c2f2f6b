"""Files into the checker and onto disk, within the limit on work. This needs neither SymPy nor NumPy."""

import json
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sosproofs.checker.files import MAX_FILE_BYTES, Document, Evidence, read_document, require_length, verify
from sosproofs.checker.grammar import NotStrict
from sosproofs.collector import collecting_rarely
from sosproofs.kernel.budget import OverBudget, length_for, metered
from sosproofs.kernel.errors import InvalidProof
from sosproofs.storage import StrPath

# A saved file allows this multiple of the work that it takes, in case a later version counts differently.
WORK_MARGIN = 2


def evidence_of(document: Any, length: int | None = None, effort: int = 1) -> Evidence:
    """What a file's parsed contents establish, in the work that its `length` allows, if it has one.

    A statement outside the strict grammar is first rewritten, and the evidence is about the new text.
    """

    def allowance() -> AbstractContextManager[object]:
        return nullcontext() if length is None else metered(length, effort)

    try:
        with collecting_rarely():
            try:
                with allowance():
                    return verify(document)
            except NotStrict:
                from sosproofs.syntax.handwritten import rewritten

                with allowance():
                    strict = rewritten(document)
                with allowance():
                    return verify(strict)
    except OverBudget as error:
        raise InvalidProof(f"{error}; to allow more, check it with a higher effort") from None
    except ValueError as error:
        raise InvalidProof(str(error).partition("\n")[0]) from None


@collecting_rarely()
def read_evidence(path: StrPath, effort: int = 1) -> Evidence:
    if type(effort) is not int or effort < 1:
        raise ValueError(f"effort must be a positive integer, not {effort!r}")
    return evidence_of(*read_document(path), effort)


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _field(name: str, value: Any) -> str:
    is_long = value and type(value) is list
    text = "[\n" + ",\n".join(map(_compact, value)) + "\n]" if is_long else _compact(value)
    return f"{_compact(name)}: {text}"


@collecting_rarely()
def file_text(document: Document) -> str:
    """JSON that `check` is known to accept, with one step, expression or hypothesis to a line.

    The rare short file that is costly to check gets trailing spaces, so that its length allows the work.
    """
    text = "{\n" + ",\n".join(_field(name, value) for name, value in document.items()) + "\n}\n"
    with metered(MAX_FILE_BYTES) as meter:
        evidence_of(json.loads(text))
    length, needed = len(text.encode()), length_for(WORK_MARGIN * meter.spent)
    require_length(max(length, needed))
    return text + " " * (needed - length)
