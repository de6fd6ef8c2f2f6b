"""Claims with unknown coefficients, read and checked for linearity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.expression import Expr, constant, substitute, variable_names
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.model import Affine
from sosproofs.syntax.notation import abridged, ordered_names
from sosproofs.syntax.reading import read_claim, read_polynomial, read_statement, read_variable, several
from sosproofs.syntax.symbolic import Symbols


@dataclass(frozen=True)
class Template:
    """The `statements` must all hold, and the `unknowns` must meet the `conditions`."""

    statements: list[Statement]
    unknowns: list[str]
    conditions: list[Relation]
    objective: Expr | None
    symbols: Symbols

    @property
    def variables(self) -> list[str]:
        names = ordered_names(
            polynomial for statement in self.statements for polynomial in statement.polynomials
        )
        # A ring needs a generator even when the claims have no variable.
        return [name for name in names if name not in self.unknowns] or ["".join(self.unknowns) + "_"]


def filled(statement: Statement, values: Mapping[str, fmpq]) -> Statement:
    claim = statement.claim
    left, right = substitute(
        [claim.left, claim.right], {name: constant(value) for name, value in values.items()}
    )
    return Statement(Relation(left, claim.operator, right), statement.given)


def linear_parts(expression: Expr, unknowns: Sequence[str], names: Sequence[str]) -> Affine:
    """The part without unknowns, and each unknown's coefficient, as polynomials in `names`."""
    (whole,) = expand([expression], [*names, *unknowns])
    ring = expand([constant(0)], names)[0].context()
    parts: list[dict[Any, fmpq]] = [{} for _ in range(1 + len(unknowns))]
    for exponents, value in whole.terms():
        powers = exponents[len(names) :]
        if sum(powers) > 1:
            term = "*".join(
                name + f"^{power}" * (power > 1) for name, power in zip(unknowns, powers) if power
            )
            culprits = " and ".join(name for name, power in zip(unknowns, powers) if power)
            raise ValueError(f"unknowns must enter linearly, but {culprits} appears in a term with {term}")
        parts[1 + powers.index(1) if sum(powers) else 0][tuple(exponents[: len(names)])] = value
    known, *coefficients = map(ring.from_dict, parts)
    return Affine(known, dict(zip(unknowns, coefficients)))


def _unknown_names(unknowns: Any, symbols: Symbols) -> list[str]:
    items = unknowns.replace(",", " ").split() if isinstance(unknowns, str) else several(unknowns)
    read = [read_variable(item, symbols) for item in items]
    if not read or any(node.kind != "variable" for node in read):
        raise ValueError("unknowns must list one or more names or SymPy symbols")
    return list(dict.fromkeys(node.name for node in read))


def _objective(minimize: Any, maximize: Any, unknowns: Sequence[str], symbols: Symbols) -> Expr | None:
    if minimize is not None and maximize is not None:
        raise ValueError("give minimize or maximize, not both")
    if minimize is None and maximize is None:
        return None
    written = read_polynomial(maximize if minimize is None else minimize, symbols, set(unknowns))
    objective = written if minimize is None else -written
    if others := variable_names([objective]) - set(unknowns):
        raise ValueError(f"the objective may hold only unknowns, and {min(others)} is not one")
    return objective


def read_template(claims: Any, unknowns: Any, given: Any, minimize: Any, maximize: Any) -> Template:
    symbols: Symbols = {}
    names = _unknown_names(unknowns, symbols)
    objective = _objective(minimize, maximize, names, symbols)
    pairs = [item if isinstance(item, tuple | list) else (item, ()) for item in several(claims)]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "claims must list one or more claims, each alone or as a pair (claim, its hypotheses)"
        )
    read, shared = [read_claim(claim, symbols, set(names)) for claim, _ in pairs], several(given)
    statements = []
    conditions: dict[Relation, None] = {}
    for claim, (written, own) in zip(read, pairs):
        hypotheses = []
        for relation in read_statement(written, [*several(own), *shared], symbols, set(names)).given:
            mentioned = variable_names([relation.polynomial])
            if mentioned.isdisjoint(names):
                hypotheses.append(relation)
            elif mentioned <= set(names):
                conditions[relation] = None
            else:
                raise ValueError(
                    f"the hypothesis {abridged(relation_text(relation), 80)} holds the unknown "
                    f"{min(mentioned & set(names))} beside variables; unknowns must enter linearly, in claims"
                )
        statements.append(Statement(claim, tuple(hypotheses)))
    if absent := set(names) - variable_names(relation.polynomial for relation in (*read, *conditions)):
        raise ValueError(
            f"the unknown {min(absent)} appears in no claim; write a product as a*x, since ax is one name"
        )
    return Template(statements, names, list(conditions), objective, symbols)
