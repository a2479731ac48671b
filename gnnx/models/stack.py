"""Layers one after another, with norms, skips, jumping knowledge and the virtual node."""

import functools
import inspect
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, Literal

import torch
from torch import Tensor, nn

from gnnx.dgl_compat import dgl
from gnnx.models.architecture import Architecture
from gnnx.models.calls import caller_of, checked_output, layer_options, make_layer
from gnnx.models.inputs import Inputs, Problem
from gnnx.nn import Activation, VirtualNode, draw_anchors
from gnnx.nn.embedding import FeatureSpec

Before = Callable[[int, Tensor], Tensor]


def projections(settings: Architecture, problem: Problem) -> int:
    """How many of the first layer's weights the encoder can be, which keeps sparse input sparse.

    The encoder is then that many times as wide as the layer's output. 0 means that it cannot.
    """
    layer = settings.entry.backbones[settings.backbone_name()]
    count = getattr(layer, "projections", 1) if "weight" in layer_options(layer) else 0
    is_linear = isinstance(problem.node_features, int) and not settings.pre_layers
    is_kept = settings.jumping != "none" or settings.skip == "concat"
    return count if is_linear and problem.task != "graph" and (count == 1 or not is_kept) else 0


class Stack(nn.Module):
    """The model's layer through `widths`, each followed by a norm, an activation and dropout.

    A layer is made as ``layer(in_dim, out_dim)``. Its keyword-only parameters are filled by name
    from the settings, `edge_features`, `first`, `last` and `state_dim`, which is the previous
    layer's width. It is called as ``layer(graph, x)``, with those of `edge_features`,
    `edge_weight`, `coefficients`, `anchors` and `edge_states` that it names. One that names
    `edge_states` also returns them, for the next layer. `caller_of` adapts DGL's and PyG's layers.

    Parameters
    ----------
    ending
        What follows the last layer: "none", the "norm" and dropout, or the "full" activation.
    projected
        Whether the input is a linear map of features, so that the first layer needs no weight.
    """

    def __init__(
        self,
        settings: Architecture,
        widths: Sequence[int],
        *,
        edge_features: FeatureSpec | None = None,
        ending: Literal["none", "norm", "full"] = "full",
        projected: bool = False,
    ) -> None:
        super().__init__()
        self.settings, self.widths = settings, tuple(widths)
        layer = settings.entry.backbones[settings.backbone_name()]
        accepted, depth = layer_options(layer), len(widths) - 1
        self.in_dims = [*(accumulate(widths) if settings.skip == "concat" else widths)][:-1]
        self.layers, self.activations = nn.ModuleList(), nn.ModuleList()
        for index, width in enumerate(widths[1:]):
            last = index == depth - 1
            offered = dict(settings, edge_features=edge_features, first=not index, last=last)
            offered["state_dim"] = widths[index]
            options = {key: offered[key] for key in accepted & offered.keys()}
            if projected and not index:
                options["weight"] = False
            self.layers.append(make_layer(layer, self.in_dims[index], width, options))
            function = "none" if last and ending == "norm" else settings.activation
            self.activations.append(
                Activation(width, function="none")
                if last and ending == "none"
                else Activation(
                    width, norm=settings.norm, function=function, dropout=settings.dropout
                )
            )
        self.arguments = set(inspect.signature(self.layers[0].forward).parameters)
        self.call = caller_of(self.layers[0])
        self.reads_edge_features = bool(edge_features)
        self.virtual_node = None
        if settings.virtual_node:
            self.virtual_node = VirtualNode(
                widths[0], depth, norm=settings.norm, dropout=settings.dropout
            )
        self.out_dim = sum(widths) if settings.jumping == "concat" else widths[-1]

    def forward(self, inputs: Inputs, x: Tensor, *, positions: bool = False) -> Tensor:
        """Return each node's final state or, with `positions`, P-GNN's position embedding."""
        extras, states, shared = self.extras(inputs), [x], None
        for index in range(len(self.layers)):
            if self.virtual_node is not None:
                states[-1], shared = self.virtual_node(inputs.graph, states[-1], shared, index)
            states.append(self.step(index, inputs.graph, states, extras))
            if self.settings.jumping == "none" and self.settings.skip != "concat":
                del states[0]
        return extras["positions"] if positions else self.combine(states)

    def extras(self, inputs: Inputs) -> dict[str, Any]:
        """What the layers may ask for besides the graph and the states."""
        settings = self.settings
        if inputs.edge_weight is not None and "edge_weight" not in self.arguments:
            raise ValueError(f"{settings.model} takes no edge weights: choose another model.")
        extras: dict[str, Any] = {
            "edge_features": inputs.edge_features if self.reads_edge_features else None,
            "edge_weight": inputs.edge_weight,
            "coefficients": inputs.coefficients,
        }
        if "anchors" in self.arguments:
            extras["anchors"] = draw_anchors(
                inputs.graph,
                copies=settings.anchor_copies,
                max_hops=settings.max_hops,
                seed=None if self.training else 0,
                device=next(self.parameters()).device,
            )
        return extras

    def step(
        self,
        index: int,
        graph: dgl.DGLGraph,
        states: Sequence[Tensor],
        extras: dict[str, Any],
        *,
        before: Before | None = None,
        rows: int | None = None,
    ) -> Tensor:
        """Return the state that follows `states`, and leave in `extras` what the layer passes on.

        ``before(index, x)`` changes the layer's input and not the skip's. With `rows`, only the
        first so many rows are kept.
        """
        x = states[-1]
        heard = torch.cat([*states], dim=1) if self.settings.skip == "concat" else x
        given = {key: extras[key] for key in self.arguments if extras.get(key) is not None}
        heard = before(index, heard) if before else heard
        update = self.call(self.layers[index], graph, heard, **given)
        if "anchors" in self.arguments:
            update, extras["positions"] = update
        elif "edge_states" in self.arguments:
            update, extras["edge_states"] = update
        update = checked_output(update, x.shape[0], self.widths[index + 1])
        if rows is not None:
            x, update = x[:rows], update[:rows]
        adds = self.settings.skip == "add" and x.shape == update.shape
        return self.activations[index](update, x if adds else None)

    def combine(self, states: Sequence[Tensor]) -> Tensor:
        """Jumping knowledge over the input and every layer's output."""
        how = self.settings.jumping
        if how == "none":
            return states[-1]
        if how == "concat":
            return torch.cat([*states], dim=1)
        return functools.reduce(torch.add if how == "sum" else torch.maximum, states)
