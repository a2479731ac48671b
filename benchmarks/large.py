"""``python -m benchmarks.large sampled|pgnn``: the memory of a whole run on a large graph."""

import resource
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.tables import duration, size
from gnnx.data import Dataset, Features, undirected
from gnnx.data.splits import random_split
from gnnx.names import known_name
from gnnx.train import train

_CLASSES, _COLUMNS, _EDGES_A_NODE, _SHARE_WITHIN_CLASS = 16, 64, 7, 0.7
_MOST_BYTES = 8e9
_RUNS: dict[str, tuple[int, dict[str, Any]]] = {
    "sampled": (2_000_000, {"model": "sage", "fanout": 10, "batch_size": 1024, "width": 128}),
    "pgnn": (100_000, {"model": "pgnn", "task": "link"}),
}


def planted_classes(num_nodes: int) -> Dataset:
    """A graph with hubs, most of whose edges stay within a class. Features are a faint hint."""
    rng = np.random.default_rng(0)
    num_nodes -= num_nodes % _CLASSES
    src = rng.integers(num_nodes, size=_EDGES_A_NODE * num_nodes)
    dst = (num_nodes * rng.random(len(src)) ** 2).astype(np.int64)
    dst += (src % _CLASSES - dst % _CLASSES) * (rng.random(len(src)) < _SHARE_WITHIN_CLASS)
    name = rng.permutation(num_nodes)  # so that ids say nothing of class or degree
    src, dst, _ = undirected(name[src], name[dst], num_nodes)
    classes = np.argsort(name) % _CLASSES
    features = rng.standard_normal((num_nodes, _COLUMNS), np.float32)
    features[np.arange(num_nodes), classes] += 1
    return Dataset(
        "planted classes",
        "node",
        "acc",
        src,
        dst,
        np.array([num_nodes]),
        node_features=Features(features),
        labels=classes.astype(np.float32)[:, None],
        split=random_split(num_nodes, (0.1, 0.02, 0.02), seed=0),
    )


def main(
    run: Annotated[str, typer.Argument(help=" or ".join(_RUNS))],
    nodes: Annotated[int | None, typer.Option(min=1000, help="Instead of the run's own.")] = None,
    epochs: int = 1,
) -> None:
    """Train on a generated graph, and fail if the process took 8 GB or more, data included."""
    own_nodes, settings = _RUNS[known_name(run, _RUNS, "run")]
    with tempfile.TemporaryDirectory() as folder:
        data = planted_classes(nodes or own_nodes)
        result = train(dataset=data, layers=2, epochs=epochs, out=Path(folder), **settings).result
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    print(f"{data}. Test {result['metric']} {result['test']['mean']:.3f}.")
    epoch = duration(result["seconds_per_epoch"])
    print(f"{data.num_nodes:,} nodes: {epoch} an epoch, and {size(peak)} for the whole process")
    raise typer.Exit(peak >= _MOST_BYTES)


if __name__ == "__main__":
    typer.run(main)
