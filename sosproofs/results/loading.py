"""Checking a proof file, and making a result of the checker's evidence."""

import os
from typing import Any

from sosproofs.checker.files import Counterexample, Evidence, Proof, Separation
from sosproofs.checker.formula_files import Contradiction, Model
from sosproofs.checker.recovery import CertifiedRecovery
from sosproofs.results.base import Certified, Refutation, Result
from sosproofs.results.files import evidence_of, read_evidence
from sosproofs.results.guarantee import Guarantee
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.sentences import SentenceRefutation, SentenceTheorem
from sosproofs.results.theorem import Theorem
from sosproofs.storage import StrPath

_RESULTS: dict[type, type[Certified]] = {
    Proof: Theorem,
    Counterexample: Refutation,
    Contradiction: SentenceTheorem,
    Model: SentenceRefutation,
    Separation: NoProof,
    CertifiedRecovery: Guarantee,
}


def _result(evidence: Evidence) -> Result:
    if hasattr(evidence, "general"):
        from sosproofs.results.indexed.answers import IndexedRefutation
        from sosproofs.results.indexed.theorem import IndexedTheorem

        return (IndexedTheorem if hasattr(evidence, "facts") else IndexedRefutation).from_evidence(evidence)
    return _RESULTS[type(evidence)].from_evidence(evidence)


def check_document(document: Any) -> Result:
    """The result that a proof file's parsed contents establish."""
    return _result(evidence_of(document))


def check(source: StrPath | Result, effort: int = 1, *, samples: Any = None) -> Any:
    """Check a proof file, or a result, from scratch. Return the result, or raise `InvalidProof`.

    A file may ask for work in proportion to its length. `effort` multiplies that allowance.
    With `samples`, the moments that a recovery certificate records must also be theirs.
    """
    if isinstance(source, Result):
        evidence = evidence_of(source.to_document())
    elif isinstance(source, str | os.PathLike):
        evidence = read_evidence(source, effort)
    else:
        raise ValueError(f"expected the path of a proof file or a result, not a {type(source).__name__}")
    if samples is not None:
        if not isinstance(evidence, CertifiedRecovery):
            raise ValueError("only a recovery certificate can be checked against samples")
        from sosproofs.learning.recovery.comparison import require_moments

        require_moments(evidence, samples)
    return source if isinstance(source, Result) else _result(evidence)
