"""Layers, called as DGL's are: ``layer(graph, features)``. None of them modifies the graph."""

from gnnx.nn.basic import MLP, Activation, Linear
from gnnx.nn.ecc import ECCLayer
from gnnx.nn.embedding import CategoryEmbedding, EdgeEmbedding
from gnnx.nn.gat import GATLayer
from gnnx.nn.gatedgcn import GatedGCNLayer
from gnnx.nn.gcn import GCNLayer
from gnnx.nn.gin import GINLayer
from gnnx.nn.graphsnn import GraphSNNGATLayer, GraphSNNGCNLayer, GraphSNNLayer, GraphSNNSAGELayer
from gnnx.nn.pgnn import PGNNLayer, draw_anchors
from gnnx.nn.readout import VirtualNode, pool
from gnnx.nn.rwnn import RandomWalkKernel
from gnnx.nn.sage import SAGELayer

__all__ = [
    "MLP",
    "Activation",
    "CategoryEmbedding",
    "ECCLayer",
    "EdgeEmbedding",
    "GATLayer",
    "GCNLayer",
    "GINLayer",
    "GatedGCNLayer",
    "GraphSNNGATLayer",
    "GraphSNNGCNLayer",
    "GraphSNNLayer",
    "GraphSNNSAGELayer",
    "Linear",
    "PGNNLayer",
    "RandomWalkKernel",
    "SAGELayer",
    "VirtualNode",
    "draw_anchors",
    "pool",
]
