"""What is timed: every feature, its interfaces, and what grows from one input to the next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import gnnx_kernels as gk
from benchmarks.features import calls, files
from benchmarks.features.calls import Call, Run, Settings
from benchmarks.features.inputs import Sample
from gnnx import nn, transforms
from gnnx.data import as_dataset
from gnnx.expressiveness import expressiveness
from gnnx.models import MODELS
from gnnx.precompute import precompute
from gnnx.robust.attack import attack
from gnnx.robust.attack.config import METHODS as ATTACKS
from gnnx.robust.contrastive import pretrain
from gnnx.robust.contrastive.config import METHODS as PRETRAININGS
from gnnx.train import draw_curves, draw_hidden_graphs, predict, sweep, train

# Names in `benchmarks.generators`.
MANY, FEW, HUBS, STAR, ROAD = "molecules", "few_large", "power_law", "star", "road"

_ANCHORS = 20  # ten times the nodes get about twice the anchor sets
_HUB_WALKS = 20  # a walk visits pairs of a hub's neighbours
_ALL_PAIRS = 100
_IN_MEMORY = attrgetter("data")


@dataclass(frozen=True)
class Feature:
    """One way to do a job. The first interface that is listed for a job is the others' yardstick.

    Attributes
    ----------
    prepare
        Returns the call to time. A command's call returns its arguments instead of running.
    varies
        What the large input has ten times as much of: edges, a key of `COUNTS`, or None if the
        job has one fixed input.
    growth
        How many times as much work that is.
    share
        The share of the usual edges that a costly job gets. It gets at least the tiny input.
    """

    job: str
    interface: str
    shape: str
    prepare: Callable[[Sample], Call]
    varies: str | None = "edges"
    growth: float = 10
    share: float = 1

    @property
    def is_command(self) -> bool:
        return self.interface.startswith("gnnx ")


def _function(job: str, shape: str, run: Run, call: Run, **facts: Any) -> Feature:
    return Feature(job, f"{run.__name__}()", shape, partial(call, run), **facts)


def _both(
    job: str, shape: str, run: Run, call: Run, command: str = "", **facts: Any
) -> Iterator[Feature]:
    """A job through its function, and through its command, which by default has the same name."""
    yield _function(job, shape, run, call, **facts)
    command = command or run.__name__
    prepare = partial(call, partial(calls.command_line, command))
    yield Feature(job, f"gnnx {command}", shape, prepare, **facts)


def _encodings() -> Iterator[Feature]:
    for job, shape, growth, kernel, transform, options in (
        ("anchors", HUBS, _ANCHORS, "anchor_distances", "AnchorDistances", {}),
        ("anchors", MANY, 10, "anchor_distances", "AnchorDistances", {}),
        ("walks", HUBS, _HUB_WALKS, "closed_walks", "ClosedWalks", {"length": 4}),
        ("returns", MANY, 10, "return_probabilities", "ReturnProbabilities", {"length": 20}),
        ("cycles", MANY, 10, "cycle_counts", "CycleCounts", {"length": 6}),
        ("coefficients", HUBS, 10, "structural_coefficients", "StructuralCoefficients", {}),
    ):
        row = partial(Feature, job, shape=shape, growth=growth)
        yield row("kernel", prepare=partial(calls.kernel, kernel, options))
        own = {"num_sets": None} if job == "anchors" else options
        yield row("DGL transform", prepare=partial(calls.transform, "dgl", transform, own))
        yield row("PyG transform", prepare=partial(calls.transform, "pyg", transform, own))
        if job == "anchors":
            graph = attrgetter("dgl_graph")
            yield row("draw_anchors()", prepare=partial(calls.on_form, nn.draw_anchors, graph))
        call = partial(calls.precompute, job, options)
        yield from _both(job, shape, precompute, call, growth=growth)
    for interface, function in (
        ("kernel", partial(gk.return_probabilities, length=20)),
        ("DGL transform", transforms.ReturnProbabilities(20)),
    ):
        prepare = partial(calls.one_by_one, function)
        yield Feature("returns, graph by graph", interface, MANY, prepare, share=0.2)


def _kernels() -> Iterator[Feature]:
    for job, shapes, growth, name, options in (
        ("anchors", [ROAD, STAR], _ANCHORS, "anchor_distances", {}),
        ("pairs", [HUBS, ROAD, STAR], 10, "pair_distances", {}),
        ("walks", [STAR], 10, "closed_walks", {"length": 4}),
        ("walks of 10", [ROAD], 10, "closed_walks", {"length": 10}),
        ("cycles of 5", [HUBS], _HUB_WALKS, "cycle_counts", {"length": 5}),
        ("overlap", [HUBS, STAR], 10, "overlap_counts", {}),
        ("ego", [MANY, ROAD], 10, "ego_networks", {"hops": 3}),
    ):
        for shape in shapes:
            yield Feature(job, "kernel", shape, partial(calls.kernel, name, options), growth=growth)


def _layers() -> Iterator[Feature]:
    for name in nn.__all__:
        if name.endswith(("Layer", "Kernel")):
            growth = _ANCHORS if name == "PGNNLayer" else 10
            yield Feature(name, "layer", HUBS, partial(calls.layer, name, {}), growth=growth)
    for aggregator, shape in (("max", HUBS), ("lstm", ROAD)):
        prepare = partial(calls.layer, "SAGELayer", {"aggregator": aggregator})
        yield Feature(f"SAGELayer, {aggregator}", "layer", shape, prepare, share=0.3)
    for keyword in ("edge_weight", "edge_features"):
        for name in ("GCNLayer", "GATLayer", "GraphSNNLayer"):
            prepare = partial(calls.layer_with, keyword, name)
            yield Feature(f"{name}, {keyword}", "layer", STAR, prepare, share=0.3)
    for name in ("GCNLayer", "GraphSNNLayer"):
        yield Feature(f"{name}, new graph", "layer", HUBS, partial(calls.first_call, name))
    yield Feature("pool", "layer", MANY, partial(calls.forward_and_back, nn.pool))
    yield Feature("VirtualNode", "layer", MANY, calls.virtual_node)


def _readers() -> Iterator[Feature]:
    def reads(run: Run, shape: str, form: Any, **facts: Any) -> Feature:
        name, form = (form, attrgetter(form)) if isinstance(form, str) else (form.__name__, form)
        call = partial(calls.on_form, run, form)
        return Feature(f"read {name}", f"{run.__name__}()", shape, call, **facts)

    for objects in ("pair", "edge_index", "matrix", "dgl_graph", "pyg_graph"):
        yield reads(gk.as_graph, HUBS, objects)
    for run in (gk.as_graph, as_dataset):
        yield reads(run, HUBS, "networkx", share=0.2)
    for file in (files.scipy_matrix, files.matrix_market, files.dimacs):
        yield reads(gk.read_graph, HUBS, file)
    yield reads(gk.read_graph, MANY, files.graph6, share=0.1)
    for file in (files.edge_list, files.text_ids):
        yield reads(gk.read_graph, HUBS, file)
        yield reads(as_dataset, HUBS, file)
    for file in (files.npz, files.planetoid, files.tables):
        yield reads(as_dataset, HUBS, file)
    for file in (files.ogb, files.tu, files.tables):
        yield reads(as_dataset, MANY, file)
    for many in (files.smiles, "dgl_list", "pyg_list"):
        yield reads(as_dataset, MANY, many, share=0.2)
    yield Feature("cut a batch", "data[ids]", MANY, partial(calls.index, False))
    yield Feature("cut each graph", "data[i]", MANY, partial(calls.index, True), share=0.1)
    for varied in ("columns", "labels", "classes"):
        yield reads(as_dataset, HUBS, files.tables, varies=varied)


def _trains(shape: str, settings: Settings, form: Any = _IN_MEMORY, **facts: Any) -> Feature:
    job = " ".join(["train", *(f"{key}={value}" for key, value in settings.items())])
    return _function(job, shape, train, partial(calls.fit, settings, form), **facts)


def _training() -> Iterator[Feature]:
    for shape in (MANY, HUBS):
        yield from _both("train", shape, train, partial(calls.fit, {}, files.own_format))
    for name, model in MODELS.items():
        facts: Settings = {"growth": _ALL_PAIRS, "share": 0.1} if model.kernel else {"share": 0.3}
        yield _trains(MANY, {"model": name}, **facts)
    for name in ("gin", "rwnn", "dgcnn", "diffpool", "pgnn", "graphlet-svm", "wl-svm"):
        yield _trains(FEW, {"model": name}, growth=_ANCHORS if name == "pgnn" else 10, share=0.3)
    yield _trains(MANY, {"encodings": "walks+returns+cycles+anchors+degree"}, share=0.3)
    yield _trains(MANY, {"task": "link"}, share=0.2)
    yield _trains(ROAD, {"model": "idgnn"}, share=0.3)
    yield _trains(ROAD, {"task": "link", "model": "pgnn"}, growth=_ANCHORS, share=0.1)
    yield _trains(HUBS, {"task": "link", "link_loss": "squared"})
    for shape in (HUBS, STAR):
        yield _trains(shape, {"task": "link"}, share=0.5)
        yield _trains(shape, {"task": "pair"}, share=0.5)
        yield _trains(shape, {"model": "sage", "fanout": 10})
    for varied in ("classes", "words"):
        yield _trains(HUBS, {}, varies=varied)
    yield _trains(HUBS, {"task": "pair"}, varies="classes")
    yield _trains(MANY, {}, files.tables, varies="labels")
    yield from _both("sweep", MANY, sweep, calls.sweep, varies="runs", share=0)


def _finished_runs() -> Iterator[Feature]:
    def predicts(settings: Settings, known: Any, new: Any = None) -> Run:
        return partial(calls.predict, settings, known, new or known)

    for shape in (MANY, HUBS):
        yield from _both("predict", shape, predict, predicts({}, files.own_format))
    yield _function("predict smiles", MANY, predict, predicts({}, files.smiles), share=0.1)
    links = predicts({"task": "link"}, files.npz, files.pairs)
    yield _function("predict links", HUBS, predict, links, share=0.5)
    for varied in ("classes", "labels"):
        yield _function("predict", HUBS, predict, predicts({}, files.tables), varies=varied)
    yield from _both("report", MANY, draw_curves, calls.report, "report", varies="runs", share=0)
    yield Feature("list", "gnnx list", MANY, lambda _: lambda: ["list"], varies=None)
    facts: Settings = {"varies": "hidden graphs", "share": 0}
    yield from _both("draw", MANY, draw_hidden_graphs, calls.draw, "draw", **facts)


def _robustness() -> Iterator[Feature]:
    for method in PRETRAININGS:
        # An epoch has a step on the whole graph for each batch of nodes.
        facts: Settings = {"growth": _ALL_PAIRS, "share": 0.1 if method == "groc" else 0.2}
        call = partial(calls.fit, {"method": method}, files.npz)
        yield from _both(f"pretrain {method}", HUBS, pretrain, call, **facts)
    yield from _both("attack", HUBS, attack, partial(calls.attack, {}))
    for method in ATTACKS:
        call = partial(calls.attack, {"method": method})
        yield _function(f"attack {method}", STAR, attack, call, share=0.3)
    for varied in ("targets", "flips", "classes", "words"):
        yield _function("attack", HUBS, attack, partial(calls.attack, {}), varies=varied)
    yield _function("attack poisoning", HUBS, attack, partial(calls.attack, {"mode": "poisoning"}))
    yield _function("attack pretrained", HUBS, attack, calls.attack_pretrained, share=0.2)
    yield Feature("compare robustness", "compare_robustness()", HUBS, calls.comparison, share=0.5)
    yield from _both("expressiveness", MANY, expressiveness, calls.expressiveness, varies=None)


def features() -> Iterator[Feature]:
    for group in (_encodings, _kernels, _layers, _readers, _training, _finished_runs, _robustness):
        yield from group()
