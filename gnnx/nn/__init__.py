"""Layers, called as DGL's are: ``layer(graph, features)``. None of them modifies the graph."""

from gnnx.nn.basic import MLP, Activation, Linear
from gnnx.nn.embedding import CategoryEmbedding, EdgeEmbedding
from gnnx.nn.gcn import GCNLayer
from gnnx.nn.gin import GINLayer
from gnnx.nn.graphsnn import GraphSNNGCNLayer, GraphSNNLayer
from gnnx.nn.pgnn import PGNNLayer, draw_anchors
from gnnx.nn.readout import VirtualNode, pool

__all__ = [
    "MLP",
    "Activation",
    "CategoryEmbedding",
    "EdgeEmbedding",
    "GCNLayer",
    "GINLayer",
    "GraphSNNGCNLayer",
    "GraphSNNLayer",
    "Linear",
    "PGNNLayer",
    "VirtualNode",
    "draw_anchors",
    "pool",
]
