import re

import pytest
from flint import fmpq
from render.test_latex import BEGIN, END, compiled, needs_pdflatex
from results.indexed import proofs_by_hand as by_hand

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.kernel.expression import ONE
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.normal import normal
from sosproofs.render.formulas import plain
from sosproofs.render.indexed.writer import IndexedWriter
from sosproofs.results.indexed.answers import IndexedRefutation, IndexedUndecided
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.syntax.indexed.reading import read_indexed

S = sos.AllSizes()
HOSTILE = "`\\input{x}$%`"


def statement(claim, *given):
    return read_indexed(claim, list(given))[0]


def refutation():
    general = statement("sum_{i,l}(A[i,l]) + U <= x_k", "l in 1..m", "U := sum(x_i^2)", "x_i >= 0")
    point = {f"x_{i}": fmpq(i == 5) for i in range(1, 6)}
    point |= {f"A_{i}_{j}": fmpq(i, j) for i in range(1, 6) for j in (1, 2)}
    return IndexedRefutation(general, {"m": 2, "n": 5}, {"k:n": 2}, point)


def hostile():
    return S.square(f"{HOSTILE}*x_i + y1_i").sum_over("i")


def test_a_proof_shows_its_sums_abbreviations_and_every_range():
    assert str(by_hand.dictionary()).splitlines() == [
        "proved: Σ_k v_k^2 <= sigma*U",
        "for all: m, n, r >= 1; i, j in 1..n; k in 1..m; t in 1..r",
        "given: Σ_k A[i,k]*A[j,k] + Σ_t B[i,t]*B[j,t] == sigma*[i==j] for all i, j",
        "where: v_k := Σ_i A[i,k]*u_i; U := Σ_i u_i^2",
        "proof: degree 4, no denominator",
        "    sigma*U - Σ_k v_k^2",
        "      = -Σ_{i,j} u_i*u_j*(Σ_k A[i,k]*A[j,k] + Σ_t B[i,t]*B[j,t] - sigma*[i==j])",
        "      + Σ_t (Σ_i B[i,t]*u_i)^2",
    ]
    assert "k fixed" in str(by_hand.largest_entry())


@pytest.mark.parametrize(
    "claim",
    [
        "(Σ_i a_i*b_i)^2 <= (Σ_i a_i^2)*(Σ_i b_i^2)",
        "Σ_i (a_i + b_i)^2 + 1 >= n*Σ_{i<j} a_i*a_j",
        "Σ_{i!=j} a_i^2*a_j >= 12*Σ_{i<j<k} a_i*a_j*a_k",
        "1/2*Σ_{i!=j} a_i^2*a_j >= Σ_{i,j,k} [i!=j]*a_i*a_j*b_k",
        "mean_i(a_i - mean_j(a_j))^2/n^2 >= 2/n - 1/2*(1/n) + (a_k + 1)/n",
        "(Σ_i a_i)*c >= (Σ_i a_i)/n - Σ_i a_i*Σ_j A[i,j]",
    ],
)
def test_a_claim_is_shown_as_it_was_typed(claim):
    general = statement(claim)
    assert plain(IndexedWriter(None, general).relation(general.claim)) == claim


@pytest.mark.parametrize(
    "make",
    [
        by_hand.cauchy_schwarz,
        by_hand.largest_entry,
        lambda: (S.square("[i!=j]*x_i") * S.square("1/n")).sum_over("i, j, k"),
        lambda: (
            S.assume("w_i >= 0")
            .sum_over("i")
            .substitute({"w_i": S.square("x_i - 1")})
            .restate("sum(x_i^2) + n >= 2*sum(x_i)")
        ),
        lambda: by_hand.holder(4, 3),
        lambda: (
            S.assume("w_i >= 0") * S.gram(["a_i", "1/n", "b_i"], [[2, 1, 0], [1, 2, 1], [0, 1, 3]])
        ).sum_over("i"),
        lambda: S.square("2*[i!=j]*x_i - 4*[i!=j]*x_j").sum_over("i, j") * S.assume("sum(x_i) >= 1"),
    ],
)
def test_a_printed_identity_is_true(make):
    printed = " ".join(line.strip() for line in str(make()).splitlines() if line.startswith("    "))
    identity = statement(printed.replace(" = ", " == ")).claim
    assert identity.left is not identity.right and not normal(identity.polynomial)


def test_an_index_of_another_range_gets_another_letter():
    outline = by_hand.lemma().with_ranges(k="i").outline()
    ranges = re.findall(r"(\w(?:, \w)*) in 1\.\.(\w)", outline)
    letters = [letter for listed, _ in ranges for letter in listed.split(", ")]
    assert len(letters) == len(set(letters)) and {size for _, size in ranges} == {"m", "n"}
    assert set(re.findall(r"Σ_(\w)", outline)) <= set(letters)


def test_a_sum_inside_a_square_goes_by_its_abbreviation():
    theorem = sos.AllSizes("U := sum(u_i^2)").square("sum(u_j^2) - 1").restate("U^2 + 1 >= 2*U")
    assert str(theorem).endswith("= (U - 1)^2")


def test_a_plain_variable_does_not_pass_for_an_entry():
    theorem = S.square("x_i").sum_over("i") + sos.square("x_j")
    assert "`x_j`" in str(theorem) and r"\ulcorner" in sos.to_latex(theorem)


def test_divisions_and_cases_are_explained():
    assert "by dividing [1] by n - 1, which is at least 1 by [2]" in str(by_hand.two_entries())
    assert "by dividing [1] by x_i, which is positive by hypothesis" in str(by_hand.strict())
    assert "nonnegative by [2]; where it is zero, by [3]" in str(by_hand.zeros())
    assert "by [1] if x_i >= 0, and otherwise by [2]" in by_hand.cases().outline()


def test_a_proof_by_contradiction_has_two_steps():
    general = statement("sum(x_i) >= 0", "sum(x_i)^2 <= 0")
    goal, square = general.claim.polynomial, general.given[0].relation.polynomial
    below = rules.divide_zeros(rules.hypothesis(square), rules.hypothesis(-goal), rules.equality(-goal, -ONE))
    shown = str(IndexedTheorem(general, [rules.split(goal, rules.hypothesis(goal), below)]))
    assert shown.splitlines()[-4::2] == ["[1] -(Σ_i x_i)^2 >= 0 (degree 2)", "[2] Σ_i x_i >= 0 (degree 2)"]
    assert "by contradiction" in shown


def test_a_long_proof_is_abridged_in_text_and_whole_in_latex():
    theorem = by_hand.holder(4, 32)
    assert len(str(theorem)) < 3000 and "steps, those nearest the conclusion" in str(theorem)
    assert r"\cdots" not in sos.to_latex(theorem)


def test_a_counterexample_shows_its_arrays():
    assert str(refutation()).splitlines()[-2:] == [
        "at: m = 2, n = 5, k = 2, A = [[1, 1/2], [2, 1], [3, 3/2], [4, 2], [5, 5/2]], x = [0 (4 times), 1]",
        "There U = 1 and the hypotheses hold, but the claim reads 47/2 <= 0.",
    ]


def test_the_commands_show_sums(tmp_path, capsys):
    by_hand.cauchy_schwarz().save(path := str(tmp_path / "proof.json"))
    assert main(["check", path]) == main(["export", path, "--to", "latex", "--fragment"]) == 0
    verdict, fragment = capsys.readouterr().out.split("\n", 1)
    assert verdict.endswith("(Σ_i a_i^2)*(Σ_i b_i^2), for all n >= 1; i in 1..n") and r"\sum_{i}" in fragment


@needs_pdflatex
def test_documents_fragments_and_notebook_output_compile(tmp_path):
    results = [make() for make in by_hand.PROOFS] + [by_hand.holder(4, 12), refutation(), hostile()]
    results.append(IndexedUndecided(statement("sum_{α,ℓ}(A[α,ℓ]) >= 0"), "Out of time."))
    documents = [sos.to_latex(result).removesuffix(END + "\n").partition(BEGIN) for result in results]
    body = "".join(text for *_, text in documents) + "".join(sos.to_latex(r, fragment=True) for r in results)
    assert "Overfull" not in compiled(documents[0][0] + BEGIN + body + END, tmp_path)
    cells = "\n\n".join(result._repr_latex_() for result in results)
    assert r"\input" not in body + cells
    compiled(documents[0][0] + BEGIN + cells + END, tmp_path)


def test_the_other_indices_are_counted_only_where_those_left_out_differ():
    S = sos.AllSizes()
    others = S.evident("sum_k([k!=i]*[k!=j])")
    assert "= (n - 2)*Σ_{i,j} (x_i - x_j)^2" in str((others * S.square("x_i - x_j")).sum_over("i", "j"))
    assert "n - 2" not in str((others * S.square("x_i + x_j")).sum_over("i", "j"))
