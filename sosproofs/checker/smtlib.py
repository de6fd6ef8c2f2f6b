"""An SMT-LIB script in QF_NRA, as the sentence that its assertions cannot all hold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Generator
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq, fmpz

from sosproofs.checker.smtlib_operators import OPERATORS, Operations, Value, constant_of, signature, sort_of
from sosproofs.checker.smtlib_syntax import NUMBER, Form, read_forms
from sosproofs.kernel.budget import TURN, metered, spend
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import (
    ZERO,
    Expr,
    bound_bits,
    constant,
)
from sosproofs.kernel.formulas import FALSE, TRUE
from sosproofs.kernel.sentence import Script, Sentence

LOGICS = ("QF_NRA", "QF_LRA", "QF_RDL", "ALL")
# These change no assertion.
IGNORED = (
    "set-info",
    "set-option",
    "get-info",
    "get-model",
    "get-value",
    "get-unsat-core",
    "get-proof",
    "echo",
)
_TRUTHS = {"true": TRUE, "false": FALSE}
_ANY_OF_SORT = {"Real": ZERO, "Bool": TRUE}

# The values that `let` and parameters give each name, innermost last.
Scope = defaultdict[str, list[Value]]
# It yields each part whose value it needs, so that nesting takes no room on Python's stack.
Evaluation = Generator[tuple[Form, Scope], Value, Value]


class _Function(NamedTuple):
    parameters: dict[str, str]
    sort: str
    body: Form
    results: dict[tuple[Value, ...], Value]


def _sort(form: Form) -> str:
    if form.word not in _ANY_OF_SORT:
        name = " ".join(part.word for part in form.parts or [form])
        form.fail(f"the sort {name[:40]!r} is not supported: only Real and Bool are")
    return form.word


def _sorted(value: Value, sort: str, form: Form) -> Value:
    if sort_of(value) != sort:
        form.fail(f"expected a term of sort {sort} but found one of sort {sort_of(value)}")
    return value


def _number(word: str) -> Expr:
    whole, _, decimals = word.partition(".")
    bound_bits(4 * len(word))
    return constant(fmpq(fmpz(whole + decimals), fmpz(10) ** len(decimals)))


def _variable_name(symbol: str) -> str:
    """No symbol holds a bar, so one that cannot be a variable's name is spelled between bars."""
    is_plain = symbol.isprintable() and unicodedata.is_normalized("NFC", symbol) and "`" not in symbol
    if is_plain and symbol[:1] not in ("", "#"):
        return symbol
    return "|" + symbol.encode("unicode_escape").decode().replace("`", "\\x60") + "|"


def _pairs(form: Form, shape: str) -> dict[str, Form]:
    """The names and forms in a list of bindings or parameters."""
    pairs: dict[str, Form] = {}
    for part in form.shaped(None, f"a list of {shape}"):
        name, value = part.shaped(2, shape)
        if name.symbol() in pairs:
            name.fail(f"{name.shown} is bound twice")
        pairs[name.word] = value
    return pairs


def _operands(form: Form) -> list[Form]:
    """The arguments, where `(and a (and b c))` is `(and a b c)`, and likewise for `or` and `+`."""
    operator, found, pending = form.parts[0].word, [], form.parts[:0:-1]
    while pending:
        part = pending.pop()
        if operator in ("and", "or", "+") and len(part.parts) > 1 and _is(part.parts[0], "symbol", operator):
            pending += part.parts[:0:-1]
        else:
            found.append(part)
    return found


def _is(form: Form, kind: str, word: str) -> bool:
    return (form.kind, form.word) == (kind, word)


class _Reader(Operations):
    def __init__(self, terms: Terms) -> None:
        super().__init__(terms)
        self.constants: dict[str, Value] = dict(_TRUTHS)
        self.functions: dict[str, _Function] = {}
        self.declared: dict[str, list[str]] = {"Real": [], "Bool": []}
        # A function's body is checked where it is defined, and then only sorts count.
        self.is_checking = False

    def signature(self, head: Form, values: list[Value]) -> tuple[list[str], str]:
        if head.word in self.functions:
            function = self.functions[head.word]
            return list(function.parameters.values()), function.sort
        return signature(head.word, values)

    def application(self, form: Form, scope: Scope) -> Evaluation:
        head, operands, values = form.parts[0], _operands(form), []
        is_function = head.word in OPERATORS or head.word in self.functions
        if head.kind != "symbol" or not is_function or scope[head.word]:
            name = (head.parts or [head])[0].shown
            head.fail(f"{name} is not a function of QF_NRA, or one that define-fun has defined")
        for operand in operands:
            values.append((yield operand, scope))
        sorts, result = self.signature(head, values)
        if len(sorts) != len(values):
            head.fail(f"{head.shown} cannot take {len(values)} argument(s)")
        arguments = tuple(map(_sorted, values, sorts, operands))
        if self.is_checking:
            return _ANY_OF_SORT[result]
        if head.word not in self.functions:
            return self.shallow(self.operation(head.word, values))
        function = self.functions[head.word]
        if arguments not in function.results:
            function.results[arguments] = yield function.body, _scope(function.parameters, arguments)
        return function.results[arguments]

    def let(self, form: Form, scope: Scope) -> Evaluation:
        _, bindings, body = form.shaped(3, "(let ((name term) ...) term)")
        values = {}
        for name, term in _pairs(bindings, "(name term)").items():
            values[name] = yield term, scope
        for name, value in values.items():
            scope[name].append(value)
        result = yield body, scope
        for name in values:
            scope[name].pop()
        return result

    def annotation(self, form: Form, scope: Scope) -> Evaluation:
        if len(form.parts) < 3 or form.parts[2].kind != "keyword":
            form.fail("expected (! term :keyword ...)")
        value = yield form.parts[1], scope
        for keyword, name in pairwise(form.parts[2:]):
            if _is(keyword, "keyword", ":named"):
                if self.is_checking:
                    keyword.fail(":named is not supported in a function with parameters")
                self.constants[self.fresh(name)] = value
        return value

    def term(self, form: Form, scope: Scope) -> Evaluation:
        if form.kind == "number":
            return _number(form.word)
        if form.kind == "symbol":
            if scope[form.word]:
                return scope[form.word][-1]
            if form.word in self.constants:
                return self.constants[form.word]
            # The standard writes (- 1), but solvers read -1 too.
            if not re.fullmatch(f"-{NUMBER}", form.word):
                form.fail(f"{form.shown} is not a declared constant")
            # It is kept as a constant, so that no later declaration changes a function that holds it.
            return self.constants.setdefault(form.word, -_number(form.word[1:]))
        if len(form.parts) < 2:
            found = "a list with no arguments" if form.kind == "list" else form.shown
            form.fail(f"expected a term but found {found}")
        if _is(form.parts[0], "reserved", "let"):
            return (yield from self.let(form, scope))
        read = self.annotation if _is(form.parts[0], "reserved", "!") else self.application
        return (yield from read(form, scope))

    def value(self, form: Form, sort: str, scope: Scope) -> Value:
        waiting, value = [self.term(form, scope)], None
        while waiting:
            spend(10 * TURN)
            try:
                waiting.append(self.term(*waiting[-1].send(value)))
                value = None
            except StopIteration as finished:
                waiting.pop()
                value = finished.value
        return _sorted(value, sort, form)

    def fresh(self, name: Form) -> str:
        if any(name.symbol() in table for table in (self.constants, self.functions, OPERATORS)):
            name.fail(f"{name.shown} has a meaning already")
        return name.word

    def declare(self, name: Form, sort: str) -> None:
        self.declared[sort].append(_variable_name(name.word))
        self.constants[self.fresh(name)] = constant_of(self.declared[sort][-1], sort)

    def define(self, name: Form, parameters: dict[str, str], sort: str, body: Form) -> None:
        self.is_checking = bool(parameters)
        value = self.value(body, sort, _scope(parameters, tuple(map(_ANY_OF_SORT.get, parameters.values()))))
        self.is_checking = False
        if parameters:
            self.functions[self.fresh(name)] = _Function(parameters, sort, body, {})
        else:
            self.constants[self.fresh(name)] = value

    def command(self, form: Form) -> None:
        match form.parts[0].word:
            case "set-logic":
                _, logic = form.shaped(2, "(set-logic name)")
                if logic.symbol() not in LOGICS:
                    logic.fail(f"the logic {logic.shown} is not supported: only QF_NRA and its parts are")
            case "declare-const":
                _, name, sort = form.shaped(3, "(declare-const name sort)")
                self.declare(name, _sort(sort))
            case "declare-fun":
                _, name, parameters, sort = form.shaped(4, "(declare-fun name () sort)")
                parameters.shaped(0, f"() after {name.shown}: uninterpreted functions are not supported")
                self.declare(name, _sort(sort))
            case "define-fun":
                _, name, parameters, sort, body = form.shaped(
                    5, "(define-fun name ((name sort) ...) sort term)"
                )
                sorts = {key: _sort(value) for key, value in _pairs(parameters, "(name sort)").items()}
                self.define(name, sorts, _sort(sort), body)
            case "define-const":
                _, name, sort, body = form.shaped(4, "(define-const name sort term)")
                self.define(name, {}, _sort(sort), body)
            case "assert":
                self.given.append(self.value(form.shaped(2, "(assert term)")[1], "Bool", _scope({}, ())))
            case _:
                form.fail(f"the command {form.parts[0].shown} is not supported")


def _scope(parameters: dict[str, str], values: tuple[Value, ...]) -> Scope:
    return defaultdict(list, {name: [value] for name, value in zip(parameters, values)})


def read_script(text: str, terms: Terms) -> Sentence:
    """A script is one question: declarations and assertions, and at most one `check-sat` after them."""
    reader, ending = _Reader(terms), ""
    with metered(len(text)):
        for form in read_forms(text):
            if not form.parts:
                form.fail("expected a command in brackets")
            name = form.parts[0].symbol()
            if name in IGNORED:
                continue
            if ending and name != "exit":
                form.fail(f"{form.parts[0].shown} after {ending} is not supported: a script is one question")
            if name in ("check-sat", "exit"):
                form.shaped(1, f"({name})")
                ending = name
            else:
                reader.command(form)
        if not reader.given and not ending:
            raise InvalidProof("the script has no assert and no check-sat")
        script = Script(text, tuple(reader.declared["Real"]), tuple(reader.declared["Bool"]))
        return Sentence(FALSE, tuple(reader.given), terms.definitions, script=script)
