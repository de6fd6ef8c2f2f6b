"""A counterexample of format 2 in words. Its coordinates may be algebraic numbers."""

from contextlib import suppress
from decimal import Context
from math import prod

from flint import fmpq

from sosproofs.exact.towers import Approximation, approximated
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import ONE, combination, constant, evaluate, variable, variable_names
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import DOTS, EQUALS, NEGATIVE, Formula, Token, Writer, bracketed, ends
from sosproofs.render.prose import ITEMS, Block, Sentence, Words
from sosproofs.results.sentences import SentenceRefutation
from sosproofs.results.subjects import chosen_quotients

DIGITS = 7
# A minimal polynomial takes resultants, so it is looked for only if its degree cannot pass this.
MAX_DEGREE = 256


def _decimal(value: fmpq) -> Formula:
    digits = Context(prec=DIGITS).divide(abs(int(value.p)), int(value.q))
    return [NEGATIVE] * (value < 0) + [Token("number", f"{digits:f}")]


def minimal_coefficients(name: str, near: Approximation) -> list[int]:
    """The coefficients from the constant up, or none if they are out of reach."""
    equations = list(near.equations.values())[: list(near.equations).index(name) + 1]
    if prod(equation.degree for equation in equations) <= MAX_DEGREE:
        with suppress(ValueError):
            return list(map(int, near.minimal_polynomial(name).numer().coeffs()))
    return []


def _surd(coefficients: list[int], value: fmpq, width: int | None) -> Formula:
    """The root of a quadratic that is near the value."""
    last, middle, first = coefficients
    centre = fmpq(-middle, 2 * first)
    square = centre**2 - fmpq(last, first)
    whole = square.p * square.q
    outside = prod(int(prime) ** (times // 2) for prime, times in whole.factor_smooth())
    terms, weight = Terms(), fmpq(outside if value > centre else -outside, square.q)
    exact = combination([(centre, ONE), (weight, terms.root(constant(int(whole) // outside**2)))])
    return Writer(width, (), terms.definitions).polynomial(exact)


def _coordinate(name: str, label: Formula, near: Approximation, write: Writer, is_boolean: bool) -> Words:
    left, value = [*label, EQUALS], near.values.get(name, fmpq(0))
    if is_boolean:
        return [[*left, Token("mark", "true" if value > 0 else "false")]]
    if name not in near.equations:
        return [[*left, *write.number(value)]]
    match coefficients := minimal_coefficients(name, near):
        case []:
            return [[*left, *_decimal(value)], f" to {DIGITS} digits"]
        case [last, first]:
            return [[*left, *write.number(fmpq(-last, first))]]
        case [_, _, _]:
            return [[*left, *_surd(coefficients, value, write.width)]]
    unknown = variable(name if label == [Token("name", name)] else "t")
    polynomial = combination((c, unknown**k) for k, c in reversed(list(enumerate(coefficients))))
    return [label, " is the root of ", write.polynomial(polynomial), " near ", _decimal(value)]


def counterexample(result: SentenceRefutation, write: Writer) -> list[Block]:
    sentence, names, near = result.sentence, result.names, approximated(result.tower)
    booleans = sentence.script.booleans if sentence.script else ()
    words: Words = []
    for name in ends(names, len(names) if write.width is None else 4 * ITEMS):
        if name is None:
            words += [", ", [DOTS]]
        else:
            words += [", ", *_coordinate(name, [Token("name", name)], near, write, name in booleans)]
    unlettered = Writer(write.width, (), sentence.terms)
    for numerator, name in chosen_quotients(sentence, result.tower).items():
        above = unlettered.polynomial(numerator)
        is_bare = len(above) == 1 and "/" not in above[0].text
        label = [*(above if is_bare else bracketed(above)), Token("mark", "/"), Token("number", "0")]
        words += [", ", *_coordinate(name, label, near, write, False)]
    blocks: list[Block] = [Sentence(words[1:], "at:")] if words else []
    if sentence.script:
        return blocks
    holding = "the hypotheses hold, but " if sentence.given else ""
    opening = f"There {holding}the claim" if names else "The claim"
    if not isinstance(claim := sentence.claim, Relation):
        return [*blocks, Sentence([f"{opening} is false."])]
    sides, rounding = [], ""
    for side in (claim.left, claim.right):
        value = evaluate(side, near.values)
        if variable_names([side]).isdisjoint(near.equations):
            sides.append(write.number(value))
        else:
            sides.append(_decimal(fmpq(0) if near.is_tiny(value) else value))
            rounding = f", to {DIGITS} digits"
    reading = [*sides[0], Token("mark", f" {claim.operator} "), *sides[1]]
    return [*blocks, Sentence([f"{opening} reads ", reading, f"{rounding}."])]
