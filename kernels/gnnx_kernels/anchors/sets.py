"""Check a caller's anchor sets and join them."""

from itertools import accumulate
from typing import Any

import numpy as np

from gnnx_kernels.checks import id_array, node_array


def offsets_of(sets: list[Any]) -> np.ndarray:
    return np.fromiter(accumulate(map(len, sets), initial=0), np.int64, len(sets) + 1)


def flatten(anchor_sets: Any, num_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """All the anchors in one checked array, and where each set starts."""
    sets = [
        anchors
        if type(anchors) is np.ndarray and anchors.ndim == 1 and anchors.dtype.kind == "i"
        else id_array(anchors, "Each anchor set")
        for anchors in anchor_sets
    ]
    anchors = node_array(np.concatenate(sets) if sets else (), num_nodes, "An anchor set")
    return anchors.astype(np.uint32), offsets_of(sets)
