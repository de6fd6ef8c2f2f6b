"""Terms with sums over an index: the graphs of `expression`, with more kinds of node.

An index is text such as "i:n", the letter i with the range 1..n. An array is known by its name and the
ranges of its indices. Sizes and brackets have degree 0, and a sum has the degree of its summand.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge, require
from sosproofs.kernel.expression import Expr, _node, combination, nodes, power_product, variable

LETTER = re.compile("[A-Za-zα-ωℓ][0-9]{0,3}'{0,99}")
# A size called n_i would pass for an entry.
SIZE = re.compile("[A-Za-z][A-Za-z0-9_]{0,19}(?<!_[A-Za-z])")
BINDERS = ("over", "mean")
MAX_INDICES = 16
MAX_NAME_LENGTH = 100

Index = str
Array = tuple[str, tuple[str, ...]]


def letter_of(index: Index) -> str:
    return index.partition(":")[0]


def range_of(index: Index) -> str:
    return index.partition(":")[2]


def checked(indices: Iterable[Index]) -> tuple[Index, ...]:
    listed = tuple(indices)
    require(len(listed) <= MAX_INDICES, f"a list passes the limit of {MAX_INDICES} indices")
    for index in listed:
        is_index = LETTER.fullmatch(letter_of(index)) and SIZE.fullmatch(range_of(index))
        require(bool(is_index), 'an index is a letter and a range, such as "i:n"')
    return listed


def _name(name: str, indices: Sequence[Index]) -> str:
    # The name is repeated for every choice of the indices.
    if indices and len(name) > MAX_NAME_LENGTH:
        raise TooLarge(f"a name with indices passes the limit of {MAX_NAME_LENGTH} characters")
    return variable(name).name


def entry(name: str, indices: Sequence[Index]) -> Expr:
    """With no index, this is the ordinary variable."""
    return _node("variable", _name(name, indices), (), checked(indices))


def array_of(node: Expr) -> Array:
    return node.name, tuple(map(range_of, node.numbers))


def _size(kind: str, name: str) -> Expr:
    require(bool(SIZE.fullmatch(name)), "a size's name is a short word, such as n")
    return _node(kind, name, (), ())


def size(name: str) -> Expr:
    return _size("size", name)


def reciprocal(name: str) -> Expr:
    """One over a size."""
    return _size("reciprocal", name)


def bracket(first: Index, operator: str, second: Index) -> Expr:
    """1 if the relation between the indices holds, and otherwise 0."""
    require(operator in ("==", "!="), "a bracket holds == or !=")
    require(range_of(first) == range_of(second), "a bracket compares indices of one range")
    return _node("bracket", operator, (), checked([first, second]))


def over(indices: Sequence[Index], summand: Expr, kind: str = "over") -> Expr:
    """The sum, or with the kind "mean" the mean, over all values of the indices."""
    require(kind in BINDERS, "only sums and means bind an index")
    for index in reversed(checked(indices)):
        summand = _node(kind, index, (summand,), ())
    return summand


def named(name: str, indices: Sequence[Index], body: Expr) -> Expr:
    """The body, with a label for display that has no part in its value."""
    return _node("named", _name(name, indices), (body,), checked(indices))


def own_indices(node: Expr) -> tuple[Index, ...]:
    """The indices that stand at this node, and are not bound by it."""
    return () if node.kind in ("sum", "product") else node.numbers


def free_table(roots: Iterable[Expr]) -> dict[Expr, tuple[Index, ...]]:
    """The free indices of every node under the roots, in order."""
    table: dict[Expr, tuple[Index, ...]] = {}
    for node in nodes(roots):
        spend(TURN * (2 + sum([1 + len(table[child]) for child in node.children])))
        found = set(own_indices(node)).union(*(table[child] for child in node.children))
        table[node] = tuple(sorted(found - {node.name} if node.kind in BINDERS else found))
    return table


def free(*terms: Expr) -> set[Index]:
    table = free_table(terms)
    return {index for term in terms for index in table[term]}


def moved(index: Index, indices: Mapping[Index, Index], sizes: Mapping[str, str]) -> Index:
    """What a substitution makes of a free index."""
    target = sizes.get(range_of(index), range_of(index))
    image = indices.get(index, f"{letter_of(index)}:{target}")
    require(range_of(image) == target, "an index is replaced by one of another range")
    return image


def substitute(
    root: Expr, images: Mapping[Expr, Expr], indices: Mapping[Index, Index], sizes: Mapping[str, str]
) -> Expr:
    """The term with whole arrays, free indices and sizes replaced at once, and no index captured.

    A key of `images` is an entry with distinct indices. Once moved, they are its image's parameters.
    """
    table: dict[Array, tuple[list[Index], Expr]] = {}
    for pattern, image in images.items():
        require(pattern.kind == "variable", "only a variable or an array can be replaced")
        parameters = [moved(index, indices, sizes) for index in pattern.numbers]
        require(len(set(parameters)) == len(parameters), "the parameters of an image must be distinct")
        require(array_of(pattern) not in table, "an array has two images")
        table[array_of(pattern)] = parameters, image
    brought = {index for parameters, image in table.values() for index in free(image) - set(parameters)}
    free_in = free_table([root])

    def inside(node: Expr, places: Mapping[Index, Index]) -> Expr:
        spend(TURN * (2 + len(free_in[node])))
        return rebuilt(node, tuple(places[index] for index in free_in[node]))

    @cache
    def rebuilt(node: Expr, targets: tuple[Index, ...]) -> Expr:
        places = dict(zip(free_in[node], targets))
        if node.kind in BINDERS:
            bound = moved(node.name, indices, sizes)
            while bound in targets or bound in brought:
                bound = bound.replace(":", "':")
            return over([bound], inside(node.children[0], places | {node.name: bound}), node.kind)
        parts = [inside(child, places) for child in node.children]
        own = [places[index] for index in own_indices(node)]
        if node.kind == "sum":
            return combination(zip(node.numbers, parts))
        if node.kind == "product":
            return power_product(zip(parts, node.numbers))
        if node.kind == "named":
            return named(node.name, own, parts[0])
        if node.kind == "bracket":
            return bracket(own[0], node.name, own[1])
        if node.kind != "variable":
            return _size(node.kind, sizes.get(node.name, node.name))
        if array_of(node) not in table:
            return entry(node.name, own)
        parameters, image = table[array_of(node)]
        return rename(image, dict(zip(parameters, own)))

    return inside(root, {index: moved(index, indices, sizes) for index in free_in[root]})


def rename(term: Expr, indices: Mapping[Index, Index]) -> Expr:
    """The term with other indices, of the same ranges, in place of free ones."""
    return term if all(old == new for old, new in indices.items()) else substitute(term, {}, indices, {})
