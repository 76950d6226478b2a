"""Pickles whose contiguous arrays are mapped from the file, and not copied."""

import pickle
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

_CACHE_LINE = 64  # bytes; a kernel's vector is one line if it starts on one, and else two


def save(path: Path, value: object) -> None:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    # A cluster may run a task again while another reads what it first wrote.
    draft = path.with_suffix(f".{uuid4().hex}")
    with draft.open("wb") as file:
        pickle.dump((rest, [array.raw().nbytes for array in arrays]), file)
        for array in arrays:
            file.write(bytes(-file.tell() % _CACHE_LINE))
            file.write(array.raw())
    draft.replace(path)


def load(path: Path) -> Any:
    with path.open("rb") as file:
        rest, sizes = pickle.load(file)
        end, arrays = file.tell(), []
        # Copy-on-write looks writable, so numba needs no second compilation for these arrays.
        contents = np.memmap(file, mode="c")
    for size in sizes:
        start = end + -end % _CACHE_LINE
        end = start + size
        arrays.append(contents[start:end].data)
    return pickle.loads(rest, buffers=arrays)
