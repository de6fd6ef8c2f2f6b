"""A result in one line for people, and as a JSON object for programs."""

from typing import Any

from sosproofs.results.base import Answer, NoProof, Refutation, Undecided
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.names import lookalike_notice, lookalikes
from sosproofs.syntax.notation import relation_text


def summary(result: Any) -> dict[str, Any]:
    data: dict[str, Any] = {"status": result.status}
    if not isinstance(result, Answer):
        return data | {
            "epsilon": str(result.epsilon),
            "assumption": result.assumption,
            "one_to_one": result.one_to_one,
        }
    data["claim"] = relation_text(result.statement.claim)
    data["given"] = [relation_text(relation) for relation in result.statement.given]
    if isinstance(result, Theorem):
        data |= {
            "degree": result.degree,
            "uses_denominator": result.uses_denominator,
            "vacuous": result.vacuous,
        }
    elif isinstance(result, Refutation):
        data["point"] = {name: str(value) for name, value in result.coordinates.items()}
    elif isinstance(result, NoProof):
        data["degree"] = result.degree
    elif isinstance(result, Undecided):
        data["reason"] = result.reason
    return data


def headline(result: Any) -> str:
    data = summary(result)
    if "claim" not in data:
        return f"recovery within ε = {result.epsilon}, assuming {result.assumption}"
    verdict = f"no proof of degree {data['degree']}" if result.status == "no-proof" else result.status
    verdict += " vacuously (the hypotheses contradict each other)" * data.get("vacuous", False)
    given = f", given {', '.join(data['given'])}" if data["given"] else ""
    notes = "".join(f" ({lookalike_notice(*pair)}, but differ)" for pair in lookalikes(result.names))
    return f"{verdict}: {data['claim']}{given}{notes}"
