"""Tables as data libraries store them, and the columns that only pass through."""

import csv
import datetime as dt
import io
import subprocess
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import python_calamine
import xlsxwriter
from pyarrow import parquet

import netpoly
from netpoly import InputError
from netpoly.rows import writing_table
from tests.rows.models import clinic, decoded
from tests.rows.test_sources import COLUMNS, MEANING
from tests.support import run


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst", "zip"])
def test_compressed_csv(tmp_path, suffix):
    path, frame = tmp_path / f"t.csv.{suffix}", pd.DataFrame(COLUMNS)
    if suffix == "zst":
        path.write_bytes(pa.compress(frame.to_csv().encode(), "zstd", asbytes=True))
    else:
        frame.to_csv(path)
    assert decoded(path) == decoded(tmp_path) == MEANING
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cannot read the file"):
        decoded(path)


def test_archives(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("t.parquet", pd.DataFrame(COLUMNS).to_parquet())
        archive.writestr("__MACOSX/._t.parquet", "")
    assert decoded(tmp_path / "t.zip") == MEANING
    with zipfile.ZipFile(tmp_path / "t.zip", "a") as archive:
        archive.writestr("more.csv", "Flu\nno\n")
    with pytest.raises(InputError, match="one file, not 2"):
        decoded(tmp_path / "t.zip")
    with pytest.raises(InputError, match=r"use \.gz"), writing_table(tmp_path / "t.csv.xz", ["a"]):
        pass


@pytest.mark.parametrize(
    "write",
    [
        lambda path: pd.DataFrame(COLUMNS).to_feather(path, chunksize=2),
        lambda path: pd.DataFrame(COLUMNS).astype("category").to_feather(path),
        pl.DataFrame(COLUMNS).write_ipc,
        pl.DataFrame(COLUMNS).cast({"Flu": pl.Categorical}).write_ipc_stream,
    ],
)
@pytest.mark.parametrize("name", ["t.feather", "t.arrow", "t"])
def test_feather_and_arrow(tmp_path, write, name):
    path = tmp_path / name
    write(path)
    assert decoded(path) == MEANING
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="cannot read the file"):
        decoded(path)


def forms_of(frame, folder):
    frame.to_feather(folder / "t.feather")
    frame.to_parquet(folder / "t.parquet")
    return frame, dict(frame), pa.table(frame), folder / "t.feather", folder / "t.parquet"


@pytest.mark.parametrize("right", [True, False])
@pytest.mark.parametrize("cuts", [[0, 18, 65], [-np.inf, 0.1, 65]])
def test_intervals(tmp_path, cuts, right):
    cut = pd.cut([30, 0.05, np.nan], cuts, right=right)
    states = tuple(map(str, cut.categories))
    plain = pd.DataFrame({"Age": cut.categories[::-1]})
    for rows in forms_of(plain, tmp_path):
        assert decoded(rows, {"Age": states}) == [{"Age": states[1]}, {"Age": states[0]}]
    frame = pd.DataFrame({"Age": cut})
    for rows in (frame, dict(frame), pa.table(frame)):
        assert decoded(rows, {"Age": states}) == [{"Age": states[1]}, {"Age": states[0]}, {}]


def test_intervals_where_pandas_has_not_registered_them(tmp_path):
    ends = pa.array([{"left": 0, "right": 18}, None])
    notes = {"ARROW:extension:name": "pandas.interval"}
    notes["ARROW:extension:metadata"] = '{"subtype": "int64", "closed": "left"}'
    table = pa.table([ends], pa.schema([pa.field("Age", ends.type, metadata=notes)]))
    assert decoded(table, {"Age": ("(0, 18]", "[0.0,18.0)")}) == [{"Age": "[0.0,18.0)"}, {}]


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]", "category"])
def test_single_precision(tmp_path, dtype):
    frame = pd.DataFrame({"Size": np.float32([0.1, 0.4, np.nan])}).astype(dtype)
    polars = pl.from_pandas(frame.astype("float32"))
    for rows in (*forms_of(frame, tmp_path), polars, polars.to_dict()):
        assert decoded(rows, {"Size": ("0.1", "0.4")}) == [{"Size": "0.1"}, {"Size": "0.4"}, {}]


@pytest.mark.parametrize(
    "rows",
    [
        '",no,mild\n",yes,high\n',
        '"Old Mill,no,mild\nsouth,,\n12",yes,high\n',
        'x,",mild\ny,",high\n',
    ],
)
@pytest.mark.parametrize("before", [1, 9000])
def test_stray_quotes_that_swallow_rows(tmp_path, rows, before):
    (tmp_path / "t.csv").write_text("site,Flu,Fever\n" + "north,no,none\n" * before + rows)
    with pytest.raises(InputError, match=rf"t\.csv:{before + 2}: a stray quote"):
        decoded(tmp_path / "t.csv")


def test_a_cell_may_still_span_lines(tmp_path):
    (tmp_path / "t.csv").write_text('note,Flu,Fever\n"a, b, c\nd",no,mild\n"""",yes,high\n')
    assert [row["Flu"] for row in decoded(tmp_path / "t.csv")] == ["no", "yes"]


OTHERS = {
    "id": [1, 2**62 + 1],
    "price": [1.5, 2.0],
    "small": pa.array([0.1, None], pa.float32()),
    "paid": [True, None],
    "when": [dt.datetime(2020, 1, 2, 3, 4), dt.datetime(1850, 1, 1)],
    "day": [dt.date(2020, 1, 2), None],
    "blob": [b"\xff\x01", b"a"],
    "tags": [["é"], []],
    "cost": [Decimal("1.10"), None],
    "code": ["007", "=A1"],
    "log_probability": [-np.inf, -1.0],
}


@pytest.fixture
def fill(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clinic().save("m.bif")
    parquet.write_table(pa.table({**OTHERS, "Fever": ["high", None]}), "in.parquet")

    def filled(data, output):
        result = run("mpe", "m.bif", "--data", data, "-o", output, "-q", "Flu")
        assert result.exit_code == 0, result.stderr
        return tmp_path / output

    return filled


def sheet_of(path):
    rows = (
        python_calamine.load_workbook(path)
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def test_other_columns_keep_their_types_in_parquet(fill):
    written = parquet.read_table(fill("in.parquet", "out.parquet"))
    assert written.select(list(OTHERS)) == pa.table(OTHERS)
    assert written["Flu"].to_pylist() == ["yes", "no"]


@pytest.mark.parametrize("data", ["frame.parquet", "frame.feather"])
def test_pandas_gets_its_own_types_and_index_back(fill, data):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None]),
            "size": pd.Categorical(["S", "L"], ["S", "M", "L"], ordered=True),
            "band": pd.interval_range(0, 2),
            "month": pd.period_range("2020-01", periods=2, freq="M"),
            "at": pd.to_datetime([1, 2], utc=True),
        },
        pd.Index(["b", "a"], name="who"),
    )
    getattr(frame.assign(Fever="high"), f"to_{data[6:]}")(data)
    pd.testing.assert_frame_equal(pd.read_parquet(fill(data, "out.parquet"))[list(frame)], frame)
    first = pd.read_csv(fill(data, "out.csv")).iloc[0]
    assert first[["band", "month", "who"]].tolist() == ["(0, 1]", "2020-01", "b"]


def test_other_columns_lose_nothing_as_text(fill):
    text = fill("in.parquet", "out.csv").read_text(encoding="utf-8")
    _, first, second = (row[: len(OTHERS)] for row in csv.reader(io.StringIO(text)))
    assert first[:7] == ["1", "1.5", "0.1", "True", "2020-01-02 03:04:00", "2020-01-02", "0xff01"]
    assert first[7:] == ['["é"]', "1.10", "007", "-inf"]
    assert second[:4] + second[-2:] == [str(2**62 + 1), "2.0", "", "", "'=A1", "-1.0"]


def test_other_columns_keep_their_types_in_a_workbook(fill):
    cells = sheet_of(fill("in.parquet", "out.xlsx"))
    assert cells["id"] == [1, str(2**62 + 1)]
    assert cells["paid"][0] is True
    assert cells["when"] == [OTHERS["when"][0], "1850-01-01 00:00:00"]
    assert [cells[name][0] for name in ("day", "cost", "code")] == [OTHERS["day"][0], 1.1, "007"]


def test_a_sheets_own_types(fill):
    columns = {"n": [1, 2], "mixed": [1.5, "01"], "when": [dt.date(2020, 1, 1), OTHERS["when"][0]]}
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        sheet = book.add_worksheet()
        for index, (name, cells) in enumerate({**columns, "Fever": ["high", "mild"]}.items()):
            sheet.write_column(0, index + 1, [name, *cells])
    assert list(sheet_of(fill("in.xlsx", "out.xlsx")).items())[:3] == list(columns.items())
    types = parquet.read_schema(fill("in.xlsx", "out.parquet")).types
    assert types[:3] == [pa.int64(), pa.string(), pa.timestamp("us")]


def test_unnamed_and_repeated_columns_and_keys_are_kept(fill, tmp_path):
    (tmp_path / "in" / "site=a").mkdir(parents=True)
    (tmp_path / "in" / "site=a" / "t.csv").write_text(",note,Fever,note,\n07,x,high,,\n")
    written = parquet.read_table(fill("in", "out.parquet")).select(range(4))
    assert written.to_pylist() == [{"": "07", "note": "x", "note.1": None, "site": "a"}]
    assert set(written.schema.types) == {pa.string()}


def test_partitions_may_differ_in_type_only_where_no_value_changes(fill, tmp_path):
    (tmp_path / "in").mkdir()
    for name, cell in [("a", 1), ("b", 2.0), ("c", None)]:
        parquet.write_table(pa.table({"n": [cell], "Fever": ["high"]}), f"in/{name}.parquet")
    assert parquet.read_table(fill("in", "out.parquet"))["n"].to_pylist() == [1, 2, None]
    for text, message in [("n,Fever\n07,high\n", "'n' is int64"), ("n,m,Fever\n1,2,high\n", "'m'")]:
        (tmp_path / "in" / "d.csv").write_text(text)
        result = run("mpe", "m.bif", "--data", "in", "-o", "out.parquet")
        assert (result.exit_code, message in result.stderr) == (2, True)


FULL_DISK = """
import resource, sys, tempfile
import numpy as np, xlsxwriter
import netpoly
from netpoly import InputError
from netpoly.rows import writing_table
tempfile.tempdir = "."
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for rows in (1, 100, 5000):
    try:
        with writing_table("t.xlsx", ["p"]) as write:
            write([np.ones(rows)])
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_workbook_on_a_full_disk(tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", "-c", FULL_DISK], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.stdout.count("t.xlsx: cannot write the file"), done.stderr) == (3, "")
    assert not list(tmp_path.iterdir())


def test_a_stray_space_below_a_sheet_adds_no_cases(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["a", True, False])
        sheet.write("C900", " ")
    assert len(netpoly.Program("0.5::a.").infer_many(tmp_path / "rows.xlsx").log_evidence) == 2
