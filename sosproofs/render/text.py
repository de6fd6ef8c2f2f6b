"""Results as plain text."""

from sosproofs.language.notation import abridged, relation_text
from sosproofs.language.results import Answer, Result


def describe(result: Result) -> str:
    claim = abridged(relation_text(result.statement.claim)) if isinstance(result, Answer) else ""
    return f"{result.status}: {claim}"
