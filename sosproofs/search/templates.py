"""Claims with unknown coefficients: what users write them with, and their reading and check for linearity."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, count
from typing import Any

import sympy
from flint import fmpq

from sosproofs.checker.grammar import polynomial_text
from sosproofs.exact.monomials import monomials_between
from sosproofs.kernel.algebra import expand, identical
from sosproofs.kernel.expression import Expr, constant, substitute, variable_names
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.model import Affine
from sosproofs.syntax.matrices import Semidefinite
from sosproofs.syntax.notation import abridged, ordered_names
from sosproofs.syntax.reading import (
    elements,
    read_polynomial,
    read_polynomials,
    read_relations,
    read_statement,
    read_variable,
    several,
    sign_hypotheses,
    sole_claim,
)
from sosproofs.syntax.symbolic import Symbols, symbol_for
from sosproofs.syntax.tokens import asks_for_squares

MAX_TEMPLATE_DEGREE = 1_000

# Two templates in one program must not share their unknowns by accident.
_serial_numbers = count(1)


def template(variables: Any, degrees: Any, name: str | None = None) -> tuple[Any, list[Any]]:
    """A SymPy polynomial with an unknown coefficient for each monomial, and the list of those unknowns.

    `degrees` is the pair (least, greatest). The unknowns are `name_0`, `name_1` and so on. Without
    `name`, each call takes a new one.
    """
    symbols: Symbols = {}
    names, ends = _names(variables, symbols, "variables"), several(degrees)
    is_pair = len(ends) == 2 and all(
        isinstance(x, numbers.Integral) and not isinstance(x, bool) for x in ends
    )
    if not is_pair or not 0 <= ends[0] <= ends[1] <= MAX_TEMPLATE_DEGREE:
        raise ValueError(
            f"degrees must be a pair (least, greatest) from 0 to {MAX_TEMPLATE_DEGREE:,}, such as (0, 4) or "
            f"(4, 4), not {degrees!r}"
        )
    exponents = monomials_between(len(names), range(len(names)), int(ends[0]), int(ends[1])).tolist()
    prefix = name or f"c{next(_serial_numbers)}"
    unknowns = [sympy.Symbol(f"{prefix}_{index}") for index in range(len(exponents))]
    if shared := set(names).intersection(map(str, unknowns)):
        raise ValueError(f"the unknown {min(shared)} would be one of the variables: give another name")
    bases = [symbol_for(own, symbols) for own in names]
    terms = (sympy.Mul(unknown, *map(pow, bases, row)) for unknown, row in zip(unknowns, exponents))
    return sympy.Add(*terms), unknowns


def psd(matrix: Any) -> Semidefinite:
    """The claim, for `prove` or `synthesize`, that a symmetric polynomial matrix is positive semidefinite.

    The matrix is SymPy's, NumPy's or a list of rows. The claim is stated as `ξᵀMξ >= 0` for all ξ, so a
    refutation's point holds a vector ξ that shows the failure.
    """
    explicit = matrix.as_explicit() if isinstance(matrix, sympy.MatrixExpr) else matrix
    listed = explicit.tolist() if hasattr(explicit, "tolist") else explicit
    is_table = isinstance(listed, list | tuple) and all(isinstance(row, list | tuple) for row in listed)
    if not is_table or not listed or any(len(row) != len(listed) for row in listed):
        raise ValueError(f"psd needs a square matrix, not {abridged(' '.join(repr(matrix).split()), 60)}")
    symbols: Symbols = {}
    order, entries = len(listed), read_polynomials([entry for row in listed for entry in row], symbols)
    sign_hypotheses(symbols)
    rows = [entries[start : start + order] for start in range(0, order**2, order)]
    for i, j in combinations(range(order), 2):
        if not identical(rows[i][j], rows[j][i]):
            above, below = (abridged(polynomial_text(entry), 60) for entry in (rows[i][j], rows[j][i]))
            raise ValueError(
                f"the matrix is not symmetric: entry [{i}, {j}] is {above}, but entry [{j}, {i}] is {below}. "
                "If its symmetric part is meant, pass (M + M.T)/2"
            )
    return Semidefinite(rows, symbols)


@dataclass(frozen=True)
class Template:
    """The `statements` must all hold, and the `unknowns` must meet the `conditions`.

    A statement whose position is among the `equations` claims that its two sides are equal. One among
    the `undivided` was written with ≼ or ≽, and must be proved without a denominator.
    """

    statements: list[Statement]
    equations: frozenset[int]
    undivided: frozenset[int]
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

    @property
    def in_hypotheses(self) -> list[str]:
        """The unknowns that stand in a hypothesis about the variables."""
        names = variable_names(part for statement in self.statements for part in statement.polynomials[1:])
        return [name for name in self.unknowns if name in names]

    def fixing(self, unknown: str, value: Expr | fmpq) -> "Template":
        """The question whether the other unknowns have any values, when this one has that."""
        values = {unknown: value}
        return replace(
            self,
            statements=[filled(statement, values) for statement in self.statements],
            unknowns=[name for name in self.unknowns if name != unknown],
            conditions=_filled(self.conditions, values),
            objective=None,
        )


def _filled(relations: Sequence[Relation], values: Mapping[str, Expr | fmpq]) -> list[Relation]:
    images = {name: x if isinstance(x, Expr) else constant(x) for name, x in values.items()}
    sides = substitute([side for relation in relations for side in (relation.left, relation.right)], images)
    return [
        Relation(left, old.operator, right) for old, left, right in zip(relations, sides[::2], sides[1::2])
    ]


def filled(statement: Statement, values: Mapping[str, Expr | fmpq]) -> Statement:
    claim, *given = _filled([statement.claim, *statement.given], values)
    return Statement(claim, tuple(given))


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
            raise ValueError(f"unknowns must enter linearly, but there is a term with {term}")
        parts[1 + powers.index(1) if sum(powers) else 0][tuple(exponents[: len(names)])] = value
    known, *coefficients = map(ring.from_dict, parts)
    return Affine(known, dict(zip(unknowns, coefficients)))


def _names(listed: Any, symbols: Symbols, what: str) -> list[str]:
    items = listed.replace(",", " ").split() if isinstance(listed, str) else elements(listed)
    read = [read_variable(item, symbols) for item in items]
    if not read or any(node.kind != "variable" for node in read):
        raise ValueError(f"{what} must list one or more names or SymPy symbols")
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


def _links(written: Any, symbols: Symbols, unknowns: Sequence[str]) -> list[Relation]:
    stated = written.placeholder if isinstance(written, Semidefinite) else written
    if not (relations := read_relations(stated, symbols, set(unknowns))):
        raise ValueError(f"the claim {written} holds no relation")
    return [relation if relation.is_equality else sole_claim([relation]) for relation in relations]


def _require_bisectable(read: Template) -> None:
    """Hypotheses are multiplied by unknown squares, so an unknown in them is found by trying its values."""
    first, *others = read.in_hypotheses
    if others:
        raise ValueError(
            f"only one unknown may stand in hypotheses, where it is found by bisection, but {first} and "
            f"{others[0]} both do"
        )
    if read.objective is not None and (others := sorted(variable_names([read.objective]) - {first})):
        raise ValueError(
            f"the unknown {first} stands in a hypothesis, so it is found by bisection, and the objective may "
            f"hold no other, such as {others[0]}"
        )


def read_template(claims: Any, unknowns: Any, given: Any, minimize: Any, maximize: Any) -> Template:
    symbols: Symbols = {}
    names = _names(unknowns, symbols, "unknowns")
    objective = _objective(minimize, maximize, names, symbols)
    pairs = [item if isinstance(item, tuple | list) else (item, ()) for item in several(claims)]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            "claims must list one or more claims, each alone or as a pair (claim, its hypotheses)"
        )
    chains, shared = [_links(claim, symbols, names) for claim, _ in pairs], several(given)
    read = [
        (link, len(chain) == 1, whole, own) for chain, (whole, own) in zip(chains, pairs) for link in chain
    ]
    statements = []
    conditions: dict[Relation, None] = {}
    for claim, is_whole, written, own in read:
        inequality = Relation(claim.left, ">=", claim.right) if claim.is_equality else claim
        is_text = isinstance(written, str) and is_whole and not claim.is_equality
        stated = read_statement(
            written if is_text else inequality, [*several(own), *shared], symbols, set(names)
        )
        hypotheses = []
        for relation in stated.given:
            if (mentioned := variable_names([relation.polynomial])) and mentioned <= set(names):
                conditions[relation] = None
            else:
                hypotheses.append(relation)
        statements.append(Statement(inequality, tuple(hypotheses)))
    used = variable_names(part for statement in statements for part in statement.polynomials)
    if absent := set(names) - used - variable_names(relation.polynomial for relation in conditions):
        raise ValueError(
            f"the unknown {min(absent)} appears in no claim; write a product as a*x, since ax is one name"
        )
    for index, (_, _, written, _) in enumerate(read):
        if isinstance(written, Semidefinite):
            statements[index] = replace(statements[index], claim=written.relation({*used, *names}))
    equations = frozenset(index for index, (claim, *_) in enumerate(read) if claim.is_equality)
    undivided = frozenset(index for index, (_, _, written, _) in enumerate(read) if asks_for_squares(written))
    whole = Template(statements, equations, undivided, names, list(conditions), objective, symbols)
    if whole.in_hypotheses:
        _require_bisectable(whole)
    return whole
