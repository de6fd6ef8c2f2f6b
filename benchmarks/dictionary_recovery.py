"""Recovery of planted dictionaries, beside SPAMS, scikit-learn and FastICA.

The peers get whitened samples, and the penalty that does best against the true atoms on a seed
set aside for tuning. Tuning is not timed. An atom is recovered at Cor ≥ 0.99.
"""

import harness

# isort: split
import multiprocessing
import sys
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import spams
from sklearn.decomposition import FastICA, MiniBatchDictionaryLearning

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import make_planted, matched_correlations
from sosproofs.tensors import whiten

RECOVERED = 0.99
BATCH = 256
# For whitened samples, whose entries have variance one.
PENALTIES = (0.3, 0.6, 1.2)


class Case(NamedTuple):
    shape: tuple[int, int, int]
    codes: dict
    spams_batches: int
    penalties: tuple[float, ...] = PENALTIES


CASES = {
    "20×50, 3 nonzeros, 1,500 samples, 20 dB": Case((20, 50, 1500), {"n_nonzero": 3, "snr": 20}, 500),
    "20×50, 8 nonzeros, 20,000 samples": Case((20, 50, 20_000), {"n_nonzero": 8}, 5000),
    "32×64, 16 nonzeros, 50,000 samples": Case((32, 64, 50_000), {"n_nonzero": 16}, 5000),
    "20×20, density 0.2, 20,000 samples": Case(
        (20, 20, 20_000), {"density": 0.2, "values": "gaussian"}, 1000
    ),
}


def ours(samples, count, seed, **options):
    return (
        TensorDictionaryLearning(count, verbose=False, random_state=seed, **options).fit(samples).components_
    )


def fastica(samples, count, seed):
    return FastICA(count, random_state=seed).fit(samples).mixing_.T


def with_spams(samples, count, seed, penalty, batches):
    forward, backward = whiten(samples.T @ samples / len(samples))
    columns = np.asfortranarray((samples @ forward).T)
    options = {"lambda1": penalty, "iter": batches, "batchsize": BATCH, "numThreads": 1, "verbose": False}
    return spams.trainDL(columns, K=count, **options).T @ backward


def with_scikit_learn(samples, count, seed, penalty):
    forward, backward = whiten(samples.T @ samples / len(samples))
    epochs = max(1, round(100_000 / len(samples)))
    model = MiniBatchDictionaryLearning(
        count, alpha=penalty, max_iter=epochs, batch_size=BATCH, fit_algorithm="cd", tol=0, random_state=seed
    )
    return model.set_params(max_no_improvement=None).fit(samples @ forward).components_ @ backward


def trial(learn, case, seed):
    planted = make_planted(*case.shape, **case.codes, random_state=seed)
    atoms, seconds = harness.timed(learn, planted.samples, case.shape[1], seed)
    return matched_correlations(planted.atoms, atoms), seconds


def tuned(learn, case, seed):
    def score(penalty):
        correlations, _ = trial(partial(learn, penalty=penalty), case, seed)
        return np.mean(correlations >= RECOVERED), correlations.mean()

    return partial(learn, penalty=max(case.penalties, key=score))


def learners(case, seeds, few, tuning_seed):
    yield "sosproofs", ours, seeds
    if not few:
        return
    yield "sosproofs, unrefined", partial(ours, refine=False), few
    yield "sosproofs, power", partial(ours, method="power"), seeds
    # Long runs of SPAMS would take most of the benchmark's time, so they get half the seeds.
    long_run = seeds[: len(seeds) // 2] if case.spams_batches > 1000 else seeds
    for batches, chosen in ((case.spams_batches, long_run), (case.spams_batches // 5, seeds)):
        learn = tuned(partial(with_spams, batches=batches), case, tuning_seed)
        yield f"SPAMS, {batches:,} batches, λ = {learn.keywords['penalty']}", learn, chosen
    learn = tuned(with_scikit_learn, case, tuning_seed)
    yield f"scikit-learn, α = {learn.keywords['penalty']}", learn, few
    if case.shape[0] == case.shape[1]:
        yield "FastICA", fastica, seeds


def rows(case, seeds, few, tuning_seed):
    for name, learn, chosen in learners(case, seeds, few, tuning_seed):
        correlations, seconds = zip(*(trial(learn, case, seed) for seed in chosen))
        worst = np.min(correlations, axis=1)
        share = np.mean(np.array(correlations) >= RECOVERED)
        successes = f"{np.sum(worst >= RECOVERED)} of {len(chosen)}"
        yield name, successes, f"{share:.1%}", f"{np.median(worst):.4f}", f"{np.median(seconds):.2f}"


def beside_release(folder, seeds):
    """Turn by turn with another checkout, since a machine's speed drifts."""
    sys.path.insert(0, folder)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        del sys.path[0]
        for title, case in CASES.items():
            runs = [(trial(ours, case, seed), pool.apply(trial, (ours, case, seed))) for seed in seeds]
            found = [sum(run[side][0].min() >= RECOVERED for run in runs) for side in (0, 1)]
            yield title, *found, f"{np.median([new[1] / old[1] for new, old in runs]):.2f}"
        pool.close()
        pool.join()


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--few-seeds", type=int, default=3, help="for the slow rows; 0 runs the default alone"
    )
    parser.add_argument("--only", default="", help="run the cases whose titles contain this text")
    parser.add_argument("--penalties", type=float, nargs="+", default=PENALTIES, help="for the peers")
    parser.add_argument("--release", metavar="FOLDER", help="compare with this checkout, and not the peers")
    arguments = parser.parse_args()
    seeds = range(arguments.seed + 1, arguments.seed + 1 + arguments.seeds)
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}")
    if arguments.release:
        header = ("Problem", "Every atom", "In the release", "Ratio of times (median)")
        return harness.print_table(header, beside_release(arguments.release, seeds))
    for title, case in CASES.items():
        if arguments.only not in title:
            continue
        case = case._replace(penalties=arguments.penalties)
        print(f"\n{title}\n")
        header = ("Learner", "Every atom", "Atoms", "Worst Cor (median)", "Seconds (median)")
        harness.print_table(header, rows(case, seeds, seeds[: arguments.few_seeds], arguments.seed))


if __name__ == "__main__":
    main()
