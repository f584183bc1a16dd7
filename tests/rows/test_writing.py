import csv
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from netpoly import InputError, LimitExceeded, limits
from netpoly.rows import Column, make_frame, writing_table
from tests.rows.models import decoded

STATES = ("=1+1", "@x", "-ve", "-1", "+", "a,b\tc", 'q"', "None", "01", "two\nlines", "é")
CODES = np.array([*range(len(STATES)), -1], dtype=np.int16)
FORMATS = ["t.csv", "t.TSV", "t.csv.gz", "t.parquet", "t.xlsx"]


def write_awkward(path):
    with writing_table(path, ["=X", "Y"]) as write:
        for codes in (CODES[:5], CODES[:0], CODES[5:]):
            write([Column(STATES, codes), Column(("y",), np.zeros_like(codes))])
    return path


@pytest.mark.parametrize("name", FORMATS)
def test_awkward_names_come_back(tmp_path, name):
    rows = decoded(write_awkward(tmp_path / name), {"=X": STATES, "Y": ("y",)})
    assert [row.get("=X") for row in rows] == [*STATES, None]


def test_no_cell_is_a_formula(tmp_path):
    with write_awkward(tmp_path / "t.csv").open(newline="") as file:
        first = [row[0] for row in csv.reader(file)]
    assert first[:6] == ["'=X", "'=1+1", "'@x", "'-ve", "-1", "+"]
    with zipfile.ZipFile(write_awkward(tmp_path / "t.xlsx")) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert "<f>" not in sheet


def test_numbers_keep_every_digit(tmp_path):
    numbers = np.array([0.1 + 0.2, 5e-324, -np.inf, np.nan])
    for name in ("t.csv", "t.parquet"):
        with writing_table(tmp_path / name, ["p", "q"]) as write:
            write([numbers, np.ones(4)])
    lines = (tmp_path / "t.csv").read_text().split()
    assert lines == ["p,q", "0.30000000000000004,1", "5e-324,1", "-inf,1", ",1"]
    assert parquet.read_table(tmp_path / "t.parquet")["p"].to_pylist() == [*numbers[:3], None]


@pytest.mark.parametrize("name", FORMATS)
def test_a_failure_leaves_the_earlier_file(tmp_path, name):
    (tmp_path / name).write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing_table(tmp_path / name, ["p"]) as write:
        write([np.ones(3)])
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", FORMATS)
def test_a_table_of_no_rows_has_its_header(tmp_path, name):
    with writing_table(tmp_path / name, ["Flu"]):
        pass
    assert decoded(tmp_path / name) == []


def test_refusals(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"as \.json"):
        write_awkward(tmp_path / "t.json")
    with pytest.raises(InputError, match="'a=b=c'"), writing_table(None, ["a=b=c"] * 2):
        pass
    monkeypatch.setattr(limits, "MAX_SHEET_ROWS", 10)
    with pytest.raises(LimitExceeded, match="limit of 10 rows"):
        write_awkward(tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("like", [pd.DataFrame({"a": 0}, [5, 9]), pl.DataFrame(), pa.table({})])
def test_frames_are_of_the_users_library(like):
    frame = make_frame({"s": Column(("x",), np.array([0, -1])), "p": np.array([0.5, np.nan])}, like)
    assert type(frame) is type(like)
    assert pa.table(frame).select(["s", "p"]).to_pydict() == {"s": ["x", None], "p": [0.5, None]}
    assert list(getattr(frame, "index", [5, 9])) == [5, 9]
