"""ID-GNN's coloured copies of a graph, cut down to the rows whose colour can matter.

With K layers, a root's colour changes node w from layer d(root, w) on, and a target hears from w
up to layer K - d(w, target). So w needs a row of its own only if d(root, w) + d(w, target) <= K.
Every other state is the uncoloured graph's, which all copies share. A row keeps all its node's
incoming edges, from its own copy or from the shared rows, so no degree changes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray as Array

import gnnx_kernels as gk
from gnnx.dgl_compat import dgl
from gnnx.structure import Pattern, Structure, checked_ids
from gnnx_kernels.runtime import jit
from gnnx_kernels.runtime.compiler import routine

FAR = 1 << 20


class Requests(NamedTuple):
    """Copy i colours ``roots[i]``, and is read at ``targets[offsets[i]:offsets[i + 1]]``.

    A copy that `hides` has one target, and lacks the edges between that and its root.
    """

    roots: Array
    offsets: Array
    targets: Array
    hides: Array

    @classmethod
    def of_nodes(cls, structure: Structure, nodes: Array) -> "Requests":
        """A copy for each node, read at that node."""
        nodes = checked_ids(nodes, structure.num_nodes, "node id")
        return cls(nodes, np.arange(len(nodes) + 1), nodes, np.zeros(len(nodes), bool))

    @classmethod
    def of_pairs(cls, structure: Structure, pairs: Array, hide: bool) -> tuple["Requests", Array]:
        """Copies for the rows (root, target) of `pairs`, and each row's place among the targets.

        Pairs with one root share its copy, but for those that have an edge to hide.
        """
        count, edges = structure.num_nodes, structure.edges
        roots, targets = (checked_ids(ends, count, "node id") for ends in pairs.T)
        hides = np.zeros(len(pairs), bool)
        if hide:
            linked = edges.src.astype(np.int64) * count + edges.dst
            hides = np.isin(pairs @ (count, 1), linked) | np.isin(pairs @ (1, count), linked)
        # Sorted by root, since a block of hidden edges alone would show in a batch norm's mean.
        keys = roots * np.int64(len(pairs) + 1) + hides * np.arange(1, len(pairs) + 1)
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        first, places = order[starts], np.empty_like(order)
        places[order] = np.arange(len(order))
        return cls(
            roots[first], np.append(starts, len(order)), targets[order], hides[first]
        ), places


@dataclass(frozen=True)
class Copies:
    """One graph of the shared rows, which come first, and the rows of some copies.

    Attributes
    ----------
    node_ids, edge_ids
        The node behind each row, and the edge behind each edge.
    hop
        Each row's distance from its root, or `FAR`, as for a shared row.
    offsets
        Copy i has the rows from ``offsets[i]``, which is its root, up to ``offsets[i + 1]``.
    targets
        The row of each target. One out of the root's reach has its shared row.
    """

    structure: Structure
    node_ids: Array
    edge_ids: Array
    hop: Array
    offsets: Array
    targets: Array

    @cached_property
    def graph(self) -> dgl.DGLGraph:
        """For layers that cannot take the `structure`."""
        edges = self.structure.edges
        ends = (torch.from_numpy(edges.src), torch.from_numpy(edges.dst))
        return dgl.graph(ends, num_nodes=len(self.hop))

    @cached_property
    def membership(self) -> Pattern:
        """An edge from each row of a copy to that copy."""
        sizes, rows = np.diff(self.offsets), len(self.hop)
        copies = np.repeat(np.arange(len(sizes)), sizes)
        return Pattern(np.arange(self.offsets[0], rows), copies, rows, len(sizes))

    @cached_property
    def overlaps(self) -> Array:
        """The triangles and 4-cliques at each row, within its root's closed neighbourhood."""
        edges, rows, near = self.structure.edges, len(self.hop), self.hop <= 1
        inside = near[edges.src] & near[edges.dst]
        src, dst = edges.src[inside], edges.dst[inside]
        triangles, cliques = gk.overlap_counts((src, dst), num_nodes=rows)
        return np.stack(
            [np.bincount(dst, triangles, rows) / 2, np.bincount(dst, cliques, rows) / 3], 1
        )


class Cutter:
    """Cuts the copies that a network of so many `layers` needs.

    With `marked`, the nodes up to `layers` hops from a root differ before the first layer, so the
    root reaches twice as far. A copy then also has all the root's neighbours.
    """

    def __init__(self, structure: Structure, requests: Requests, layers: int, marked: bool) -> None:
        self.structure = structure
        edges, nodes = structure.edges, structure.num_nodes
        rule = (layers, layers * (1 + marked), int(marked), int(structure.undirected))
        # Row 0 is for the search from the root, and row 1 for the one from the targets.
        distance, queue = np.full((2, nodes), FAR, np.int32), np.empty((2, nodes), np.int32)
        scratch = (distance, queue, np.empty(nodes, np.int32), np.empty(nodes, np.int32))
        self.requests = requests
        self.problem = (tuple(edges.by_src), tuple(edges.by_dst), tuple(requests), rule, scratch)

    def measure(self, copies: Array) -> Array:
        """The rows of each of these copies, and at most how many edges: shape (copies, 2)."""
        sizes = np.zeros((len(copies), 2), np.int64)
        _measure(self.problem, copies, sizes)
        return sizes

    def cut(self, start: int, stop: int, sizes: Array) -> Copies:
        """The copies from `start` up to `stop`. `sizes` is what `measure` gives for them."""
        edges, shared = self.structure.edges, self.structure.num_nodes
        offsets = np.cumsum(np.append(shared, sizes[:, 0]))
        node_ids, hop = np.arange(offsets[-1]), np.full(offsets[-1], FAR, np.int32)
        src, dst, edge_ids = np.empty((3, len(edges) + sizes[:, 1].sum()), np.int32)
        src[: len(edges)], dst[: len(edges)] = edges.src, edges.dst
        edge_ids[: len(edges)] = np.arange(len(edges))
        targets = np.empty(self.requests.offsets[stop] - self.requests.offsets[start], np.int64)
        end = _write(self.problem, start, offsets, (node_ids, hop, targets), (src, dst, edge_ids))
        structure = Structure(src[:end], dst[:end], np.array([len(hop)]))
        return Copies(structure, node_ids, edge_ids[:end], hop, offsets, targets)


@routine
def _is_hidden(u: int, v: int, hidden: Any) -> bool:
    return (u == hidden[0] and v == hidden[1]) or (u == hidden[1] and v == hidden[0])


@routine
def _search(
    rows: Any, side: int, scratch: Any, span: Any, depth: int, reach: int, hidden: Any
) -> tuple[int, int]:
    """Go on with a breadth-first search, whose waiting nodes are a `span` of its queue.

    Past half of `reach`, it enters only nodes that the other side's search has found near enough.
    """
    indptr, other, _ = rows
    own, opposite, queue = scratch[0][side], scratch[0][1 - side], scratch[1][side]
    head, size = span
    while head < size and own[queue[head]] < depth:
        node = queue[head]
        head += 1
        level = own[node] + 1
        for p in range(indptr[node], indptr[node + 1]):
            found = other[p]
            if (
                own[found] == FAR
                and (2 * level <= reach or level + opposite[found] <= reach)
                and not _is_hidden(node, found, hidden)
            ):
                own[found], queue[size] = level, found
                size += 1
    return head, size


@routine
def _select(problem: Any, copy: int) -> tuple[int, Any]:
    """List a copy's nodes and their hops in the scratch. Return their count and the hidden edge."""
    by_src, by_dst, (roots, offsets, targets, hides), rule, scratch = problem
    layers, reach, core, undirected = rule
    distance, queue, members, hops = scratch
    root, first = np.int64(roots[copy]), np.int64(targets[offsets[copy]])
    hidden = (root, first) if hides[copy] else (np.int64(-1), np.int64(-1))
    distance[0, root], queue[0, 0] = 0, root
    count = np.int64(0)
    for p in range(offsets[copy], offsets[copy + 1]):
        if distance[1, targets[p]]:
            distance[1, targets[p]], queue[1, count] = 0, targets[p]
            count += 1
    start, side = np.int64(0), np.int64(1)  # not literals, which would each compile a search
    out = _search(by_src, start, scratch, (start, side), reach // 2, reach, hidden)
    back = _search(by_dst, side, scratch, (start, count), reach // 2, reach, hidden)
    # Where the way back to the root is the way out, no node past half of `reach` is near enough.
    if not (undirected and count == 1 and first == root):
        out = _search(by_src, start, scratch, out, reach, reach, hidden)
        back = _search(by_dst, side, scratch, back, layers, reach, hidden)

    size = 0
    while size < out[1] and distance[0, queue[0, size]] <= core:
        members[size], hops[size] = queue[0, size], distance[0, queue[0, size]]
        size += 1
    for node in queue[1, : back[1]]:
        hop, to_target = distance[0, node], distance[1, node]
        # Hiding an edge changes its other end too, and all that this reaches.
        if hop > core and (min(hop, to_target) if hides[copy] else hop) + to_target <= reach:
            members[size], hops[size] = node, hop
            size += 1
        distance[1, node] = FAR
    for node in queue[0, : out[1]]:
        distance[0, node] = FAR
    return size, hidden


@jit
def _measure(problem: Any, copies: Array, sizes: Array) -> None:
    indptr, members = problem[1][0], problem[4][2]
    for i, copy in enumerate(copies):
        sizes[i, 0] = _select(problem, copy)[0]
        for node in members[: sizes[i, 0]]:
            sizes[i, 1] += indptr[node + 1] - indptr[node]


@jit
def _write(problem: Any, start: int, offsets: Array, rows: Any, edges: Any) -> int:
    """Fill in the rows and edges that follow the shared ones, and return the number of edges."""
    _, (indptr, other, edge), (_, target_offsets, targets, _), _, (_, _, members, hops) = problem
    (node_ids, hop, target_rows), (src, dst, edge_ids) = rows, edges
    row_of = np.arange(offsets[0], dtype=np.int32)
    end = len(other)
    for copy in range(start, start + len(offsets) - 1):
        size, hidden = _select(problem, copy)
        base = offsets[copy - start]
        for i in range(size):
            row_of[members[i]] = base + i
            node_ids[base + i], hop[base + i] = members[i], hops[i]
        for i, node in enumerate(members[:size]):
            for p in range(indptr[node], indptr[node + 1]):
                if not _is_hidden(node, other[p], hidden):
                    src[end], dst[end], edge_ids[end] = row_of[other[p]], base + i, edge[p]
                    end += 1
        for p in range(target_offsets[copy], target_offsets[copy + 1]):
            target_rows[p - target_offsets[start]] = row_of[targets[p]]
        for node in members[:size]:
            row_of[node] = node
    return end
