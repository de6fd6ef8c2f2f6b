"""A result for all sizes in plain words, and as a JSON object. This needs neither SymPy nor NumPy."""

from typing import Any

from sosproofs.checker.indexed.grammar import letters, statement_texts
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import letter_of
from sosproofs.syntax.notation import abridged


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


def _ranges(statement: IndexedStatement) -> str:
    runs = {size: [i for i, own in statement.ranges.items() if own == size] for size in statement.sizes}
    listed = "; ".join(f"{', '.join(indices)} in 1..{size}" for size, indices in runs.items() if indices)
    fixed = f"; {letters(sorted(statement.fixed), ', ')} fixed" * bool(statement.fixed)
    return f"for all {', '.join(statement.sizes)} >= 1" + f", with {listed}{fixed}" * bool(listed)


def verdict(found: Any) -> list[str]:
    """The clauses of the verdict, which show every range."""
    data = summary(found)
    lines = [f"{found.status}: {data['claim']}", *[_ranges(found.general)] * bool(data["sizes"])]
    lines += [f"{word} {'; '.join(data[word])}" for word in ("given", "where") if data[word]]
    if "point" in data:
        values = ", ".join(
            f"{name} = {value}" for name, value in [*data["at"].items(), *data["point"].items()]
        )
        lines.append(f"but it fails at {abridged(values)}")
    return lines
