import re
import shutil
import subprocess

import pytest
from flint import fmpq
from kernel.sentences import POINTS, PROOFS, sentence
from render import samples

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.results.sentences import refutation, theorem

needs_lean = pytest.mark.skipif(not shutil.which("lean"), reason="lean is not on PATH")
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
A = [[1, 0, 1], [0, 1, 1]]


def run_lean(source, folder):
    """Lean's verdict, and the axioms behind each exported theorem. A failed proof rests on `sorryAx`."""
    (folder / "Export.lean").write_text(source, encoding="utf-8")
    command = ["lean", "--threads=1", "--memory=3000", "Export.lean"]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=200)
    found = re.findall(r"'(\w+)' depends on axioms: \[(.*?)\]", run.stdout, re.DOTALL)
    return run, {name: set(re.split(r",\s*", axioms)) for name, axioms in found}


def on_the_simplex():
    """Continuity under an equality and an inequality, with the denominator x."""
    tight = rules.equality(samples.poly("x + y - 1"), samples.poly("-x"))
    multiple = rules.add([tight, rules.multiply([samples.assume("x"), samples.assume("y")])])
    point = {"x": fmpq(1), "y": fmpq(0)}
    fact = rules.divide_continuity(samples.poly("1 - x"), multiple, samples.assume("x"), point)
    return samples.theorem("x <= 1", fact, ["x + y == 1", "x > 0", "y >= 0"])


def too_much_to_expand():
    return samples.theorem("(x + y + z + 1)^40 >= 0", samples.square("(1 + z + y + x)^20"))


def constants():
    return samples.theorem("1/3 - 1 >= -2/3", rules.add([]), ["1 < 2"])


@needs_lean
def test_lean_accepts_every_rule_and_the_lemma_library(tmp_path):
    results = [samples.disc(), samples.strict(), samples.refuted()]
    skipped = (samples.disc, samples.strict, samples.dense)
    results += [make() for make in samples.WITHOUT_DIVISION + samples.WITH_DIVISION if make not in skipped]
    results.append(samples.theorem("-x^2 <= y^2", rules.add([samples.square("x"), samples.square("y")])))
    results += [on_the_simplex(), constants(), samples.opaque(8, 16), samples.chain(5)]
    results += [samples.named([*samples.AWKWARD_NAMES, "SoS", "_root_", "Nat", "List", "claim", "u", "v1"])]
    results += [sos.Refutation(samples.statement("0 >= 1"), {}), sos.lemmas.sigma_dictionary(A, 1)]
    results += [
        *sos.lemmas.moment_bounds(A, 4, "1/10"),
        sos.lemmas.monomial([2, 1]),
        sos.lemmas.holder(2, 4, 2),
    ]
    results += [sos.lemmas.correlation(A, 4, 8, "9/10")]
    uses = """
example (x y : Rat) (h : x^2 + y^2 ≤ 1) : x*y ≤ 1/2 := claim_1 x y h
example (a b : Rat) (p : a > 0) (q : 0 < 1/3*b) (r : a < 7) : a^3 + b^3 ≥ a*b*(a + b) := claim_2 a b p q r
example : ∃ x y : Rat, x^2 + y^2 ≤ 1 ∧ x > 0 ∧ 3*x = -4*y + 5 - 1/10 ∧ ¬ x*y ≤ 1/3 := counterexample_3
"""
    run, axioms = run_lean(sos.to_lean(results) + uses, tmp_path)
    assert run.returncode == 0 and "warning" not in run.stdout, run.stdout[:3000] + run.stderr
    assert len(axioms) == len(results)
    assert all(used <= STANDARD_AXIOMS for used in axioms.values())


@needs_lean
def test_lean_rejects_one_changed_number(tmp_path):
    changes = [
        (samples.disc, "(weigh 1 2 h", "(weigh 1 3 h"),
        (samples.am_gm, "(mul (nat 2) (pow", "(mul (nat 3) (pow"),
        (samples.factored, "[.ofNat 4, .negSucc 1,", "[.ofNat 4, .negSucc 2,"),
        (samples.circle, "≥ 1 / 2", "≥ 2 / 3"),
        (samples.refuted, "(div (nat 7) 10)]", "(div (nat 6) 10)]"),
    ]
    source = sos.to_lean([*(make() for make, *_ in changes), samples.vacuous()])
    for _, old, new in changes:
        assert source.count(old) == 1
        source = source.replace(old, new)
    run, axioms = run_lean(source, tmp_path)
    assert run.returncode == 1
    assert ["sorryAx" in used for used in axioms.values()] == [True] * len(changes) + [False]


def by_hand(name):
    return theorem(*PROOFS[name]())


@needs_lean
def test_lean_accepts_wider_statements_and_rejects_altered_ones(tmp_path):
    """One file, since Lean spends most of its time on the prelude."""
    results = [samples.wider("nesbitt"), by_hand("root"), samples.wider("logic")]
    results += [by_hand(name) for name in ("symmetric", "boxed")]
    point = {"x": fmpq(2), "y": fmpq(4)}
    results.append(refutation(sentence("1/x + sqrt(y)/(x - 3) > 5 or (x > 0 -> x == 1)", "y != 0"), point))
    changes = [
        (by_hand("strict"), ": x ^ 2 + 1 > 0 :=", ": x ^ 2 - 1 > 0 :="),
        (by_hand("cancelling"), "(h1 : x > 0)", "(h1 : x ≥ 0)"),
        (by_hand("reciprocal"), "(h1 : x ≠ 0)", "(h1 : x ≠ 1)"),
    ]
    source = sos.to_lean([*results, *(result for result, *_ in changes)])
    for _, old, new in changes:
        assert source.count(old) == 1
        source = source.replace(old, new)
    source += """
example (a b c : Rat) (p : a > 0) (q : b > 0) (r : c > 0) : a/(b + c) + b/(c + a) + c/(a + b) ≥ 3/2 :=
  claim_1 a b c p q r
example (x r : Rat) (h : r ≥ 0 ∧ r^2 = x) (d : x ≥ 0) : r ≥ 0 := claim_2 x r h d
example (a b : Rat) : a*b > 0 → a + b ≠ 0 ∧ ¬(a = 0 ∨ b = 0) := claim_3 a b
"""
    run, axioms = run_lean(source, tmp_path)
    assert run.stdout.count("error") == len(changes), run.stdout[:3000]
    assert [used <= STANDARD_AXIOMS for used in axioms.values()] == [True] * len(results) + [False] * 3


def test_a_root_that_may_be_undefined_does_not_narrow_the_statement():
    assert "(x < 0 ∨ (r1 ≥ 0 ∧ r1 ^ 2 = x)) ∧" in sos.to_lean(refutation(*POINTS["rational"]))


def test_the_file_ends_with_the_statement_as_written():
    source = sos.to_lean(samples.strict())
    assert not re.search(r"\b(sorry|native_decide|axiom|import)\b", source)
    statement = " ".join(source.partition("theorem claim ")[2].split())
    assert (
        "(a b : R) (h1 : a > 0) (h2 : 0 < 1 / 3 * b) (h3 : a < 7) : a ^ 3 + b ^ 3 ≥ a * b * (a + b) :="
        in statement
    )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (samples.no_proof, "no proof of some degree"),
        (samples.undecided, "undecided"),
        (lambda: "proof.json", "a str is not a result"),
        (list, "no result"),
        (lambda: by_hand("triangle"), "statement uses abs"),
        (lambda: by_hand("auxiliary"), "proof uses a root of index 5"),
        (lambda: by_hand("by_zero"), "equal arguments"),
        (lambda: refutation(*POINTS["algebraic"]), "irrational"),
        (lambda: sos.lemmas.holder(40, 4, 4), "characters"),
        (too_much_to_expand, "memory"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(make, reason):
    with pytest.raises(ValueError, match=reason):
        sos.to_lean(make())
