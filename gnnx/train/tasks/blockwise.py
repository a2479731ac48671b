"""Running a stack of layers on blocks of a graph, never on the whole of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from gnnx import ops
from gnnx.models import Inputs, Network
from gnnx.models.stack import Stack
from gnnx.nn import SAGELayer
from gnnx.structure import simple_graph, structure_of, tensor_on
from gnnx.train.batches import EncodedGraphs
from gnnx.train.tasks.neighbours import ALL, Block, Neighbours

# `exact` takes as many nodes and edges at a time as give this many values in a layer.
_VALUES_AT_ONCE = 1 << 22


class Blockwise:
    """A node network's outputs on these graphs, from a sample of the neighbours or from them all.

    A sampled edge counts for the edges that it stands in for, and degrees are the whole graph's,
    so a layer's sum or mean is right on average. Encodings come from the whole graph too.
    """

    def __init__(self, graphs: EncodedGraphs) -> None:
        self.graphs = graphs
        self.neighbours = Neighbours(graphs.dataset)

    def sampled(self, network: Network, targets: np.ndarray, fanout: Sequence[int]) -> Tensor:
        """The outputs of distinct nodes, from a new sample of their neighbours."""
        stack, edge_states = network.stack, None
        states: list[Tensor] = []
        for index, block in enumerate(self.neighbours.blocks(targets, fanout)):
            inputs = self._inputs(stack, block, with_nodes=not index)
            states = states or [_encoded(network, inputs)]
            extras = stack.extras(inputs)
            if edge_states is not None:
                extras["edge_states"] = edge_states[: len(block.edges)]
            state = stack.step(index, inputs.graph, states, extras, rows=block.targets)
            states = [*(each[: block.targets] for each in states), state]
            edge_states = extras.get("edge_states")
        return _outputs(network, states)

    def exact(self, network: Network, ids: np.ndarray) -> Tensor:
        """What the network gives on the whole graph, by one layer and a few nodes at a time."""
        stack, neighbours = network.stack, self.neighbours
        size = max(1, _VALUES_AT_ONCE // max(stack.in_dims))
        needed = [np.bincount(ids, minlength=len(neighbours.degrees)) > 0]
        while len(needed) < len(stack.layers):
            needed.insert(0, neighbours.with_neighbours(needed[0]))
        # Edge states are not stored. They follow from the node states of all earlier layers.
        replays = "edge_states" in stack.arguments
        keeps_all = replays or stack.settings.skip == "concat" or stack.settings.jumping != "none"

        stored: list[Tensor] = []

        def states_of(nodes: np.ndarray, inputs: Inputs) -> list[Tensor]:
            first = [_encoded(network, inputs)] if keeps_all or not stored else []
            return first + [ops.take(each, nodes) for each in stored]

        for index, mask in enumerate(needed):
            result = None
            for targets in neighbours.runs(np.flatnonzero(mask), size):
                (block,) = neighbours.blocks(targets, [ALL])
                inputs = self._inputs(stack, block, with_nodes=keeps_all or not index)
                states, extras = states_of(block.nodes, inputs), stack.extras(inputs)
                for earlier in range(index if replays else 0):
                    stack.step(earlier, inputs.graph, states[: earlier + 1], extras)
                state = stack.step(index, inputs.graph, states, extras, rows=len(targets))
                if index == len(needed) - 1:
                    state = _outputs(network, [*(each[: len(targets)] for each in states), state])
                if result is None:
                    result = state.new_empty(len(mask), state.shape[1])
                result[tensor_on(targets, state.device)] = state
            assert result is not None
            stored = [*stored, result] if keeps_all else [result]
        return ops.take(stored[-1], ids)

    def _inputs(self, stack: Stack, block: Block, with_nodes: bool) -> Inputs:
        """The block as a layer's inputs. Only the encoder needs them `with_nodes`."""
        size, degrees = len(block.nodes), self.neighbours.degrees[block.nodes]
        graph = simple_graph(block.src, block.dst, np.array([size]), np.array([len(block.src)]))
        inputs = self.graphs.part(
            graph, block.nodes if with_nodes else block.nodes[:0], block.edges
        )
        sampled = np.bincount(block.dst, minlength=block.targets)
        if not np.array_equal(sampled, degrees[: block.targets]):
            stands_for = tensor_on(
                degrees[block.dst] / sampled[block.dst], self.graphs.device
            ).float()
            if inputs.coefficients is not None:  # GraphSNN weights an edge by its coefficient + 1
                inputs = replace(inputs, coefficients=(inputs.coefficients + 1) * stands_for - 1)
            else:  # layers count a target's edges by their weights, which restores its degree
                degrees[: block.targets] = sampled
                inputs = replace(inputs, edge_weight=stands_for if _adds_up(stack) else None)
        structure_of(graph).in_degree = degrees
        return inputs


def _adds_up(stack: Stack) -> bool:
    """Whether a layer's result grows with its number of edges. SAGE's and GatedGCN's do not."""
    is_scale_free = isinstance(stack.layers[0], SAGELayer) or "edge_states" in stack.arguments
    return "edge_weight" in stack.arguments and not is_scale_free


def _encoded(network: Network, inputs: Inputs) -> Tensor:
    return network.encoder(inputs, network.scaled_encodings(inputs))


def _outputs(network: Network, states: list[Tensor]) -> Tensor:
    return network.on_label_scale(network.head(network.stack.combine(states)))
