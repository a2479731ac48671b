"""Padded steps, replayed from CUDA graphs, held to the CPU's unpadded ones."""

import numpy as np
import pytest
import torch

from gnnx.models import Network
from gnnx.train import loop
from tests.gpu.runs import assert_same_fit, molecules, odd_graphs, task_on, use_plain_steps

# Everything that changes from step to step.
MOVING = {"schedule": "cosine", "warmup_epochs": 1, "averaging": 0.5, "clip": 0.5, "epochs": 2}


def captured_fit(task, monkeypatch):
    """Also checks that some steps were replays of another batch's graph."""
    replayed, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(
        torch.cuda.CUDAGraph, "replay", lambda graph: (replayed.append(id(graph)), replay(graph))
    )
    fit = loop.fit(task, 0, test=False)
    assert len(replayed) > len(set(replayed))
    return fit


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "gin", "virtual_node": True},
        {"model": "gcn", "pooling": "sum", "norm": "none"},
        {"model": "sage", "jumping": "concat", "norm": "layer"},
        {"model": "sage", "aggregator": "max"},
        {"model": "gat", "activation": "prelu"},
        {"model": "gatedgcn"},
        {"model": "idgnn-fast", "pre_layers": 1},
        {"model": "graphsnn", "backbone": "gin"},
        {"model": "graphsnn", "backbone": "sage"},
        {"model": "graphsnn", "backbone": "gat"},
    ],
    ids=lambda settings: "-".join(map(str, settings.values())),
)
def test_padding_changes_no_loss_weight_or_statistic(settings, gpu, monkeypatch):
    use_plain_steps(monkeypatch)
    settings = MOVING | {"batch_size": 7, "lr": 0.1} | settings
    on_gpu, on_cpu = (task_on(name, molecules(33), **settings) for name in ("cuda", "cpu"))
    assert_same_fit(captured_fit(on_gpu, monkeypatch), loop.fit(on_cpu, 0, test=False))


def test_batches_of_one_graph_or_no_edge(gpu, monkeypatch):
    use_plain_steps(monkeypatch)
    # Rows that are all alike are normalised to 0, where ReLU's gradient would hang on rounding.
    settings = {"virtual_node": True, "activation": "tanh", "batch_size": 1, "epochs": 2}
    on_gpu, on_cpu = (task_on(name, odd_graphs(), **settings) for name in ("cuda", "cpu"))
    assert_same_fit(captured_fit(on_gpu, monkeypatch), loop.fit(on_cpu, 0, test=False))


def test_long_rows_are_cut_in_a_replay(gpu, monkeypatch):
    use_plain_steps(monkeypatch)
    monkeypatch.setattr("gnnx.structure.LONGEST_WHOLE_ROW", 1)
    settings = {"model": "gin", "virtual_node": True, "batch_size": 7, "lr": 0.1, "epochs": 2}
    on_gpu, on_cpu = (task_on(name, molecules(33), **settings) for name in ("cuda", "cpu"))
    assert_same_fit(captured_fit(on_gpu, monkeypatch), loop.fit(on_cpu, 0, test=False))


def test_adam_follows_the_schedule_in_a_replay(gpu, monkeypatch):
    settings = MOVING | {"model": "gin", "batch_size": 6, "norm": "none", "weight_decay": 0.1}
    on_gpu, on_cpu = (task_on(name, molecules(), **settings) for name in ("cuda", "cpu"))
    assert_same_fit(captured_fit(on_gpu, monkeypatch), loop.fit(on_cpu, 0, test=False))


def test_a_seed_repeats_and_resumes_exactly_with_dropout(gpu, tmp_path):
    task = task_on("cuda", molecules(), model="gin", batch_size=6, dropout=0.5, epochs=2)
    unbroken = loop.fit(task, 3).history
    loop._seed(3, gpu)
    trainer = loop._Trainer(task, 3, None)
    trainer.validate(trainer.train_epoch(lambda *progress: None))
    trainer.save(path := tmp_path / "seed-3.safetensors")
    broken = loop.fit(task, 3, checkpoint=path).history
    assert broken == unbroken


def test_a_diverging_run_is_stopped(gpu):
    with pytest.raises(FloatingPointError, match="weights diverged"):
        loop.fit(task_on("cuda", molecules(), model="gin", batch_size=6, lr=1e30, norm="none"), 0)


@pytest.mark.skipif(torch.cuda.is_available(), reason="it would spoil the card's later captures")
def test_a_refused_capture_names_the_remedy(gpu, monkeypatch):
    monkeypatch.setattr(Network, "on_label_scale", lambda self, outputs: outputs.cpu().to(gpu))
    with pytest.raises(RuntimeError, match="set capture=false"):
        loop.fit(task_on("cuda", molecules(), model="gin", batch_size=3), 0)


def test_a_few_shapes_hold_every_batch(gpu):
    batches = task_on("cuda", molecules(400), model="gin").graphs.resident
    rng, shapes = np.random.default_rng(0), set()
    for graphs in rng.integers(0, 400, (200, 32)):
        shapes.add(shape := batches.padded_shape(graphs))
        room = np.divide(shape[1:], batches.counts[:, graphs].sum(axis=1))
        assert room.min() >= 1 and room.max() < 1.15
    assert len(shapes) <= 4
