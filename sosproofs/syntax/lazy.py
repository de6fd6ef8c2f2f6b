"""SymPy on demand. It takes longer to load than a small claim takes to prove, and text does not need it."""

import sys
from importlib import import_module
from typing import Any


class _SymPy:
    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(import_module("sympy"), name))
        return getattr(self, name)


sympy: Any = _SymPy()


def is_sympy(value: Any) -> bool:
    """Whether this is an expression, formula or matrix of SymPy's. There is none until SymPy is loaded."""
    return "sympy" in sys.modules and isinstance(value, sympy.Basic | sympy.MatrixBase)
