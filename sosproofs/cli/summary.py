"""A result, or the checker's evidence, in one line for people and as a JSON object for programs."""

from typing import Any

from sosproofs.checker.files import derives_contradiction
from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.expression import variable_names
from sosproofs.syntax.ambiguity.names import lookalike_notice, lookalikes
from sosproofs.syntax.notation import abridged, ordered_names

# A statement of more characters than this is for programs to read.
MAX_HEADLINE = 20_000


def summary(found: Any) -> dict[str, Any]:
    if hasattr(found, "general"):
        from sosproofs.syntax.indexed.summary import summary as indexed_summary

        return indexed_summary(found)
    if hasattr(found, "sentence"):
        from sosproofs.cli.sentence_summary import sentence_summary

        return sentence_summary(found)
    if not hasattr(found, "statement"):
        return {
            "status": "proved",
            "claim": found.claim,
            "epsilon": str(found.certificate.epsilon),
            "strength": found.premise.strength,
            "assumption": found.premise.text,
            "one_to_one": found.one_to_one,
        }
    statement = found.statement
    data: dict[str, Any] = {
        "status": found.status,
        "claim": relation_text(statement.claim),
        "given": [relation_text(relation) for relation in statement.given],
    }
    if found.status == "proved":
        data |= {
            "degree": found.fact.degree,
            "uses_denominator": found.fact.uses_denominator,
            "vacuous": derives_contradiction(found.fact),
        }
    elif found.status == "refuted":
        data["point"] = {name: str(found.coordinates[name]) for name in ordered_names(statement.polynomials)}
    elif found.status == "no-proof":
        data["degree"] = found.degree
    else:
        data["reason"] = found.reason
    return data


def headline(found: Any, data: dict[str, Any] | None = None) -> str:
    """`data` is the `summary`, if that has been made already."""
    if hasattr(found, "general"):
        from sosproofs.render.indexed.statements import headline as indexed_headline

        return indexed_headline(found)
    data = data or summary(found)
    if "assumption" in data:
        return f"recovery: {data['claim']}, assuming {data['assumption']}"
    verdict = f"no proof of degree {data['degree']}" if found.status == "no-proof" else found.status
    verdict += " vacuously (the hypotheses contradict each other)" * data.get("vacuous", False)
    if "smtlib" in data:
        from sosproofs.results.subjects import quoted_script

        return f"{verdict}: the SMT-LIB script is {data['smtlib']}: {quoted_script(found.sentence.script)}"
    assumed = data.get("assuming", [])
    lists = {"given": data["given"][: len(data["given"]) - len(assumed)], "assuming": assumed}
    given = "".join(f", {word} {', '.join(texts)}" for word, texts in lists.items() if texts)
    names = found.sentence.names if "assuming" in data else variable_names(found.statement.polynomials)
    pairs = lookalikes(names)
    notes = "".join(f" ({lookalike_notice(*pair)}, but differ)" for pair in pairs)
    if data.get("domain_not_shown"):
        from sosproofs.results.subjects import UNDEFINED_TERMS

        notes += f" ({UNDEFINED_TERMS})"
    if (length := len(data["claim"]) + len(given)) <= MAX_HEADLINE:
        return f"{verdict}: {data['claim']}{given}{notes}"
    hidden = f"the statement is abridged: --json gives its {length:,} characters"
    counted = f" and {len(data['given']):,} hypotheses" * (len(data["given"]) > 1)
    return f"{verdict}: {abridged(data['claim'])}{abridged(given)} ({hidden}{counted}){notes}"
