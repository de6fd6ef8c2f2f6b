import io

import numpy as np
import pandas as pd
import pytest

from sosproofs.learning.sample_files import read_samples

TABLE = np.array([[0.5, -1.25, 3.0], [1234.5, 0.0, -0.001], [-2.0, 7.75, 1e-7]])
ROWS = "0.5,-1.25,3\n1234.5,0,-0.001\n-2,7.75,1e-07\n"
EUROPEAN = ROWS.replace(",", ";").replace(".", ",")


def read(tmp_path, content, name="samples.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_samples(path, **options)


def saved(write, *arrays, **options):
    stream = io.BytesIO()
    write(stream, *arrays, **options)
    return stream.getvalue()


FORMS = {
    "plain": ROWS,
    "header": "a,b,c\n" + ROWS,
    "title and header": "Run 12, day 3\n\na,b,c\n" + ROWS,
    "padded title": "Measurements,,\n,,\n" + ROWS + ",,\n",
    "byte order mark": "\ufeff" + ROWS,
    "windows": ROWS.replace("\n", "\r\n\r\n"),
    "tabs": "first value\tb\tc\n" + ROWS.replace(",", "\t"),
    "spaces after commas": ROWS.replace(",", ", "),
    "aligned": "  " + ROWS.replace(",", "   "),
    "semicolons": ROWS.replace(",", ";"),
    "decimal commas": "sep=;\na;b;c\n" + EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "quoted decimal commas": "".join(f'"{row}"\n'.replace(";", '","') for row in EUROPEAN.split()),
    "grouped thousands": ROWS.replace("1234.5", '"1,234.5"'),
    "thousands by points": EUROPEAN.replace("1234", "1.234"),
    "trailing commas": ROWS.replace("\n", ",\n"),
    "empty first column": "".join(f",{row}\n" for row in ROWS.split()),
    "typographic minus": ROWS.replace("-", "−"),
    "comments": "# made today\n" + ROWS.replace("\n", "\n# a remark\n", 1),
    "utf-16": ("a\tb\tc\n" + ROWS.replace(",", "\t")).encode("utf-16"),
    "latin-1 header": ("µV;°C;é\n" + EUROPEAN).encode("latin-1"),
    "savetxt": saved(np.savetxt, TABLE, header="a b c"),
    "pandas": pd.DataFrame(TABLE).to_csv(),
    "pandas without index": pd.DataFrame(TABLE).to_csv(index=False),
    "labelled rows": pd.DataFrame(TABLE, index=list("xyz"), columns=list("abc")).to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_same_numbers(tmp_path, form):
    np.testing.assert_allclose(read(tmp_path, FORMS[form]).values, TABLE, rtol=1e-14)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "1,NaN,2\n", "row 4, column 2 holds 'NaN'"),
        ("a,b,c\n\n" + ROWS + "1,2,oops\n", "row 6, column 3 holds 'oops'"),
        ("1,oops,2\n" + ROWS, "row 1, column 2 holds 'oops'"),
        (ROWS + "#DIV/0!,1,2\n", "row 4, column 1 holds '#DIV/0!'"),
        (ROWS + "1,,2\n", "row 4, column 2 is empty"),
        (ROWS + "1,2\n" + ROWS, "row 4, column 3 is missing"),
        (ROWS + "1,2,3,4\n" + ROWS, "row 4, column 4 is one too many"),
        (ROWS * 300 + "1,2,1e999\n", "row 901, column 3 holds '1e999'"),
        (EUROPEAN + "1.5;2;3\n", "row 4, column 1 holds '1.5'.*decimal mark"),
        ('mV\n0.5\n""\n0.25\n', "row 3, column 1 is empty"),
        ("mV\nn/a\n0.25\n", "row 2, column 1 holds 'n/a'"),
        ("", "no samples"),
        ("a,b,c\n", "no numbers"),
        (b"PK\x03\x04 a workbook", "Save the samples as CSV"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_faults_are_located(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "with_point", "with_comma"),
    [
        ("1,5\n2,25\n", [[1, 5], [2, 25]], [[1.5], [2.25]]),
        ("1,250\t7\n3\t12,500\n", [[1250, 7], [3, 12500]], [[1.25, 7], [3, 12.5]]),
    ],
)
def test_ambiguous_commas_are_not_guessed(tmp_path, content, with_point, with_comma):
    with pytest.raises(ValueError, match=r"row 1 .*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=".").values.tolist() == with_point
    assert read(tmp_path, content, decimal=",").values.tolist() == with_comma


def test_context_settles_a_lone_comma(tmp_path):
    assert read(tmp_path, "1,5\n-0,25\n").values.tolist() == [[1.5], [-0.25]]
    assert read(tmp_path, "a,b\n1,5\n2,25\n").values.tolist() == [[1, 5], [2, 25]]


def test_a_clock_is_left_out_and_reported(tmp_path):
    signal = np.random.default_rng(0).standard_normal(50)
    frame = pd.DataFrame({"time": np.arange(50) / 360, "mV": signal})
    file = read(tmp_path, frame.round({"time": 5}).to_csv(index=False))
    np.testing.assert_allclose(file.values, signal[:, None], rtol=1e-12)
    assert "Column 1 rises evenly" in file.notes[-1]


def test_npy_is_mapped_and_npz_members_are_named(tmp_path):
    assert isinstance(read(tmp_path, saved(np.save, TABLE), "y.npy").values, np.memmap)
    np.testing.assert_array_equal(read(tmp_path, saved(np.savez, TABLE), "y.npz").values, TABLE)
    both = saved(np.savez_compressed, samples=TABLE, atoms=np.eye(3))
    with pytest.raises(ValueError, match=r"samples.*atoms.*--array"):
        read(tmp_path, both, "both.npz")
    np.testing.assert_array_equal(read(tmp_path, both, "both.npz", array="samples").values, TABLE)


@pytest.mark.parametrize(
    "content",
    [
        saved(np.save, TABLE)[:-8],
        saved(np.savez, TABLE)[:-30],
        saved(np.save, np.array([{"pickled": 1}])),
        saved(np.save, TABLE * 1j),
        saved(np.save, np.zeros((2, 2, 2))),
        ROWS,
        b"",
    ],
    ids=["cut npy", "cut npz", "objects", "complex", "3-D", "text", "empty"],
)
def test_unusable_numpy_files_are_refused_by_name(tmp_path, content):
    with pytest.raises(ValueError, match=r"broken\.npy: "):
        read(tmp_path, content, "broken.npy")
