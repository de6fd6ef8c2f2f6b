"""Discharging an equality. The kernel cuts only inequalities, so each use of it gets a new proof."""

from collections.abc import Callable, Mapping, Sequence

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr, power_product, variable
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.witnesses import terms_of
from sosproofs.results.certificate.squares import steps_above
from sosproofs.results.steps.ideals import multiples, multipliers
from sosproofs.results.steps.rewriting import repeated, rewritten
from sosproofs.results.steps.substitution import opened, stays_whole
from sosproofs.syntax.notation import ordered_names

# For one equality e = 0: from any multiplier h, a fact whose polynomial equals h·e.
Replacement = Callable[[Expr], Fact]


def from_equalities(equality: Expr, others: Sequence[Expr]) -> Replacement:
    """For e = Σ h_i·e_i. With no others, e is identically zero."""
    found = multipliers(equality, others)
    return lambda factor: rules.add(multiples({other: factor * h for other, h in found.items()}))


def from_signs(above: Fact, below: Fact) -> Replacement:
    """From e ≥ 0 and −e ≥ 0: a term a·b of h gives `4ab·e = (a + b)²·e + (a − b)²·(−e)`."""

    def replacement(factor: Expr) -> Fact:
        names, weights, parts = ordered_names([factor]), list[fmpq](), list[Fact]()
        for exponents, weight in terms_of(factor, names):
            letters = [(variable(name), 1) for name, k in zip(names, exponents) for _ in range(k)]
            a, b = power_product(letters[::2]), power_product(letters[1::2])
            first, second = (above, below) if weight > 0 else (below, above)
            squares = [(1, a, first)] if a is b else [(4, a + b, first), (4, a - b, second)]
            weights += [abs(weight) / divisor for divisor, *_ in squares]
            parts += [rules.multiply([rules.square(base), sign]) for _, base, sign in squares]
        return rules.add(parts, weights)

    return replacement


def from_inequalities(equality: Expr, above: Fact, below: Fact) -> Replacement:
    """From proofs of e ≥ 0 and −e ≥ 0. If their equalities alone give e, that may cost less degree."""
    signs = from_signs(above, below)
    others = [h.polynomial for fact in (above, below) for h in fact.polynomial_hypotheses if h.is_equality]
    try:
        direct = from_equalities(equality, list(dict.fromkeys(others)))
    except InvalidProof:
        return signs
    return lambda factor: min(direct(factor), signs(factor), key=lambda fact: fact.degree)


def discharged(conclusion: Fact, replacements: Mapping[Expr, Replacement]) -> Fact:
    """The same polynomial, by a derivation that does not assume these equalities."""
    assumptions = {Hypothesis(equality, True) for equality in replacements}

    def is_free(fact: Fact) -> bool:
        return assumptions.isdisjoint(fact.hypotheses)

    new: dict[Fact, Fact] = {}
    for fact in steps_above([conclusion], lambda fact: is_free(fact) or fact.rule == "substitute"):
        if is_free(fact):
            new[fact] = fact
        elif fact.rule == "equality":
            equality, factor = fact.arguments["polynomial"], fact.arguments["multiplier"]
            new[fact] = rewritten(replacements[equality](factor), fact.polynomial, [factor])
        elif fact.rule != "substitute":
            new[fact] = repeated(fact, new)
        elif stays_whole(fact):
            raise InvalidProof(
                "a division by continuity rests on this equality: discharge it before substituting"
            )
        else:
            new[fact] = discharged(opened(fact), replacements)
    return new[conclusion]
