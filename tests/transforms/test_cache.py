import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from gnnx.transforms.cache import cached
from gnnx.transforms.encodings import Anchors, Returns, Walks, encode_cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compute():
    return Mock(return_value={"values": np.arange(1000)})


def test_an_entry_is_computed_once(compute):
    for _ in range(2):
        assert cached("kind", [np.arange(3), "a"], compute)["values"].tolist() == list(range(1000))
    assert compute.call_count == 1


def test_keys_that_differ_in_any_way_have_their_own_entries(compute):
    zeros = np.zeros(4, np.int32)
    keys = [[zeros], [zeros + 1], [zeros.reshape(2, 2)], [zeros.view(np.int64)], [zeros.tobytes()]]
    keys += [["a", "b"], ["ab"], [b"a", b"b"], [b"ab"], [1], ["1"], [None], ["None"], []]
    for key in keys:
        cached("kind", key, compute)
    assert compute.call_count == len(keys)


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "header", "shape", "other"])
def test_a_damaged_entry_is_rebuilt(folder, compute, damage):
    cached("kind", [], compute)
    (entry,) = folder.glob("kind/*.npz")
    data = entry.read_bytes()
    entry.write_bytes(
        {
            "empty": b"",
            "cut": data[:4000],
            "flipped": data[:4000] + b"\xff" + data[4001:],
            "header": data.replace(b"(1000,)", b"((000,)"),
            "shape": data.replace(b"(1000,)", b"( 100,)"),
            "other": b"not an archive",
        }[damage]
    )
    for _ in range(2):
        assert cached("kind", [], compute)["values"].tolist() == list(range(1000))
    assert compute.call_count == 2


def test_an_unwritable_cache_only_means_no_caching(folder, compute):
    folder.write_text("a file where the folder should be")
    assert cached("kind", [], compute)["values"].size == 1000


def test_a_failed_computation_stores_nothing(folder):
    with pytest.raises(OSError, match="raw file"):
        cached("kind", [], Mock(side_effect=OSError("raw file")))
    assert not list(folder.glob("kind/*.npz"))


def test_of_several_callers_one_computes():
    slow = Mock(side_effect=lambda: time.sleep(0.1) or {"values": np.arange(3)})
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: cached("kind", [], slow), range(3)))
    assert [result["values"].tolist() for result in results] == [[0, 1, 2]] * 3
    assert slow.call_count == 1


def test_encodings_are_stored_by_edges_and_parameters(folder):
    src, dst, sizes = np.array([0, 1, 2]), np.array([1, 2, 0]), np.array([3])
    for _ in range(2):
        assert encode_cached(Walks(3), src, dst, sizes)["walks"][0].tolist() == [0, 2, 2]
        assert encode_cached(Walks(2), src, dst, sizes)["walks"][0].tolist() == [0, 2]
        assert encode_cached(Walks(3), src[:2], dst[:2], sizes)["walks"][0].tolist() == [0, 1, 0]
        assert encode_cached(Returns(2), src, dst, sizes)["returns"][0] == pytest.approx([0, 0.5])
        encode_cached(Anchors(seed=None), src, dst, sizes)
    assert len(list(folder.glob("encodings/*.npz"))) == 4
