"""The readers of tables, and of the archives that any file may be in."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import xlsxwriter
from pyarrow import feather, parquet

import netpoly
from fuzz.target import Target, example_model
from netpoly.learn.structure.survey import survey
from netpoly.learn.structure.wishes import Wishes
from netpoly.network.sequences import read_sequences
from netpoly.rows import open_table

_CSV = b"Rain,Lawn\nyes,wet\n,dry\n"
_EXPORT = b'Visits\r\n\r\n"";"Rain";"Soil"\r\n"1";"no";NA\r\n'
_RAW = b"id,kind,size\n" + b"".join(b"%d,%s,%d.5\n" % (n, b"ab"[n % 2 :], n) for n in range(9))
_COMMIT = b"""{"protocol":{"minReaderVersion":3,"readerFeatures":["timestampNtz"]}}
{"metaData":{"configuration":{"delta.columnMapping.mode":"none"}}}
{"remove":{"path":"old.parquet"}}
{"add":{"path":"part%201.parquet","partitionValues":{"Soil":"moist","Roses":null}}}
"""
_SHEET = "xl/worksheets/sheet1.xml"


def _table(path: Path) -> None:
    garden = example_model("garden.bif").source
    open_table(path, garden.vocabulary(), keep_others=True).read(garden.lower())


def _sequences(path: Path) -> None:
    pump: Any = example_model("pump.xdsl")
    read_sequences(pump.source, open_table(path, pump.domains, keep_others=True), "unit")


def _raw_table(path: Path) -> None:
    """A table that can be read may still be refused as a whole."""
    table = open_table(path, None)
    table.census()
    with suppress(netpoly.Error):
        survey(table, Wishes()).sample()


def _arrow(write: Any, path: Path) -> bytes:
    rain = pa.array(["yes", None]).dictionary_encode()
    write(pa.table({"Rain": rain, "Lawn": ["wet", "dry"], "n": [1, 2]}), path)
    return path.read_bytes()


def _delta(commit: Path) -> None:
    log = commit.parent / "delta" / "_delta_log"
    if not log.exists():
        log.mkdir(parents=True)
        _arrow(parquet.write_table, log.parent / "part 1.parquet")
    commit.replace(log / f"{0:020}.json")
    _table(log.parent)


def _zipped(members: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, method)
    return content.getvalue()


def _workbook_members() -> dict[str, bytes]:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([("Rain", "Lawn", "n"), ("no", "wet", 1), ("no", "dry", 2.5)]):
            sheet.write_row(row, 0, cells)
        sheet.merge_range("D2:D3", "a remark")
    with zipfile.ZipFile(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


_WORKBOOK = _workbook_members()


def _sheet(path: Path) -> None:
    """Pack a sheet into a workbook, so that changes get past the archive's checksum."""
    path.write_bytes(_zipped({**_WORKBOOK, _SHEET: path.read_bytes()}))
    _table(path)


TABLES = {
    "csv": Target(".csv", _table, (_CSV, _EXPORT)),
    "sequences": Target(".csv", _sequences, (b"unit,Make,Noise\na,cheap,loud\nb,,NA\na,,quiet\n",)),
    "raw": Target(".csv", _raw_table, (_RAW,)),
    "parquet": Target(".parquet", _table, (partial(_arrow, parquet.write_table),)),
    "feather": Target(".feather", _table, (partial(_arrow, feather.write_feather),)),
    "delta": Target(".json", _delta, (_COMMIT,)),
    "xlsx": Target(".xlsx", _table, (_zipped(_WORKBOOK),)),
    "sheet": Target(".xlsx", _sheet, (_WORKBOOK[_SHEET],)),
    "archive": Target(
        ".csv.zip",
        _table,
        (
            gzip.compress(_CSV, mtime=0),
            bz2.compress(_CSV),
            lzma.compress(_CSV),
            pa.compress(_CSV, "zstd", asbytes=True),
            _zipped({"rows.csv": _CSV, "__MACOSX/._rows.csv": b""}),
            _zipped({"rows.csv": _CSV}, zipfile.ZIP_LZMA),
        ),
    ),
}
