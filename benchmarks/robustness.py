"""Whether verdicts depend on rounding luck: on corpora, and on sums of squares with planted zeros.

Each claim is decided with its variables reordered, and with the solvers' output jittered in its last
digits, as another processor's arithmetic would leave it. Corpora are in the format of corpus.py.
"""

import harness  # isort: skip

import json
import random
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
import sympy
from scipy import optimize

import sosproofs as sos
from sosproofs.syntax.reading import read_statement
from sosproofs.syntax.symbolic import to_sympy

JITTER = 1e-13


@contextmanager
def jittered(seed):
    """The semidefinite solvers and the local descents, with relative errors of about `JITTER`."""
    noise = np.random.default_rng(seed)

    def shaken(array):
        errors = JITTER * noise.normal(size=array.shape)
        return array * (1 + (errors + errors.T) / 2)

    def semidefinite(solve):
        def wrapped(*arguments, **options):
            found = solve(*arguments, **options)
            return replace(found, variables=shaken(found.variables), duals=list(map(shaken, found.duals)))

        return wrapped

    def local(*arguments, minimize=optimize.minimize, **options):
        found = minimize(*arguments, **options)
        found.x = shaken(found.x)
        return found

    with ExitStack() as patches:
        for solver in ("clarabel", "cvxopt", "scs"):
            module, name = import_module(f"sosproofs.sdp.{solver}_solver"), f"solve_with_{solver}"
            patches.enter_context(mock.patch.object(module, name, semidefinite(getattr(module, name))))
        patches.enter_context(mock.patch.object(optimize, "minimize", local))
        yield


def reordered(claim, given, seed):
    """The same statement with its variables' names shuffled, since the search orders them by name."""
    statement = read_statement(claim, given, {})
    polynomials = [to_sympy(polynomial, {}) for polynomial in statement.polynomials]
    names = sorted(set().union(*(polynomial.free_symbols for polynomial in polynomials)), key=str)
    renaming = dict(zip(names, random.Random(seed).sample(names, len(names))))
    claim, *given = (
        (sympy.Eq if relation.is_equality else sympy.Gt if relation.is_strict else sympy.Ge)(
            polynomial.xreplace(renaming), 0, evaluate=False
        )
        for relation, polynomial in zip((statement.claim, *statement.given), polynomials)
    )
    return claim, given


def planted(seed):
    """An expanded sum of squares of quadratics or cubics, which all vanish at a few rational points."""
    draw = random.Random(seed)
    variables = sympy.symbols("x y z w")[: draw.choice([1, 2, 2, 2, 3, 3, 3, 4])]
    monomials = sorted(
        sympy.itermonomials(variables, 3 if len(variables) < 3 and seed % 4 == 0 else 2), key=str
    )
    points = [
        {x: sympy.Rational(draw.randint(-3 * (q := draw.randint(1, 6)), 3 * q), q) for x in variables}
        for _ in range(draw.randint(1, min(3, len(monomials) - 1)))
    ]
    values = sympy.Matrix([[monomial.subs(point) for monomial in monomials] for point in points])
    vanishing = [vector.dot(monomials) for vector in values.nullspace()]
    bases = [
        sum(draw.randint(-3, 3) * element for element in vanishing)
        for _ in range(draw.randint(1, len(vanishing) + 1))
    ]
    return sympy.expand(sum(base**2 for base in bases))


def verdict(claim, given, seed, timeout):
    claim, given = reordered(claim, given, seed)
    with jittered(seed):
        return sos.prove(claim, given, timeout=timeout).status


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("corpora", type=Path, nargs="*")
    parser.add_argument("--planted", type=int, default=1_000)
    parser.add_argument("--repeats", type=int, default=3, help="perturbed runs of each corpus problem")
    parser.add_argument("--timeout", type=float, default=10.0)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    for path in arguments.corpora:
        problems = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        changes = 0
        for problem in problems:
            plain = sos.prove(problem["claim"], problem["given"], timeout=arguments.timeout).status
            for seed in range(arguments.seed, arguments.seed + arguments.repeats):
                if (other := verdict(problem["claim"], problem["given"], seed, arguments.timeout)) != plain:
                    changes += 1
                    print(f"Changed: {problem['id']}, from {plain} to {other}, with seed {seed}")
        print(f"{path.stem}: {changes} changes in {len(problems) * arguments.repeats} perturbed runs")
    verdicts = Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.planted):
        verdicts[status := verdict(planted(seed), [], seed, arguments.timeout)] += 1
        if status != "proved":
            print(f"Missed, with seed {seed}: {planted(seed)}", flush=True)
    print(f"Planted zeros: {verdicts['proved']} of {arguments.planted} proved, {verdicts['refuted']} refuted")


if __name__ == "__main__":
    main()
