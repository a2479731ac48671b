"""The three ID-GNNs through the training call, on graphs that 1-WL cannot read."""

import numpy as np
import pytest

from gnnx.data import Dataset, undirected
from gnnx.data.dataset import constant_features
from gnnx.train import train

BACKBONES = ["gcn", "sage", "gat", "gin"]
GRAPHS, NODES = 12, 12


def rings(task):
    """Even graphs are four triangles, and odd ones two hexagons. The label says which."""
    nodes = np.arange(GRAPHS * NODES)
    graph = nodes // NODES
    size = np.where(graph % 2, 6, 3)
    ahead = nodes - nodes % size + (nodes + 1) % size
    owner = np.arange(GRAPHS) if task == "graph" else graph
    return Dataset(
        "triangles-or-hexagons",
        task,
        "acc",
        *undirected(nodes, ahead, len(nodes))[:2],
        np.full(GRAPHS, NODES),
        node_features=constant_features(len(nodes)),
        labels=(owner[:, None] % 2).astype(np.float32),
        split={
            part: np.flatnonzero(owner // 4 == i)
            for i, part in enumerate(("train", "valid", "test"))
        },
        pairs=np.stack([nodes, ahead], axis=1) if task == "pair" else None,
    )


def score(tmp_path, task, **options):
    sizes = {
        "layers": 3,
        "width": 16,
        "dropout": 0,
        "norm": "none",
        "activation": "elu",
        "post_layers": 1,
    }
    steps = {"epochs": 40, "eval_every": 20, "lr": 0.02, "schedule": "constant"}
    run = train(dataset=rings(task), out=tmp_path, show_progress=False, **sizes | steps | options)
    return run.result["test"]["mean"]


@pytest.mark.parametrize("task", ["node", "pair", "graph"])
@pytest.mark.parametrize("backbone", BACKBONES)
@pytest.mark.parametrize("model", ["idgnn", "idgnn-fast", "idgnn-plus"])
def test_it_learns_to_see_triangles(tmp_path, model, backbone, task):
    assert score(tmp_path, task, model=model, backbone=backbone) == 1


@pytest.mark.parametrize("task", ["node", "pair", "graph"])
def test_a_plain_model_stays_at_chance(tmp_path, task):
    assert score(tmp_path, task, model="gin") == 0.5
