import pytest
from render.indexed.test_indexed_display import refutation
from render.test_lean import STANDARD_AXIOMS, altered, needs_lean, run_lean
from results.indexed import proofs_by_hand as by_hand

import sosproofs as sos

S = sos.AllSizes()


def two_fixed_indices():
    """The identity holds only because the bracket equates them."""
    return S.square("[k==l]*x_k + [k!=l]*y_l").restate("[k==l]*x_l^2 + [k!=l]*y_l^2 >= 0")


def awkward():
    """Names that mean something in Lean or in the proof, two ranges, and abbreviations."""
    steps = sos.AllSizes("k in 1..m", "p := sum(Fin_i)", "h1_k := -sum_i(`add`_i)*v_k", "`∑` := p")
    sign = steps.assume("-x_i^2 >= -`fun`") + steps.square("x_i") + steps.square("h1_k + `∑`").sum_over("k")
    return sign.restate("sum((h1_k + `∑`)^2) + `fun` >= 0")


def captured():
    """The image has a free i, and the lemma sums over i."""
    lemma = (S.assume("w_i >= 0") * S.square("c - a_i")).sum_over("i")
    return lemma.substitute({"c": "z_i", "w_i": S.square("a_i - mean(a_j)")})


ACCEPTED = [
    by_hand.cauchy_schwarz,
    by_hand.two_entries,
    by_hand.strict,
    by_hand.zeros,
    by_hand.cases,
    by_hand.equality,
    by_hand.lemma,
    two_fixed_indices,
    awkward,
    captured,
]
USES = """
example (a b : Fin 3 → Rat) :
    (List.ofFn fun i => a i * b i).sum ^ 2
      ≤ (List.ofFn fun i => a i ^ 2).sum * (List.ofFn fun i => b i ^ 2).sum :=
  claim_1 3 (by decide) a b
"""
# A result, the word that opens the part of the file to alter, and the alteration.
CHANGES = [
    (by_hand.cauchy_schwarz, "namespace", "(weigh 1 2 ", "(weigh 1 3 "),
    (by_hand.largest_entry, "theorem", "x i ≤ x k", "x k ≤ x i"),
    (two_fixed_indices, "namespace", "[(0, 1, 0)]", "[]"),
]


@needs_lean
def test_lean_accepts_the_exports_and_rejects_altered_ones(tmp_path):
    source = str(sos.to_lean([make() for make in [*ACCEPTED, *(change[0] for change in CHANGES)]]))
    for number, (_, word, old, new) in enumerate(CHANGES, len(ACCEPTED) + 1):
        start = source.index(f"{word} claim_{number}")
        end = source.index(f"end claim_{number}" if word == "namespace" else "#print", start)
        source = source[:start] + altered(source[start:end], old, new) + source[end:]
    assert "sorry" not in source and "native_decide" not in source
    run, axioms = run_lean(source + USES, tmp_path)
    verdicts = [used <= STANDARD_AXIOMS for used in axioms.values()]
    assert verdicts == [True] * len(ACCEPTED) + [False] * len(CHANGES), run.stdout
    assert run.stdout.count(": error") == len(CHANGES), run.stdout


def test_the_theorem_is_the_users_own_claim():
    steps = sos.AllSizes("U := sum(u_i^2)", "fix k")
    source = sos.to_lean(steps.assume("u_i^2 <= u_k^2").sum_over("i").restate("U <= n*u_k^2"))
    assert source[source.index("theorem claim") :].partition(" :=")[0].splitlines()[1:] == [
        "    (n : Nat) (size1 : n ≥ 1)",
        "    (u : Fin n → R)",
        "    (k : Fin n)",
        "    (U : R) (d1 : U = ∑ i : Fin n, u i ^ 2)",
        "    (h1 : ∀ i : Fin n, u i ^ 2 ≤ u k ^ 2)",
        "    : U ≤ (n : R) * u k ^ 2",
    ]


def doubled():
    theorem = S.square("x_i").sum_over("i")
    for _ in range(20):
        theorem = (theorem * theorem.restate("0 <= sum(x_i^2)") ** 0 + theorem) / 2
        theorem = theorem.restate("sum(x_i^2) >= 0")
    return theorem


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (by_hand.dictionary, "A has 2 indices"),
        (refutation, "only theorems"),
        (doubled, "passes the limit"),
        (lambda: S.square("(x_i + y_i + z_i + 1)^8").sum_over("i"), "operations"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(make, reason):
    with pytest.raises(ValueError, match=f"cannot be exported to Lean.*{reason}"):
        sos.to_lean(make())
