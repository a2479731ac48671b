"""The packed form, and the DGL graphs that indexing it gives."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gnnx.data import Dataset, as_dataset, load_dataset, undirected
from gnnx.dgl_compat import dgl
from tests.data import folders, tables


@pytest.mark.parametrize("num_nodes", [5, 2**31 - 1])
@given(edges=st.lists(st.tuples(*[st.integers(1, 5)] * 2), max_size=12))
def test_undirected_keeps_the_first_row_of_each_pair(edges, num_nodes):
    ends = num_nodes - np.array(edges, np.int32).reshape(-1, 2)
    first = {}
    for row, (u, v) in enumerate(ends.tolist()):
        first.setdefault((min(u, v), max(u, v)), row)
    expected = [(*arc, first[u, v]) for u, v in sorted(first) if u != v for arc in ((u, v), (v, u))]
    assert [*zip(*undirected(*ends.T, num_nodes), strict=True)] == expected


@pytest.mark.parametrize(
    ("src", "dst"),
    [([0], [1]), ([1, 0], [0, 1]), ([0, 1] * 2, [1, 0] * 2), ([1, 2, 0, 1], [2, 1, 1, 0])],
)
def test_a_data_set_made_in_python_must_have_packed_edges(src, dst):
    with pytest.raises(ValueError, match=r"gnnx\.data\.undirected"):
        Dataset("mine", "link", "rocauc", np.array(src), np.array(dst), np.array([3]))


def test_indexing_gives_dgl_graphs_and_batches(tmp_path):
    data = load_dataset(folders.write_molecules(tmp_path / "mine"))
    assert len(data) == 48
    for graph, (size, edges) in zip(data, folders.molecules(), strict=True):
        arcs = sorted(torch.stack(graph.edges(), 1).tolist())
        assert (graph.num_nodes(), arcs) == (size, sorted([*map(list, edges + _turned(edges))]))
    assert dgl.batch([*data]).edata["feat"].tolist() == data.edge_features.values.tolist()
    for index, ids in ((torch.tensor([7, 0, -1]), [7, 0, 47]), (slice(2, 7, 2), [2, 4, 6])):
        batch, theirs = data[index], dgl.batch([data[i] for i in ids])
        assert torch.equal(torch.stack(batch.edges()), torch.stack(theirs.edges()))
        assert torch.equal(batch.ndata["feat"], theirs.ndata["feat"])
        assert torch.equal(batch.batch_num_edges(), theirs.batch_num_edges())
    with pytest.raises(IndexError, match="no graph 48: give ids from 0 to 47"):
        data[48]


def _turned(edges):
    return [(v, u) for u, v in edges]


def test_a_node_graph_has_its_labels_and_masks_and_reads_back(tmp_path):
    data = load_dataset(tables.write_npz(tmp_path / "x.npz"))
    (graph,) = data
    np.testing.assert_array_equal(graph.ndata["feat"], data.node_features.values.toarray())
    again = as_dataset(graph)
    np.testing.assert_array_equal(again.labels, data.labels)
    assert all(np.array_equal(again.split[part], ids) for part, ids in data.split.items())


def test_the_types_import_nothing_heavy():
    script = "import sys, gnnx.data; print({'numba', 'scipy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
