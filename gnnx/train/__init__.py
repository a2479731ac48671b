"""Training: load, split, build the message graph, encode, batch, train, score."""

from gnnx.models.own import WholeModel
from gnnx.report import draw_curves, report
from gnnx.train.config import Config
from gnnx.train.hidden_graphs import draw_hidden_graphs
from gnnx.train.predict import predict
from gnnx.train.resolve import known_names
from gnnx.train.results import Run, load_run
from gnnx.train.run import train
from gnnx.train.sweep import Sweep, sweep

__all__ = [
    "Config",
    "Run",
    "Sweep",
    "WholeModel",
    "draw_curves",
    "draw_hidden_graphs",
    "known_names",
    "load_run",
    "predict",
    "report",
    "sweep",
    "train",
]
