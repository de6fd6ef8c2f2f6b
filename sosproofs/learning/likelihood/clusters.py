"""The cluster model: each sample is one of a few centres, in Gaussian noise of any covariance.

Clusters do not determine an offset, since any point, and any one of the centres, could serve as it. The
other models settle on an arbitrary one. Here it is zero, so that the atoms are the centres.
"""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from sosproofs.learning.likelihood.frame import DITHER, Frame, Rows
from sosproofs.learning.refinement import Coder, Estimate
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

_STARTS = 3
_ROWS_PER_CLUSTER = 100
_STRAYS = 0.01
# Clusters are apart if a sample's likeliest one has this chance, on average. Pieces of one cloud have less.
_CERTAIN = 0.97
# Centres are one atom if one is within this many deviations of the noise from the other's line.
_IN_LINE = 2
# A centre whose squared length is within this multiple of its squared error is the origin.
_AT_ORIGIN = 10
# The share of the samples whose code stops at their own centre.
_CODED_BY_ONE = 0.99


def _means(values: Array, labels: NDArray[np.intp], count: int) -> Array:
    members = labels == np.arange(count)[:, None]
    means: Array = members @ values / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return means


@dataclass(frozen=True, eq=False)
class Clusters:
    """`centres` in a frame, with their shares of the samples. The noise is white under `metric`."""

    frame: Frame
    centres: Array
    shares: Array
    metric: Array

    @classmethod
    def of(cls, frame: Frame, count: int, rng: np.random.Generator) -> "Clusters":
        """By k-means from random starts."""
        return cls._found(frame, KMeans(count, n_init=_STARTS, random_state=int(rng.integers(2**31))))

    @classmethod
    def _found(cls, frame: Frame, search: KMeans) -> "Clusters":
        """In the features' own directions, since whitening makes noise as loud as the centres."""
        unseen, size = slice(len(frame.held_out), None), search.n_clusters + frame.dimension
        values = frame.rows.values[unseen][frame.tame[unseen]][: _ROWS_PER_CLUSTER * size]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            labels = search.fit_predict(values @ frame.units)
        return cls._labelled(frame, values, labels, search.n_clusters)

    @classmethod
    def _labelled(cls, frame: Frame, values: Array, labels: NDArray[np.intp], count: int) -> "Clusters":
        centres = _means(values, labels, count)
        residuals = values - centres[labels]
        noise = residuals.T @ residuals / len(values) + DITHER * np.eye(frame.dimension)
        shares = (np.bincount(labels, minlength=count) + 1) / (len(labels) + count)
        return cls(frame, centres, shares, np.linalg.inv(np.linalg.cholesky(noise)).T)

    def __len__(self) -> int:
        return len(self.centres)

    def split(self) -> "Clusters":
        """With the most elongated cluster as two. Random starts often halve a large one instead."""
        rows = self.frame.tame_training
        labels = self._joint(rows).argmax(axis=1)
        residuals = (rows.values - self.centres[labels]) @ self.frame.units
        members = [residuals[labels == label] for label in range(len(self))]
        levels, axes = np.linalg.eigh([own.T @ own / (len(own) + rows.dimension) for own in members])
        widest = levels[:, -1].argmax()
        centres, step = self.centres @ self.frame.units, axes[widest, :, -1] * math.sqrt(levels[widest, -1])
        starts = np.vstack([np.delete(centres, widest, axis=0), centres[widest] + [step, -step]])
        return self._found(self.frame, KMeans(len(starts), init=starts, n_init=1))

    def merged(self) -> "Clusters":
        """With centres in line with the origin as one, since they are one atom at different sizes."""
        rays = (self.centres - self.frame.origin) @ self.metric
        # The longer of two rays gives the better line.
        lengths = squared_norms(rays)
        gaps = np.minimum.outer(lengths, lengths) * (1 - (unit_rows(rays) @ unit_rows(rays).T) ** 2)
        count, atoms = connected_components(gaps < _IN_LINE**2)
        if count == len(self):
            return self
        rows = self.frame.training[self._mixed(self.frame.training)[1] > 0.5]
        return self._labelled(self.frame, rows.values, atoms[self._joint(rows).argmax(axis=1)], count)

    def _joint(self, rows: Rows) -> Array:
        """The log density of each row together with each cluster."""
        distances = cdist(rows.values @ self.metric, self.centres @ self.metric, "sqeuclidean")
        joint: Array = np.log(self.shares) - distances / 2
        return joint + float(np.log(np.diag(self.metric) / math.sqrt(2 * math.pi)).sum())

    def _mixed(self, rows: Rows) -> tuple[Array, Array]:
        return rows.mixed(logsumexp(self._joint(rows), axis=1), _STRAYS)

    def log_density(self, rows: Rows) -> Array:
        return self._mixed(rows)[0]

    @cached_property
    def are_exclusive(self) -> bool:
        """Whether the clusters are apart, with far fewer samples outside than independent codes leave.

        With the largest cluster as the offset, independent codes would put two atoms in some samples.
        """
        rows, rates = self.frame.training, np.sort(self.shares)[:-1]
        overlaps = len(rows) * (1 - np.prod(1 - rates) * (1 + np.sum(rates / (1 - rates))))
        strays = np.sum(self._mixed(rows)[1] < 0.5)
        certainty = softmax(self._joint(rows), axis=1).max(axis=1).mean()
        return bool(certainty > _CERTAIN and 2 * (strays + math.sqrt(max(overlaps, 0)) + 1) < overlaps)

    def estimate(self) -> Estimate:
        """The centres as atoms, except one at the origin, with their standard errors."""
        frame, count = self.frame, len(self)
        own = self._mixed(frame.rows)[1] > 0.5
        labels = self._joint(frame.rows[own]).argmax(axis=1)
        samples = frame.center + frame.exact[own] @ frame.colorer
        # In these units, squares neither overflow nor vanish.
        size = np.abs(samples).max()
        centres = _means(samples / size, labels, count)
        residuals, span = samples / size - centres[labels], np.linalg.qr(centres.T).Q
        atoms, zeros = unit_rows(centres), np.zeros(count)
        errors = (
            np.bincount(labels, squared_norms(residuals), count)
            / np.maximum(np.bincount(labels, minlength=count), 1) ** 2
        )
        kept = np.flatnonzero(squared_norms(centres) > _AT_ORIGIN * errors)
        return Estimate(
            atoms=atoms,
            offset=0 * frame.center,
            coder=Coder(span / size, float(np.quantile(squared_norms(residuals @ span), _CODED_BY_ONE))),
            errors=errors / np.maximum(squared_norms(centres), 1e-300),
            strengths=self.shares * squared_norms(centres),
            links=zeros,
            skews=zeros + np.inf,
            unexplained=0.0,
            gaussian=0,
            shown=len(kept),
        ).only(kept)
