"""Time and memory of TensorDictionaryLearning: a large dictionary, and files of growing length."""

import harness

# isort: split
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import make_dictionary, make_planted, matched_correlations

PIECE = 100_000


def fit(samples, atoms, seed):
    model = TensorDictionaryLearning(len(atoms), verbose=False, random_state=seed).fit(samples)
    return f"{matched_correlations(atoms, model.components_).min():.4f}"


def large(seed):
    planted = make_planted(64, 128, 100_000, n_nonzero=32, random_state=seed)
    worst, seconds = harness.timed(fit, planted.samples, planted.atoms, seed)
    yield "64×128, 32 nonzeros, 100,000 samples", worst, seconds, round(harness.peak_megabytes())


def mapped(seed, folder):
    atoms = make_dictionary(20, 50, random_state=seed)
    rng = np.random.default_rng(seed)
    for count in (PIECE, 10 * PIECE, 100 * PIECE):
        path = folder / f"{count}.npy"
        file = np.lib.format.open_memmap(path, "w+", np.float32, (count, 20))
        for start in range(0, count, PIECE):
            piece = make_planted(20, 50, PIECE, dictionary=atoms, n_nonzero=8, random_state=rng)
            file[start : start + PIECE] = piece.samples
        file.flush()
        samples = np.load(path, mmap_mode="r")
        worst, seconds = harness.timed(fit, samples, atoms, seed)
        # The resident size would count the file's cached pages, which the system drops when it needs to.
        tracemalloc.start()
        fit(samples, atoms, seed)
        allocated = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield f"{count:,}", round(samples.nbytes / 2**20), worst, seconds, round(allocated / 2**20)


def main():
    seed = harness.command_line(__doc__).parse_args().seed
    print(f"seed {seed}\n")
    harness.print_table(("Problem", "Worst Cor", "Seconds", "Whole process, MB"), large(seed))
    print("\n20×50, 8 nonzeros, memory-mapped\n")
    with tempfile.TemporaryDirectory() as folder:
        header = ("Samples", "File, MB", "Worst Cor", "Seconds", "Peak allocation, MB")
        harness.print_table(header, mapped(seed, Path(folder)))


if __name__ == "__main__":
    main()
