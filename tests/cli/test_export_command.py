import json

import pytest
from render import samples

import sosproofs as sos
from sosproofs.cli import main


@pytest.fixture
def proof(tmp_path):
    samples.disc().save(tmp_path / "disc.json")
    return tmp_path / "disc.json"


@pytest.mark.parametrize(("language", "export"), [("lean", sos.to_lean), ("latex", sos.to_latex)])
def test_the_export_is_printed_or_written(language, export, proof, capsys):
    expected, output = export(sos.check(proof)), proof.with_name("out")
    assert main(["export", str(proof), "--to", language]) == 0
    assert capsys.readouterr().out == expected
    assert main(["export", str(proof), "--to", language, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["text"] == expected
    assert main(["export", str(proof), "--to", language, "-o", str(output)]) == 0
    assert output.read_text(encoding="utf-8") == expected


def test_an_invalid_proof_is_not_exported(proof, capsys):
    proof.write_text(proof.read_text().replace("x*y <= 1/2", "x*y <= 1/3"))
    assert main(["export", str(proof), "--to", "latex", "-o", str(proof.with_name("out"))]) == 2
    assert "not a valid proof file" in capsys.readouterr().err
    assert not proof.with_name("out").exists()


def test_the_proof_file_is_never_overwritten(proof):
    assert main(["export", str(proof), "--to", "lean", "-o", str(proof)]) == 2
    assert sos.check(proof)


def test_a_fragment_is_for_latex_only(proof, capsys):
    assert main(["export", str(proof), "--to", "latex", "--fragment"]) == 0
    assert capsys.readouterr().out == sos.to_latex(sos.check(proof), fragment=True)
    assert main(["export", str(proof), "--to", "lean", "--fragment"]) == 2
    assert "--to latex" in capsys.readouterr().err
