"""Fused operations with autograd. None of them stores a message for each edge."""

from gnnx.ops.anchors import AnchorTable, anchor_messages
from gnnx.ops.linear import SparseRows, check_categories, embedding_sum, linear
from gnnx.ops.norm import norm_relu_dropout
from gnnx.ops.pairs import pair_product
from gnnx.ops.propagate import EdgeTerm, propagate

__all__ = [
    "AnchorTable",
    "EdgeTerm",
    "SparseRows",
    "anchor_messages",
    "check_categories",
    "embedding_sum",
    "linear",
    "norm_relu_dropout",
    "pair_product",
    "propagate",
]
