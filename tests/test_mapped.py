import numpy as np
from numpy.testing import assert_array_equal

from nightreel.tasks import mapped


def test_arrays_of_every_layout_come_back_equal_and_on_cache_lines(tmp_path):
    matrix = np.arange(35, dtype=np.float32).reshape(5, 7)
    whole = [np.arange(3, dtype=np.int8), matrix, matrix.T, np.arange(9)]
    arrays = [*whole, matrix[:, :3], np.empty((4, 0))]
    mapped.save(tmp_path / "value", {"name": "x", "arrays": arrays})
    loaded = mapped.load(tmp_path / "value")
    assert loaded["name"] == "x"
    for found, expected in zip(loaded["arrays"], arrays, strict=True):
        assert_array_equal(found, expected, strict=True)
    assert [array.ctypes.data % 64 for array in loaded["arrays"][: len(whole)]] == [0, 0, 0, 0]


def test_neither_a_reader_nor_a_later_save_changes_what_another_loaded(tmp_path):
    path = tmp_path / "value"
    mapped.save(path, np.zeros(3))
    first, second = mapped.load(path), mapped.load(path)
    first[:] = 1
    mapped.save(path, np.full(3, 2.0))
    assert (second.tolist(), mapped.load(path).tolist()) == ([0, 0, 0], [2, 2, 2])
    assert list(tmp_path.iterdir()) == [path]
