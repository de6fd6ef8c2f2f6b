"""The second checker's part for format 2, written from docs/proof-format-2.md with none of the package.

An assumption is a pair (graph, ">=" or "==" or "!=") or (cases, "or"). It reads no
names but those of ASCII letters and digits.
"""

import re
from collections import Counter
from fractions import Fraction
from itertools import product
from math import comb, prod

from kernel.independent import second_checker as first
from kernel.independent.second_checker import ONE, ZERO, Rejected, need, plus, replaced, times, unscaled
from kernel.independent.second_checker_scripts import Script, joined

OPPOSITE = {">=": "<", "<=": ">", ">": "<=", "<": ">=", "==": "!="}
LOGIC = {*OPPOSITE, "!=", "and", "or", "->", "not", "true", "false"}
FUNCTIONS = {"sqrt": ("root", 2), "cbrt": ("real_root", 3)} | {
    kind: (kind, 1) for kind in ("abs", "min", "max", "real_root")
}
WORD = re.compile(r"[0-9]+(?: */ *0*[1-9][0-9]*)?|[A-Za-z_]\w*'*|`[^`]+`|[<>=!]=|->|[^ ]", re.A)


def minus(a, b):
    return plus((1, a), (-1, b))


def negative(graph):
    return plus((-1, graph))


def distinct(items):
    return tuple(dict.fromkeys(items))


def names(graph):
    return distinct([graph[1]] if graph[0] == "name" else (n for _, part in graph[1] for n in names(part)))


def relation(left, sign, right):
    return ("not", (("==", (left, right)),)) if sign == "!=" else (sign, (left, right))


class Reader:
    def __init__(self, text, terms):
        self.words, self.terms = [*WORD.findall(text), ""], terms

    def take(self, *words):
        return self.words.pop(0) if self.words[0] in words else None

    def match(self, pattern):
        need(re.fullmatch(pattern, self.words[0]))
        return self.words.pop(0).replace(" ", "")

    def formula(self):
        parts = [self.unit()]
        word = self.words[0]
        while word in ("and", "or", "->") and self.take(word):
            parts.append(self.unit())
        need(word != "->" or len(parts) == 2)
        return joined(word, parts) if parts[1:] else parts[0]

    def opens_formula(self):
        level = 0
        for word in self.words:
            level += (word == "(") - (word == ")")
            if level <= 0 or word in LOGIC:
                return level > 0
        return False

    def unit(self):
        if word := self.take("true", "false"):
            return "and" if word == "true" else "or", ()
        if (word := self.take("not")) or self.opens_formula():
            _, inner, _ = need(self.take("(")), self.formula(), need(self.take(")"))
            return ("not", (inner,)) if word else inner
        return relation(self.sum(), self.match("[<>]=?|[=!]="), self.sum())

    def sum(self):
        terms = [(-1 if self.take("-") else 1, self.term())]
        while sign := self.take("+", "-"):
            terms.append((1 if sign == "+" else -1, self.term()))
        return plus(*terms)

    def term(self):
        is_number = self.words[0][:1].isdigit()
        weight, powers = (Fraction(self.match("[0-9/ ]+")), []) if is_number else (1, [self.power()])
        while self.take("*"):
            powers.append(self.power())
        graph = plus((weight, times(*powers)))
        return self.quotient(graph, times(self.power())) if self.take("/") else graph

    def quotient(self, graph, divisor):
        scale, rest = unscaled(divisor)
        if scale and rest == ONE:
            return times((1, graph), (1, plus((1 / Fraction(scale), ONE))))
        return self.named("quotient", (graph, divisor), 1)

    def named(self, *term):
        # A term that a zero factor or exponent drops need not be listed.
        need(is_term(*term))
        return "name", self.terms.get(term, f"#unlisted {term}")

    def power(self):
        base = self.atom()
        if not self.take("^"):
            return 1, base
        if not self.take("("):
            return int(self.match("[0-9]+")), base
        index, _ = int(self.match("1 */ *[0-9]+")[2:]), need(self.take(")"))
        return 1, self.named("root", (base,), index)

    def atom(self):
        if self.take("("):
            inner, _ = self.sum(), need(self.take(")"))
            return inner
        if word := self.take(*FUNCTIONS):
            (kind, index), _, arguments = FUNCTIONS[word], need(self.take("(")), [self.sum()]
            if word == "real_root":
                _, index = need(self.take(",")), int(self.match("[0-9]+"))
            while self.take(","):
                arguments.append(self.sum())
            need(self.take(")"))
            return self.named(kind, tuple(arguments), index)
        need(self.words[0] not in LOGIC)
        return "name", self.match(r"[A-Za-z_]\w*'*|`[^`#][^`]*`").strip("`")


def read(text, terms):
    reader = Reader(text, terms)
    formula = reader.formula()
    need(reader.words == [""])
    return formula


def is_term(kind, arguments, index):
    count = len(arguments)
    return {
        "quotient": (count, index) == (2, 1),
        "root": count == 1 and index >= 2,
        "real_root": count == 1 and index >= 3 and index % 2,
        "abs": (count, index) == (1, 1),
        **dict.fromkeys(["min", "max"], count >= 2 and index == 1),
    }.get(kind)


def meaning(name, kind, arguments, index):
    v, p = ("name", name), arguments[0]
    if kind == "quotient":
        return "or", (("==", (arguments[1], ZERO)), ("==", (times((1, v), (1, arguments[1])), p)))
    power = ("==", (times((index, v)), p))
    if kind == "root":
        return "or", (("<", (p, ZERO)), ("and", ((">=", (v, ZERO)), power)))
    options = (p, negative(p)) if kind == "abs" else arguments
    bounds = [("<=" if kind == "min" else ">=", (v, option)) for option in options]
    attained = ("or", tuple(("==", (v, option)) for option in options))
    return power if kind == "real_root" else ("and", (*bounds, attained))


def nonzero(graph):
    base = graph if graph == ZERO else unscaled(graph)[1]
    return distinct(h for _, part in base[1] for h in nonzero(part)) if base[0] == "*" else ((base, "!="),)


def positive(graph):
    return (graph, ">="), *nonzero(graph)


def lowered(formula, truth=True):
    word, parts = formula
    if word in OPPOSITE:
        g = minus(*parts[:: -1 if word[0] == "<" else 1])
        if word == "==":
            return ((g, "=="),) if truth else nonzero(g)
        if len(word) == 1:
            return positive(g) if truth else ((negative(g), ">="),)
        return ((g, ">="),) if truth else positive(negative(g))
    if word == "not":
        return lowered(parts[0], not truth)
    groups = tuple(lowered(part, truth != (word == "->" and not i)) for i, part in enumerate(parts))
    return distinct(sum(groups, ())) if truth == (word == "and") else ((groups, "or"),)


def moved(assumption, images):
    part, sign = assumption
    if sign == "or":
        return ((tuple(distinct(h for old in case for h in moved(old, images)) for case in part), sign),)
    return nonzero(replaced(part, images)) if sign == "!=" else ((replaced(part, images), sign),)


def negation(formula):
    word, parts = formula
    if word in OPPOSITE:
        return relation(parts[0], OPPOSITE[word], parts[1])
    return parts[0] if word == "not" else ("not", (formula,))


def conditions(formula, defined):
    word, parts = formula
    if word in OPPOSITE:
        return distinct(c for side in parts for name in names(side) for c in guards(name, defined))
    groups = [conditions(part, defined) for part in parts]
    union = distinct(sum(groups, ()))
    common = tuple(c for c in union if all(c in group for group in groups))
    options = [joined("and", (c for c in union if c not in common))]
    for i, (part, group) in enumerate(zip(parts, groups)):
        decisive = negation(part) if word == "and" or (word == "->" and not i) else part
        options += [joined("and", [*(c for c in group if c not in common), decisive])] * (
            set(group) != set(union)
        )
    return common if common == union else distinct((*common, joined("or", distinct(options))))


def guards(name, defined):
    if name not in defined:
        return []
    kind, arguments, _ = defined[name]
    inner = [c for argument in arguments for other in names(argument) for c in guards(other, defined)]
    scale, rest = unscaled(arguments[-1])
    if kind == "quotient":
        return inner + [relation(factor, "!=", ZERO) for factor, _ in nonzero(arguments[1])]
    return inner + [(">=", (arguments[0], ZERO))] * (kind == "root" and not (rest == ONE and scale >= 0))


def members(formula):
    return [m for part in formula[1] for m in members(part)] if formula[0] == "and" else [formula]


def mentioned(formula, defined):
    def below(name):
        inner = (below(other) for part in defined.get(name, [0, ()])[1] for other in names(part))
        return {name}.union(*inner)

    if formula[0] in OPPOSITE:
        return set().union(*(below(name) for side in formula[1] for name in names(side)))
    return set().union(*(mentioned(part, defined) for part in formula[1]))


def is_absurd(graph):
    return unscaled(graph)[1] == ONE and unscaled(graph)[0] < 0


def _bernstein(f, box):
    need(all(len(ends) == 2 for ends in box.values()) and set(names(f)) <= set(box))
    box = {("name", name): tuple(map(Fraction, ends)) for name, ends in box.items()}
    g = replaced(f, {v[1]: plus((a, ONE), (b - a, v)) for v, (a, b) in box.items()})
    terms = {tuple(m.count(repr(v)) for v in box): c for m, c in first.expanded(g).items() if c}
    degrees = [max((ks[i] for ks in terms), default=0) for i in range(len(box))]
    for js in product(*(range(d + 1) for d in degrees)):
        weights = (map(Fraction, map(comb, js, ks), map(comb, degrees, ks)) for ks in terms)
        need(sum(c * prod(weight) for c, weight in zip(terms.values(), weights)) >= 0)
    return {
        (bound, ">=")
        for v, (a, b) in box.items()
        for bound in (minus(v, plus((a, ONE))), negative(minus(v, plus((b, ONE)))))
    }


def _concluded(rule, s, disjunctions):
    f = s.get("polynomial")
    if rule == "substitute":
        images, premise = s["images"], s["premise"]
        return replaced(premise.graph, images), {
            h for old in first.assumed(premise) for h in moved(old, images)
        }
    if rule == "divide":
        q = s["denominator"].graph
        need(first.equal(s["multiple"].graph, times((1, q), (1, f))))
        return f, first.assumed(s["multiple"]) | first.assumed(s["denominator"]) | set(nonzero(q))
    if rule == "bernstein":
        return f, _bernstein(f, s["box"])
    if rule == "cases":
        options = first.at(disjunctions, s["disjunction"])
        rest = {(options, "or")}
    elif rule == "sign-cases":
        g, rest = s["split"], set()
        options = positive(g), ((g, "=="), (g, ">="), (negative(g), ">=")), positive(negative(g))
    else:
        for premise in (s["multiple"], s["denominator"]) if rule == "divide-continuity" else ():
            need(all(sign in (">=", "==") for _, sign in first.assumed(premise)))
        graph, shapes = first.conclusion(rule, s)
        return graph, {h for _, hypotheses in shapes for h in hypotheses}
    need(len(options) == len(s["branches"]))
    need(all(branch.graph == f or is_absurd(branch.graph) for branch in s["branches"]))
    return f, rest.union(*(first.assumed(branch) - set(case) for branch, case in zip(s["branches"], options)))


def replay(document):
    table, disjunctions = first.expressions(document), []

    def member(sign, place):
        need(sign in (">=", "==", "!=", "or"))
        part = first.at(disjunctions if sign == "or" else table, place)
        return nonzero(part) if sign == "!=" else ((part, sign),)

    for entry in document["disjunctions"]:
        disjunctions.append(tuple(distinct(h for pair in case for h in member(*pair)) for case in entry))

    def conclusion(rule, s):
        graph, hypotheses = _concluded(rule, s, disjunctions)
        return graph, {(0, ()), *((0, (h,)) for h in hypotheses)}

    return first.replay(document, conclusion)


def _range(polynomial, box):
    low = high = 0
    for monomial, coefficient in polynomial.items():
        ends = [coefficient]
        for name, k in Counter(monomial).items():
            a, b = box[name]
            ends = [end * x**k for end in ends for x in (a, b, min(max(a, 0), b))]
        low, high = low + min(ends), high + max(ends)
    return (low > 0) - (high < 0)


def _leading(polynomial, name):
    k = max((m.count(name) for m in polynomial), default=0)
    return {tuple(n for n in m if n != name): c for m, c in polynomial.items() if m.count(name) == k}, k


def _tower(point, table):
    """A function from each graph to its sign at the point, or None."""
    need(len({entry[0] for entry in point}) == len(point) and all(len(entry) in (2, 4) for entry in point))
    rationals = {entry[0]: plus((Fraction(entry[1]), ONE)) for entry in point if len(entry) == 2}
    box, equations = {}, {}

    def polynomial(graph):
        need(set(names(graph)) <= {entry[0] for entry in point})
        return {m: c for m, c in first.expanded(replaced(graph, rationals)).items() if c}

    for name, place, *ends in (entry for entry in point if len(entry) == 4):
        key, m, (a, b) = repr(("name", name)), polynomial(first.at(table, place)), map(Fraction, ends)
        need(a < b and {n for monomial in m for n in monomial} <= {*box, key})
        need(_range(m, box | {key: (a, a)}) * _range(m, box | {key: (b, b)}) < 0)
        need(_range(_leading(m, key)[0], box))
        box[key], equations[key] = (a, b), m

    def sign(graph):
        if found := _range(f := polynomial(graph), box):
            return found
        for key, m in reversed(equations.items()):
            lead, k = _leading(m, key)
            while _leading(f, key)[1] >= k:
                top, e = _leading(f, key)
                f = first.multiplied(lead, f)
                f.subtract(first.multiplied({n + (key,) * (e - k): c for n, c in top.items()}, m))
                f = {n: c for n, c in f.items() if c}
        return None if f else 0

    return sign


def _is_shown(assumption, sign):
    part, kind = assumption
    if kind == "or":
        return any(all(_is_shown(h, sign) for h in case) for case in part)
    return sign(part) in {">=": (0, 1), "==": (0,), "!=": (-1, 1)}[kind]


def congruences(defined):
    for (v, a), (w, b) in product(defined.items(), repeat=2):
        if (a[0], len(a[1]), a[2]) == (b[0], len(b[1]), b[2]):
            differences = (relation(p, "!=", q) for p, q in zip(a[1], b[1]))
            yield "or", (*differences, ("==", (("name", v), ("name", w))))


def _check(document):
    table, defined = first.expressions(document), {}
    for entry in document["definitions"]:
        term = entry["kind"], tuple(first.at(table, entry["arguments"])), entry.get("index", 1)
        used = {name for part in term[1] for name in names(part) if re.fullmatch("#[1-9][0-9]{0,8}", name)}
        need(re.fullmatch("#[1-9][0-9]{0,8}", entry["name"]) and is_term(*term) and used <= defined.keys())
        need(entry["name"] not in defined and term not in defined.values())
        defined[entry["name"]] = term
    terms = {term: name for name, term in defined.items()}
    if is_script := "smtlib" in document:
        claim, given = ("or", ()), Script(document["smtlib"], Reader("", terms).quotient).given
    else:
        claim, *given = (read(text, terms) for text in (document["claim"], *document["given"]))
    used = mentioned(("and", (claim, *given)), defined)
    need(not any(name.startswith("#unlisted") for name in used))
    stated = () if is_script else (*members(("and", given)), claim)
    domain = [c for part in stated for c in conditions(part, defined)]
    known = [*given, ("not", (claim,)), *(meaning(name, *term) for name, term in defined.items())]
    if document["kind"] == "counterexample":
        placed = {entry[0] for entry in document["point"]}
        need(defined.keys() <= used <= placed and all(name[0] == "#" for name in placed - used))
        sign = _tower(document["point"], table)
        by_zero = {name: term for name, term in defined.items() if is_script and not sign(term[1][1])}
        known += [*domain, *congruences(by_zero)]
        return need(all(_is_shown(h, sign) for formula in known for h in lowered(formula)))
    assuming = [] if is_script else [read(text, terms) for text in document["assuming"]]
    need(all(formula in domain for formula in assuming))
    known += congruences(defined)
    steps = replay(document)
    need(steps and is_absurd(steps[-1].graph))
    return need(first.assumed(steps[-1]) <= {h for formula in known + assuming for h in lowered(formula)})


def is_valid(document):
    try:
        _check(document)
    except Rejected:
        return False
    return True
