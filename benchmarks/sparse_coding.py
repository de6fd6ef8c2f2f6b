"""The batched pursuit behind refinement and `transform`, beside scikit-learn's and SPAMS's."""

import harness

# isort: split
import warnings

import numpy as np
import spams
from sklearn.decomposition import sparse_encode

from sosproofs.learning import make_planted
from sosproofs.learning.pursuit import matching_pursuit


def with_scikit_learn(samples, atoms, nonzeros):
    return sparse_encode(samples, atoms, algorithm="omp", n_nonzero_coefs=nonzeros)


def with_spams(samples, atoms, nonzeros):
    return spams.omp(
        np.asfortranarray(samples.T), np.asfortranarray(atoms.T), L=nonzeros, numThreads=1
    ).T.toarray()


def rows(seed):
    for n_features, n_atoms, nonzeros in ((20, 50, 3), (20, 50, 8), (32, 64, 16)):
        planted = make_planted(n_features, n_atoms, 20_000, n_nonzero=nonzeros, random_state=seed)
        cells = []
        for encode in (matching_pursuit, with_scikit_learn, with_spams):
            codes, seconds = harness.timed(encode, planted.samples, planted.atoms, nonzeros)
            exact = np.mean(np.abs(codes - planted.codes).max(axis=1) < 1e-4)
            cells.append(f"{seconds:.2f} s, {exact:.0%}")
        yield f"{n_features}×{n_atoms}, {nonzeros} nonzeros", *cells


def main():
    seed = harness.command_line(__doc__).parse_args().seed
    warnings.simplefilter("ignore")
    print(f"seed {seed}; time for 20,000 samples, and the share of codes found exactly\n")
    harness.print_table(("Problem", "sosproofs", "scikit-learn", "SPAMS"), rows(seed))


if __name__ == "__main__":
    main()
