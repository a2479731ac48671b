"""RWNN's kernel values in the moment form, as one node of the autograd graph.

The hidden graphs are so small that torch's fixed cost for each operation would exceed the work.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy import ndarray as Array
from torch import Tensor

from gnnx.ops.moments import Walks, walk_moments
from gnnx.ops.tensors import first_derivatives, gradient, like, matrix, widened
from gnnx.structure import Structure

_MAX_NUMPY_WORK = 1 << 18


class HiddenGraphs(NamedTuple):
    """A batch of weighted graphs, whose edges are those of ``relu(theta)`` and then their reverses.

    With a `basis`, a node's row is its `features` times ``basis.T``.

    Shapes: features (graphs, nodes, D); theta (graphs, pairs); basis (K, D).
    """

    structure: Structure
    features: Tensor
    theta: Tensor
    basis: Tensor | None = None

    def rows(self) -> Tensor:
        z = self.features.flatten(0, 1).double()
        return z if self.basis is None else z @ self.basis.double().T

    def weights(self) -> Tensor:
        return torch.cat([self.theta.relu().flatten()] * 2)


def walk_kernel(
    structure: Structure, x: Tensor, hidden: HiddenGraphs, steps: int, weight: Tensor | None = None
) -> Tensor:
    """Return the dot product of each graph's `walk_moments` with each hidden graph's, by length.

    Shapes: x (N, D), or (N, K) with a basis; weight (E,) -> float64 (graphs, (steps + 1) * hidden).
    """
    x = widened(x)
    if x.is_cpu:
        basis = None if hidden.basis is None else widened(hidden.basis)
        return _WalkKernel.apply(
            x, weight, hidden.features, hidden.theta, basis, structure, hidden.structure, steps
        )
    z = hidden.rows()
    ours = walk_moments(structure, x, x, steps, weight)
    theirs = walk_moments(hidden.structure, z, z, steps, hidden.weights())
    return torch.bmm(ours.flatten(2), theirs.flatten(2).mT).transpose(0, 1).flatten(1)


class _WalkKernel(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor | None,
        features: Tensor,
        theta: Tensor,
        basis: Tensor | None,
        structure: Structure,
        hidden: Structure,
        steps: int,
    ) -> Tensor:
        rows = matrix(x, "features", structure.num_nodes).astype(np.float64)
        weights = like(rows, weight, "edge weights", len(structure.edges)).copy()
        z = features.numpy().astype(np.float64, order="C").reshape(hidden.num_nodes, -1)
        ctx.factors = None
        if basis is not None:
            ctx.factors = z, basis.numpy().astype(np.float64)
            z = _product(z, ctx.factors[1].T)
        ctx.upper = np.maximum(theta.numpy(), 0, dtype=np.float64)
        both_ways = np.concatenate([ctx.upper, ctx.upper]).reshape(len(hidden.edges))
        ctx.shape, ctx.symmetric = features.shape, structure.undirected and weight is None
        ctx.sides = (
            Walks(structure, rows, rows, weights, steps),
            Walks(hidden, z, z, both_ways, steps),
        )
        ours, theirs = map(_flat, ctx.sides)
        values = _product(ours, theirs.swapaxes(1, 2)).swapaxes(0, 1)
        return torch.from_numpy(values.reshape(len(values), (steps + 1) * len(ctx.upper)))

    @staticmethod
    @first_derivatives
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (ours, theirs), wanted = ctx.sides, ctx.needs_input_grad
        by_length = grad.numpy().reshape(len(grad), *theirs.moments.shape[:2]).swapaxes(0, 1)
        grad_x = grad_weight = grad_basis = np.empty(0)
        if wanted[0] or wanted[1]:
            of_ours = _product(by_length, _flat(theirs)).reshape(ours.moments.shape)
            # The hidden moments are symmetric. If A is too, both x in x.T A^p x get the same.
            left, right, grad_weight = ours.gradients(of_ours, not ctx.symmetric, wanted[1])
            grad_x = left + (left if ctx.symmetric else right)
        of_theirs = _product(by_length.swapaxes(1, 2), _flat(ours)).reshape(theirs.moments.shape)
        left, right, both_ways = theirs.gradients(of_theirs, True, True)
        grad_z = left + right
        grad_theta = np.add(*both_ways.reshape(2, *ctx.upper.shape)) * (ctx.upper > 0)
        if ctx.factors:
            features, basis = ctx.factors
            grad_z, grad_basis = _product(grad_z, basis), _product(grad_z.T, features)
        results = grad_x, grad_weight, grad_z.reshape(ctx.shape), grad_theta, grad_basis
        return *map(gradient, results, wanted), None, None, None


def _flat(walks: Walks) -> Array:
    *outer, rows, columns = walks.moments.shape
    return walks.moments.reshape(*outer, rows * columns)


def _product(a: Array, b: Array) -> Array:
    """NumPy's is quicker to call, but for a large one would start threads beside torch's."""
    if a.shape[-2] * a.shape[-1] * b.shape[-1] <= _MAX_NUMPY_WORK:
        return a @ b
    return (torch.from_numpy(a) @ torch.from_numpy(b)).numpy()
