import numpy as np
import pytest
from scipy import sparse

from gnnx.data import Dataset, Features, undirected
from gnnx.robust.contrastive import PretrainConfig, pretrain
from gnnx.robust.contrastive.run import make_task
from gnnx.train.resolve import resolve

SMALL = {"width": 8, "embedding_width": 8, "head_width": 8, "epochs": 2}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def graph_of():
    def make(pairs, nodes, features=None, **fields):
        src, dst, _ = undirected(*np.array(pairs, int).reshape(-1, 2).T, nodes)
        features = None if features is None else Features(features)
        return Dataset("toy", "node", "acc", src, dst, np.array([nodes]), features, **fields)

    return make


@pytest.fixture
def blocks(graph_of):
    """Three classes of 30 nodes, which edges and sparse words each give away a little."""
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    edges = rng.random((90, 90)) < np.where(classes[:, None] == classes, 0.08, 0.003)
    words = rng.random((90, 60)) < np.where(classes[:, None] == np.arange(60) % 3, 0.12, 0.05)
    return graph_of(
        np.argwhere(edges),
        90,
        sparse.csr_array(words, dtype=np.float32),
        labels=classes[:, None].astype(np.float32),
        split=dict(zip(("train", "valid", "test"), np.split(np.arange(90), [15, 30]), strict=True)),
    )


@pytest.fixture
def task_of():
    def make(dataset, **settings):
        settings = SMALL | settings | {"dataset": dataset}
        config, _ = resolve(None, settings, kind=PretrainConfig)
        return make_task(dataset, config)

    return make


@pytest.fixture
def run_of(tmp_path):
    def make(dataset, out="run", **settings):
        return pretrain(
            dataset=dataset, out=tmp_path / out, show_progress=False, **SMALL | settings
        )

    return make
