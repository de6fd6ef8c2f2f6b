"""Time the check command, checking against finding, and the refusal of small files that ask for much work."""

import harness  # isort: skip

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

import sosproofs as sos

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from kernel.costly_files import COSTLY

ROOT = Path(__file__).parents[1]
REPEATS = 5
DENOMINATOR = 2**20


def dense_quartic(variables, rng, shift=1):
    """The text of bᵀQb ≥ 0, for all quadratic monomials b and a random Q = BBᵀ/order + shift·I."""
    pairs = list(combinations_with_replacement(range(variables), 2))
    root = rng.normal(size=(len(pairs), len(pairs)))
    gram = np.rint((root @ root.T / len(pairs) + shift * np.eye(len(pairs))) * DENOMINATOR)
    coefficients = Counter()
    for first, row in zip(pairs, gram):
        for second, entry in zip(pairs, row):
            coefficients[tuple(sorted(first + second))] += int(entry)
    terms = (f"{c}/{DENOMINATOR}*" + "*".join(f"x{i}" for i in key) for key, c in coefficients.items())
    return " + ".join(terms) + " >= 0"


def verdict(path):
    try:
        return sos.check(path).status
    except sos.InvalidProof as error:
        return str(error)


def finding_and_checking(path, rng):
    sos.prove(dense_quartic(3, rng)).save(path)
    for variables, shift in [(2, 1), (10, 1), (18, 1), (18, 0)]:
        theorem, finding = harness.timed(sos.prove, dense_quartic(variables, rng, shift))
        theorem.save(path)
        # Otherwise the check would find the theorem's expressions already built.
        del theorem
        runs = [harness.timed(lambda: sos.check(path).status) for _ in range(REPEATS)]
        checking = statistics.median(seconds for _, seconds in runs)
        order = variables * (variables + 1) // 2
        yield order, shift, path.stat().st_size // 1000, runs[0][0], finding, checking, checking / finding


def refusals(path):
    for name, document in COSTLY.items():
        path.write_text(json.dumps(document, separators=(",", ":")))
        message, seconds = harness.timed(verdict, path)
        yield name, path.stat().st_size, seconds, message[:100]


def command_seconds(checkout, path):
    """The CPU time of a whole `sosproofs check`, from the interpreter's start."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command, environment = (
        [sys.executable, "-m", "sosproofs", "check", path],
        os.environ | {"PYTHONPATH": "."},
    )
    subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(checkouts):
    for path in sorted((ROOT / "tests/fixtures/format1").resolve().glob("*.json")):
        runs = [[command_seconds(checkout, path) for checkout in checkouts] for _ in range(REPEATS)]
        yield path.stem, path.stat().st_size, *map(statistics.median, zip(*runs))


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="checkouts of other versions")
    arguments = parser.parse_args()
    seed = arguments.seed
    print(f"seed {seed}, CPU seconds\n")
    header = ["file", "bytes", "command", *map(str, arguments.against)]
    harness.print_table(header, commands([ROOT, *arguments.against]))
    print()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "proof.json"
        path.write_text("{}")
        verdict(path)
        harness.print_table(["file", "bytes", "refused after", "message"], refusals(path))
        print(f"\npeak memory so far: {harness.peak_megabytes():.0f} MB\n")
        rows = finding_and_checking(path, np.random.default_rng(seed))
        harness.print_table(["Gram", "shift", "kB", "status", "find", "check", "ratio"], rows)


if __name__ == "__main__":
    main()
