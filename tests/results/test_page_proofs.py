"""Steps that read as on paper: working modulo equalities, chains, discharged equalities, and ≼."""

import pickle

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from render import samples

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.results.steps.substitution import in_each_step

w, x, y, z = sympy.symbols("w x y z")


def checked(theorem):
    """The degree and hypotheses that the theorem's file has, which must be of format 1."""
    assert theorem.to_document()["format"] == 1
    loaded = pickle.loads(pickle.dumps(theorem))
    assert loaded.degree == theorem.degree
    return loaded.degree, loaded.given


@pytest.mark.parametrize("modulo", ["w^2 == w", [sympy.Eq(w, w**2)], w**2 - w, "w^2 - w", "2w = 2w^2"])
def test_restating_modulo_an_equality_assumes_it(modulo):
    degree, (equality,) = checked(sos.square("1 - w").restate("w <= 1", modulo=modulo))
    assert degree == 2 and set(sympy.solve(equality)) == {0, 1}


def test_an_equality_that_is_given_is_not_listed_again():
    theorem = sos.assume("w == w^2") + sos.square("w")
    assert checked(theorem.restate("w^5 >= 0", modulo="w^2 == w")) == (5, [sympy.Eq(w, w**2)])


def test_multipliers_are_found_where_division_leaves_a_remainder():
    theorem = sos.square(0).restate("x >= y", modulo=["x*y == 1", "y^2 == 1"])
    assert checked(theorem)[0] == 3


def test_modulo_holds_opaque_sums_unexpanded():
    S = sos.polynomial(" + ".join(f"v{i}" for i in range(40)))
    theorem = sos.square(S**20 - sos.polynomial("t")).restate(
        "t^2 + 1 >= 2t", opaque=S, modulo=sos.equal(S, 1)
    )
    assert checked(theorem)[0] == 40


@pytest.mark.parametrize(
    ("claim", "modulo", "message"),
    [
        ("2w <= 1", "w^2 == w", "leaves -w$"),
        ("w <= 1", "w^2 <= w", "modulo takes equalities"),
        ("w <= 1", ["x*w == 1", "x^2 == 2"], "no other multiples of degree up to"),
        ("w <= 1", "w^2 ==", "position"),
    ],
)
def test_what_does_not_follow_modulo_the_equalities_is_refused(claim, modulo, message):
    with pytest.raises(ValueError, match=message):
        sos.square("1 - w").restate(claim, modulo=modulo)


def test_a_chain_joins_links_however_they_are_written():
    first = sos.square("x - y").restate("2x*y <= x^2 + y^2")
    second, third = sos.assume("z + 1 >= y^2 + x*x"), sos.assume("1 + z <= 5")
    rising, falling = sos.chain(first, second, third), sos.chain([third, second, first])
    assert (str(rising.claim), str(falling.claim)) == ("2*x*y <= 5", "5 >= 2*x*y")
    assert checked(rising) == (2, second.given + third.given)
    assert sos.chain(first).claim == first.claim


def test_a_chain_does_not_expand_its_sides():
    a, b, c = (sos.polynomial(" + ".join(f"{v}{i}" for i in range(40))) ** 30 for v in "abc")
    assert checked(sos.chain(sos.assume(sos.at_most(a, b)), sos.assume(sos.at_least(c, b))))[0] == 30


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (["x <= y", "y <= z", "w <= z"], "link 3 of the chain"),
        (["x <= y", "z <= y"], "link 2"),
        ([], "at least one"),
    ],
)
def test_a_broken_chain_names_the_link(links, message):
    with pytest.raises(ValueError, match=message):
        sos.chain(*map(sos.assume, links))


@pytest.mark.parametrize(("times", "degree"), [("-3", 1), ("z^2 - 2z*w", 3), ("z - 1", 3)])
def test_two_inequalities_discharge_an_equality(times, degree):
    theorem = sos.assume("x == y", times=times).using(sos.assume("x <= y"), sos.assume("x >= y"))
    assert checked(theorem) == (degree, [x <= y, x >= y])


def test_a_proved_equality_discharges_one_inside_a_substitution():
    lemma = (sos.assume("a^4 == 1", times="b") + sos.assume("b >= 0")).substitute(a=x, b=y)
    theorem = lemma.using(sos.prove("x^4 == 1", given="x^2 == 1"), sos.assume("y >= 0"))
    assert checked(theorem) == (5, [sympy.Eq(x**2, 1), y >= 0])


def test_an_equality_proved_by_contradiction_says_what_to_do():
    with pytest.raises(sos.InvalidProof, match="prove >= and <= separately"):
        sos.assume("x == y").using(sos.prove("x == y", given=["x <= y", "y <= x"]))


def test_substitution_discharges_only_the_equalities_that_become_identities():
    theorem = sos.assume("x^2 + y^2 == 1", times="z") + sos.square("z")
    assert checked(theorem.substitute(x="3/5", y="4/5")) == (2, [])
    assert len(theorem.substitute(x=1, y=1).given) == 1


def test_a_substitution_counts_the_degree_of_each_step():
    schwarz = sos.lemmas.cauchy_schwarz(2)
    assert checked(schwarz.substitute(a_1="x^3")) == (8, [])
    assert checked(schwarz.substitute(a_1="x^3 + y").substitute(b_1="z^2"))[0] == 8
    # The terms of degree 12 cancel, but the proof has them.
    assert checked((sos.square("x^2") + sos.assume("x^4 <= y")).restate(y).substitute(x="t^3"))[0] == 12


IMAGES = st.sampled_from(["0", "2", "y", "-2x", "x*y", "x + 1", "y^2 - x"])


@settings(max_examples=40)
@given(
    st.sampled_from([samples.substituted, samples.circle, samples.factored, *samples.WITH_DIVISION]),
    IMAGES,
    IMAGES,
)
def test_substituting_in_each_step_concludes_what_the_rule_does(make, first, second):
    fact, images = make().fact, {"x": samples.poly(first), "y": samples.poly(second)}
    whole, stepwise = rules.substitute(fact, images), in_each_step(fact, images)
    assert stepwise.polynomial is whole.polynomial and stepwise.degree <= whole.degree
    assert stepwise.hypotheses.keys() <= whole.hypotheses.keys()


@pytest.mark.parametrize(
    "claim",
    ["2x*y ≼ x^2 + y^2", "x^2 + y^2 ⪰ 2x*y", r"2x y \preceq x^2 + y^2", r"x^2 + y^2 \succcurlyeq 2x y"],
)
def test_the_order_of_sums_of_squares_is_read(claim):
    assert sympy.expand(sos.square("x - y").restate(claim).polynomial - (x - y) ** 2) == 0


def test_that_order_is_never_claimed_of_a_proof_that_divides():
    with pytest.raises(sos.InvalidProof, match="without a denominator"):
        samples.positive_denominator().restate(f"0 ≼ {samples.MOTZKIN}")
    answer = sos.prove(f"0 ≼ {samples.MOTZKIN}", timeout=300)
    assert answer.status == "undecided" and "claim a sum of squares" in answer.reason
    assert sos.prove("0 ≼ x^2 - 2x + 1")


def test_each_link_of_a_chain_of_squares_is_held_to_squares():
    assert sos.check(sos.prove("0 ≼ x^2 ≼ 1", given="x^2 + y^2 == 1"))
    assert sos.prove("0 ≼ x^2 ≼ 1").status == "refuted"
    assert sos.prove(f"0 ≼ {samples.MOTZKIN} ≼ {samples.MOTZKIN} + 1", timeout=300).status == "undecided"
