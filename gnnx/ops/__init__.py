"""Operations with autograd, and the only part of the models that tells a CPU from a GPU.

On the CPU they are fused, and store no message for each edge. Elsewhere they are plain torch.
"""

from gnnx.ops.anchors import Anchors, AnchorTable, anchor_messages, search_anchors
from gnnx.ops.attention import attend
from gnnx.ops.contrastive import contrastive_loss
from gnnx.ops.cosine import centred_cosine
from gnnx.ops.embedding import check_categories, combination_ids, embedding_sum
from gnnx.ops.gate import gated_mean
from gnnx.ops.linear import PRECISIONS, SparseRows, linear, precision
from gnnx.ops.maximum import relu_max
from gnnx.ops.moments import walk_moments
from gnnx.ops.norm import norm_relu_dropout
from gnnx.ops.pairs import pair_product
from gnnx.ops.propagate import EdgeTerm, end_sums, propagate
from gnnx.ops.sums import take
from gnnx.ops.walk_kernel import HiddenGraphs, walk_kernel

__all__ = [
    "PRECISIONS",
    "AnchorTable",
    "Anchors",
    "EdgeTerm",
    "HiddenGraphs",
    "SparseRows",
    "anchor_messages",
    "attend",
    "centred_cosine",
    "check_categories",
    "combination_ids",
    "contrastive_loss",
    "embedding_sum",
    "end_sums",
    "gated_mean",
    "linear",
    "norm_relu_dropout",
    "pair_product",
    "precision",
    "propagate",
    "relu_max",
    "search_anchors",
    "take",
    "walk_kernel",
    "walk_moments",
]
