import random
import re

import pytest
import z3
from checker.smtlib_values import truths, z3_truths
from flint import fmpq

from sosproofs.checker.grammar import MAX_CHARACTERS
from sosproofs.checker.smtlib import read_script
from sosproofs.kernel.budget import metered
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.formulas import FALSE

HEAD = "(declare-const x Real)(declare-fun |y| () Real)(declare-const p Bool)(declare-fun q () Bool)\n"
FUNCTIONS = """(define-fun h () Real (* 0.5 x))
(define-fun f ((y Real) (b Bool)) Real (ite b (- y x) h))
(define-fun g ((x Real)) Bool (< (f x q) y))"""
LEAVES = {"R": ["x", "y", "|x|", "h", "0", "1", "2.50", "-1"], "B": ["p", "q", "true", "false"]}
SHAPES = {
    "R": "(+ R R R);(+ R);(- R);(- R R R);(* R R);(/ R R);(/ R R R);(ite B R R);(f R B);"
    "(let ((x R) (y R)) R)",
    "B": "(and B B);(or B B B);(or B);(not B);(=> B B B);(xor B B B);(= B B B);(distinct B B);"
    "(ite B B B);(< R R R);(<= R R);(> R R);(>= R R R);(= R R R);(distinct R R R);(g R);"
    "(let ((p B) (x R)) B)",
}


def read(text):
    return read_script(text, Terms())


def random_term(rng, sort, depth):
    if not depth:
        return rng.choice(LEAVES[sort])
    shape = rng.choice(SHAPES[sort].split(";"))
    return re.sub("[RB]", lambda match: random_term(rng, match[0], rng.randrange(depth)), shape)


def agrees_with_z3(text, rng, points):
    sentence, assertions = read(text), z3.parse_smt2_string(text)
    for _ in range(points):
        values = {name: fmpq(rng.randint(-2, 2), 2) for name in "xy"} | {
            name: rng.random() < 0.5 for name in "pq"
        }
        assert truths(sentence, values) == z3_truths(assertions, values), values


@pytest.mark.parametrize("seed", range(4))
def test_random_assertions_have_the_truth_that_z3_gives_them(seed):
    rng = random.Random(seed)
    assertions = [f"(assert {random_term(rng, 'B', 4)})" for _ in range(40)]
    assertions += [f"(assert (<= {random_term(rng, 'R', 2)} 0.25))" for _ in range(20)]
    agrees_with_z3(HEAD + FUNCTIONS + "".join(assertions), rng, 5)


@pytest.mark.parametrize(
    "term",
    [
        "(let ((x y) (y x)) (< x y))",
        "(and (let ((x 1)) (let ((x (+ x 1))) (= x 2))) (< x 0))",
        "(let ((x 5)) (< (f 0 true) 0))",
        "(=> p q false)",
        "(= (/ 0 0) 1)",
        "(= (/ x 0) (/ y 0))",
        "(or (! (< x 0) :named n) (and (not n) p))",
        "(< (ite p x y) (ite p y x) (ite q x y))",
        "(< " + "(- 1 (* 2 (+ y " * 150 + "x" + ")))" * 150 + " 0)",
        "(and p (or (< x y) (not " * 60 + "q" + ")))" * 60,
        "(xor" + " p q (< x 0)" * 41 + ")",
    ],
    ids=lambda term: term[:30],
)
def test_scopes_division_and_depth(term):
    agrees_with_z3(f"{HEAD}{FUNCTIONS}(assert {term})", random.Random(0), 6)


def test_a_script_as_solvers_and_people_write_it():
    text = """; a comment (\r(set-info :source |two\nlines; "|)(set-option :produce-models true)
    (set-info :notes "a ""quoted"" ) word")(set-logic QF_NRA)
    (declare-const |a b| Real)(declare-const |let| Bool)
    (declare-const |#1| Real)(declare-const |`\n| Real)(declare-const || Real)(declare-const |e\u0301| Real)
    (declare-const -1 Real)(assert (! (and |let| (< |a b| |#1| -1 010.0)) :note))
    (check-sat)(get-model)(exit)"""
    sentence = read(text)
    assert sentence.claim is FALSE and not sentence.conditions
    assert sentence.script == (text, ("a b", "|#1|", r"|\x60\n|", "||", r"|e\u0301|", "-1"), ("let",))
    assert [truths(sentence, {"a b": 0, "|#1|": 1, "let": 1, "-1": top}) for top in (9, 10)] == [
        [True],
        [False],
    ]
    assert read("(check-sat)").given == ()


def test_reading_again_with_the_terms_made_gives_the_same_sentence():
    text = HEAD + "(assert (< (/ x y) (ite p (/ 1 x) 2) (ite p (/ 1 x) 2)))"
    sentence = read(text)
    assert read_script(text, Terms(sentence.definitions)) == sentence
    assert sentence.names == {"x", "y", "p", "#ite1"}


def test_nested_conjunctions_and_sums_are_flat():
    nested, flat = (
        "(and p (and (< (+ (+ x 1) y) 0) (or p (or q (or p)))))",
        "(and p (< (+ x 1 y) 0) (or p q p))",
    )
    assert read(f"{HEAD}(assert {nested})").given == read(f"{HEAD}(assert {flat})").given


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("(set-logic QF_NIA)", "logic 'QF_NIA'"),
        ("(set-logic)", "expected (set-logic"),
        ("(push 1)", "command 'push'"),
        ("(check-sat-assuming (p))", "command 'check-sat-assuming'"),
        ("(check-sat p)", "expected (check-sat)"),
        ("(check-sat)(assert p)", "'assert' after check-sat"),
        ("(check-sat)(check-sat)", "'check-sat' after check-sat"),
        ("(exit)(assert p)", "'assert' after exit"),
        ("(declare-const n Int)", "sort 'Int'"),
        ("(declare-const n (_ BitVec 8))", "sort '_ BitVec 8'"),
        ("(declare-fun u (Real) Real)", "uninterpreted"),
        ("(declare-const x Real)", "'x' has a meaning"),
        ("(declare-const + Real)", "'+' has a meaning"),
        ("(declare-const 1 Real)", "expected a symbol but found '1'"),
        ("(define-fun u ((a Real)) Real a)(declare-const u Real)", "'u' has a meaning"),
        ("(define-fun x ((a Real)) Real a)", "'x' has a meaning"),
        ("(define-fun true () Bool false)", "'true' has a meaning"),
        ("(define-fun u ((a Real)) Real (u a))", "'u' is not a function"),
        ("(define-fun u ((a Real)) Real z)", "'z' is not a declared"),
        ("(define-fun u ((a Real)) Bool a)", "sort Bool but"),
        ("(define-fun u ((a Real)) Real a)(assert (< (u p) 0))", "sort Real but"),
        ("(define-fun u ((a Real)) Real a)(assert (< (u x x) 0))", "'u' cannot take 2"),
        ("(define-fun u ((a Bool)) Bool (! a :named n))", ":named is not supported"),
        ("(assert (! p :named q))", "'q' has a meaning"),
        ("(assert (! p))", "expected (! term"),
        ("(assert (! p q))", "expected (! term"),
        ("(assert (forall ((z Real)) p))", "'forall' is not a function"),
        ("(assert (< (sin x) 2))", "'sin' is not a function"),
        ("(assert ((_ divisible 2) x))", "'_' is not a function"),
        ("(assert (let ((not p)) (not p)))", "'not' is not a function"),
        ("(assert (|let| ((z p)) z))", "'let' is not a function"),
        ("(assert (let ((z p) (z q)) z))", "'z' is bound twice"),
        ("(assert (let ((z)) p))", "expected (name term)"),
        ("(assert (let z p))", "expected a list"),
        ("(assert (and (let ((z p)) z) z))", "'z' is not a declared"),
        ("(assert x)", "sort Bool but"),
        ("(assert (= x p))", "sort Bool but"),
        ("(assert (and p x))", "sort Bool but"),
        ("(assert (ite x p q))", "sort Bool but"),
        ("(assert (< p 0))", "sort Real but"),
        *((f"(assert ({name} x))", "cannot take 1") for name in ["<", "/", "=", "xor"]),
        ("(assert (not p q))", "cannot take 2"),
        ("(assert (ite p q))", "cannot take 2"),
        ("(assert (and p (and)))", "no arguments"),
        ("(assert p q)", "expected (assert term)"),
        ("(assert #b01)", "found '#b01'"),
        ("(assert (< 1e3 x))", "'1e3' is not SMT-LIB"),
        ("(assert (< 1,5 x))", "'1,5' is not SMT-LIB"),
        ("(assert |p)", "does not end"),
        ("(assert p))", "closes nothing"),
        ("(assert (not\n(not p)", "never closed"),
        ("(assert p", "never closed"),
        ("(assert\n(not (not p", "never closed"),
        ("(declare-const n Real)(define-fun u () Bool (! p :note :other :named n))", "'n' has a meaning"),
        ("assert p", "expected a command"),
    ],
)
def test_a_fault_is_named_with_its_line(text, complaint):
    with pytest.raises(InvalidProof, match=f"^line 4: .*{re.escape(complaint)}"):
        read(f"{HEAD}(set-info :source |a\r\nb|)\r{text}")


def test_a_function_that_is_never_called_adds_nothing():
    sentence = read(HEAD + "(define-fun u ((a Real)) Real (ite p (/ a x) y))(check-sat)")
    assert sentence.given == sentence.definitions == ()


def test_a_term_is_named_only_past_the_depth_for_its_sort():
    def hidden(opening, count, core):
        return read(f"{HEAD}(assert (= {core} {opening * count}{core}{')' * count}))").names - {"x", "p"}

    assert [hidden("(- 1 ", count, "x") for count in (99, 100)] == [set(), {"#let1"}]
    assert [hidden("(not ", count, "p") for count in (47, 51)] == [set(), {"#let1"}]


def test_an_overlong_script_names_the_limit():
    with pytest.raises(TooLarge, match="characters"):
        read(" " * (MAX_CHARACTERS + 1))


def test_an_empty_script_asks_nothing():
    with pytest.raises(InvalidProof, match="no assert"):
        read(HEAD)


def nested_lets(step, count):
    return f"(assert {f'(let ((p {step[0]}) (x {step[1]})) ' * count}(and p (< x 0)){')' * count})"


def nested_functions(count):
    steps = (f"(define-fun f{k + 1} ((a Real)) Real (- (f{k} a) (f{k} a) y))" for k in range(count))
    return f"(define-fun f0 ((a Real)) Real a){''.join(steps)}(assert (< (f{count} x) 0))"


@pytest.mark.parametrize(
    "script",
    [
        lambda n: f"(assert {'(and p ' * n}q{')' * n})",
        lambda n: f"(assert {'(not ' * n}q{')' * n})",
        lambda n: nested_lets(["(xor p (not p))", "(+ x x y)"], n),
        nested_functions,
    ],
)
def test_work_grows_as_the_text_does(script):
    def work(count):
        with metered(10**6) as meter:
            assert read(HEAD + script(count)).given
        return meter.spent

    assert work(1200) < 4.5 * work(300)


def test_a_term_of_huge_degree_or_value_names_the_limit():
    for start in ("x", "3"):
        with pytest.raises(TooLarge, match="limit"):
            read(f"{HEAD}(assert (let ((x {start})) {'(let ((x (* x x))) ' * 40}(< x 0){')' * 40}))")


def test_a_negative_number_cannot_be_declared_after_a_function_has_used_it():
    script = "(define-fun f ((y Real)) Real (+ y -1)) (declare-const -1 Real) (assert (> (f 0) 0))"
    with pytest.raises(InvalidProof, match="has a meaning already"):
        read_script(script, Terms())


def test_a_defined_constant_stands_for_its_term():
    defined = read(HEAD + "(define-const c Real (* 2 x))(assert (> c 1))")
    assert defined.given == read(HEAD + "(assert (> (* 2 x) 1))").given
