"""Rebuild every certificate in this folder, and its index: `python proofs/rebuild.py`."""

import argparse
from collections.abc import Callable, Mapping
from fractions import Fraction
from pathlib import Path

import sosproofs as sos
from sosproofs import lemmas
from sosproofs.storage import write_atomically

# A file's name, with its line in the index and the call that builds it.
Table = Mapping[str, tuple[str, Callable[[], sos.Result]]]

PHI = Fraction(1, 10)
THETA = Fraction(9, 10)


def scattered(rows: int, columns: int, reach: int) -> list[list[int]]:
    """Integers from −reach to reach with no pattern, by a formula that no library's version can change."""
    return [
        [pow(48_271, 1 + i * columns + j, 2**31 - 1) % (2 * reach + 1) - reach for j in range(columns)]
        for i in range(rows)
    ]


def samples(A: list[list[int]], count: int) -> list[list[int]]:
    """Samples y = Ax from codes in {0, ±1}, about a tenth of them nonzero. A's columns have length 5."""
    codes = [[int(entry / 901) for entry in row] for row in scattered(count, len(A[0]), 1000)]
    return [[sum(a * x for a, x in zip(row, code)) for row in A] for code in codes]


SMALL = [[5, 0, 3], [0, 5, 4]]
MEDIUM = scattered(8, 12, 9)
# Columns of length 5 again, so that the samples are exact.
SAMPLED = [[5, 0, 0, 0, 3, 0], [0, 5, 0, 0, 4, 0], [0, 0, 5, 0, 0, 4], [0, 0, 0, 5, 0, -3]]
SCALE = 1 / (PHI * 5**4)
UNKNOWN = lemmas.UnknownDictionary(12)


def _lemmas_at(size: str, A: list[list[int]], d: int, k: int, sampled: list[list[int]]) -> Table:
    at, Y = f"{len(A)}×{len(A[0])}, d = {d}", samples(sampled, 2_000)
    from_samples = f"{len(sampled)}×{len(sampled[0])}, d = 4, {len(Y):,} samples"
    table: Table = {
        "sigma": (f"σ-dictionary condition, {len(A)}×{len(A[0])}", lambda: lemmas.sigma_dictionary(A)),
        "lemma7-lower": (f"Lemma 7, lower half, {at}", lambda: lemmas.moment_bounds(A, d, PHI).lower),
        "lemma7-upper": (f"Lemma 7, sharp τ, {at}", lambda: lemmas.moment_bounds(A, d, PHI).upper),
        "lemma7-upper-notes": (
            f"Lemma 7, τ = φσ^d·d^d, {at}",
            lambda: lemmas.moment_bounds(A, d, PHI, constant="notes").upper,
        ),
        "sampling-lower": (
            f"Sampling error, from below, {from_samples}",
            lambda: lemmas.sampling_error(sampled, Y, 4, PHI, scale=SCALE).lower,
        ),
        "sampling-upper": (
            f"Sampling error, from above, {from_samples}",
            lambda: lemmas.sampling_error(sampled, Y, 4, PHI, scale=SCALE).upper,
        ),
        "theorem6-lower": (
            f"Theorem 6, first hypothesis, {from_samples}",
            lambda: lemmas.empirical_bounds(sampled, Y, 4, PHI, scale=SCALE).lower,
        ),
        "theorem6-upper": (
            f"Theorem 6, second hypothesis, {from_samples}",
            lambda: lemmas.empirical_bounds(sampled, Y, 4, PHI, scale=SCALE).upper,
        ),
        "lemma9": (f"Lemma 9, {at}, k = {k}", lambda: lemmas.correlation(A, d, k, THETA)),
        "lemma9-holder": (
            f"Lemma 9 through Hölder, {at}, k = {k}",
            lambda: lemmas.correlation(A, d, k, THETA, route="holder"),
        ),
    }
    return {f"{name}-{size}": entry for name, entry in table.items()}


def chain(d: int, k: int, route: str = "direct") -> sos.Theorem:
    """From the σ-dictionary condition, through Lemma 7, to Lemma 9, for every n and m."""
    lemma7 = lemmas.moment_bounds(None, d).upper.restate(f"P - tau <= F{d}", modulo="U == 1")
    lemma9 = lemmas.correlation(None, d, k, route=route)
    steps = sos.AllSizes(lemma7, lemma9)
    if route == "holder":
        theorem = lemma9.using(sos.chain(steps.assume("theta <= P - tau"), lemma7))
    else:
        theorem = lemma9 + steps.evident("slope", given="rho >= 0") * lemma7
        theorem = theorem.restate(f"F{k} >= slope*(P - tau - theta) + B")
    return theorem.using(lemmas.sigma_dictionary(None))


def _for_all_sizes(d: int, k: int) -> Table:
    table: Table = {
        "lemma7-lower": ("Lemma 7, lower half", lambda: lemmas.moment_bounds(None, d).lower),
        "lemma7-upper": ("Lemma 7, sharp τ", lambda: lemmas.moment_bounds(None, d).upper),
        "holder": ("Hölder, s = 16", lambda: lemmas.holder(None, d, 16)),
        "lemma9": (f"Lemma 9, k = {k}", lambda: lemmas.correlation(None, d, k)),
        "lemma9-holder": (
            f"Lemma 9 through Hölder, k = {k}",
            lambda: lemmas.correlation(None, d, k, route="holder"),
        ),
        "chain": (f"From σ-dictionary to Lemma 9, k = {k}", lambda: chain(d, k)),
        "chain-holder": (
            f"From σ-dictionary to Lemma 9 through Hölder, k = {k}",
            lambda: chain(d, k, "holder"),
        ),
    }
    return {
        f"{name}-all-d{d}": (f"{description}, d = {d}, all sizes", build)
        for name, (description, build) in table.items()
    }


LEMMAS: Table = {
    **_for_all_sizes(4, 8),
    **_for_all_sizes(6, 12),
    "sigma-all": ("σ-dictionary condition, all sizes", lambda: lemmas.sigma_dictionary(None)),
    "cauchy-schwarz-all": ("Cauchy–Schwarz, all sizes", lambda: lemmas.cauchy_schwarz(None)),
    **_lemmas_at("small", SMALL, 4, 8, SMALL),
    **_lemmas_at("medium", MEDIUM, 6, 24, SAMPLED),
    "sigma-refuted": ("σ = 19/10 is too small, 2×3", lambda: lemmas.sigma_dictionary(SMALL, "19/10")),
    "lemma7-upper-any": (
        "Lemma 7, sharp τ, any dictionary with m = 12 and σ = 2, d = 4",
        lambda: lemmas.moment_bounds(UNKNOWN, 4, PHI, 2).upper,
    ),
    "lemma9-any": (
        "Lemma 9, any dictionary with m = 12 and σ = 2, d = 4, k = 16",
        lambda: lemmas.correlation(UNKNOWN, 4, 16, THETA, 2),
    ),
    "lemma8-small": ("Lemma 8, α = (3, 1)", lambda: lemmas.monomial([3, 1])),
    "lemma8-medium": ("Lemma 8, α = (5, 4, 3, 2, 2, 1)", lambda: lemmas.monomial([5, 4, 3, 2, 2, 1])),
    "holder-small": ("Hölder, m = 3, d = 4, s = 3", lambda: lemmas.holder(3, 4, 3)),
    "holder-medium": ("Hölder, m = 12, d = 6, s = 8", lambda: lemmas.holder(12, 6, 8)),
    "am-gm-small": ("Two-variable AM-GM, p = 2, q = 1", lambda: lemmas.am_gm(2, 1)),
    "am-gm-medium": ("Two-variable AM-GM, p = 9, q = 14", lambda: lemmas.am_gm(9, 14)),
    "power-small": ("Power monotonicity, s = 3", lambda: lemmas.power_monotonicity(3)),
    "power-medium": ("Power monotonicity, s = 16", lambda: lemmas.power_monotonicity(16)),
    "cauchy-schwarz-small": ("Cauchy–Schwarz, n = 3", lambda: lemmas.cauchy_schwarz(3)),
    "cauchy-schwarz-medium": ("Cauchy–Schwarz, n = 12", lambda: lemmas.cauchy_schwarz(12)),
}
MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 >= 3*x^2*y^2"
ROBINSON = "x^6 + y^6 + z^6 + 3*x^2*y^2*z^2 >= x^4*(y^2 + z^2) + y^4*(z^2 + x^2) + z^4*(x^2 + y^2)"
CHOI_LAM = "x^2*y^2 + y^2*z^2 + z^2*x^2 + w^4 >= 4*x*y*z*w"
SCHUR = "a*(a - b)*(a - c) + b*(b - c)*(b - a) + c*(c - a)*(c - b) >= 0"

CLASSICS: Table = {
    "motzkin": ("Motzkin's sextic is nonnegative", lambda: sos.prove(MOTZKIN)),
    "motzkin-not-sos": ("Motzkin's sextic is no sum of squares", lambda: sos.prove(MOTZKIN, degree=6)),
    "robinson": ("Robinson's sextic is nonnegative", lambda: sos.prove(ROBINSON)),
    "robinson-not-sos": ("Robinson's sextic is no sum of squares", lambda: sos.prove(ROBINSON, degree=6)),
    "choi-lam": ("Choi and Lam's quartic is nonnegative", lambda: sos.prove(CHOI_LAM)),
    "choi-lam-not-sos": (
        "Choi and Lam's quartic is no sum of squares",
        lambda: sos.prove(CHOI_LAM, degree=4),
    ),
    "schur": ("Schur's inequality of degree 3", lambda: sos.prove(SCHUR, ["a >= 0", "b >= 0", "c >= 0"])),
}

PROOFS: Table = {**LEMMAS, **CLASSICS}

HEADER = """# Saved certificates

Check them with `sosproofs check proofs/`. Rebuild them, and this index, with `python proofs/rebuild.py`.
A file's `"claim"` and `"given"` say exactly what it asserts, with the abbreviations in `"where"`.
The lemmas are stated in [docs/lemmas.md](../docs/lemmas.md). For all sizes their constants are symbolic, and
otherwise φ = 1/10 and θ = 9/10.

| File | Statement | Status | Degree |
|---|---|---|---|
"""


def rebuild(folder: Path, table: Table) -> None:
    rows = []
    for name, (description, build) in sorted(table.items()):
        path = folder / f"{name}.json"
        build().save(path)
        result = sos.check(path)
        degree = getattr(result, "degree", "")
        rows.append(f"| [{name}]({path.name}) | {description} | {result.status} | {degree} |\n")
    write_atomically(folder / "README.md", HEADER + "".join(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent, help="where to write")
    destination = parser.parse_args().folder
    destination.mkdir(parents=True, exist_ok=True)
    rebuild(destination, PROOFS)
    print(f"Rebuilt and checked {len(PROOFS)} certificates.")
