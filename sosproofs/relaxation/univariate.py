"""Certificates in one variable, from complex roots instead of an SDP.

Let w be 1 on the line, t on t ≥ 0, and 1 − t² on [−1, 1]. A quadratic that is positive there is A² + w·B²,
and so is a product of such forms (Markov and Lukács). A small positive padding pays for rounding A and B.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import zip_longest
from math import log2
from threading import RLock
from typing import Any

from flint import arb, arb_poly, ctx, fmpq, fmpq_poly

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, combination
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.derivation import product_of
from sosproofs.sdp import Deadline

# Bits that are kept beyond those that an estimate asks for.
GUARD_BITS = 64
# The padding is first 2^−k of what the probes allow, for each of these k in turn.
PADDING_BITS = (16, 64, 256)
# FLINT cannot be interrupted while it finds roots. That takes this long for the cube of the degree, and as
# long again for each so many bits that cancel between the coefficients.
SECONDS_PER_CUBE = 1.2e-8
CANCELLED_BITS = 16
FLAT_TERMS = 64
MAX_DEGREE = 2_000

T = fmpq_poly([0, 1])
_precision_lock = RLock()


@contextmanager
def precision(bits: int) -> Iterator[None]:
    """FLINT has one precision for all threads."""
    with _precision_lock:
        usual, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = usual


def midpoint(ball: Any) -> fmpq:
    mantissa, exponent = ball.mid().man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def _bits(number: fmpq) -> int:
    """About the logarithm of its size."""
    return int(number.p.bit_length() - number.q.bit_length())


def _height(polynomial: fmpq_poly) -> int:
    return max(_bits(value) for value in polynomial.coeffs() if value)


def require_degree(polynomial: fmpq_poly) -> None:
    if (degree := polynomial.degree()) > MAX_DEGREE:
        raise TooLarge(f"finding roots in degree {degree:,} passes the limit of {MAX_DEGREE:,}")


def _seconds(polynomial: fmpq_poly) -> float:
    """About how long its roots take to find."""
    sizes = {power: _bits(value) for power, value in enumerate(polynomial.coeffs()) if value}
    low, high = min(sizes), max(sizes)
    slope = (sizes[high] - sizes[low]) / max(high - low, 1)
    cancelled = max(size - sizes[low] - slope * (power - low) for power, size in sizes.items())
    return SECONDS_PER_CUBE * (high - low) ** 3 * (1 + cancelled / CANCELLED_BITS)


def values(polynomial: fmpq_poly, points: Sequence[fmpq]) -> list[fmpq]:
    """To many digits. Exact values would have very many."""
    longest = max((x.height_bits() for x in points), default=0)
    with precision(4 * GUARD_BITS + 2 * (polynomial.numer().height_bits() + polynomial.degree() + longest)):
        balls = arb_poly(polynomial)
        return [midpoint(balls(arb(x))) for x in points]


@dataclass(frozen=True)
class Interval:
    """Where `t` lies: anywhere, above 0, or between −1 and 1.

    `x` is the user's variable as a polynomial in t. `ends` has the fact for each end, about t, or 1 + t and
    1 − t. `weight` is the fact about w, unless w = 1.
    """

    t: Expr
    x: fmpq_poly
    ends: dict[int, Fact]
    weight: Fact | None

    @property
    def w(self) -> fmpq_poly:
        return (fmpq_poly([1]), T, 1 - T**2)[len(self.ends)]

    def excludes(self, x: Any) -> bool:
        return bool(self.ends and x < min(self.ends)) or bool(len(self.ends) == 2 and x > 1)

    def expression(self, polynomial: fmpq_poly) -> Expr:
        """Where t is a sum, each of its powers is costly to expand, so a long polynomial is split in two."""
        coefficients, half = polynomial.coeffs(), polynomial.length() // 2
        if len(coefficients) <= FLAT_TERMS or not self.x[0]:
            return combination((value, self.t**power) for power, value in enumerate(coefficients))
        low, high = (self.expression(fmpq_poly(part)) for part in (coefficients[:half], coefficients[half:]))
        return low + self.t**half * high

    def roots(self, polynomial: fmpq_poly, bits: int, deadline: Deadline) -> list[Any]:
        """With repetition, to this precision. The real ones have an imaginary part of exactly 0.

        A change of origin can make them far harder to find, so they are found in x if that is easier.
        """
        require_degree(polynomial)
        options: list[Any] = [(polynomial(change), change) for change in (T, (T - self.x[0]) / self.x[1])]
        moved, change = min(options, key=lambda option: _seconds(option[0]))
        deadline.check(_seconds(moved))
        with precision(bits):
            found = [root for root, times in moved.complex_roots() for _ in range(times)]
            return [root * arb(change[1]) + arb(change[0]) for root in found]

    def padding(self, degree: int) -> fmpq_poly:
        """Positive, and large enough to cover any small error of this degree."""
        return fmpq_poly(([1, 0] * (degree // 2) + [1], [1] * (degree + 1), [1])[len(self.ends)])

    def split(self, quadratic: Any) -> tuple[Any, Any]:
        """A linear A and a constant B."""
        constant, linear, leading = (quadratic[power] for power in range(3))
        if not self.ends:
            return arb_poly([linear / 2, 1]), _root(constant - linear * linear / 4)
        if len(self.ends) == 1:
            return arb_poly([-_root(constant), _root(leading)]), _root(linear + 2 * _root(constant * leading))
        right, left = _root(quadratic(1)), -_root(quadratic(-1))
        middle = (right + left) / 2
        return arb_poly([middle, (right - left) / 2]), _root(constant - middle * middle)


def _root(ball: Any) -> Any:
    return abs(ball.mid()).sqrt()


def _quadratics(roots: Sequence[Any]) -> list[Any]:
    """Factors that are positive near 0, with leading coefficient ±1."""
    upper = sorted((z.mid() for z in roots if z.imag > 0), key=lambda z: float(z.arg()))
    linear = [arb_poly([abs(z.real.mid()), 1 if z.real < 0 else -1]) for z in roots if z.imag == 0]
    pairs = (first * second for first, second in zip_longest(linear[::2], linear[1::2], fillvalue=1))
    return [*(arb_poly([z.real * z.real + z.imag * z.imag, -2 * z.real, 1]) for z in upper), *pairs]


def _two_squares(roots: Sequence[Any], interval: Interval, bits: int) -> list[fmpq_poly]:
    """A and B, rounded so that A² + w·B² has the roots to within about 2^−bits."""
    magnitude = sum(max(0, _bits(midpoint(abs(z)) + 1)) for z in roots)
    with precision(bits + 4 * len(roots) + 2 * magnitude + GUARD_BITS):
        first, second, weight = arb_poly([1]), arb_poly([]), arb_poly(interval.w)
        for place, quadratic in enumerate(_quadratics(roots)):
            # With one sign throughout, the coefficients would be far larger.
            a, b = interval.split(quadratic)
            b *= (-1) ** place
            first, second = first * a - weight * second * b, first * b + second * a
        parts = [fmpq_poly(list(map(midpoint, part.coeffs()))) for part in (first, second)]
    unit = fmpq(2) ** -(bits + max(_height(part) for part in parts if part))
    return [fmpq_poly([(value / unit).floor() for value in part.coeffs()]) * unit for part in parts]


def _dominant(rest: fmpq_poly, interval: Interval, padding: fmpq) -> Iterator[tuple[fmpq, Fact]]:
    """Weighted facts that add up to the padding plus a small error."""
    t, half = interval.t, (rest.degree() + 1) // 2

    def times_weight(fact: Fact) -> Fact:
        return fact if interval.weight is None else rules.multiply([interval.weight, fact])

    squares = [rules.square(t**power) for power in range(half + 1)]
    if len(interval.ends) == 1:
        for power, value in enumerate(rest.coeffs()):
            yield value, times_weight(squares[power // 2]) if power % 2 else squares[power // 2]
        return
    if interval.ends:
        # 1 − t² spreads the constant padding over the even powers.
        shares = [padding * (half - power) / (half + 1) for power in range(half)]
        yield from zip(shares, map(times_weight, squares))
        rest -= interval.w * fmpq_poly(shares)(T**2)
    odd = [rest[2 * power + 1] / 2 for power in range(half + 1)]
    for power, value in enumerate(odd):
        yield rest[2 * power] - abs(value) - abs(odd[power - 1]), squares[power]
        if value:
            yield abs(value), rules.square(t**power * (t + 1 if value > 0 else t - 1))


def _positive(h: fmpq_poly, interval: Interval, probes: Sequence[fmpq], deadline: Deadline) -> Fact:
    padding, points = interval.padding(h.degree()), [*probes, *map(fmpq, [0, *interval.ends])]
    ratios = [value / size for value, size in zip(values(h, points), values(padding, points))]
    room = min(ratios + [h.leading_coefficient()] * (len(interval.ends) < 2))
    is_possible = room > 0 and (interval.ends or h.degree() % 2 == 0)
    # Without probes, it is cheaper to find some than to try again.
    for spare in PADDING_BITS[: None if probes else 1] if is_possible else ():
        share = fmpq(2) ** (_bits(room) - spare)
        main = h - share * padding
        bits = max(0, _height(h) - _bits(share)) + 4 * round(log2(1 + h.degree())) + GUARD_BITS // 2
        roots = interval.roots(main, bits, deadline)
        if all(z.imag != 0 or interval.excludes(z.real) for z in roots):
            scale, (first, second) = abs(main.leading_coefficient()), _two_squares(roots, interval, bits)
            weighted = [rules.square(interval.expression(second)), *filter(None, [interval.weight])]
            parts = [(scale, rules.square(interval.expression(first))), (scale, product_of(weighted))]
            parts = parts[: 1 + bool(second)]
            parts += _dominant(h - scale * (first**2 + interval.w * second**2), interval, share)
            return rules.add([fact for _, fact in parts], [weight for weight, _ in parts])
    raise InvalidProof("the polynomial does not seem to be positive")


def nonnegative(g: fmpq_poly, interval: Interval, probes: Sequence[fmpq], deadline: Deadline) -> Fact:
    """A fact whose polynomial expands to g(t). The `probes` are points where g may be small.

    Raises `InvalidProof` if none is found.
    """
    if not g:
        return rules.add([])
    root, factors = fmpq_poly([1]), list[Fact]()
    for factor, times in g.factor_squarefree()[1]:
        root *= factor ** (times // 2)
    h = g // root**2
    for end, fact in interval.ends.items():
        if not h(end):
            h, factors = h // (T - end) * (-1 if end > 0 else 1), [*factors, fact]
    if not h.degree():
        return rules.add([product_of([rules.square(interval.expression(root)), *factors])], [h[0]])
    rest = rules.ring(_positive(h, interval, probes, deadline), interval.expression(h), [interval.t])
    return product_of([rules.square(interval.expression(root))] * bool(root.degree()) + [*factors, rest])
