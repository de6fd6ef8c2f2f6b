"""The stages that lower quotients, roots, abs, min and max, each without the help of the general search."""

import json
from dataclasses import replace

import pytest

import sosproofs as sos
from sosproofs.kernel.definitions import Terms
from sosproofs.results.loading import check_document
from sosproofs.results.sentences import theorem
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.tasks import Running, resumed
from sosproofs.search.terms.stages import by_lowering
from sosproofs.syntax.reading import read_sentence

POSITIVE, NONNEGATIVE = "a, b, c > 0", "a, b, c >= 0"


def lowered(claim, given):
    """The theorem, with its domain conditions assumed, after a round trip through the checker."""
    sentence = read_sentence(claim, given, {})
    sentence = replace(sentence, assuming=sentence.conditions)
    terms, deadline = Terms(sentence.definitions), Deadline(120)
    fact = resumed(Running(by_lowering(sentence, sentence.premises, terms, deadline)), deadline, deadline)
    if fact is None:
        return None
    result = theorem(replace(sentence, definitions=terms.definitions), fact)
    check_document(json.loads(json.dumps(result.to_document())))
    return result


TRUE = {
    "denominators of known sign": ("cyc(a/(b + c)) >= 3/2", POSITIVE),
    "a negative denominator": ("x + 1/x <= -2", "x < 0"),
    "a denominator of unknown sign": ("(x^2 + 1)/x*x^3 >= x^2", ()),
    "a sign that takes a search": ("1/(3 - a*b) >= 1/3", ["a, b >= 0", "a + b == 2"]),
    "nested quotients": ("2/(1/a + 1/b) <= (a + b)/2", "a, b > 0"),
    "quotients in an equality": ("a*b >= 4", ["a, b > 0", "1/a + 1/b == 1"]),
    "an identity": ("1/a + 1/b == (a + b)/(a*b)", ()),
    "a chain": ("0 < a/(a + b) < 1", "a, b > 0"),
    "orderings": ("cyc(a^3/(b^2 + c^2)) >= (a + b + c)/2", POSITIVE),
    "orderings of a triangle's sides": (
        "cyc(a^4/(b + c - a)) >= cyc(a^3)",
        ["a + b > c", "b + c > a", "c + a > b"],
    ),
    "homogenising": ("cyc(1/(a^2 + 1)) >= 3/2", [POSITIVE, "a + b + c == 3"]),
    "a product that is 1": ("cyc(1/(a^3*(b + c))) >= 3/2", [POSITIVE, "a*b*c == 1"]),
    "degrees of two residues": ("cyc(a^2/b) >= 3", [POSITIVE, "cyc(a^5) == 3"]),
    "a parameter": ("cyc(a*b/(a^2 + k*a*b + b^2), a, b, c) <= 3/(k + 2)", [POSITIVE, "k > -2"]),
    "a variable that is a quotient": ("k^3 <= 1", "k*(a^2 + b^2 + 1) == 2*a*b"),
    "linear radicands": ("sqrt(a - 1) + sqrt(b - 1) <= sqrt(a*b)", "a, b >= 1"),
    "a root that vanishes at a zero": ("cyc(sqrt((a^2 + b^2)*(a^2 + c^2))) <= (a + b + c)^2", NONNEGATIVE),
    "one root": ("sqrt(a*b) <= (a + b)/2", "a, b >= 0"),
    "one root on the larger side": ("sqrt((a^2 + b^2)/2) >= (a + b)/2", ()),
    "a real cube root": ("a + b + c >= 3*cbrt(a*b*c)", NONNEGATIVE),
    "roots of monomials": ("cyc(sqrt(a*b)) <= a + b + c", NONNEGATIVE),
    "ordered roots": (
        "(sqrt(a) - sqrt(b))*(a^(1/4) - 2*b^(1/4)) + sqrt(a)*b^(1/4) >= b^(3/4)",
        "a >= b >= 0",
    ),
    "equal roots": ("sqrt(a + 1)*sqrt(4*b) == 2*sqrt(a*b + b)", "a, b >= 0"),
    "a nested root": ("sqrt(1 + sqrt(x)) >= 1", ()),
    "a constant in a denominator": ("1/(sqrt(2) - x) >= 1/2", "0 <= x <= 1"),
    "a constant": ("x^2 + 2 >= 2*sqrt(2)*x", ()),
    "a strict bound on a root": ("sqrt(x^2 + 1) > x", ()),
    "several roots, one of which may vanish": ("cyc(sqrt(a + b)) <= sqrt(6*(a + b + c))", NONNEGATIVE),
    "roots of half a degree": ("cyc((a^2 - b*c)*sqrt(b + c)) >= 0", NONNEGATIVE),
    "roots that are irrational at a zero, and vanish at the corners": (
        "cyc((a^2 - b*c)/sqrt(3a^2 + 2b*c)) >= 0",
        POSITIVE,
    ),
    "more roots than variables": (
        "cyc(sqrt(a + b - c)) <= cyc(sqrt(a))",
        ["a + b > c", "b + c > a", "c + a > b"],
    ),
    "a root that symmetry singles out": (
        "cyc(sqrt(2a^2 + b*c)) <= 2*sqrt(cyc(a^2)) + sqrt(cyc(a*b))",
        POSITIVE,
    ),
    "roots of quotients": ("cyc(sqrt(a/(a + b + c))) <= sqrt(3)", POSITIVE),
    "abs": ("abs(x + y) <= abs(x) + abs(y)", ()),
    "arguments whose order follows in two steps": (
        "max(sqrt(a), sqrt(b), sqrt(c))^2 >= (a + b + c)/3",
        NONNEGATIVE,
    ),
    "an argument that is given as zero": ("abs(x^5*y - y^4 + 1/x) <= 0", "x^5*y - y^4 + 1/x == 0"),
    "a repeated argument": ("max(x, y, x) >= x", ()),
    "a radicand that is zero": ("sqrt(x) <= 0", "x == 0"),
    "abs of a quotient": ("abs(x/y + y/x) >= 2", ()),
    "min and max": ("min(a, b, c)*max(a, b, c) <= max(a*b, b*c, c*a)", NONNEGATIVE),
}

FALSE = {
    "a denominator may be negative": ("x + 1/x >= 2", ()),
    "a bound past the minimum": ("cyc(a/(b + c)) >= 1.501", POSITIVE),
    "a strict bound that is attained": ("x + 1/x > 2", "x > 0"),
    "a perfect power may be negative": ("sqrt(x^2) == x", ()),
    "squaring loses a sign": ("-sqrt(x^2 + 1) >= x", ()),
    "an odd root may be negative": ("cbrt(x) >= 0", ()),
    "the other argument": ("max(x, y) <= x", ()),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_is_proved(name):
    assert lowered(*TRUE[name]).status == "proved"


@pytest.mark.parametrize("name", FALSE)
def test_a_false_claim_gets_no_proof(name):
    assert lowered(*FALSE[name]) is None


def test_imo_2001_problem_2_needs_no_assumption():
    result = sos.prove("cyc(a/sqrt(a^2 + 8b*c)) >= 1", given=POSITIVE, timeout=300)
    assert result.status == "proved"
    assert not result.assuming


def test_a_divisor_that_is_always_zero_defines_nothing():
    with pytest.raises(ValueError, match="defined nowhere"):
        sos.prove("x/(x*(x - x)) < x^2", ["x^4 < x"])
    assert sos.prove("x/x^4/(x*(x - x)) < x^2", ["x - x == x", "x^4 < x"]).vacuous


def test_the_case_of_a_zero_is_not_split_again():
    claim = "x*x == (1/2)^(1/3) -> max(x, 2)^(1/3) != max(x, 2) or x^(1/3) < x"
    assert lowered(claim, "x >= 1").status == "proved"
