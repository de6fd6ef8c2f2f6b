"""The matrix behind a claim that `psd` made. It is read from the statement, so a saved file shows it too."""

from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.expression import ZERO, Expr, variable, variable_names
from sosproofs.kernel.sentence import Sentence, sides
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.matrices import vectors_in
from sosproofs.syntax.notation import ordered_names


def matrix_of(sentence: Sentence) -> tuple[list[Expr], list[list[Expr]]] | None:
    """The vector ξ and the matrix M, if the sentence says `ξᵀMξ >= 0` for all ξ."""
    claim = sentence.claim
    if not isinstance(claim, Relation) or claim.operator != ">=" or claim.right is not ZERO:
        return None
    polynomial = claim.left
    assumed = variable_names(sides(sentence.given)).union(*(term.uses for term in sentence.terms))
    vectors = vectors_in(variable_names([polynomial])) - vectors_in(assumed)
    if not vectors or any(term.name in variable_names([polynomial]) for term in sentence.terms):
        return None
    last, names = max(vectors, key=lambda name: int(name[1:] or 0)), ordered_names([polynomial])
    axes = [index for index, name in enumerate(names) if vectors_in({name}) == {last}]
    (form,) = expand([polynomial], names)
    if any(sum(monomial[i] for i in axes) != 2 for monomial in form.monoms()):
        return None
    rows = [[to_expression(form.derivative(i).derivative(j) / 2, names) for j in axes] for i in axes]
    return [variable(names[i]) for i in axes], rows
