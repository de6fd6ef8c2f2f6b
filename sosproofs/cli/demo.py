"""Prove an inequality, verify a dictionary's bounds, and learn that dictionary from samples."""

import argparse
import tempfile
import warnings
from pathlib import Path
from typing import Any

import sosproofs as sos
from sosproofs.cli.outputs import output_path, require_output
from sosproofs.cli.report import Exit, Report

_CLAIM = "2*x^4 + 2*x^3*y - x^2*y^2 + 5*y^4 >= 0"
_SOURCE = "Parrilo's quartic (2000)"
# Lemma 9 can guarantee no more than 1/σ at order 4, and σ ≥ m/n, so the dictionary is barely overcomplete.
_FEATURES, _ATOMS = 6, 7
_SAMPLES, _ORDER, _RARITY = 200_000, 4, 50
# The atoms are rounded to integer vectors of about this length, so that the lemmas speak of them exactly.
_LENGTH = 1000

Step = tuple[list[str], dict[str, Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="seeds the dictionary and samples (default: 0)")
    parser.add_argument("-o", "--output", type=output_path, metavar="FILE", help="keep the saved proof here")


def _prove(output: Path | None) -> Step:
    theorem = sos.prove(_CLAIM, solver="cvxopt")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "proof.json")
        theorem.save(path)
        checked, size = sos.check(path), path.stat().st_size
    if output is not None:
        theorem.save(output)
    lines = [
        f"1. Prove {_SOURCE}, with an SDP solved by PICOS and CVXOPT",
        *str(theorem).splitlines(),
        f"Saved the proof to {output or 'a temporary file'} ({size:,} bytes). "
        f"Checked as saved, in exact arithmetic: {checked.status}.",
    ]
    return lines, {"claim": _CLAIM, "status": checked.status, "saved": output and str(output)}


def _verify(columns: Any, sigma: Any, phi: Any) -> Step:
    condition = sos.check(sos.lemmas.sigma_dictionary(columns, sigma))
    lower, upper = map(sos.check, sos.lemmas.moment_bounds(columns, _ORDER, phi, sigma))
    lines = [
        f"2. Draw a {_FEATURES}×{_ATOMS} dictionary A, and verify its bounds for codes x of density φ = "
        f"{phi}",
        f"{condition.status}: ‖Aᵀu‖² <= σ‖u‖², with σ = {sigma}",
        f"{lower.status}: Σ⟨aᵢ,u⟩⁴ <= E⟨Ax,u⟩⁴  (Lemma 7, lower half)",
        f"{upper.status}: E⟨Ax,u⟩⁴ <= Σ⟨aᵢ,u⟩⁴ + τ‖u‖⁴, with τ = {upper.tau} ≈ {float(upper.tau):.3f}"
        "  (Lemma 7, upper half)",
    ]
    statuses = {"sigma_dictionary": condition.status, "lower": lower.status, "upper": upper.status}
    return lines, {"sigma": str(sigma), "phi": str(phi), "tau": str(upper.tau), **statuses}


def _learn(planted: Any, sigma: Any, phi: Any, seed: int) -> Step:
    model = sos.SoSDictionaryLearning(sigma=sigma, phi=phi, verbose=False, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sos.learning.RecoveryWarning)
        model.fit(planted.samples)
    correlations = sos.learning.correlation(model.components_, planted.atoms).max(axis=1)
    rows = list(
        zip(model.moment_values_.tolist(), model.guaranteed_correlations_.tolist(), correlations.tolist())
    )
    lines = [
        f"3. Learn it from {_SAMPLES:,} samples y = Ax, given only σ and φ",
        f"The SoS relaxation found {model.n_components_} atoms. By Lemma 7, an atom u is accepted if "
        f"mean⟨y,u⟩⁴ >= {model.acceptance_threshold_:.3f}.",
        "atom   mean⟨y,u⟩⁴   Cor guaranteed by Lemma 9   Cor with the truth",
        *(
            f"{number:4}   {value:10.3f}   {f'>= {int(1000 * bound) / 1000:.3f}' if bound else 'vacuous':>25}"
            f"   {actual:18.5f}"
            for number, (value, bound, actual) in enumerate(rows, 1)
        ),
        f"The guarantees assume σ, φ, and a sampling error of at most {model.eta_:.3f} in mean⟨y,u⟩⁴.",
        *(f"warning: {message}" for message in model.warnings_),
    ]
    atoms = [dict(zip(("moment_value", "guaranteed", "correlation"), row)) for row in rows]
    return lines, {"acceptance_threshold": model.acceptance_threshold_, "eta": model.eta_, "atoms": atoms}


def run(arguments: argparse.Namespace) -> Report:
    import numpy as np
    from sympy import Rational, ceiling

    if arguments.seed < 0:
        raise ValueError(f"the seed must not be negative, got {arguments.seed}")
    if arguments.output is not None:
        require_output(arguments.output, [".json"])
    steps = {"proof": _prove(arguments.output)}
    rng = np.random.default_rng(arguments.seed)
    atoms = np.rint(_LENGTH * sos.learning.make_dictionary(_FEATURES, _ATOMS, "incoherent", rng)).astype(int)
    sigma, phi = ceiling(100 * sos.lemmas.sigma_dictionary(atoms.T).sigma) / 100, Rational(1, _RARITY)
    steps["bounds"] = _verify(atoms.T, sigma, phi)
    planted = sos.learning.make_planted(
        _FEATURES, _ATOMS, _SAMPLES, dictionary=atoms, density=float(phi), normalize=True, random_state=rng
    )
    steps["recovery"] = _learn(planted, sigma, phi, arguments.seed)
    text = "\n\n".join("\n   ".join(lines) for lines, _ in steps.values())
    return Report(Exit.DONE, text, {"status": "done", **{name: data for name, (_, data) in steps.items()}})
