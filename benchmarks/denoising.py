"""Denoising photographs at σ = 25 with 128 atoms learned from their own noisy 8×8 patches.

Every dictionary goes through the same coder. Each peer's figure is the better of two penalties,
judged against the clean picture. The pictures are the central 256×256 pixels, in grey, of
scikit-learn's two photographs and of any image files named.
"""

import harness

# isort: split
import warnings
from pathlib import Path

import numpy as np
import spams
from PIL import Image
from sklearn.datasets import load_sample_image
from sklearn.decomposition import MiniBatchDictionaryLearning
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

from sosproofs import TensorDictionaryLearning
from sosproofs.learning.pursuit import matching_pursuit
from sosproofs.tensors.lifting import unit_rows

SIGMA, SIDE, ATOMS, TRAINING, CROP = 25, 8, 128, 30_000, 256
TOLERANCE = (1.15 * SIGMA * SIDE) ** 2
# In units of σ.
PENALTIES = (2.0, 3.0)


def cropped(image):
    grey = np.asarray(image.convert("L"), dtype=float)
    top, left = (max(0, (size - CROP) // 2) for size in grey.shape)
    return grey[top : top + CROP, left : left + CROP]


def overcomplete_dct(frequencies=12):
    waves = np.cos(np.pi / frequencies * np.outer(np.arange(frequencies), np.arange(SIDE)))
    waves[1:] -= waves[1:].mean(axis=1, keepdims=True)
    return np.kron(waves, waves)


def ours(patches, seed):
    return TensorDictionaryLearning(ATOMS, verbose=False, random_state=seed).fit(patches).components_


def with_scikit_learn(patches, seed, penalty):
    model = MiniBatchDictionaryLearning(ATOMS, alpha=penalty, max_iter=1, batch_size=256, random_state=seed)
    return model.fit(patches / SIGMA).components_


def with_spams(patches, seed, penalty):
    columns = np.asfortranarray(patches.T / SIGMA)
    return spams.trainDL(
        columns, K=ATOMS, lambda1=penalty, iter=500, batchsize=256, numThreads=1, verbose=False
    ).T


def compare(clean, seed):
    """PSNR with the DCT, then PSNR and seconds for each learner."""
    rng = np.random.default_rng(seed)
    patches = extract_patches_2d(clean + SIGMA * rng.standard_normal(clean.shape), (SIDE, SIDE))
    means = patches.mean(axis=(1, 2), keepdims=True)
    patches = (patches - means).reshape(len(patches), -1)
    training = rng.permutation(patches)[:TRAINING]

    def psnr(atoms):
        atoms = unit_rows(atoms)
        estimates = matching_pursuit(patches, atoms, SIDE**2 // 2, TOLERANCE) @ atoms
        picture = reconstruct_from_patches_2d(estimates.reshape(-1, SIDE, SIDE) + means, clean.shape)
        return 10 * np.log10(255**2 / np.mean((picture - clean) ** 2))

    def outcome(learn, *options):
        atoms, seconds = harness.timed(learn, training, seed, *options)
        return psnr(atoms), seconds

    peers = [
        max(outcome(learn, penalty) for penalty in PENALTIES) for learn in (with_scikit_learn, with_spams)
    ]
    return [psnr(overcomplete_dct()), *outcome(ours), *peers[0], *peers[1]]


def rows(pictures, seed):
    def cells(name, figures):
        return (
            name,
            f"{figures[0]:.2f}",
            *(f"{a:.2f} ({b:.1f} s)" for a, b in zip(figures[1::2], figures[2::2])),
        )

    table = []
    for name, picture in pictures.items():
        table.append(compare(cropped(picture), seed))
        yield cells(name, table[-1])
    yield cells("Mean", np.mean(table, axis=0))


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("images", nargs="*", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    pictures = {name: Image.fromarray(load_sample_image(f"{name}.jpg")) for name in ("china", "flower")}
    pictures |= {path.stem: Image.open(path) for path in arguments.images}
    print(f"seed {arguments.seed}; PSNR in dB, and the time to learn\n")
    header = ("Picture", "Overcomplete DCT", "sosproofs", "scikit-learn", "SPAMS")
    harness.print_table(header, rows(pictures, arguments.seed))


if __name__ == "__main__":
    main()
