"""Substitution that reports the degree which the steps really reach.

The kernel's rule multiplies the whole degree by that of the highest image, which overcounts when the
images differ in degree. Making the substitution in each step instead lets the kernel count that step.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from sosproofs.kernel import expression, rules
from sosproofs.kernel.budget import metered
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, variable_names
from sosproofs.kernel.rules import Fact
from sosproofs.results.certificate.squares import steps_above
from sosproofs.results.steps.rewriting import expressions_in, repeated, rewritten, with_parts

Images = Mapping[str, Expr]


def substituted(fact: Fact, images: Images) -> Fact:
    """The fact with the images put in: by one step, unless many give a lower degree."""
    whole = rules.substitute(fact, images)
    if whole.degree <= whole.polynomial.degree or _is_uniform(fact, images):
        return whole
    # Past the work that checking any file is allowed, the rule's degree stands. It is still a bound.
    with suppress(InvalidProof, TooLarge, RecursionError), metered(0):
        return min(whole, in_each_step(fact, images), key=lambda other: other.degree)
    return whole


def _is_uniform(fact: Fact, images: Images) -> bool:
    """Whether every variable's image has the same positive degree, so that the rule counts exactly."""
    names = variable_names([fact.polynomial, *(assumed.polynomial for assumed in fact.polynomial_hypotheses)])
    stretch = max([1, *(image.degree for image in images.values())])
    return all((images[name].degree if name in images else 1) == stretch for name in names)


def stays_whole(fact: Fact) -> bool:
    """Continuity needs affine hypotheses and a point, and images may spoil both."""
    while fact.rule == "substitute":
        (fact,) = fact.premises
    return fact.rule == "divide-continuity"


def opened(substitution: Fact) -> Fact:
    """A step by the kernel's rule, as steps about its images."""
    return in_each_step(substitution.arguments["premise"], substitution.arguments["images"])


def in_each_step(conclusion: Fact, images: Images) -> Fact:
    """What the kernel's rule concludes, by the same steps about the images."""
    steps = steps_above([conclusion], lambda fact: stays_whole(fact) or fact.rule == "substitute")
    written = list(dict.fromkeys(part for fact in steps for part in expressions_in(fact)))
    parts: dict[Any, Any] = dict(zip(written, expression.substitute(written, images)))
    # Held opaque, the images leave each identity as small as it was.
    sums = [image for image in images.values() if image.depth > 1]
    for fact in steps:
        if stays_whole(fact):
            step = rules.substitute(fact, images)
        elif fact.rule == "substitute":
            step = in_each_step(opened(fact), images)
        elif fact.rule == "ring":
            given = with_parts(fact, parts)
            step = rewritten(given["premise"], given["polynomial"], [*given["opaque"], *sums])
        else:
            step = repeated(fact, parts)
        parts[fact] = rewritten(step, parts[fact.polynomial], sums)
    result: Fact = parts[conclusion]
    return result
