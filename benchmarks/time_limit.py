"""How far `prove` runs past its time limit, on inputs that are each too large for it in another way."""

import harness  # isort: skip

import random
import time
from itertools import combinations_with_replacement

import sympy
from sympy.abc import x

import sosproofs as sos


def statements(draw):
    def fraction():
        return f"({draw.randint(-9, 9)}/{draw.randint(50, 10**4)})"

    def quartic(count):
        names = [f"x{i}" for i in range(count)]
        terms = ("*".join([fraction(), *factors]) for factors in combinations_with_replacement(names, 4))
        return f"{' + '.join(terms)} + ({' + '.join(f'{name}^2' for name in names)})^2 >= 0"

    def linear():
        return " + ".join(f"({draw.randint(-99, 99)})*{name}" for name in "xyz")

    chain = " + ".join(f"x{i}*x{i + 1}" for i in range(499))
    for count in (10, 20):
        yield f"Quartic in {count} variables, many denominators", quartic(count), []
    yield "Π(x − i)², degree 100", sympy.expand(sympy.prod((x - i) ** 2 for i in range(1, 51))) >= 0, []
    yield "Chebyshev bound, degree 390", sympy.chebyshevt_poly(390, x) <= 1, ["-1 <= x <= 1"]
    yield "The same without hypotheses", sympy.chebyshevt_poly(390, x) >= -2, []
    yield "500 boxed variables", f"{chain} <= 499", [f"-1 <= x{i} <= 1" for i in range(500)]
    yield "500 signs", f"{chain} <= 499", [f"x{i}^2 == 1" for i in range(500)]
    given = [f"{linear()} <= {draw.randint(100, 999)}" for _ in range(20_000)]
    yield "20,000 linear hypotheses", "x + y + z <= 1000", given
    yield "3 MB of text", " + ".join(f"({linear()})^2" for _ in range(90_000)) + " >= x - 1", []


def rows(seed, limit):
    sos.prove("x^4 + 1 >= x")
    for name, claim, given in statements(random.Random(seed)):
        start = time.monotonic()
        result, seconds = harness.timed(sos.prove, claim, given, timeout=limit)
        yield name, result.status, time.monotonic() - start, seconds


if __name__ == "__main__":
    parser = harness.command_line(__doc__)
    parser.add_argument("--timeout", type=float, default=2.0)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    harness.print_table(
        ["input", "verdict", "seconds", "CPU seconds"], rows(arguments.seed, arguments.timeout)
    )
