"""From a file's bytes to evidence. Evidence is put to the kernel when it is made, so all of it is valid."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Union

from flint import fmpq

from sosproofs.checker.derivations import (
    decode,
    decode_name,
    decode_rational,
    fields,
    replay_derivation,
    steps_of,
    typed,
)
from sosproofs.checker.grammar import read_relation, require_distinguishable
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import ONE, unscaled, variable_names
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Statement, require_proof
from sosproofs.kernel.witnesses import Moments, require_counterexample, require_no_proof

if TYPE_CHECKING:
    from sosproofs.checker.formula_files import Contradiction, Model
    from sosproofs.checker.indexed.files import IndexedCounterexample, IndexedProof
    from sosproofs.checker.recovery import CertifiedRecovery

FORMAT = 1
MAX_FILE_BYTES = 100_000_000

Document = dict[str, Any]


@dataclass(frozen=True)
class Proof:
    statement: Statement
    fact: Fact
    status: ClassVar[str] = "proved"

    def __post_init__(self) -> None:
        require_proof(self.statement, self.fact)


@dataclass(frozen=True)
class Counterexample:
    statement: Statement
    coordinates: Mapping[str, fmpq]
    status: ClassVar[str] = "refuted"

    def __post_init__(self) -> None:
        require_counterexample(self.statement, self.coordinates)


@dataclass(frozen=True)
class Separation:
    """A pseudo-expectation that separates the claim from all that has a proof of this degree."""

    statement: Statement
    variables: Sequence[str]
    moments: Moments
    degree: int
    status: ClassVar[str] = "no-proof"

    def __post_init__(self) -> None:
        require_no_proof(self.statement, self.variables, self.moments, self.degree)


Evidence = Union[
    Proof,
    Counterexample,
    Separation,
    "Contradiction",
    "Model",
    "CertifiedRecovery",
    "IndexedProof",
    "IndexedCounterexample",
]


def derives_contradiction(conclusion: Fact) -> bool:
    """Whether some step derives a negative constant from the conclusion's own hypotheses."""
    for fact in steps_of(conclusion):
        value, rest = unscaled(fact.polynomial)
        if rest is ONE and value < 0 and fact.hypotheses.keys() <= conclusion.hypotheses.keys():
            return True
    return False


def _statement(document: Document, *evidence: str) -> Statement:
    fields(document, {"format", "kind", "claim", "given", *evidence})
    claim = read_relation(typed(document["claim"], str, '"claim"'))
    texts = enumerate(typed(document["given"], list, '"given"'), 1)
    given = tuple(read_relation(typed(text, str, f"hypothesis {number}")) for number, text in texts)
    statement = Statement(claim, given)
    require_distinguishable(variable_names(statement.polynomials))
    return statement


def _proof(document: Document) -> Proof:
    statement = _statement(document, "expressions", "steps")
    return Proof(statement, replay_derivation(document["expressions"], document["steps"]))


def _counterexample(document: Document) -> Counterexample:
    statement = _statement(document, "point")
    point = decode(document["point"], "rational{}", {})
    counterexample = Counterexample(statement, point)
    names = variable_names(statement.polynomials)
    require(point.keys() == names, "the point has a variable that the statement does not")
    return counterexample


def _separation(document: Document) -> Separation:
    statement = _statement(document, "degree", "variables", "moments")
    names = [decode_name(name) for name in typed(document["variables"], list, '"variables"')]
    require(len(set(names)) == len(names), "a variable is listed twice")
    moments = {}
    for entry in typed(document["moments"], list, '"moments"'):
        require(len(typed(entry, list, "a moment")) == 2, "a moment is a pair of exponents and a value")
        exponents = tuple(decode(entry[0], "integer[]", {}))
        require(len(exponents) == len(names), "a moment needs one exponent for each variable")
        require(all(exponent >= 0 for exponent in exponents), "a moment has a negative exponent")
        require(exponents not in moments, "a moment is listed twice")
        moments[exponents] = decode_rational(entry[1])
    return Separation(statement, names, moments, typed(document["degree"], int, '"degree"'))


def _recovery(document: Document) -> "CertifiedRecovery":
    # No other kind of file rests on this module.
    from sosproofs.checker.recovery import read_recovery

    return read_recovery(document)


def _sentence(document: Document) -> "Contradiction | Model":
    # No file of format 1 rests on this module.
    from sosproofs.checker.formula_files import read_counterexample, read_proof

    return read_proof(document) if document["kind"] == "proof" else read_counterexample(document)


def _all_sizes(document: Document) -> "IndexedProof | IndexedCounterexample":
    # No other kind of file rests on this package.
    from sosproofs.checker.indexed.files import read_evidence

    return read_evidence(document)


# For each format, the reader of each kind of file.
READERS: dict[int, dict[str, Callable[[Document], Evidence]]] = {
    1: {"proof": _proof, "counterexample": _counterexample, "no-proof": _separation, "recovery": _recovery},
    2: {
        "proof": _sentence,
        "counterexample": _sentence,
        "recovery": _recovery,
        "all-sizes-proof": _all_sizes,
        "all-sizes-counterexample": _all_sizes,
    },
}


def verify(document: Any) -> Evidence:
    """What a file's parsed contents establish."""
    is_file = isinstance(document, dict) and "format" in document
    require(is_file, 'this is not a proof file: it has no "format"')
    version, newest = typed(document["format"], int, '"format"'), max(READERS)
    require(version <= newest, f"the file has a newer format ({version}) than {newest}: upgrade sosproofs")
    require(version in READERS, f"there is no format {version}")
    kind, readers = typed(document.get("kind"), str, '"kind"'), READERS[version]
    require(kind in readers, f'"kind" must be one of {", ".join(readers)}')
    return readers[kind](document)


def _distinct(pairs: list[tuple[str, Any]]) -> Document:
    """With two fields of one name, a reader could see one claim while the other is checked."""
    entries = dict(pairs)
    require(len(entries) == len(pairs), "a field of the file appears twice")
    return entries


def require_length(length: int) -> None:
    require(length <= MAX_FILE_BYTES, f"the file passes the limit of {MAX_FILE_BYTES // 10**6} MB")


def read_document(path: str | os.PathLike[str]) -> tuple[Any, int]:
    """A file's parsed contents, and its length in bytes."""
    with open(path, "rb") as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    require_length(len(data))
    try:
        return json.loads(data, object_pairs_hook=_distinct), len(data)
    except InvalidProof:
        raise
    except (ValueError, RecursionError) as error:
        raise InvalidProof(f"the file is cut short or is not well-formed JSON: {error}") from None
