"""What the checker is made of, and what it does without."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import pytest

import sosproofs

PACKAGE = Path(sosproofs.__file__).parent
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
KERNEL = sorted((PACKAGE / "kernel").rglob("*.py"))
CHECKER = sorted((PACKAGE / "checker").rglob("*.py"))
FORBIDDEN = {"float", "complex", "round", "eval", "exec", "compile", "simplify", "sympify", "__debug__"}

CHECK_ALL = """
import json, sys
import sosproofs as sos
verdicts = []
for path in sys.argv[1:]:
    try:
        verdicts.append(sos.check(path).status)
    except sos.InvalidProof:
        verdicts.append("invalid")
print(json.dumps([__debug__, verdicts, list(sys.modules)]))
"""


def parts(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


@pytest.mark.parametrize("path", [*KERNEL, *CHECKER], ids=lambda path: path.stem)
def test_no_float_assert_or_eval(path):
    for node in parts(path):
        assert not isinstance(node, ast.Assert)
        assert not (isinstance(node, ast.Constant) and isinstance(node.value, float | complex))
        assert not (isinstance(node, ast.Name) and node.id in FORBIDDEN)


def test_the_kernel_imports_only_flint_and_exact_parts_of_the_standard_library():
    for node in (node for path in KERNEL for node in parts(path)):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= sys.stdlib_module_names - {
                "math",
                "random",
                "time",
            }
        elif isinstance(node, ast.ImportFrom) and node.module == "math":
            assert {alias.name for alias in node.names} <= {"comb", "isqrt", "lcm", "prod"}
        elif isinstance(node, ast.ImportFrom) and not node.module.startswith("sosproofs.kernel"):
            assert node.module.partition(".")[0] in {"flint", *sys.stdlib_module_names}


def test_checking_works_without_assertions_and_loads_no_solver(tmp_path):
    files = sorted(FIXTURES.glob("*.json"))
    for file in files:
        document = json.loads(file.read_text(encoding="utf-8").replace("1/31", "1/32"))
        if "given" in document:
            document["given"] = [] if document["kind"] == "proof" else ["0 >= 1"]
        (tmp_path / file.name).write_text(json.dumps(document))
    command = [sys.executable, "-O", "-c", CHECK_ALL, *files, *tmp_path.iterdir()]
    debug, verdicts, modules = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert not debug
    assert verdicts == ["refuted", "proved", "no-proof", "proved", "proved", *["invalid"] * 5]
    assert not {"picos", "cvxopt", "scs", "sklearn", "scipy", "matplotlib"} & set(modules)


@pytest.mark.parametrize("claim", ["x*y <= 1/2", "x·y ≤ 0.5"])
def test_the_command_checks_every_kind_of_file_without_sympy_or_numpy(claim, tmp_path):
    document = json.loads((FIXTURES / "proof.json").read_text(encoding="utf-8"))
    (tmp_path / "proof.json").write_text(json.dumps(document | {"claim": claim}))
    script = "import sys; from sosproofs.cli import main; print(main(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-c", script, "check", FIXTURES, tmp_path]
    *verdicts, last = subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()
    code, *modules = last.split()
    assert code == "0" and len(verdicts) == 6 and "valid: proved: x*y <= 1/2, given" in verdicts[-1]
    assert not {"sympy", "numpy", "sosproofs.results.base"} & set(modules)
    assert ("sosproofs.syntax.handwritten" in modules) == (not claim.isascii())


@pytest.mark.parametrize("version", [1, 2])
def test_the_code_of_format_2_is_loaded_for_its_files_alone(version):
    script = "import sys; from sosproofs.cli import main; print(main(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-O", "-c", script, "check", FIXTURES.with_name(f"format{version}")]
    code, *modules = (
        subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()[-1].split()
    )
    assert code == "0" and not {"sympy", "numpy", "sosproofs.exact.towers"} & set(modules)
    assert ("sosproofs.kernel.formulas" in modules) == (version == 2)
