import io
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite, savemat, wavfile
from scipy.sparse import csc_array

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


RNG = np.random.default_rng(0)
DATA = RNG.laplace(size=(120, 4)).round(6)
FRAME = pd.DataFrame(DATA, columns=list("abcd"))
TICKS = np.arange(120)
PLAIN_COLUMNS = {
    "rounded clock": ("x", (TICKS / 360).round(2)),
    "jittered clock": ("x", TICKS + RNG.normal(0, 0.4, 120)),
    "clock with a gap": ("x", 1.7e9 + TICKS / 8 + 500 * (TICKS > 70)),
    "countdown": ("x", -TICKS),
    "named uneven clock": ("Time (s)", RNG.exponential(size=120).cumsum()),
    "clock of trials": ("t", TICKS % 30 / 10),
    "shuffled row numbers": ("x", RNG.permutation(120) + 1),
    "named id": ("patientID", RNG.choice(10**6, 120, replace=False)),
    "named label": ("class", RNG.integers(3, size=120)),
    "words": ("x", RNG.choice(["left arm", "right, 2 of 3"], 120)),
    "codes": ("x", [f"S{tick:03}" for tick in TICKS]),
    "dates": ("x", pd.date_range("2020-01-01", periods=120, freq="h")),
    "dates with points": ("x", pd.date_range("2020-01-01", periods=120).strftime("%d.%m.%Y")),
    "remarks on two lines": ("x", ["first\nsecond"] * 120),
    "booleans": ("x", TICKS % 7 == 0),
    "rare remarks": ("x", np.where(TICKS == 50, "moved", "")),
}
DOUBTFUL_COLUMNS = {
    "label": ("x", RNG.integers(3, size=120)),
    "rare label": ("x", 1 * (TICKS % 20 == 3)),
    "doses": ("x", RNG.choice([0.5, 2.5], 120)),
    "id": ("x", RNG.choice(10**6, 120, replace=False)),
    "sorted": ("x", np.sort(RNG.random(120))),
    "telling name": ("time", RNG.random(120)),
}


def with_column(name, values, place):
    frame = FRAME.copy()
    frame.insert(place, name, values)
    return frame


@pytest.mark.parametrize("place", [0, 2, 4])
@pytest.mark.parametrize("kind", PLAIN_COLUMNS)
def test_a_column_that_is_not_data_is_set_aside_and_reported(tmp_path, kind, place):
    name, values = PLAIN_COLUMNS[kind]
    file = read(tmp_path, with_column(name, values, place).to_csv(index=False))
    np.testing.assert_allclose(file.values, DATA)
    assert file.notes[-1].startswith(f"Column {place + 1} ") and f"{name!r} was left out" in file.notes[-1]


@pytest.mark.parametrize("kind", DOUBTFUL_COLUMNS)
def test_a_doubtful_column_stops_the_reading_until_it_is_settled(tmp_path, kind):
    name, values = DOUBTFUL_COLUMNS[kind]
    frame = with_column(name, values, 4)
    text = frame.to_csv(index=False)
    with pytest.raises(ValueError, match=rf"column 5 \('{name}'\).*--drop.*--columns"):
        read(tmp_path, text)
    np.testing.assert_allclose(read(tmp_path, text, drop=[name]).values, DATA)
    np.testing.assert_allclose(read(tmp_path, text, columns=["1-5"]).values, frame)


@pytest.mark.parametrize(
    "values",
    [
        (DATA * 1000).round(),
        RNG.poisson([0.1, 1, 5, 30], (120, 4)),
        DATA * (RNG.random((120, 4)) < [0.03, 0.1, 0.5, 1]),
        DATA * [0, 1, 1, 1],
        DATA.cumsum(axis=0),
        DATA + np.array([100, 200, 300, 400]),
        np.outer(TICKS, RNG.random(12)),
        np.sin(np.outer(TICKS, [0.02, 0.05, 0.3])),
    ],
    ids=["whole", "counts", "sparse", "constant", "walks", "levels", "rising spectra", "waves"],
)
def test_data_is_kept_whole(tmp_path, values):
    file = read(tmp_path, saved(np.savetxt, values))
    np.testing.assert_allclose(file.values, values)
    assert file.notes == ()


def test_numbers_with_units_are_no_label(tmp_path):
    with pytest.raises(ValueError, match=r"row 2, column 5 holds '0 mV'.*'x'"):
        read(tmp_path, with_column("x", [f"{tick} mV" for tick in TICKS], 4).to_csv(index=False))


@pytest.mark.parametrize("options", [{}, {"drop": ["x"]}, {"columns": ["2-5"]}])
@pytest.mark.parametrize("labels", [["run"] * 119 + ["Total"], [*TICKS[:118], "Mean", "SD"]])
def test_a_row_marked_as_a_summary_is_no_sample(tmp_path, labels, options):
    with pytest.raises(ValueError, match=r"row (121 is marked 'Total'|120 is marked 'Mean')"):
        read(tmp_path, with_column("x", labels, 0).to_csv(index=False), **options)


@pytest.mark.parametrize("options", [{}, {"drop": ["b"]}])
@pytest.mark.parametrize(("statistic", "name"), [("sum", "sum"), ("mean", "mean"), ("std", "deviation")])
def test_an_unmarked_summary_is_no_sample(tmp_path, statistic, name, options):
    text = pd.concat([FRAME, FRAME.agg([statistic, "max"])]).to_csv(index=False)
    with pytest.raises(ValueError, match=f"row 122 is the {name} of those above"):
        read(tmp_path, text, **options)


def test_samples_that_resemble_a_summary_are_kept(tmp_path):
    silent_ends = np.vstack([np.zeros(4), DATA, -DATA, np.zeros(4)])
    np.testing.assert_allclose(read(tmp_path, saved(np.savetxt, silent_ends)).values, silent_ends)
    rated = with_column("x", ["good", "average"] * 60, 0).to_csv(index=False)
    np.testing.assert_allclose(read(tmp_path, rated).values, DATA)


@pytest.mark.parametrize(
    "heading",
    [
        "logger,north,1234,table\na,b,c,d\nV,mV,mV,mV\n,,Min,Avg\n",
        "logger,north,model,serial,1234,table\na,b,c,d\n",
        "left,left,right,right\na,b,c,d\n",
        "a,b,c,d\ns,V,mV,K\n",
    ],
)
def test_the_names_are_found_among_several_header_lines(tmp_path, heading):
    assert read(tmp_path, heading + FRAME.to_csv(index=False, header=False)).names == tuple("abcd")


@pytest.mark.parametrize(
    "names", [[400, 402, 404, 406], [1650.2, 1648.3, 1646.1, 1640.9], [0.1, 0.2, 0.3, 0.4]]
)
@pytest.mark.parametrize("corner", [None, "", "sample"])
def test_a_header_of_wavelengths_names_the_columns(tmp_path, names, corner):
    text = FRAME.set_axis(names, axis=1).to_csv(index=corner is not None, index_label=corner)
    file = read(tmp_path, text)
    np.testing.assert_allclose(file.values, DATA)
    assert "start at row 2" in file.notes[0]
    np.testing.assert_allclose(read(tmp_path, text, columns=[f"{names[1]}-{names[3]}"]).values, DATA[:, 1:])


def test_a_doubtful_header_is_asked_about(tmp_path):
    text = FRAME.set_axis([3, 1, 4, 2], axis=1).to_csv(index=False)
    with pytest.raises(ValueError, match=r"row 1 .*--header"):
        read(tmp_path, text)
    assert [len(read(tmp_path, text, header=answer).values) for answer in (True, False)] == [120, 121]


def test_columns_are_chosen_in_order_and_the_rest_reported(tmp_path):
    text = FRAME.to_csv(index=False) + "1,oops,3,4\n"
    file = read(tmp_path, text, columns=["d", "1"])
    np.testing.assert_allclose(file.values[:-1], DATA[:, [3, 0]])
    assert file.notes[-1] == "Left out columns 2 ('b'), 3 ('c'), as asked."
    with pytest.raises(ValueError, match=r"no column 'e'.*4 \('d'\)"):
        read(tmp_path, text, drop=["e"])
    with pytest.raises(ValueError, match="no column of data is left"):
        read(tmp_path, text, drop=["a-d"])


def test_a_transposed_table_with_names_and_times(tmp_path):
    np.testing.assert_allclose(read(tmp_path, FRAME.T.to_csv(), transpose=True).values, DATA)


def test_very_long_rows(tmp_path):
    rows = np.tile(DATA.T, 50)
    text = saved(np.savetxt, rows, delimiter=",")
    np.testing.assert_allclose(read(tmp_path, text, transpose=True).values, rows.T)


def test_a_mapped_array_stays_mapped_without_its_clock(tmp_path):
    file = read(tmp_path, saved(np.save, np.column_stack([TICKS, DATA])), "y.npy")
    assert isinstance(file.values, np.memmap) and "Column 1" in file.notes[0]
    np.testing.assert_array_equal(file.values, DATA)


DATED = with_column(*PLAIN_COLUMNS["dates"], 0)
WRITERS = {
    "y.csv.gz": lambda path: DATED.to_csv(path, index=False),
    "y.parquet": DATED.to_parquet,
    "y.xlsx": lambda path: DATED.to_excel(path, startrow=2, startcol=1),
    "y.mat": lambda path: savemat(path, {"Y": DATA, "rate": 360}),
    "sparse.mat": lambda path: savemat(path, {"Y": csc_array(DATA)}),
    "Y.WAV": lambda path: wavfile.write(path, 8000, DATA),
    "y.mtx": lambda path: mmwrite(path, csc_array(DATA)),
    "dense.mtx": lambda path: mmwrite(path, DATA),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_suffix_chooses_the_format(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    np.testing.assert_allclose(read_samples(path).values, DATA)
    with pytest.raises(ValueError, match=f"{name}: cannot be read as"):
        read(tmp_path, path.read_bytes()[:30], name)


def test_other_sheets_and_variables_are_named(tmp_path):
    with pd.ExcelWriter(tmp_path / "y.xlsx") as workbook:
        FRAME.to_excel(workbook, sheet_name="first", index=False)
        (2 * FRAME).to_excel(workbook, sheet_name="second", index=False)
    savemat(tmp_path / "y.mat", {"first": DATA, "second": 2 * DATA})
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"first.*second.*--array"):
            read_samples(path)
        file = read_samples(path, array="second")
        np.testing.assert_allclose(file.values, 2 * DATA)
        assert "not 'first'" in file.notes[0]


@pytest.mark.parametrize(("name", "library"), [("y.parquet", "pyarrow"), ("y.xlsx", "openpyxl")])
def test_a_missing_library_is_named(tmp_path, monkeypatch, name, library):
    WRITERS[name](tmp_path / name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=f"pip install {library}"):
        read_samples(tmp_path / name)


def test_matrix_market_is_never_three_columns(tmp_path):
    text = "%%MatrixMarket matrix coordinate real general\n1000000 1000000 1\n1 1 0.5\n"
    with pytest.raises(ValueError, match=r"End its name in \.mtx"):
        read(tmp_path, text, "y.txt")
    with pytest.raises(ValueError, match=r"is past .* entries"):
        read(tmp_path, text, "y.mtx")


def test_comments_are_reported(tmp_path):
    assert "2 comment" in read(tmp_path, FORMS["comments"]).notes[0]


def test_empty_rows_among_the_samples_are_reported(tmp_path):
    file = read(tmp_path, "a,b,c\n\n" + ROWS.replace("\n", "\n,,\n", 1) + "\n")
    np.testing.assert_array_equal(file.values, TABLE)
    assert "Skipped 1 empty row(s) among the samples, the first at row 4." in file.notes


def test_measurements_that_are_mostly_one_mark_are_no_text_column(tmp_path):
    rows = [
        f"{first},{second if second > 0.5 else '<LOD'}\n"
        for first, second in DATA[:, :2] / DATA[:, :2].std(axis=0)
    ]
    assert len(rows) / 2 < sum("LOD" in row for row in rows) < len(rows) - 2
    with pytest.raises(ValueError, match=r"holds '<LOD'.*'lead'"):
        read(tmp_path, "zinc,lead\n" + "".join(rows))


def test_the_fields_of_a_matlab_struct_are_arrays(tmp_path):
    channels = np.array([("Fz",), ("Cz",)], dtype=[("label", object)])
    savemat(
        tmp_path / "y.mat", {"EEG": {"data": DATA, "rate": 360, "channels": channels, "by": {"name": "x"}}}
    )
    for name in (None, "EEG.data"):
        file = read_samples(tmp_path / "y.mat", array=name)
        np.testing.assert_array_equal(file.values, DATA)
        assert "Read 'EEG.data', and not 'EEG.rate', 'EEG.channels', 'EEG.by.name'." in file.notes


def test_pictures_are_read_as_a_viewer_shows_them(tmp_path):
    Image = pytest.importorskip("PIL.Image")
    colours = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)
    picture, deep = Image.fromarray(colours), 257 * colours[..., 0].astype(np.uint16)
    turned, holed, shown = Image.Exif(), picture.convert("RGBA"), colours.copy()
    turned[274], shown[1, 2] = 6, 255
    holed.putpixel((2, 1), (9, 9, 9, 0))
    for name, image, options, expected in [
        ("sideways.png", picture.transpose(Image.Transpose.ROTATE_90), {"exif": turned}, colours),
        ("holed.png", holed, {}, shown),
        ("grey.png", Image.fromarray(colours[..., 0]).convert("LA"), {}, colours[..., 0]),
        ("palette.gif", picture.quantize(), {}, colours),
        ("print.tif", picture.convert("CMYK"), {}, colours),
        ("deep.png", Image.fromarray(deep), {}, deep),
    ]:
        image.save(tmp_path / name, **options)
        np.testing.assert_array_equal(read_samples(tmp_path / name, pixels=True).values, expected, name)
