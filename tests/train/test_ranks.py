"""Two processes under torchrun, on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch

from tests.train.test_training import folder_for, quick

# Plain gradient steps would keep rounding errors small. Adam blows up those of a bias that a norm
# cancels, so the weight decay gives such a bias a real gradient.
SHARED = {"epochs": 3, "width": 8, "dropout": 0, "input_dropout": 0, "weight_decay": 0.01}
CASES = {
    "graph": {"model": "graphsnn", "virtual_node": True, "batch_size": 7},
    "node": {"model": "gcn", "norm": "layer"},
    "link": {"model": "sage", "batch_size": 50},
}
CASES["graph"]["encodings"] = "returns,cycles,anchors"

WORKER = """
import json, os, signal, sys
from gnnx import world
from gnnx.train import loop, train
from gnnx.transforms import encodings

loop._SECONDS_BETWEEN_CHECKPOINTS = -1
train_epoch, compute = loop._Trainer.train_epoch, encodings.Cycles.compute

def dying(trainer, report):
    if (world.rank(), trainer.course.epoch, trainer.seed, sys.argv[2]) == (1, 2, 9, "die"):
        os.kill(os.getpid(), signal.SIGKILL)
    return train_epoch(trainer, report)

def recorded(self, graph, sizes):
    open(f"graphs-{world.rank()}-{len(sizes)}", "w").close()
    return compute(self, graph, sizes)

loop._Trainer.train_epoch, encodings.Cycles.compute = dying, recorded
with world.joined():
    for out, settings in json.loads(sys.argv[1]).items():
        train(out=out, resume=True, show_progress=False, **settings)
"""


def torchrun(runs, fate):
    Path("worker.py").write_text(WORKER)
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
    command += ["worker.py", json.dumps(runs), fate]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


def outcome(folder):
    result = json.loads(Path(folder, "result.json").read_text())
    (weights,) = Path(folder).glob("*.safetensors")
    return [row["loss"] for row in result["history"][0]], safetensors.torch.load_file(weights)


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_ranks_match_one_process_and_a_killed_rank_resumes():
    runs = {
        f"two-{task}": SHARED | settings | {"dataset": str(folder_for(task))}
        for task, settings in CASES.items()
    }
    noisy = runs["two-graph"] | {"dropout": 0.3, "epochs": 4}
    first = torchrun(runs | {"killed": noisy | {"seed": 9}}, "die")
    assert first.returncode
    assert list(Path("killed/checkpoints").glob("*.safetensors")), first.stderr
    assert not Path("killed/result.json").exists()
    assert sorted(path.name for path in Path().glob("graphs-*")) == ["graphs-0-24", "graphs-1-24"]
    for out, settings in runs.items():
        alone = quick(**settings)
        torch.testing.assert_close(outcome(out), outcome(alone.folder), atol=1e-3, rtol=1e-3)

    second = torchrun({"killed": {}, "unbroken": noisy | {"seed": 9}}, "live")
    assert not second.returncode, second.stderr
    torch.testing.assert_close(outcome("killed"), outcome("unbroken"), atol=0, rtol=0)
