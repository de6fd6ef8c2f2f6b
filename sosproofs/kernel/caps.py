"""The cap theorem: under one assumption on the moments, every covered true atom is near a learned one.

Write b(u) for the products uᵢuⱼ with i ≤ j, U = ‖u‖², and zⱼ = ⟨sⱼ,u⟩²/‖sⱼ‖² for the learned atom sⱼ.
A quadratic form is a vector of coefficients against b. An assumption says which true unit atoms a are
covered. It gives a matrix H, and a matrix Bⱼ for each cap zⱼ ≥ 1 − εⱼ, such that for every form w

    (H)   w(a)² ≤ wᵀHw at each covered a;
    (B)   if w ≥ 1 on cap j and wᵀBⱼw < 1, then the cap holds at most one covered atom.

1. If C − CHC is PSD, then t = b(a)ᵀC·b(a) has t² ≤ b(a)ᵀCHC·b(a) ≤ t. So g = U² − bᵀCb is ≥ 0 at a.
2. If the cover Σ zⱼhⱼ − λ·g − μU² is a sum of squares, with λ ≥ 0 and μ > 0, then some hⱼ(a) > 0.
3. If the cap hⱼ·(zⱼ − (1 − εⱼ)U) − λⱼ·g is one too, with λⱼ ≥ 0, then zⱼ(a) ≥ 1 − εⱼ for that j.
4. If each cap has a form as in (B), and there are as many covered atoms as caps, they match one to one.

These steps, and each assumption's proof of (H) and (B), are trusted. This module checks their premises.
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

    def row(self, form: fmpq_mpoly) -> fmpq_mat:
        """The coefficients of a quadratic form."""
        return fmpq_mat([[form[exponents] for exponents in self._exponents]])

    def matrix(self, form: fmpq_mpoly) -> Triangle:
        """The lower triangle of the symmetric Q for which the quadratic form is uᵀQu."""
        entries = {pair: form[exponents] for pair, exponents in zip(self.pairs, self._exponents)}
        return [[entries[j, i] / (1 + (i != j)) for j in range(i + 1)] for i in range(self.dimension)]


@dataclass(frozen=True)
class Assumption:
    """That κ·Σ b(a)b(a)ᵀ ≼ K + η·D over the covered atoms, where D[ij, kl] = S[i,k]·S[j,l] + S[i,l]·S[j,k].

    K is `moments`, S is `covariance`, κ is `strength` and η is `allowance`.
    For H = (K + η·D)/κ this says Σ w(a)² ≤ wᵀHw, which gives (H), and (B) with Bⱼ = H/2.
    """

    moments: Triangle
    covariance: Triangle
    strength: fmpq
    allowance: fmpq

    def matrices(self) -> tuple[fmpq_mat, fmpq_mat]:
        """K and η·D."""
        pairs = Forms(len(self.covariance)).pairs
        require(self.strength > 0 and self.allowance >= 0, "it must be that κ > 0 and η ≥ 0")
        _require_short([self.strength, self.allowance])
        s = symmetric(self.covariance, len(self.covariance), "the covariance")
        pairings = fmpq_mat([[s[i, k] * s[j, m] + s[i, m] * s[j, k] for k, m in pairs] for i, j in pairs])
        return symmetric(self.moments, len(pairs), "the moments"), pairings * self.allowance

    def _bound(self) -> fmpq_mat:
        moments, allowed = self.matrices()
        return (moments + allowed) / self.strength

    @cached_property
    def bound(self) -> fmpq_mat:
        """H."""
        bound = self._bound()
        _require_short(bound.entries())
        return bound

    def room(self, correlation: fmpq_mat, epsilon: fmpq) -> fmpq_mat:
        """Bⱼ, from the coefficients of zⱼ and from εⱼ."""
        return self.bound / 2

    def __getstate__(self) -> dict[str, object]:
        # FLINT's matrices cannot be pickled.
        return {name: value for name, value in vars(self).items() if not isinstance(value, fmpq_mat)}


@dataclass(frozen=True)
class SignedAssumption(Assumption):
    """That (K* − K)·M·(K* − K) ≼ N = t²·KMK + η·D, where K* = Σ κₐ·b(a)b(a)ᵀ over all the true atoms.

    The κₐ may have either sign, and t is `relative`. Lengths and angles are those of ⟨x,y⟩ = xᵀMy, for
    the diagonal M with ⟨b(u),b(v)⟩ = ⟨u,v⟩². Let dₐ be the distance of b(a) from the span of the other
    true atoms' b. An atom is covered if its visible strength |κₐ|·dₐ is at least κ.

    Modulo that span, K*w is κₐ·w(a)·b(a). So κ·|w(a)| is at most the distance of K*w from the span.
    (H) The distance is at most ‖Kw‖ + ‖(K* − K)w‖. So H = 2(KMK + N)/κ² serves.
    (B) Write Kw = c·x + r, where x = b(sⱼ)/‖sⱼ‖² is orthogonal to r. With another true atom in the cap,
        x is within √(1 − (1 − εⱼ)²) of the span. Then K*w is a sum of three parts, whose squared distances
        add up to at most wᵀNw + ‖Kw‖² − (1 − εⱼ)²c². Three times that, over κ², is wᵀBⱼw.
    """

    relative: fmpq

    def square(self, matrix: fmpq_mat) -> fmpq_mat:
        """XMX, for a symmetric X."""
        pairs = Forms(len(self.covariance)).pairs
        return matrix * fmpq_mat(
            [[x * (1 + (i != j)) for x in row] for (i, j), row in zip(pairs, matrix.tolist())]
        )

    @cached_property
    def error(self) -> fmpq_mat:
        """N."""
        _require_short([self.relative])
        moments, allowed = self.matrices()
        return self.square(moments) * self.relative**2 + allowed

    @cached_property
    def _scaled(self) -> fmpq_mat:
        return self.matrices()[0] / self.strength

    def _bound(self) -> fmpq_mat:
        return 2 * (self.square(self._scaled) + self.error / self.strength**2)

    def room(self, correlation: fmpq_mat, epsilon: fmpq) -> fmpq_mat:
        along = (1 - epsilon) * correlation * self._scaled
        return 3 * (self.bound / 2 - along.transpose() * along)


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
    """Evidence that every covered atom has Cor ≥ 1 − `epsilon` with the atom of some cap.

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


def require_single(forms: Forms, assumption: Assumption, cap: Cap, counter: Counter, what: str) -> None:
    """Raise unless the premises of (B) hold for this cap."""
    require(counter.multiplier >= 0, f"{what}: the multiplier is negative")
    correlation, form = forms.correlation(cap.atom), forms.quadratic(counter.form)
    inside = correlation - (1 - cap.epsilon) * forms.norm
    _require_psd(forms.matrix(form - forms.norm - counter.multiplier * inside), None, what)
    row, room = forms.row(form), assumption.room(forms.row(correlation), cap.epsilon)
    require((row * room * row.transpose())[0, 0] < 1, f"{what}: the cap has room for two true atoms")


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
        require_single(forms, certificate.assumption, cap, counter, f"counter {index}")
