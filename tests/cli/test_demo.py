import json

import picos

import sosproofs as sos
from sosproofs.cli import demo, main


def test_the_demo_shows_all_three_steps_and_leaves_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    calls, solve = [], picos.Problem.solve
    monkeypatch.setattr(picos.Problem, "solve", lambda *a, **k: calls.append(k["solver"]) or solve(*a, **k))
    demo._prove(None)
    assert set(calls) == {"cvxopt"}
    assert main(["demo"]) == 0
    text = capsys.readouterr().out
    assert ")^2" in text and text.count("proved") == 5 and "Lemma 7, upper half" in text
    assert "vacuous" not in text and "warning" not in text
    assert not list(tmp_path.iterdir())


def test_the_demo_as_json_with_its_proof_kept(tmp_path, capsys):
    assert main(["demo", "--json", "--seed", "5", "-o", str(tmp_path / "proof.json")]) == 0
    atoms = json.loads(capsys.readouterr().out)["recovery"]["atoms"]
    assert len(atoms) == 7
    assert all(0.7 < atom["guaranteed"] < 0.995 < atom["correlation"] for atom in atoms)
    assert sos.check(tmp_path / "proof.json")
