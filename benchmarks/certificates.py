"""Recovery certificates: how tight they are, and whether the sentence that they print is true.

No other tool issues such certificates, so there is no peer. Exits with 1 if any sentence is false.
"""

import harness

# isort: split
import itertools
import re
import sys
import warnings
from collections import Counter, defaultdict

import numpy as np

import sosproofs as sos
from sosproofs.learning import correlation, make_dictionary, make_planted

PHI = 0.02
GOAL = 0.05
CASES = [
    ("incoherent", 6, 9, 10**5),
    ("incoherent", 8, 12, 10**5),
    ("incoherent", 10, 15, 10**5),
    ("gaussian", 6, 9, 10**6),
]
TRIAL_DICTIONARIES = [
    ("orthonormal", 3, 3),
    ("gaussian", 3, 3),
    ("orthonormal", 4, 4),
    ("gaussian", 4, 3),
    ("gaussian", 4, 4),
    ("incoherent", 4, 5),
    ("gaussian", 4, 5),
    ("incoherent", 5, 6),
]


def learn(samples, count, seed):
    return sos.SoSDictionaryLearning(count, verbose=False, random_state=seed).fit(samples).components_


def tightness(kind, n_features, count, n_samples, seeds):
    epsilons, matched, unconditional, audited, times, misses = [], 0, 0, 0, [], []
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
            unconditional += result.kurtosis == "any"
            audited += result.audit(data.atoms, [1 - 3 * PHI] * count)
        if not result or result.epsilon > GOAL:
            coherence = (correlation(data.atoms, data.atoms) - np.eye(count)).max()
            misses.append(f"{float(result.epsilon) if result else 'none'} ({coherence:.2f})")
    return (
        f"{kind} {n_features}×{count}",
        f"{n_samples:,}",
        f"{sum(epsilon <= GOAL for epsilon in epsilons)} of {len(seeds)}",
        len(epsilons),
        matched,
        unconditional,
        audited,
        float(np.median(epsilons)) if epsilons else "",
        f"{np.median(times):.1f}",
        ", ".join(misses),
    )


def code(rng, size, flat):
    """Draws of variance 1, and their exact fourth cumulant, which is negative if they are `flat`."""
    density = rng.choice([0.02, 0.05, 0.1])
    active = (rng.random(size) < density) / np.sqrt(density)
    laws = [
        lambda: (active * rng.choice([-1, 1], size), 1 / density - 3),
        lambda: (active * rng.standard_normal(size), 3 / density - 3),
        lambda: (rng.laplace(size=size) / np.sqrt(2), 3),
        lambda: (rng.uniform(-1, 1, size) * np.sqrt(3), -1.2),
        lambda: (rng.choice([-1.0, 1.0], size), -2),
    ]
    return laws[rng.integers(3, 5) if flat else rng.integers(3)]()


def trial(rng, fault):
    """Noisy samples, their unit atoms and exact strengths, and atoms to certify that have this fault."""
    kind, n_features, count = TRIAL_DICTIONARIES[rng.integers(len(TRIAL_DICTIONARIES))]
    true, size = make_dictionary(n_features, count, kind, rng), rng.choice([5_000, 50_000, 200_000, 200_000])
    flat = rng.random(count) < rng.choice([0, 0.3, 1])
    wanted = 10 ** rng.uniform(-rng.choice([0.2, 0.6, 1.5]), 0, count)
    if "omitted" in fault:
        flat[0], wanted[0] = "flat" in fault, 10 ** rng.uniform(-6 if "faint" in fault else -2, 0)
    if "twin" in fault:
        true[0] = true[1] + 10 ** rng.uniform(-2, -0.7) * rng.standard_normal(n_features)
        true[0], flat[0] = true[0] / np.linalg.norm(true[0]), rng.random() < 0.5
    draws, cumulants = map(np.array, zip(*(code(rng, size, is_flat) for is_flat in flat)))
    samples = (draws.T * (wanted / np.abs(cumulants)) ** 0.25) @ true
    samples += 10 ** rng.uniform(-2, -0.5) * samples.std() * rng.standard_normal(samples.shape)

    atoms = true + 0.003 * rng.standard_normal(true.shape)
    if fault == "as learned":
        atoms = sos.TensorDictionaryLearning(verbose=False, random_state=rng).fit(samples).components_
    elif fault == "one moved":
        atoms[0] += 10 ** rng.uniform(-2, -0.7) * rng.standard_normal(n_features)
    elif fault == "one replaced at random":
        atoms[0] = rng.standard_normal(n_features)
    else:
        atoms = atoms[1:]
    return samples, true, wanted * np.sign(cumulants), atoms


FAULTS = [
    "as learned",
    "one moved",
    "one replaced at random",
    "a sparse one omitted",
    "a flat one omitted",
    "a faint sparse one omitted",
    "a faint flat one omitted",
    "a near twin omitted",
]


def judge(result, true, strengths):
    """What the printed words claim, held against the planted strengths."""
    text = str(result)
    visible, least = re.search(r"every true atom of (visible )?strength at least (\S+) has", text).groups()
    epsilon = float(re.search(r"for \S+ = (\S+),", text)[1])
    if visible:
        squares = np.array([np.outer(atom, atom).ravel() for atom in true])
        others = [np.delete(squares, index, axis=0).T for index in range(len(true))]
        gaps = [own - rest @ np.linalg.lstsq(rest, own)[0] for own, rest in zip(squares, others)]
        measures = np.abs(strengths) * np.linalg.norm(gaps, axis=1)
    else:
        measures = strengths
    near = correlation(true, result.atoms)[measures >= float(least)] >= 1 - epsilon
    holds = near.any(axis=1).all()
    if "the matching is one to one" in text and len(near) == len(result.atoms):
        holds &= near.any(axis=0).all()
    conditional = "if no true atom has negative kurtosis" in text
    return {
        "certified": 1,
        "conditional": int(conditional),
        "full": int(len(near) == len(result.atoms)),
        "audited": int(result.audit(true, strengths)),
        # The conclusion is judged even where the sentence's condition fails, which would excuse it.
        "false": int(not holds),
    }


def soundness(certificates, rng):
    """A tally for each fault, over as many trials as it takes to get that many certificates."""
    tallies, issued, faults = defaultdict(Counter), 0, itertools.cycle(FAULTS)
    while issued < certificates:
        fault = next(faults)
        samples, true, strengths, atoms = trial(rng, fault)
        tallies[fault].update(runs=1)
        if len(atoms) and (result := sos.certify_recovery(samples, atoms, verbose=False)):
            tallies[fault].update(judge(result, true, strengths))
            issued += 1
    return {**tallies, "all": sum(tallies.values(), Counter())}


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="for each row of the first table")
    parser.add_argument("--certificates", type=int, default=500, help="for the second table")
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
            "Any kurtosis",
            "Audit holds",
            "ε (median)",
        ]
        header += ["Seconds (median)", "Misses: ε (largest Cor between true atoms)"]
        harness.print_table(header, (tightness(*case, seeds) for case in CASES))
        print()
    tallies = soundness(arguments.certificates, np.random.default_rng(arguments.seed))
    columns = {
        "Runs": "runs",
        "Certified": "certified",
        "Needs nonnegative kurtosis": "conditional",
        "As many covered as certified": "full",
        "Audit holds": "audited",
        "False": "false",
    }
    rows = ([fault, *(tally[key] for key in columns.values())] for fault, tally in tallies.items())
    harness.print_table(["Atoms", *columns], rows)
    return int(tallies["all"]["false"] > 0)


if __name__ == "__main__":
    sys.exit(main())
