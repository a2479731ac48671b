"""Small data sets, and tasks on them."""

from dataclasses import replace

import networkx as nx
import numpy as np
from hypothesis import strategies as st

from gnnx.data import Dataset, Features, undirected
from gnnx.data.splits import resplit
from gnnx.settings import parse
from gnnx.train import Config
from gnnx.train.resolve import with_defaults
from gnnx.train.tasks import for_task, make_task


def packed(graphs, task="node", metric="acc", **fields):
    union = nx.disjoint_union_all(graphs)
    src, dst, _ = undirected(*np.array(union.edges, int).reshape(-1, 2).T, len(union))
    return Dataset("mine", task, metric, src, dst, np.array([len(g) for g in graphs]), **fields)


def caves(num_graphs=1, features=False):
    """Graphs of three or four linked cliques of six. A node's class is its clique."""
    graphs = [nx.connected_caveman_graph(3 + index % 2, 6) for index in range(num_graphs)]
    classes = np.concatenate([np.arange(len(graph)) // 6 for graph in graphs])
    data = packed(graphs, labels=classes.astype(np.float32)[:, None])
    if features:
        data = replace(data, node_features=Features(np.eye(4, dtype=np.float32)[classes]))
    return resplit(data, (0.5, 0.25, 0.25), seed=0)


def task_for(data, **settings):
    config = with_defaults(parse({"width": 8, "layers": 2} | settings, Config), data)
    return make_task(for_task(data, config), config)


def pair_set(pairs):
    return {tuple(sorted(pair)) for pair in np.asarray(pairs).reshape(-1, 2).tolist()}


def graph_of_each_node(data):
    return np.repeat(np.arange(data.num_graphs), data.graph_sizes)


@st.composite
def graph_lists(draw):
    """Includes graphs with no node, one node, no edge and every edge."""
    shapes = st.tuples(st.integers(0, 9), st.sampled_from([0, 0.3, 0.7, 1]), st.integers(0, 99))
    return [nx.gnp_random_graph(*shape) for shape in draw(st.lists(shapes, min_size=1, max_size=4))]
