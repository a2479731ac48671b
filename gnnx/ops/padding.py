"""A batch of graphs padded to a fixed shape, which exists only as tensors on a device.

Padding nodes belong to any graph, and padding edges join any nodes, but with the weight 0. So the
real rows never hear from them, and their own gradient is 0.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property

import torch
from torch import Tensor

from gnnx.structure import EACH, Ends, Links, Pattern, Structure


class LiveRows:
    """Which of some rows are real, as 1 and 0, and what their statistics need. At least two are."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    @cached_property
    def count(self) -> Tensor:
        return self.mask.sum()

    @cached_property
    def shares(self) -> Tensor:
        return self.mask / self.count

    @cached_property
    def unbiasing(self) -> Tensor:
        return self.count / (self.count - 1)


_live: ContextVar[dict[int, LiveRows] | None] = ContextVar("live", default=None)


def live_rows(count: int) -> LiveRows | None:
    """The real ones among `count` rows, if that is the padded number of nodes or of edges."""
    return (_live.get() or {}).get(count)


def is_padding() -> bool:
    return _live.get() is not None


class PaddedPattern(Pattern):
    def __init__(self, links: Links, num_src: int, num_dst: int) -> None:
        self.links, self.num_src, self.num_dst = links, num_src, num_dst

    def __len__(self) -> int:
        return self.num_src if self.links.src is EACH else len(self.links.src.ids)

    def on(self, device: torch.device) -> Links:
        return self.links

    @cached_property
    def reversed(self) -> Pattern:
        src, dst, live = self.links
        return PaddedPattern(Links(dst, src, live), self.num_dst, self.num_src)


class PaddedStructure(Structure):
    """Simple undirected graphs of these `sizes`. `owners` has each node's graph.

    A norm knows its rows by their number, so those of nodes, edges and graphs must all differ.
    """

    def __init__(
        self,
        ends: tuple[Tensor, Tensor],
        owners: Tensor,
        sizes: Tensor,
        live_nodes: Tensor,
        live_edges: Tensor,
    ) -> None:
        assert len({len(live_nodes), len(live_edges), len(sizes)}) == 3
        self.num_nodes = nodes = len(owners)
        self._ends, self._sizes, self._live = ends, sizes, (live_nodes, live_edges)
        self._derived = {}
        self.edge_shares = None
        self.edges = self._between_nodes(*ends, live_edges)
        self.loops = PaddedPattern(Links(EACH, EACH), nodes, nodes)
        to_graphs = Links(EACH, Ends(owners, len(sizes)), live_nodes)
        self.membership = PaddedPattern(to_graphs, nodes, len(sizes))

    @cached_property
    def edges_and_loops(self) -> Pattern:
        live_nodes, live_edges = self._live
        nodes = torch.arange(self.num_nodes, device=live_nodes.device)
        src, dst = (torch.cat([ids, nodes]) for ids in self._ends)
        return self._between_nodes(src, dst, torch.cat([live_edges, live_nodes]))

    def degrees_like(self, x: Tensor) -> Tensor:
        def counted() -> Tensor:
            return x.new_zeros(self.num_nodes).index_add_(0, self._ends[1], self._live[1].to(x))

        return self.derived(("degrees", x.dtype), counted)

    def divisors_on(self, device: torch.device) -> Tensor:
        return self._sizes.clamp(min=1)[:, None]

    @contextmanager
    def masking(self) -> Iterator[None]:
        """Inside the block, batch norms leave the padding out, and no op waits to check values."""
        token = _live.set({len(mask): LiveRows(mask) for mask in self._live})
        try:
            yield
        finally:
            _live.reset(token)

    def _between_nodes(self, src: Tensor, dst: Tensor, live: Tensor) -> Pattern:
        nodes = self.num_nodes
        return PaddedPattern(Links(Ends(src, nodes), Ends(dst, nodes), live), nodes, nodes)
