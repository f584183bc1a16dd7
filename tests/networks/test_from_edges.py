"""States that come from the data."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from netpoly import InputError, Network
from netpoly.errors import DataWarning
from netpoly.formats.edges import parse_edges
from tests.support import run

LEVELS, CELLS = ["low", "unused", "high"], ["high", "low", "high"]
FRAME = pd.DataFrame({"X": pd.Categorical(CELLS, LEVELS)})
ENUM = pl.DataFrame({"X": pl.Series(CELLS, dtype=pl.Enum(LEVELS))})


def states(data):
    return Network.from_edges("X", data).states("X")


def test_the_text_none_is_a_state_and_the_markers_are_counted(tmp_path):
    cells = ["None"] * 3 + ["Mild", "", "NA", "N/A", "NaN", "null", "?", "?", "*"]
    data, edges = tmp_path / "rows.csv", tmp_path / "model.edges"
    data.write_text("X,Y\n" + "".join(f"{cell},y\n" for cell in cells))
    edges.write_text("X -> Y")
    with pytest.warns(DataWarning, match=r"8 cells are missing \(2 '\?', 1 empty.*8 in 'X'"):
        network = Network.from_edges("X -> Y", data)
    assert network.states("X") == ("Mild", "None")
    assert_allclose(network.fit(data).model.table("X"), [0.25, 0.75], atol=1e-6)
    assert run("learn", edges, data).stderr.count("8 cells are missing") == 1


def test_excels_error_for_no_value_is_missing(tmp_path):
    with pytest.importorskip("xlsxwriter").Workbook(tmp_path / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["X", "None", "a"])
        sheet.write_formula(3, 0, "=NA()", None, "#N/A")
    with pytest.warns(DataWarning, match="1 cell is missing"):
        assert states(tmp_path / "rows.xlsx") == ("None", "a")


def test_spellings_that_may_be_one_state_are_reported():
    data = {"X": ["caf\u00e9", "cafe\u0301 ", "Aa", "aa", "1", "01"]}
    with pytest.warns(DataWarning, match="'01' and '1'; 'Aa' and 'aa' are separate states"):
        network = Network.from_edges("X", data)
    assert network.states("X") == ("01", "1", "Aa", "aa", "caf\u00e9")
    assert network.fit(data).model.table("X")[-1] == pytest.approx(1 / 3)


def test_pythons_none_is_missing():
    with pytest.warns(DataWarning, match="3 cells"):
        assert states({"X": [None, "None", pd.NA, np.nan, "a"]}) == ("None", "a")


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.set_index("X"),
        ENUM,
        ENUM.lazy(),
        pa.table(FRAME),
        {"X": FRAME["X"]},
        {"X": FRAME["X"].array},
        {"X": ENUM["X"]},
        {"X": pa.array(FRAME["X"])},
    ],
)
def test_declared_categories_keep_their_order(data):
    network = Network.from_edges("X", data)
    assert network.states("X") == tuple(LEVELS)
    assert_allclose(network.fit(data).model.table("X"), [1 / 3, 0, 2 / 3])


def test_parquet_keeps_categories_and_makes_up_none(tmp_path):
    FRAME.to_parquet(tmp_path / "pandas.parquet", row_group_size=2)
    ENUM.write_parquet(tmp_path / "polars.parquet")
    FRAME.assign(Y="y").to_parquet(tmp_path / "parts", partition_cols=["Y"])
    for name in ("pandas.parquet", "polars.parquet", "parts"):
        assert states(tmp_path / name) == tuple(LEVELS)
    pd.DataFrame({"X": ["z", "a"]}).to_parquet(tmp_path / "plain.parquet")
    assert states(tmp_path / "plain.parquet") == ("a", "z")


def test_a_polars_categorical_declares_nothing():
    assert states(pl.DataFrame({"X": pl.Series(["z", "a"], dtype=pl.Categorical)})) == ("a", "z")


def test_intervals_are_in_order(tmp_path):
    cuts = pd.arrays.IntervalArray.from_breaks([0, 5, 10, 20])
    pd.DataFrame({"X": cuts}).to_parquet(tmp_path / "cut.parquet")
    assert states(tmp_path / "cut.parquet") == ("(0, 5]", "(5, 10]", "(10, 20]")


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "cells",
    [
        RNG.normal(size=500),
        RNG.normal(size=12),
        RNG.normal(37, 1, size=5000).round(1),
        RNG.integers(18, 90, size=300),
        RNG.integers(1000, size=50_000),
        [*(f"{x:.2f}".replace(".", ",") for x in RNG.random(100)), "<0,01"],
        *(
            [form.format(x * 7.3) for x in range(500)]
            for form in ("{:.1f}%", "${:,.2f}", "{:.0f} kg")
        ),
        pd.date_range("2020", periods=500, freq="h"),
    ],
)
def test_measurements_are_refused(cells):
    with pytest.raises(InputError, match="column 'X' holds measurements"):
        states({"X": cells})


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        ([0.5, 1.0, 2.5], 3),
        (np.arange(1, 32), 31),
        (np.tile(np.arange(100), 20), 100),
        (pd.Categorical(np.arange(300) / 7), 300),
    ],
)
def test_codes_and_doses_are_states(cells, count):
    assert len(states({"X": cells})) == count


def test_a_word_or_number_that_is_only_retyped_is_one_state():
    data = {"X": ["yes", "yes", "YES", "no"], "N": ["1", "1.0", "2.0", "2.0"]}
    with pytest.warns(DataWarning, match="'YES' as 'yes'"):
        network = Network.from_edges("X\nN", data)
    assert dict(network.domains) == {"X": ("no", "yes"), "N": ("1", "2.0")}
    learned = network.fit(data).model
    assert [learned.table(name).tolist() for name in "XN"] == [[0.25, 0.75], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("first", "last", "message"),
    [
        ("", "Total,3,3\n", "rows.csv:8: this row seems to hold totals"),
        ("", "id,X,Y\n" * 2, "rows.csv:8: this row repeats the header"),
        (",kg,cm\n", "", "rows.csv:2: .* if they are units"),
    ],
)
def test_totals_units_and_headers_are_no_states(first, last, message, tmp_path):
    rows = "".join(f"r{n},{n % 2},{n // 3}\n" for n in range(6))
    (tmp_path / "rows.csv").write_text(f"id,X,Y\n{first}{rows}{last}")
    with pytest.raises(InputError, match=message):
        Network.from_edges("X -> Y", tmp_path / "rows.csv")


def test_parquet_keeps_numbers_categorical(tmp_path):
    numbers = [n + 0.5 for n in range(30)]
    frame = pd.DataFrame({"X": pd.Categorical([None, *numbers[::-1]])})
    frame.to_parquet(tmp_path / "rows.parquet")
    with pytest.warns(DataWarning, match="1 cell is missing"):
        assert states(tmp_path / "rows.parquet") == states(frame) == tuple(map(str, numbers))


@pytest.mark.parametrize(
    "text",
    [
        'A \u2192 "b, c" --> D;  # a chain',
        '```\nA,"b, c",\n,,\n"b, c";D\n```',
        'sep=;\nOur arcs;;\n\nTo;From;Remarks\n"b, c";A;sure\nD;"b, c";\n;;',
        '"","from","to","strength"\n"1","A","b, c",0.9\n"2","b, c","D",1',
        '"from","to"\n"1","A","b, c"\n"2","b, c","D"',
    ],
)
def test_edges_as_people_type_and_export_them(text):
    assert parse_edges(text) == [("A", "b, c"), ("b, c", "D")]


@pytest.mark.parametrize(
    ("text", "message"),
    [("# none", "f: there are no edges"), ("A,B\nA,B,C", "f:2: .* headers"), ("A ->", "f:1")],
)
def test_what_is_no_list_of_edges(text, message):
    with pytest.raises(InputError, match=message):
        parse_edges(text, "f")
