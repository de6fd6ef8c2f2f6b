"""What every benchmark shares: one thread, fresh seeds, clocks and tables.

Import this module before NumPy, which reads the thread count once.
"""

import os

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[_name] = "1"

import argparse  # noqa: E402
import resource  # noqa: E402
import secrets  # noqa: E402
import time  # noqa: E402
from collections.abc import Callable, Iterable, Sequence  # noqa: E402
from typing import Any, TypeVar  # noqa: E402

T = TypeVar("T")


def command_line(description: str | None) -> argparse.ArgumentParser:
    """A parser with `--seed`, which is drawn afresh unless a run is being repeated."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="repeat an earlier run")
    return parser


def timed(work: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    """The result of `work`, and the CPU seconds that it took in this process."""
    start = time.process_time()
    result = work(*arguments, **options)
    return result, time.process_time() - start


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header), flush=True)
    for row in rows:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)
