"""What all the lemmas share: their variables, power sums, and a theorem that carries its constants."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from sosproofs.kernel.expression import Expr, total, variable
from sosproofs.kernel.statement import Relation
from sosproofs.lemmas.letters import Letters, Reading
from sosproofs.results.building import assume, at_least
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.symbolic import rational

MAX_ATOMS = 1_000


class Lemma(Theorem):
    """A theorem of the library. The constants that its statement is built from are SymPy rationals.

    Each lemma's docstring says which of these it has, and `constants` lists them.
    """

    sigma: Any
    phi: Any
    tau: Any
    weight: Any
    eta: Any
    theta: Any
    rho: Any
    slope: Any
    bound: Any
    refined: "Lemma"
    reading: Reading | None = None

    def __init__(self, theorem: Theorem, variables: Sequence[Expr] = (), /, **constants: fmpq) -> None:
        super().__init__(theorem.statement, theorem.fact, theorem.symbols)
        self.constants = {name: rational(fmpq(value)) for name, value in constants.items()}
        vars(self).update(self.constants)
        if variables:
            # A coordinate that no atom touches is still one of the statement's variables.
            self.names = tuple(coordinate.name for coordinate in variables)

    def shown_as(self, letters: Letters, claim: Relation, *given: Relation) -> "Lemma":
        """The lemma, displayed in these letters if they say exactly what it does."""
        self.reading = letters.reading(self.statement, claim, *given)
        return self


def indexed(letter: str, count: int) -> list[Expr]:
    return [variable(f"{letter}_{i}") for i in range(1, count + 1)]


def power_sum(terms: Sequence[Expr], exponent: int) -> Expr:
    return total(term**exponent for term in terms)


def add_up(theorems: Sequence[Theorem]) -> Theorem:
    """The theorems' sum, which later sums keep whole so that it can be held opaque."""
    result = sum(theorems[1:], theorems[0])
    return result.restate(at_least(result.bare_graph))


class Squares:
    """Variables z_i, assumed nonnegative, for the squares ⟨a_i,u⟩², and one more for ‖u‖².

    The lemmas are proved in these, where they are small, and the dictionary is put in at the end.
    """

    def __init__(self, m: int) -> None:
        self.z = indexed("z", m)
        self.U = variable("U")
        self.signs = [assume(z) for z in self.z]

    def F(self, k: int) -> Expr:
        """`F_k = Σ ⟨a_i,u⟩^k`, for even k."""
        return power_sum(self.z, k // 2)

    def nonnegative(self, k: int) -> Theorem:
        """`F_k >= 0`."""
        return add_up([sign ** (k // 2) for sign in self.signs])
