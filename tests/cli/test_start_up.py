"""Loading a library takes far longer than deciding a small claim, so the command loads few."""

import json
import subprocess
import sys

UNNEEDED = (
    "sympy", "mpmath", "picos", "cvxopt", "scs", "sklearn", "matplotlib", "scipy.optimize", "scipy.special",
    "sosproofs.search.formulas.driver", "sosproofs.search.terms", "sosproofs.search.all_sizes",
)  # fmt: skip
COMMANDS = [
    ["x^4 + y^4 + 1 >= x*y"],
    ["x^4 - 3*x^3*y + 7*x^2*y^2 + 5*x*y^3 + 9*y^4 >= 0", "--json"],
    ["x*y <= 2500", "--given", "x + y == 100"],
    ["a^3 + b^3 + c^3 >= 3*a*b*c", "--given", "a, b, c >= 0"],
    ["x^2 >= 0.5*x^3"],
]
SCRIPT = """
import json, sys
from sosproofs.cli import main
codes = [main(["prove", *arguments]) for arguments in json.loads(sys.argv[1])]
print(json.dumps([codes, list(sys.modules)]))
"""


def test_small_claims_load_only_what_they_need(tmp_path):
    commands = [[*arguments, "-o", str(tmp_path / "saved.json")] for arguments in COMMANDS]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(commands)],
        capture_output=True,
        encoding="utf-8",
        check=True,
    )
    codes, loaded = json.loads(done.stdout.splitlines()[-1])
    assert codes == [0, 0, 0, 0, 1]
    assert "clarabel" in loaded
    assert not set(UNNEEDED).intersection(loaded)
