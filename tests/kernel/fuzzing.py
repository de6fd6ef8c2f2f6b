"""What must hold for any bytes given to a parser or the file reader, and ways to vary those bytes.

Each attempt returns whether its input was accepted, and raises if a property fails.
"""

import copy
import json
import random
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

import pytest
from flint import fmpq

from sosproofs.checker.formula_files import RULES
from sosproofs.checker.formula_grammar import Printer
from sosproofs.checker.indexed.grammar import read_statement, statement_texts
from sosproofs.checker.smtlib import read_script
from sosproofs.exact.towers import completed
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.indexed.instances import Instance
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.statement import meaning
from sosproofs.results.loading import check, check_document
from sosproofs.syntax.indexed.reading import read_indexed
from sosproofs.syntax.parser import ParseError, parse_formula
from sosproofs.syntax.reading import read_sentence
from sosproofs.syntax.terms import Context

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILES = [path.read_bytes() for path in sorted(FIXTURES.glob("format1/*.json"))]
FORMULA_FILES = [path.read_bytes() for path in sorted(FIXTURES.glob("format2/*.json"))]
INDEXED_FILES = [path.read_bytes() for path in sorted(FIXTURES.glob("all-sizes/*.json"))]
# A claim, then what is given, parted by semicolons.
INDEXED_TEXTS = [
    "sum(a_i*b_i) <= sqrt(sum(a_i^2))*x_k/n; fix k; 0 <= x_i <= x_k",
    r"\frac{1}{m}\sum_{k=1}^m v_k^2 >= Σ_{i<j} u_iu_j; v_k := sum_i(A[i,k]*uᵢ)",
    "mean_{i,j}([i!=j]*A_{ij}) == y_t; t in 1..r; y_t > 0 for all t",
]
INDEXED_WORDS = [
    *"ijknmx_,[]{}()^*/<=1 ;Σ`'",
    "sum",
    "\\sum",
    "_i",
    "_{i,j}",
    "!=",
    ":=",
    " for all ",
    "fix ",
]
TEXTS = ["x^4 + y^4 + 1 >= 4x*y", "0 <= x_{1} < ½", "2(α − 0.1)² · [x + 1e-3] ≥ x**2/3", "`a b`^2^2 = -x[1]'"]
WORDS = [*"xye0129+-*/^()[]{}<>=.,_`' \n²⁻·≥½λх\u200b", "**", ">=", "1e", "999", "sin", " and ", "^9999"]
WORDS += ["!=", " or ", "not ", "->", "sqrt", "^(1/3)", "#"]
TEXTS += ["cyc(a/√(b + 2c)) > |x|^(-2/3)", "a, b > 0 -> not (min(a, 1/b) != cbrt(x) or true)"]
TEXTS += [r"$\sum_{cyc} \frac{a}{\sqrt[3]{b}} \geq \left|\alpha\right| \cdot \frac12$"]
WORDS += [*"|√$\\", "sqrt(", "max(x,", "/x", r"\frac", r"\sqrt", r"\le "]
SCRIPTS = [
    "(declare-const x Real)(assert (let ((y (/ 1.5 x))) (! (< (ite (> y 0) x (- y)) 2) :named n)))",
    "(declare-fun |p| () Bool)(define-fun f ((a Real)) Bool (= a 0 (* a a)))(assert (=> (xor p (f 1)) p));",
]
SCRIPT_WORDS = [*'() |";:\n\\#`é0.xp-', " x ", " p ", " (/ 1 0) ", " (not p) ", " distinct ", " let ", "()"]
VALUES = [
    None,
    True,
    0.5,
    -1,
    0,
    1,
    2,
    9999,
    2**70,
    [],
    {},
    "",
    "x",
    "0",
    "-1",
    "1/2",
    "1/0",
    "9" * 90,
    "#1",
    "root",
    "or",
    *RULES,
]
MAX_POINTS = 100


def attempt_text(data, _folder):
    text, context = data.decode(errors="replace"), Context(cycle="abc")
    with suppress(ValueError):
        read_sentence("x >= 0", text, {})
    try:
        formula = parse_formula(text, context)
    except ParseError as error:
        assert 1 <= error.position <= 3 * len(text) + 1
        return False
    except TooLarge as error:
        assert "limit" in str(error)
        return False
    with suppress(TooLarge):
        assert parse_formula(Printer(context.terms.definitions).formula(formula), context) == formula
    return True


def attempt_script(data, _folder):
    text = data.decode(errors="replace")
    try:
        sentence = read_script(text, Terms())
    except InvalidProof as error:
        assert str(error).startswith(("line ", "the script has no")) and "\n" not in str(error)
        return False
    except TooLarge as error:
        assert "limit" in str(error)
        return False
    assert read_script(text, Terms(sentence.definitions)) == sentence
    declared = {*sentence.script.reals, *sentence.script.booleans}
    assert all(name.startswith("#") for name in sentence.names - declared)
    return True


def attempt_indexed_text(data, _folder):
    claim, *given = data.decode(errors="replace").split(";")
    try:
        statement, _ = read_indexed(claim, given)
    except ValueError:
        return False
    texts = statement_texts(statement)
    again = read_statement(**texts)
    assert normal(again.claim.polynomial) == normal(statement.claim.polynomial)
    assert [meaning(each.assumed) for each in again.given] == [
        meaning(each.assumed) for each in statement.given
    ]
    return True


def _points(names):
    for values in islice(product([0, -1, 1, fmpq(1, 2)], repeat=len(names)), MAX_POINTS):
        yield dict(zip(names, values))


def _holds_when_written_out(statement):
    for size in 1, 2:
        instance = Instance(dict.fromkeys(statement.sizes, size))
        for values in instance.assignments(statement.free, {}):
            claim, given = instance.relation(statement.claim, values), instance.hypotheses(statement, values)
            for point in _points(instance.names(statement)):
                assert claim.holds_at(point) or not all(relation.holds_at(point) for relation in given)


def attempt_file(data, folder):
    path = folder / "attempt.json"
    path.write_bytes(data)
    try:
        result = check(path)
    except InvalidProof as error:
        assert len(str(error).encode().splitlines()) == 1
        # Any other ValueError is an accident that the reader happened to catch.
        cause = error.__context__
        is_meant = isinstance(cause, InvalidProof | TooLarge | ParseError | None)
        assert is_meant or "JSON" in str(error) or "claim" in str(error) or "look alike" in str(error)
        return False
    assert check_document(result.to_document()).status == result.status
    if result.kind == "all-sizes-proof":
        with suppress(TooLarge):
            _holds_when_written_out(result.general)
    elif result.kind == "proof" and hasattr(result, "sentence"):
        for point in _points(result.names):
            with suppress(TooLarge), pytest.raises(InvalidProof):
                completed(result.sentence, point)
    elif result.kind == "proof":
        statement = result.statement
        for point in _points(result.names):
            assert statement.claim.holds_at(point) or not all(r.holds_at(point) for r in statement.given)
    return True


def _spliced(text, rng, words=WORDS):
    start = rng.randint(0, len(text))
    return text[:start] + rng.choice([*words, ""]) + text[start + rng.choice([0, 0, 1, 2]) :]


def mutate_text(data, seed):
    return _spliced(data.decode(errors="replace"), random.Random(seed)).encode()


def mutate_script(data, seed):
    return _spliced(data.decode(errors="replace"), random.Random(seed), SCRIPT_WORDS).encode()


def mutate_indexed_text(data, seed):
    return _spliced(data.decode(errors="replace"), random.Random(seed), INDEXED_WORDS).encode()


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from _places(value[key])


def mutate_file(data, seed):
    rng = random.Random(seed)
    try:
        document = json.loads(data)
        places = list(_places(document))
        holder, key = rng.choice(places)
    except (ValueError, TypeError, IndexError, RecursionError):
        return rng.choice(FILES)
    old, choice = holder[key], rng.randrange(6)
    if choice == 0:
        del holder[key]
    elif choice == 1 and isinstance(holder, list):
        holder.insert(rng.randint(0, len(holder)), old)
    elif choice == 2:
        holder[key] = rng.choice(VALUES)
    elif choice == 3 and isinstance(old, str):
        holder[key] = _spliced(old, rng)
    else:
        holder[key] = copy.deepcopy(rng.choice([h[k] for h, k in places if type(h[k]) is type(old)]))
    return json.dumps(document, separators=(",", ":")).encode()


TARGETS = {
    "text": ([text.encode() for text in TEXTS], attempt_text, mutate_text),
    "smtlib": ([text.encode() for text in SCRIPTS], attempt_script, mutate_script),
    "file": (FILES, attempt_file, mutate_file),
    "all-sizes-text": ([text.encode() for text in INDEXED_TEXTS], attempt_indexed_text, mutate_indexed_text),
    "all-sizes-file": (INDEXED_FILES, attempt_file, mutate_file),
    "format2": (FORMULA_FILES, attempt_file, mutate_file),
}
