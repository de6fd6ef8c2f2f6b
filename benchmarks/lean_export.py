"""Does Lean accept the proofs found for a corpus, and reject them once a coefficient is changed?

The corpus has one JSON object a line, with "id", "claim" and "given". `lean` must be on PATH.
Counterexamples to claims about all sizes have no export, and are left out.
"""

import json
import random
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness import command_line, print_table

import sosproofs as sos
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.sentences import SentenceAnswer

SECONDS = 60
MEGABYTES = 4000
# The limit is on CPU time. This one only ends a run that is stuck, even on a busy machine.
WALL_SECONDS = 5 * SECONDS
STANDARD_AXIOMS = {"propext", "Classical.choice", "Quot.sound"}
# The weight of a square, or a coefficient in a polynomial.
COEFFICIENT = re.compile(r"(?<=\(weigh )\d+|(?<=\(nat )[1-9]\d*")
# The same in the one identity of a short file.
SHORT_COEFFICIENT = re.compile(r"(?:(?<=\()|(?<=\+ ))\d+(?= \* | : R)")


class Run(NamedTuple):
    verdict: str
    seconds: float


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_lean(source: str) -> Run:
    start = child_seconds()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Export.lean").write_text(source, encoding="utf-8")
        command = ["lean", "--threads=1", f"--memory={MEGABYTES}", "Export.lean"]
        try:
            run = subprocess.run(
                command, cwd=folder, capture_output=True, encoding="utf-8", timeout=WALL_SECONDS
            )
        except subprocess.TimeoutExpired:
            return Run("too slow", child_seconds() - start)
    seconds = child_seconds() - start
    axioms = re.search(r"depends on axioms: \[(.*?)\]", run.stdout, re.DOTALL)
    used = set(re.split(r",\s*", axioms[1])) if axioms else set()
    if run.returncode == 0 and axioms and used <= STANDARD_AXIOMS:
        return Run("accepted" if seconds <= SECONDS else "too slow", seconds)
    return Run("rejected" if run.returncode == 1 and "sorryAx" in used else "crashed", seconds)


def coefficients(source: str) -> list[re.Match[str]]:
    if "SoS.conclude" in source:
        return list(SHORT_COEFFICIENT.finditer(source, source.index("SoS.conclude")))
    return list(COEFFICIENT.finditer(source, source.index("namespace claim")))


def with_one_change(source: str, generator: random.Random) -> str:
    """The file with one coefficient of its certificate raised by 1."""
    match = generator.choice(coefficients(source))
    return f"{source[: match.start()]}{int(match[0]) + 1}{source[match.end() :]}"


def row(name: str, expected: str, runs: dict[str, Run]) -> list[object]:
    seconds = [run.seconds for run in runs.values()] or [0.0]
    others = ", ".join(f"{key} ({run.verdict})" for key, run in runs.items() if run.verdict != expected)
    count = sum(run.verdict == expected for run in runs.values())
    return [name, f"{count} of {len(runs)} {expected}", statistics.median(seconds), max(seconds), others]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--timeout", type=float, default=10, help="seconds to search for each proof")
    parser.add_argument("--changed", type=int, default=20, help="how many accepted proofs to corrupt")
    parser.add_argument("--sample", type=int, help="take only so many problems, at random")
    options = parser.parse_args()
    if not shutil.which("lean"):
        parser.error("lean is not on PATH")
    print(f"seed {options.seed}", flush=True)
    groups: dict[str, dict[str, Run]] = {
        "Proofs without a denominator": {},
        "With one": {},
        "Counterexamples": {},
        "Proofs in format 2": {},
        "Counterexamples in format 2": {},
        "Proofs for all sizes, of vectors": {},
        "Of matrices": {},
    }
    plain, divided, refuted, wider, wider_refuted, vectors, matrices = groups.values()
    sources = {}
    generator = random.Random(options.seed)
    problems = list(map(json.loads, options.corpus.read_text(encoding="utf-8").splitlines()))
    if options.sample is not None:
        problems = generator.sample(problems, min(options.sample, len(problems)))
    for problem in problems:
        key, result = (
            problem["id"],
            sos.prove(problem["claim"], given=problem["given"], timeout=options.timeout),
        )
        if result.status not in ("proved", "refuted"):
            continue
        if isinstance(result, IndexedAnswer):
            if not result:
                continue
            runs = matrices if any(shape[1:] for shape in result.general.shapes.values()) else vectors
        elif isinstance(result, SentenceAnswer):
            runs = wider if result else wider_refuted
        else:
            runs = refuted if not result else divided if result.uses_denominator else plain
        try:
            sources[key] = sos.to_lean(result)
        except ValueError:
            runs[key] = Run("refused", 0.0)
        else:
            runs[key] = run_lean(sources[key])
    accepted = [
        key
        for key, run in (plain | wider | vectors).items()
        if run.verdict == "accepted" and coefficients(sources[key])
    ]
    sample = generator.sample(accepted, min(options.changed, len(accepted)))

    def rows() -> Iterator[list[object]]:
        yield from (row(name, "accepted", runs) for name, runs in groups.items() if runs)
        changed = {key: run_lean(with_one_change(sources[key], generator)) for key in sample}
        yield row("One coefficient changed", "rejected", changed)

    print_table(["Exports", "Lean's verdict", "Median CPU s", "Longest CPU s", "The others"], rows())
    print(f"Lean's peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024} MB")


if __name__ == "__main__":
    main()
