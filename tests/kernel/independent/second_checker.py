"""A second checker for proofs, written from docs/proof-format.md with `Fraction` and none of the package.

It trusts the JSON to be well typed, and finds the degree by multiplying the derivation out.
"""

import ast
from collections import Counter, namedtuple
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations
from math import prod

ZERO, ONE = ("+", ()), ("*", ())

# `shapes` has a pair (degree, hypotheses with multiplicity) for each product in the multiplied-out proof.
Step = namedtuple("Step", "graph shapes divided")


class Rejected(Exception):
    pass


def need(condition):
    if not condition:
        raise Rejected


def unscaled(graph):
    if graph[0] == "+" and len(graph[1]) < 2:
        return graph[1][0] if graph[1] else (0, ONE)
    return 1, graph


def plus(*terms):
    terms = [(weight * unscaled(graph)[0], unscaled(graph)[1]) for weight, graph in terms]
    terms = [term for term in terms if term[0]]
    if len(terms) > 1 and all(graph == ONE for _, graph in terms):
        return plus((sum(weight for weight, _ in terms), ONE))
    return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else ("+", tuple(terms))


def times(*factors):
    coefficient, exponents = Fraction(1), Counter()
    for exponent, graph in factors:
        need(exponent >= 0)
        scale, inner = unscaled(graph)
        if inner == ONE or exponent == 1:
            coefficient, graph = coefficient * scale**exponent, inner
        for power, base in graph[1] if graph[0] == "*" else [(1, graph)]:
            if exponent:
                exponents[base] += power * exponent
    parts = tuple((power, base) for base, power in exponents.items())
    return plus((coefficient, parts[0][1] if [power for power, _ in parts] == [1] else ("*", parts)))


@cache
def degree(graph):
    if graph[0] == "name":
        return 1
    if graph[0] == "*":
        return sum(power * degree(base) for power, base in graph[1])
    return max((degree(part) for _, part in graph[1]), default=0)


def replaced(graph, images):
    if graph[0] == "name":
        return images.get(graph[1], graph)
    return (plus if graph[0] == "+" else times)(*((n, replaced(part, images)) for n, part in graph[1]))


def value(graph, point):
    if graph[0] == "name":
        need(graph[1] in point)
        return Fraction(point[graph[1]])
    if graph[0] == "+":
        return sum(weight * value(part, point) for weight, part in graph[1])
    return prod(value(base, point) ** power for power, base in graph[1])


def multiplied(first, second):
    result = Counter()
    for a, s in first.items():
        for b, t in second.items():
            result[tuple(sorted(a + b))] += s * t
    return result


@cache
def expanded(graph, held=()):
    if graph[0] == "name" or graph in held:
        return {(repr(graph),): 1}
    if graph[0] == "*":
        return reduce(multiplied, [expanded(b, held) for power, b in graph[1] for _ in range(power)], {(): 1})
    result = Counter()
    for weight, part in graph[1]:
        for monomial, coefficient in expanded(part, held).items():
            result[monomial] += weight * coefficient
    return result


def equal(first, second, held=()):
    return not any(expanded(("+", ((1, first), (-1, second))), held).values())


def cores(graph):
    if graph[0] == "+" and len(graph[1]) > 1:
        return [graph]
    return [] if graph[0] == "name" else [core for _, part in graph[1] for core in cores(part)]


def determinant(rows):
    minors = ([row[:j] + row[j + 1 :] for row in rows[1:]] for j in range(len(rows)))
    return sum((-1) ** j * rows[0][j] * determinant(minor) for j, minor in enumerate(minors)) if rows else 1


def is_psd(matrix):
    """Every principal minor is nonnegative."""
    places = range(len(matrix))
    subsets = (subset for size in places for subset in combinations(places, size + 1))
    return all(determinant([[matrix[i][j] for j in subset] for i in subset]) >= 0 for subset in subsets)


def _triangle(rows, order):
    need([len(row) for row in rows] == list(range(1, order + 1)))
    return [[Fraction(entry) for entry in row] for row in rows]


def _gram(basis, matrix, factor):
    places, lower = range(len(basis)), _triangle(matrix, len(basis))
    full = [[lower[max(i, j)][min(i, j)] for j in places] for i in places]
    if factor is not None:
        root = _triangle(factor, len(basis))
        for i in places:
            rest = [full[i][j] - sum(a * b for a, b in zip(root[i], root[j])) for j in places]
            need(2 * rest[i] >= sum(map(abs, rest)))
    need(is_psd(full))
    rows = [plus(*((lower[i][j] * (1 + (j < i)), basis[j]) for j in range(i + 1))) for i in places]
    return plus(*((1, times((1, element), (1, row))) for element, row in zip(basis, rows)))


def assumed(step):
    return {hypothesis for _, hypotheses in step.shapes for hypothesis in hypotheses}


def _product(shapes):
    def pairs(first, second):
        return {(d + e, tuple(sorted(g + h, key=repr))) for d, g in first for e, h in second}

    return reduce(pairs, shapes, {(0, ())})


def _union(steps):
    return set().union(*(step.shapes for step in steps)) or {(0, ())}


def _cut(premise, lemmas):
    proofs = {(lemma.graph, ">="): lemma.shapes for lemma in lemmas}
    need(len(proofs) == len(lemmas) and proofs.keys() <= assumed(premise))
    shapes = set()
    for size, hypotheses in premise.shapes:
        rest = size - sum(degree(h[0]) for h in hypotheses if h in proofs)
        kept = {(rest, tuple(h for h in hypotheses if h not in proofs))}
        shapes |= _product([kept, *(proofs[h] for h in hypotheses if h in proofs)])
    return shapes


def _divide(rule, s):
    f = s["on_zeros"].graph if rule == "cases" else s["polynomial"]
    q = plus((1, s["excess"].graph), (s["floor"], ONE)) if rule == "positive" else s["denominator"].graph
    premises = [item for name, item in s.items() if isinstance(item, Step) and name != "on_zeros"]
    shapes, multiple = _union(premises), times((1, q), (1, f))
    if rule == "stengle":
        need(
            s["power"] >= 1
            and equal(s["surplus"].graph, plus((1, multiple), (-1, times((2 * s["power"], f)))))
        )
        return f, shapes
    need(equal(s["multiple"].graph, multiple))
    if rule == "positive":
        need(s["floor"] > 0)
    elif rule == "cases":
        shapes |= {(d, tuple(h for h in used if h != (q, "=="))) for d, used in s["on_zeros"].shapes}
    else:
        need(rule == "continuity" and value(q, s["point"]) != 0)
        for graph, sign in set().union(*map(assumed, premises)):
            need(degree(graph) <= 1 and holds((graph, sign), s["point"]))
    return f, shapes


def conclusion(rule, s):
    if rule == "square":
        return times((2, s["base"])), {(2 * degree(s["base"]), ())}
    if rule in ("hypothesis", "equality"):
        graph = times((1, s["multiplier"]), (1, s["polynomial"])) if rule == "equality" else s["polynomial"]
        return graph, {(degree(graph), ((s["polynomial"], "==" if rule == "equality" else ">="),))}
    if rule == "sum":
        weights = [Fraction(weight) for weight in s.get("weights", [1] * len(s["premises"]))]
        need(len(weights) == len(s["premises"]) and all(weight >= 0 for weight in weights))
        return plus(*zip(weights, (step.graph for step in s["premises"]))), _union(s["premises"])
    if rule == "product":
        return times(*((1, p.graph) for p in s["premises"])), _product(p.shapes for p in s["premises"])
    if rule == "gram":
        graph = _gram(s["basis"], s["matrix"], s.get("factor"))
        return graph, {(2 * max(map(degree, s["basis"]), default=0), ())}
    if rule == "ring":
        held = tuple(core for graph in s.get("opaque", []) for core in cores(graph))
        need(equal(s["premise"].graph, s["polynomial"], held))
        return s["polynomial"], s["premise"].shapes
    if rule == "substitute":
        images, stretch = s["images"], max([1, *map(degree, s["images"].values())])
        return replaced(s["premise"].graph, images), {
            (size * stretch, tuple((replaced(graph, images), sign) for graph, sign in hypotheses))
            for size, hypotheses in s["premise"].shapes
        }
    if rule == "cut":
        return s["premise"].graph, _cut(s["premise"], s["lemmas"])
    return _divide(rule.removeprefix("divide-"), s)


def at(table, index):
    if isinstance(index, list):
        return [at(table, item) for item in index]
    if isinstance(index, dict):
        return {name: at(table, item) for name, item in index.items()}
    need(0 <= index < len(table))
    return table[index]


def expressions(document):
    table = []
    for entry in document["expressions"]:
        if isinstance(entry, str):
            table.append(("name", entry))
        else:
            need(len(entry[1]) == len(entry[2]))
            build, number = (plus, Fraction) if entry[0] == "+" else (times, int)
            table.append(build(*zip(map(number, entry[2]), at(table, entry[1]))))
    return table


def replay(document, conclusion=conclusion):
    """Each step's conclusion."""
    table, steps = expressions(document), []
    for entry in document["steps"]:
        s, premises = dict(entry), []
        for name in entry.keys() & {"base", "polynomial", "multiplier", "basis", "opaque", "images", "split"}:
            s[name] = at(table, entry[name])
        for name in entry.keys() & {"premise", "multiple", "excess", "denominator", "on_zeros", "surplus"}:
            s[name] = at(steps, entry[name])
            premises.append(s[name])
        for name in entry.keys() & {"premises", "lemmas", "branches"}:
            s[name] = at(steps, entry[name])
            premises += s[name]
        s["floor"] = Fraction(s.get("floor", 0))
        divided = entry["rule"].startswith("divide") or any(step.divided for step in premises)
        steps.append(Step(*conclusion(entry["rule"], s), divided))
    return steps


def _graph(node):
    if isinstance(node, ast.Name | ast.Constant):
        return ("name", node.id) if isinstance(node, ast.Name) else plus((Fraction(node.value), ONE))
    if isinstance(node, ast.UnaryOp):
        return plus((-1, _graph(node.operand)))
    left, right = _graph(node.left), _graph(node.right)
    return {
        ast.Add: lambda: plus((1, left), (1, right)),
        ast.Sub: lambda: plus((1, left), (-1, right)),
        ast.Mult: lambda: times((1, left), (1, right)),
        ast.Div: lambda: plus((1 / Fraction(value(right, {})), left)),
        ast.Pow: lambda: times((int(value(right, {})), left)),
    }[type(node.op)]()


def relation(text):
    """The polynomial and the sign of a relation as the package writes one. Python's syntax stands in."""
    tree = ast.parse(text.replace("^", "**"), mode="eval").body
    sign = -1 if isinstance(tree.ops[0], ast.Lt | ast.LtE) else 1
    graph = plus((sign, _graph(tree.left)), (-sign, _graph(tree.comparators[0])))
    return graph, {ast.Eq: "==", ast.Lt: ">", ast.Gt: ">"}.get(type(tree.ops[0]), ">=")


def holds(relation, point):
    number = value(relation[0], point)
    return {"==": number == 0, ">": number > 0, ">=": number >= 0}[relation[1]]


def check(document):
    """The last step of a valid proof, or None."""
    try:
        steps, (claim, sign) = replay(document), relation(document["claim"])
        need(steps and sign == ">=" and equal(steps[-1].graph, claim))
        given = list(map(relation, document["given"]))
        for graph, sign in assumed(steps[-1]):
            need(any((sign == "==") == (kind == "==") and equal(graph, other) for other, kind in given))
    except Rejected:
        return None
    return steps[-1]
