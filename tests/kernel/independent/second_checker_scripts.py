"""The second checker's reader of SMT-LIB, written from docs/proof-format-2.md with none of the package.

It trusts the script to be well sorted, and reads no symbol that must be put between bars as a name.
"""

import re
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, pairwise

from kernel.independent.second_checker import ONE, ZERO, need, plus, times

WORD = re.compile(r';[^\n\r]*|\|[^|]*\||"[^"]*"|[()]|[^\s();|"]+')
NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
DEEPEST = {"Real": 100, "Bool": 50}


def forms(text):
    stack = [[]]
    for word in WORD.findall(text):
        if word == "(":
            stack.append([])
        elif word == ")":
            need(len(stack) > 1)
            stack[-2].append(stack.pop())
        elif word[0] != ";":
            stack[-1].append(word.strip("|"))
    need(len(stack) == 1)
    return stack[0]


def sort_of(value):
    return "Real" if value[0] in ("name", "+", "*") else "Bool"


@cache
def depth(value):
    if value[0] in ("+", "*"):
        return 1 + max((depth(part) for _, part in value[1]), default=0)
    if value[0] in ("and", "or", "not", "->"):
        return 1 + max(map(depth, value[1]), default=0)
    return int(value[0] == "name")


def constant(name, sort):
    return ("name", name) if sort == "Real" else (">", (("name", name), ZERO))


def joined(word, parts):
    parts = tuple(parts)
    return parts[0] if len(parts) == 1 and word != "not" else (word, parts)


def opposite(formula):
    return "not", (formula,)


def choice(condition, a, b):
    return "or", (("and", (condition, a)), ("and", (opposite(condition), b)))


def same(a, b):
    return ("==", (a, b)) if sort_of(a) == "Real" else choice(a, b, opposite(b))


def flattened(word, operands):
    for operand in operands:
        is_inside = word in ("and", "or", "+") and isinstance(operand, list) and operand[0] == word
        yield from flattened(word, operand[1:]) if is_inside else [operand]


class Script:
    """`given` has the hypotheses. `quotient` gives the graph for a numerator and a divisor."""

    def __init__(self, text, quotient):
        self.quotient, self.given, self.introduced, self.functions = quotient, [], {}, {}
        self.constants = {"true": ("and", ()), "false": ("or", ())}
        for command, *parts in forms(text):
            if command in ("declare-const", "declare-fun"):
                self.constants[parts[0]] = constant(parts[0], parts[-1])
            elif command == "define-fun" and parts[1]:
                self.functions[parts[0]] = [name for name, _ in parts[1]], parts[3]
            elif command in ("define-fun", "define-const"):
                self.constants[parts[0]] = self.value(parts[-1], {})
            elif command == "assert":
                assertion = self.value(parts[0], {})
                self.given.append(assertion)
            else:
                need(command.startswith(("set-", "get-")) or command in ("check-sat", "exit", "echo"))

    def variable(self, prefix, term, sort, hypothesis):
        if term not in self.introduced:
            self.introduced[term] = constant(f"#{prefix}{len(self.introduced) + 1}", sort)
            self.given.append(hypothesis(self.introduced[term]))
        return self.introduced[term]

    def operation(self, word, values):
        first, *rest = values
        match word:
            case "+":
                return plus(*((1, value) for value in values))
            case "-":
                return plus((1 if rest else -1, first), *((-1, value) for value in rest))
            case "*":
                return times(*((1, value) for value in values))
            case "/":
                return reduce(self.quotient, values)
            case "and" | "or" | "not":
                return joined(word, values)
            case "=>":
                return "->", (joined("and", values[:-1]), values[-1])
            case "xor":
                return reduce(lambda a, b: opposite(same(a, b)), values)
            case "=":
                return joined("and", (same(*pair) for pair in pairwise(values)))
            case "distinct":
                return joined("and", (opposite(same(*pair)) for pair in combinations(values, 2)))
            case "ite" if sort_of(rest[0]) == "Bool":
                return choice(*values)
            case "ite":
                term = "ite", *values
                return self.variable(
                    "ite", term, "Real", lambda v: choice(first, *(same(v, x) for x in rest))
                )
        need(word in ("<", "<=", ">", ">="))
        return joined("and", ((word, pair) for pair in pairwise(values)))

    def value(self, form, scope):
        if isinstance(form, str):
            if known := scope.get(form) or self.constants.get(form):
                return known
            need(NUMBER.fullmatch(form))
            return plus((Fraction(form), ONE))
        word, *operands = form
        if word == "let":
            return self.value(operands[1], scope | {name: self.value(t, scope) for name, t in operands[0]})
        if word == "!":
            value = self.value(operands[0], scope)
            self.constants |= {name: value for keyword, name in pairwise(operands) if keyword == ":named"}
            return value
        values = [self.value(operand, scope) for operand in flattened(word, operands)]
        if word in self.functions:
            parameters, body = self.functions[word]
            return self.value(body, dict(zip(parameters, values)))
        result = self.operation(word, values)
        if depth(result) <= DEEPEST[sort_of(result)]:
            return result
        return self.variable("let", result, sort_of(result), lambda v: same(v, result))
