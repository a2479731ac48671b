"""ID-GNN-Full (You et al., AAAI 2021, arXiv:2101.10320), and its join with P-GNN and GraphSNN."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from gnnx import ops, world
from gnnx.models.architecture import Architecture
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.locality import check_local
from gnnx.models.network import Network, mlp_head
from gnnx.nn import Activation, Linear
from gnnx.ops.copies import Copies, Cutter, Requests
from gnnx.structure import structure_of, tensor_on
from gnnx_kernels.runtime.memory import require_memory

# A block of copies holds about this many state values, over all layers, or as many as the graph.
BLOCK_VALUES = 1 << 25
_BYTES_PER_VALUE = 24  # with what the layers keep for the backward pass
MAX_EDGES = 1 << 31
_SAMPLED_COPIES = 256
_REMEDY = "use fewer layers, a smaller batch_size, or the model idgnn-fast"


class Embedded(NamedTuple):
    """A graph's inputs, and each node's state before the first layer."""

    inputs: Inputs
    x: Tensor


class IDGNN(Network):
    """Each node is embedded in a copy of the graph in which it alone, the root, is coloured.

    Before each layer, the root's state h becomes ``h + W_id h``, so that the root sends by a second
    message function whatever the backbone is. With every W_id zero, the embeddings are the plain
    network's. A graph pools its roots. A pair (u, v) is read from u's state in v's copy and v's in
    u's; in a link task, those copies lack the edge between them.

    A backbone must read only incoming edges and in-degrees, which `check_local` tests.
    """

    marked = False

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        super().__init__(settings, problem)
        check_local(self.stack, problem.edge_features)
        self.colours = nn.ModuleList(
            Linear(width, width, bias=False) for width in self.stack.in_dims
        )
        if problem.of_pairs:
            depth = settings.layers if settings.post_layers is None else settings.post_layers
            self.head = mlp_head(settings, 2 * self.stack.out_dim, problem.outputs, depth)

    def node_states(self, inputs: Inputs, x: Tensor) -> Any:
        embedded = Embedded(inputs, x)  # which copies a pair task needs depends on its pairs
        return embedded if self.problem.of_pairs else self.root_states(embedded)

    def predict_nodes(self, inputs: Inputs, ids: np.ndarray) -> Tensor:
        embedded = Embedded(inputs, self.encoder(inputs, self.scaled_encodings(inputs)))
        return self.on_label_scale(self.head(self.root_states(embedded, ids)))

    def score_pairs(self, states: Any, pairs: np.ndarray) -> Tensor:
        both = self.conditional_states(states, np.vstack([pairs, pairs[:, ::-1]]))
        there, back = both.unflatten(0, (2, len(pairs)))
        # Out of reach both are uncoloured, and only their product can say that they are alike.
        return self.on_label_scale(self.head(torch.cat([(there + back) / 2, there * back], dim=1)))

    def root_states(self, embedded: Embedded, ids: np.ndarray | None = None) -> Tensor:
        """The embedding of each of these nodes, or of all, from its own copy."""
        structure = structure_of(embedded.inputs.graph)
        requests = Requests.of_nodes(
            structure, np.arange(structure.num_nodes) if ids is None else ids
        )
        return self._run(embedded, requests, keep=ids is None)

    def conditional_states(self, embedded: Embedded, pairs: np.ndarray) -> Tensor:
        """For each row (v, u) of `pairs`, u's state in the copy in which v is coloured."""
        structure = structure_of(embedded.inputs.graph)
        requests, places = Requests.of_pairs(structure, pairs, hide=self.problem.task == "link")
        return ops.take(self._run(embedded, requests), places)

    def first_states(self, x: Tensor, copies: Copies) -> Tensor:
        return ops.take(x, copies.node_ids)

    def read(self, states: Tensor, copies: Copies) -> Tensor:
        return ops.take(states, copies.targets)

    def _run(self, embedded: Embedded, requests: Requests, keep: bool = False) -> Tensor:
        """The targets' states. With `keep`, copies that fit one block stay with the graph."""
        inputs, x = embedded
        structure = structure_of(inputs.graph)
        cutter = Cutter(structure, requests, self.settings.layers, self.marked)

        # Ranks must take the same steps, as they share their norms' statistics and gradients.
        in_one = self.training and world.size() > 1

        def plan() -> list[Callable[[], Copies]]:
            blocks = list(self._blocks(cutter, in_one))
            if len(blocks) > 1:
                return blocks
            whole = blocks[0]()
            return [lambda: whole]

        key = ("copies", self.settings.layers, self.marked, self.settings.width, in_one)
        blocks = structure.derived(key, plan) if keep else plan()
        if len(blocks) == 1 or not (self.training and x.requires_grad):
            return torch.cat([self._run_block(x, inputs, cut) for cut in blocks])
        # Only the reentrant kind also frees a block's edges until the backward pass cuts it again.
        again = partial(checkpoint, self._run_block, use_reentrant=True)
        return torch.cat([again(x, inputs, cut) for cut in blocks])

    def _blocks(self, cutter: Cutter, in_one: bool) -> Iterator[Callable[[], Copies]]:
        """Deal the copies into blocks that fit in memory, and yield what cuts each."""
        copies, structure = np.arange(len(cutter.requests.roots)), cutter.structure
        # Where the limit is within reach a sample comes first, to refuse a hopeless case at once.
        at_risk = len(copies) * len(structure.edges) > MAX_EDGES
        for stride in (len(copies) // _SAMPLED_COPIES + 1, 1) if at_risk else (1,):
            sizes = cutter.measure(copies[::stride].copy())
            if (edges := stride * sizes[:, 1].sum()) > MAX_EDGES:
                raise MemoryError(
                    f"The coloured copies of {self.settings.model} would have about {edges:.1e} "
                    f"edges in one step, and the limit is {MAX_EDGES:.1e}: {_REMEDY}."
                )
        per_row = self.settings.width * self.settings.layers
        costs = (per_row, per_row // 4 if self.problem.edge_features else 4)
        shared = structure.num_nodes * costs[0] + len(structure.edges) * costs[1]
        ends = np.cumsum(sizes @ costs)
        total = ends.max(initial=0)
        budget = total + 1 if in_one else max(BLOCK_VALUES, shared)
        largest = shared + min(budget, total)
        require_memory(_BYTES_PER_VALUE * largest, "A block of coloured copies", _REMEDY)
        cuts = np.flatnonzero(np.diff(ends // budget)) + 1
        for start, stop in pairwise([0, *cuts, len(copies)]):
            yield partial(cutter.cut, start, stop, sizes[start:stop])

    def _run_block(self, x: Tensor, inputs: Inputs, cut: Callable[[], Copies]) -> Tensor:
        copies, stack, shared_rows = cut(), self.stack, len(x)
        roots = tensor_on(copies.offsets[:-1], x.device)

        def colour(index: int, heard: Tensor) -> Tensor:
            return heard.index_add(0, roots, self.colours[index](heard.index_select(0, roots)))

        by_edge: dict[str, Any] = {
            name: ops.take(values, copies.edge_ids)
            for name in ("edge_features", "edge_weight")
            if (values := getattr(inputs, name)) is not None
        }
        extras = stack.extras(replace(inputs, **by_edge))
        graph = copies.structure if self.settings.entry.bare else copies.graph
        states, virtual = [self.first_states(x, copies)], None
        for index in range(len(self.colours)):
            if stack.virtual_node is not None:  # it hears the shared rows, and speaks to all
                before = states[-1][:shared_rows]
                after, virtual = stack.virtual_node(inputs.graph, before, virtual, index)
                states[-1] = states[-1] + ops.take(after - before, copies.node_ids)
            states.append(stack.step(index, graph, states, extras, before=colour))
        return self.read(stack.combine(states), copies)


class IDGNNPlus(IDGNN):
    """`IDGNN` whose copies also mark positions, as P-GNN does, and overlaps, as GraphSNN does.

    With K layers, each node within K hops of the root starts with its distance to the root. Those
    within one hop also get their triangles and 4-cliques inside that neighbourhood. A node's
    embedding is a layer over its own final state and the mean of all those in its K-hop copy.
    """

    marked = True

    def __init__(self, settings: Architecture, problem: Problem) -> None:
        if problem.task == "node" and not settings.post_layers:
            settings = settings.model_copy(update={"post_layers": 1})
        super().__init__(settings, problem)
        self.marks = Linear(settings.layers + 3, self.stack.in_dims[0], bias=False)
        if not problem.of_pairs:
            width = self.stack.out_dim
            self.readout = nn.Sequential(
                Linear(2 * width, width),
                Activation(width, norm=settings.norm, function=settings.activation),
            )

    def first_states(self, x: Tensor, copies: Copies) -> Tensor:
        def marks() -> Tensor:
            distances = copies.hop[:, None] == np.arange(self.settings.layers + 1)
            return torch.from_numpy(np.hstack([distances, np.log1p(copies.overlaps)])).to(x)

        key = ("marks", x.dtype, x.device)
        marked = self.marks(copies.structure.derived(key, marks))
        return super().first_states(x, copies) + marked

    def read(self, states: Tensor, copies: Copies) -> Tensor:
        own = super().read(states, copies)
        if self.problem.of_pairs:
            return own
        sizes = tensor_on(np.diff(copies.offsets), states.device)
        mean = ops.propagate(copies.membership, states) / sizes[:, None]
        return self.readout(torch.cat([own, mean], dim=1))
