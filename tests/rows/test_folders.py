"""A folder gives all of its table's rows, once each, or is refused."""

import gzip
import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from netpoly import InputError
from tests.rows.models import decoded

PROTOCOL = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}


def doses(rows):
    return sorted(row["Dose"] for row in decoded(rows))


def store(path, dose):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table({"Dose": [dose]}), path)


def commit(lake, version, *actions):
    (lake / "_delta_log").mkdir(exist_ok=True)
    (lake / "_delta_log" / f"{version:020}.json").write_text("\n".join(map(json.dumps, actions)))


def add(path, flu="yes", **more):
    return {"add": {"path": path, "partitionValues": {"Flu": flu}, **more}}


@pytest.fixture
def lake(tmp_path):
    """A table whose file `old` was replaced, and whose file `orphan` was never committed."""
    for name, dose in [("old", 1), ("orphan", 1), ("new one", 2)]:
        store(tmp_path / "Flu=yes" / f"{name}.parquet", dose)
    store(tmp_path / "x7" / "other.parquet", 2.5)
    commit(tmp_path, 0, PROTOCOL, add("Flu=yes/old.parquet"), add("x7/other.parquet", None))
    removal = {"remove": {"path": "Flu=yes/old.parquet"}}
    commit(tmp_path, 1, add("Flu=yes/new%20one.parquet"), removal)
    return tmp_path


def test_delta_lake_is_read_as_its_log_says(lake):
    current = [{"Dose": "2", "Flu": "yes"}, {"Dose": "2.5"}]
    assert decoded(lake) == decoded(lake / "**" / "*.parquet") == decoded(lake / "*") == current
    assert decoded(lake / "Flu=yes") == current[:1]
    (lake / "x7" / "other.parquet").unlink()
    with pytest.raises(InputError, match=r"other\.parquet: cannot read"):
        decoded(lake)


def test_a_checkpoint_stands_for_the_commits_before_it(lake):
    (lake / "_delta_log" / f"{0:020}.json").unlink()
    with pytest.raises(InputError, match="version 0 is missing"):
        decoded(lake)
    actions = [PROTOCOL | {"add": None}, add("Flu=yes/old.parquet"), add("x7/other.parquet")]
    parquet.write_table(
        pa.Table.from_struct_array(pa.array(actions)),
        lake / "_delta_log" / f"{0:020}.checkpoint.parquet",
    )
    assert doses(lake) == doses(lake / "**" / "*.parquet") == ["2", "2.5"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (add("x7/other.parquet", deletionVector={"cardinality": 1}), "deletion vectors"),
        ({"metaData": {"configuration": {"delta.columnMapping.mode": "name"}}}, "column mapping"),
        ({"protocol": {"minReaderVersion": 3, "readerFeatures": ["later"]}}, "uses later"),
        (add("../elsewhere.parquet"), "outside its folder"),
        ({"add": 3}, "cannot read the log"),
    ],
)
def test_what_a_log_may_ask_in_vain(lake, action, message):
    commit(lake, 2, action)
    with pytest.raises(InputError, match=message):
        decoded(lake)


@pytest.mark.parametrize(
    ("mark", "kind"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark stream"),
        ("data/ducklake-1.parquet", "DuckLake"),
    ],
)
def test_other_logged_tables_are_refused(tmp_path, mark, kind):
    store(tmp_path / "t" / "data" / "a.parquet", 1)
    store(tmp_path / "t" / mark, 1)
    for rows in (tmp_path, tmp_path / "t" / "data", tmp_path / "t" / "data" / "*.parquet"):
        with pytest.raises(InputError, match=kind):
            decoded(rows)


def test_partitions_of_any_extension_are_read(tmp_path):
    folder = tmp_path / "cases"
    store(folder / "000000_0", 2.5)
    store(tmp_path / "elsewhere" / "a.parquet", 2)
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    (folder / "loop").symlink_to(folder)
    others = ("README.txt", "m.bif", "m.hugin.gz", "m.lpad", "schema.json", "a.csv.crc")
    for name in ("a.csv", "b.txt", "c", "d.001", *others):
        (folder / name).write_text("Dose\n1\n")
    assert doses(folder) == ["1"] * 4 + ["2", "2.5"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("b.orc", "no format"), ("a.csv.bak", "no format"), ("a.csv.gz", "copy of a.csv")],
)
def test_a_doubtful_file_is_neither_skipped_nor_counted(tmp_path, name, message):
    for file in ("a.csv", name):
        (tmp_path / file).write_text("Dose\n1\n")
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        decoded(tmp_path)
    assert doses(tmp_path / "*.csv") == ["1"]


def test_empty_partitions(tmp_path):
    (tmp_path / "0.csv").touch()
    with pytest.raises(InputError, match="the table is empty"):
        decoded(tmp_path)
    pd.DataFrame().to_csv(tmp_path / "1.csv")
    pd.DataFrame().to_parquet(tmp_path / "2.parquet")
    pd.DataFrame({"Dose": []}, dtype=object).to_parquet(tmp_path / "3.parquet")
    (tmp_path / "4.csv").write_text("Dose\n")
    store(tmp_path / "5.parquet", 2)
    (tmp_path / "6.csv.gz").write_bytes(gzip.compress(b""))
    (tmp_path / "7.parquet").touch()
    assert doses(tmp_path) == doses(sorted(tmp_path.iterdir())) == ["2"]
