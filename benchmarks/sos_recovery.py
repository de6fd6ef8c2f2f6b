"""Recovery of planted dictionaries by sum-of-squares relaxations, beside SPAMS and scikit-learn.

The peers get whitened samples and a penalty tuned against the truth, as in dictionary_recovery.py.
"""

import harness

# isort: split
import warnings
from functools import partial
from itertools import permutations

import numpy as np
from dictionary_recovery import Case, trial, tuned, with_scikit_learn, with_spams

import sosproofs as sos
from sosproofs.learning import make_dictionary, matched_correlations

SAMPLES = 20_000
SPAMS_BATCHES = 5_000
SIGNS = {"density": 0.1}
TAU = 0.02
# Title, features, atoms, how the data are drawn, objective, and the worst Cor that counts as success.
CASES = [
    ("6×9", 6, 9, SIGNS, "subspace", 0.995),
    ("8×12", 8, 12, SIGNS, "subspace", 0.995),
    ("10×15", 10, 15, SIGNS, "subspace", 0.995),
    ("20×50, 3 Gaussian nonzeros", 20, 50, {"n_nonzero": 3}, "subspace", 0.99),
    ("6×6 orthonormal", 6, 6, {**SIGNS, "dictionary": "orthonormal"}, "moments", 0.99),
    ("6×6", 6, 6, SIGNS, "moments", 0.99),
    ("6×9", 6, 9, SIGNS, "moments", 0.99),
]


def ours(samples, count, seed, objective):
    model = sos.SoSDictionaryLearning(count, objective, verbose=False, random_state=seed)
    return model.fit(samples).components_


def decomposition_trial(objective, seed):
    """Σ⟨aᵢ,u⟩⁴ for orthonormal atoms, plus a random form that lies between ±τ‖u‖⁴."""
    rng = np.random.default_rng(seed)
    atoms, draws = make_dictionary(6, 6, "orthonormal", rng), rng.standard_normal((6,) * 4)
    noise = sum(draws.transpose(axes) for axes in permutations(range(4)))
    tensor = np.einsum("za,zb,zc,zd", *[atoms] * 4) + TAU * noise / np.linalg.norm(noise.reshape(36, 36), 2)
    found, seconds = harness.timed(sos.decompose, tensor, 6, objective=objective)
    return matched_correlations(atoms, found), seconds


def row(title, learner, goal, trials):
    correlations, seconds = zip(*trials)
    worst = np.min(correlations, axis=1)
    successes = f"{np.sum(worst >= goal)} of {len(worst)}"
    return title, learner, goal, successes, f"{np.median(worst):.4f}", f"{np.median(seconds):.2f}"


def rows(seeds, few, tuning_seed):
    for title, n_features, count, codes, objective, goal in CASES:
        case = Case((n_features, count, SAMPLES), codes, SPAMS_BATCHES)
        learn = partial(ours, objective=objective)
        yield row(title, f"SoS, {objective}", goal, [trial(learn, case, seed) for seed in seeds])
        if objective == "subspace":
            spams = partial(with_spams, batches=SPAMS_BATCHES)
            for name, peer, chosen in (("SPAMS", spams, seeds), ("scikit-learn", with_scikit_learn, few)):
                learn = tuned(peer, case, tuning_seed)
                yield row(title, name, goal, [trial(learn, case, seed) for seed in chosen])
    for objective in ("subspace", "moments"):
        trials = [decomposition_trial(objective, seed) for seed in seeds]
        yield row(f"6×6 orthonormal form, τ = {TAU}", f"decompose, {objective}", 0.99, trials)


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--few-seeds", type=int, default=3, help="for scikit-learn")
    arguments = parser.parse_args()
    seeds = range(arguments.seed + 1, arguments.seed + 1 + arguments.seeds)
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}\n")
    header = (
        "Problem",
        "Learner",
        "Goal",
        "Every atom at the goal",
        "Worst Cor (median)",
        "Seconds (median)",
    )
    harness.print_table(header, rows(seeds, seeds[: arguments.few_seeds], arguments.seed))


if __name__ == "__main__":
    main()
