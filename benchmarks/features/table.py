"""What is timed. Each feature has a function that sets it up, untimed, and returns the call."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import torch

import gnnx_kernels as gk
from benchmarks.features.inputs import SMALL_MODEL, Sample
from gnnx import nn
from gnnx.data import as_dataset
from gnnx.expressiveness import expressiveness
from gnnx.models import MODELS
from gnnx.precompute import precompute
from gnnx.robust.attack import attack
from gnnx.robust.attack.config import METHODS as ATTACKS
from gnnx.robust.contrastive import pretrain
from gnnx.robust.contrastive.config import METHODS as PRETRAININGS
from gnnx.train import Config, predict, report, train
from gnnx.train.resolve import resolve
from gnnx.train.tasks import for_task, make_task

Call = Callable[[], Any]
MANY, HUBS, ROAD = "molecules", "power_law", "road"
_OPTIONS = {"out": "out", "plot": "out", "kernel": "kernel", "length": "length"}  # the rest: --set
_WIDTH = 64
_EDGES_A_RUN = 20_000


@dataclass(frozen=True)
class Feature:
    """One way to do a job. The first interface that is listed for a job is the others' yardstick.

    A command's call does not run it, but returns its arguments. `growth` is how much more work
    the job is on ten times the edges, or None if its input is fixed. A costly job gets only a
    `share` of the edges.
    """

    job: str
    interface: str
    shape: str
    prepare: Callable[[Sample], Call]
    growth: float | None = 10
    share: float = 1

    @property
    def is_command(self) -> bool:
        return self.interface.startswith("gnnx ")


# Ten times the nodes get about twice the anchor sets.
_ANCHOR_GROWTH = 20
# A job, its shape, kernel, transform and arguments.
_ENCODINGS: list[tuple[str, str, str, str, dict[str, Any]]] = [
    ("anchors", HUBS, "anchor_distances", "AnchorDistances", {}),
    ("anchors", MANY, "anchor_distances", "AnchorDistances", {}),
    ("walks", HUBS, "closed_walks", "ClosedWalks", {"length": 4}),
    ("returns", MANY, "return_probabilities", "ReturnProbabilities", {"length": 20}),
    ("cycles", MANY, "cycle_counts", "CycleCounts", {"length": 6}),
    ("coefficients", HUBS, "structural_coefficients", "StructuralCoefficients", {}),
]


def _kernel(name: str, options: dict[str, Any], sample: Sample) -> Call:
    data = sample.data
    call = partial(getattr(gk, name), (data.src, data.dst), num_nodes=data.num_nodes, **options)
    if name == "anchor_distances":
        return lambda: call(gk.sample_anchor_sets(data.graph_sizes, seed=0))
    if name == "pair_distances":
        return partial(call, *np.random.default_rng(0).integers(data.num_nodes, size=(2, 1000)))
    return call


def _transform(library: str, name: str, options: dict[str, Any], sample: Sample) -> Call:
    graph = sample.graph
    if library == "pyg":
        data = import_module("torch_geometric.data").Data
        graph = data(edge_index=torch.stack(graph.edges()), ptr=torch.from_numpy(sample.starts))
    return partial(getattr(import_module(f"gnnx.transforms.{library}"), name)(**options), graph)


def _precompute(kernel: str, options: dict, run: Callable[..., Any], sample: Sample) -> Call:
    source = sample.matrix if sample.data.num_graphs == 1 else sample.ogb
    return partial(run, source, kernel=kernel, out=sample.new_folder() / "out.npz", **options)


def _layer(name: str, sample: Sample) -> Call:
    layer = getattr(nn, name)(*[_WIDTH] * (1 if name == "RandomWalkKernel" else 2))
    x = torch.rand(sample.data.num_nodes, _WIDTH, requires_grad=True)

    def forward_and_back() -> None:
        out = layer(sample.graph, x)
        (out[0] if isinstance(out, tuple) else out).sum().backward()

    return forward_and_back


def _epoch(settings: dict[str, Any], sample: Sample) -> Call:
    config, data = resolve(None, SMALL_MODEL | settings | {"dataset": sample.data}, kind=Config)
    task = make_task(for_task(data, config), config)
    network = task.new_network()
    return lambda: [loss.backward() for loss in task.losses(network, np.random.default_rng(0))]


def _reader(form: str, sample: Sample) -> Call:
    return partial(as_dataset, getattr(sample, form))


def _arguments(command: str, *positional: Any, **settings: Any) -> list[str]:
    flags = [f"--{_OPTIONS.get(key, f'set={key}')}={value}" for key, value in settings.items()]
    return [command, *map(str, np.hstack(positional) if positional else ()), *flags]


def _both(
    job: str,
    shape: str,
    function: Callable[..., Any],
    call: Callable[[Callable[..., Any], Sample], Call],
    growth: float | None = 10,
    share: float = 1,
) -> Iterator[Feature]:
    """A job through its function, and through the command of the same name."""
    name = function.__name__
    for interface, run in ((f"{name}()", function), (f"gnnx {name}", partial(_arguments, name))):
        yield Feature(job, interface, shape, partial(call, run), growth, share)


def _run(settings: dict[str, Any], run: Callable[..., Any], sample: Sample) -> Call:
    given = {"dataset": sample.file} | settings
    return lambda: run(out=sample.new_folder(), **given)


def _attack(method: str, run: Callable[..., Any], sample: Sample) -> Call:
    settings = {"victim": sample.run, "method": method, "num_targets": 4, "budget": 3}
    return lambda: run(out=sample.new_folder(), **settings)


def _predict(run: Callable[..., Any], sample: Sample) -> Call:
    return partial(run, sample.run, sample.file, out=sample.new_folder() / "out.csv")


def _report(run: Callable[..., Any], sample: Sample) -> Call:
    folder = sample.new_folder()
    for number in range(1 + round(sample.data.num_edges / _EDGES_A_RUN)):
        shutil.copytree(sample.run, folder / str(number))
    return partial(run, sorted(folder.iterdir()), plot=folder / "curves.png")


def features() -> Iterator[Feature]:
    for job, shape, kernel, transform, options in _ENCODINGS:
        # Walks of four steps visit every pair of a hub's neighbours.
        growth = {"anchors": _ANCHOR_GROWTH if shape == HUBS else 10, "walks": 20}.get(job, 10)
        row = partial(Feature, job, shape=shape, growth=growth)
        yield row("kernel", prepare=partial(_kernel, kernel, options))
        own = {"num_sets": None} if job == "anchors" else options
        yield row("DGL transform", prepare=partial(_transform, "for_dgl", transform, own))
        yield row("PyG transform", prepare=partial(_transform, "pyg", transform, own))
        if job == "anchors":
            yield row("layer", prepare=lambda sample: partial(nn.draw_anchors, sample.graph))
        yield from _both(job, shape, precompute, partial(_precompute, job, options), growth)
    yield Feature("pairs", "kernel", HUBS, partial(_kernel, "pair_distances", {}))
    yield Feature("overlap", "kernel", HUBS, partial(_kernel, "overlap_counts", {}))
    yield Feature("ego", "kernel", MANY, partial(_kernel, "ego_networks", {"hops": 3}))

    for name in nn.__all__:
        if name.endswith(("Layer", "Kernel")):
            growth = _ANCHOR_GROWTH if name == "PGNNLayer" else 10
            yield Feature(name, "layer", HUBS, partial(_layer, name), growth)

    for name, model in MODELS.items():
        if not model.kernel:
            yield Feature(f"{name} epoch", "model", MANY, partial(_epoch, {"model": name}))
    for job, shape, settings in (
        ("gcn", HUBS, {}),
        ("sampled sage", HUBS, {"model": "sage", "fanout": 10}),
        ("idgnn", ROAD, {"model": "idgnn"}),
        ("gcn link", HUBS, {"task": "link"}),
        ("gcn pair", HUBS, {"task": "pair"}),
        ("pgnn link", ROAD, {"task": "link", "model": "pgnn"}),
    ):
        growth, share = (_ANCHOR_GROWTH, 0.2) if "pgnn" in job else (10, 1)
        yield Feature(f"{job} epoch", "model", shape, partial(_epoch, settings), growth, share)

    for shape, forms in (
        (HUBS, ("edge_list", "npz", "tables")),
        (MANY, ("ogb", "tu", "tables", "smiles", "graphs")),
    ):
        for form in forms:
            share = 0.2 if form == "smiles" else 1
            yield Feature(f"read {form}", "as_dataset()", shape, partial(_reader, form), 10, share)

    for shape in (MANY, HUBS):
        yield from _both("train", shape, train, partial(_run, SMALL_MODEL))
        yield from _both("predict", shape, predict, _predict)
    for task in ("link", "pair"):
        call = partial(_run, SMALL_MODEL | {"task": task}, train)
        yield Feature(f"train {task}", "train()", HUBS, call)
    for method in PRETRAININGS:
        call = partial(_run, SMALL_MODEL | {"method": method})
        # An epoch has a step on the whole graph for each batch of nodes.
        share = 0.1 if method == "groc" else 0.3
        yield from _both(f"pretrain {method}", HUBS, pretrain, call, 100, share)
    for method in ATTACKS:
        yield from _both(f"attack {method}", HUBS, attack, partial(_attack, method))
    call = partial(_run, {"dataset": "csl"})
    yield from _both("expressiveness", MANY, expressiveness, call, None)
    yield from _both("report", MANY, report, _report)
