"""Random formulas as text, with their values in three-valued logic by other means than the kernel's."""

import operator
from fractions import Fraction

import mpmath

SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
SIGNS |= {"==": operator.eq, "!=": operator.ne}
DIGITS = 120


def _sign(number):
    return 0 if abs(number) < mpmath.mpf(10) ** (-DIGITS // 2) else 1 if number > 0 else -1


def _root(p, k):
    return _sign(p) * mpmath.root(abs(p), k)


# For each way to write a term: its value, or None where it has none.
TERMS = {
    "({}) + ({})": operator.add,
    "({}) - ({})": operator.sub,
    "({})*({})": operator.mul,
    "-2/3*({})": lambda a: -2 * a / 3,
    "({})^2": lambda a: a * a,
    "({})/({})": lambda a, b: a / b if _sign(b) else None,
    "sqrt({})": lambda a: _root(a, 2) if _sign(a) >= 0 else None,
    "({})^(1/3)": lambda a: _root(a, 3) if _sign(a) >= 0 else None,
    "cbrt({})": lambda a: _root(a, 3),
    "real_root({}, 5)": lambda a: _root(a, 5),
    "abs({})": abs,
    "min({}, {})": min,
    "max({}, {}, {})": max,
}


def _either(*values):
    return True if True in values else None if None in values else False


def _not(value):
    return None if value is None else not value


CONNECTIVES = {
    "not ({})": _not,
    "({}) or ({})": _either,
    "({}) or ({}) or ({})": _either,
    "({}) and ({})": lambda *values: _not(_either(*map(_not, values))),
    "({}) -> ({})": lambda a, b: _either(_not(a), b),
}


def random_term(rng, depth):
    """The text, and the function from a point to the value. No constant is 0, which would drop a factor."""
    if not depth or rng.random() < 0.25:
        text = rng.choice(["x", "y", "x", "y", "x - 1", "2", "1/2"])
        if text == "x - 1":
            return text, lambda point: point["x"] - 1
        return text, lambda point: point[text] if text in point else mpmath.mpf(float(Fraction(text)))
    pattern, function = rng.choice(list(TERMS.items()))
    texts, parts = zip(*(random_term(rng, depth - 1) for _ in range(pattern.count("{}"))))

    def value(point):
        values = [part(point) for part in parts]
        return None if None in values else function(*values)

    # A sum of constants could come to 0.
    is_constant = not set("xy") & set("".join(texts).replace("max", ""))
    if is_constant and function in (operator.add, operator.sub):
        return random_term(rng, 0)
    return pattern.format(*texts), value


def random_formula(rng, depth):
    if not depth or rng.random() < 0.3:
        (left, a), (right, b), sign = random_term(rng, 2), random_term(rng, 1), rng.choice(list(SIGNS))

        def truth(point):
            with mpmath.workdps(DIGITS):
                values = a(point), b(point)
                return None if None in values else SIGNS[sign](_sign(values[0] - values[1]), 0)

        return f"{left} {sign} {right}", truth
    pattern, function = rng.choice(list(CONNECTIVES.items()))
    texts, parts = zip(*(random_formula(rng, depth - 1) for _ in range(pattern.count("{}"))))
    return pattern.format(*texts), lambda point: function(*(part(point) for part in parts))
