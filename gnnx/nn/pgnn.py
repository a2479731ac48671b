"""The position-aware layer, which hears from anchor sets and not from neighbours."""

import numpy as np
import torch
from torch import Tensor, nn

import gnnx_kernels as gk
from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.basic import MLP, Linear
from gnnx.nn.layer import checked_features
from gnnx.structure import structure_of


def draw_anchors(
    graph: dgl.DGLGraph,
    *,
    copies: int = 1,
    max_hops: int | None = None,
    seed: int | None = None,
    device: torch.device | str = "cpu",
) -> ops.Anchors:
    """Draw anchor sets in each graph of a batch, and find every node's nearest anchor in each.

    With a seed, a graph gets the same sets in any batch. Without, the draw follows torch's seed.
    Both run on `device`, which should be that of the features. The sets are the same on any.
    """
    structure = structure_of(graph)
    edges, sizes, device = structure.edges, structure.graph_sizes, torch.device(device)
    searchable = structure.derived(
        ("csr", device),
        lambda: gk.as_graph((edges.src, edges.dst), num_nodes=structure.num_nodes).to(device),
    )
    set_counts = structure.derived(
        ("anchor sets", copies),
        lambda: np.repeat(np.multiply(*gk.anchor_set_levels(sizes, copies), dtype=np.int32), sizes),
    )
    source = np.random.default_rng(int(torch.randint(2**62, ()))) if seed is None else seed
    sets = gk.sample_anchor_sets(sizes, copies=copies, seed=source, device=searchable.device)
    return ops.search_anchors(searchable, sets, set_counts, max_hops, device)


class PGNNLayer(nn.Module):
    """P-GNN's layer (You, Ying and Leskovec, 2019, arXiv:1906.04817).

        message[v, j] = relu(W [g(1 / (d + 1)) x[a] ; x[v]] + b)
        structure[v] = mean of message[v, j] over sets j
        position[v, j] = w . message[v, j] + c

    Here a is v's nearest anchor in set j, d hops away; with none in reach, its term is 0. g is the
    identity or, with `learn_distance`, an MLP. Only a model's `last` layer needs positions: any
    other has no w or c, and returns None for them.

    Pass the same `anchors`, from `draw_anchors`, to all layers of a model; with none, the layer
    draws its own, anew in training mode and with seed 0 otherwise. Positions compare only within
    one draw. They are 0 for the sets that a small graph of a batch lacks.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> (N, out_dim) and (N, sets).
    """

    def __init__(
        self, in_dim: int, out_dim: int, *, learn_distance: bool = False, last: bool = True
    ) -> None:
        super().__init__()
        self.send = Linear(in_dim, out_dim, bias=False)
        self.keep = Linear(in_dim, out_dim)
        self.weigh = MLP(1, out_dim, 1) if learn_distance else None
        self.readout = nn.Linear(out_dim, 1) if last else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for linear in self.modules():
            if isinstance(linear, nn.Linear):
                nn.init.xavier_uniform_(linear.weight, gain=2**0.5)
                if linear.bias is not None:
                    nn.init.zeros_(linear.bias)

    def forward(
        self, graph: dgl.DGLGraph, x: Tensor, anchors: ops.Anchors | None = None
    ) -> tuple[Tensor, Tensor | None]:
        structure, send = structure_of(graph), self.send
        x = checked_features(structure, x, send.in_features)
        anchors = anchors or draw_anchors(
            structure, seed=None if self.training else 0, device=x.device
        )
        weight = bias = scales = None
        if (readout := self.readout) is not None:
            weight, bias = readout.weight.view(-1), readout.bias
        if self.weigh is not None:  # once for each distance, not for each node and set
            scales = self.weigh(anchors.closeness.to(x)[:, None])[:, 0]
        return ops.anchor_messages(anchors, send(x), self.keep(x), weight, bias, scales)
