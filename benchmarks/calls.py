"""What each public call costs on a result: `calls.py wood-ball:200 maxcut-2:100 proof.json`.

A result is a proof file, or the answer to a family of scale.py. With --false, a bound's objective is claimed
to pass a value that it does not reach. Each call runs in a copy of this process, so none helps another.
"""

import harness  # isort: skip

import contextlib
import gc
import io
import multiprocessing
import pickle
import resource
import tempfile
from pathlib import Path

from scale_families import FAMILIES, instance

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.render import plots

SMALL = "x^4 + y^4 + 1 >= 2*x*y"


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
        if main(list(map(str, words))):
            raise ValueError(printed.getvalue())
    return printed.getvalue()


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png")


def discharged(theorem):
    return theorem.using([sos.assume(given) for given in theorem.statement.given if not given.is_equality])


# Each takes the result and the path of its file.
ANY_RESULT = {
    "repr": lambda result, _: repr(result),
    "notebook": lambda result, _: result._repr_mimebundle_()["text/latex"],
    "save": lambda result, path: result.save(path.with_name("again.json")),
    "check": lambda _, path: sos.check(path),
    "pickle": lambda result, _: pickle.loads(pickle.dumps(result)),
    "to_latex": lambda result, _: sos.to_latex(result),
    "to_lean": lambda result, _: sos.to_lean(result),
    "sosproofs check": lambda _, path: command("check", path),
    "sosproofs export": lambda _, path: command("export", path, "--to", "lean"),
}
# Each takes the theorem or the refutation.
ANY_ANSWER = {
    name: lambda answer, name=name: getattr(answer, name) for name in ("polynomial", "variables", "given")
}
ANY_ANSWER["plot_claim"] = lambda answer: drawn(plots.plot_claim(answer))
REFUTATION = {"point": lambda answer: answer.point, "value": lambda answer: answer.value}
THEOREM = {
    "outline": lambda theorem: theorem.outline(),
    "terms": lambda theorem: theorem.terms(),
    "multipliers": lambda theorem: theorem.multipliers(),
    "gram_matrices": lambda theorem: theorem.gram_matrices(),
    "plot_gram": lambda theorem: drawn(plots.plot_gram(theorem)),
    "plot_newton_polytope": lambda theorem: drawn(plots.plot_newton_polytope(theorem)),
    "sum": lambda theorem: repr(2 * theorem + sos.square(theorem.variables[0])),
    "product": lambda theorem: repr(theorem * theorem),
    "substitute": lambda theorem: theorem.substitute({theorem.names[0]: "t + 1"}),
    "restate": lambda theorem: theorem.restate(sos.at_least(theorem.graph + 1, 1)),
    "using": discharged,
}


def answered(name, options):
    if Path(name).is_file():
        return sos.check(name)
    if name == "small":
        return sos.prove(SMALL.replace("2*", "4*") if options.false else SMALL)
    family, _, size = name.partition(":")
    problem = instance(family, int(size or FAMILIES[family][1]), options.seed)
    if options.false and problem.call != "prove":
        claim = f"{problem.text} {'>= 10^9' if problem.call == 'lower_bound' else '<= -1'}"
        return sos.prove(claim, problem.given)
    return getattr(sos, problem.call)(problem.text, problem.given, problem.degree, timeout=150)


def _outcome(work, arguments):
    try:
        output = work(*arguments)
    except ValueError as error:
        return f"refused: {str(error).strip()[:120]}"
    if isinstance(output, str | list | dict | tuple):
        return f"{len(output):,} {'characters' if isinstance(output, str) else 'items'}"
    return "done"


def _report(pipe, seconds, work, arguments):
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    outcome, spent = harness.timed(_outcome, work, arguments)
    pipe.send((spent, round(harness.peak_megabytes()), outcome))


def measured(seconds, work, *arguments):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(
        target=_report, args=(sender, seconds, work, arguments)
    )
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return f"> {seconds}", "-", "stopped"
    finally:
        process.join()


def rows(name, options, folder):
    result, seconds = harness.timed(answered, name, options)
    yield name, "answer", seconds, round(harness.peak_megabytes()), result.status
    if result.status == "undecided":
        return
    path, answer = Path(folder, "proof.json"), getattr(result, "theorem", result)
    if Path(name).is_file():
        path.write_bytes(Path(name).read_bytes())
    else:
        result.save(path)
    # A collection in the copy would otherwise be charged for copying this process's memory.
    gc.freeze()
    own = ANY_ANSWER | (THEOREM if answer else REFUTATION if answer.status == "refuted" else {})
    for calls, arguments in (ANY_RESULT, (result, path)), (own, (answer,)):
        for call, work in calls.items():
            if not options.calls or call in options.calls:
                yield name, call, *measured(options.seconds, work, *arguments)


if __name__ == "__main__":
    parser = harness.command_line(__doc__)
    parser.add_argument("results", nargs="+", metavar="FAMILY[:SIZE]|FILE|small", help=", ".join(FAMILIES))
    parser.add_argument("--calls", nargs="+", choices=[*ANY_RESULT, *ANY_ANSWER, *THEOREM, *REFUTATION])
    parser.add_argument("--false", action="store_true", help="time refutations")
    parser.add_argument("--seconds", type=int, default=60, help="stop a call after this much CPU time")
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    # Imports are paid for once, and not by each call.
    warm = sos.prove(SMALL)
    (
        sos.to_latex(warm),
        sos.to_lean(warm),
        warm._repr_mimebundle_(),
        warm.terms(),
        drawn(plots.plot_gram(warm)),
    )
    with tempfile.TemporaryDirectory() as folder:
        table = (row for name in options.results for row in rows(name, options, folder))
        harness.print_table(["result", "call", "CPU seconds", "MB", "outcome"], table)
