"""What each special step of the search earns: the verdicts that are lost, and the time, without it.

The claims are those of the corpora, the tests' hard cases, random claims and planted zeros.
A step is switched off only for the claims on which it ran.
"""

import harness  # isort: skip

import json
import pkgutil
import random
import runpy
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import differential
import robustness

import sosproofs as sos

# Each step, and what stands in for it.
STEPS = {
    "sosproofs.relaxation.rounding.facial_reduction.exact_nullspace": lambda *_: [],
    "sosproofs.relaxation.rounding.facial_reduction.rational_face": lambda *_: None,
    "sosproofs.relaxation.rounding.facial_reduction.determined_point": lambda *_: None,
    "sosproofs.relaxation.rounding.margin.Margin.refined_frames": mock.Mock(side_effect=FloatingPointError),
    "sosproofs.search.points.minima.algebraic_zero": lambda *_: None,
    "sosproofs.search.points.minima.with_flat_lines": lambda problem, zero: zero,
    "sosproofs.search.points.newton.Lagrange.damped_newton": lambda *_: [],
    "sosproofs.search.points.minima.distant_points": lambda *_: [],
    "sosproofs.search.points.minima.Minima.reach_out": lambda *_: None,
    "sosproofs.search.points.minima.Minima.scan_lines": lambda *_: None,
    "sosproofs.search.points.descents.likely_points": lambda *_: [],
    "sosproofs.search.strategy.recentred": lambda *_: None,
    "sosproofs.search.strategy.as_written": lambda *_: None,
    "sosproofs.search.strategy.by_square_factor": lambda *_: None,
    "sosproofs.search.strategy.Search._prove_stronger": lambda *_: None,
}


def claims(corpora, count, seed):
    for path in corpora:
        for problem in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            yield problem["id"], problem["claim"], problem["given"]
    tests = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "search" / "test_prove.py"))
    yield from ((name, *problem) for name, problem in (tests["TRUE"] | tests["FALSE"]).items())
    for own in range(seed, seed + count):
        yield f"random {own}", *differential.random_claim(random.Random(own))[:2]
        yield f"planted {own}", robustness.planted(own), []


def decide(claim, given, timeout):
    result, seconds = harness.timed(sos.prove, claim, given, timeout=timeout)
    return result.status != "undecided", seconds


def rows(problems, steps, timeout):
    users = {step: [] for step in steps}
    with ExitStack() as patches:
        spies = {
            step: patches.enter_context(
                mock.patch(step, autospec=True, side_effect=pkgutil.resolve_name(step))
            )
            for step in steps
        }
        for problem in problems:
            is_decided, seconds = decide(*problem[1:], timeout)
            for step, spy in spies.items():
                users[step] += [(problem, seconds)] * (is_decided and spy.called)
                spy.reset_mock()
    for step, used in sorted(users.items(), key=lambda item: len(item[1])):
        with mock.patch(step, STEPS[step]):
            outcomes = [decide(*problem[1:], timeout) for problem, _ in used]
        lost = [problem[0] for (problem, _), (is_decided, _) in zip(used, outcomes) if not is_decided]
        times = (sum(seconds for _, seconds in pairs) for pairs in (used, outcomes))
        yield step.rpartition(".")[2], len(used), len(lost), *times, ", ".join(lost[:4])


if __name__ == "__main__":
    parser = harness.command_line(__doc__)
    parser.add_argument("corpora", type=Path, nargs="*")
    parser.add_argument("--count", type=int, default=300, help="random claims, and as many planted ones")
    parser.add_argument("--timeout", type=float, default=3.0)
    parser.add_argument("--steps", nargs="*", help="the last parts of their names; all by default")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    chosen = [step for step in STEPS if not arguments.steps or step.rpartition(".")[2] in arguments.steps]
    problems = claims(arguments.corpora, arguments.count, arguments.seed)
    header = ["step", "claims it ran on", "lost without it", "seconds with", "without", "such as"]
    harness.print_table(header, rows(problems, chosen, arguments.timeout))
