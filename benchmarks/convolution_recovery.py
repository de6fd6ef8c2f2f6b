"""Recovery of planted convolutional filters, and how time and memory grow with a recording's length."""

from harness import command_line, print_table, timed  # isort: skip

import tracemalloc
import warnings

import numpy as np

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_circular, planted_recording
from sosproofs.tensors.convolution.shifts import filter_score

SUCCESS = 0.95


def recovery(name, rng, trials, size, taps, count, *, circular, method="bispectrum", symmetric=False):
    """One row: the same instances without the polish and with it."""
    plant = planted_circular if circular else planted_recording
    results = {False: [], True: []}
    for _ in range(trials):
        signals, filters = plant(size, taps, count, symmetric=symmetric, random_state=rng)
        seed = int(rng.integers(2**31))
        for polish, found in results.items():
            model = ConvolutionalDictionaryLearning(
                count, None if circular else taps, method=method, polish=polish, random_state=seed
            )
            _, seconds = timed(model.fit, signals)
            found.append((filter_score(filters, model.components_, circular=circular), seconds))
    cells = [name]
    for found in results.values():
        scores, seconds = np.transpose(found)
        cells += [
            f"{np.sum(scores >= SUCCESS)}/{trials}",
            f"{np.median(scores):.4f}",
            f"{np.median(seconds):.2f}",
        ]
    return cells


def recovery_rows(rng):
    for method, counts in (("bispectrum", (1, 2, 4)), ("als", (1, 2))):
        for n in (32, 64):
            for count in counts:
                name = f"Circular, n={n}, L={count}" + (", ALS" if method == "als" else "")
                yield recovery(name, rng, 20, 10_000, n, count, circular=True, method=method)
    yield recovery("Circular, n=64, L=8", rng, 5, 10_000, 64, 8, circular=True)
    yield recovery("10⁶ samples, m=32, L=4", rng, 10, 10**6, 32, 4, circular=False)
    yield recovery("Symmetric, 10⁵ samples, m=16, L=2", rng, 20, 10**5, 16, 2, circular=False, symmetric=True)


def scaling_rows(rng):
    recording, filters = planted_recording(16 * 10**6, 32, 4, random_state=rng)
    for size in (10**6, 4 * 10**6, 16 * 10**6):
        model = ConvolutionalDictionaryLearning(4, 32, random_state=int(rng.integers(2**31)))
        _, seconds = timed(model.fit, recording[:size])
        tracemalloc.start()
        model.fit(recording[:size])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield (
            f"{size:,}",
            f"{filter_score(filters, model.components_):.5f}",
            f"{seconds:.2f}",
            f"{peak / 1e6:.1f}",
        )


def main():
    seed = command_line(__doc__).parse_args().seed
    print(f"seed {seed}\n")
    rng = np.random.default_rng(seed)
    warnings.simplefilter("ignore", RecoveryWarning)
    header = [
        "Instance",
        "Unpolished: successes",
        "median",
        "seconds",
        "Default: successes",
        "median",
        "seconds",
    ]
    print_table(header, recovery_rows(rng))
    print()
    print_table(["Samples", "Score", "Seconds", "Peak MB beyond the input"], scaling_rows(rng))


if __name__ == "__main__":
    main()
