"""The edges that GROC may remove or insert around a batch of anchors.

There are about anchors x nodes insertions, so they are never listed. They are a full block less the
few pairs that lie near each other, and both sums and scores use that form.
"""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gnnx import ops
from gnnx.ops.linear import product
from gnnx.structure import Pattern, tensor_on

_SCORES_AT_ONCE = 1 << 21


class Candidates:
    """With R(v) the nodes within `hops` of anchor v, and the `region` their union:

    an edge inside the region may be removed, and v may be joined to the region outside R(v).
    """

    def __init__(
        self, adjacency: sparse.csr_array, anchors: np.ndarray, hops: int, device: Any = "cpu"
    ) -> None:
        self.num_nodes = nodes = adjacency.shape[0]
        self.anchors = np.sort(anchors)
        near = sparse.eye_array(nodes, dtype=bool, format="csr")[self.anchors]
        for _ in range(hops):
            near = near + near @ adjacency
        self.in_region = np.bincount(near.indices, minlength=nodes) > 0
        self.region = np.flatnonzero(self.in_region)
        self.near = near[:, self.region]

        is_anchor = np.bincount(self.anchors, minlength=nodes) > 0
        owner, other = np.repeat(self.anchors, np.diff(near.indptr)), near.indices
        one_way = ~is_anchor[other]  # two anchors already list each other
        src = np.concatenate([other, owner[one_way]])
        dst = np.concatenate([owner, other[one_way]])
        self._near_pairs = Pattern(src, dst, nodes, nodes)
        # An anchor hears the whole region, and the rest of the region hears the anchors.
        self._hearers = tensor_on(np.stack([is_anchor, self.in_region & ~is_anchor], 1), device)
        self._senders = tensor_on(np.stack([self.in_region, is_anchor]), device)
        size = len(self.anchors)
        self.num_insertions = (size * (2 * len(self.region) - size) - len(src)) // 2

    def neighbour_sum(self, x: Tensor) -> Tensor:
        """Sum `x` over each node's insertions, as if all were edges of weight 1 / their number."""
        block = self._hearers.to(x.dtype) @ (self._senders.to(x.dtype) @ x)
        return (block - ops.propagate(self._near_pairs, x)) / max(self.num_insertions, 1)

    def best_insertions(self, sent: Tensor, gradients: Tensor, count: int) -> np.ndarray:
        """The `count` pairs (u, v) with the highest ``gradients[u] . sent[v]`` plus its mirror.

        That is the gradient of the pair's weight, if `sent` holds what `neighbour_sum` was given
        and `gradients` the gradients of its results. Pairs have u < v; ties go to the lower ids.
        """
        left = ops.take(torch.cat([gradients, sent], 1), self.anchors)
        right = ops.take(torch.cat([sent, gradients], 1), self.region)
        columns = np.searchsorted(self.region, self.anchors)
        pairs, scores = np.empty((0, 2), np.int64), np.empty(0, np.float32)
        least = torch.finfo(sent.dtype).min
        step = max(_SCORES_AT_ONCE // len(self.region), 1)
        for start in range(0, len(self.anchors) if count else 0, step):
            rows = slice(start, start + step)
            block = product(left[rows], right).cpu().numpy()
            block[self.near[rows].nonzero()] = -np.inf
            # A pair of anchors is scored in the row of the lower one alone.
            is_repeat = self.anchors < self.anchors[rows, None]
            block[:, columns] = np.where(is_repeat, -np.inf, block[:, columns])
            # What is below the best `count` so far is dropped unsorted.
            held = np.append(scores, block[block >= least])
            if len(held) >= count:
                least = np.partition(held, -count)[-count]
            row, column = np.divmod(np.flatnonzero(block >= least), len(self.region))
            found = np.sort(np.stack([self.anchors[start + row], self.region[column]], 1))
            pairs, scores = np.vstack([pairs, found]), np.append(scores, block[row, column])
            pairs, scores = pairs[scores >= least], scores[scores >= least]
        return pairs[np.lexsort((pairs[:, 1], pairs[:, 0], -scores))[:count]]
