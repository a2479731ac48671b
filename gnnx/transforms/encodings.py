"""Each kernel with its parameters: what transforms, `precompute` and training compute.

An encoding works on the disjoint union of any number of graphs, in one kernel call.
"""

from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

import gnnx_kernels as gk
from gnnx.transforms.cache import Arrays, cached
from gnnx_kernels.version import __version__


@dataclass(frozen=True)
class Encoding(ABC):
    """A kernel and its parameters."""

    @abstractmethod
    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        """Run the kernel on `graph`, a union of graphs with `graph_sizes` nodes each.

        `placement` is the kernel's `device` and `threads`. The arrays are where the graph is.
        """

    @property
    def repeatable(self) -> bool:
        """Whether the same graph always gives the same result."""
        return True


@dataclass(frozen=True)
class Anchors(Encoding):
    """``distance`` to each of P-GNN's anchor sets, and the ``nearest`` anchor's row, or -1."""

    copies: float = 1
    max_hops: int | None = None
    seed: int | None = None
    directed: bool = False

    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        distance, nearest = gk.anchor_distances(
            graph,
            self.anchor_sets(graph_sizes),
            max_hops=self.max_hops,
            directed=self.directed,
            num_nodes=_total(graph_sizes),
            **placement,
        )
        return {"distance": distance, "nearest": nearest}

    def anchor_sets(self, graph_sizes: np.ndarray) -> list[np.ndarray]:
        return gk.sample_anchor_sets(graph_sizes, copies=self.copies, seed=self.seed)

    @property
    def repeatable(self) -> bool:
        return self.seed is not None


@dataclass(frozen=True)
class Walks(Encoding):
    """``walks``: the closed walks of 1 to `length` steps from each node."""

    length: int
    directed: bool = False

    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        walks = gk.closed_walks(
            graph,
            self.length,
            directed=self.directed,
            num_nodes=_total(graph_sizes),
            **placement,
        )
        return {"walks": walks}


@dataclass(frozen=True)
class Returns(Encoding):
    """``returns``: the chance that a random walk is back at its start after 1 to `length` steps."""

    length: int
    self_loops: bool = False
    directed: bool = False

    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        returns = gk.return_probabilities(
            graph,
            self.length,
            self_loops=self.self_loops,
            directed=self.directed,
            num_nodes=_total(graph_sizes),
            **placement,
        )
        return {"returns": returns}


@dataclass(frozen=True)
class Cycles(Encoding):
    """``cycles``: the simple cycles of 3 to `length` nodes through each node."""

    length: int

    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        cycles = gk.cycle_counts(graph, self.length, num_nodes=_total(graph_sizes), **placement)
        return {"cycles": cycles}


@dataclass(frozen=True)
class Coefficients(Encoding):
    """``coefficients``: GraphSNN's weight of each of the graph's own edges, in their order."""

    lam: float = 1.0
    normalize: bool = True

    def compute(self, graph: Any, graph_sizes: np.ndarray, **placement: Any) -> Arrays:
        coefficients = gk.structural_coefficients(
            graph,
            lam=self.lam,
            normalize=self.normalize,
            num_nodes=_total(graph_sizes),
            **placement,
        )
        return {"coefficients": coefficients}


def encode_cached(
    encoding: Encoding, src: np.ndarray, dst: np.ndarray, graph_sizes: np.ndarray
) -> Arrays:
    """Compute `encoding` on these edges, or load what an earlier call with the same ones stored.

    Anchors without a seed are drawn anew at each call, and so are never stored.
    """
    if not encoding.repeatable:
        return encoding.compute((src, dst), graph_sizes)
    edges = [np.asarray(array) for array in (src, dst, graph_sizes)]
    key = [__version__, type(encoding).__name__, *astuple(encoding), *edges]
    return cached("encodings", key, lambda: encoding.compute((src, dst), graph_sizes))


def _total(graph_sizes: np.ndarray) -> int:
    return int(np.asarray(graph_sizes).sum())
