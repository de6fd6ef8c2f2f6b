"""Filters in images and in recordings with channels, beside sporco's ConvBPDNDictLearn.

On planted data sporco gets spare taps, one start, and nonnegative codes where the true ones are. The
photograph is scikit-learn's, less its smooth part. There both sets of filters are coded by sporco's ConvBPDN,
ours also by `transform`, and the errors are interpolated to equal numbers of nonzeros.
"""

from harness import command_line, print_table, timed  # isort: skip

import warnings
from functools import reduce

import numpy as np
import sporco.fft
from sklearn.datasets import load_sample_image
from sporco.admm.cbpdn import ConvBPDN
from sporco.dictlrn.cbpdndl import ConvBPDNDictLearn
from sporco.signal import tikhonov_filter

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_recording
from sosproofs.tensors.convolution.shifts import filter_score

IMAGE = {"n_samples": (400, 400), "filter_length": (7, 7), "density": 0.01}
PLANTED = {
    "image": (IMAGE, (3, 4), 0.95),
    "symmetric": (IMAGE | {"symmetric": True}, (3, 4), 0.95),
    "channels": ({"n_samples": 200_000, "filter_length": 24, "channels": 4}, (3,), 0.99),
}
PHOTO_FILTERS, PHOTO_SHAPE = 8, (8, 8)
PENALTIES = (0.5, 1, 2, 4, 6)
"""In standard deviations of the photograph."""
NONZEROS = (0.03, 0.06, 0.12)
"""For each pixel."""


def peer(signal, start, penalty, iterations, *, axes, positive=False):
    """sporco's filters. It wants any channels after the grid, and the filters last."""
    settings = {"MaxMainIter": iterations, "CBPDN": {"rho": 5 * penalty + 0.5, "NonNegCoef": positive}}
    options = ConvBPDNDictLearn.Options(settings, dmethod="cns")
    scaled = (signal / signal.std()).astype(np.float32)
    learner = ConvBPDNDictLearn(start, scaled, penalty, options, dmethod="cns", dimK=0, dimN=axes)
    return np.moveaxis(learner.solve().squeeze(), -1, 0)


def peer_start(shape, channels, count, rng):
    """A taper keeps sporco's filters from forming at one edge and being cut off."""
    taper = reduce(np.multiply.outer, (np.hanning(side + 2)[1:-1] ** 2 for side in shape))
    return (rng.standard_normal((count, *channels, *shape[::-1])) * taper.T).T.astype(np.float32)


def planted_row(name, rng, arguments):
    options, counts, success = PLANTED[name]
    shape = np.ravel(options["filter_length"])
    channels = [options["channels"]] if "channels" in options else []
    axis = 0 if channels else None
    ours, theirs, warned = [], [], 0
    for trial in range(arguments.trials):
        count = counts[trial % len(counts)]
        signal, filters = planted_recording(n_filters=count, random_state=rng, **options)
        model = ConvolutionalDictionaryLearning(
            count, options["filter_length"], channel_axis=axis, random_state=int(rng.integers(2**31))
        )
        _, seconds = timed(model.fit, signal)
        ours.append((filter_score(filters, model.components_, channel_axis=axis), seconds))
        warned += bool(model.warnings_)
        start = peer_start(shape + shape // 2, channels, count, rng)
        if trial < arguments.peer_trials:
            found, seconds = timed(
                peer,
                signal.T if channels else signal,
                start,
                arguments.penalty,
                arguments.iterations,
                axes=len(shape),
                positive="symmetric" not in options,
            )
            theirs.append(
                (filter_score(filters, found.mT if channels else found, channel_axis=axis), seconds)
            )
    return name, success, summary(ours, success), warned, summary(theirs, success)


def summary(results, success):
    if not results:
        return "not run"
    scores, seconds = np.transpose(results)
    return f"{np.sum(scores >= success)}/{len(scores)}, {np.median(scores):.4f}, {np.median(seconds):.1f}"


def detail(name, step):
    """A grey photograph in [0, 1], averaged over blocks of `step` pixels, less its smooth part."""
    grey = load_sample_image(name).mean(axis=2) / 255
    height, width = np.array(grey.shape) // step
    grey = grey[: height * step, : width * step].reshape(height, step, width, step).mean(axis=(1, 3))
    return tikhonov_filter(grey, 5, 16)[1]


def peer_code(image, filters, penalty):
    options = ConvBPDN.Options({"MaxMainIter": 100, "RelStopTol": 3e-3, "AuxVarObj": True})
    bank = np.moveaxis(filters, 0, -1).astype(np.float32)
    coder = ConvBPDN(bank, image.astype(np.float32), penalty, options, dimK=0)
    return coder.solve(), coder.reconstruct().squeeze()


def own_code(image, model, penalty):
    codes = model.set_params(transform_alpha=penalty).transform(image)
    return codes, model.inverse_transform(codes)


def decibels(image, code, coder):
    """The peak signal-to-noise ratio at each of `NONZEROS`."""
    results = [code(image, coder, penalty * image.std()) for penalty in PENALTIES[::-1]]
    shares = [max(np.count_nonzero(codes), 1) / image.size for codes, _ in results]
    ratios = [-10 * np.log10(np.mean((rebuilt - image) ** 2)) for _, rebuilt in results]
    found = np.interp(np.log(NONZEROS), np.log(shares), ratios, left=np.nan, right=np.nan)
    return [f"{value:.2f}" for value in found]


def photograph_rows(rng, arguments):
    image = detail(arguments.photograph, arguments.reduce)
    model = ConvolutionalDictionaryLearning(PHOTO_FILTERS, PHOTO_SHAPE, random_state=int(rng.integers(2**31)))
    _, seconds = timed(model.fit, image)
    yield "Ours, coded by sporco", *decibels(image, peer_code, model.components_), f"{seconds:.1f}"
    yield "Ours, coded by transform", *decibels(image, own_code, model), ""
    start = peer_start(PHOTO_SHAPE, [], PHOTO_FILTERS, rng)
    filters, seconds = timed(peer, image, start, arguments.penalty, arguments.iterations, axes=2)
    yield "sporco", *decibels(image, peer_code, filters), f"{seconds:.1f}"


def main():
    parser = command_line(__doc__)
    parser.add_argument(
        "--rows", nargs="+", choices=[*PLANTED, "photograph"], default=[*PLANTED, "photograph"]
    )
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--peer-trials", type=int, default=10, help="how many of them sporco runs too")
    parser.add_argument("--iterations", type=int, default=200, help="sporco's iterations")
    parser.add_argument("--penalty", type=float, default=1.0, help="sporco's, in standard deviations")
    parser.add_argument("--photograph", choices=["china.jpg", "flower.jpg"], default="china.jpg")
    parser.add_argument("--reduce", type=int, default=1, help="shrink the photograph by this factor")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; cells are successes, median score, median CPU seconds\n")
    warnings.simplefilter("ignore", RecoveryWarning)
    sporco.fft.pyfftw_threads = 1
    rng = np.random.default_rng(arguments.seed)
    rows = (planted_row(name, rng, arguments) for name in PLANTED if name in arguments.rows)
    print_table(["Planted, at 20 dB", "Score needed", "Ours", "Warnings", "sporco"], rows)
    if "photograph" in arguments.rows:
        print()
        header = ["Filters", *(f"dB at {share} nonzeros a pixel" for share in NONZEROS), "Seconds"]
        print_table(header, photograph_rows(rng, arguments))


if __name__ == "__main__":
    main()
