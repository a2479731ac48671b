"""RWNN's layer: random-walk kernels between each input graph and trainable hidden graphs."""

import numpy as np
import torch
from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.layer import checked_features
from gnnx.structure import Structure, structure_of


class RandomWalkKernel(nn.Module):
    """Compare graphs with hidden ones by their walks (Nikolentzos and Vazirgiannis, NeurIPS 2020).

        k_p = s.T (A kron B)^p s = sum of (x.T A^p x) * (Z.T B^p Z),   s = vec(Z x.T)

    for p from 0 to `steps`. A hidden graph has the features Z and the adjacency B, which holds
    ``relu(theta)`` on both sides of a zero diagonal. `normalize` divides by the graph's node count.

    The second, moment form is used unless `in_dim` is over ``hidden_graphs * hidden_nodes``, where
    it saves nothing, or `dropout` applies. That drops entries of ``(B^p Z)(A^p x).T``, which only
    the Kronecker form has.

    Shapes: x (N, in_dim), edge_weight (E,) -> float64 (graphs, (steps + 1) * hidden_graphs), with
    the length outermost. Repeated edges and loops count as they are. The graph is not modified.

    >>> layer = RandomWalkKernel(1, hidden_graphs=1, hidden_nodes=3, steps=3)
    >>> _ = nn.init.ones_(layer.theta), nn.init.ones_(layer.features)
    >>> path = dgl.graph(([0, 1, 1, 2], [1, 0, 2, 1]))
    >>> layer(path, torch.ones(3, 1)).tolist()
    [[9.0, 24.0, 72.0, 192.0]]
    """

    def __init__(
        self,
        in_dim: int,
        *,
        hidden_graphs: int = 16,
        hidden_nodes: int = 5,
        steps: int = 2,
        normalize: bool = False,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        if min(in_dim, hidden_graphs, hidden_nodes) < 1 or steps < 0:
            raise ValueError(
                f"Got {hidden_graphs} hidden graphs of {hidden_nodes} nodes, {in_dim} features and "
                f"{steps} steps: give sizes of at least 1, and 0 or more steps."
            )
        self.steps = steps
        self.normalize = normalize
        self.dropout = dropout
        self.pairs = np.stack(np.triu_indices(hidden_nodes, 1))
        self.theta = nn.Parameter(torch.empty(hidden_graphs, self.pairs.shape[1]))
        self.features = nn.Parameter(torch.empty(hidden_graphs, hidden_nodes, in_dim))
        # The hidden graphs are a batch of weighted complete graphs, so the same ops serve them.
        starts = hidden_nodes * np.arange(hidden_graphs)[:, None]
        lower, upper = (self.pairs[:, None] + starts).reshape(2, -1)
        ends = np.concatenate([lower, upper]), np.concatenate([upper, lower])
        self.hidden = Structure(*ends, np.full(hidden_graphs, hidden_nodes))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.uniform_(self.theta, -1, 1)
        nn.init.uniform_(self.features, 0, 1)

    def adjacency(self) -> Tensor:
        """Each hidden graph's B: (hidden_graphs, hidden_nodes, hidden_nodes)."""
        graphs, nodes, _ = self.features.shape
        upper = self.theta.new_zeros(graphs, nodes, nodes)
        upper[:, self.pairs[0], self.pairs[1]] = self.theta.relu()
        return upper + upper.mT

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_weight: Tensor | None = None,
        *,
        basis: Tensor | None = None,
    ) -> Tensor:
        """With a `basis` (K, in_dim), x is (N, K) and the nodes' features are ``x @ basis``.

        That product is never made, since S = (Z basis.T) x.T. For one-hot x the input's moments
        are then K x K walk counts, which need no gradient.
        """
        structure = structure_of(graph)
        hidden = ops.HiddenGraphs(self.hidden, self.features, self.theta, basis)
        columns = hidden.features.shape[2] if basis is None else basis.shape[0]
        x = checked_features(structure, x, columns)
        dropout = self.dropout if self.training else 0.0
        if dropout or columns > self.hidden.num_nodes:
            values = self._kronecker_form(structure, x, edge_weight, hidden, dropout)
        else:
            values = ops.walk_kernel(structure, x, hidden, self.steps, edge_weight)
        if self.normalize:
            return values / structure.divisors_on(x.device)
        return values

    def _kronecker_form(
        self,
        structure: Structure,
        x: Tensor,
        edge_weight: Tensor | None,
        hidden: ops.HiddenGraphs,
        dropout: float,
    ) -> Tensor:
        x, z, hidden_weight = x.double(), hidden.rows(), hidden.weights()
        similarity = walked = x @ z.T
        values = []
        for step in range(self.steps + 1):
            if step:
                x = ops.propagate(structure.edges, x, weight=edge_weight)
                z = ops.propagate(self.hidden.edges, z, weight=hidden_weight)
                walked = x @ z.T
            kept = nn.functional.dropout(walked, dropout)
            values.append(ops.propagate(structure.membership, similarity * kept))
        return torch.cat(values, dim=1).unflatten(1, (-1, self.features.shape[1])).sum(dim=2)
