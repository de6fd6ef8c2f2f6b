"""Short, seeded runs of what benchmarks/fuzz.py and benchmarks/mutate.py do at length."""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from kernel.fuzzing import TARGETS


@pytest.mark.parametrize(
    ("target", "runs"),
    [
        ("text", 3000),
        ("smtlib", 1000),
        ("file", 1000),
        ("format2", 500),
        ("all-sizes-text", 400),
        ("all-sizes-file", 400),
    ],
)
def test_varied_input_is_accepted_soundly_or_refused_cleanly(target, runs, tmp_path):
    seeds, attempt, mutate = TARGETS[target]
    corpus, rng = list(seeds), random.Random(0)
    for seed in range(runs):
        data = mutate(rng.choice(corpus), seed)
        if attempt(data, tmp_path):
            corpus.append(data)
    assert runs // 50 < len(corpus) < runs * 9 // 10


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each mutant runs in a forked process")
def test_a_sample_of_kernel_mutants_is_killed():
    script = Path(__file__).parents[2] / "benchmarks" / "mutate.py"
    command = [sys.executable, script, "rules", "--sample", "4", "--seed", "0"]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0 and "4 mutants" in run.stdout, run.stdout + run.stderr
