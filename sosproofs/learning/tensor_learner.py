"""Dictionary learning by decomposing the fourth cumulant."""

import numpy as np

from sosproofs.learning.base import MomentDictionaryLearning
from sosproofs.learning.front_end import FrontEnd
from sosproofs.learning.samples import Samples
from sosproofs.tensors.ascent import find_components
from sosproofs.tensors.lifting import Array


class TensorDictionaryLearning(MomentDictionaryLearning):
    """Learn a dictionary from fourth moments."""

    def __init__(self, n_components: int | None = None, *, random_state: int | None = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _search(self, front: FrontEnd, samples: Samples, rng: np.random.Generator) -> Array:
        return find_components(front.subspace, rng)
