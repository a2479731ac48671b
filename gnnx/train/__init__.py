"""Training: load, split, build the message graph, encode, batch, train, score."""

from gnnx.models.own import WholeModel
from gnnx.train.config import Config
from gnnx.train.results import Run, load_run
from gnnx.train.run import train

__all__ = ["Config", "Run", "WholeModel", "load_run", "train"]
