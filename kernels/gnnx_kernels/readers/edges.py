"""What every format's reader returns."""

from dataclasses import dataclass

import numpy as np

from gnnx_kernels.checks import MAX_NODES
from gnnx_kernels.runtime.memory import require_memory

# Bytes that a node costs on its way into a Graph, with room to spare.
_BYTES_A_NODE = 64


@dataclass(frozen=True)
class Edges:
    """A file's edges, as positions in `node_ids`."""

    src: np.ndarray
    dst: np.ndarray
    node_ids: np.ndarray
    symmetric: bool = False  # the format itself says that every edge goes both ways
    graph_sizes: np.ndarray | None = None


def numbered_nodes(count: int, first: int) -> np.ndarray:
    """The ids of the `count` nodes that a file declares, numbered from `first`."""
    if not 0 <= count <= MAX_NODES:
        raise ValueError(f"it declares {count:,} nodes, but a graph has at most {MAX_NODES:,}.")
    require_memory(count * _BYTES_A_NODE, f"its {count:,} nodes", "number them without gaps")
    return np.arange(first, first + count, dtype=np.int64)


def two_sided(src: np.ndarray, dst: np.ndarray, left: np.ndarray, right: np.ndarray) -> Edges:
    """Join positions in `left` to positions in `right`, two sides that may use the same ids."""
    sides = [np.char.add("left:", _as_text(left)), np.char.add("right:", _as_text(right))]
    return Edges(src, dst + len(left), np.concatenate(sides))


def _as_text(ids: np.ndarray) -> np.ndarray:
    return np.array(ids.tolist(), dtype=str)  # astype would pad every integer to 21 characters
