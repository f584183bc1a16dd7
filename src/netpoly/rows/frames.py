"""Tables in memory. No frame library is imported unless the user's data came from it."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from netpoly.errors import InputError
from netpoly.rows.cells import text_of
from netpoly.rows.columns import Chunk, Column, Indices, Partition, Rows, Values


@dataclass(frozen=True, eq=False)
class _Slice:
    frame: Rows
    start: int


def open_frame(rows: Rows) -> Partition:
    """Return the partition for a frame, a dict of columns or some dicts."""
    if isinstance(rows, Partition):
        return rows
    if isinstance(rows, _Slice):
        partition = open_frame(rows.frame)
        partition.skipped = rows.start
        return partition
    if _library(rows) == "pandas":
        return _PandasFrame(rows)
    if _library(rows) == "polars" and hasattr(rows, "collect"):
        rows = rows.collect()
    if hasattr(rows, "__arrow_c_stream__"):
        from netpoly.rows.arrow import ArrowTable

        return ArrowTable(rows)
    if isinstance(rows, Mapping):
        return _of_columns(rows)
    records = list(rows) if isinstance(rows, Iterable) else [rows]
    for record in records:
        if not isinstance(record, Mapping):
            raise InputError(
                "rows must be a path, a data frame, a list of dicts or a dict of columns; "
                f"found a {type(record).__name__}"
            )
    keys = dict.fromkeys(key for record in records for key in record)
    return _Lists({key: [record.get(key) for record in records] for key in keys}, len(records))


def coded_table(columns: Mapping[str, Any]) -> Rows:
    """Return some columns of equal length as a table. Each is a Column, or any kind of list."""
    lengths = (len(c.codes if isinstance(c, Column) else c) for c in columns.values())
    return _Lists(columns, max(lengths, default=0))


def _library(rows: Rows) -> str | None:
    kinds = {"pandas": ["DataFrame"], "polars": ["DataFrame", "LazyFrame"], "pyarrow": ["Table"]}
    for name, classes in kinds.items():
        module = sys.modules.get(name)
        if module and isinstance(rows, tuple(getattr(module, kind) for kind in classes)):
            return name
    return None


def slices_of(rows: Rows, count: int) -> list[Rows]:
    """Return a frame in at most so many equal slices. What cannot be sliced stays whole."""
    if not (_library(rows) and hasattr(rows, "__len__")) or len(rows) == 0:
        return [rows]
    step = -(-len(rows) // count)
    by_position = rows.iloc if _library(rows) == "pandas" else rows
    return [_Slice(by_position[start : start + step], start) for start in range(0, len(rows), step)]


def _whole(
    column: Callable[[int], Column], size: int, columns: Indices, rows: int, kept: Indices
) -> Iterator[Chunk]:
    chunk = Chunk(list(map(column, columns)), range(1, size + 1), 1.0, list(map(column, kept)))
    return iter([chunk]) if 0 < size <= rows else chunk.split(rows)


class _Lists(Partition):
    name = "the table"

    def __init__(self, columns: Mapping[Any, Iterable[object]], size: int) -> None:
        self.header = [str(key) for key in columns]
        self._cells, self._size = list(columns.values()), size
        self._columns: dict[int, Column] = {}

    def _column(self, index: int) -> Column:
        if index not in self._columns:
            self._columns[index] = column_of(self._cells[index])
        return self._columns[index]

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        return _whole(self._column, self._size, columns, rows, kept)

    def is_categorical(self, column: int) -> bool:
        return _is_categorical(self._cells[column])

    def first_value(self, column: int) -> object:
        return _first_value(self._cells[column])

    def alternates(self, column: int) -> frozenset[int]:
        own = self._filled[column]
        is_apart = own.any() & ~(self._filled & own).any(axis=1)
        return frozenset(np.flatnonzero(is_apart).tolist())

    @cached_property
    def _filled(self) -> np.ndarray:
        """For each column, a bit for each row that has a value."""
        return np.array([np.packbits(self._column(i).filled()) for i in range(len(self.header))])


def column_of(cells: Any) -> Column:
    """Return the column of any list. A library's own list keeps its types and missing cells."""
    if isinstance(cells, Column):
        return cells
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
        distinct, codes = np.unique(cells, return_inverse=True)
        return Column(tuple(map(text_of, _scalars(distinct))), codes)
    if _is_series(cells):
        return _pandas_column(cells.array)
    if _is_pandas_categorical(cells):
        return _pandas_column(getattr(cells, "array", cells))
    if _is_arrow(cells):
        from netpoly.rows.arrow import column_of_stream

        return column_of_stream(cells)
    return Column.of(cells)


def _first_value(cells: Iterable[Any]) -> object:
    values = (cell.as_py() if hasattr(cell, "as_py") else cell for cell in cells)
    return next((value for value in values if text_of(value)), None)


def _is_categorical(cells: Any) -> bool:
    if _is_series(cells) or not _is_arrow(cells):
        return _is_pandas_categorical(cells)
    from netpoly.rows.arrow import has_categories

    return has_categories(cells)


def _is_pandas_categorical(cells: object) -> bool:
    return getattr(getattr(cells, "dtype", None), "name", None) == "category"


def _is_arrow(cells: object) -> bool:
    return hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__")


def _is_series(cells: object) -> bool:
    return "pandas" in sys.modules and isinstance(cells, sys.modules["pandas"].Series)


def _of_columns(columns: Mapping[object, Any]) -> _Lists:
    for name, cells in columns.items():
        if isinstance(cells, str | Mapping) or not hasattr(cells, "__len__"):
            raise InputError(f"the column {name!r} must be a list of cells, not {cells!r}")
    sizes = sorted({len(cells) for cells in columns.values()})
    if len(sizes) > 1:
        raise InputError(f"the columns differ in length, from {sizes[0]} to {sizes[-1]}")
    series = [(name, cells.index) for name, cells in columns.items() if _is_series(cells)]
    for name, index in series[1:]:
        if not index.equals(series[0][1]):
            raise InputError(
                f"the columns {series[0][0]!r} and {name!r} have different indexes; "
                "pandas.DataFrame lines them up"
            )
    return _Lists(columns, max(sizes, default=0))


class _PandasFrame(Partition):
    name = "the data frame"

    def __init__(self, frame: Any) -> None:
        # A variable that the user made the index is still observed.
        self._levels = [n for n in frame.index.names if n is not None and n not in frame]
        self._frame = frame
        self.header = [str(name) for name in (*frame.columns.tolist(), *self._levels)]

    @cached_property
    def _kinds(self) -> list[str]:
        return [dtype.name for dtype in self._frame.dtypes]

    def is_categorical(self, column: int) -> bool:
        frame, level = self._frame, column - self._frame.shape[1]
        if level < 0:
            return self._kinds[column] == "category"
        return _is_pandas_categorical(frame.index.get_level_values(self._levels[level]))

    def first_value(self, column: int) -> object:
        frame, level = self._frame, column - self._frame.shape[1]
        if level < 0:
            return _first_value(frame.iloc[:, column].dropna().iloc[:1])
        return _first_value(frame.index.get_level_values(self._levels[level]))

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        frame = self._frame
        # The public way builds a Series for each column, which on a wide frame of a hundred rows
        # takes as long as inference does. It remains for any pandas that drops the private one.
        private = getattr(frame, "_iter_column_arrays", None)
        arrays = list(private() if private else (series.array for _, series in frame.items()))
        arrays += [frame.index.get_level_values(level).array for level in self._levels]
        return _whole(lambda index: _pandas_column(arrays[index]), len(frame), columns, rows, kept)


_category_texts: dict[int, tuple[tuple[str, ...], weakref.ref[Any]]] = {}
"""By the identity of each live categorical type: hashing one costs more than listing it."""


def _pandas_column(array: Any) -> Column:
    dtype = array.dtype
    key = id(dtype)
    if key not in _category_texts:
        if dtype.name != "category":
            return _factorized(array)
        texts = _texts_of(dtype.categories)
        _category_texts[key] = texts, weakref.ref(dtype, lambda _: _category_texts.pop(key, None))
    return Column(_category_texts[key][0], array.codes)


def _factorized(array: Any) -> Column:
    try:
        codes, distinct = sys.modules["pandas"].factorize(array)
    except (TypeError, NotImplementedError):  # cells that cannot be hashed
        return Column.of(array)
    return Column(tuple(map(text_of, _scalars(distinct))), codes)


def _texts_of(categories: Any) -> tuple[str, ...]:
    values = categories.values
    if isinstance(values, sys.modules["pandas"].arrays.ArrowStringArray):
        return tuple(values.__arrow_array__().to_pylist())  # three times as fast as `tolist`
    return tuple(map(text_of, _scalars(categories)))


def _scalars(values: Any) -> Iterable[object]:
    """Return an array's values. As one of Python's floats, a single-precision 0.1 is not 0.1."""
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    is_narrow = isinstance(dtype, np.dtype) and dtype.kind == "f" and dtype.itemsize < 8
    return np.asarray(values, dtype) if is_narrow else list(values.tolist())


class Likeness(NamedTuple):
    """What a result takes over from the rows that it is for: their library, and pandas' index."""

    library: str | None = None
    labels: Any = None

    @classmethod
    def of(cls, rows: Rows) -> Likeness:
        """Return the likeness of some rows as they are now."""
        if isinstance(rows, Likeness):
            return rows
        if isinstance(rows, Mapping):
            index = next((cells.index for cells in rows.values() if _is_series(cells)), None)
            return cls() if index is None else cls("pandas", index)
        library = _library(rows)
        return cls(library, rows.index if library == "pandas" else None)

    def part(self, start: int, size: int) -> Likeness:
        """Return the likeness of some consecutive rows."""
        if self.labels is None:
            return self
        return self._replace(labels=self.labels[start : start + size])


def make_series(name: str, column: Values, like: Rows = None) -> Any:
    """Return one column as `make_frame` would hold it, but texts plain and not as categories."""
    series = make_frame({name: column}, like)[name]
    if not isinstance(column, Column):
        return series
    if _is_series(series):
        return series.astype(series.cat.categories.dtype)
    return series.cast(str if type(series).__module__.startswith("polars") else "string")


def make_frame(columns: Mapping[str, Values], like: Rows = None) -> Any:
    """Return a frame of the same library as `like`, and with its index if that is pandas.

    For any other `like` it is of pandas, polars or Arrow, whichever is installed.
    """
    library, index = Likeness.of(like)
    library = library or next(filter(find_spec, ("pandas", "polars", "pyarrow")))
    if library == "pandas":
        import pandas

        kind = cache(pandas.CategoricalDtype)  # which takes far longer to make than a column
        arrays = {
            name: pandas.Categorical.from_codes(values.codes, dtype=kind(tuple(values.texts)))
            if isinstance(values, Column)
            else values
            if isinstance(values, np.ndarray)
            else values.array.to_pandas().array
            for name, values in columns.items()
        }
        return pandas.DataFrame(arrays, index=index)
    from netpoly.rows.arrow import table_of

    table = table_of(list(columns), list(columns.values()))
    if library == "polars":
        import polars

        return polars.from_arrow(table)
    return table
