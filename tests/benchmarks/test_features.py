import json

import pytest

from benchmarks.features import __main__ as command
from benchmarks.features.inputs import Sample
from benchmarks.features.table import features


def _sizes(usual, large, usual_bytes=0, large_bytes=0):
    return {
        "usual": {"seconds": usual, "peak_bytes": usual_bytes},
        "large": {"seconds": large, "peak_bytes": large_bytes},
    }


@pytest.mark.parametrize(
    ("sizes", "growth", "kernel_seconds", "found"),
    [
        (_sizes(0.1, 1.5), 10, 1, []),
        (_sizes(0.1, 10), 10, 10, ["time grows 100x"]),
        (_sizes(0.1, 10), 100, 10, []),
        (_sizes(0.1, 1, 1e8, 1e10), 10, 1, ["memory grows 100x"]),
        (_sizes(0.1, 1, None, None), 10, 0.25, ["costs 4.0x"]),
        (_sizes(1e-5, 3e-3), 10, 1e-3, []),
    ],
)
def test_flags(sizes, growth, kernel_seconds, found):
    assert command.flags(sizes, growth, _sizes(0, kernel_seconds)) == found


def test_a_job_is_timed_through_each_interface(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    command.main(["cycles"], command.TINY_EDGES, True, tmp_path / "out.json")
    records = json.loads((tmp_path / "out.json").read_text())["features"]
    interfaces = [record["interface"] for record in records]
    assert {"kernel", "DGL transform", "precompute()", "gnnx precompute"} < set(interfaces)
    sizes = records[0]["sizes"]
    assert 8 < sizes["large"]["edges"] / sizes["usual"]["edges"] < 12
    assert capsys.readouterr().out.count("| cycles |") == len(records)


def test_every_reader_gets_the_whole_sample(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    for feature in features():
        if feature.job.startswith("read") and "smiles" not in feature.job:
            sample = Sample(feature.shape, command.TINY_EDGES, tmp_path)
            assert feature.prepare(sample)().num_edges == sample.data.num_edges, feature.job
