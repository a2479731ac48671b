"""GraphSNN's weights from the overlap counts."""

from typing import Any

import numpy as np

from gnnx_kernels.csr import row
from gnnx_kernels.runtime.compiler import kernel, u32, u64
from gnnx_kernels.runtime.threads import claim, pending


@kernel
def weigh(
    work: np.ndarray,
    indptr: np.ndarray,
    counts: Any,
    powers: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """The raw weights and their sum at each node. `powers` is indexed by an edge's triangles."""
    triangles, cliques = counts
    while pending(work):
        for node in claim(work):
            total = 0.0
            for edge in row(indptr, node):
                edges = 1 + 2 * triangles[edge] + cliques[edge]
                weights[edge] = edges * powers[u64(triangles[edge])]
                total += weights[edge]
            sums[node] = total or 1.0  # a loop on an isolated node keeps its 0


@kernel
def normalise(work: np.ndarray, dst: np.ndarray, sums: np.ndarray, weights: np.ndarray) -> None:
    while pending(work):
        for edge in claim(work):
            weights[edge] /= sums[u32(dst[edge])]
