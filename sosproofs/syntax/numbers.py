"""What users pass as a number, read as a rational.

Only a float leaves room for choice, and the caller names the rule for it:

- `as_typed` for statements, where 0.1 is 1/10 and a float that looks rounded is refused;
- `as_stored` for data, where a float is its binary value;
- `as_simplest` for parameters, where 1/3 computed in floats is 1/3.
"""

import numbers
from collections.abc import Callable, Mapping
from decimal import Context, Decimal
from fractions import Fraction
from math import log10
from typing import Any

import numpy as np
from flint import fmpq

from sosproofs.kernel.expression import ONE, bound_bits, unscaled
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.parser import parse_polynomial

# People type at most this many significant digits; a float with more came out of a division.
MAX_TYPED_DIGITS = 12
DOUBLE_BITS = 53
# Between these sizes a double keeps all of those bits. A SymPy float has no such limits.
MIN_DOUBLE, MAX_DOUBLE = 1e-300, 1e300
# Fractions this simple are so sparse among floats that one which matches is what was meant.
SIMPLE_DENOMINATOR = 10_000


def _ratio(value: Any) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def _digits(number: Decimal) -> int:
    return len("".join(map(str, number.as_tuple().digits)).rstrip("0"))


def _short_decimal(value: Any) -> fmpq:
    """The short decimal that a SymPy float was made from, judged at the float's own precision."""
    bits, stored = value._prec, as_stored(value)
    allowed = max(1, min(MAX_TYPED_DIGITS, int((bits - 1) * log10(2))))

    def decimal(digits: int) -> tuple[Decimal, fmpq]:
        rounded = Context(prec=digits).divide(int(stored.p), int(stored.q))
        return rounded, fmpq(*rounded.as_integer_ratio())

    def gives_value(number: fmpq) -> bool:
        return bool(
            sympy.Float(sympy.Rational(int(number.p), int(number.q)), precision=bits)._mpf_ == value._mpf_
        )

    _, typed = decimal(allowed)
    # In half precision 4110 is stored as 4112, and either of them may have been typed.
    has_rival = bits < DOUBLE_BITS and typed != stored == decimal(2 * allowed)[1]
    if gives_value(typed) and not has_rival:
        return typed
    shown, _ = decimal(int(bits * log10(2)) + 2)
    simple = Fraction(shown).limit_denominator(10 ** (allowed // 2))
    is_likely = simple.denominator > 1 and gives_value(_ratio(simple))
    example = f", such as Rational({simple.numerator}, {simple.denominator})" * is_likely
    raise ValueError(
        f"the float {abridged(str(shown), 60)} looks rounded, so it may not be what you mean: write the "
        f"exact number as an integer or a Rational{example}. For computed floats, use sosproofs.rationalize"
    )


def as_typed(value: Any) -> fmpq:
    """The short decimal that was typed to make the float."""
    printed = Decimal(str(value))
    bound_bits(3 * (abs(printed.adjusted()) + _digits(printed)))
    if isinstance(value, float) and _digits(printed) <= MAX_TYPED_DIGITS:
        return fmpq(*printed.as_integer_ratio())
    # Unlike Float(value), this keeps the precision of a NumPy float.
    return _short_decimal(sympy.sympify(value, strict=True))


def as_stored(value: Any) -> fmpq:
    """The float's exact binary value."""
    if hasattr(value, "as_integer_ratio"):
        return fmpq(*map(int, value.as_integer_ratio()))
    return _ratio(sympy.Rational(sympy.sympify(value, strict=True)))


def as_simplest(value: Any) -> fmpq:
    """The simple fraction that rounds to the float, or else the decimal that it prints as."""
    printed = Fraction(Decimal(str(float(value) if isinstance(value, sympy.Float) else value)))
    simple = printed.limit_denominator(SIMPLE_DENOMINATOR)
    return _ratio(simple if float(simple) == float(value) else printed)


def is_float(value: Any) -> bool:
    return isinstance(value, numbers.Real | sympy.Float) and not isinstance(value, numbers.Rational)


def read_number(value: Any, float_rule: Callable[[Any], fmpq]) -> fmpq:
    """A Python, NumPy or SymPy number, or the text of one."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, numbers.Rational):
        return _ratio(value)
    if isinstance(value, str):
        number, rest = unscaled(parse_polynomial(value))
        if rest is ONE:
            return number
    if (
        getattr(value, "_prec", None) == DOUBLE_BITS
        and is_float(value)
        and MIN_DOUBLE < abs(float(value)) < MAX_DOUBLE
    ):
        # It is the same number, and far quicker to print and to compare.
        value = float(value)
    if not is_float(value) and not isinstance(value, Decimal):
        raise ValueError(f"{abridged(str(value), 60)} is not a rational number")
    if not (value.is_finite() if isinstance(value, Decimal) else abs(value) < float("inf")):
        raise ValueError(f"{value} is not a finite number")
    if not isinstance(value, Decimal):
        return float_rule(value)
    bound_bits(3 * (abs(value.adjusted()) + _digits(value)))
    return fmpq(*value.as_integer_ratio())


def with_floats_as_stored(expression: Any) -> Any:
    """A SymPy expression or relation with `as_stored` applied to its floats, and nothing else changed."""
    with sympy.evaluate(False):
        return expression.xreplace(
            {number: sympy.Rational(number) for number in expression.atoms(sympy.Float)}
        )


def rationalize(value: Any, digits: int | None = None) -> Any:
    """The value with a SymPy rational for each float: its exact binary value, or that rounded to `digits`.

    The digits are significant ones. The value is a number, a SymPy expression, relation or matrix, or a
    list, tuple or dictionary of these. A NumPy array becomes a SymPy matrix, or an array past two axes.
    """
    if digits is not None and (
        type(digits) is bool or not isinstance(digits, numbers.Integral) or digits < 1
    ):
        raise ValueError(f"digits must be None or a positive integer, not {digits!r}")

    def number(x: Any) -> Any:
        stored = read_number(x, as_stored)
        top, bottom = int(stored.p), int(stored.q)
        if digits is not None and is_float(x):
            top, bottom = Context(prec=int(digits)).divide(top, bottom).as_integer_ratio()
        return sympy.Rational(top, bottom)

    def replaced(x: Any) -> Any:
        if isinstance(x, sympy.Rel):
            # SymPy might decide the new relation, and leave a boolean.
            return type(x)(*map(replaced, x.args), evaluate=False)
        if isinstance(x, sympy.Poly):
            return sympy.Poly(replaced(x.as_expr()), *x.gens)
        if isinstance(x, sympy.Basic | sympy.MatrixBase):
            return x.xreplace({own: number(own) for own in x.atoms(sympy.Float)})
        if isinstance(x, Mapping):
            return {key: replaced(item) for key, item in x.items()}
        if isinstance(x, list | tuple):
            return (tuple if isinstance(x, tuple) else list)(map(replaced, x))
        if isinstance(x, numbers.Number):
            return number(x)
        if hasattr(x, "__array__"):
            entries = replaced((array := np.asarray(x)).tolist())
            return (sympy.Matrix if array.ndim < 3 else sympy.Array)(entries) if array.ndim else entries
        raise ValueError(f"expected numbers, arrays or SymPy objects, not {abridged(repr(x), 60)}")

    return replaced(value)
