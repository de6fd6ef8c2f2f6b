import re
import shutil
import subprocess

import pytest
from flint import fmpq
from kernel.sentences import POINTS, PROOFS, sentence
from render import samples

import sosproofs as sos
from sosproofs.checker.derivations import steps_of
from sosproofs.checker.formula_files import RULES
from sosproofs.kernel import rules
from sosproofs.results.sentences import refutation, theorem

needs_lean = pytest.mark.skipif(not shutil.which("lean"), reason="lean is not on PATH")
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}


def run_lean(source, folder):
    """Lean's verdict, and the axioms behind each exported theorem. A failed proof rests on `sorryAx`."""
    (folder / "Export.lean").write_text(source, encoding="utf-8")
    command = ["lean", "--threads=1", "--memory=3000", "-DElab.async=false", "Export.lean"]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", timeout=200)
    found = re.findall(r"'([\w.]+)' depends on axioms: \[(.*?)\]", run.stdout, re.DOTALL)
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


def by_hand(name):
    return theorem(*PROOFS[name]())


def accepted():
    """The first six are applied in `USES`."""
    results = [samples.disc(), samples.strict(), samples.refuted()]
    results += [by_hand("reciprocal"), by_hand("root"), samples.wider("logic")]
    skipped = (samples.disc, samples.strict, samples.dense)
    results += [make() for make in samples.WITHOUT_DIVISION + samples.WITH_DIVISION if make not in skipped]
    results.append(samples.theorem("-x^2 <= y^2", rules.add([samples.square("x"), samples.square("y")])))
    results += [on_the_simplex(), constants(), samples.opaque(2, 16)]
    results += [samples.named([*samples.AWKWARD_NAMES, "SoS", "_root_", "Nat", "List", "claim", "u", "v1"])]
    results += [sos.Refutation(samples.statement("0 >= 1"), {}), sos.lemmas.monomial([2, 1])]
    results += [by_hand(name) for name in ("symmetric", "boxed")]
    point = {"x": fmpq(2), "y": fmpq(4)}
    stated = sentence("1/x + sqrt(y)/(x - 3) > 5 or (x > 0 -> x == 1)", "y != 0")
    return [*results, refutation(stated, point)]


USES = """
example (x y : Rat) (h : x^2 + y^2 ≤ 1) : x*y ≤ 1/2 := claim_1 x y h
example (a b : Rat) (p : a > 0) (q : 0 < 1/3*b) (r : a < 7) : a^3 + b^3 ≥ a*b*(a + b) := claim_2 a b p q r
example : ∃ x y : Rat, x^2 + y^2 ≤ 1 ∧ x > 0 ∧ 3*x = -4*y + 5 - 1/10 ∧ ¬ x*y ≤ 1/3 := counterexample_3
example (x : Rat) (h : x ≠ 0) : 1/x^2 > 0 := claim_4 x h
example (x r : Rat) (h : r ≥ 0 ∧ r^2 = x) (d : x ≥ 0) : r ≥ 0 := claim_5 x r h d
example (a b : Rat) : a*b > 0 → a + b ≠ 0 ∧ ¬(a = 0 ∨ b = 0) := claim_6 a b
"""
# A result, the word that opens the part of the file to alter, and the alteration.
CHANGES = [
    (samples.disc, "namespace", "(weigh 1 2 h", "(weigh 1 3 h"),
    (samples.am_gm, "namespace", "(mul (nat 2) (pow", "(mul (nat 3) (pow"),
    (samples.factored, "namespace", "[.ofNat 4, .negSucc 1,", "[.ofNat 4, .negSucc 2,"),
    (samples.refuted, "namespace", "(div (nat 7) 10)]", "(div (nat 6) 10)]"),
    (samples.circle, "theorem", "≥ 1 / 2", "≥ 2 / 3"),
    (lambda: by_hand("strict"), "theorem", ": x ^ 2 + 1 > 0 :=", ": x ^ 2 - 1 > 0 :="),
    (lambda: by_hand("cancelling"), "theorem", "(h1 : x > 0)", "(h1 : x ≥ 0)"),
    (lambda: by_hand("reciprocal"), "theorem", "(h1 : x ≠ 0)", "(h1 : x ≠ 1)"),
]


def altered(source, old, new):
    assert source.count(old) == 1
    return source.replace(old, new)


def test_the_results_for_lean_use_every_rule():
    facts = (result.fact for result in accepted() if result)
    assert {step.rule for fact in facts for step in steps_of(fact)} == RULES.keys()


@needs_lean
def test_lean_accepts_every_rule_and_rejects_altered_proofs(tmp_path):
    """One file, since Lean spends most of its time on the prelude."""
    results = accepted()
    source = sos.to_lean([*results, *(make() for make, *_ in CHANGES)])
    for number, (_, opening, old, new) in enumerate(CHANGES, len(results) + 1):
        part = re.search(rf"^{opening} (claim|counterexample)_{number}\b.*?\n\n", source, re.M | re.S)
        source = altered(source, part[0], altered(part[0], old, new))
    run, axioms = run_lean(source + USES, tmp_path)
    last_error = max(map(int, re.findall(r"Export.lean:(\d+):\d+: error", run.stdout)))
    assert last_error <= source.count("\n") and "warning" not in run.stdout, run.stdout[-3000:] + run.stderr
    verdicts = [used <= STANDARD_AXIOMS for used in axioms.values()]
    assert verdicts == [True] * len(results) + [False] * len(CHANGES), run.stdout[:3000]


@needs_lean
def test_small_proofs_take_forty_lines_and_fail_when_altered(tmp_path):
    makers = [samples.am_gm, samples.disc, samples.circle, samples.strict, samples.positive_denominator]
    results = [*(make() for make in makers), constants(), samples.named(["R", "SoS", "h1", "a b", "n"])]
    results.append(sos.assume("x*y == 1", times="-z") * sos.assume("z <= 1/3") + sos.assume("x*y >= 0"))
    sources = [sos.to_lean(result) for result in results]
    assert max(len(source.splitlines()) for source in sources) <= 40
    spoilt = [
        altered(sources[0], "≥ 4 * x", "≥ 5 * x"),
        altered(sources[1], "y ^ 2 ≤ 1)", "y ^ 2 ≤ 2)"),
        altered(sources[2], "y ^ 2 = 1)", "y ^ 2 ≤ 1)"),
    ]
    sources[1] += "example (x y : Rat) (h : x^2 + y^2 ≤ 1) : x*y ≤ 1/2 := claim x y h\n"
    whole = "".join(f"namespace N{i}\n{source}end N{i}\n" for i, source in enumerate(sources + spoilt))
    run, axioms = run_lean(whole, tmp_path)
    verdicts = [used <= STANDARD_AXIOMS for used in axioms.values()]
    assert verdicts == [True] * len(sources) + [False] * len(spoilt), run.stdout[:3000]
    assert len(re.findall(r"Export.lean:\d+:\d+: (?:error|warning)", run.stdout)) == len(spoilt)


@pytest.mark.parametrize("make", [samples.dense, samples.continuity, samples.cases, samples.substituted])
def test_long_identities_and_vanishing_denominators_replay_their_steps(make):
    assert "inductive Term" in sos.to_lean(make())


def test_a_certificate_that_is_too_long_is_refused(monkeypatch):
    monkeypatch.setattr("sosproofs.render.lean.exports.MAX_CERTIFICATE_CHARACTERS", 1000)
    with pytest.raises(sos.TooLarge, match="1,000 characters"):
        sos.to_lean(samples.dense())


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
        (too_much_to_expand, "memory"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(make, reason):
    with pytest.raises(ValueError, match=reason):
        sos.to_lean(make())
