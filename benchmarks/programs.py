"""Programs as users pose them: regions of attraction, a Lorenz time average, and max-cut.

The first row of each control table is the textbook system, and the others have parameters drawn from the
seed. Each max-cut graph is drawn from the seed, and is timed beside the plain floating-point solve: PICOS
and CVXOPT with their default settings, on the side that has one variable for each node.
"""

from harness import command_line, print_table, timed  # isort: skip

from itertools import combinations

import numpy as np
import picos
import sympy
from scipy import linalg
from sympy import Rational
from sympy.abc import rho, t, x, y, z

import sosproofs as sos

ROUNDS = 8


def rate(function, field):
    return sympy.expand(sum(function.diff(variable) * speed for variable, speed in field.items()))


def area(function, level):
    """Of the set where the function is at most the level, on a grid."""
    axis = np.linspace(-6, 6, 1201)
    return float((sympy.lambdify([x, y], function)(*np.meshgrid(axis, axis)) <= float(level)).mean() * 12**2)


def digits(function):
    return max(len(str(max(abs(c.p), c.q))) for c in sympy.Poly(function, x, y).coeffs())


def greatest_level(V, field, decay):
    return sos.synthesize([(rate(V, field) <= -decay, [rho >= V])], [rho], maximize=rho).values[rho]


def alternated(V, level, field):
    """Find a multiplier for V's region, then a quartic V whose region contains it, and so on."""
    small = (x**2 + y**2) / 10**5
    for _ in range(ROUNDS):
        s, unknowns = sos.template([x, y], degrees=(2, 4))
        s = s.subs(sos.synthesize([s >= 0, rate(V, field) + s * (level - V) <= -small], unknowns).values)
        W, unknowns = sos.template([x, y], degrees=(2, 4))
        claims = [small <= W, rate(W, field) + s * (level - W) <= -small, (level >= W, [level >= V])]
        V = W.subs(sos.synthesize(claims, unknowns, degree=8).values)
    return V, greatest_level(V, field, small)


def attraction(mu):
    field = {x: -y, y: x + mu * (x**2 - 1) * y}
    linear = np.array([[0.0, -1.0], [1.0, -float(mu)]])
    P = sos.rationalize(linalg.solve_continuous_lyapunov(linear.T, -np.eye(2)), digits=6)
    V = sympy.expand((P * sympy.Matrix([x, y])).dot([x, y]))
    level, seconds = timed(greatest_level, V, field, 0)
    (quartic, wider), more = timed(alternated, V, sos.rationalize(0.99 * level, digits=3), field)
    return mu, f"{float(level):.5f}", seconds, area(V, level), area(quartic, wider), digits(quartic), more


def lorenz(sigma, r, beta):
    field = {x: sigma * (y - x), y: r * x - y - x * z, z: x * y - beta * z}
    V, unknowns = sos.template([x, y, z], degrees=(1, 4))
    found, seconds = timed(sos.synthesize, [z**3 + rate(V, field) <= t], [t, *unknowns], minimize=t)
    return f"{sigma}, {r}, {beta}", f"{float(sos.check(found).values[t]):.4f}", (r - 1) ** 3, seconds


def plain_solve(nodes, edges):
    adjacency = np.zeros((nodes, nodes))
    adjacency[tuple(zip(*edges))] = 1
    problem, multipliers = picos.Problem(), picos.RealVariable("y", nodes)
    problem.add_constraint(picos.diag(multipliers) + picos.Constant((adjacency + adjacency.T) / 4) >> 0)
    problem.set_objective("min", picos.sum(multipliers))
    problem.solve(solver="cvxopt")
    return len(edges) / 2 + problem.value


def max_cut(nodes, random):
    edges = [edge for edge in combinations(range(nodes), 2) if random.random() < 0.5]
    signs = sympy.symbols(f"x0:{nodes}")
    cut = sympy.Add(*((1 - signs[i] * signs[j]) / 2 for i, j in edges))
    value, plain = timed(plain_solve, nodes, edges)
    bound, seconds = timed(sos.upper_bound, cut, [sympy.Eq(sign**2, 1) for sign in signs], degree=2)
    excess = float(sos.check(bound).value) / value - 1
    return (
        nodes,
        f"{float(bound.value):.5f}",
        excess,
        round(bound.value - bound.gap),
        plain,
        seconds,
        seconds / plain,
    )


def main():
    parser = command_line(__doc__)
    parser.add_argument("--draws", type=int, default=3, help="systems and graphs to draw")
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--only", choices=["attraction", "lorenz", "max-cut"])
    arguments = parser.parse_args()
    random, draws = np.random.default_rng(arguments.seed), range(arguments.draws)
    dampings = [1, *(Rational(int(random.integers(3, 16)), 10) for _ in draws)]
    systems = [(10, 28, Rational(8, 3))]
    systems += [(int(random.integers(8, 15)), int(random.integers(20, 60)), Rational(8, 3)) for _ in draws]
    print(f"seed {arguments.seed}; CPU seconds\n")
    # Both sides load their libraries before the clock starts.
    max_cut(6, np.random.default_rng(0))
    if arguments.only in (None, "attraction"):
        header = ["μ", "Level", "Seconds", "Area", f"Area after {ROUNDS} rounds", "Digits in V", "Seconds"]
        print_table(header, map(attraction, dampings))
    if arguments.only in (None, "lorenz"):
        print_table(["σ, r, β", "Bound on z³", "At an equilibrium", "Seconds"], (lorenz(*s) for s in systems))
    if arguments.only in (None, "max-cut"):
        header = ["Nodes", "Bound", "Above the SDP", "Rounded cut", "Plain solve", "Certified", "Ratio"]
        print_table(header, (max_cut(arguments.nodes, random) for _ in draws))


if __name__ == "__main__":
    main()
