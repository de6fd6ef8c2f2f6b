"""Compare the SMT-LIB reader with z3's parser, by evaluating each file at random rational points.

Both must give each assertion the same truth. Since random points make most assertions false, the sides of
each comparison must differ by the same amounts too. The exit code is 1 if a file is refused or they differ.
"""

import harness  # isort: skip

import random
import sys
from pathlib import Path

import z3
from flint import fmpq

from sosproofs.checker.smtlib import read_script
from sosproofs.kernel.definitions import Terms

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from checker.smtlib_values import gaps, truths, z3_gaps, z3_truths


def disagreements(path, rng, points):
    text = path.read_text("utf-8-sig")
    sentence, assertions = read_script(text, Terms()), z3.parse_smt2_string(text)
    for _ in range(points):
        values = {name: fmpq(rng.randint(-9, 9), rng.randint(1, 4)) for name in sentence.script.reals}
        values |= {name: rng.random() < 0.5 for name in sentence.script.booleans}
        same_truth = truths(sentence, values) == z3_truths(assertions, values)
        yield not (same_truth and z3_gaps(assertions, values) <= gaps(sentence, values))


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--points", type=int, default=10)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    wrong = [path for path in arguments.files if any(disagreements(path, rng, arguments.points))]
    print(f"seed {arguments.seed}: {len(arguments.files)} files, {len(wrong)} disagree", *wrong, sep="\n")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
