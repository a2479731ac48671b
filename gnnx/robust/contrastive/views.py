"""Two corrupted views of a graph, drawn at random: evenly in GRACE, and by importance in GCA."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from scipy import sparse

from gnnx import ops
from gnnx.data import undirected
from gnnx.data.splits import take_rows
from gnnx.dgl_compat import dgl
from gnnx.models import Inputs
from gnnx.robust.contrastive import importance
from gnnx.robust.contrastive.config import PretrainConfig, numeric_features
from gnnx.robust.contrastive.network import ContrastiveNetwork, scaled
from gnnx.structure import tensor_on
from gnnx.train.batches import EncodedGraphs


class Views:
    """GRACE's and GCA's views. `edge_rates` and `column_rates` have each view's chances of a drop.

    Only numeric features have columns to mask.
    """

    def __init__(self, graphs: EncodedGraphs, config: PretrainConfig) -> None:
        self.dataset = data = graphs.dataset
        self.config, self.device = config, graphs.device
        self.clean = scaled(graphs.whole, config)
        self.adjacency = sparse.csr_array(
            (np.ones(len(data.src), bool), (data.src, data.dst)), shape=(data.num_nodes,) * 2
        )
        features = numeric_features(data)
        step = 2 if config.symmetric else 1  # the directions of an edge lie side by side
        src, dst = data.src[::step], data.dst[::step]
        of_edges = np.ones(len(src))
        of_columns = np.ones(0 if features is None else features.shape[1])
        if name := config.centrality:
            centrality = importance.CENTRALITIES[name](self.adjacency)
            both_ends = bool(config.both_ends)
            of_edges = importance.edge_importance(name, centrality, src, dst, both_ends)
            if features is not None:
                of_columns = importance.column_importance(centrality, features)
        self.edge_rates = [importance.drop_rates(of_edges, rate) for rate in config.edge_drop]
        self.column_rates = [
            importance.drop_rates(of_columns, rate) for rate in config.feature_drop
        ]

    def draw(
        self, network: ContrastiveNetwork, anchors: np.ndarray, rng: np.random.Generator
    ) -> list[Inputs]:
        """The two views for one step."""
        rewire = self.with_pairs if self.config.symmetric else self.with_arcs
        return [
            rewire(view, rng.random(len(rates)) >= rates)
            for view, rates in zip(self.masked(rng), self.edge_rates, strict=True)
        ]

    def masked(self, rng: np.random.Generator) -> list[Inputs]:
        """The clean graph twice, each time with some feature columns zeroed for all nodes."""
        views = []
        for rates in self.column_rates:
            features: Any = self.clean.node_features
            kept = rng.random(len(rates)) >= rates
            if isinstance(features, ops.SparseRows):
                values = features.values * tensor_on(kept[features.entries.src], self.device)
                features = features._replace(values=values)
            elif len(kept):
                features = features * tensor_on(kept, self.device)
            views.append(replace(self.clean, node_features=features))
        return views

    def with_arcs(self, view: Inputs, kept: np.ndarray) -> Inputs:
        """`view` with only the `kept` directed edges, for a model that runs no kernel."""
        data, edge_features = self.dataset, view.edge_features
        ends = torch.from_numpy(data.src[kept]), torch.from_numpy(data.dst[kept])
        return replace(
            view,
            graph=dgl.graph(ends, num_nodes=data.num_nodes),
            edge_features=None
            if edge_features is None
            else ops.take(edge_features, np.flatnonzero(kept)),
        )

    def with_pairs(self, view: Inputs, kept: np.ndarray, added: np.ndarray | None = None) -> Inputs:
        """`view` with the `kept` undirected edges and the `added` pairs, encoded again."""
        data, arcs = self.dataset, np.repeat(kept, 2)
        src, dst = data.src[arcs], data.dst[arcs]
        if added is not None and len(added):
            src, dst = np.append(src[::2], added[:, 0]), np.append(dst[::2], added[:, 1])
            src, dst, _ = undirected(src, dst, data.num_nodes)
        edge_features = take_rows(data.edge_features, arcs)
        changed = replace(data, src=src, dst=dst, node_features=None, edge_features=edge_features)
        inputs = EncodedGraphs(changed, self.config, cache=False, device=self.device).whole
        return replace(inputs, node_features=view.node_features)
