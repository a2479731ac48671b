import errno
import io
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest

from gnnx.transforms import npz

ARRAYS = {
    "counts": np.arange(3000).reshape(-1, 3),
    "by columns": np.arange(3000.0).reshape(3, -1).T,
    "words": np.array(["Zoë", ""] * 300),
    "flag": np.array(True),
    "nothing": np.empty((0, 4), np.int32),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "_BLOCK_BYTES", 1000)
    (tmp_path / "out.npz").touch()
    return tmp_path / "out.npz"


def test_numpy_reads_back_what_was_written_in_blocks(path):
    report = Mock()
    arrays = ARRAYS | {"rows": np.array([[1, -1], [0, 1]] * 200)}
    npz.write_npz(path, arrays, {"rows": np.array(["a", "bc", ""])}, report)
    with zipfile.ZipFile(path) as archive:
        assert archive.testzip() is None
    with np.load(path) as saved:
        assert saved["rows"].tolist() == [["bc", ""], ["a", "bc"]] * 200
        for name, array in ARRAYS.items():
            np.testing.assert_array_equal(saved[name], array, strict=True)
    report.assert_called_with(1.0)


def test_a_failure_on_the_writing_thread_reaches_the_caller(path, monkeypatch):
    class Failing(io.FileIO):
        def write(self, data):
            if len(data) > 50_000:
                raise OSError(errno.EIO, "lost the disk")
            return super().write(data)

    monkeypatch.setattr(npz, "_BLOCK_BYTES", 100_000)
    monkeypatch.setattr(io, "FileIO", Failing)
    with pytest.raises(OSError, match="lost the disk"):
        npz.write_npz(path, {"one block": np.zeros(12_500)})
