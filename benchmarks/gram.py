"""Large Gram matrices: dense random quartics beside SumOfSquares.py, and a long sparse chain."""

import harness  # isort: skip

import statistics

import numpy as np
from checking import dense_quartic
from SumOfSquares import SOSProblem

import sosproofs as sos
from sosproofs.syntax.reading import read_claim
from sosproofs.syntax.symbolic import to_sympy

CHAIN_LENGTH = 200


def peer(form):
    problem = SOSProblem()
    problem.add_sos_constraint(form, sorted(form.free_symbols, key=str))
    problem.solve(solver="cvxopt")


def form(variables, rng):
    return to_sympy(read_claim(dense_quartic(variables, rng), {}).polynomial, {})


def proving_seconds(claim):
    theorem, seconds = harness.timed(sos.prove, claim, timeout=None)
    if not theorem:
        raise SystemExit(f"not proved: {theorem}")
    return seconds


def rows(rng, repeats):
    peer(form(2, rng))
    proving_seconds(form(2, rng))
    # Ours go first, so that the peak memory is not the peer's.
    large = statistics.median(proving_seconds(form(18, rng)) for _ in range(repeats))
    yield "dense quartic, 18 variables (Gram 171)", large, "not run", "", round(harness.peak_megabytes())
    terms = (f"100*(x{i + 1} - x{i}^2)^2 + (1 - x{i})^2" for i in range(1, CHAIN_LENGTH))
    chain = proving_seconds(" + ".join(terms) + " + 1")
    yield (
        f"Rosenbrock plus 1, {CHAIN_LENGTH} variables",
        chain,
        "not run",
        "",
        round(harness.peak_megabytes()),
    )
    forms = [form(10, rng) for _ in range(repeats)]
    ours = statistics.median(map(proving_seconds, forms))
    theirs = statistics.median(harness.timed(peer, each)[1] for each in forms)
    yield "dense quartic, 10 variables (Gram 55)", ours, theirs, theirs / ours, ""


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}, median CPU seconds")
    header = ["claim", "sosproofs, exact", "SumOfSquares.py, floats", "ratio", "peak MB"]
    harness.print_table(header, rows(np.random.default_rng(arguments.seed), arguments.repeats))


if __name__ == "__main__":
    main()
