"""Checking a proof file: its text is unchecked data until the kernel has replayed it."""

import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sosproofs.checker.derivations import (
    decode,
    decode_name,
    decode_rational,
    fields,
    replay_derivation,
    typed,
)
from sosproofs.kernel.budget import OverBudget, length_for, metered
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import variable_names
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.base import FORMAT, NoProof, Refutation, Result
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.theorem import Theorem
from sosproofs.storage import StrPath
from sosproofs.syntax.ambiguity import refuse_ambiguous_numbers, refuse_lookalikes
from sosproofs.syntax.parser import ParseError, parse_relations
from sosproofs.syntax.reading import sole_claim

MAX_FILE_BYTES = 100_000_000
# A saved file allows this multiple of the work that it takes, in case a later version counts differently.
WORK_MARGIN = 2


def _relations(text: Any, what: str) -> list[Relation]:
    try:
        return parse_relations(typed(text, str, what))
    except ParseError as error:
        raise InvalidProof(f"in {what}, {error}") from None


def _statement(document: dict[str, Any], *evidence: str) -> Statement:
    fields(document, {"format", "kind", "claim", "given", *evidence})
    claim = sole_claim(_relations(document["claim"], '"claim"'))
    texts = typed(document["given"], list, '"given"')
    given = [
        link for number, text in enumerate(texts, 1) for link in _relations(text, f"hypothesis {number}")
    ]
    statement = Statement(claim, tuple(given))
    names = variable_names(statement.polynomials)
    refuse_lookalikes(names, in_file=True)
    refuse_ambiguous_numbers([document["claim"], *texts], names)
    return statement


def _proof(document: dict[str, Any]) -> Result:
    statement = _statement(document, "expressions", "steps")
    return Theorem(statement, replay_derivation(document["expressions"], document["steps"]))


def _counterexample(document: dict[str, Any]) -> Result:
    statement = _statement(document, "point")
    point = decode(document["point"], "rational{}", {})
    refutation = Refutation(statement, point)
    require(point.keys() == set(refutation.names), "the point has a variable that the statement does not")
    return refutation


def _no_proof(document: dict[str, Any]) -> Result:
    statement = _statement(document, "degree", "variables", "moments")
    names = [decode_name(name) for name in typed(document["variables"], list, '"variables"')]
    require(len(set(names)) == len(names), "a variable is listed twice")
    moments = {}
    for entry in typed(document["moments"], list, '"moments"'):
        require(len(typed(entry, list, "a moment")) == 2, "a moment is a pair of exponents and a value")
        exponents = tuple(decode(entry[0], "integer[]", {}))
        require(len(exponents) == len(names), "a moment needs one exponent for each variable")
        require(min(exponents, default=0) >= 0, "a moment has a negative exponent")
        require(exponents not in moments, "a moment is listed twice")
        moments[exponents] = decode_rational(entry[1])
    degree = typed(document["degree"], int, '"degree"')
    require(degree >= 0, "the degree is negative")
    return NoProof(statement, PseudoExpectation(names, moments, degree))


def _recovery(document: dict[str, Any]) -> Result:
    from sosproofs.checker.recovery import read_recovery
    from sosproofs.results.guarantee import Guarantee

    return Guarantee(read_recovery(document))


_READERS: dict[str, Callable[[dict[str, Any]], Result]] = {
    "proof": _proof,
    "counterexample": _counterexample,
    "no-proof": _no_proof,
    "recovery": _recovery,
}


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With two fields of one name, a reader could see one claim while the other is checked."""
    entries = dict(pairs)
    require(len(entries) == len(pairs), "a field of the file appears twice")
    return entries


def check_document(document: Any) -> Result:
    """The result that a proof file's parsed contents establish."""
    try:
        require(
            isinstance(document, dict) and "format" in document,
            'this is not a proof file: it has no "format"',
        )
        version = typed(document["format"], int, '"format"')
        require(
            version <= FORMAT, f"the file has a newer format ({version}) than {FORMAT}: upgrade sosproofs"
        )
        require(version == FORMAT, f"there is no format {version}")
        kind = typed(document.get("kind"), str, '"kind"')
        require(kind in _READERS, f'"kind" must be one of {", ".join(_READERS)}')
        return _READERS[kind](document)
    except OverBudget as error:
        raise InvalidProof(f"{error}; to allow more, check it with a higher effort") from None
    except ValueError as error:
        raise InvalidProof(str(error).partition("\n")[0]) from None


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Checking makes many objects and no cycles, so looking for cycles only adds a fifth to its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def loadable(text: str) -> str:
    """The text of a file about to be saved, once it is known that `check` will accept it.

    The rare short file that is costly to check gets trailing spaces, so that its length allows the work.
    """
    with metered(MAX_FILE_BYTES) as meter, _collector_paused():
        check_document(json.loads(text))
    length, needed = len(text.encode()), length_for(WORK_MARGIN * meter.spent)
    _require_length(max(length, needed))
    return text + " " * (needed - length)


def _require_length(length: int) -> None:
    require(length <= MAX_FILE_BYTES, f"the file passes the limit of {MAX_FILE_BYTES // 10**6} MB")


def check(source: StrPath | Result, effort: int = 1) -> Any:
    """Check a proof file, or a result, from scratch. Return the result, or raise `InvalidProof`.

    A file may ask for work in proportion to its length. `effort` multiplies that allowance.
    """
    if isinstance(source, Result):
        check_document(source.to_document())
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"expected the path of a proof file or a result, not a {type(source).__name__}")
    if type(effort) is not int or effort < 1:
        raise ValueError(f"effort must be a positive integer, not {effort!r}")
    with Path(source).open("rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    _require_length(len(data))
    try:
        document = json.loads(data, object_pairs_hook=_distinct)
    except InvalidProof:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidProof(f"the file is cut short or is not well-formed JSON: {error}") from None
    with metered(len(data), effort), _collector_paused():
        return check_document(document)
