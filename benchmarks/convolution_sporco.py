"""Two 16-tap filters from one recording, in five regimes, beside sporco's ConvBPDNDictLearn.

sporco gets nonnegative codes, spare taps, one start, and for each instance the better of two penalties as
judged against the truth. Only that one run is timed.
"""

from harness import command_line, print_table, timed  # isort: skip

import warnings

import numpy as np
import sporco.fft
from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_recording
from sosproofs.tensors.convolution.shifts import filter_score

TAPS, COUNT, SUCCESS = 16, 2, 0.95
PEER_TAPS = 24
PEER_PENALTIES = (0.5, 1.5)
REGIMES = {
    "p=0.01": {"n_samples": 20_000, "density": 0.01},
    "p=0.05": {"n_samples": 20_000, "density": 0.05},
    "p=0.3": {"n_samples": 20_000, "density": 0.3},
    "p=0.01, noise 1": {"n_samples": 20_000, "density": 0.01, "noise": 1.0},
    "p=0.01, 2,000 samples": {"n_samples": 2_000, "density": 0.01},
}


def ours(recording, seed, polish):
    return (
        ConvolutionalDictionaryLearning(COUNT, TAPS, polish=polish, random_state=seed)
        .fit(recording)
        .components_
    )


def peer(recording, seed, penalty, iterations):
    settings = {"MaxMainIter": iterations, "CBPDN": {"rho": 5 * penalty + 0.5, "NonNegCoef": True}}
    options = ConvBPDNDictLearn.Options(settings, dmethod="cns")
    # A tapered start keeps sporco's filters from forming at one end and being cut off.
    start = np.random.default_rng(seed).standard_normal((PEER_TAPS, COUNT))
    start *= np.hanning(PEER_TAPS)[:, None] ** 2
    scaled = (recording / recording.std())[:, None]
    learner = ConvBPDNDictLearn(start, scaled, penalty, options, dmethod="cns", dimK=1, dimN=1)
    return learner.solve().squeeze().T


def rows(rng, trials, iterations):
    for name, regime in REGIMES.items():
        results = []
        for _ in range(trials):
            recording, filters = planted_recording(
                filter_length=TAPS, n_filters=COUNT, random_state=rng, **regime
            )
            seed = int(rng.integers(2**31))
            runs = [timed(ours, recording, seed, polish) for polish in (False, True)]
            runs += [timed(peer, recording, seed, penalty, iterations) for penalty in PEER_PENALTIES]
            plain, polished, *theirs = [(filter_score(filters, found), seconds) for found, seconds in runs]
            results.append([plain, polished, max(theirs)])
        scores, seconds = np.transpose(results)
        times = np.median(seconds, axis=1)
        cells = [
            f"{np.sum(s >= SUCCESS)}/{trials}, {np.median(s):.4f}, {t:.3f}" for s, t in zip(scores, times)
        ]
        yield name, *cells, f"{times[2] / times[0]:.1f}×, {times[2] / times[1]:.1f}×"


def main():
    parser = command_line(__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--iterations", type=int, default=300, help="sporco's iterations")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; cells are successes, median score, median CPU seconds\n")
    warnings.simplefilter("ignore", RecoveryWarning)
    sporco.fft.pyfftw_threads = 1
    table = rows(np.random.default_rng(arguments.seed), arguments.trials, arguments.iterations)
    print_table(["Regime", "Unpolished", "Default", "sporco", "Speed-ups"], table)


if __name__ == "__main__":
    main()
