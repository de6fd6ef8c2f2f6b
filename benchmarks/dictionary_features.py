"""Dictionaries in many features: patches of photographs and planted atoms, beside SPAMS.

Patches are judged by the energy, in dB, that five atoms capture of held-out ones. SPAMS gets the best of
three penalties, chosen by short runs on the same held-out patches, which are not timed.
"""

import harness

# isort: split
import tracemalloc
import warnings

import numpy as np
import spams
from dictionary_recovery import ours
from skimage import data
from sklearn.feature_extraction.image import extract_patches_2d

from sosproofs.learning import make_planted, matched_correlations
from sosproofs.learning.pursuit import matching_pursuit
from sosproofs.tensors.lifting import unit_rows

TRAINING, HELD_OUT, NONZEROS = 20_000, 4000, 5
# For samples whose mean energy is 1.
PENALTIES = (0.1, 0.2, 0.35)
TUNING_BATCHES, BATCHES, BATCH = 20, 150, 512
# The picture, the side of a patch, and the atoms. The learner's constants were chosen on other pictures.
PATCHES = (
    ("coins", 12, 200),
    ("gravel", 12, 200),
    ("coffee", 8, 256),
    ("rocket", 16, 512),
    ("text", 32, 300),
)
PLANTED = ((144, 200, 10_000, 20), (1000, 300, 10_000, 10))


def with_spams(samples, count, penalty, batches):
    columns = np.asfortranarray(samples.T / np.sqrt(np.mean(np.sum(samples**2, axis=1))))
    options = {"lambda1": penalty, "iter": batches, "batchsize": BATCH, "numThreads": 1, "verbose": False}
    return spams.trainDL(columns, K=count, **options).T


def compare(samples, count, seed, judge, form):
    """The judge's figure and the seconds, for us and for SPAMS, and our peak allocation."""
    penalty = max(PENALTIES, key=lambda value: judge(with_spams(samples, count, value, TUNING_BATCHES)))
    runs = (
        harness.timed(ours, samples, count, seed),
        harness.timed(with_spams, samples, count, penalty, BATCHES),
    )
    tracemalloc.start()
    ours(samples, count, seed)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return *(f"{judge(atoms):{form}}, {seconds:.1f} s" for atoms, seconds in runs), round(allocated / 2**20)


def patch_row(name, side, count, seed):
    picture = getattr(data, name)() / 255
    # Colour is kept for the smallest patches.
    picture = picture.mean(axis=2) if picture.ndim == 3 and side > 8 else picture
    patches = extract_patches_2d(picture, (side, side), max_patches=TRAINING + HELD_OUT, random_state=seed)
    patches = patches.reshape(len(patches), -1)
    training, held_out = np.split(patches - patches.mean(axis=1, keepdims=True), [TRAINING])

    def decibels(atoms):
        atoms = unit_rows(atoms)
        residuals = held_out - matching_pursuit(held_out, atoms, NONZEROS) @ atoms
        return 10 * np.log10(np.sum(held_out**2) / np.sum(residuals**2))

    return f"{name}, {training.shape[1]:,}×{count}", *compare(training, count, seed, decibels, ".2f")


def planted_row(n_features, count, size, snr, seed):
    planted = make_planted(n_features, count, size, n_nonzero=NONZEROS, snr=snr, random_state=seed)

    def share(atoms):
        return np.mean(matched_correlations(planted.atoms, atoms) >= 0.95)

    title = f"planted, {n_features:,}×{count}, {snr} dB"
    return title, *compare(planted.samples, count, seed, share, ".1%")


def rows(seed):
    yield from (patch_row(*case, seed) for case in PATCHES)
    yield from (planted_row(*case, seed) for case in PLANTED)


def main():
    seed = harness.command_line(__doc__).parse_args().seed
    warnings.simplefilter("ignore")
    print(f"seed {seed}; held-out dB, or the share of atoms at Cor ≥ 0.95, and the time\n")
    harness.print_table(("Features × atoms", "sosproofs", "SPAMS", "Our peak allocation, MB"), rows(seed))


if __name__ == "__main__":
    main()
