"""Training: load, split, build the message graph, encode, batch, train, score."""

from gnnx.train.config import Config
from gnnx.train.run import Run, train

__all__ = ["Config", "Run", "train"]
