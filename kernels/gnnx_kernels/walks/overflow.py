"""Refuse counts of walks that float64 cannot hold."""

import math
from collections.abc import Callable

import numpy as np

from gnnx_kernels.graph import Graph


def check_finite(graph: Graph, length: int, column_maxima: Callable[[], np.ndarray]) -> None:
    if length * math.log2(graph.max_degree + 1) > 1023:
        finite = np.isfinite(column_maxima())
        if not finite.all():
            raise ValueError(
                f"The counts pass the range of float64 at length {finite.argmin() + 1}; "
                "use a shorter length, or return_probabilities."
            )
