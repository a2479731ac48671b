"""Whole models: an encoder, a stack of layers and a head."""

from gnnx.models.architecture import Architecture
from gnnx.models.catalog import MODELS
from gnnx.models.inputs import Inputs, Problem
from gnnx.models.network import Network

__all__ = ["MODELS", "Architecture", "Inputs", "Network", "Problem"]
