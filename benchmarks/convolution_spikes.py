"""Recordings with events of unequal size, coloured noise, artefacts and moved baselines."""

from harness import command_line, print_table, timed  # isort: skip

import warnings

import numpy as np
from scipy.signal import butter, lfilter

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_circular, planted_recording
from sosproofs.tensors.convolution.shifts import filter_score, unit

SUCCESS, TAPS = 0.95, 30
MAX_LIKENESS = 0.75
"""Planted shapes are less alike than this, so that no one filter scores well against two."""
COLOURS = {
    "white": ([1], [1]),
    "red": ([1], [1, -0.9]),
    "drifting": ([1], [1, -0.995]),
    "band": butter(2, [0.04, 0.4], "bandpass"),
}


def spike_shapes(count, taps, rng):
    """A trough with a rebound, as extracellular electrodes see them, in random widths."""
    time = np.linspace(0, TAPS, taps, endpoint=False)

    def bump(centre, width):
        return np.exp(-(((time - centre) / width) ** 2) / 2)

    while True:
        width, delay, rebound, lead = rng.uniform([0.9, 3, 0.1, 0], [2.5, 8, 0.9, 0.6], (count, 4)).T
        shapes = unit(
            np.array(
                [
                    a * bump(10 - 2 * w, w) - bump(10, w) + r * bump(10 + d, 0.3 * d + 0.5 * w)
                    for w, d, r, a in zip(width, delay, rebound, lead)
                ]
            )
        )
        if all(filter_score(shapes[i], shapes[:i]) < MAX_LIKENESS for i in range(1, count)):
            return shapes


def noise(size, colour, rng):
    samples = lfilter(*COLOURS[colour], rng.standard_normal(size))
    return samples / samples.std()


def spikes(rng, sizes=(1, 1), colour="white", level=0.1, rate=0.003, length=60_000, phases=1):
    """Spikes whose peaks vary by a tenth about `sizes`, in noise of standard deviation `level`.

    Each starts at one of `phases` moments within a sample. `rate` is one for all shapes, or one for each.
    """
    shapes = spike_shapes(len(sizes), TAPS * phases, rng)
    recording = level * noise(length, colour, rng)
    for shape, size, chance in zip(shapes, sizes, np.broadcast_to(rate, len(sizes)) / phases):
        events = (rng.random(length * phases) < chance) * rng.normal(size, 0.1 * size, length * phases)
        recording += np.convolve(events, shape / np.abs(shape).max(), "same")[::phases]
    return recording, shapes[:, ::phases]


def random_filters(rng, sizes=(1, 1), colour="white", level=0.1, density=0.02, symmetric=False):
    """Gaussian filters of 16 taps, in noise of `level` times the standard deviation of the events."""
    options = {"density": density, "noise": 0, "symmetric": symmetric, "random_state": rng}
    parts, filters = zip(*(planted_recording(40_000, 16, 1, **options) for _ in sizes))
    clean = np.asarray(sizes) @ np.array(parts)
    return clean + level * clean.std() * noise(len(clean), colour, rng), np.vstack(filters)


def wild(instance, rng, size, shape=(1,), count=1):
    """The instance with artefacts that peak at `size` standard deviations."""
    signals, filters = instance
    artefact = size * signals.std() * np.asarray(shape) / np.abs(shape).max()
    for start in rng.integers(signals.size - len(artefact), size=count):
        signals.flat[start : start + len(artefact)] += rng.choice([-1, 1]) * artefact
    return signals, filters


SCENARIOS = {
    "Spikes, equal": spikes,
    "Spikes, 2:1": lambda rng: spikes(rng, (2, 1)),
    "Spikes, 4:1": lambda rng: spikes(rng, (4, 1)),
    "Spikes, 3:2:1": lambda rng: spikes(rng, (3, 2, 1)),
    "Spikes, 2:1, noise 0.25": lambda rng: spikes(rng, (2, 1), level=0.25),
    "Spikes, 2:1, between samples": lambda rng: spikes(rng, (2, 1), phases=4),
    "Spikes, 2:1, rare": lambda rng: spikes(rng, (2, 1), rate=0.0003, length=200_000),
    "Spikes, red noise 0.3": lambda rng: spikes(rng, colour="red", level=0.3),
    "Spikes, drifting noise 1": lambda rng: spikes(rng, colour="drifting", level=1),
    "Spikes, 2:1, band noise 0.15": lambda rng: spikes(rng, (2, 1), "band", 0.15),
    "Spikes, a sample at 50": lambda rng: wild(spikes(rng), rng, 50),
    "Spikes, a burst at 100": lambda rng: wild(spikes(rng), rng, 100, np.sin(np.arange(40) / 2)),
    "Random, 4:1": lambda rng: random_filters(rng, (4, 1)),
    "Random, 3:1, symmetric": lambda rng: random_filters(rng, (3, 1), symmetric=True),
    "Random, red noise 1": lambda rng: random_filters(rng, colour="red", level=1),
    "Random, red noise 3": lambda rng: random_filters(rng, colour="red", level=3),
    "Random, a sample at 40": lambda rng: wild(random_filters(rng), rng, 40),
    "Random, five samples at 10⁶": lambda rng: wild(random_filters(rng), rng, 1e6, count=5),
    "Circular, a sample at 200": lambda rng: wild(planted_circular(3_000, 32, 2, random_state=rng), rng, 200),
    "Spikes, one ten times rarer": lambda rng: spikes(rng, rate=(0.003, 0.0003), length=100_000),
    "Spikes, 2:1, ten times rarer": lambda rng: spikes(rng, (2, 1), level=0.05, rate=(0.01, 0.001)),
    "Spikes, 4:1, red noise 0.2": lambda rng: spikes(rng, (4, 1), "red", 0.2),
    "Spikes, 4:1, faint": lambda rng: spikes(rng, (4, 1), level=0.3),
    "Spikes, rare and faint": lambda rng: spikes(rng, level=0.3, rate=(0.003, 0.0006)),
}


def shifted_error(model, signals):
    """How much the activations change when the baseline moves by three standard deviations."""
    codes = model.transform(signals)
    return np.linalg.norm(model.transform(signals + 3 * signals.std()) - codes) / np.linalg.norm(codes)


def row(name, rng, trials):
    results = []
    for _ in range(trials):
        signals, filters = SCENARIOS[name](rng)
        circular = signals.ndim == 2
        model = ConvolutionalDictionaryLearning(
            len(filters), None if circular else filters.shape[1], random_state=int(rng.integers(2**31))
        )
        _, seconds = timed(model.fit, signals)
        score = filter_score(filters, model.components_, circular=circular)
        results.append((score, bool(model.warnings_), seconds))
    scores, warned, seconds = np.transpose(results)
    right = scores >= SUCCESS
    return (
        name,
        f"{right.sum()}/{trials}",
        np.sum(~right & (warned == 0)),
        np.sum(right & (warned == 1)),
        f"{np.median(scores):.4f}",
        f"{np.median(seconds):.2f}",
        f"{shifted_error(model, signals[:5_000]):.0e}",
    )


def main():
    parser = command_line(__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--only", default="", help="run the instances whose name holds this text")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}\n")
    warnings.simplefilter("ignore", RecoveryWarning)
    rng = np.random.default_rng(arguments.seed)
    header = [
        "Instance",
        "Successes",
        "Wrong, with no warning",
        "Right, with a warning",
        "Score",
        "Seconds",
        "Shift",
    ]
    print_table(header, (row(name, rng, arguments.trials) for name in SCENARIOS if arguments.only in name))


if __name__ == "__main__":
    main()
