"""Decide a corpus of claims with sosproofs, triples and z3, each under the same time limit.

The corpus has one JSON object a line, with "id", "claim", "given" and "truth" ("true" or "false").
Each tool runs in a worker process that is replaced if it overruns. Imports are not timed, nor is
parsing for the peers.
"""

import harness  # isort: skip

import json
import multiprocessing
import statistics
import time
from functools import partial
from pathlib import Path

import smt

import sosproofs as sos
from sosproofs.results.loading import check_document
from sosproofs.syntax.reading import read_statement
from sosproofs.syntax.symbolic import to_sympy

GRACE_SECONDS = 2
STARTUP_SECONDS = 120
WARM_UP = {"claim": "a^4 + b^4 + c^4 >= a*b*c*(a + b + c)", "given": ["a >= 0"]}
RIGHT = {"true": "proved", "false": "refuted"}


def ours(problem, limit):
    result, seconds = harness.timed(sos.prove, problem["claim"], problem["given"], timeout=limit)
    if result.status != "undecided":
        check_document(json.loads(json.dumps(result.to_document())))
    return result.status, seconds


def with_triples(problem, limit):
    from triples import sum_of_squares

    statement = read_statement(problem["claim"], problem["given"], {})
    claim, *given = (to_sympy(polynomial, {}) for polynomial in statement.polynomials)
    kinds = [relation.is_equality for relation in statement.given]
    sides = [[g for g, is_equality in zip(given, kinds) if is_equality == wanted] for wanted in (False, True)]
    solution, seconds = harness.timed(sum_of_squares, claim, *sides, time_limit=limit)
    return "undecided" if solution is None else "proved", seconds


def with_z3(problem, limit):
    statement = read_statement(problem["claim"], problem["given"], {})
    return harness.timed(
        smt.verdict, smt.formula(statement.claim), list(map(smt.formula, statement.given)), limit
    )


TOOLS = {"sosproofs": ours, "triples": with_triples, "z3": with_z3}


def run(tool, problems, limit):
    """For each problem, the verdict and the CPU seconds."""
    context, pool, outcomes = multiprocessing.get_context("spawn"), None, []
    for problem in problems:
        if pool is None:
            pool = context.Pool(1)
            pool.apply_async(partial(TOOLS[tool], WARM_UP, limit)).get(STARTUP_SECONDS)
        start = time.monotonic()
        try:
            outcomes.append(pool.apply_async(partial(TOOLS[tool], problem, limit)).get(limit + GRACE_SECONDS))
        except multiprocessing.TimeoutError:
            outcomes.append(("overran", time.monotonic() - start))
            pool.terminate()
            pool = None
        except Exception:  # A crash is a result to count, whichever tool it comes from.
            outcomes.append(("crashed", time.monotonic() - start))
    if pool is not None:
        pool.terminate()
    return outcomes


def row(tool, problems, outcomes):
    pairs = [(problem["truth"], verdict) for problem, (verdict, _) in zip(problems, outcomes)]
    scores = [
        f"{pairs.count((truth, right))} of {sum(t == truth for t, _ in pairs)}"
        for truth, right in RIGHT.items()
    ]
    wrong = pairs.count(("true", "refuted")) + pairs.count(("false", "proved"))
    return [
        tool,
        *scores,
        wrong,
        *(sum(verdict == bad for _, verdict in pairs) for bad in ("crashed", "overran")),
    ]


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--timeout", type=float, default=10.0)
    parser.add_argument("--peers", nargs="*", default=["triples", "z3"], choices=["triples", "z3"])
    arguments = parser.parse_args()
    problems = [
        json.loads(line) for line in arguments.corpus.read_text(encoding="utf-8").splitlines() if line.strip()
    ]
    results = {tool: run(tool, problems, arguments.timeout) for tool in ["sosproofs", *arguments.peers]}
    header = ["tool", "true claims proved", "false claims refuted", "wrong", "crashed", "overran"]
    harness.print_table(header, (row(tool, problems, outcomes) for tool, outcomes in results.items()))
    for peer in arguments.peers:
        both = [(a, b) for (x, a), (y, b) in zip(results["sosproofs"], results[peer]) if x == y == "proved"]
        if both:
            mine, theirs = map(statistics.median, zip(*both))
            print(f"Median seconds on the {len(both)} both prove: sosproofs {mine:.3f}, {peer} {theirs:.3f}")
    for problem, (verdict, seconds) in zip(problems, results["sosproofs"]):
        if verdict != RIGHT[problem["truth"]]:
            print(f"Missed: {problem['id']} ({verdict}, {seconds:.1f} s)")
    print(f"Slowest for sosproofs: {max(seconds for _, seconds in results['sosproofs']):.2f} s")


if __name__ == "__main__":
    main()
