"""Recovery certificates: how tight they are, and whether they are ever below the true error.

No other tool issues such certificates, so there is no peer. Exits with 1 if any ε is below the true error.
"""

import harness

# isort: split
import sys
import warnings
from collections import Counter, defaultdict

import numpy as np

import sosproofs as sos
from sosproofs.learning import correlation, make_planted

PHI = 0.02
GOAL = 0.05
CASES = [
    ("incoherent", 6, 9, 10**5),
    ("incoherent", 8, 12, 10**5),
    ("incoherent", 10, 15, 10**5),
    ("gaussian", 6, 9, 10**6),
]
TRIAL_DICTIONARIES = [
    ("orthonormal", 4, 4),
    ("gaussian", 4, 4),
    ("incoherent", 5, 7),
    ("gaussian", 5, 7),
    ("incoherent", 6, 9),
]


def learn(samples, count, seed):
    return sos.SoSDictionaryLearning(count, verbose=False, random_state=seed).fit(samples).components_


def true_error(true, learned):
    return 1 - correlation(true, learned).max(axis=1).min()


def tightness(kind, n_features, count, n_samples, seeds):
    epsilons, matched, audited, times, misses = [], 0, 0, [], []
    for seed in seeds:
        data = make_planted(
            n_features, count, n_samples, dictionary=kind, density=PHI, normalize=True, random_state=seed
        )
        atoms = learn(data.samples, count, seed)
        result, seconds = harness.timed(sos.certify_recovery, data.samples, atoms, phi=PHI, verbose=False)
        times.append(seconds)
        if result:
            epsilons.append(float(result.epsilon))
            matched += result.one_to_one
            audited += result.audit(data.atoms)
        if not result or result.epsilon > GOAL:
            coherence = (correlation(data.atoms, data.atoms) - np.eye(count)).max()
            misses.append(f"{float(result.epsilon) if result else 'none'} ({coherence:.2f})")
    return (
        f"{kind} {n_features}×{count}",
        f"{n_samples:,}",
        f"{sum(epsilon <= GOAL for epsilon in epsilons)} of {len(seeds)}",
        len(epsilons),
        matched,
        audited,
        float(np.median(epsilons)) if epsilons else "",
        f"{np.median(times):.1f}",
        ", ".join(misses),
    )


def closest_pair_merged(atoms, rng):
    cosines = atoms @ atoms.T - np.eye(len(atoms))
    i, j = np.unravel_index(np.abs(cosines).argmax(), cosines.shape)
    return np.vstack([np.delete(atoms, [i, j], axis=0), atoms[i] + np.sign(cosines[i, j]) * atoms[j]])


def one_moved(atoms, rng):
    return np.vstack(
        [atoms[0] + 10 ** rng.uniform(-2, -0.7) * rng.standard_normal(atoms.shape[1]), atoms[1:]]
    )


FAULTS = {
    "as learned": lambda atoms, rng: atoms,
    "one moved": one_moved,
    "one omitted": lambda atoms, rng: atoms[1:],
    "one replaced at random": lambda atoms, rng: np.vstack([rng.standard_normal(atoms.shape[1]), atoms[1:]]),
    "closest two merged": closest_pair_merged,
}


def soundness(runs, rng):
    """A tally for each fault, over random dictionaries, densities, sample counts and ways to declare φ."""
    tallies = defaultdict(Counter)
    for run in range(runs):
        fault = list(FAULTS)[run % len(FAULTS)]
        kind, n_features, count = TRIAL_DICTIONARIES[rng.integers(len(TRIAL_DICTIONARIES))]
        phi, n_samples = rng.choice([0.02, 0.05, 0.1]), 10 ** (3 + run // len(FAULTS) % 4)
        data = make_planted(
            n_features,
            count,
            n_samples,
            dictionary=kind,
            density=phi,
            normalize=rng.random() < 0.7,
            random_state=rng,
        )
        atoms = FAULTS[fault](rng.permutation(learn(data.samples, count, rng)), rng)
        result = sos.certify_recovery(data.samples, atoms, phi if rng.random() < 0.7 else None, verbose=False)
        holds = result.assumption is not None and result.audit(data.atoms)
        tallies[fault].update(
            runs=1,
            assumed=int(result.assumption is not None),
            holds=int(holds),
            certified=int(bool(result)),
            confirmed=int(bool(result) and holds),
            wrong=int(bool(result and result.epsilon < true_error(data.atoms, atoms))),
        )
    return {**tallies, "all": sum(tallies.values(), Counter())}


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="for each row of the first table")
    parser.add_argument("--runs", type=int, default=300, help="for the second table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"seed {arguments.seed}\n")
    if seeds := range(arguments.seed, arguments.seed + arguments.seeds):
        header = [
            "Dictionary",
            "Samples",
            f"ε ≤ {GOAL}",
            "Certified",
            "One to one",
            "Audit holds",
            "ε (median)",
        ]
        header += ["Seconds (median)", "Misses: ε (largest Cor between true atoms)"]
        harness.print_table(header, (tightness(*case, seeds) for case in CASES))
        print()
    tallies = soundness(arguments.runs, np.random.default_rng(arguments.seed))
    columns = {
        "Runs": "runs",
        "Assumption made": "assumed",
        "Audit holds": "holds",
        "Certified": "certified",
        "Certified, and audit holds": "confirmed",
        "ε below the true error": "wrong",
    }
    rows = ([fault, *(tally[key] for key in columns.values())] for fault, tally in tallies.items())
    harness.print_table(["Atoms", *columns], rows)
    return int(tallies["all"]["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
