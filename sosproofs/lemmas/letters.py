"""A lemma of one size in the letters of the notes, such as `P <= F₄ + τU²`, which is how it is displayed."""

from collections.abc import Callable
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel.expression import ONE, Expr, constant, substitute, variable, variable_names
from sosproofs.kernel.statement import Relation, Statement

_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Reading(NamedTuple):
    """A statement in letters. Each stands for the polynomial that its meaning describes, or for a number."""

    statement: Statement
    meanings: dict[str, str]
    numbers: dict[str, fmpq]


def raised(exponent: int) -> str:
    return str(exponent).translate(_RAISED)


class Letters:
    """Each method defines a letter and returns it. F_k is the sum of the k-th powers of the `forms`."""

    def __init__(self, forms: str, power_sum: Callable[[int], Expr], norm: Expr, norm_meaning: str) -> None:
        self._forms, self._power_sum = forms, power_sum
        self._values: dict[str, Expr] = {}
        self._meanings: dict[str, str] = {}
        self._numbers: dict[str, fmpq] = {}
        self.U = self.polynomial("U", norm, norm_meaning)

    def polynomial(self, name: str, value: Expr, meaning: str) -> Expr:
        self._values[name], self._meanings[name] = value, meaning
        return variable(name)

    def number(self, name: str, value: fmpq) -> Expr:
        self._values[name], self._numbers[name] = constant(value), fmpq(value)
        return variable(name)

    def F(self, k: int) -> Expr:
        name = f"F{k}".translate(_LOWERED)
        return self.polynomial(name, self._power_sum(k), self._forms.format(raised(k)))

    def P(self, value: Expr, d: int) -> Expr:
        return self.polynomial("P", value, f"E⟨Ax,u⟩{raised(d)}, the mean over the codes x")

    def _says(self, written: Relation, stated: Relation) -> bool:
        left, right = substitute([written.left, written.right], self._values)
        return Relation(left, written.operator, right) == Relation(stated.left, stated.operator, stated.right)

    def reading(self, statement: Statement, claim: Relation, *given: Relation) -> Reading | None:
        """The statement as this claim and some of these hypotheses, if they spell out exactly it."""
        if "σ" in self._numbers:
            given += (Relation(self.F(2), "<=", variable("σ") * self.U),)
        given += (Relation(self.U, "==", ONE),)
        chosen = [next((each for each in given if self._says(each, own)), None) for own in statement.given]
        if None in chosen or not self._says(claim, statement.claim):
            return None
        written = Statement(claim, tuple(filter(None, chosen)))
        used = variable_names(written.polynomials)
        meanings = {name: meaning for name, meaning in self._meanings.items() if name in used}
        return Reading(written, meanings, dict(self._numbers))
