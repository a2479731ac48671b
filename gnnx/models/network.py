"""One stack for every model and task."""

import inspect
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.encoder import NodeEncoder, Scaling
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import MLP, Activation, Linear, VirtualNode, draw_anchors, pool


class Network(nn.Module):
    """An encoder, a stack of layers and a head, laid out as OGB's baselines are.

    Called with `Inputs`, it returns a row of outputs for each graph or node. In a link task it
    returns node states, for `score_pairs`.

    >>> settings = Architecture(model="gcn", layers=3, width=256)
    >>> network = Network(settings, Problem("node", outputs=40, node_features=128))
    >>> sum(parameter.numel() for parameter in network.parameters())
    110120
    """

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__()
        self.settings = settings
        self.problem = problem
        task, width, anchors = problem.task, settings.width, settings.entry.anchors
        if settings.virtual_node and task != "graph":
            raise ValueError(
                f"A virtual node is for batches of graphs: set virtual_node=false in a {task} task."
            )

        # In a node task, the last layer that hears from neighbours gives the outputs itself.
        headless = task == "node" and not anchors
        widths = [width] * settings.layers + [problem.outputs if headless else width]
        layer = settings.entry.backbones[settings.backbone_name()]
        accepted = inspect.signature(layer).parameters
        offered = {
            "edge_features": problem.edge_features,
            "batch_norm": settings.batch_norm,
            "lam": settings.lam,
            "normalize": settings.normalize,
        }
        options: list[dict[str, Any]] = [
            {key: value for key, value in offered.items() if key in accepted} for _ in widths[1:]
        ]
        # The encoder of numeric features is linear, so it can be a convolution's own weight.
        if "weight" in accepted and task != "graph" and isinstance(problem.node_features, int):
            options[0]["weight"] = False
            widths[0] = widths[1]

        self.encoder = NodeEncoder(
            problem, widths[0], settings.input_dropout, settings.encoding_scale
        )
        self.layers = nn.ModuleList(
            layer(*dims, **own) for dims, own in zip(pairwise(widths), options, strict=True)
        )
        norm, dropout = settings.batch_norm, settings.dropout
        self.activations = nn.ModuleList(
            Activation(width, batch_norm=norm, dropout=dropout) for _ in widths[2:]
        )
        if headless or task == "link":
            self.activations.append(nn.Identity())
        else:
            self.activations.append(Activation(width, batch_norm=norm, relu=False, dropout=dropout))
        self.virtual_node = None
        if settings.virtual_node:
            self.virtual_node = VirtualNode(
                width, settings.layers, batch_norm=norm, dropout=dropout
            )

        self.head: nn.Module
        if task == "link":
            self.head = (
                PositionHead() if anchors else MLP(*[width] * settings.layers, 1, dropout=dropout)
            )
        else:
            self.head = nn.Identity() if headless else Linear(width, problem.outputs)
        self.targets = Scaling(problem.outputs)

    def forward(self, inputs: Inputs) -> Tensor:
        settings, graph = self.settings, inputs.graph
        extras: dict[str, Any] = {}
        if settings.entry.anchors:
            extras["anchors"] = draw_anchors(
                graph,
                copies=settings.anchor_copies,
                max_hops=settings.max_hops,
                seed=None if self.training else 0,
            )
        elif self.problem.edge_features:
            extras["edge_features"] = inputs.edge_features
        if settings.entry.coefficients:
            extras["coefficients"] = inputs.coefficients

        x, state = self.encoder(inputs), None
        for index, (layer, activation) in enumerate(
            zip(self.layers, self.activations, strict=True)
        ):
            if self.virtual_node is not None:
                x, state = self.virtual_node(graph, x, state, index)
            update = layer(graph, x, **extras)
            if settings.entry.anchors:
                update, position = update
            update = activation(update)
            x = x + update if settings.residual and x.shape == update.shape else update

        if self.problem.task == "link":
            return functional.normalize(position) if settings.entry.anchors else x
        if self.problem.task == "graph":
            x = pool(graph, x, settings.pooling)
        return torch.addcmul(self.targets.mean, self.head(x), self.targets.std)

    def score_pairs(self, states: Tensor, pairs: np.ndarray) -> Tensor:
        """The logit that each row (u, v) of `pairs` is an edge."""
        return self.head(ops.pair_product(states, pairs))[:, 0]


class PositionHead(nn.Module):
    """The dot product of two unit positions, as a logit. No weight belongs to any one set."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.tensor(4.0))
        self.shift = nn.Parameter(torch.tensor(0.0))

    def forward(self, products: Tensor) -> Tensor:
        return self.scale * products.sum(dim=1, keepdim=True) + self.shift
