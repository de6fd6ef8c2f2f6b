"""Moments and decompositions of symmetric tensors. Samples and components are rows."""

from sosproofs.tensors.decomposition import (
    RecoveryWarning,
    joint_fit,
    overcomplete_power_method,
    robust_power_method,
    subspace_power_method,
    whitened_power_method,
)
from sosproofs.tensors.moments import Moments, cumulant_tensor, moment_tensor
from sosproofs.tensors.power import Decomposition
from sosproofs.tensors.whitening import Whitening, multilinear, whiten

__all__ = [
    "Decomposition",
    "Moments",
    "RecoveryWarning",
    "Whitening",
    "cumulant_tensor",
    "joint_fit",
    "moment_tensor",
    "multilinear",
    "overcomplete_power_method",
    "robust_power_method",
    "subspace_power_method",
    "whiten",
    "whitened_power_method",
]
