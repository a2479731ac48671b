"""The arrays that each transform adds to a graph, whichever library holds the graph."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import torch

import gnnx_kernels as gk
from gnnx.transforms import encodings
from gnnx.transforms.cache import Arrays
from gnnx_kernels.devices import Device, choose, device_of, working_on


@dataclass(eq=False)
class Features:
    """A kernel's result on a batch of graphs, under the names that it is stored by."""

    on_edges: ClassVar[bool] = False
    threads: int | None = field(default=None, kw_only=True, repr=False)
    device: Device = field(default=None, kw_only=True, repr=False)

    def tensors(
        self, src: torch.Tensor, dst: torch.Tensor, graph_sizes: np.ndarray
    ) -> dict[str, torch.Tensor]:
        """The features, computed on `device` and put where the edges are."""
        device = choose(self.device, device_of(src))
        resident = src.is_cuda and device != "cpu"
        edges = (src, dst) if resident else (src.cpu().numpy(), dst.cpu().numpy())
        with working_on(device):
            arrays = self._arrays(edges, graph_sizes, device=device, threads=self.threads)
            convert: Any = torch.from_dlpack if resident else torch.from_numpy
            return {name: convert(array).to(src.device) for name, array in arrays.items()}

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        raise NotImplementedError


@dataclass(eq=False)
class AnchorDistances(Features):
    """Add each node's hops to P-GNN's anchor sets (You et al., 2019, arXiv:1906.04817).

    Two int32 node features, each (nodes, num_sets). `name` holds the hops, or -1 out of reach.
    Node ``v``'s nearest anchor is ``v + offset``, which stays true when graphs are batched and
    unbatched; out of reach, the offset is 0.

    Parameters
    ----------
    num_sets
        P-GNN draws floor(log2 n)^2 sets for a graph of n nodes, but graphs batch only if they
        have equally many columns. A graph with fewer sets is padded with -1, and one with more
        keeps an even spread over their sizes. None gives the sets of a batch's largest graph.
    copies
        Multiplies the number of sets that are drawn of each size.
    max_hops
        Farther anchors count as out of reach.
    seed
        With a seed, a graph always draws the same sets. None draws anew at each call.
    directed
        Follow the edges' direction, from anchor to node.
    """

    num_sets: int | None = 64
    copies: int = field(default=1, kw_only=True)
    max_hops: int | None = field(default=None, kw_only=True)
    seed: int | None = field(default=0, kw_only=True)
    directed: bool = field(default=False, kw_only=True)
    name: str = field(default="anchor_distance", kw_only=True)
    offset_name: str = field(default="anchor_offset", kw_only=True)

    def __post_init__(self) -> None:
        if self.num_sets is not None and (
            not isinstance(self.num_sets, int | np.integer) or self.num_sets < 1
        ):
            raise ValueError(f"num_sets must be a positive integer or None, not {self.num_sets!r}.")

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        anchors = _FixedAnchors(self.copies, self.max_hops, self.seed, self.directed, self.num_sets)
        result = anchors.compute(edges, graph_sizes, **placement)
        distance, offset = result["distance"], result["nearest"]
        offset -= np.arange(len(offset), dtype=offset.dtype, like=offset)[:, None]
        offset *= distance >= 0
        return {self.name: distance, self.offset_name: offset}


@dataclass(eq=False)
class ClosedWalks(Features):
    """Add the closed walks of 1 to `length` steps from each node: ID-GNN's "cycle counts".

    A node feature (nodes, length): the exact float64 counts or, with `log`, float32
    ``log(1 + count)``, which is what a model should be fed.
    """

    length: int = 10
    log: bool = field(default=False, kw_only=True)
    directed: bool = field(default=False, kw_only=True)
    name: str = field(default="walks", kw_only=True)

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        encoding = encodings.Walks(self.length, self.directed)
        walks = encoding.compute(edges, graph_sizes, **placement)["walks"]
        return {self.name: _logarithm(walks) if self.log else walks}


@dataclass(eq=False)
class ReturnProbabilities(Features):
    """Add the chance that a random walk is back at its start after 1 to `length` steps (RWSE).

    A float32 node feature (nodes, length). With `self_loops`, the walk may stay in place.
    """

    length: int = 20
    self_loops: bool = field(default=False, kw_only=True)
    directed: bool = field(default=False, kw_only=True)
    name: str = field(default="returns", kw_only=True)

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        encoding = encodings.Returns(self.length, self.self_loops, self.directed)
        returns = encoding.compute(edges, graph_sizes, **placement)["returns"]
        return {self.name: returns.astype(np.float32)}


@dataclass(eq=False)
class CycleCounts(Features):
    """Add the simple cycles of 3 to `length` nodes through each node.

    A node feature (nodes, length - 2): the int64 counts or, with `log`, float32
    ``log(1 + count)``.
    """

    length: int = 6
    log: bool = field(default=False, kw_only=True)
    name: str = field(default="cycles", kw_only=True)

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        cycles = encodings.Cycles(self.length).compute(edges, graph_sizes, **placement)["cycles"]
        return {self.name: _logarithm(cycles) if self.log else cycles}


@dataclass(eq=False)
class StructuralCoefficients(Features):
    """Add GraphSNN's weight of each edge (Wijesinghe and Wang, ICLR 2022).

    A float32 edge feature (edges,). With `normalize`, the weights of a node's distinct neighbours
    sum to 1. A repeated edge repeats its weight, and a loop gets 0.
    """

    on_edges: ClassVar[bool] = True
    lam: float = 1.0
    normalize: bool = field(default=True, kw_only=True)
    # PyG tells edge attributes by this prefix when a graph has as many edges as nodes.
    name: str = field(default="edge_coefficients", kw_only=True)

    def _arrays(self, edges: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        encoding = encodings.Coefficients(self.lam, self.normalize)
        coefficients = encoding.compute(edges, graph_sizes, **placement)["coefficients"]
        return {self.name: coefficients.astype(np.float32)}


@dataclass(frozen=True)
class _FixedAnchors(encodings.Anchors):
    """Anchors with exactly `num_sets` columns, whatever the sizes of the graphs."""

    num_sets: int | None = None

    def anchor_sets(self, graph_sizes: np.ndarray) -> list[np.ndarray]:
        sets, width = super().anchor_sets(graph_sizes), self.num_sets
        if width is None:
            return sets
        if len(sets) <= width:
            return sets + [np.empty(0, sets[0].dtype if sets else np.int64)] * (width - len(sets))
        levels, per_level = gk.anchor_set_levels(graph_sizes, self.copies)
        own_count = np.repeat(np.maximum(levels * per_level, width), graph_sizes)
        anchors = np.concatenate(sets)
        drawn = np.repeat(np.arange(len(sets)), [len(members) for members in sets])
        # Column c takes the graph's own set floor(c * count / width).
        count = own_count[anchors]
        column = -(-drawn * width // count)
        kept = np.flatnonzero(column * count // width == drawn)
        kept = kept[np.argsort(column[kept], kind="stable")]
        return np.split(anchors[kept], np.searchsorted(column[kept], np.arange(1, width)))


def _logarithm(counts: np.ndarray) -> np.ndarray:
    return np.log1p(counts, dtype=np.float64).astype(np.float32)
