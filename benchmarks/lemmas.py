"""Build the lemmas at real sizes, save them, and check the saved files. Each runs in a fresh process.

The dictionary is a Gaussian float matrix, taken at its exact value. No other tool states these
polynomials unexpanded, so there is no peer.
"""

import harness  # isort: skip

import runpy
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import sosproofs as sos
from sosproofs import lemmas

SECONDS, MEGABYTES, KILOBYTES = 10, 1024, 5_000

CASES = {
    "Lemma 7, 20×40, d = 6": lambda draw: lemmas.moment_bounds(draw((20, 40)), 6, 0.05),
    "Hölder, m = 40, d = 4, s = 16": lambda draw: [lemmas.holder(40, 4, 16)],
    "Lemma 9, 20×40, d = 4, k = 64": lambda draw: [lemmas.correlation(draw((20, 40)), 4, 64, 0.9)],
    "Lemma 9 through Hölder, the same": lambda draw: [
        lemmas.correlation(draw((20, 40)), 4, 64, 0.9, route="holder")
    ],
    "Lemma 7, 20×40, d = 16": lambda draw: lemmas.moment_bounds(draw((20, 40)), 16, 0.05),
    "Lemma 7, 64×128, d = 6": lambda draw: lemmas.moment_bounds(draw((64, 128)), 6, 0.05),
}

chain = runpy.run_path(str(Path(__file__).parents[1] / "proofs" / "rebuild.py"))["chain"]
LONG_HOLDER = "All sizes: Hölder, d = 4, s = 64"
CASES |= {
    "All sizes: σ-dictionary to Lemma 9, d = 4, k = 8": lambda _: [chain(4, 8), chain(4, 8, "holder")],
    "All sizes: σ-dictionary to Lemma 9, d = 6, k = 12": lambda _: [chain(6, 12), chain(6, 12, "holder")],
    LONG_HOLDER: lambda _: [lemmas.holder(None, 4, 64)],
}
# Seconds and kilobytes, where they are stricter.
TARGETS = {LONG_HOLDER: (2, 200)}


def measure(name, seed):
    theorems, building = harness.timed(CASES[name], np.random.default_rng(seed).standard_normal)
    checking, size = 0.0, 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "lemma.json"
        for theorem in theorems:
            building += harness.timed(theorem.save, path)[1]
            checking += harness.timed(sos.check, path)[1]
            size += path.stat().st_size / 1000
    memory = harness.peak_megabytes()
    seconds, kilobytes = TARGETS.get(name, (SECONDS, KILOBYTES))
    met = building + checking <= seconds and memory <= MEGABYTES and size <= kilobytes
    figures = round(building, 2), round(checking, 2), round(memory), round(size)
    return name, *figures, f"{seconds} s, 1 GB, {kilobytes:,} kB", "yes" if met else "NO"


def main():
    seed = harness.command_line(__doc__).parse_args().seed
    print(f"Seed {seed}. Lemma 7 counts both halves together, and a chain both routes.\n")
    header = ["Statement", "Build and save (s)", "Check (s)", "Memory (MB)", "Files (kB)", "Target", "Met"]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        harness.print_table(header, pool.map(measure, CASES, [seed] * len(CASES)))


if __name__ == "__main__":
    main()
