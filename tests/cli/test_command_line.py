import json
from pathlib import Path

import pytest

from sosproofs.cli import main

MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 >= 3x^2*y^2"


@pytest.mark.parametrize(
    ("arguments", "code", "status"),
    [
        (["x*y <= 1/2", "--given", "x^2 + y^2 <= 1"], 0, "proved"),
        (["-x^2<=0"], 0, "proved"),
        (["x>=-1", "--given", "-1<=x", "--given", "-y^2<=0"], 0, "proved"),
        (["x^2 >= x"], 1, "refuted"),
        ([MOTZKIN, "--degree", "6"], 1, "no-proof"),
        (["x^2 >"], 2, "error"),
        (["x^2 > 0"], 1, "refuted"),
        (["1/x < 0 or 1/x > 0", "--given", "x != 0"], 0, "proved"),
        (["x^2 > 0", "--degree", "2"], 2, "error"),
        (["(a+b+c+d+1)^1000000"], 2, "error"),
        ([MOTZKIN, "--timeout", "0"], 3, "undecided"),
    ],
)
def test_prove_exits_with_its_verdict_and_saves_only_evidence(arguments, code, status, tmp_path, capsys):
    output = tmp_path / "out.json"
    assert main(["prove", *arguments, "-o", str(output), "--json"]) == code
    assert json.loads(capsys.readouterr().out)["status"] == status
    assert output.exists() == (code < 2)
    if output.exists():
        assert main(["--json", "check", str(output)]) == 0
        assert json.loads(capsys.readouterr().out)["files"][0]["status"] == status


def test_prove_prints_the_squares(capsys):
    assert main(["prove", "x^2 + y^2 >= 2x*y"]) == 0
    assert "(x - y)^2" in capsys.readouterr().out


def test_a_syntax_error_shows_its_position(capsys):
    assert main(["prove", "x^2 + * y"]) == 2
    assert "position 7" in capsys.readouterr().err


def test_a_missing_folder_is_reported_before_the_search(tmp_path, capsys):
    assert main(["prove", "x^2", "-o", str(tmp_path / "absent" / "out.json")]) == 2
    assert "cannot save" in capsys.readouterr().err


def test_check_gives_one_line_to_each_file_of_a_folder(tmp_path, capsys):
    main(["prove", "x^2 + 1 >= 2x", "-o", str(tmp_path / "good.json")])
    text = (tmp_path / "good.json").read_text()
    (tmp_path / "cut.json").write_text(text[:50])
    (tmp_path / "newer.json").write_text(text.replace('"format": 1', '"format": 99'))
    (tmp_path / "tampered.json").write_text(text.replace("2*x", "3*x"))
    (tmp_path / "notes.txt").write_text("not a proof")
    capsys.readouterr()
    assert main(["check", str(tmp_path)]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert ["INVALID" in line for line in lines] == [True, False, True, True]


@pytest.mark.parametrize("name", ["", "absent.json"])
def test_checking_nothing_is_not_a_success(name, tmp_path):
    assert main(["check", str(tmp_path / name)]) == 2


def test_the_saved_proofs_check(capsys):
    folder = Path(__file__).parents[2] / "proofs"
    assert main(["check", str(folder), "--json"]) == 0
    verdicts = {
        Path(file["path"]).stem: file["status"] for file in json.loads(capsys.readouterr().out)["files"]
    }
    assert len(verdicts) == len(list(folder.glob("*.json")))
    assert {verdicts[name] for name in ("motzkin", "robinson", "choi-lam", "schur")} == {"proved"}
    assert verdicts["motzkin-not-sos"] == "no-proof"


def test_an_output_that_names_a_folder_is_refused(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["prove", "x^2 >= 0", "-o", f"{tmp_path}/missing/"])
    assert "names a folder" in capsys.readouterr().err and not list(tmp_path.iterdir())
