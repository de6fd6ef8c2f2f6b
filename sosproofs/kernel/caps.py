"""The cap theorem: under one assumption on the moments, every true atom is near a learned one.

Write b(u) for the products uᵢuⱼ with i ≤ j, U = ‖u‖², and zⱼ = ⟨sⱼ,u⟩²/‖sⱼ‖² for the learned atom sⱼ.
A quadratic form is a vector of coefficients against b. The assumption on the true unit atoms a is

    (H)   H − Σ b(a)b(a)ᵀ is positive semidefinite.

1. If C − CHC is PSD, then t = b(a)ᵀC·b(a) has t² ≤ b(a)ᵀCHC·b(a) ≤ t. So g = U² − bᵀCb is ≥ 0 at a.
2. If the cover Σ zⱼhⱼ − λ·g − μU² is a sum of squares, with λ ≥ 0 and μ > 0, then some hⱼ(a) > 0.
3. If the cap hⱼ·(zⱼ − (1 − εⱼ)U) − λⱼ·g is one too, with λⱼ ≥ 0, then zⱼ(a) ≥ 1 − εⱼ for that j.
4. If a form wⱼ is ≥ 1 on cap j, and wⱼᵀHwⱼ < 2, then by (H) the cap holds at most one true atom.
   With as many true atoms as caps, the matching is then one to one.

These four steps are trusted. Their premises are what this module checks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations_with_replacement
from math import lcm

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx

from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.psd import Triangle, require_psd

MAX_FEATURES = 20
# Over one denominator: the length of an entry, and of a whole matrix or list.
MAX_ENTRY_BITS = 10_000
MAX_TOTAL_BITS = 20_000_000

Vector = Sequence[fmpq]


def _require_short(numbers: Iterable[fmpq]) -> None:
    entries = list(numbers)
    bits, denominator = max([entry.height_bits() for entry in entries], default=0), 1
    for factor in {int(entry.q) for entry in entries}:
        denominator = lcm(denominator, factor)
        length = max(bits, denominator.bit_length())
        if length > MAX_ENTRY_BITS or length * len(entries) > MAX_TOTAL_BITS:
            raise TooLarge(
                f"over one denominator, numbers pass the limit of {MAX_ENTRY_BITS:,} bits each "
                f"or {MAX_TOTAL_BITS:,} bits a matrix"
            )


def symmetric(triangle: Triangle, order: int, what: str) -> fmpq_mat:
    """The symmetric matrix with this lower triangle."""
    require(
        [len(row) for row in triangle] == list(range(1, order + 1)),
        f"{what} must be the lower triangle of a matrix of order {order}",
    )
    _require_short(chain.from_iterable(triangle))
    return fmpq_mat([[triangle[max(i, j)][min(i, j)] for j in range(order)] for i in range(order)])


def lower_triangle(matrix: fmpq_mat) -> Triangle:
    return [row[: i + 1] for i, row in enumerate(matrix.tolist())]


def _require_psd(triangle: Triangle, factor: Triangle | None, what: str) -> None:
    try:
        require_psd(triangle, factor)
    except InvalidProof as error:
        raise InvalidProof(f"{what}: {error}") from None


class Forms:
    """Quadratic and quartic forms in u, over the basis b."""

    def __init__(self, dimension: int) -> None:
        require(dimension >= 1, "there must be at least one feature")
        if dimension > MAX_FEATURES:
            raise TooLarge(f"{dimension:,} features pass the limit of {MAX_FEATURES} for a certificate")
        self.dimension = dimension
        self.pairs = list(combinations_with_replacement(range(dimension), 2))
        self._ring = fmpq_mpoly_ctx.get(("u", dimension), "lex")
        self._exponents = [tuple((k == i) + (k == j) for k in range(dimension)) for i, j in self.pairs]
        self.basis = [self._ring.from_dict({exponents: 1}) for exponents in self._exponents]
        self.norm = self.quadratic([fmpq(int(i == j)) for i, j in self.pairs])

    def quadratic(self, coefficients: Vector) -> fmpq_mpoly:
        require(len(coefficients) == len(self.pairs), f"a form needs {len(self.pairs)} coefficients")
        _require_short(coefficients)
        return self._ring.from_dict(dict(zip(self._exponents, coefficients)))

    def quartic(self, triangle: Triangle) -> fmpq_mpoly:
        """bᵀQb, for the symmetric Q with this lower triangle."""
        rows = symmetric(triangle, len(self.pairs), "a Gram matrix").tolist()
        products = (
            b * self._ring.from_dict(dict(zip(self._exponents, row))) for b, row in zip(self.basis, rows)
        )
        return sum(products, self._ring.constant(0))

    def correlation(self, atom: Vector) -> fmpq_mpoly:
        """⟨atom,u⟩²/‖atom‖²."""
        require(
            len(atom) == self.dimension and any(atom), f"an atom needs {self.dimension} entries, not all 0"
        )
        _require_short(atom)
        linear = sum((entry * u for entry, u in zip(atom, self._ring.gens())), self._ring.constant(0))
        return linear * linear / self.norm(*atom)

    def matrix(self, form: fmpq_mpoly) -> Triangle:
        """The lower triangle of the symmetric Q for which the quadratic form is uᵀQu."""
        entries = {pair: form[exponents] for pair, exponents in zip(self.pairs, self._exponents)}
        return [[entries[j, i] / (1 + (i != j)) for j in range(i + 1)] for i in range(self.dimension)]


@dataclass(frozen=True)
class Assumption:
    """(H), for H = (K + η·D)/κ, where D[ij, kl] = S[i,k]·S[j,l] + S[i,l]·S[j,k].

    K is `moments`, S is `covariance`, κ is `strength` and η is `allowance`.
    """

    moments: Triangle
    covariance: Triangle
    strength: fmpq
    allowance: fmpq

    @cached_property
    def bound(self) -> fmpq_mat:
        """H."""
        pairs = Forms(len(self.covariance)).pairs
        require(self.strength > 0 and self.allowance >= 0, "it must be that κ > 0 and η ≥ 0")
        _require_short([self.strength, self.allowance])
        s = symmetric(self.covariance, len(self.covariance), "the covariance")
        moments = symmetric(self.moments, len(pairs), "the moments")
        pairings = fmpq_mat([[s[i, k] * s[j, m] + s[i, m] * s[j, k] for k, m in pairs] for i, j in pairs])
        bound = (moments + pairings * self.allowance) / self.strength
        _require_short(bound.entries())
        return bound

    def __getstate__(self) -> dict[str, object]:
        # FLINT's matrices cannot be pickled.
        return {name: value for name, value in vars(self).items() if name != "bound"}


@dataclass(frozen=True)
class Squares:
    """Evidence that f − multiplier·g is a sum of squares: its Gram matrix, and perhaps a factor of that."""

    multiplier: fmpq
    gram: Triangle
    factor: Triangle | None = None


@dataclass(frozen=True)
class Cap:
    """A learned atom sⱼ, with εⱼ, the selector hⱼ, and the evidence for step 3."""

    atom: Vector
    epsilon: fmpq
    selector: Vector
    squares: Squares


@dataclass(frozen=True)
class Counter:
    """The form wⱼ of step 4. It is ≥ 1 on the cap because wⱼ − U − multiplier·(zⱼ − (1 − εⱼ)U) is PSD."""

    form: Vector
    multiplier: fmpq


@dataclass(frozen=True)
class CapCertificate:
    """Evidence that every true atom has Cor ≥ 1 − `epsilon` with the atom of some cap.

    `inverse` is C, `inverse_factor` a factor of C − CHC, and `floor` is μ. `counters` may be empty.
    """

    assumption: Assumption
    epsilon: fmpq
    inverse: Triangle
    inverse_factor: Triangle | None
    floor: fmpq
    cover: Squares
    caps: Sequence[Cap]
    counters: Sequence[Counter] = ()


def _require_squares(
    forms: Forms, target: fmpq_mpoly, region: fmpq_mpoly, evidence: Squares, what: str
) -> None:
    require(evidence.multiplier >= 0, f"{what}: the multiplier is negative")
    difference = target - evidence.multiplier * region - forms.quartic(evidence.gram)
    if not difference.is_zero():
        monomial = difference.context().from_dict({difference.monomial(0): 1})
        raise InvalidProof(f"{what}: the Gram matrix gives the wrong coefficient of {monomial}")
    _require_psd(evidence.gram, evidence.factor, what)


def require_single(forms: Forms, bound: fmpq_mat, cap: Cap, counter: Counter, what: str) -> None:
    """Raise unless the premises of step 4 hold for this cap."""
    require(counter.multiplier >= 0, f"{what}: the multiplier is negative")
    inside = forms.correlation(cap.atom) - (1 - cap.epsilon) * forms.norm
    excess = forms.quadratic(counter.form) - forms.norm - counter.multiplier * inside
    _require_psd(forms.matrix(excess), None, what)
    row = fmpq_mat([list(counter.form)])
    require((row * bound * row.transpose())[0, 0] < 2, f"{what}: the cap has room for two true atoms")


def require_caps(certificate: CapCertificate) -> None:
    """Raise unless the premises of steps 1 to 3 hold, and those of step 4 if there are counters."""
    bound, caps = certificate.assumption.bound, certificate.caps
    forms = Forms(len(certificate.assumption.covariance))
    order, norm = len(forms.pairs), forms.norm
    require(1 <= len(caps) <= order, f"there must be between 1 and {order} atoms")
    require(len(certificate.counters) in (0, len(caps)), "there must be one counter for each cap, or none")
    require(certificate.epsilon < 1, "ε must be less than 1")
    _require_short([certificate.epsilon, certificate.floor, certificate.cover.multiplier])
    _require_short(counter.multiplier for counter in certificate.counters)
    _require_short(chain.from_iterable([cap.epsilon, cap.squares.multiplier] for cap in caps))
    _require_short(chain.from_iterable([*cap.atom, *cap.selector] for cap in caps))

    inverse = symmetric(certificate.inverse, order, "the inverse")
    slack = lower_triangle(inverse - inverse * bound * inverse)
    _require_psd(slack, certificate.inverse_factor, "C − CHC")
    region = norm * norm - forms.quartic(certificate.inverse)

    require(certificate.floor > 0, "the cover's floor must be positive")
    cover = -certificate.floor * norm * norm
    for index, cap in enumerate(caps):
        what, correlation, selector = (
            f"cap {index}",
            forms.correlation(cap.atom),
            forms.quadratic(cap.selector),
        )
        require(0 <= cap.epsilon <= certificate.epsilon, f"{what}: its radius must lie between 0 and ε")
        # The theorem does not need this guard. An H that is too small empties the region, and "proves" any ε.
        require(region(*cap.atom) >= 0, f"{what}: the assumption rules out the learned atom itself")
        _require_squares(
            forms, selector * (correlation - (1 - cap.epsilon) * norm), region, cap.squares, what
        )
        cover += correlation * selector
    _require_squares(forms, cover, region, certificate.cover, "the cover")

    for index, (cap, counter) in enumerate(zip(caps, certificate.counters)):
        require_single(forms, bound, cap, counter, f"counter {index}")
