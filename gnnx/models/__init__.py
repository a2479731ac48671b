"""Whole models: an encoder, a stack of layers and a head."""

from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.catalog import build_network
from gnnx.models.dgcnn import DGCNN
from gnnx.models.diffpool import DiffPool
from gnnx.models.encoder import NodeEncoder
from gnnx.models.entry import MODELS, Model, register_model
from gnnx.models.idgnn import IDGNN, IDGNNPlus
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.network import Network
from gnnx.models.pgnn import PGNN
from gnnx.models.rwnn import RWNN
from gnnx.models.stack import Stack

__all__ = [
    "DGCNN",
    "IDGNN",
    "MODELS",
    "PGNN",
    "RWNN",
    "Architecture",
    "BaseNetwork",
    "DiffPool",
    "IDGNNPlus",
    "Inputs",
    "Model",
    "Network",
    "NodeEncoder",
    "Problem",
    "Stack",
    "build_network",
    "register_model",
]
