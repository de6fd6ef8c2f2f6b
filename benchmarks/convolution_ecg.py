"""The two beat shapes of a real electrocardiogram, learned without detecting any beat.

The data is five minutes of record 208 of the MIT-BIH Arrhythmia Database (Moody and Mark 2001; PhysioNet,
Goldberger et al. 2000), as SciPy distributes it. The references are medians of detected beats, split by the
width of their peak; they are not clinical annotations.
"""

from harness import command_line, print_table, timed  # isort: skip

import warnings

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks, peak_widths, resample_poly

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.tensors.convolution.shifts import align

RATE = 90
TAPS = 40
BEFORE_PEAK = 13
"""A third of the window: the T wave comes later after the peak than the P wave comes before it."""


def load(path):
    """Millivolts at 90 Hz, less a running median of one second."""
    signal = resample_poly((np.load(path)["ecg"].astype(float) - 1024) / 200, RATE, 360)
    return signal - median_filter(signal, RATE + 1)


def median_beats(signal):
    """The narrow beat and the wide one."""
    peaks = find_peaks(signal[TAPS:-TAPS], height=0.6, distance=RATE // 4)[0] + TAPS
    wide = peak_widths(signal, peaks, wlen=TAPS + 1)[0] > 0.05 * RATE
    beats = signal[peaks[:, None] + np.arange(TAPS) - BEFORE_PEAK]
    return np.array([np.median(beats[~wide], axis=0), np.median(beats[wide], axis=0)])


def rows(signal, seeds):
    references = median_beats(signal)
    for name, polish in (("Unpolished", False), ("Default", True)):
        models = (
            ConvolutionalDictionaryLearning(2, TAPS, polish=polish, random_state=seed) for seed in seeds
        )
        fitted, seconds = zip(*(timed(model.fit, signal) for model in models))
        scores = np.array([align(references, model.components_)[1] for model in fitted])
        ranges = [f"{beat.min():.3f} to {beat.max():.3f}" for beat in scores.T]
        residual = np.median([model.residual_ for model in fitted])
        yield name, *ranges, f"{residual:.2f}", f"{np.median(seconds):.2f}"


def main():
    parser = command_line(__doc__)
    parser.add_argument("path", help="SciPy's ecg.dat, an .npz archive with the key 'ecg'")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; ten fits each\n")
    warnings.simplefilter("ignore", RecoveryWarning)
    seeds = np.random.default_rng(arguments.seed).integers(2**31, size=10).tolist()
    print_table(["Fit", "Narrow beat", "Wide beat", "Residual", "Seconds"], rows(load(arguments.path), seeds))


if __name__ == "__main__":
    main()
