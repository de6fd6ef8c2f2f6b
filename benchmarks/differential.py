"""Random small claims, decided by sosproofs and by z3. The two must never disagree.

Each claim is built once as text and once as a z3 formula, so the parser is under test as well.
Each of our verdicts is checked again from its saved document.
"""

import harness  # isort: skip

import json
import random
import time
import traceback
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import smt
import z3
from random_formulas import RELATIONS, random_formula

import sosproofs as sos
from sosproofs.results.loading import check_document

DISAGREEMENTS = {("proved", "refuted"), ("refuted", "proved"), ("defined nowhere", "refuted")}


@dataclass(frozen=True)
class Twin:
    """One polynomial, as text and in z3."""

    text: str
    term: object

    def __add__(self, other):
        return Twin(f"{self.text} + {other.text}", self.term + other.term)

    def __mul__(self, other):
        return Twin(f"({self.text})*({other.text})", self.term * other.term)

    def squared(self):
        return Twin(f"({self.text})^2", self.term * self.term)


def number(value):
    return Twin(str(value), z3.RealVal(str(value)))


def polynomial(rng, names, degree):
    total = None
    for _ in range(rng.randint(1, 3)):
        factors = rng.choices(names, k=rng.randint(0, degree))
        coefficient = rng.choice([1, 1, -1, -1, 2, -2, 3, Fraction(1, 2), Fraction(-1, 3)])
        term = Twin(
            "*".join([str(coefficient), *factors]),
            z3.Product(number(coefficient).term, *map(z3.Real, factors)),
        )
        total = term if total is None else total + term
    return total


def random_claim(rng):
    """Text and z3 forms of a claim and its hypotheses. Most are tight, or miss by a hair."""
    names = ["x", "y", "z"][: rng.choice([1, 2, 2, 2, 3])]
    sides = [polynomial(rng, names, rng.choice([1, 1, 2, 3])) for _ in range(rng.choice([0, 0, 1, 1, 2, 3]))]
    marks = [rng.choice([">=", ">=", ">=", ">", "==", "<="]) for _ in sides]
    style = rng.random()
    if style < 0.2:
        claim = polynomial(rng, names, 4)
    elif style < 0.35:
        # A hypothesis that is a multiple of the claim tempts a prover to divide by zero.
        claim = polynomial(rng, names, 2)
        sides.append(polynomial(rng, names, 1).squared() * claim)
        marks.append(rng.choice([">=", "=="]))
    else:
        claim = polynomial(rng, names, 2).squared() + polynomial(rng, names, 2).squared()
        for side in sides:
            claim = claim + side * (
                polynomial(rng, names, 1).squared() if rng.random() < 0.7 else rng.choice(sides)
            )
        nudge = number(rng.choice([0, 0, 0, 1, Fraction(-1, 10), Fraction(-1, 10**12), Fraction(1, 10**12)]))
        claim = claim + (nudge if rng.random() < 0.7 else nudge * polynomial(rng, names, 2))
    given = [f"{side.text} {mark} 0" for side, mark in zip(sides, marks)]
    formulas = [RELATIONS[mark](side.term, 0) for side, mark in zip(sides, marks)]
    return f"{claim.text} >= 0", given, claim.term >= 0, formulas


KINDS = {"polynomials": random_claim, "formulas": random_formula}


def compare(kind, seed, timeout):
    """Our status and z3's for one random claim, the claim, and our seconds."""
    claim, given, formula, hypotheses = KINDS[kind](random.Random(seed))
    try:
        result, seconds = harness.timed(sos.prove, claim, given, timeout=timeout)
    except ValueError as error:
        # No point can refute a claim that is defined nowhere, so z3 must not find one.
        status, seconds = "defined nowhere" if "defined nowhere" in str(error) else "refused", 0.0
    except Exception:  # One crash must not hide the claims after it.
        traceback.print_exc()
        status, seconds = "crashed", 0.0
    else:
        is_decided = result.status != "undecided"
        status = (
            check_document(json.loads(json.dumps(result.to_document()))) if is_decided else result
        ).status
    return status, smt.verdict(formula, hypotheses, timeout), (claim, given), seconds


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("--kind", choices=list(KINDS), default="polynomials")
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--timeout", type=float, default=1.0)
    parser.add_argument("--verbose", action="store_true", help="list the claims that only z3 decides")
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    tally, slowest, start = Counter(), 0.0, time.process_time()
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        ours, theirs, claim, seconds = compare(arguments.kind, seed, arguments.timeout)
        tally[ours, theirs] += 1
        slowest = max(slowest, seconds)
        is_fault = (ours, theirs) in DISAGREEMENTS or ours == "crashed"
        if is_fault or (arguments.verbose and ours == "undecided" != theirs):
            print(f"seed {seed}: sosproofs {ours}, z3 {theirs}: {claim}", flush=True)
    harness.print_table(
        ["sosproofs", "z3", "claims"], ([*pair, count] for pair, count in sorted(tally.items()))
    )
    disagreements = sum(tally[pair] for pair in DISAGREEMENTS)
    print(f"disagreements: {disagreements}; slowest: {slowest:.2f} s")
    print(f"CPU seconds a claim, with z3 and checking: {(time.process_time() - start) / arguments.count:.3f}")
    raise SystemExit(bool(disagreements) or any(ours == "crashed" for ours, _ in tally))


if __name__ == "__main__":
    main()
