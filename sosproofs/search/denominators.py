"""Dividing a certificate of `q·f ≥ 0` by q, with the evidence that the kernel wants for the zeros of q."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from flint import fmpq

from sosproofs.exact.polynomials import Point, add_up, degree, multiply_out
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, ZERO, Expr, constant
from sosproofs.kernel.psd import eliminate
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.cone import Role
from sosproofs.relaxation.derivation import Deriver, Term, restated

Prover = Callable[[Statement], Fact | None]


def _squares(terms: Sequence[Term]) -> list[Term]:
    """The same sum, as single squares. An element of lowest degree in each basis is one of them."""
    squares = []
    for term in terms:
        order = sorted(range(len(term.basis)), key=lambda i: -degree(term.basis[i]))
        gram = [[term.gram[max(i, j)][min(i, j)] for j in order[: k + 1]] for k, i in enumerate(order)]
        for weight, row in eliminate(gram):
            base = add_up(term.basis[0].context(), (term.basis[i] * entry for i, entry in zip(order, row)))
            squares.append(replace(term, basis=[base], gram=[[weight]]))
    return squares


def multiple_of(positive: Fact, negative: Fact, multiplier: Expr) -> Fact:
    """From s ≥ 0 and −s ≥ 0, any multiple m·s, as ((m + 1)/2)²·s + ((m − 1)/2)²·(−s)."""
    halves = [
        rules.multiply([rules.square(multiplier + 1), positive]),
        rules.multiply([rules.square(multiplier - 1), negative]),
    ]
    return rules.ring(rules.add(halves, [fmpq(1, 4)] * 2), positive.polynomial * multiplier, [multiplier])


def _on_zeros(deriver: Deriver, squares: Sequence[Term], q: Expr, prover: Prover) -> Fact | None:
    """The claim given q = 0. There each term g·s² of q vanishes, and so does the radical r of g·s."""
    problem, statement, ring = deriver.problem, deriver.problem.statement, deriver.problem.ring
    products = [
        multiply_out(ring, [*term.basis, *(problem.g[i] for i in term.hypotheses)]) for term in squares
    ]
    factored = [product.factor_squarefree()[1] for product in products]
    radicals = [multiply_out(ring, (factor for factor, _ in factors)) for factors in factored]
    vanishing = [problem.user_expression(radical) for radical in radicals]
    fact = prover(
        Statement(statement.claim, (*statement.given, *(Relation(r, "==", ZERO) for r in vanishing)))
    )
    for index, (term, r) in enumerate(zip(squares, vanishing)):
        if fact is None or Hypothesis(r, True) not in fact.polynomial_hypotheses:
            continue
        power = max((int(times) for _, times in factored[index]), default=1)
        others = deriver.total([*squares[:index], *squares[index + 1 :]])
        negated = rules.add([others, rules.equality(q, constant(-1))])
        cofactor = replace(
            term, basis=[radicals[index] ** power / products[index]], gram=[[1 / term.gram[0][0]]]
        )
        nonpositive = rules.ring(rules.multiply([deriver.total([cofactor]), negated]), -(r ** (2 * power)))
        # Stengle's form with a zero denominator turns −r^(2k) ≥ 0 into r ≥ 0, and into −r ≥ 0.
        positive, negative = (
            rules.divide_stengle(side, nonpositive, rules.add([]), power) for side in (r, -r)
        )
        fact = rules.divide_cases(multiple_of(positive, negative, fact.polynomial), positive, fact)
    return fact


def conclude(
    deriver: Deriver, terms: Sequence[Term], stengle: int, points: Iterable[Point], prover: Prover
) -> Fact | None:
    """The claim, from a certificate's terms. `points` are feasible, and `prover` takes on subproblems."""
    problem, claim = deriver.problem, deriver.problem.claim
    lower = [term for term in terms if term.role is Role.DENOMINATOR]
    upper = [term for term in terms if term.role is Role.SQUARES]
    q = add_up(problem.ring, (term.polynomial(problem) for term in lower))
    if stengle:
        (power,) = (term.gram[0][0] for term in terms if term.role is Role.POWER)
        scale = claim.scale ** (2 * stengle) / power
        surplus = deriver.total(upper, q * problem.f - power * problem.f ** (2 * stengle), scale)
        return rules.divide_stengle(
            claim.expression, surplus, deriver.total(lower, scale=scale / claim.scale), stengle
        )
    if not degree(q) and not any(term.hypotheses for term in lower):
        scale = claim.scale / q.leading_coefficient()
        return restated(deriver.total(upper, q * problem.f, scale), claim.expression)
    squares, written = _squares(lower), problem.user_expression(q)
    multiple = rules.ring(deriver.total(upper, q * problem.f, claim.scale), written * claim.expression)
    for index, term in enumerate(squares):
        if not term.hypotheses and not degree(term.basis[0]):
            floor = term.polynomial(problem).leading_coefficient()
            excess = rules.ring(
                deriver.total([*squares[:index], *squares[index + 1 :]]), problem.user_expression(q - floor)
            )
            return rules.divide_positive(claim.expression, multiple, excess, floor)
    denominator = rules.ring(deriver.total(lower), written)
    if all(
        assumed.polynomial.degree <= 1
        for assumed in (*multiple.polynomial_hypotheses, *denominator.polynomial_hypotheses)
    ):
        for point in points:
            if q(*point):
                return rules.divide_continuity(
                    claim.expression, multiple, denominator, problem.user_point(point)
                )
    on_zeros = _on_zeros(deriver, squares, written, prover)
    return None if on_zeros is None else rules.divide_cases(multiple, denominator, on_zeros)


def from_contradiction(contradiction: Fact, polynomial: Expr) -> Fact:
    """Anything follows from −1 ≥ 0."""
    return multiple_of(rules.square(ONE), contradiction, polynomial)
