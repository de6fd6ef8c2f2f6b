"""`sosproofs prove` on small claims as a whole process, beside another checkout such as an earlier release.

Each package is copied and compiled first, as installing it would do. The two take turns on each claim.
"""

import harness  # isort: skip

import compileall
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# Each kind's claim and hypotheses, with whole numbers a and b from 2 to 9 to be filled in.
CLAIMS = {
    "Quartic": ["x^4 + {a}*y^4 + {b} >= x*y"],
    "Needs an SDP": ["({a}*x^2 - 11*x*y + 5)^2 + (13*y^2 + {b}*x)^2 + x^4/100 + y^4/100 >= 0"],
    "Tight, with hypotheses": ["x^3 + y^3 + z^3 >= 3*x*y*z", "x >= 0", "y >= 0", "{a}*z >= 0"],
    "With a denominator": ["x^4*y^2 + x^2*y^4 + {a}^3 >= 3*{a}*x^2*y^2"],
    "On a circle": ["{a}*x*y + {b}*x <= {a} + {b}", "x^2 + y^2 == 1"],
    "False": ["x^4 + y^4 >= {a}*x^2*y - {b}*y^2*x"],
}


def installed(checkout, folder):
    shutil.copytree(checkout / "sosproofs", folder / "sosproofs")
    compileall.compile_dir(folder, quiet=1)
    return folder


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process_seconds(folder, claim, *given):
    command = [sys.executable, "-m", "sosproofs", "prove", claim, *(f"--given={text}" for text in given)]
    start = child_seconds()
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if not done.stdout.startswith(("proved", "refuted")):
        sys.exit(f"{claim} was not decided:\n{done.stdout}{done.stderr}")
    return child_seconds() - start


def rows(folders, repeats, draw):
    for kind, texts in CLAIMS.items():
        times = []
        for _ in range(repeats):
            numbers = {"a": draw.randint(2, 9), "b": draw.randint(2, 9)}
            filled = [text.format(**numbers) for text in texts]
            times.append([process_seconds(folder, *filled) for folder in folders])
        own, other = map(statistics.median, zip(*times))
        yield kind, own, other, own / other


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("other", type=Path, help="the root of the other checkout")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}")
    with tempfile.TemporaryDirectory() as temporary:
        checkouts = {"own": Path(__file__).parents[1], "other": arguments.other}
        folders = [installed(checkout, Path(temporary, name)) for name, checkout in checkouts.items()]
        harness.print_table(
            ["claim", "median CPU seconds", "in the other checkout", "ratio"],
            rows(folders, arguments.repeats, random.Random(arguments.seed)),
        )


if __name__ == "__main__":
    main()
