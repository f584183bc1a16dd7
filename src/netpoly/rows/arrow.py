"""Everything that goes through Arrow: tables, Feather, Parquet and fast CSV. Importing it is slow.

Arrays cross by their buffers, because pyarrow's own conversions import pandas.
"""

from __future__ import annotations

import io
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from netpoly import files
from netpoly.arrays import offsets_of
from netpoly.errors import InputError, Position
from netpoly.rows.cells import text_of
from netpoly.rows.columns import EMPTY, Chunk, Column, Indices, Partition, Values
from netpoly.rows.typed import Typed, cells_of, pandas_metadata, pandas_notes

_PARQUET_ROWS = 2**20  # the most rows asked of the Parquet reader at once
_SOUGHT_ROWS = 2**10

_Batches: TypeAlias = "Iterator[tuple[pa.RecordBatch, float]]"
"""Each batch, with the fraction of the table read so far."""


def column_of(array: pa.Array, metadata: dict[bytes, bytes] | None = None) -> Column:
    """Return the distinct texts and codes of an Arrow array, whose field has some metadata."""
    try:
        array = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    except pa.ArrowNotImplementedError:  # intervals, lists, records and the like
        return Column.of(cells_of(array, metadata))
    indices = array.indices
    if indices.null_count == len(indices):
        return Column((), np.full(len(indices), EMPTY))
    validity, data = indices.buffers()
    span = slice(indices.offset, indices.offset + len(indices))
    codes = np.frombuffer(data, dtype=str(indices.type), count=span.stop)[span]
    if codes.dtype.kind == "u":
        codes = codes.astype(np.int32)
    if indices.null_count:
        bits = np.frombuffer(validity, dtype=np.uint8)[span.start // 8 : span.stop // 8 + 1]
        valid = np.unpackbits(bits, bitorder="little")[span.start % 8 :][: len(codes)]
        codes = codes | (valid.view(np.int8) - 1)  # EMPTY has every bit set
    return Column(tuple(map(text_of, cells_of(array.dictionary, metadata))), codes)


def column_of_stream(cells: object) -> Column:
    """Return the column of an Arrow array, or of a series of polars or the like."""
    return column_of(
        pa.chunked_array([cells] if isinstance(cells, pa.Array) else cells).combine_chunks()
    )


def has_categories(cells: object) -> bool:
    """Return whether an array or a series declares categories, as an Enum of polars does."""
    kind = pa.chunked_array([cells] if isinstance(cells, pa.Array) else cells).type
    is_polars = type(cells).__module__.startswith("polars")
    return bool(pa.types.is_dictionary(kind) and (kind.ordered or not is_polars))


def array_of(values: Values) -> pa.Array:
    """Return a column to write as an Arrow array."""
    if isinstance(values, Typed):
        array = values.array
        # Parquet has no dictionaries of records, which is what `pandas.cut` makes.
        nested = pa.types.is_dictionary(array.type) and not _is_plain(array.type.value_type)
        return array.dictionary.take(array.indices) if nested else array
    if not isinstance(values, Column):
        return _primitive(values, ~np.isnan(values))
    encoded = [text.encode() for text in values.texts]
    offsets = offsets_of([len(text) for text in encoded]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    texts = pa.Array.from_buffers(pa.string(), len(encoded), buffers)
    codes = _primitive(values.codes.astype(np.int32), values.codes != EMPTY)
    return pa.DictionaryArray.from_arrays(codes, texts)


def labelled(labels: Sequence[object], codes: NDArray[np.integer[Any]]) -> Typed:
    """Return a column of numbers or booleans, each given by its place in a list or as EMPTY."""
    values = np.array(labels).take(codes)
    if values.dtype == np.bool_:  # Arrow packs them into bits
        return Typed(_primitive(values.view(np.uint8), codes != EMPTY).cast(pa.bool_()))
    return Typed(_primitive(values, codes != EMPTY))


def as_typed(column: Column | Typed) -> Typed:
    """Return a column to pass on. In one of text, an empty cell is null."""
    if isinstance(column, Typed):
        return column
    codes = np.where(column.filled(), column.codes, EMPTY)
    return Typed(array_of(Column(column.texts, codes)).dictionary_decode())


def _is_plain(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)


def _primitive(values: NDArray[Any], valid: NDArray[np.bool_]) -> pa.Array:
    validity = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def table_of(names: Sequence[str], columns: Sequence[Values]) -> pa.Table:
    """Return some columns as an Arrow table."""
    arrays = list(map(array_of, columns))
    fields = [
        pa.field(name, array.type, metadata=values.metadata if isinstance(values, Typed) else None)
        for name, array, values in zip(names, arrays, columns, strict=True)
    ]
    notes = [values.pandas for values in columns if isinstance(values, Typed) and values.pandas]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields, pandas_metadata(notes) or None))


class _Batched(Partition):
    """A table that comes in Arrow's batches."""

    def __init__(self, schema: pa.Schema) -> None:
        self._schema, self.header = schema, schema.names

    def is_categorical(self, column: int) -> bool:
        """A Categorical of polars is not: its dictionary is just what the process has met."""
        field = self._schema.field(column)
        is_pool = any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ())
        return pa.types.is_dictionary(field.type) and not is_pool

    def first_value(self, column: int) -> object:
        batches = self._batches([], [column], _SOUGHT_ROWS)
        cells = (cell for batch, _ in batches for cell in cells_of(batch[0]))
        return next((cell for cell in cells if cell is not None), None)

    @abstractmethod
    def _batches(self, columns: Sequence[int], kept: Sequence[int], rows: int) -> _Batches:
        """Yield `columns` and then `kept`, if it helps in about so many rows at a time."""

    def chunks(self, columns: Indices, rows: int, kept: Indices = ()) -> Iterator[Chunk]:
        """Yield some columns, and the kept ones as they are stored."""
        fields = [self._schema.field(index) for index in (*columns, *kept)]
        notes, first = pandas_notes(self._schema) if kept else {}, 1
        for batch, done in self._batches(columns, kept, rows):
            pairs = list(zip(batch.columns, fields, strict=True))
            read = [column_of(array, field.metadata) for array, field in pairs[: len(columns)]]
            others = [Typed(a, f.metadata, notes.get(f.name, {})) for a, f in pairs[len(columns) :]]
            yield from Chunk(read, range(first, first + batch.num_rows), done, others).split(rows)
            first += batch.num_rows


def _with_progress(batches: Iterable[pa.RecordBatch], total: int) -> _Batches:
    done = 0
    for batch in batches:
        done += batch.num_rows
        yield batch, done / max(total, 1)


class ArrowTable(_Batched):
    """Any frame that offers Arrow's stream interface, such as one of polars or DuckDB."""

    name = "the data frame"

    def __init__(self, frame: object) -> None:
        try:
            self._table = pa.table(frame)
        except pa.ArrowException as error:
            raise InputError(f"cannot read a {type(frame).__name__} as a table: {error}") from None
        super().__init__(self._table.schema)

    def _batches(self, columns: Sequence[int], kept: Sequence[int], rows: int) -> _Batches:
        total = self._table.num_rows
        batches = self._table.select([*columns, *kept]).to_batches(min(rows, max(total, 1)))
        return _with_progress(batches, total)


@contextmanager
def _source(name: str, kind: str) -> Iterator[pa.NativeFile]:
    """Open a file that is read from its end, so that a pipe or a compressed one is held whole."""
    with files.reading(name) as stream:
        direct = isinstance(getattr(stream, "raw", None), io.FileIO) and Path(name).is_file()
        try:
            with pa.OSFile(name) if direct else pa.BufferReader(stream.read()) as source:
                yield source
        # pandas raises TypeError for a Feather column of `pandas.cut`, which it wrote itself.
        except (pa.ArrowException, UnicodeDecodeError, TypeError) as error:
            raise InputError(f"cannot read the file as {kind}: {error}", Position(name)) from None


class ParquetFile(_Batched):
    """A Parquet file, read a few pages at a time."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        with self._opened() as file:
            super().__init__(file.schema_arrow)
        # Parquet keeps no categories but texts. Of the others, pandas notes that they were such.
        notes = pandas_notes(self._schema)
        self._undeclared = {
            field.name
            for field in self._schema
            if notes.get(field.name, {}).get("pandas_type") == "categorical"
            and pa.types.is_primitive(field.type)
        }

    def is_categorical(self, column: int) -> bool:
        return self.header[column] in self._undeclared or super().is_categorical(column)

    @contextmanager
    def _opened(self, dictionaries: Sequence[str] = ()) -> Iterator[Any]:
        from pyarrow import parquet

        with _source(self.name, "Parquet") as source:
            yield parquet.ParquetFile(
                source, read_dictionary=dictionaries, buffer_size=2**16, pre_buffer=False
            )

    def _batches(self, columns: Sequence[int], kept: Sequence[int], rows: int) -> _Batches:
        names = [self.header[index] for index in (*columns, *kept)]
        if repeated := [name for name in names if self._schema.get_field_index(name) < 0]:
            raise InputError(f"two columns are called {repeated[0]!r}", Position(self.name))
        plain = [self.header[i] for i in columns if _is_plain(self._schema.field(i).type)]
        with self._opened(plain) as file:
            batches = file.iter_batches(min(rows, _PARQUET_ROWS), columns=names, use_threads=False)
            # Asked for "a", the reader also gives a column that is named "a.b".
            selected = (batch.select(names) for batch in batches)
            for batch, done in _with_progress(selected, file.metadata.num_rows):
                arrays = batch.columns
                for array in arrays:  # or damaged text would be decoded later
                    getattr(array, "dictionary", array).validate(full=True)
                for index, name in enumerate(names[: len(columns)]):
                    if name in self._undeclared:
                        arrays[index] = _with_rising_categories(arrays[index])
                yield pa.RecordBatch.from_arrays(arrays, names), done


def _with_rising_categories(array: pa.Array) -> pa.Array:
    from pyarrow import compute

    categories = array.unique().drop_null().sort()
    return pa.DictionaryArray.from_arrays(compute.index_in(array, categories), categories)


class ArrowFile(_Batched):
    """A Feather file, or any other of Arrow's files and streams, read a batch at a time."""

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        with _source(self.name, "Feather or Arrow") as source:
            super().__init__(_open_arrow(source)[0])

    def _batches(self, columns: Sequence[int], kept: Sequence[int], rows: int) -> _Batches:
        with _source(self.name, "Feather or Arrow") as source:
            for batch, done in _open_arrow(source)[1]:
                selected = batch.select([*columns, *kept])
                selected.validate(full=True)  # or a damaged offset would be followed
                yield selected, done


def _open_arrow(source: pa.NativeFile) -> tuple[pa.Schema, _Batches]:
    magic = source.read(4)
    source.seek(0)
    if magic == b"FEA1":
        from pyarrow import feather

        table = feather.read_table(source)
        return table.schema, _with_progress(table.to_batches(), table.num_rows)
    if magic == b"ARRO":
        file = pa.ipc.open_file(source)
        count = file.num_record_batches
        return file.schema, ((file.get_batch(i), (i + 1) / count) for i in range(count))
    stream = pa.ipc.open_stream(source)
    return stream.schema, ((batch, source.tell() / source.size()) for batch in stream)


def read_numbers(path: Path) -> Iterator[list[Values]]:
    """Yield the row groups of a Parquet file of numbers that `writing_parquet` wrote."""
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield [column.to_numpy() for column in file.read_row_group(group).columns]


def parse_delimited(text: str, separator: str, width: int, columns: Sequence[int]) -> list[Column]:
    """Return some columns of rows that all have one width, or nothing if they do not."""
    from pyarrow import csv

    names, content = [str(index) for index in range(width)], text.encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string())),
                include_columns=[names[index] for index in columns],
            ),
        )
    except pa.ArrowInvalid:
        return []
    return [column_of(column.combine_chunks()) for column in table.columns]


def format_delimited(columns: Sequence[Values], separator: str, quote: bool) -> pa.Buffer:
    """Return the lines of some rows."""
    from pyarrow import csv

    sink = pa.BufferOutputStream()
    options = csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quote else "none"
    )
    csv.write_csv(table_of([""] * len(columns), columns), sink, options)
    return sink.getvalue()


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return later rows in the types of the first, where that changes no value."""
    for index, (found, wanted) in enumerate(zip(table.schema, schema, strict=True)):
        if found.type != wanted.type:
            try:
                column = table.column(index).cast(wanted.type)
                same = found.type == pa.null() or column.cast(found.type) == table.column(index)
            except pa.ArrowException:
                same = False
            if not same:
                raise InputError(
                    f"the column {found.name!r} is {wanted.type} in one partition and "
                    f"{found.type} in another; give it one type, or write CSV"
                )
            table = table.set_column(index, wanted, column)
    return table


@contextmanager
def writing_parquet(
    file: io.BufferedIOBase, names: Sequence[str]
) -> Iterator[Callable[[Sequence[Values]], None]]:
    """Yield a function that adds rows to a Parquet file. Its first call fixes the types."""
    from pyarrow import parquet

    writers: list[Any] = []

    def write(columns: Sequence[Values]) -> None:
        table = table_of(names, columns)
        if not writers:
            # Probabilities seldom repeat, and their extremes in a row group help no reader.
            coded = [
                n for n, c in zip(names, columns, strict=True) if not isinstance(c, np.ndarray)
            ]
            options = {"use_dictionary": coded, "write_statistics": coded}
            writers.append(parquet.ParquetWriter(file, table.schema, **options))
        writers[0].write_table(_conformed(table, writers[0].schema))
        pa.default_memory_pool().release_unused()  # or the peak creeps up with the rows

    try:
        yield write
        if not writers:
            write([Column.of([]) for _ in names])
    except pa.ArrowNotImplementedError as error:
        raise InputError(f"cannot write a column as Parquet: {error}") from None
    finally:
        for writer in writers:
            writer.close()
