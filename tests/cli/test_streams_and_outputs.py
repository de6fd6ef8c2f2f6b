"""Every command, with streams that fail and with output paths that are not plain new files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.learning import make_planted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and names that are not UTF-8")

WRITERS = ["prove x^2>=0", "export proof.json --to lean", "learn y.npy --atoms 3", "demo"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(sos.__file__).parents[1]))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "format1" / "proof.json", tmp_path)
    np.save("y.npy", make_planted(3, 3, 2000, random_state=0).samples)
    return tmp_path


def shell(line, **options):
    command = ["sh", "-c", f'"$0" -m sosproofs {line}', sys.executable]
    return subprocess.run(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options})


@pytest.mark.parametrize("line", ["check proof.json --json", "--help"])
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-", ""], ids=["full", "closed", "broken pipe"])
def test_an_answer_that_cannot_be_printed_is_no_verdict(line, redirection):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        run = shell(f"{line} {redirection}", stdout=pipe)
    assert run.returncode == 2
    assert run.stderr.startswith(b"sosproofs: cannot write to standard output")
    assert run.stderr.count(b"\n") == 1


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
@pytest.mark.parametrize("line", ["check absent.json", "check --unknown"])
def test_standard_error_does_not_change_the_exit_code(line, redirection):
    run = shell(f"{line} {redirection}")
    assert (run.returncode, run.stdout) == (2, b"")


def test_a_warning_that_cannot_be_shown_does_not_stop_the_learner(monkeypatch):
    np.save("y.npy", np.random.default_rng(0).standard_normal((2000, 3)))
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", full)
        assert main(["learn", "y.npy", "--atoms", "2", "-o", "atoms.csv"]) == 0
        assert full.closed
    assert Path("atoms.csv").exists()


def test_a_crash_is_not_a_refutation(monkeypatch, capsys):
    monkeypatch.setattr("sosproofs.cli.check.run", lambda _: 1 / 0)
    assert main(["check", "proof.json", "--json"]) == 70
    output = capsys.readouterr()
    assert '"status": "error"' in output.out and "ZeroDivisionError" in output.err


@pytest.mark.parametrize("name", [b"caf\xe9.json", b"a: valid\nb.json"])
def test_any_file_name_gets_one_line_of_utf8(name, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    os.rename(b"proof.json", name)
    run = shell("check .")
    assert run.returncode == 0 and len(run.stdout.decode().splitlines()) == 1


@pytest.mark.parametrize("line", WRITERS[:3])
def test_an_output_name_need_not_be_utf8(line, capsys):
    assert main([*line.split(), "-o", os.fsdecode(b"caf\xe9")]) == 0
    assert os.path.getsize(b"caf\xe9") and r"caf\udce9" in capsys.readouterr().out


def test_standard_output_is_appended_to(folder):
    (folder / "log").write_bytes(b"earlier\n")
    assert shell("export proof.json --to latex -o /dev/stdout >>log").returncode == 0
    export = sos.to_latex(sos.check("proof.json"))
    assert (folder / "log").read_text(encoding="utf-8") == f"earlier\n{export}wrote /dev/stdout\n"


@pytest.mark.parametrize("line", WRITERS)
def test_every_command_appends_to_an_open_descriptor(line, folder):
    (folder / "log").write_bytes(b"earlier\n")
    with open("log", "ab") as log:
        assert main([*line.split(), "-o", f"/dev/fd/{log.fileno()}"]) == 0
        log.write(b"later")
    first, *middle, last = (folder / "log").read_bytes().splitlines()
    assert (first, last) == (b"earlier", b"later") and len(middle) >= 3


@pytest.mark.parametrize("line", WRITERS)
@pytest.mark.parametrize(
    ("output", "message"),
    [("out.XLSX", "end the name in"), ("absent/out", "folder that exists"), ("loop", "symbolic links")],
)
def test_a_bad_output_is_refused(line, output, message, folder, capsys):
    os.symlink("loop", "loop")
    before = set(folder.iterdir())
    assert main([*line.split(), "-o", output]) == 2
    assert message in capsys.readouterr().err and set(folder.iterdir()) == before


@pytest.mark.parametrize("line", WRITERS)
def test_a_read_only_output_is_refused_before_the_work(line, monkeypatch, capsys):
    # The superuser may write to any file, so the answer is given here.
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert main([*line.split(), "-o", "out"]) == 2
    assert "read-only" in capsys.readouterr().err


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("export proof.json --to lean -o", "proof.json"),
        ("learn y.npy -o", "y.npy"),
        ("learn y.npy -o atoms.csv --certificate", "y.npy"),
    ],
)
def test_an_input_is_known_by_any_name(line, source, link, capsys):
    link(source, "alias")
    assert main([*line.split(), "alias"]) == 2
    assert "named twice" in capsys.readouterr().err and os.path.samefile(source, "alias")


def test_an_undecided_claim_keeps_an_earlier_proof_and_says_so(capsys):
    assert main(["prove", "x^4 + 1 >= x", "--timeout", "0", "-o", "proof.json"]) == 3
    assert "still holds what it held" in capsys.readouterr().out and sos.check("proof.json")
