"""The manual and the notebooks run as they are written."""

import re
import shlex
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from sosproofs.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# A Python example, and what it prints if a block of output follows at once.
EXAMPLE = re.compile(r"^```python\n(.*?)^```\n(?:\n```output\n(.*?)^```)?", re.M | re.S)


def named(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@named([page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))])
def test_examples_run_and_print_what_is_shown(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code, shown in EXAMPLE.findall(path.read_text(encoding="utf-8")):
        exec(compile(code, path.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or printed == shown


def test_the_readmes_proof_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = re.findall(
        r"^sosproofs ((?:prove|check|export) .*)", PAGES[0].read_text(encoding="utf-8"), re.M
    )
    assert commands and [main(shlex.split(command, comments=True)) for command in commands] == [0] * len(
        commands
    )


@named(PAGES)
def test_links_lead_somewhere(path):
    targets = re.findall(
        r"\]\((?!https?:)([\w./-]+\.\w+|[\w./-]+/)(?:#[\w-]+)?\)", path.read_text(encoding="utf-8")
    )
    assert [target for target in targets if not (path.parent / target).exists()] == []


@named(NOTEBOOKS)
def test_notebooks_hold_their_outputs_and_run_again(path, tmp_path, monkeypatch):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    NotebookClient(
        notebook, timeout=300, kernel_name="python3", resources={"metadata": {"path": tmp_path}}
    ).execute()
