"""Edge weights, and the degrees that follow from them.

A weight says how much of an edge is there: 1 is a plain edge and 0 is none.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from torch import Tensor

from gnnx.ops.tensors import check_shape
from gnnx.structure import Structure, tensor_on

T = TypeVar("T")


class Weights(NamedTuple):
    """What multiplies each edge's message, and each node's own state. None stands for 1."""

    of_edges: Tensor | None
    of_nodes: Tensor | None = None


def checked_weight(structure: Structure, edge_weight: Tensor | None, x: Tensor) -> Tensor | None:
    """Return `edge_weight` in the type of `x`, if each edge has a finite number from 0 up."""
    if edge_weight is None:
        return None
    check_shape(edge_weight, "edge weights", len(structure.edges))
    values = edge_weight.detach()
    if not (usable := (values >= 0) & values.isfinite()).all():
        raise ValueError(f"An edge has the weight {values[~usable][0]:g}: give 0 or more.")
    return edge_weight.to(x.dtype)


def unless_weighted(
    structure: Structure, key: Hashable, edge_weight: Tensor | None, compute: Callable[[], T]
) -> T:
    """Compute something once for a graph, or at each call if it depends on edge weights."""
    return structure.derived(key, compute) if edge_weight is None else compute()


def degrees(structure: Structure, edge_weight: Tensor | None, x: Tensor) -> Tensor:
    """Each node's `in_degree`, in which an edge counts as its weight, as a tensor like `x`."""
    degree = structure.degrees_like(x)
    if edge_weight is None:
        return degree
    # A subgraph with its parent's degrees has edges outside it, which count as 1.
    outside = degree - tensor_on(structure.edges.by_dst.indptr, x.device).diff()
    return outside.index_add(0, structure.edges.on(x.device).dst.ids, edge_weight)


def shortfall(degree: Tensor) -> Tensor:
    """How far each degree is below 1.

    A mean jumps when a node's first edge gets any weight at all. With this added to its divisor it
    grows with the weight instead, so that the gradient at 0 says what the edge would do.
    """
    return (1 - degree).relu()


def mean_scale(structure: Structure, degree: Tensor) -> Tensor:
    """1 / degree[v] for each edge u -> v, and at most 1."""
    return at_destinations(structure, 1 / (degree + shortfall(degree)))


def at_destinations(structure: Structure, values: Tensor) -> Tensor:
    return values.index_select(0, structure.edges.on(values.device).dst.ids)


def symmetric_scale(structure: Structure, degree: Tensor) -> Tensor:
    """1 / sqrt(degree[u] * degree[v]) for each edge."""
    scale = degree.rsqrt()
    at_sources = scale.index_select(0, structure.edges.on(scale.device).src.ids)
    return at_sources * at_destinations(structure, scale)


def times(values: Tensor, edge_weight: Tensor | None) -> Tensor:
    return values if edge_weight is None else values * edge_weight
