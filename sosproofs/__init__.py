"""Exact sum-of-squares proofs, and dictionary learning built on them.

Names load on first use, so checking a proof imports no solver, scikit-learn or Matplotlib.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "InvalidProof": "kernel.errors",
    "TooLarge": "kernel.errors",
    "ParseError": "syntax.parser",
    "check": "results.loading",
    "Result": "results.base",
    "Refutation": "results.base",
    "NoProof": "results.pseudo_expectation",
    "Undecided": "results.base",
    "Theorem": "results.theorem",
    "PseudoExpectation": "results.pseudo_expectation",
    "prove": "search.prove",
    "prove_unsat": "search.prove",
    "lower_bound": "search.bounds.driver",
    "upper_bound": "search.bounds.driver",
    "synthesize": "search.synthesis",
    "Bound": "results.optima",
    "Synthesis": "results.optima",
    "template": "search.templates",
    "psd": "search.templates",
    "rationalize": "syntax.numbers",
    "square": "results.building",
    "assume": "results.building",
    "evident": "results.building",
    "chain": "results.building",
    "gram": "results.building",
    "polynomial": "results.building",
    "at_least": "results.building",
    "at_most": "results.building",
    "equal": "results.building",
    "AllSizes": "results.indexed.building",
    "to_lean": "render.lean",
    "to_latex": "render.latex",
    "SoSDictionaryLearning": "learning.sos_learner",
    "decompose": "learning.sos.decomposition",
    "certify_recovery": "learning.recovery.certify",
    "ConvolutionalDictionaryLearning": "learning.convolutional",
    "TensorDictionaryLearning": "learning.tensor_learner",
    "TensorTopicModel": "learning.topics.estimator",
}
_SUBMODULES = ("learning", "lemmas", "tensors")

__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
