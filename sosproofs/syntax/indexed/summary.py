"""A result for all sizes as a JSON object. This needs neither SymPy nor NumPy."""

from typing import Any

from sosproofs.checker.indexed.grammar import statement_texts
from sosproofs.kernel.indexed.terms import letter_of


def summary(found: Any) -> dict[str, Any]:
    """Of a result, or of the checker's evidence."""
    data = {"status": found.status, **statement_texts(found.general)}
    if found.status == "proved":
        degree, divides = max(f.degree for f in found.facts), any(f.uses_denominator for f in found.facts)
        return data | {"degree": degree, "uses_denominator": divides}
    if found.status == "refuted":
        at = {**found.sizes, **{letter_of(index): value for index, value in found.values.items()}}
        return data | {"at": at, "point": {name: str(value) for name, value in found.coordinates.items()}}
    return data | {"reason": found.reason}
