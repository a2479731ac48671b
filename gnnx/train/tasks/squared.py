"""Link prediction by least squares over every pair of nodes, with no pair listed but the edges."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gnnx import ops
from gnnx.models import BaseNetwork
from gnnx.models.network import DotHead
from gnnx.nn import MLP
from gnnx.structure import Pattern, structure_of, tensor_on
from gnnx.train.tasks.link import LinkTask
from gnnx.train.tasks.targets import inputs_around, nodes_around

# This share of the mean degree is added to each, so that no node's pairs outweigh all the rest.
_DEGREE_FLOOR = 0.1


class SquaredLinkTask(LinkTask):
    """A pair's score is fitted to 1 for a training edge and to 0 for every other pair of its graph.

    A pair weighs the product of its nodes' inverse degrees, or the hubs would take all the width.
    Only the edges come in batches: each step has the whole of the rest, and draws no negative.
    """

    def prepare(self, show_progress: bool) -> None:
        super().prepare(show_progress)
        data = self.dataset
        degrees = np.bincount(data.src, minlength=data.num_nodes)
        self.weights = 1 / (degrees / degrees.mean() + _DEGREE_FLOOR)
        # The weight of the edges that leave each node.
        self.edge_mass = self.weights * np.bincount(
            data.src, self.weights[data.dst], data.num_nodes
        )

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        """The weighted squared error, as a share of that of scoring every pair 0."""
        steps = self._steps(rng)
        for step in rng.permutation(len(steps)):
            graphs, edges = steps[step]
            nodes = nodes_around(graphs, edges)
            inputs, edges = inputs_around(graphs, edges)
            x, head = linear_form(network, network(inputs))
            weights = torch.from_numpy(self.weights[nodes]).to(x)
            sizes = torch.tensor(structure_of(inputs.graph).graph_sizes)
            squares = sum_of_squares(x, head, weights, sizes, self.config.dropout)
            mass = float(self.edge_mass[nodes].sum())
            yield squares / mass - 2 * mean_score(x, head, weights, edges) + 1


def linear_form(network: BaseNetwork, states: object) -> tuple[Tensor, Tensor]:
    """`x` and `head` such that a pair scores ``(x[u] * x[v]) @ head``. Last comes the bias."""
    head = getattr(network, "head", None)
    if not isinstance(states, Tensor):
        raise ValueError(
            f"link_loss=squared needs one state for each node, which {network.settings.model} "
            "does not give: choose another model, or set link_loss=sampled."
        )
    if isinstance(head, DotHead):
        parts = [head.scale.expand(states.shape[1]), head.shift]
    elif isinstance(head, MLP) and len(head) == 1:
        parts = [each.flatten() for each in head.parameters()]
    else:
        raise ValueError("link_loss=squared needs a linear head: set post_layers=1.")
    return torch.cat([states, states.new_ones(len(states), 1)], dim=1), torch.cat(parts)


def sum_of_squares(
    x: Tensor, head: Tensor, weights: Tensor, graph_sizes: Tensor, dropout: float
) -> Tensor:
    """The sum of ``weights[u] * weights[v] * score(u, v) ** 2`` over all u and v of each graph.

    With G = x.T diag(weights) x, that is head.T (G * G) head. The result is the exact mean over
    dropout of the columns of ``x[u] * x[v]``, but the last, which only scales G * G's diagonal.
    """
    x = x * weights.sqrt()[:, None]
    if len(graph_sizes) == 1:
        columns = x.T.contiguous()
        with ops.precision("float32"):  # the terms of head's two signs nearly cancel
            squares = ops.linear(columns, columns).square()
    else:
        is_node = (torch.arange(int(graph_sizes.max())) < graph_sizes[:, None]).to(x.device)
        padded = x.new_zeros(*is_node.shape, x.shape[1]).masked_scatter(is_node[..., None], x)
        squares = (padded.mT @ padded).square().sum(dim=0)
    variance = (head.square() * squares.diagonal())[:-1].sum() * dropout / (1 - dropout)
    return head @ squares @ head + variance


def mean_score(x: Tensor, head: Tensor, weights: Tensor, pairs: np.ndarray) -> Tensor:
    """The mean score of `pairs`, each weighing the product of its nodes' `weights`."""
    pattern = Pattern(pairs[:, 0], pairs[:, 1], len(x), len(x))
    states = x[:, :-1] * weights[:, None]
    total = (ops.propagate(pattern, states) * states).sum(dim=0) @ head[:-1]
    return total / weights[tensor_on(pairs, x.device)].prod(dim=1).sum() + head[-1]
