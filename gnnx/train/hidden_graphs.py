"""Drawing and exporting the hidden graphs that an RWNN run learned."""

import math
from pathlib import Path
from typing import Any, cast

import numpy as np

from gnnx import plots
from gnnx.files import PathLike, atomic_write
from gnnx.models.rwnn import RWNN
from gnnx.store import FORMAT
from gnnx.train.results import Run, load_run

_MAX_DRAWN = 256


def draw_hidden_graphs(run: Run | PathLike, out: PathLike, network: int = 0) -> np.ndarray:
    """Draw or export the hidden graphs of an RWNN run, as ``gnnx draw`` does.

    Parameters
    ----------
    run
        An RWNN run, or its folder.
    out
        A .png, .svg or .pdf file for a drawing of up to 256 hidden graphs, or an .npz file for
        their `adjacency` and `features`.
    network
        Which of the run's networks, counting from 0 through each fold's seeds.

    Returns
    -------
    float32 array, shape (hidden_graphs, hidden_nodes, hidden_nodes)
        Each hidden graph's weighted adjacency B.
    """
    out = Path(out).expanduser()
    if out.suffix.lower() not in (*plots.SUFFIXES, ".npz"):
        raise ValueError(
            f"Cannot write {out}: end its name in {', '.join(plots.SUFFIXES)} or .npz."
        )
    run = run if isinstance(run, Run) else load_run(run)
    if not run.networks or not isinstance(run.networks[0], RWNN):
        raise ValueError(
            f"{run.folder} trained {run.config.model}, which has no hidden graphs: give a run of "
            "--model rwnn."
        )
    if not 0 <= network < len(run.networks):
        raise ValueError(
            f"{run.folder} has no network {network}: choose from 0 to {len(run.networks) - 1}."
        )
    kernel = cast(RWNN, run.networks[network]).kernel
    adjacency = kernel.adjacency().detach().numpy()
    if out.suffix.lower() == ".npz":
        with atomic_write(out) as path, path.open("wb") as file:
            features = kernel.features.detach().numpy()
            np.savez(file, format=FORMAT, adjacency=adjacency, features=features)
    else:
        _draw(adjacency, out, f"Hidden graphs learned on {run.result['dataset']}")
    return adjacency


def _draw(adjacency: np.ndarray, out: Path, title: str) -> None:
    if len(adjacency) > _MAX_DRAWN:
        raise ValueError(
            f"A picture holds {_MAX_DRAWN} hidden graphs, not {len(adjacency)}: export them to an "
            ".npz file."
        )
    columns = math.ceil(math.sqrt(len(adjacency)))
    rows = math.ceil(len(adjacency) / columns)
    heaviest = float(adjacency.max())
    with plots.figure(out, figsize=(max(1.8 * columns, 6), 1.9 * rows + 0.6)) as drawing:
        drawing.suptitle(f"{title}\nA wider edge weighs more, up to {heaviest:.2f}")
        for index, weights in enumerate(adjacency):
            axes = drawing.add_subplot(rows, columns, index + 1)
            axes.set_title(str(index), fontsize=9)
            _draw_one(axes, weights / (heaviest or 1))


def _draw_one(axes: Any, weights: np.ndarray) -> None:
    """Nodes go clockwise from the top, in the order of B's rows."""
    from matplotlib.collections import LineCollection

    angles = np.linspace(0, 2 * np.pi, len(weights), endpoint=False)
    places = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    edges = np.argwhere(np.triu(weights) > 0)
    widths = 0.2 + 3.5 * weights[tuple(edges.T)]
    axes.add_collection(LineCollection(list(places[edges]), linewidths=widths, colors="0.3"))
    axes.scatter(*places.T, s=min(70, 900 / len(weights)), zorder=2)
    axes.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    axes.set_axis_off()
