"""A user's own layers and modules."""

import functools

import pytest
import torch
from torch import nn

from gnnx.dgl_compat import dgl
from gnnx.models import MODELS
from gnnx.train import WholeModel, load_run
from tests.train.test_training import WRITERS, folder_for, quick


class MeanLayer(nn.Module):
    def __init__(self, in_dim, out_dim, *, heads=None):
        super().__init__()
        self.heads, self.linear = heads, nn.Linear(2 * in_dim, out_dim)

    def forward(self, graph, x):
        return self.linear(torch.cat([x, dgl.ops.copy_u_mean(graph, x)], dim=1))


class TwoLayers(nn.Module):
    def __init__(self, in_dim, out_dim):
        super().__init__()
        self.first, self.second = MeanLayer(in_dim, 16), MeanLayer(16, out_dim)

    def forward(self, graph, x):
        return self.second(graph, self.first(graph, x).relu())


@pytest.fixture(autouse=True)
def forget_own_models():
    known = set(MODELS)
    yield
    for name in MODELS.keys() - known:
        del MODELS[name]


@pytest.mark.parametrize("task", WRITERS)
@pytest.mark.parametrize(
    "model",
    [
        MeanLayer,
        WholeModel(TwoLayers),
        functools.partial(dgl.nn.SAGEConv, aggregator_type="mean"),
        functools.partial(dgl.nn.GraphConv, allow_zero_in_degree=True),
    ],
)
def test_own_models_learn_every_task(task, model):
    settings = {"width": 16, "lr": 0.01, "dropout": 0, "epochs": 25, "eval_every": 5}
    encodings = {"graph": "cycles", "node": "degree", "link": "anchors"}[task]
    settings |= {"batch_size": 8, "norm": "layer"} if task == "graph" else {}
    run = quick(folder_for(task), model=model, encodings=encodings, **settings)
    assert run.result["valid"]["mean"] > 0.7


def test_a_layer_gets_the_settings_that_it_names():
    run = quick(folder_for("node"), model=MeanLayer, heads=7)
    assert {layer.heads for layer in run.networks[0].stack.layers} == {7}


def test_a_module_is_trained_as_a_copy_and_opens_only_with_its_code():
    folder = folder_for("node")
    problem = quick(folder).networks[0].problem
    module = TwoLayers(problem.node_features, problem.outputs)
    before = module.first.linear.weight.clone()
    run = quick(folder, model=module, seeds=2)
    assert torch.equal(module.first.linear.weight, before)
    assert not torch.equal(run.networks[0].module.first.linear.weight, before)

    del MODELS[run.config.model]
    with pytest.raises(ValueError, match=r"your own twolayers.*model="):
        load_run(run.folder)
    loaded = load_run(run.folder, model=module).networks[1]
    torch.testing.assert_close(loaded.state_dict(), run.networks[1].state_dict())


def test_a_module_of_the_wrong_width_is_told_the_right_one():
    with pytest.raises(ValueError, match=r"returned the shape \(\d+, 11\).*needs"):
        quick(folder_for("node"), model=WholeModel(lambda in_dim, _: TwoLayers(in_dim, 11)))
