"""GraphSNN's weights from the overlap counts."""

from typing import Any

import numpy as np

from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import inline, kernel, u32
from gnnx_kernels.runtime.threads import claim, pending


@inline
def weight(triangles: Any, cliques: Any, powers: Any) -> Any:
    """The raw weight of an edge, or of an array of them. `powers` is indexed by the triangles."""
    return (1 + 2 * triangles + cliques) * powers[triangles]


@kernel
def weigh(
    work: np.ndarray,
    indptr: np.ndarray,
    counts: Any,
    powers: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The raw weights and their sum at each node."""
    triangles, cliques = counts
    while pending(work):
        for node in claim(work):
            total = 0.0
            for edge in row(indptr, node):
                weights[edge] = weight(triangles[edge], cliques[edge], powers)
                total += weights[edge]
            sums[node] = total or 1.0  # a loop on an isolated node keeps its 0


@kernel
def normalise(work: np.ndarray, dst: np.ndarray, sums: np.ndarray, weights: np.ndarray) -> None:
    while pending(work):
        for edge in claim(work):
            weights[edge] /= sums[u32(dst[edge])]
