"""Whether a layer can run on ID-GNN's copies, whose rows keep only their incoming edges."""

import copy

import torch
from torch import Tensor

from gnnx.dgl_compat import dgl
from gnnx.models.inputs import Inputs
from gnnx.models.stack import Stack
from gnnx.nn import Activation, GATLayer, GCNLayer, GINLayer, SAGELayer
from gnnx.nn.embedding import FeatureSpec

_KNOWN = (GATLayer, GCNLayer, GINLayer, SAGELayer)
# A triangle with a tail, so that degrees differ.
_SRC, _DST, _NODES = [0, 1, 1, 2, 2, 0, 0, 3], [1, 0, 2, 1, 0, 2, 3, 0], 4


def check_local(stack: Stack, edge_features: FeatureSpec | None) -> None:
    """Refuse layers that read more than a node's state, its senders' states and their in-degrees.

    The test unrolls a small graph into tiers of its nodes. The first has other states, and the
    second hears from it. The last two both hear from the second, so they must get the graph's own
    result, though out-degrees and all that is two hops away have changed.
    """
    if type(stack.layers[0]) in _KNOWN:
        return
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        probe, src, dst = copy.deepcopy(stack).eval(), torch.tensor(_SRC), torch.tensor(_DST)
        probe.activations[0] = Activation(stack.widths[1], function="none")
        other, x = torch.randn(2, _NODES, stack.in_dims[0])
        expected = _first_layer(probe, src, dst, x, edge_features)
        tiers = _NODES * torch.tensor([[0, 0, 1, 1], [0, 1, 2, 3]])[:, :, None]
        ends = (tiers[0] + src).ravel(), (tiers[1] + dst).ravel()
        try:
            found = _first_layer(probe, *ends, torch.cat([other, x, x, x]), edge_features)
        except ValueError:  # as GraphSNN's, at edges that have no reverse
            found = None
    if found is None or not torch.allclose(found[-_NODES:], expected, rtol=1e-3, atol=1e-5):
        raise ValueError(
            f"{type(stack.layers[0]).__name__} reads out-degrees or nodes beyond its neighbours, "
            "which differ in ID-GNN's copies: use a layer that reads only incoming edges and "
            "in-degrees, such as gnnx.nn.GCNLayer, or the model idgnn-fast."
        )


def _first_layer(
    stack: Stack, src: Tensor, dst: Tensor, x: Tensor, features: FeatureSpec | None
) -> Tensor:
    values = None
    if isinstance(features, int):
        values = torch.ones(len(src), features)
    elif features:
        values = torch.zeros(len(src), len(features), dtype=torch.int64)
    inputs = Inputs(dgl.graph((src, dst)), edge_features=values)
    return stack.step(0, inputs.graph, [x], stack.extras(inputs))
