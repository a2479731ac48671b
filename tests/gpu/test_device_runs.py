"""Every model and task on the device, held to the CPU, and runs that move between the two."""

import numpy as np
import pytest
import torch

from gnnx import nn, world
from gnnx.dgl_compat import dgl
from gnnx.models import MODELS, idgnn
from gnnx.models.own import WholeModel
from gnnx.robust.attack import sources
from gnnx.robust.contrastive import pretrain
from gnnx.structure import structure_of
from gnnx.train import load_run, loop, resolve, train
from gnnx.train.predict import predict
from tests.gpu.runs import (
    SMALL,
    assert_same_fit,
    molecules,
    odd_graphs,
    task_on,
    use_plain_steps,
    words,
)
from tests.tasks.sets import caves

NETWORKS = [name for name, entry in MODELS.items() if not entry.kernel]
QUIET = SMALL | {"show_progress": False}


def check(data, monkeypatch, **settings):
    use_plain_steps(monkeypatch)
    fits = [loop.fit(task_on(name, data, lr=0.1, **settings), 0) for name in ("cuda", "cpu")]
    assert fits[0].network.device.type != "cpu"
    assert_same_fit(*fits)


@pytest.mark.parametrize("model", NETWORKS)
def test_a_model_takes_the_cpus_step_on_graphs(model, gpu, monkeypatch):
    check(molecules(20), monkeypatch, model=model, capture=False, pooled_nodes=6)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (words, {"model": "gcn"}),
        (caves, {"model": "gat", "encodings": "walks,anchors"}),
        (caves, {"model": "pgnn", "learn_distance": True}),
        (lambda: words(3), {"model": "idgnn"}),
        (words, {"model": "gcn", "fanout": "2"}),
        (words, {"model": "graphsnn", "fanout": "2"}),
        (caves, {"model": "gatedgcn", "fanout": "2"}),
        (caves, {"model": "pgnn", "task": "link", "target_folds": 2}),
        (caves, {"model": "idgnn-plus", "task": "link"}),
        (caves, {"model": "gcn", "task": "link", "link_loss": "squared"}),
        (lambda: caves(3), {"task": "link", "link_loss": "squared", "target_folds": 0}),
        (lambda: caves(3), {"model": "sage", "task": "pair"}),
        (molecules, {"model": "rwnn", "encodings": "walks", "hidden_graphs": 2, "hidden_nodes": 3}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else "",
)
def test_a_task_takes_the_cpus_step(data, settings, gpu, monkeypatch):
    check(data(), monkeypatch, **settings)


@pytest.mark.parametrize("bare", [False, True])
@pytest.mark.parametrize(
    ("data", "chosen"), [(molecules, [5, 0, 5]), (odd_graphs, [2, 0, 1, 7]), (odd_graphs, [4])]
)
def test_a_batch_is_cut_on_the_device_as_on_the_host(data, chosen, bare, gpu, monkeypatch):
    def parts(graphs):
        inputs = graphs.batch(np.array(chosen), bare)
        structure = structure_of(inputs.graph)
        arrays = structure.edges.src, structure.edges.dst, structure.membership.dst, inputs.nodes
        tensors = inputs.node_features, inputs.edge_features, inputs.encodings, inputs.coefficients
        present = [each.cpu() for each in tensors if each is not None]
        return [each.tolist() for each in (*arrays, structure.graph_sizes, *present)]

    settings = {"model": "graphsnn", "encodings": "walks"}
    on_gpu, on_cpu = (task_on(name, data(), **settings).graphs for name in ("cuda", "cpu"))
    expected = parts(on_cpu)
    monkeypatch.setattr("gnnx.train.batches._cut", None)
    assert parts(on_gpu) == expected


def test_a_data_set_too_large_for_the_card_is_cut_on_the_host(gpu, monkeypatch):
    monkeypatch.setattr("gnnx.train.resident._MOST_OF_THE_CARD", 1e-9)
    assert task_on("cuda", molecules(), model="gin").graphs.resident is None
    check(molecules(), monkeypatch, model="gin")


def test_the_lstm_and_blocks_of_copies(gpu, monkeypatch):
    monkeypatch.setattr(idgnn, "BLOCK_VALUES", 1)
    check(caves(), monkeypatch, model="idgnn", backbone="sage", aggregator="lstm", layers=1)


@pytest.mark.parametrize("method", ["gca", "groc"])
def test_pretraining_gives_the_cpus_loss(method, gpu, monkeypatch):
    use_plain_steps(monkeypatch)
    monkeypatch.setattr("gnnx.robust.contrastive.probe._STRENGTHS", np.ones(1))
    found, expected = (
        pretrain(dataset=words(), method=method, device=name, **QUIET).result["history"][0][0]
        for name in ("cuda", "cpu")
    )
    assert found["loss"] == pytest.approx(expected["loss"], rel=1e-3)


def test_a_run_predicts_alike_on_either_device(gpu):
    done = train(dataset=molecules(), model="gin", device="cuda", **QUIET)
    assert done.networks[0].device.type == "cpu"
    on_gpu, on_cpu = (
        predict(each, molecules(), device=name, show_progress=False).to_numpy(float)
        for each, name in ((done, "cuda"), (load_run(done.folder), "cpu"))
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)
    assert done.networks[0].device.type == "cpu"


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_the_other_device(devices, gpu, monkeypatch):
    settings = QUIET | {"dataset": molecules(), "model": "gin", "norm": "none", "epochs": 2}
    expected, save = train(**settings).networks[0].state_dict(), loop._Trainer.save

    def interrupted(trainer, path):
        save(trainer, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_SECONDS_BETWEEN_CHECKPOINTS", -1)
        patch.setattr(loop._Trainer, "save", interrupted)
        train(out="run", device=devices[0], **settings)
    done = train(out="run", resume=True, device=devices[1], **settings)
    torch.testing.assert_close(done.networks[0].state_dict(), expected, rtol=1e-3, atol=2e-5)


def test_a_run_from_the_gpu_is_poisoned_on_the_cpu(gpu):
    done = train(dataset=words(), model="gcn", device="cuda", **QUIET)
    (retrained,) = sources.run_victim(done, words()).retrain(words())
    assert retrained.device.type == "cpu"


def test_own_models_run_unless_they_give_features_to_dgl(gpu):
    settings = QUIET | {"dataset": words(), "device": "cuda"}
    assert train(model=WholeModel(nn.GCNLayer), **settings).result["test"]
    with pytest.raises(ValueError, match="whose graph stays on the CPU"):
        train(model=WholeModel(dgl.nn.GraphConv), **settings)


@pytest.mark.parametrize(
    ("built", "reason"), [(False, "built without CUDA"), (True, "No CUDA GPU")]
)
def test_no_gpu_is_refused_before_any_work(built, reason, monkeypatch, tmp_path):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(resolve, "dataset_of", None)
    for command in (train, pretrain, lambda device: predict("missing", "missing", device=device)):
        with pytest.raises(ValueError, match=f"{reason}.*use --device cpu"):
            command(device="cuda")
    assert not [*tmp_path.iterdir()]


def test_an_svm_does_not_pretend_to_use_the_gpu(gpu):
    with pytest.raises(ValueError, match="no GPU form"):
        train(dataset=molecules(), model="wl-svm", device="cuda")


def test_each_rank_takes_its_own_card(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: chosen[-1])
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert world.device("cuda") == torch.device("cuda:1")
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(ValueError, match="--nproc-per-node 2"):
        world.device("cuda")
