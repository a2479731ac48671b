import numpy as np
import pytest
from scipy import sparse

from gnnx.data import Dataset, Features, undirected
from gnnx.data.splits import random_split


@pytest.fixture(scope="session")
def topics():
    """Three topics that mostly cite themselves and use their own words. Node 0 is isolated."""
    rng = np.random.default_rng(0)
    classes = np.arange(150) % 3
    src = rng.integers(1, 150, 320)
    dst = np.where(rng.random(320) < 0.9, (src + 3 * rng.integers(0, 50, 320)) % 150, src // 2)
    src, dst, _ = undirected(src[dst > 0], dst[dst > 0], 150)
    words = rng.random((150, 24)) < np.where(np.arange(24) % 3 == classes[:, None], 0.3, 0.06)
    return Dataset(
        "topics",
        "node",
        "acc",
        src,
        dst,
        np.array([150]),
        node_features=Features(sparse.csr_array(words, dtype=np.float32)),
        labels=classes[:, None].astype(np.float32),
        split=random_split(150, (0.2, 0.2, 0.6), 0, classes),
    )


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
