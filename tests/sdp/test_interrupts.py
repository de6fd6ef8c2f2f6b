import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sosproofs
from sosproofs.sdp import Program, Status, solve

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the signal mask from /proc")


@pytest.mark.parametrize(
    ("method", "handling", "outcome"),
    [
        ("__init__", "default", "interrupted"),
        ("__init__", "custom", "handled"),
        ("solve", "default", "interrupted"),
    ],
)
def test_a_real_signal_inside_scs_reaches_python(method, handling, outcome):
    script = Path(__file__).with_name("interrupted_solve.py")
    environment = os.environ | {"PYTHONPATH": str(Path(sosproofs.__file__).parents[1])}
    command = [sys.executable, script, method, handling]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("", f"{outcome}\n")


def test_an_undisturbed_run_leaves_no_signal_and_no_block():
    received = []
    previous = signal.signal(signal.SIGINT, lambda *_: received.append(True))
    try:
        solution = solve(Program(np.ones(1), [1], np.ones((1, 1)), np.ones(1)), solver="scs")
    finally:
        signal.signal(signal.SIGINT, previous)
    assert solution.status is Status.SOLVED and not received
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, []) | signal.sigpending()
