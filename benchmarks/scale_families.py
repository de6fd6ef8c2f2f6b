"""Families of large problems, written out as a user would paste them.

A polynomial maps the sorted indices of each monomial to its coefficient, so x0^2*x3 is (0, 0, 3).
"""

import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from itertools import combinations, combinations_with_replacement, product

BALL_WIDTH = 20


@dataclass
class Instance:
    """`call` names the function that is given `text`. `data` is what the text was written from."""

    call: str
    text: str
    given: list[str] = field(default_factory=list)
    degree: int | None = None
    data: object = None


class Draw(random.Random):
    def __init__(self, seed, is_textbook=False):
        super().__init__(seed)
        self.is_textbook = is_textbook

    def near(self, usual):
        """An integer within half of the usual coefficient, or up to one above it."""
        return usual if self.is_textbook else self.randint(usual - usual // 2, usual + max(1, usual // 2))


def written(polynomial):
    def term(monomial, value):
        factors = (f"x{i}" + f"^{power}" * (power > 1) for i, power in Counter(monomial).items())
        return " ".join(["-" if value < 0 else "+", "*".join([str(abs(value)), *factors])])

    return " ".join(term(*item) for item in polynomial.items() if item[1]).removeprefix("+ ")


def squared(polynomial):
    square = Counter()
    for (first, u), (second, v) in product(polynomial.items(), repeat=2):
        square[tuple(sorted(first + second))] += u * v
    return square


def expanded(constant, squares):
    """The constant plus the weighted squares, multiplied out."""
    total = Counter({(): constant})
    for weight, base in squares:
        total.update({monomial: weight * value for monomial, value in squared(base).items()})
    return {monomial: value for monomial, value in total.items() if value}


def _valley(draw, steepness, before, after):
    return draw.near(steepness), {(after,): 1, (before, before): -1}


def _pull(draw, index):
    return draw.near(1), {(): 1, (index,): -1}


def rosenbrock(n, draw):
    pairs = ((_valley(draw, 100, i - 1, i), _pull(draw, i)) for i in range(1, n))
    return expanded(1, [square for pair in pairs for square in pair])


def tridiagonal(n, draw):
    slope, level = draw.near(3), draw.near(1)

    def residual(i):
        neighbours = {(j,): weight for j, weight in ((i - 1, -1), (i + 1, -2)) if 0 <= j < n}
        return {(): level, (i,): slope, (i, i): -2} | neighbours

    return expanded(0, [(draw.near(1), residual(i)) for i in range(n)])


def banded(n, draw):
    slope, cubic = draw.near(2), draw.near(5)

    def residual(i):
        band = set(range(max(0, i - 5), min(n, i + 2))) - {i}
        return {(): 1, (i,): slope, (i,) * 3: cubic} | {(j,) * k: -1 for j in sorted(band) for k in (1, 2)}

    return expanded(0, [(draw.near(1), residual(i)) for i in range(n)])


def _quadruples(n):
    return (range(start, start + 4) for start in range(0, n - 3, 2))


def wood(n, draw):
    def squares(a, b, c, d):
        yield from (_valley(draw, 100, a, b), _pull(draw, a), _valley(draw, 90, c, d), _pull(draw, c))
        yield draw.near(10), {(): -2, (b,): 1, (d,): 1}
        yield Fraction(draw.near(1), 10), {(b,): 1, (d,): -1}

    return expanded(1, [square for four in _quadruples(n) for square in squares(*four)])


def singular(n, draw):
    def squares(a, b, c, d):
        yield draw.near(1), {(a,): 1, (b,): draw.near(10)}
        yield draw.near(5), {(c,): 1, (d,): -1}
        yield draw.near(1), squared({(b,): 1, (c,): -2})
        yield draw.near(10), squared({(a,): 1, (d,): -1})

    return expanded(0, [square for four in _quadruples(n) for square in squares(*four)])


def _power_sum(indices, power):
    return " + ".join(f"x{i}^{power}" for i in indices)


def unconstrained(chain, n, draw):
    polynomial = chain(n, draw)
    return Instance("lower_bound", written(polynomial), data=polynomial)


def claim(chain, floor, n, draw):
    return Instance("prove", f"{written(chain(n, draw))} >= {floor}")


def on_balls(chain, n, draw):
    polynomial = chain(n, draw)
    balls = [f"{_power_sum(range(n)[i : i + BALL_WIDTH], 2)} <= 1" for i in range(0, n, BALL_WIDTH)]
    return Instance("lower_bound", written(polynomial), balls, 4, polynomial)


def max_cut(degree, n, draw):
    density = 0.5 if n <= 200 else 0.06
    edges = [pair for pair in combinations(range(n), 2) if draw.random() < density]
    cut = {(): Fraction(len(edges), 2)} | dict.fromkeys(edges, Fraction(-1, 2))
    return Instance("upper_bound", written(cut), [f"x{i}^2 == 1" for i in range(n)], degree, edges)


def box_qp(n, draw):
    products = [pair for pair in combinations_with_replacement(range(n), 2) if draw.random() < 0.5]
    terms = {monomial: draw.randint(-50, 50) for monomial in [*products, *combinations(range(n), 1)]}
    polynomial = {monomial: value for monomial, value in terms.items() if value}
    return Instance("lower_bound", written(polynomial), [f"0 <= x{i} <= 1" for i in range(n)], 2, polynomial)


def _quartic_form(n, draw):
    return {monomial: draw.randint(-9, 9) for monomial in combinations_with_replacement(range(n), 4)}


def quartic(n, draw, weight=None):
    """With a Gram matrix of order n(n + 1)/2. The usual weight puts it well inside the cone of squares."""
    form = Counter(expanded(0, [(weight or 4 * n, {(i, i): 1 for i in range(n)})]))
    form.update(_quartic_form(n, draw))
    return Instance("prove", f"{written(form)} >= 0", data=dict(form))


def sphere(n, draw):
    form = _quartic_form(n, draw)
    return Instance("lower_bound", written(form), [f"{_power_sum(range(n), 2)} == 1"], 4, form)


def univariate(degree, draw):
    polynomial = {(0,) * power: draw.randint(-9, 9) for power in range(degree)} | {(0,) * degree: 10}
    return Instance("lower_bound", written(polynomial), data=polynomial)


def symmetric(degree, n, draw):
    """In power sums, and inside the cone of squares."""
    p = {power: f"({_power_sum(range(n), power)})" for power in range(1, 7)}
    mixed, even = 2 - Fraction(draw.near(4) - 4, 20), Fraction(3, 2) + Fraction(draw.near(4) - 4, 20)
    form = f"{n}*{p[degree]} - {mixed}*{p[degree - 1]}*{p[1]} + {even}*{p[degree - 2]}*{p[2]}"
    return Instance("prove", form + f" + {draw.near(1)}/10*{p[2]}^3" * (degree == 6) + " >= 0")


# Each family's builder, and its usual size: variables, nodes or degree.
FAMILIES = {
    **{f"{f.__name__}-ball": (partial(on_balls, f), 1000) for f in (rosenbrock, tridiagonal, wood, singular)},
    **{f"{f.__name__}-free": (partial(unconstrained, f), 10_000) for f in (rosenbrock, tridiagonal, wood)},
    "banded-free": (partial(unconstrained, banded), 20),
    "rosenbrock-slack": (partial(claim, rosenbrock, "0.999"), 1000),
    "rosenbrock-tight": (partial(claim, rosenbrock, "1"), 1000),
    "singular-tight": (partial(claim, singular, "0"), 1000),
    "maxcut-2": (partial(max_cut, 2), 800),
    "maxcut-4": (partial(max_cut, 4), 25),
    "boxqp": (box_qp, 100),
    "quartic": (quartic, 44),
    # At this size the boundary of the cone is near the weight 18.5.
    "quartic-near": (partial(quartic, weight=20), 32),
    "sphere": (sphere, 32),
    "univariate": (univariate, 500),
    "symmetric-4": (partial(symmetric, 4), 1000),
    "symmetric-6": (partial(symmetric, 6), 1000),
}


def instance(family, size, seed, is_textbook=False):
    return FAMILIES[family][0](size, Draw(f"{seed} {family} {size}", is_textbook))
