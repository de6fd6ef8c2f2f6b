"""Large problems, from text to a checked theorem: `scale.py wood-ball:200 maxcut-2`, or no names for all.

Each row runs in a process of its own. The best feasible value is the one that the bound reports.
"""

import harness  # isort: skip

import contextlib
import importlib
import importlib.util
import io
import multiprocessing
import re
import sys
import time

from scale_families import FAMILIES, instance

PROTOTYPE_SECONDS = 120


def measured(problem, timeout, solver):
    """The certified value or the verdict, the best feasible value, CPU and wall seconds, and megabytes."""
    import sosproofs as sos

    call, start = getattr(sos, problem.call), time.monotonic()
    result, seconds = harness.timed(call, problem.text, problem.given, problem.degree, timeout, solver)
    wall, certified, feasible = time.monotonic() - start, result.status, "-"
    if reason := getattr(result, "reason", ""):
        print(reason, file=sys.stderr)
    if problem.call != "prove" and result:
        certified = f"{float(result.value):.10g}"
        if result.gap is not None:
            feasible = f"{float(result.value) + (-result.gap if result.is_upper else result.gap):.10g}"
    return certified, feasible, seconds, wall, round(harness.peak_megabytes())


def _through_kernel(recipe, family, size):
    script = importlib.import_module("through_kernel")
    steps = getattr(script, recipe)(family, size)
    print(next(steps))
    script.Theorem(*next(steps))


def prototype_measured(problem, family, size, folders):
    """The prototype's value and CPU seconds. Its builders of instances are replaced by this one's data."""
    sys.path[:0] = folders
    builders, name = importlib.import_module("families"), family.partition("-")[0]

    def data(*_):
        return problem.data

    builders.CHAINS[name] = builders.graph = builders.box_qp = builders.univariate = data
    builders.dense_quartic = builders.random_form = data
    if family == "sphere":
        work, arguments = importlib.import_module("dense_bound").main, ("sphere", size, 1e-4)
    elif family == "quartic-near":
        work, arguments = importlib.import_module("dense_bound").main, ("claim", size, 20)
    elif family in ("maxcut-4", "boxqp"):
        work, arguments = (
            importlib.import_module("sparse_bound").main,
            (family.replace("-", ""), size, "scs", 1e-6),
        )
    elif family.endswith(("-ball", "-free")):
        solver = "sdpa" if name == "banded" and importlib.util.find_spec("sdpap") else "clarabel"
        work, arguments = importlib.import_module("sparse_bound").main, (family, size, solver)
    elif family.endswith(("-slack", "-tight")):
        return "-", "-"
    elif len(folders) == 1:
        return "needs --release", "-"
    else:
        importlib.import_module("through_kernel")
        work, arguments = _through_kernel, (name, family, size)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        _, seconds = harness.timed(work, *arguments)
    found = re.search(r"(?:certified|bound) ([^\s,;]+)", printed.getvalue())
    value = found[1] if found else "proved, with textbook coefficients" if name == "symmetric" else "proved"
    return (value.lstrip("-") if name == "maxcut" else value), seconds


def _on_instance(work, choice, *arguments):
    return work(instance(*choice), *arguments)


def in_new_process(seconds, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply_async(_on_instance, arguments).get(seconds)


def rows(options):
    folders = [folder for folder in (options.prototype, options.release) if folder]
    for wanted in options.families or FAMILIES:
        family, _, sizes = wanted.partition(":")
        for size in map(int, sizes.split(",")) if sizes else [FAMILIES[family][1]]:
            choice = family, size, options.seed, options.textbook
            row = [family, size, *in_new_process(None, measured, choice, options.timeout, options.solver)]
            if options.prototype:
                try:
                    row += in_new_process(
                        PROTOTYPE_SECONDS, prototype_measured, choice, family, size, folders
                    )
                except multiprocessing.TimeoutError:
                    row += ["stopped", f"> {PROTOTYPE_SECONDS}"]
            yield row


if __name__ == "__main__":
    parser = harness.command_line(__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY[:SIZE,...]", help=", ".join(FAMILIES))
    parser.add_argument("--timeout", type=float, default=60.0)
    parser.add_argument("--solver")
    parser.add_argument("--textbook", action="store_true", help="the chains' and forms' usual coefficients")
    parser.add_argument("--prototype", metavar="FOLDER", help="also run the prototype in this folder")
    parser.add_argument("--release", metavar="FOLDER", help="release 0.1.0, whose kernel the prototype uses")
    options = parser.parse_args()
    if unknown := {wanted.partition(":")[0] for wanted in options.families} - FAMILIES.keys():
        parser.error(f"no family is called {min(unknown)}")
    print(f"Seed {options.seed}")
    header = ["family", "size", "certified", "best feasible", "CPU seconds", "wall seconds", "MB"]
    harness.print_table(header + ["prototype", "its CPU seconds"] * bool(options.prototype), rows(options))
