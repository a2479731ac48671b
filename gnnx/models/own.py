"""A user's own layer or module as a model."""

import copy
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gnnx import ops
from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.entry import Model, register_model
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.network import mlp_head
from gnnx.nn import pool

OWN_PREFIX = "own-"
MakeModule = Callable[[int, int], nn.Module]


class WholeModel:
    """Says that ``make(in_dim, out_dim)`` is the whole network, and not a layer to be stacked."""

    def __init__(self, make: MakeModule) -> None:
        self.make = make


class OwnNetwork(BaseNetwork):
    """A module called as ``module(graph, x)``, with x the features and then the encodings.

    Categories are one-hot, and nodes with neither get the constant 1. In a graph task it may
    return a row for each node, which is pooled. In a link or pair task its rows are node states.
    """

    def __init__(self, settings: Architecture, problem: Problem, make: MakeModule) -> None:
        super().__init__(settings, problem)
        features = problem.node_features or 0
        columns = (features if isinstance(features, int) else sum(features)) + problem.encodings
        self.module = make(columns or 1, settings.width if problem.of_pairs else problem.outputs)
        self.arguments = set(inspect.signature(self.module.forward).parameters)
        if problem.of_pairs:
            self.head = mlp_head(
                settings, settings.width, problem.outputs, settings.post_layers or 2
            )

    def forward(self, inputs: Inputs) -> Tensor:
        graph, problem = inputs.graph, self.problem
        extras = {key: getattr(inputs, key) for key in ("edge_features", "edge_weight")}
        if inputs.edge_weight is not None and "edge_weight" not in self.arguments:
            raise ValueError("This needs edge weights: give your forward an `edge_weight`.")
        given = {k: v for k, v in extras.items() if v is not None and k in self.arguments}
        out = self.module(graph, self._columns(inputs), **given)
        out = out[:, None] if out.ndim == 1 else out
        if problem.task == "graph" and len(out) == graph.num_nodes() != graph.batch_size:
            out = pool(graph, out, self.settings.pooling)
        rows = graph.batch_size if problem.task == "graph" else graph.num_nodes()
        width = self.settings.width if problem.of_pairs else problem.outputs
        if out.shape != (rows, width):
            remedy = "return that, or set width" if problem.of_pairs else "return that"
            raise ValueError(
                f"Your module returned the shape {tuple(out.shape)}, but this {problem.task} task "
                f"needs {(rows, width)}: {remedy}."
            )
        return out if problem.of_pairs else self.on_label_scale(out)

    def score_pairs(self, states: Tensor, pairs: np.ndarray) -> Tensor:
        return self.on_label_scale(self.head(ops.pair_product(states, pairs)))

    def _columns(self, inputs: Inputs) -> Tensor:
        features, categories = inputs.node_features, self.problem.node_features
        if isinstance(features, ops.SparseRows):
            entries = features.entries
            src, dst, _ = entries.on(self.device)
            dense = features.values.new_zeros(entries.num_dst, entries.num_src)
            features = dense.index_put((dst.ids, src.ids), features.values, accumulate=True)
        elif features is not None and not isinstance(categories, int | None):
            columns = zip(features.long().T, categories, strict=True)
            features = torch.cat([functional.one_hot(*each) for each in columns], 1).float()
        blocks = [each for each in (features, self.scaled_encodings(inputs)) if each is not None]
        if not blocks:
            return torch.ones(inputs.graph.num_nodes(), 1, device=self.device)
        return torch.cat(blocks, dim=1)


def register_own(model: Any, name: str | None = None) -> str:
    """Register a layer class, a `WholeModel`, a module or a `Model`, and return its name."""
    if isinstance(model, Model):
        entry, source = model, model.network or next(iter(model.backbones.values()))
    elif isinstance(model, nn.Module | WholeModel):
        source = type(model) if isinstance(model, nn.Module) else model.make
        make = model.make if isinstance(model, WholeModel) else lambda *_: copy.deepcopy(model)
        entry = Model(network=lambda settings, problem: OwnNetwork(settings, problem, make))
    elif callable(model):
        entry, source = Model({"own": model}), model
    else:
        raise TypeError(f"Cannot train a {type(model).__name__}: give a name, a layer or a module.")
    title = getattr(getattr(source, "func", source), "__name__", "model").strip("<>")
    name = name or f"{OWN_PREFIX}{title.lower()}"
    register_model(name, entry)
    return name
