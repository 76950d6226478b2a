"""Tables between tasks, as Arrow files whose columns are mapped into memory and not copied."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightreel.tasks.models.training_set import Columns

ROW_GROUP = 122_880  # DuckDB's; it gives each thread a batch, and stores each batch apart


def write_table(path: Path, columns: pa.Table | Mapping[str, Any]) -> None:
    """Write one record batch, so that each column is contiguous in the file."""
    table = pa.table(columns).combine_chunks()
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


def read_table(path: Path) -> pa.Table:
    """The table, in batches that DuckDB can scan in parallel."""
    table = pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    return pa.Table.from_batches(table.to_batches(ROW_GROUP), table.schema)


def read_columns(path: Path) -> Columns:
    """The table's columns as arrays. Only floats and times may have nulls, as NaN and NaT."""
    # Arrow's own arrays are read-only, and numba would compile each kernel again for those.
    # A copy-on-write mapping counts as writable.
    contents = np.memmap(path, mode="c").view(np.ndarray)
    table = pa.ipc.open_file(pa.py_buffer(contents)).read_all()

    def as_array(column: pa.ChunkedArray) -> NDArray[Any]:
        if column.type == pa.bool_() and len(column):  # NumPy unpacks bits ten times as fast
            bits = np.frombuffer(column.chunk(0).buffers()[1], np.uint8)
            return np.unpackbits(bits, count=len(column), bitorder="little").view(np.bool_)
        values = column.to_numpy()
        if values.flags.writeable or not len(values):
            return np.require(values, requirements="W")
        return np.frombuffer(
            contents, values.dtype, len(values), values.ctypes.data - contents.ctypes.data
        )

    return {name: as_array(table[name]) for name in table.column_names}


def write_matrices(path: Path, matrices: Mapping[str, NDArray[Any]]) -> None:
    """Matrices of one shape, such as users x ranks, as a table with a row for each cell."""
    width = next(iter(matrices.values())).shape[1]
    cells = pa.table({name: matrix.ravel() for name, matrix in matrices.items()})
    write_table(path, cells.replace_schema_metadata({"width": str(width)}))


def read_matrices(path: Path) -> Columns:
    width = int(read_table(path).schema.metadata[b"width"])
    return {name: cells.reshape(-1, width) for name, cells in read_columns(path).items()}
