from math import prod

import pytest
import sympy
from render import samples

import sosproofs as sos

x, y = sympy.symbols("x y")


def quotient(name):
    """name ≥ 0, by dividing by 1 + y²."""
    return (sos.assume(name) * (sos.square(y) + 1)).divide(sos.square(y).restate(y**2 + 1 >= 1), name)


def divided_twice():
    return (quotient("x") * quotient("z") + quotient("x") + sos.square("z")).substitute(x="x - z^2")


def cut_in_a_denominator():
    multiple = sos.assume("z") * (sos.assume(x) + 1)
    return multiple.divide(sos.assume(x).restate(x + 1 >= 1), "z").using(quotient("x"))


def two_gram_matrices():
    first, second = sos.gram([x, 1], [[2, 1], [1, 1]]), sos.gram([x + y, y], [[1, -1], [-1, 3]])
    return first * second * sos.square(y) * sos.assume("x <= 1") + sos.assume("y == 2", times=-x) * first


def lemma():
    return sos.lemmas.moment_bounds([[1, 0, 1], [0, 1, 1]], 4, "1/10").upper


def searched():
    return sos.prove("x^3 + y^3 + z^3 >= 3x*y*z", given="x, y, z >= 0", timeout=300)


BUILT = [divided_twice, cut_in_a_denominator, two_gram_matrices, lemma, searched]


@pytest.mark.parametrize("make", [*samples.WITHOUT_DIVISION, *samples.WITH_DIVISION, *BUILT])
def test_terms_multipliers_and_gram_matrices_each_add_up_to_the_claim(make):
    theorem = make()
    ring, *_ = sympy.ring(sympy.symbols("x y z a b x1:4 u_1:3"), sympy.QQ)

    def total(parts):
        return sum(map(ring, parts), ring.zero)

    terms, target = theorem.terms(), ring(theorem.denominator * theorem.polynomial)
    assert total(term.expression for term in terms) == target
    assert total(key * multiplier for key, multiplier in theorem.multipliers().items()) == target
    zeros = {r.lhs - r.rhs for r in theorem.given if isinstance(r, sympy.Eq)}
    signs = {r.gts - r.lts for r in theorem.given if not isinstance(r, sympy.Eq)}
    for term in terms:
        assert term.weight > 0 and set(term.hypotheses) <= zeros | signs
        assert term.cofactor == 1 or zeros.intersection(term.hypotheses)
    forms = [term.expression for term in terms if zeros.intersection(term.hypotheses)]
    for hypotheses, basis, matrix in theorem.gram_matrices():
        forms.append(sos.gram(basis, matrix).polynomial * prod(hypotheses))
    assert total(forms) == target
    assert theorem.uses_denominator or theorem.denominator == 1


def test_a_loaded_certificate_reads_as_it_was_written(tmp_path):
    samples.disc().save(tmp_path / "disc.json")
    theorem, half = sos.check(tmp_path / "disc.json"), sympy.S(1) / 2
    assert theorem.multipliers() == {1: (x - y) ** 2 / 2, 1 - x**2 - y**2: half}
    assert theorem.gram_matrices()[0] == ((), (x, y), sympy.Matrix([[1, -1], [-1, 1]]) / 2)
    assert samples.positive_denominator().denominator == x**2 + y**2 + 1


def test_terms_use_the_callers_symbols():
    t = sympy.Symbol("t", positive=True)
    ((_, base, hypotheses, _),) = (sos.square(t - 1) * sos.assume(t)).terms()
    assert (base, hypotheses) == (t - 1, (t,))


@pytest.mark.parametrize("ask", [sos.Theorem.terms, sos.Theorem.gram_matrices, lambda t: t.denominator])
def test_a_proof_by_cases_has_no_single_identity(ask):
    with pytest.raises(ValueError, match="by cases or by contradiction"):
        ask(samples.wider("triangle"))


def test_too_many_terms_are_refused():
    first, second = (sum(sos.square(sos.polynomial(v) - i) for i in range(400)) for v in "xy")
    with pytest.raises(sos.TooLarge, match="100,000 terms"):
        (first * second).terms()
