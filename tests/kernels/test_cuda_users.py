"""What is built on the CUDA kernels: the transforms, `precompute` and the benchmark's GPU rows."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from benchmarks.generators import Edges
from benchmarks.graphs import BenchGraph
from benchmarks.peers import on_device
from benchmarks.studies import gpu as study
from gnnx import transforms
from gnnx.cli import app
from gnnx.dgl_compat import dgl
from gnnx.precompute import precompute
from tests.kernels import gpu
from tests.kernels.graphs import edges_of

pytestmark = [gpu.needs_cuda, pytest.mark.usefixtures("cuda")]

KITE = edges_of(nx.lollipop_graph(4, 2))
DEVICE = "cpu" if gpu.SIMULATED else "cuda"  # of torch's tensors
TRANSFORMS = [
    ("AnchorDistances", {"num_sets": 3}),
    ("ClosedWalks", {"length": 5, "log": True}),
    ("ReturnProbabilities", {"length": 3}),
    ("StructuralCoefficients", {}),
]


@pytest.fixture
def launches(cuda, monkeypatch):
    """Grows whenever a kernel is given an argument."""
    seen, convert = [], cuda._argument
    monkeypatch.setattr(cuda, "_argument", lambda value: seen.append(1) or convert(value))
    return seen


@pytest.mark.parametrize(("name", "options"), TRANSFORMS)
def test_transforms_compute_on_the_device_that_they_are_given(name, options, launches):
    graph, kind = dgl.batch([dgl.graph(KITE)] * 2), getattr(transforms, name)
    expected = kind(**options)(graph)
    assert not launches
    result = kind(**options, device="cuda")(graph)
    assert launches
    torch.testing.assert_close(
        {**result.ndata, **result.edata}, {**expected.ndata, **expected.edata}
    )


@gpu.needs_card
@pytest.mark.parametrize(("name", "options"), [*TRANSFORMS, ("CycleCounts", {"device": "cpu"})])
def test_transforms_keep_a_graph_on_the_gpu(name, options):
    from torch_geometric.data import Data

    from gnnx.transforms import pyg

    data, transform = Data(edge_index=torch.tensor(np.array(KITE))), getattr(pyg, name)(**options)
    expected = transform(data).cuda()
    torch.testing.assert_close(transform(data.cuda()).to_dict(), expected.to_dict())


@pytest.mark.parametrize("kernel", ["anchors", "walks", "returns", "coefficients"])
def test_precompute(kernel, tmp_path, launches):
    source, cpu, card = (tmp_path / name for name in ("kite.txt", "cpu.npz", "cuda.npz"))
    np.savetxt(source, np.transpose(KITE), fmt="%d")
    precompute(source, kernel, cpu)
    line = ["precompute", source, "--kernel", kernel, "--out", card, "--device", "cuda"]
    assert CliRunner().invoke(app, list(map(str, line))).exit_code == 0
    assert launches
    with np.load(cpu) as expected, np.load(card) as result:
        assert result["settings"] == expected["settings"]
        for name in set(expected) - {"settings"}:
            np.testing.assert_allclose(result[name], expected[name], rtol=1e-12)


@pytest.fixture
def kite(monkeypatch):
    monkeypatch.setattr(study, "HEADLINE", replace(study.HEADLINE, repeats=0))
    monkeypatch.setattr(on_device, "BLOCK_PRODUCTS", 20)
    return BenchGraph.from_edges("kite", "generated", Edges(*KITE, np.array([7])))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("row", {row.job: row for row in study.ROWS}.values(), ids=lambda r: r.job)
def test_benchmark_rows_agree_with_their_peers(row, kite):
    record = {key: v for part in study.time_row(row, kite, DEVICE) for key, v in part.items()}
    assert set(record) == {"cpu", "gnnx", "upload", "download", *["peer"] * bool(row.peer)}
    rival = record["peer" if row.peer else "cpu"]["seconds"]
    for ratio, verdict in (11, "met"), (9, "missed"):
        judged = study.judge(row, record | {"gnnx": {"seconds": rival / ratio}})
        assert judged["targets"][0]["verdict"] == verdict


def test_a_peer_that_disagrees_earns_no_time(kite):
    row = study.Row(
        "walks4", "citation", "zeros", lambda *_, length: lambda: torch.zeros(7, length)
    )
    with pytest.raises(ArithmeticError, match="zeros disagrees"):
        list(study.time_row(row, kite, DEVICE))
