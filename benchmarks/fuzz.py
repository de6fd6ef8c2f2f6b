"""Fuzz the reader of text, SMT-LIB or proof files with atheris, under caps on time and memory.

    python benchmarks/fuzz.py text --seconds 120
    python benchmarks/fuzz.py smtlib --seconds 120
    python benchmarks/fuzz.py file --seconds 120
    python benchmarks/fuzz.py format2 --seconds 120
    python benchmarks/fuzz.py all-sizes-text --seconds 120
    python benchmarks/fuzz.py all-sizes-file --seconds 120

A failing input is kept in the folder that is printed. The properties are in tests/kernel/fuzzing.py.
"""

import sys
import tempfile
from pathlib import Path

import atheris
import harness

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SECONDS_AN_INPUT = 10  # instrumented code runs several times slower
MEGABYTES = 1024
MAX_BYTES = {
    "text": 200,
    "smtlib": 400,
    "file": 4096,
    "format2": 4096,
    "all-sizes-text": 200,
    "all-sizes-file": 8192,
}


def main():
    parser = harness.command_line(__doc__)
    parser.add_argument("target", choices=MAX_BYTES)
    parser.add_argument("--seconds", type=int, default=120)
    arguments = parser.parse_args()

    import sympy  # noqa: F401  (loaded first, so that it is not instrumented)

    with atheris.instrument_imports(include=["sosproofs"]):
        from kernel import fuzzing

        import sosproofs.results.guarantee  # noqa: F401

    folder = Path(tempfile.mkdtemp(prefix="sosproofs-fuzz-"))
    corpus = folder / "corpus"
    corpus.mkdir()
    seeds, attempt, mutate = fuzzing.TARGETS[arguments.target]
    for index, seed in enumerate(seeds):
        (corpus / str(index)).write_bytes(seed)
    print(f"seed {arguments.seed}, findings go to {folder}", flush=True)

    def mutator(data, size, seed):
        """Half of the changes know the syntax, without which few inputs get past the first error."""
        return mutate(data, seed)[:size] if seed % 2 else atheris.Mutate(data, size)

    options = {
        "seed": arguments.seed,
        "max_total_time": arguments.seconds,
        "timeout": SECONDS_AN_INPUT,
        "rss_limit_mb": MEGABYTES,
        "max_len": MAX_BYTES[arguments.target],
        "artifact_prefix": f"{folder}/",
        "print_final_stats": 1,
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    atheris.Setup(
        [sys.argv[0], str(corpus), *flags], lambda data: attempt(data, folder), custom_mutator=mutator
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
