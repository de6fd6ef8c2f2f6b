"""Run SCS, and send this process a real SIGINT while SCS's own handler stands in the method named."""

import ctypes
import os
import re
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import scs

from sosproofs.sdp import Program, solve

ORDER, VARIABLES = 30, 400
method, handling = sys.argv[1:]
inside, sent = threading.Event(), threading.Event()
original = getattr(scs.SCS, method)
handler = ctypes.pythonapi.PyOS_getsig
handler.restype = ctypes.c_void_p


def watched(*arguments, **options):
    inside.set()
    try:
        return original(*arguments, **options)
    finally:
        inside.clear()


def main_thread_takes_signals():
    blocked = re.search(r"SigBlk:\s*(\w+)", Path("/proc/self/status").read_text())[1]
    return not int(blocked, 16) >> (signal.SIGINT - 1) & 1


def send(pythons):
    """This thread would also take a signal that the main thread merely blocked, as one of BLAS's would."""
    while not (inside.is_set() and handler(signal.SIGINT) != pythons and main_thread_takes_signals()):
        os.sched_yield()
    os.kill(os.getpid(), signal.SIGINT)
    sent.set()


setattr(scs.SCS, method, watched)
handlers = {"default": signal.default_int_handler, "custom": lambda *_: sys.exit("handled")}
signal.signal(signal.SIGINT, handlers[handling])
blocks = np.random.default_rng(0).normal(size=(ORDER, ORDER, VARIABLES))
linear = (blocks + blocks.transpose(1, 0, 2)).reshape(-1, VARIABLES)
identity = np.eye(ORDER).ravel()
program = Program(identity @ linear, [ORDER], linear, identity)
try:
    threading.Thread(target=send, args=[handler(signal.SIGINT)], daemon=True).start()
    while not sent.is_set():
        solve(program, solver="scs", iterations=24)
except KeyboardInterrupt:
    sys.exit("interrupted")
sys.exit("lost")
