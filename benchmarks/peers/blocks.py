"""Sparse algebra a block at a time, which bounds memory and lets SciPy use every core."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import scipy.sparse as sp

from benchmarks import machine
from benchmarks.peers.base import Call, Comparisons, Peer

RUN_ENTRIES = 2**18


def on_all_cores(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Map over threads, which helps where SciPy releases the GIL, as in sparse products."""
    items = list(items)
    if min(len(items), machine.threads()) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(machine.threads()) as pool:
        return list(pool.map(function, items))


def even_blocks(items: np.ndarray, costs: np.ndarray, most: int) -> list[np.ndarray]:
    """Split into blocks of equal cost, about `most` at the largest, as many for each thread."""
    total = max(1, costs.sum())
    threads = machine.threads() if total > 2**16 else 1
    count = threads * int(np.ceil(total / most / threads))
    cuts = np.searchsorted(np.cumsum(costs), total * np.arange(1, count) / count)
    return [block for block in np.split(items, cuts) if len(block)]


def run_length(costs: np.ndarray) -> int:
    """How many consecutive items to sample together.

    Scattered items miss the cache more than a whole pass does, which would overstate its time.
    """
    return max(1, int(RUN_ENTRIES * len(costs) / max(1, costs.sum())))


def run_totals(costs: np.ndarray, run: int) -> np.ndarray:
    """The cost of each run of consecutive items."""
    return np.add.reduceat(costs, np.arange(0, len(costs), run))


def run_members(runs: np.ndarray, run: int, count: int) -> np.ndarray:
    """The items of these runs, out of `count` in all."""
    items = (run * runs[:, None] + np.arange(run)).ravel()
    return items[items < count]


def row_sums(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """The sum of each row of a CSR matrix, whose rows need not be sorted."""
    sums = np.zeros(len(indptr) - 1)
    filled = np.flatnonzero(np.diff(indptr))
    sums[filled] = np.add.reduceat(values, indptr[filled].astype(np.int64))
    return sums


def row_dots(left: sp.csr_array, right: sp.csr_array) -> np.ndarray:
    """Each row of `left` times the same row of `right`."""
    if left is right:
        return row_sums(left.data * left.data, left.indptr)
    product = left.multiply(right)
    return row_sums(product.data, product.indptr)


class ByBlocks(Peer):
    """A peer that gives a row for each node, a block of nodes at a time."""

    unit = "runs of nodes"
    block_entries = 2**21

    def prepare(self) -> None:
        self.length = self.arguments["length"]
        self.fewest = machine.threads()
        own_size = np.repeat(self.graph.graph_sizes, self.graph.graph_sizes)
        # No row of the highest power can hold more entries than this.
        self.reach = 1 + np.minimum(self.graph.walks_from((self.length + 1) // 2), own_size)
        self.run = run_length(self.reach)

    @abstractmethod
    def rows(self, nodes: np.ndarray) -> np.ndarray:
        """The results of one block."""

    def costs(self) -> np.ndarray:
        return run_totals(self.reach, self.run)

    def nodes(self, sample: np.ndarray) -> np.ndarray:
        return run_members(sample, self.run, self.graph.num_nodes)

    def blocks(self, nodes: np.ndarray) -> list[np.ndarray]:
        return even_blocks(nodes, self.reach[nodes], self.block_entries)

    def own_graphs(self, matrix: sp.csr_array, nodes: np.ndarray) -> tuple[Any, np.ndarray]:
        """The part of a collection's matrix that these nodes can reach, and their ids in it."""
        graphs = self.graph.graph_of(nodes[[0, -1]])
        first, last = self.graph.offsets[graphs[0]], self.graph.offsets[graphs[1] + 1]
        if last - first == self.graph.num_nodes:
            return matrix, nodes
        return matrix[first:last, first:last], nodes - first

    def bind(self, sample: np.ndarray) -> Call:
        blocks = self.blocks(self.nodes(sample))
        return lambda: np.concatenate(on_all_cores(self.rows, blocks))

    def comparisons(self, ours: Any, theirs: Any, sample: np.ndarray) -> Comparisons:
        mine = ours[self.nodes(sample)]
        if mine.shape == theirs.shape:
            # Counts are exact below 2**53. Past it, a sum over the nodes may round at each term.
            rounded = (mine >= 2**53) & np.isclose(mine, theirs, len(ours) * 2.0**-52, 0)
            theirs = np.where(rounded, mine, theirs)
        yield "rows", mine, theirs
