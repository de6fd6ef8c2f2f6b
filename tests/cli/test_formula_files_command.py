import io
import json

import pytest

import sosproofs as sos
from sosproofs.cli import formula_files, main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("x·y\n + z ≤ 3/2\n".encode())))
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_claim_and_hypotheses_come_from_standard_input_and_a_file(folder, capsys, encoding):
    (folder / "given.txt").write_bytes("x² + y² <= 1\r\n\r\n-z >= -1\r\n".encode(encoding))
    assert main(["prove", "-", "--given", "@given.txt", "--given", "z >= 0", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["claim"] == "x*y + z <= 3/2" and answer["given"] == ["x^2 + y^2 <= 1", "-z >= -1", "z >= 0"]


@pytest.mark.parametrize(
    ("contents", "arguments", "complaint"),
    [
        (b"x^2\n+ y^2 <= 1", ["x <= 1", "--given", "@f"], "line 1 of @f may be part"),
        (b"0 <= x\n + y <= 1", ["x <= 1", "--given", "@f"], "line 2 of @f may be part"),
        (b"0 <= x\n - y <= 1", ["x <= 1", "--given", "@f"], "line 2 of @f may be part"),
        (b"x >= 0\ny >= 0", ["@f"], "new line"),
        (b" \n", ["x <= 1", "--given", "@f"], "f is empty"),
        (b"x \xb2", ["@f"], "not text"),
        (b"", ["@missing"], "missing"),
        (b"", ["-", "--given", "-"], "only once"),
        (b"x^2 >= 0", ["@f", "-o", "f"], "would destroy"),
    ],
)
def test_what_could_be_misread_is_refused(folder, capsys, contents, arguments, complaint):
    (folder / "f").write_bytes(contents)
    assert main(["prove", *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_an_overlong_file_is_refused_and_never_cut_short(folder, monkeypatch):
    monkeypatch.setattr(formula_files, "MAX_CHARACTERS", 10)
    monkeypatch.setattr("sosproofs.checker.grammar.MAX_CHARACTERS", 10)
    (folder / "f").write_text("x >= 0\n" * 20)
    with pytest.raises(sos.TooLarge, match="limit of 10 characters"):
        formula_files.read_formulas("x", ["@f"])
