"""GraphSAGE's layer."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.names import known_name
from gnnx.nn.basic import Linear
from gnnx.nn.degrees import Weights, degrees, mean_scale, times, unless_weighted
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer, check_unmapped
from gnnx.structure import Pattern, Structure


class SAGELayer(Layer):
    """GraphSAGE (Hamilton, Ying and Leskovec, 2017, arXiv:1706.02216), over all neighbours.

        out[v] = W1 x[v] + W2 aggregate(x[u] over edges u -> v) + b

    The `aggregator` is the "mean", the "max" of ``relu(P x[u] + c)``, or an "lstm". A node with no
    incoming edge aggregates zeros. With `edge_features` (category counts, or a number of float
    columns) their embedding is added to each message, and a ReLU follows. `unit_length` scales each
    row of the result to length 1, except in the `last` layer, whose rows may be logits. With
    ``weight=False``, x is ``[W1 x ; W2 x]`` already, and its second half is aggregated.

    The LSTM depends on the order of a node's edges: it reads them shuffled in training, and by
    edge id in evaluation. Only the mean takes `edge_weight`; it divides by at least 1.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    projections = 2  # with weight=False, in_dim is this many times out_dim

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        aggregator: str = "mean",
        unit_length: bool = False,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
        last: bool = False,
    ) -> None:
        super().__init__(in_dim)
        check_unmapped(weight, in_dim, self.projections * out_dim)
        self.aggregator = known_name(aggregator, ("mean", "max", "lstm"), "aggregator")
        self.unit_length = unit_length and not last
        heard = in_dim if weight else out_dim
        self.own = Linear(in_dim, out_dim, bias=False) if weight else None
        self.neighbours = Linear(in_dim, out_dim, bias=False) if weight else None
        self.bias = nn.Parameter(torch.zeros(out_dim))
        self.embed_edges = EdgeEmbedding(edge_features, heard) if edge_features else None
        self.pool = Linear(heard, heard) if self.aggregator == "max" else None
        self.lstm = nn.LSTMCell(heard, heard) if self.aggregator == "lstm" else None
        for linear in filter(None, (self.own, self.neighbours, self.pool)):
            nn.init.xavier_uniform_(linear.weight)

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        def shares() -> Tensor:
            return times(mean_scale(structure, degrees(structure, edge_weight, x)), edge_weight)

        weight = None
        if self.aggregator == "mean":
            weight = unless_weighted(structure, ("mean", x.dtype, x.device), edge_weight, shares)
        elif edge_weight is not None:
            raise ValueError(
                f"The {self.aggregator} aggregator cannot hear part of an edge, so it takes no "
                "edge weights: set aggregator=mean."
            )
        return self.combine(structure, x, term, Weights(weight))

    def combine(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, weights: Weights
    ) -> Tensor:
        edges, after, (weight, self_weight) = structure.edges, self.neighbours, weights
        own, x = (self.own(x), x) if self.own else x.chunk(2, dim=1)
        if after and weight is not None and term is None and after.out_features <= x.shape[1]:
            x, after = after(x), None  # the same result, from narrower messages

        if self.pool:
            heard = ops.relu_max(edges, self.pool(x), term=term)
        elif self.lstm:
            heard = _last_states(self.lstm, edges, x, term)
        else:
            heard = ops.propagate(edges, x, weight=weight, term=term)
        if self_weight is not None:
            own = own * self_weight[:, None]
        out = (after(heard) if after else heard).add_(own).add_(self.bias)
        return functional.normalize(out) if self.unit_length else out


def _last_states(cell: nn.LSTMCell, edges: Pattern, x: Tensor, term: ops.EdgeTerm | None) -> Tensor:
    """Run `cell` over each node's messages. Step t reads the t-th of all nodes that have one."""
    indptr, _, order = edges.by_dst
    if cell.training:
        shuffled = torch.randperm(len(edges)).numpy()
        order = shuffled[np.argsort(edges.dst[shuffled], kind="stable")]
    # With the nodes ranked by falling degree, those that are left at each step come first.
    rank = np.argsort(np.argsort(-np.diff(indptr), kind="stable"))
    owner = edges.dst[order]
    step = np.arange(len(edges)) - indptr[owner]
    counts = np.bincount(step)
    slots = np.empty(len(edges), np.int64)
    slots[order] = (np.cumsum(counts) - counts)[step] + rank[owner]
    messages = ops.propagate(Pattern(edges.src, slots, edges.num_src, len(edges)), x, term=term)

    state = memory = x.new_zeros(edges.num_dst, cell.hidden_size)
    finished = []
    for heard in messages.split(counts.tolist()) if len(edges) else ():
        finished.append(state[len(heard) :])
        state, memory = cell(heard, (state[: len(heard)], memory[: len(heard)]))
    return ops.take(torch.cat([state, *reversed(finished)]), rank)
