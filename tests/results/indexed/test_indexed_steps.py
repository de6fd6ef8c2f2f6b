"""Steps for all sizes that read as on paper: chains, working modulo equalities, and ordinary theorems."""

import pytest

import sosproofs as sos

S = sos.AllSizes("k in 1..m", "U := sum(u_i^2)")
ZERO = 0 * S.square("1")


def replayed(theorem, **indices):
    sizes = dict.fromkeys(theorem.general.sizes, 2)
    return sos.check(sos.check(theorem).at(**sizes, **indices))


@pytest.mark.parametrize(
    ("claim", "modulo", "degree"),
    [
        ("t*U^5 == t", "U == 1", 11),
        ("sum(w_i^3*x_i)*mean(w_i) == sum(w_i*x_i)/2", ["w_i^2 == w_i", "mean(w_i) == 1/2"], 5),
        ("sum(x_i*w_i)^2 == sum(y_i*w_i)^2", "w_i*(x_i - y_i) == 0", 4),
        ("sum_k(sum_i(A[i,k]*u_i)^2) == U", "sum_k(A[i,k]*A[j,k]) == [i==j]", 4),
        ("sum_{i,j}(M[i,j]*u_i*u_j) == 0", "M[i,j] == -M[j,i]", 3),
        ("sum(x_i^2) == n*c^2", "x_i == c", 2),
    ],
)
def test_summed_multiples_of_equalities_are_found(claim, modulo, degree):
    theorem = ZERO.restate(claim, modulo=modulo)
    assert theorem.degree == degree and replayed(theorem)
    assert len(theorem.given) == (1 if isinstance(modulo, str) else len(modulo))


def test_modulo_keeps_free_indices_and_repeats_no_hypothesis():
    bit = S.square("1 - w_i").restate("w_i <= 1", modulo="w_i^2 == w_i")
    total = bit.sum_over("i").restate("sum(w_i^3) <= n", modulo="w_j^2 - w_j == 0")
    assert replayed(bit, i=2) and replayed(total) and total.given == bit.given


def test_a_multiplier_may_hold_a_bracket():
    theorem = ZERO.restate("[i==j]*x_i*x_j == [i==j]*x_i", modulo="x_i^2 == x_i")
    assert replayed(theorem, i=1, j=1)


def test_modulo_refuses_what_does_not_follow():
    with pytest.raises(sos.InvalidProof, match="no multiples"):
        ZERO.restate("sum(w_i*x_i) >= 0", modulo=["sum(w_i) == 0", "mean(x_i) == 1"])
    with pytest.raises(sos.InvalidProof, match="no multiples"):
        ZERO.restate("sum(x_i) >= 0", modulo=["fix j", "x_j == 0"])
    with pytest.raises(ValueError, match="takes equalities"):
        ZERO.restate("U >= 1", modulo="U >= 1")


def test_a_chain_joins_ordinary_links_equalities_and_either_direction():
    links = sos.assume("a <= b"), S.assume("U >= b"), S.assume("sum(u_j^2) == sum(v_k)")
    theorem = sos.chain(*links)
    assert theorem.claim == "a <= sum_{k}(v[k])" and len(theorem.given) == 3 and replayed(theorem)
    assert sos.chain(links[2], S.assume("sum(v_k) == c")).claim == "sum_{j}(u[j]^2) == c"
    assert sos.chain(links[1], links[0]).claim == "U >= a"
    with pytest.raises(sos.InvalidProof, match="link 2 of the chain, U <= c, does not go on"):
        sos.chain(links[0], S.assume("U <= c"))


def test_an_ordinary_theorem_may_stand_on_the_left():
    norm = S.evident("U")
    for plain in sos.square("t"), sos.square("t") + 0 * sos.square("t"), sos.square("t") * sos.square(1):
        assert replayed((plain + norm).restate("t^2 + U >= 0"))
        assert replayed((plain * norm).restate("t^2*U >= 0"))
    cubes = sos.lemmas.power_monotonicity(3).substitute(f=norm, g=2)
    assert (cubes.claim, cubes.given) == ("U^3 <= 8", ["U <= 2"])
    between = sos.chain(S.assume("a <= U"), S.assume("U <= b"))
    assert (sos.assume("a <= b") ** 3).using(between).given == between.given


def test_substituting_drops_true_numerical_hypotheses_and_stale_abbreviations():
    product = S.assume("c >= 0") * S.evident("U")
    assert product.substitute(c=2).given == [] and product.substitute(c=-2).given == ["-2 >= 0"]
    assert product.substitute({"u_i": "z_i"}).names == ("c", "z")


def test_evident_terms():
    assert replayed(S.evident("U^3/m + n*mean((x_i - 1)^2) + sum_{i!=j}(x_i^2*x_j^4) + 1"))
    assert replayed(S.evident("c^3*sum_{i,j}(w_i*w_j*(1 - w_j))", given=["c >= 0", "w_i >= 0", "w_i <= 1"]))
    for term in "sum(x_i^3)", "U - 1":
        with pytest.raises(ValueError, match="not evidently nonnegative"):
            S.evident(term)


def test_a_theorem_lends_its_notation():
    assert sos.AllSizes(S.evident("U + sum(v_k^2)")).square("U*v_k").general.sizes == ["m", "n"]


def test_a_square_root_is_renamed_with_its_radicand():
    theorem = sos.prove("sqrt(sum(x_i^2)) >= 0", timeout=60).substitute({"x_i": "y_i + 1"})
    assert theorem.general == sos.prove("sqrt(sum((y_i + 1)^2)) >= 0", timeout=60).general
    assert replayed(theorem)
