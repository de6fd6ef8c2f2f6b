"""Mixtures with known atoms, of the kinds that users bring. `dictionary_dependability.py` runs them.

The held-out ones played no part in choosing the learner's constants.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import signal
from scipy.io import wavfile

from sosproofs.learning import make_codes, make_dictionary

PICTURES = [
    "astronaut",
    "brick",
    "camera",
    "cell",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "page",
    "rocket",
]
MAX_CONDITION = 10


class Scenario(NamedTuple):
    """`draw(seed)` gives the atoms and the samples. Unless `solvable`, the right outcome is a warning."""

    draw: Callable
    solvable: bool = True
    held_out: bool = False


DENSITIES = {
    "u": lambda rng, size: rng.uniform(-1, 1, size),
    "l": lambda rng, size: rng.laplace(size=size),
    "g": lambda rng, size: rng.standard_normal(size),
    "e": lambda rng, size: rng.exponential(size=size),
    "t": lambda rng, size: rng.standard_t(3, size),
    "b": lambda rng, size: rng.choice([-1, 1], size) + 0.4 * rng.standard_normal(size),
    "s": lambda rng, size: np.sin(rng.uniform(0.05, 1) * np.arange(size)),
    "w": lambda rng, size: signal.sawtooth(rng.uniform(0.02, 0.2) * np.arange(size)),
    "q": lambda rng, size: signal.square(rng.uniform(0.02, 0.2) * np.arange(size)),
}


def standardized(columns):
    sources = np.column_stack(columns).astype(float)
    return sources / sources.std(axis=0)


def independent(kinds, size):
    """Sources with a letter of DENSITIES each."""
    return lambda rng: standardized([DENSITIES[kind](rng, size) for kind in kinds])


def sparse(count, size, **options):
    return lambda rng: make_codes(size, count, **{"values": "gaussian", **options}, random_state=rng)


def positive(count, size, spread, **options):
    """Sparse codes whose values are uniform within `spread` of 1."""

    def draw(rng):
        support = make_codes(size, count, **options, random_state=rng) != 0
        return support * rng.uniform(1 - spread, 1 + spread, support.shape)

    return draw


def proportions(count, size):
    return lambda rng: rng.dirichlet(np.ones(count), size)


def nearly_singular(sources, condition, noise):
    def draw(seed):
        rng = np.random.default_rng(seed)
        codes = sources(rng)
        left, lengths, right = np.linalg.svd(make_dictionary(*[codes.shape[1]] * 2, random_state=rng))
        lengths[-1] = lengths[0] / condition
        atoms = left * lengths @ right
        return atoms, codes @ atoms + noise * rng.standard_normal(codes.shape)

    return draw


def scaled(sources, amplitudes):
    """The first sources multiplied by these amplitudes."""

    def draw(rng):
        codes = sources(rng)
        codes[:, : len(amplitudes)] *= amplitudes
        return codes

    return draw


def thinned(sources, share):
    """The first source on in only this share of the samples where it was."""

    def draw(rng):
        codes = sources(rng)
        codes[:, 0] *= rng.random(len(codes)) < share
        return codes

    return draw


def beside(sources, kinds, amplitude=1.0):
    """With further dense sources, whose deviation is `amplitude` times theirs."""

    def draw(rng):
        codes = sources(rng)
        return np.hstack([codes, amplitude * codes.std() * independent(kinds, len(codes))(rng)])

    return draw


def paired(sources):
    """With a further source that is on whenever the first is."""

    def draw(rng):
        codes = sources(rng)
        return np.column_stack([codes, (codes[:, 0] != 0) * rng.standard_normal(len(codes))])

    return draw


@cache
def grey(name):
    from skimage import data

    picture = getattr(data, name)() / 255
    return picture.mean(axis=2) if picture.ndim == 3 else picture


def photographs(count, shuffled=False, side=120, among=PICTURES):
    def draw(rng):
        pictures = [grey(name) for name in rng.choice(among, count, replace=False)]
        steps = [min(picture.shape) // side for picture in pictures]
        sources = standardized([p[::s, ::s][:side, :side].ravel() for p, s in zip(pictures, steps)])
        return rng.permutation(sources) if shuffled else sources

    return draw


def speech(folder, count, size=25_000):
    def draw(rng):
        paths = rng.choice(sorted(folder.glob("*.wav")), count, replace=False)
        return standardized([np.resize(wavfile.read(path)[1], size) for path in paths])

    return draw


def mixed(sources, features=None, snr=None, memory=0.0, corrupt=0.0, offset=0.0, cor=None):
    """Random atoms, the first two with Cor `cor`, in noise whose neighbours have correlation `memory`."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        codes = sources(rng)
        shape = partial(make_dictionary, features or codes.shape[1], codes.shape[1], random_state=rng)
        atoms = shape()
        # Among many square draws, hardly any is well conditioned.
        while len(atoms) <= min(10, atoms.shape[1]) and np.linalg.cond(atoms) > MAX_CONDITION:
            atoms = shape()
        if cor is not None:
            atoms[:2] = np.sqrt([[1, 0], [cor, 1 - cor]]) @ np.linalg.qr(atoms[:2].T).Q.T
        samples = codes @ atoms
        size, places = (samples - samples.mean(axis=0)).std(), np.arange(atoms.shape[1])
        if snr is not None:
            covariance = memory ** np.abs(places[:, None] - places) * size**2 * 10 ** (-snr / 10)
            samples += rng.multivariate_normal(0 * places, covariance, len(samples))
        spoiled = rng.random(len(samples)) < corrupt
        samples[spoiled] = 15 * size * rng.standard_normal((spoiled.sum(), len(places)))
        return atoms, samples + offset * size * rng.standard_normal(len(places))

    return draw


def scenarios(recordings=None):
    """By title. `recordings` is a folder of at least five WAV files of speech."""
    base = sparse(14, 6000)
    tuning = {
        "sine, square wave, sawtooth": mixed(independent("sqw", 3000), snr=25),
        "2 uniform + 3 Laplace": mixed(independent("uulll", 8000)),
        "skewed, bimodal, heavy-tailed": mixed(independent("eebbtt", 8000)),
        "3 sources + 1 Gaussian": mixed(independent("ulug", 6000)),
        "4 sources, 4% corrupt": mixed(independent("uull", 8000), corrupt=0.04),
        "5 sources in 12, 15 dB": mixed(independent("uulle", 8000), 12, snr=15),
        "3 sources, 600 samples": mixed(independent("uue", 600)),
        "2 photographs": mixed(photographs(2)),
        "3 photographs": mixed(photographs(3)),
        "camera, page and brick": mixed(photographs(3, among=["camera", "page", "brick"])),
        "5 photographs": mixed(photographs(5)),
        "3 photographs, pixels shuffled": mixed(photographs(3, shuffled=True)),
        "5 sparse + hum": mixed(beside(sparse(5, 5000), "s"), snr=30),
        "12×4, coloured noise": mixed(sparse(4, 6000), 12, snr=7, memory=0.85),
        "9×14": mixed(base, 9, snr=20),
        "9×14, two atoms ×0.3": mixed(scaled(base, [0.3, 0.3]), 9, snr=20),
        "9×14, two atoms ×0.3 at Cor 0.85": mixed(scaled(base, [0.3, 0.3]), 9, snr=20, cor=0.85),
        "16×24, two atoms at Cor 0.974": mixed(sparse(24, 6000), 16, snr=20, cor=0.974),
        "10×12, one atom 50 times rarer": mixed(thinned(sparse(12, 30_000, density=0.15), 0.02), 10, snr=25),
        "12×18, 8 dB": mixed(sparse(18, 3000), 12, snr=8),
        "20×50, 900 samples": mixed(sparse(50, 900, n_nonzero=3), 20, snr=20),
        "20×50, 1,200 samples": mixed(sparse(50, 1200, n_nonzero=3), 20, snr=20),
        "10×20, 400 samples": mixed(sparse(20, 400, n_nonzero=2), 10, snr=20),
        "9×14, amplitudes 10:1": mixed(scaled(base, np.geomspace(0.1, 1, 14)), 9, snr=22),
        "9×15, one flat code": mixed(beside(base, "u"), 9, snr=20),
        "9×14, nonnegative, offset": mixed(sparse(14, 6000, values="nonnegative"), 9, snr=20, offset=3),
        "9×14, 4% corrupt": mixed(base, 9, snr=20, corrupt=0.04),
        "9×14, coloured noise": mixed(base, 9, snr=15, memory=0.8),
        "9×14, ±1 codes, 12 dB": mixed(sparse(14, 20_000, values="sign"), 9, snr=12),
        "5×7, dense Laplace": mixed(independent("l" * 7, 50_000), 5),
        "6×7, dense, three shapes": mixed(independent("bbbuull", 20_000), 6),
        "8 sources, coloured noise, 10 dB": mixed(independent("llllueeb", 20_000), snr=10, memory=0.7),
        "4 Laplace, condition 90": nearly_singular(independent("llll", 20_000), 90, 0.07),
        "4 uniform in 80, 500 samples": mixed(independent("uuuu", 500), 80, snr=35),
        "16×40, 3 nonzeros": mixed(sparse(40, 2000, n_nonzero=3), 16, snr=20),
        "16×40, one atom ×0.3": mixed(scaled(sparse(40, 5000, n_nonzero=3), [0.3]), 16, snr=20),
        "18×18, density 0.2": mixed(sparse(18, 15_000, density=0.2)),
        "24×48, 10 nonzeros": mixed(sparse(48, 25_000, n_nonzero=10), 24),
        "12×5, one positive nonzero": mixed(positive(5, 4000, 0.5, n_nonzero=1), 12, snr=25),
        "10×8, two positive nonzeros": mixed(positive(8, 3000, 0.5, n_nonzero=2), 10, snr=25),
        "4 clusters in 8": mixed(positive(4, 2000, 0, n_nonzero=1), 8, snr=20),
        "8 clusters in 6": mixed(positive(8, 2000, 0, n_nonzero=1), 6, snr=25),
        "10×6, codes of 0 and 1": mixed(positive(6, 3000, 0, density=0.2), 10, snr=25),
    }
    held_out = {
        "10 sources of 6 shapes": mixed(independent("uulleetbsw", 10_000), snr=30),
        "2 sources + 1 Gaussian in 8, 25 dB": mixed(independent("ulg", 8000), 8, snr=25),
        "6 sources, amplitudes 20:1": mixed(scaled(independent("uullbe", 8000), np.geomspace(0.05, 1, 6))),
        "4 sources in 100, 10 dB": mixed(independent("ulbe", 5000), 100, snr=10),
        "4 photographs in 6, 35 dB": mixed(photographs(4), 6, snr=35),
        "12×20, one atom ×5": mixed(scaled(sparse(20, 8000), [5]), 12, snr=25),
        "12×21, hum, 2% corrupt": mixed(beside(sparse(20, 8000), "s"), 12, snr=20, corrupt=0.02),
        "6×10, rare events": mixed(sparse(10, 20_000, density=0.01), 6, snr=15),
        "24×8, nonnegative, coloured noise": mixed(sparse(8, 6000, values="nonnegative"), 24, 10, 0.7),
        "14×30, 4 nonzeros, 15 dB": mixed(sparse(30, 10_000, n_nonzero=4), 14, snr=15),
    }
    unsolvable = {
        "3 sources + 2 Gaussian": mixed(independent("ullgg", 6000)),
        "5 sparse + 2 Gaussian": mixed(beside(sparse(5, 6000), "gg"), snr=30),
        "9×15, two atoms on together": mixed(paired(base), 9, snr=20),
        "16×40, 150 samples": mixed(sparse(40, 150, n_nonzero=3), 16, snr=20),
        "6 Laplace, 100 samples": mixed(independent("l" * 6, 100)),
        "3 sources + 2 Gaussian ×0.15 in 9": mixed(beside(independent("llu", 3000), "gg", 0.15), 9, snr=40),
        "5 sparse + 2 Gaussian ×0.2": mixed(beside(sparse(5, 3000), "gg", 0.2), snr=40),
        "4 proportions in 12": mixed(proportions(4, 5000), 12, snr=35),
        "4 Laplace, condition 90, 2,000 samples": nearly_singular(independent("llll", 2000), 90, 0.07),
    }
    if recordings is not None:
        tuning["2 speakers"] = mixed(speech(recordings, 2))
        tuning["5 speakers"] = mixed(speech(recordings, 5))
        tuning["3 speakers in 6, 25 dB"] = mixed(speech(recordings, 3), 6, snr=25)
        held_out["4 speakers, 30 dB"] = mixed(speech(recordings, 4), snr=30)
    return {
        **{title: Scenario(draw) for title, draw in tuning.items()},
        **{title: Scenario(draw, held_out=True) for title, draw in held_out.items()},
        **{title: Scenario(draw, solvable=False) for title, draw in unsolvable.items()},
    }
