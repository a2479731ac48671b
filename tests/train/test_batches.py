"""Batches of graphs, against cutting them one graph at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx.data import generated
from gnnx.structure import Structure, structure_of
from gnnx.train.resolve import resolve
from gnnx.train.tasks import make_task


@pytest.fixture(scope="module")
def task():
    config, dataset = resolve(None, {"dataset": generated.rings(40), "encodings": "none"})
    return make_task(dataset, config, False)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(chosen=st.lists(st.integers(0, 39), min_size=1, max_size=6), bare=st.booleans())
def test_a_batch_is_its_graphs_one_after_another(task, chosen, bare):
    data, nodes, ends = task.dataset, [], []
    owner = np.repeat(np.arange(data.num_graphs), data.graph_sizes)
    for graph in chosen:
        own = np.flatnonzero(owner == graph).tolist()
        place = {node: len(nodes) + index for index, node in enumerate(own)}
        ends += [
            (place[u], place[v]) for u, v in zip(data.src, data.dst, strict=True) if u in place
        ]
        nodes += own
    inputs = task.graphs.batch(np.array(chosen), bare=bare)
    structure = structure_of(inputs.graph)
    assert isinstance(inputs.graph, Structure) == bare
    assert inputs.nodes.tolist() == task.graphs.nodes_of(np.array(chosen)).tolist() == nodes
    assert list(zip(structure.edges.src, structure.edges.dst, strict=True)) == ends
    assert structure.graph_sizes.tolist() == data.graph_sizes[chosen].tolist()


@pytest.mark.parametrize("graph", [-1, 40])
def test_a_graph_that_the_set_lacks_is_refused(task, graph):
    with pytest.raises(ValueError, match="use 0 to 39"):
        task.graphs.batch(np.array([0, graph]))


def test_complete_labels_give_the_loss_that_masking_would(task):
    ids, network = np.arange(7), task.new_network()
    outputs = torch.randn(7, task.outputs)
    masked = task.loss_against(network, outputs, torch.from_numpy(task.labels[ids]))
    assert task.is_complete
    assert task.loss(network, outputs, ids) == masked
