import pytest
import torch

from benchmarks.models import gpu_epoch
from tests.gpu.runs import molecules


def test_the_peers_compute_the_same_and_are_scored():
    pytest.importorskip("torch_geometric")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    job = gpu_epoch.Epoch(molecules(), device=device, width=8, layers=2)
    contest = job.contest()
    contest.check()
    for entrant in (contest.gnnx, *contest.peers.values()):
        entrant()()
    assert job.scores().count("after 1 epochs") == 3


def test_without_a_gpu_it_is_skipped_with_the_reason(monkeypatch, capsys):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert not [*gpu_epoch.contests()]
    assert "built without CUDA" in capsys.readouterr().out
