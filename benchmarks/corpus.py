"""Decide corpora of claims with sosproofs, triples and z3, each under the same time limit.

A corpus is a file with one JSON object a line: "id", "claim", "given", "truth" ("true" or "false") and
perhaps "features". Or it is a folder of SMT-LIB files, with an index.jsonl that gives each one's "file",
"family" and "status". A third of each corpus, chosen by a hash of the names, is held out from development.

The peers cannot read a claim about all sizes. Its proof is also replayed at three sizes.

Each tool runs in a worker process that is replaced if it overruns. Imports are not timed, nor is
parsing for the peers, except that of SMT-LIB. Each outcome goes to standard error as it arrives.
"""

import harness  # isort: skip

import json
import multiprocessing
import random
import statistics
import sys
import time
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path

import smt
import z3

import sosproofs as sos
from sosproofs.kernel.indexed.terms import letter_of
from sosproofs.kernel.statement import Relation
from sosproofs.results.loading import check_document
from sosproofs.results.sympy_formulas import expression_to_sympy
from sosproofs.syntax.indexed.signs import is_indexed
from sosproofs.syntax.reading import read_sentence

GRACE_SECONDS = 1
KILL_SECONDS = 5
STARTUP_SECONDS = 120
# The second loads the search over formulas, and the libraries that a small polynomial claim does without.
WARM_UP = [
    {"claim": "a^4 + b^4 + c^4 >= a*b*c*(a + b + c)", "given": ["a >= 0"]},
    {"claim": "a/b + b/a >= 2", "given": ["a > 0", "b > 0"]},
]
REPLAYS, MAX_REPLAYED_SIZE = 3, 8
RIGHT = {"true": "proved", "false": "refuted"}
PARTS = ("development", "held-out")


def load(path):
    is_folder = path.is_dir()
    lines = (path / "index.jsonl" if is_folder else path).read_text(encoding="utf-8").splitlines()
    problems = [json.loads(line) for line in lines if line.strip()]
    for problem in problems:
        if is_folder:
            truth = {"unsat": "true", "sat": "false"}[problem["status"]]
            problem |= {"id": problem["file"], "script": str(path / problem["file"]), "truth": truth}
        problem["part"] = PARTS[zlib.crc32(problem["id"].encode()) % 3 == 0]
        problem["kind"] = ", ".join(problem.get("features", [])) or problem.get("family", "polynomial")
    return problems


def replay(theorem):
    """Have the ordinary kernel check the proof at the least sizes that its hypotheses allow."""
    general, replayed = theorem.general, 0
    for size in range(1, 1 + MAX_REPLAYED_SIZE):
        indices = {letter_of(index): min(place, size) for place, index in enumerate(general.free, 1)}
        try:
            theorem.at(**dict.fromkeys(general.sizes, size), **indices)
        except ValueError as error:
            if "a hypothesis fails" not in str(error):
                raise
        else:
            if (replayed := replayed + 1) == REPLAYS:
                return
    raise ValueError("the proof could not be replayed")


def ours(problem, limit, solver=None):
    if "script" in problem:
        result, seconds = harness.timed(sos.prove_unsat, problem["script"], timeout=limit)
    else:
        result, seconds = harness.timed(
            sos.prove, problem["claim"], problem["given"], timeout=limit, solver=solver
        )
    if result.status != "undecided":
        check_document(json.loads(json.dumps(result.to_document())))
    if result.status == "proved" and result.kind == "all-sizes-proof":
        replay(result)
    return result.status, seconds


def with_triples(problem, limit):
    """It takes one inequality, and no `!=` or logic. A strict claim counts as proved if the weak one is."""
    from triples import sum_of_squares

    sentence = None if "script" in problem else read_sentence(problem["claim"], problem["given"], {})
    if sentence is None or not isinstance(sentence.claim, Relation) or sentence.claim.is_equality:
        return "undecided", 0.0
    given = [relation for relation in sentence.given if isinstance(relation, Relation)]
    claim, *polynomials = (
        expression_to_sympy(relation.polynomial, sentence.terms, {}) for relation in (sentence.claim, *given)
    )
    sides = [[p for p, r in zip(polynomials, given) if r.is_equality == wanted] for wanted in (False, True)]
    solution, seconds = harness.timed(sum_of_squares, claim, *sides, time_limit=limit)
    return "undecided" if solution is None else "proved", seconds


def with_z3(problem, limit):
    if "script" in problem:
        return harness.timed(lambda: smt.verdict(False, z3.parse_smt2_file(problem["script"]), limit))
    sentence = read_sentence(problem["claim"], problem["given"], {})
    return harness.timed(smt.verdict, smt.formula(sentence.claim), smt.hypotheses(sentence), limit)


PEERS = {"triples": with_triples, "z3": with_z3}


def warm_up(attempt, limit):
    for problem in WARM_UP:
        attempt(problem, limit)


def run(tool, attempt, problems, limit):
    """For each problem in turn, the verdict and the CPU seconds."""
    context, pool = multiprocessing.get_context("spawn"), None
    for problem in problems:
        if pool is None:
            pool = context.Pool(1)
            pool.apply_async(warm_up, (attempt, limit)).get(STARTUP_SECONDS)
        start = time.monotonic()
        try:
            # Our worker also checks the saved result, which may take as long as finding it.
            wait = limit * (1 + (tool == "sosproofs")) + KILL_SECONDS
            verdict, seconds = pool.apply_async(partial(attempt, problem, limit)).get(wait)
        except multiprocessing.TimeoutError:
            verdict, seconds = "overran", time.monotonic() - start
            pool.terminate()
            pool = None
        except Exception:  # A crash is a result to count, whichever tool it comes from.
            verdict, seconds = "crashed", 0.0
        print(f"{tool} {problem['id']} {verdict} {seconds:.3f}", file=sys.stderr, flush=True)
        yield "overran" if seconds > limit + GRACE_SECONDS else verdict, seconds
    if pool is not None:
        pool.terminate()


def side_by_side(tools, problems, limit):
    """Each tool's outcomes by id. The tools take turns, so that a change in load affects them alike."""
    turns = zip(*(run(tool, attempt, problems, limit) for tool, attempt in tools.items()), strict=True)
    names = [problem["id"] for problem in problems]
    return {tool: dict(zip(names, outcomes)) for tool, outcomes in zip(tools, zip(*turns))}


def row(problems, outcomes):
    pairs = [(problem["truth"], outcomes[problem["id"]][0]) for problem in problems]
    settled = sum(map(pairs.count, RIGHT.items()))
    scores = [
        f"{pairs.count((truth, right))} of {sum(t == truth for t, _ in pairs)}"
        for truth, right in RIGHT.items()
    ]
    wrong = pairs.count(("true", "refuted")) + pairs.count(("false", "proved"))
    failures = (sum(verdict == bad for _, verdict in pairs) for bad in ("crashed", "overran"))
    return [f"{settled / len(pairs):.0%}", *scores, wrong, *failures]


def report(problems, results):
    groups = {part: [problem for problem in problems if problem["part"] == part] for part in PARTS}
    groups |= {f"{part}, with roots": [p for p in groups[part] if "radical" in p["kind"]] for part in PARTS}
    harness.print_table(
        [
            "part",
            "tool",
            "settled",
            "true claims proved",
            "false claims refuted",
            "against the label",
            "crashed",
            "overran",
        ],
        (
            [part, tool, *row(group, results[tool])]
            for part, group in groups.items()
            if group
            for tool in results
        ),
    )
    mine = results["sosproofs"]
    for peer in sorted(results.keys() - {"sosproofs"}):
        both = [(a, b) for (x, a), (y, b) in zip(mine.values(), results[peer].values()) if x == y == "proved"]
        if both:
            own, theirs = map(statistics.median, zip(*both))
            medians = f"sosproofs {own:.4f}, {peer} {theirs:.4f}, ratio {own / theirs:.2f}"
            print(f"Median seconds on the {len(both)} both prove: {medians}")
    missed = defaultdict(list)
    for problem in problems:
        verdict, seconds = mine[problem["id"]]
        if verdict != RIGHT[problem["truth"]]:
            details = f"{problem['part']}, labelled {problem['truth']}, {verdict}, {seconds:.1f} s"
            missed[problem["kind"]].append(f"  {problem['id']} ({details})")
    for kind, lines in sorted(missed.items()):
        print(f"Missed {len(lines)} of {sum(p['kind'] == kind for p in problems)}: {kind}", *lines, sep="\n")
    times = [seconds for _, seconds in mine.values()]
    print(f"Slowest for sosproofs: {max(times):.2f} s, of {sum(times):.1f} s in all")


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--timeout", type=float, default=10.0)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument("--solver", choices=["cvxopt"], help="pass this to prove")
    parser.add_argument("--part", choices=PARTS, help="run only this part")
    parser.add_argument("--sample", type=int, metavar="N", help="run only N problems of each corpus")
    arguments = parser.parse_args()
    for path in arguments.corpora:
        problems = [problem for problem in load(path) if arguments.part in (None, problem["part"])]
        if arguments.sample is not None:
            problems = random.Random(arguments.seed).sample(problems, min(arguments.sample, len(problems)))
        print(f"\n{path.name}" + f", seed {arguments.seed}" * (arguments.sample is not None))
        if problems:
            has_peers = not all(is_indexed([p.get("claim"), *p.get("given", [])]) for p in problems)
            tools = {"sosproofs": partial(ours, solver=arguments.solver)}
            tools |= {peer: PEERS[peer] for peer in arguments.peers * has_peers}
            report(problems, side_by_side(tools, problems, arguments.timeout))


if __name__ == "__main__":
    main()
