"""Each function here sets a feature up on a sample, untimed, and returns the call to time.

Where one takes `run`, that is the public function, or a stand-in that returns the arguments of its
command.
"""

import shutil
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch

import gnnx_kernels as gk
from benchmarks.features import files
from benchmarks.features.inputs import Sample
from gnnx import nn
from gnnx.dgl_compat import dgl
from gnnx.robust.attack import compare_robustness
from gnnx.robust.contrastive import pretrain
from gnnx.train import train

Call = Callable[[], Any]
Run = Callable[..., Any]
Form = Callable[[Sample], Any]
Settings = dict[str, Any]

SMALL_MODEL: Settings = {"layers": 2, "width": 32, "epochs": 1}
_WIDTH = 64
# A command takes any other keyword through --set.
_OPTIONS = {"out": "out", "path": "out", "kernel": "kernel", "length": "length"}


def command_line(command: str, *positional: Any, grid: Any = None, **settings: Any) -> list[str]:
    settings |= {key: ",".join(map(str, values)) for key, values in (grid or {}).items()}
    flags = [f"--{_OPTIONS.get(key, f'set={key}')}={value}" for key, value in settings.items()]
    return [command, *map(str, np.hstack(positional) if positional else ()), *flags]


def on_form(function: Run, form: Form, sample: Sample) -> Call:
    return partial(function, form(sample))


def kernel(name: str, options: Settings, sample: Sample) -> Call:
    data = sample.data
    call = partial(getattr(gk, name), sample.pair, num_nodes=data.num_nodes, **options)
    if name == "anchor_distances":
        return lambda: call(gk.sample_anchor_sets(data.graph_sizes, seed=0))
    if name == "pair_distances":
        return partial(call, *np.random.default_rng(0).integers(data.num_nodes, size=(2, 1000)))
    return call


def transform(library: str, name: str, options: Settings, sample: Sample) -> Call:
    module = import_module("gnnx.transforms.pyg" if library == "pyg" else "gnnx.transforms")
    return partial(getattr(module, name)(**options), getattr(sample, f"{library}_graph"))


def one_by_one(function: Run, sample: Sample) -> Call:
    graphs = [graph for graph, _ in sample.dgl_list]
    return lambda: [function(graph) for graph in graphs]


def index(one_at_a_time: bool, sample: Sample) -> Call:
    data, ids = sample.data, np.random.default_rng(0).permutation(sample.data.num_graphs)
    return lambda: [data[each] for each in ids.tolist()] if one_at_a_time else data[ids]


def precompute(name: str, options: Settings, run: Run, sample: Sample) -> Call:
    source = files.scipy_matrix(sample) if sample.data.num_graphs == 1 else files.ogb(sample)
    return partial(run, source, kernel=name, out=sample.new_folder() / "out.npz", **options)


def forward_and_back(function: Run, sample: Sample, **inputs: Any) -> Call:
    x = torch.rand(sample.data.num_nodes, _WIDTH, requires_grad=True)

    def call() -> None:
        out = function(sample.dgl_graph, x, **inputs)
        (out[0] if isinstance(out, tuple) else out).sum().backward()

    return call


def layer(name: str, options: Settings, sample: Sample) -> Call:
    widths = [_WIDTH] if name == "RandomWalkKernel" else [_WIDTH, _WIDTH]
    return forward_and_back(getattr(nn, name)(*widths, **options), sample)


def layer_with(keyword: str, name: str, sample: Sample) -> Call:
    """A layer that is given `edge_weight` or `edge_features`."""
    options = {"edge_features": 4} if keyword == "edge_features" else {}
    values = torch.rand(len(sample.data.src), *options.values(), requires_grad=True)
    module = getattr(nn, name)(_WIDTH, _WIDTH, **options)
    return forward_and_back(module, sample, **{keyword: values})


def first_call(name: str, sample: Sample) -> Call:
    """A layer on a graph that it has not seen, whose edges must first be sorted."""
    module, x = getattr(nn, name)(_WIDTH, _WIDTH), torch.rand(sample.data.num_nodes, _WIDTH)
    return lambda: module(dgl.graph(tuple(sample.edge_index), num_nodes=len(x)), x).sum().backward()


def virtual_node(sample: Sample) -> Call:
    return forward_and_back(nn.VirtualNode(_WIDTH, 2), sample, state=None, layer=0)


def fit(settings: Settings, form: Form, run: Run, sample: Sample) -> Call:
    """One epoch of a small model, with its scoring and its run's folder."""
    given = SMALL_MODEL | settings | {"dataset": form(sample)}
    return lambda: run(out=sample.new_folder(), **given)


@cache
def _finished(sample: Sample, form: Form = files.own_format, run: Run = train, **own: Any) -> Path:
    return fit(own | {"show_progress": False}, form, run, sample)().folder


def predict(settings: Settings, known: Form, new: Form, run: Run, sample: Sample) -> Call:
    folder = _finished(sample, known, **settings)
    return partial(run, folder, new(sample), out=sample.new_folder() / "out.csv")


def sweep(run: Run, sample: Sample) -> Call:
    return fit({"grid": {"seed": range(sample.counts["runs"])}}, files.own_format, run, sample)


def report(run: Run, sample: Sample) -> Call:
    folder = sample.new_folder()
    for number in range(sample.counts["runs"]):
        shutil.copytree(_finished(sample), folder / str(number))
    return partial(run, sorted(folder.iterdir()), path=folder / "curves.png")


def draw(run: Run, sample: Sample) -> Call:
    folder = _finished(sample, model="rwnn", hidden_graphs=sample.counts["hidden graphs"])
    return partial(run, folder, out=sample.new_folder() / "hidden.png")


def attack(settings: Settings, run: Run, sample: Sample, victim: Run = train) -> Call:
    given = {"num_targets": sample.counts["targets"], "budget": sample.counts["flips"]} | settings
    return partial(_into_new_folder, run, sample, victim=_finished(sample, run=victim), **given)


def attack_pretrained(run: Run, sample: Sample) -> Call:
    return attack({"method": "adaptive"}, run, sample, pretrain)


def comparison(sample: Sample) -> Call:
    options: Settings = {"num_targets": sample.counts["targets"], "budget": sample.counts["flips"]}
    return partial(compare_robustness, {"gcn": _finished(sample)}, **options)


def expressiveness(run: Run, sample: Sample) -> Call:
    return partial(_into_new_folder, run, sample, dataset="csl")


def _into_new_folder(run: Run, sample: Sample, **settings: Any) -> Any:
    return run(out=sample.new_folder(), **settings)
