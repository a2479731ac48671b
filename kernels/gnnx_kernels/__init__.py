"""Exact, fast graph kernels: anchor distances, closed walks, cycles, overlaps and ego networks."""

from typing import TYPE_CHECKING, Any

from gnnx_kernels.anchors import anchor_distances
from gnnx_kernels.anchors.sampling import anchor_set_levels, sample_anchor_sets
from gnnx_kernels.cycles import cycle_counts
from gnnx_kernels.ego import EgoNetworks, ego_networks
from gnnx_kernels.graph import Graph, GraphLike, as_graph
from gnnx_kernels.overlap import overlap_counts, structural_coefficients
from gnnx_kernels.pairs import pair_distances
from gnnx_kernels.runtime.threads import progress
from gnnx_kernels.version import __version__
from gnnx_kernels.walks import closed_walks, return_probabilities

if TYPE_CHECKING:
    from gnnx_kernels.readers import read_graph

__all__ = [
    "EgoNetworks",
    "Graph",
    "GraphLike",
    "__version__",
    "anchor_distances",
    "anchor_set_levels",
    "as_graph",
    "closed_walks",
    "cycle_counts",
    "ego_networks",
    "overlap_counts",
    "pair_distances",
    "progress",
    "read_graph",
    "return_probabilities",
    "sample_anchor_sets",
    "structural_coefficients",
]


def __getattr__(name: str) -> Any:
    if name == "read_graph":  # the readers would add a tenth to the import time
        from gnnx_kernels.readers import read_graph

        return read_graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
