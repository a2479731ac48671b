"""The graph attention network's layer."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.nn.basic import Linear
from gnnx.nn.embedding import EdgeEmbedding, FeatureSpec
from gnnx.nn.layer import Layer, check_unmapped
from gnnx.structure import Structure


class Attention(nn.Module):
    """Several heads' attention over each node's neighbours and itself.

    The heads are joined to `out_dim` columns, or averaged if they cannot be or the layer is
    `last`. The input has `width` columns, a block for each head, or one block for them all.
    """

    def __init__(
        self,
        out_dim: int,
        heads: int,
        last: bool,
        dropout: float,
        function: Callable[[Tensor], Tensor],
    ) -> None:
        super().__init__()
        if heads < 1:
            raise ValueError(f"Got {heads} heads: give at least 1.")
        self.heads, self.dropout, self.function = heads, dropout, function
        self.averages = heads > 1 and (last or out_dim % heads != 0)
        self.width = out_dim * heads if self.averages else out_dim
        # What each head looks for in an edge's source, and in its destination.
        size = self.width // heads
        self.vectors = nn.Parameter(torch.randn(2, heads, size) * (2 / (size + 1)) ** 0.5)

    def forward(
        self,
        structure: Structure,
        y: Tensor,
        edge_weight: Tensor | None,
        term: ops.EdgeTerm | None = None,
    ) -> Tensor:
        """`term` covers the structure's `edges_and_loops`."""
        edges, heads = structure.edges_and_loops, self.heads
        if y.shape[1] != self.width:
            y = y.repeat(1, heads)
        # Zeros outside each head's block turn the scores of all heads into one product.
        eye = torch.eye(heads, dtype=y.dtype, device=y.device)
        blocks = eye[:, :, None] * self.vectors[:, :, None]
        blocks = blocks.view(2 * heads, self.width)
        of_edges = term and term._replace(table=term.table @ blocks[:heads].T).by_edge()
        scores = self.function(ops.end_sums(edges, ops.linear(y, blocks), of_edges))
        if edge_weight is not None:
            edge_weight = torch.cat([edge_weight, edge_weight.new_ones(structure.num_nodes)])
        dropout = self.dropout if self.training else 0
        out = ops.attend(edges, y, scores, weight=edge_weight, term=term, dropout=dropout)
        return out.unflatten(1, (heads, -1)).mean(1) if self.averages else out


class GATLayer(Layer):
    """Graph attention (Velickovic et al., 2018, arXiv:1710.10903, eq. 3 to 6). In each head,

        score[u, v] = leaky_relu(a . y[u] + c . y[v]),  y = W x
        out[v] = b + sum of softmax(score[:, v])[u] * y[u] over v itself and edges u -> v

    The layer adds each node's loop itself. The `heads` are joined to `out_dim` columns. If the
    layer is `last`, or they do not divide `out_dim`, each has `out_dim` and they are averaged.
    `attention_dropout` drops terms of the sum. With `edge_features` (category counts, or a number
    of float columns) their embedding, or a learned vector on the loop, is added to y[u], and the
    message is its ReLU. `edge_weight` multiplies an edge's term inside the softmax. With
    ``weight=False``, y = x.

    Shapes: graph with N nodes, batched or not; x (N, in_dim) -> out (N, out_dim).
    """

    def __init__(
        self,
        in_dim: int,
        out_dim: int,
        *,
        heads: int = 4,
        attention_dropout: float = 0.0,
        edge_features: FeatureSpec | None = None,
        weight: bool = True,
        last: bool = False,
    ) -> None:
        super().__init__(in_dim)
        check_unmapped(weight, in_dim, out_dim)
        self.attention = Attention(out_dim, heads, last, attention_dropout, nn.LeakyReLU(0.2))
        width = self.attention.width
        self.linear = Linear(in_dim, width, bias=False) if weight else None
        self.embed_edges = EdgeEmbedding(edge_features, width) if edge_features else None
        self.loop = nn.Parameter(torch.zeros(1, width)) if edge_features else None
        self.bias = nn.Parameter(torch.zeros(out_dim))
        if self.linear:
            nn.init.xavier_uniform_(self.linear.weight)

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        if term is not None and self.loop is not None:
            term = _with_loops(term, self.loop, structure.num_nodes)
        y = self.linear(x) if self.linear else x
        return self.attention(structure, y, edge_weight, term) + self.bias


def _with_loops(term: ops.EdgeTerm, loop: Tensor, count: int) -> ops.EdgeTerm:
    if term.rows is None:
        return ops.EdgeTerm(torch.cat([term.table, loop.expand(count, -1)]))
    rows = np.concatenate([term.rows, np.full(count, len(term.table), term.rows.dtype)])
    return ops.EdgeTerm(torch.cat([term.table, loop]), rows)
