"""The structure of a batch that was cut on a device.

Its arrays come to the host only for a model that reads them, as ID-GNN does to cut its copies. A
padded one has none to give.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from gnnx.structure import EACH, Ends, Links, Pattern, Structure


class DevicePattern(Pattern):
    def __init__(self, links: Links, num_src: int, num_dst: int, device: torch.device) -> None:
        self.links, self.num_src, self.num_dst = links, num_src, num_dst
        self.device, self._links = device, {device: links}

    def __len__(self) -> int:
        return self.num_src if self.links.src is EACH else len(self.links.src.ids)

    @cached_property
    def src(self) -> np.ndarray:  # type: ignore[override]
        return self._on_host(self.links.src)

    @cached_property
    def dst(self) -> np.ndarray:  # type: ignore[override]
        return self._on_host(self.links.dst)

    @cached_property
    def reversed(self) -> Pattern:
        src, dst, live = self.links
        return DevicePattern(Links(dst, src, live), self.num_dst, self.num_src, self.device)

    def _on_host(self, ends: Ends) -> np.ndarray:
        assert self.links.live is None, "padding would count as edges"
        if ends is EACH:
            return np.arange(len(self), dtype=np.int32)
        return ends.ids.cpu().numpy().astype(np.int32)


class DeviceStructure(Structure):
    """Simple undirected graphs of these `sizes`. `owners` has each node's graph.

    `longest` is the data set's largest graph size and degree. If there is padding, `live` has a
    1 for each real node and edge, and a 0 for the others.
    """

    undirected = True

    def __init__(
        self,
        ends: Tensor,
        owners: Tensor,
        sizes: Tensor,
        longest: tuple[int, int],
        live: tuple[Tensor, Tensor] | None,
    ) -> None:
        self.num_nodes = nodes = len(owners)
        self.live, self._ends, self._sizes, self._max_degree = live, ends, sizes, longest[1]
        self._derived, self.edge_shares = {}, None
        live_nodes, live_edges = live or (None, None)
        self.edges = self._between_nodes(ends, live_edges)
        self.loops = DevicePattern(Links(EACH, EACH), nodes, nodes, ends.device)
        graphs = Ends(owners, len(sizes), longest[0], [live_nodes])
        self.membership = DevicePattern(
            Links(EACH, graphs, live_nodes), nodes, len(sizes), ends.device
        )

    @cached_property
    def graph_sizes(self) -> np.ndarray:  # type: ignore[override]
        return self._sizes.cpu().numpy()

    @cached_property
    def edges_and_loops(self) -> Pattern:
        loops = torch.arange(self.num_nodes, device=self._ends.device).expand(2, -1)
        live = None if self.live is None else torch.cat([self.live[1], self.live[0]])
        return self._between_nodes(torch.cat([self._ends, loops], dim=1), live)

    def degrees_like(self, x: Tensor) -> Tensor:
        def counted() -> Tensor:
            dst = self._ends[1]
            ones = x.new_ones(len(dst)) if self.live is None else self.live[1].to(x)
            return x.new_zeros(self.num_nodes).index_add_(0, dst, ones)  # exact in any order

        return self.derived(("degrees", x.dtype), counted)

    def divisors_on(self, device: torch.device) -> Tensor:
        return self._sizes.clamp(min=1)[:, None]

    def _between_nodes(self, ends: Tensor, live: Tensor | None) -> Pattern:
        (src, dst), nodes = ends, self.num_nodes
        from_src = Ends(src, nodes, self._max_degree, [dst, live])
        into_dst = Ends(dst, nodes, self._max_degree, [src, live])
        return DevicePattern(Links(from_src, into_dst, live), nodes, nodes, ends.device)
