import json
from unittest.mock import Mock

import numpy as np
import pytest

import sosproofs
from sosproofs.cli import main
from sosproofs.learning import closeness, make_planted
from sosproofs.learning.convolutional_planted import planted_recording

PLANTED = make_planted(6, 9, 5000, dictionary="incoherent", random_state=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("y.npy", PLANTED.samples)
    return tmp_path


def learn(line):
    return main(["learn", *line.split()])


def atoms():
    return np.loadtxt("atoms.csv", delimiter=",", ndmin=2)


@pytest.mark.parametrize("options", ["", "--atoms 9 --method power", "--atoms 9 --method sos"])
def test_methods_write_the_atoms(options, capsys):
    assert learn(f"y.npy {options} -o atoms.csv") == 0
    assert closeness(PLANTED.atoms, atoms()) < 0.01
    assert "9 atoms" in capsys.readouterr().out


def test_the_literal_method_learns_a_basis():
    planted = make_planted(4, 4, 5000, random_state=0)
    np.savez("y.npz", samples=planted.samples, atoms=planted.atoms)
    assert learn("y.npz --array samples --atoms 4 --method sos-moments -o atoms.csv") == 0
    assert closeness(planted.atoms, atoms()) < 0.01


def test_a_spreadsheet_export_gives_the_same_atoms(folder, capsys):
    rows = "\n".join(";".join(f"{value:.12f}" for value in row) for row in PLANTED.samples)
    (folder / "y.csv").write_text("Run 3\n\na;b;c;d;e;f\n" + rows.replace(".", ","), encoding="utf-8-sig")
    assert learn("y.csv -o atoms.csv --json") == 0
    report, from_text = json.loads(capsys.readouterr().out), atoms()
    assert (report["samples_shape"], report["warnings"], len(report["quality"])) == ([5000, 6], [], 9)
    assert len(report["errors"]) == 9 and max(report["errors"]) < 0.03
    learn("y.npy -o atoms.csv")
    assert closeness(from_text, atoms()) < 1e-8


def test_warnings_reach_standard_error(capsys):
    assert learn("y.npy --atoms 8 -o atoms.csv") == 0
    assert "the samples show 9, not 8" in capsys.readouterr().err


def test_a_certificate_is_saved_and_checks(capsys):
    planted = make_planted(
        4, 4, 50_000, dictionary="orthonormal", density=0.02, normalize=True, random_state=0
    )
    np.save("y.npy", planted.samples)
    assert learn("y.npy --phi 0.02 --certificate proof.json -o atoms.csv") == 0
    guarantee = sosproofs.check("proof.json")
    assert closeness(planted.atoms, atoms()) <= guarantee.epsilon < 0.1
    assert str(guarantee) in capsys.readouterr().out


def test_atoms_are_written_without_a_certificate(folder, capsys):
    assert learn("y.npy --atoms 7 --certify --certificate proof.json -o atoms.csv --json") == 3
    assert json.loads(capsys.readouterr().out)["certificate"]["reason"]
    assert atoms().shape == (7, 6)
    assert not (folder / "proof.json").exists()


@pytest.mark.parametrize("shape", [(-1,), (-1, 1), (1, -1), (2, -1)])
def test_recordings_give_filters(shape):
    rng = np.random.default_rng(0)
    taps = np.array([[1.0, -2.0, 0.5, 1.5, -1.0, 0.7]])
    recording = np.convolve(rng.exponential(size=8000) * (rng.random(8000) < 0.05), taps[0], "same")
    np.save("y.npy", recording.reshape(shape))
    assert learn("y.npy --atoms 1 --filter-length 6 -o atoms.csv") == 0
    assert closeness(taps, atoms()) < 0.01


@pytest.mark.parametrize("name", ["y.png", "y.npy"])
def test_filters_of_a_colour_image(name, capsys):
    image, filters = planted_recording((48, 40), (3, 2), 1, channels=3, density=0.03, random_state=0)
    pixels = np.moveaxis(128 + 127 * image / np.abs(image).max(), 0, -1).astype(np.uint8)
    np.save("y.npy", pixels)
    pytest.importorskip("PIL.Image").fromarray(pixels).save("y.png")
    assert learn(f"{name} --atoms 1 --filter-length 3x2 -o atoms.csv") == 0
    assert closeness(np.moveaxis(filters, 1, -1).reshape(1, -1), atoms()) < 0.01
    assert "shape (3, 2, 3)" in capsys.readouterr().out
    assert learn(f"{name} --atoms 1 --filter-length 50x2 -o atoms.csv") == 2
    assert "48×40 pixels, too small" in capsys.readouterr().err


def test_columns_as_channels():
    recording, filters = planted_recording(3000, 5, 1, channels=2, random_state=0)
    np.savetxt("y.csv", recording.T, delimiter=",")
    assert learn("y.csv --atoms 1 --filter-length 5 --channels -o atoms.csv") == 0
    assert closeness(filters.mT.reshape(1, -1), atoms()) < 0.01


def test_circular_signals_by_alternating_updates():
    rng = np.random.default_rng(0)
    taps = rng.standard_normal((1, 12))
    shifts = np.array([np.roll(taps[0], shift) for shift in range(12)])
    np.save("y.npy", (rng.random((3000, 12)) < 0.1) @ shifts)
    assert learn("y.npy --atoms 1 --circular --method als -o atoms.csv") == 0
    assert closeness(shifts, [np.roll(atoms()[0], shift) for shift in range(12)]) < 0.01


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.csv -o atoms.csv", "absent.csv"),
        ("holes.csv -o atoms.csv", "row 2, column 2"),
        ("holes.npy -o atoms.csv", "NaN at row 1, column 0"),
        ("line.npy -o atoms.csv", "--filter-length"),
        ("y.npy --atoms 16 -o atoms.csv", "at most 15 atoms"),
        ("y.npy --atoms 0 -o atoms.csv", "at least 1"),
        ("y.npy --method als -o atoms.csv", "--filter-length"),
        ("y.npy --channels -o atoms.csv", "--filter-length"),
        ("y.npy --circular -o atoms.csv", "--atoms"),
        ("y.npy --phi 0.02 -o atoms.csv", "--certify"),
        ("y.npy -o ./y.npy", "named twice"),
        ("y.npy -o nowhere/atoms.csv", "folder that exists"),
    ],
)
def test_bad_input_changes_no_file(folder, capsys, line, message):
    (folder / "atoms.csv").write_text("earlier atoms")
    (folder / "holes.csv").write_text("1.0,2.0\n3.0,NaN\n")
    np.save("holes.npy", [[1, 2], [np.nan, 4]])
    np.save("line.npy", np.arange(9.0))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert learn(line) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("atoms.npy", np.load),
        ("ATOMS.NPY", np.load),
        ("atoms.npz", lambda path: np.load(path)["atoms"]),
        ("atoms.tsv", lambda path: np.loadtxt(path, delimiter="\t")),
        ("atoms.json", lambda path: json.loads(path.read_text())),
        ("atoms.txt", lambda path: np.loadtxt(path, delimiter=",")),
    ],
)
def test_the_name_chooses_the_format(folder, name, load):
    assert learn(f"y.npy --atoms 9 -o {name}") == 0
    assert closeness(PLANTED.atoms, load(folder / name)) < 0.01


@pytest.fixture
def earlier(folder):
    paths = [folder / "atoms.csv", folder / "proof.json"]
    for path in paths:
        path.write_text("earlier")
    return paths


def test_an_earlier_certificate_does_not_outlive_its_atoms(earlier, capsys):
    assert learn("y.npy --atoms 7 --certificate proof.json -o atoms.csv") == 3
    assert atoms().shape == (7, 6) and not earlier[1].exists()
    assert "Removed the earlier proof.json" in capsys.readouterr().out


def test_nor_does_it_when_the_new_one_cannot_be_saved(earlier, monkeypatch):
    guarantee = Mock(**{"save.side_effect": OSError("No space left on device")})
    monkeypatch.setattr(sosproofs, "certify_recovery", Mock(return_value=guarantee))
    assert learn("y.npy --atoms 9 --certificate proof.json -o atoms.csv") == 2
    assert atoms().shape == (9, 6) and not earlier[1].exists()


@pytest.mark.parametrize(("failure", "code"), [(KeyboardInterrupt, 130), (ValueError, 2)])
def test_a_certification_that_stops_keeps_both_earlier_files(earlier, monkeypatch, failure, code):
    monkeypatch.setattr(sosproofs, "certify_recovery", Mock(side_effect=failure))
    assert learn("y.npy --atoms 9 --certificate proof.json -o atoms.csv") == code
    assert [path.read_text() for path in earlier] == ["earlier", "earlier"]


@pytest.mark.parametrize("options", ["--drop 7", "--columns 1-3 --columns 4,5,6"])
def test_a_doubtful_column_is_settled_by_an_option(options, capsys):
    np.savetxt("y.csv", np.column_stack([PLANTED.samples, np.arange(5000) % 3]), delimiter=",")
    assert learn("y.csv --atoms 9 -o atoms.csv") == 2
    assert "column 7 takes only 3 values" in capsys.readouterr().err
    assert learn(f"y.csv {options} --atoms 9 -o atoms.csv") == 0
    assert "Left out column 7" in capsys.readouterr().out
    assert closeness(PLANTED.atoms, atoms()) < 0.01


def test_samples_in_columns():
    np.save("y.npy", PLANTED.samples.T)
    assert learn("y.npy --transpose --atoms 9 -o atoms.csv") == 0
    assert closeness(PLANTED.atoms, atoms()) < 0.01


def test_an_artefact_is_reported(capsys):
    recording, _ = planted_recording(6000, 8, 1, random_state=0)
    recording[3004] = 1e4
    np.save("y.npy", recording)
    assert learn("y.npy --atoms 1 --filter-length 8 -o atoms.csv") == 0
    assert "artefact: samples 2992 to 3015" in capsys.readouterr().out
