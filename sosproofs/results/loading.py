"""Checking a proof file, and making a result of the checker's evidence."""

import os
from typing import Any

from sosproofs.checker.files import Counterexample, Evidence, Proof, Separation
from sosproofs.checker.recovery import CertifiedRecovery
from sosproofs.results.base import Certified, Refutation, Result
from sosproofs.results.files import evidence_of, read_evidence
from sosproofs.results.guarantee import Guarantee
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.theorem import Theorem
from sosproofs.storage import StrPath

_RESULTS: dict[type, type[Certified]] = {
    Proof: Theorem,
    Counterexample: Refutation,
    Separation: NoProof,
    CertifiedRecovery: Guarantee,
}


def _result(evidence: Evidence) -> Result:
    return _RESULTS[type(evidence)].from_evidence(evidence)


def check_document(document: Any) -> Result:
    """The result that a proof file's parsed contents establish."""
    return _result(evidence_of(document))


def check(source: StrPath | Result, effort: int = 1) -> Any:
    """Check a proof file, or a result, from scratch. Return the result, or raise `InvalidProof`.

    A file may ask for work in proportion to its length. `effort` multiplies that allowance.
    """
    if isinstance(source, Result):
        evidence_of(source.to_document())
        return source
    if not isinstance(source, str | os.PathLike):
        raise ValueError(f"expected the path of a proof file or a result, not a {type(source).__name__}")
    return _result(read_evidence(source, effort))
