"""How often the default learner is right on ordinary data, and how often it is wrong without a warning.

Right means the right count, and Cor ≥ 0.95 for every atom. Wrong means another count, or a Cor below 0.9.
FastICA and SPAMS are told the count, and never warn. SPAMS gets whitened samples, and the penalty that
does best against the true atoms on a seed set aside for tuning.
"""

import harness

# isort: split
import runpy
import warnings
from collections import Counter, defaultdict
from functools import partial
from itertools import zip_longest
from pathlib import Path

import numpy as np
from dictionary_recovery import PENALTIES, fastica, with_spams
from dictionary_scenarios import Scenario, scenarios
from sklearn.decomposition import FastICA

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import matched_correlations

RIGHT, WRONG = 0.95, 0.9
SPAMS_BATCHES = 200
COLUMNS = ("Count not given", "Count given", "FastICA", "SPAMS")
FOETAL_LAGS = range(105, 120)


def ours(samples, count, seed, given):
    model = TensorDictionaryLearning(count if given else None, verbose=False, random_state=seed).fit(samples)
    return model.components_, bool(model.warnings_)


def silent(learn, samples, count, seed, **options):
    return learn(samples - samples.mean(axis=0), count, seed, **options), False


def trial(learn, data, seed):
    atoms, samples, *_ = data
    (learned, warned), seconds = harness.timed(learn, samples, len(atoms), seed)
    return matched_correlations(atoms, learned) * (len(learned) == len(atoms)), warned, seconds


def learners(scenario, tuning_seed, peers):
    yield from (partial(ours, given=given) for given in (False, True))
    if not peers:
        return
    data = scenario.draw(tuning_seed)
    spams = [partial(silent, with_spams, penalty=penalty, batches=SPAMS_BATCHES) for penalty in PENALTIES]
    yield partial(silent, fastica) if len(data[0]) <= data[0].shape[1] else None
    yield max(spams, key=lambda learn: trial(learn, data, tuning_seed)[0].mean())


def rows(chosen, seeds, tuning_seed, peers):
    totals = defaultdict(Counter)
    for title, scenario in chosen.items():
        datasets, cells = [scenario.draw(seed) for seed in seeds], []
        for column, learn in zip_longest(COLUMNS, learners(scenario, tuning_seed, peers)):
            if learn is None:
                cells.append("–")
                continue
            correlations, warned, seconds = map(np.array, zip(*map(partial(trial, learn), datasets, seeds)))
            right, unnoticed = correlations.min(axis=1) >= RIGHT, (correlations.min(axis=1) < WRONG) & ~warned
            cells.append(f"{right.sum()} / {unnoticed.sum()} / {np.median(seconds):.2f}")
            tally = totals[column]
            tally.update(runs=len(seeds), unnoticed=int(unnoticed.sum()))
            if scenario.solvable:
                tally.update(solvable=len(seeds), right=int(right.sum()), alarms=int(np.sum(right & warned)))
            else:
                tally.update(unsolvable=len(seeds), warned=int(warned.sum()))
        yield title + " †" * scenario.held_out + " *" * (not scenario.solvable), *cells
    for title, part, whole in (
        ("Right", "right", "solvable"),
        ("Silently wrong", "unnoticed", "runs"),
        ("Right, but warned", "alarms", "right"),
        ("Unsolvable, and warned", "warned", "unsolvable"),
    ):
        yield f"**{title}**", *(f"{totals[column][part]} of {totals[column][whole]}" for column in COLUMNS)


def periodicity(sources):
    """The greatest autocorrelation of a source's centred square, at the lags of a foetal heartbeat."""
    squares = (sources - sources.mean(axis=0)) ** 2
    squares -= squares.mean(axis=0)
    products = [np.sum(squares[lag:] * squares[:-lag], axis=0) for lag in FOETAL_LAGS]
    return np.max(products / np.sum(squares**2, axis=0))


def foetal_rows(path, seeds):
    channels = np.loadtxt(path)[:, 1:]
    models = [TensorDictionaryLearning(count, verbose=False) for count in (None, 8)]
    for title, model in zip(COLUMNS, [*models, FastICA(8)]):
        values = [periodicity(model.set_params(random_state=seed).fit_transform(channels)) for seed in seeds]
        yield title, f"{min(values):.2f} to {max(values):.2f}"


def outside_scenarios(path):
    module = runpy.run_path(path)
    return {
        title: Scenario(draw, title not in module["UNIDENTIFIABLE"])
        for title, draw in module["SCENARIOS"].items()
    }


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="run the scenarios whose titles contain this text")
    parser.add_argument("--no-peers", action="store_true", help="leave out FastICA and SPAMS")
    parser.add_argument("--speech", type=Path, help="a folder of five or more WAV files, one speaker in each")
    parser.add_argument("--foetal", type=Path, help="DaISy's foetal ECG: a time column, then eight channels")
    parser.add_argument(
        "--scenarios",
        metavar="FILE",
        help="run this script's SCENARIOS instead: titles, and functions from a seed to atoms and samples. "
        "Its UNIDENTIFIABLE names the unsolvable ones",
    )
    arguments = parser.parse_args()
    seeds = range(arguments.seed + 1, arguments.seed + 1 + arguments.seeds)
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}; right / silently wrong / median seconds; † held out, * unsolvable\n")
    every = outside_scenarios(arguments.scenarios) if arguments.scenarios else scenarios(arguments.speech)
    chosen = {title: one for title, one in every.items() if arguments.only in title}
    harness.print_table(("Scenario", *COLUMNS), rows(chosen, seeds, arguments.seed, not arguments.no_peers))
    if arguments.foetal:
        print()
        harness.print_table(("Foetal ECG", "Periodicity"), foetal_rows(arguments.foetal, seeds))


if __name__ == "__main__":
    main()
