import json
from dataclasses import replace

import pytest
import typer

from benchmarks.features import __main__ as command
from benchmarks.features import summary
from benchmarks.features.inputs import Sample
from benchmarks.features.table import features
from gnnx.cli import app
from gnnx.models import MODELS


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
    assert summary.flags(sizes, growth, _sizes(0, kernel_seconds)) == found


def test_a_job_is_timed_through_each_interface(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    chosen = [feature for feature in features() if feature.job == "cycles"]
    monkeypatch.setattr(command, "features", lambda: chosen)
    command.main(["cycles"], command.TINY_EDGES, True, tmp_path / "out.json")
    records = json.loads((tmp_path / "out.json").read_text())["records"]
    interfaces = [record["interface"] for record in records]
    assert {"kernel", "DGL transform", "precompute()", "gnnx precompute"} < set(interfaces)
    sizes = records[0]["sizes"]
    assert 8 < sizes["large"]["edges"] / sizes["usual"]["edges"] < 12
    assert capsys.readouterr().out.count("\n| ") == len(records)


def test_a_feature_that_raises_fails_the_run_but_does_not_end_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    working = replace(next(features()), prepare=lambda sample: dict)
    broken = replace(working, prepare=lambda sample: 1 / 0)
    monkeypatch.setattr(command, "features", lambda: [broken, working])
    with pytest.raises(typer.Exit):
        command.main([working.job], command.TINY_EDGES, True, tmp_path / "out.json")
    first, second = json.loads((tmp_path / "out.json").read_text())["records"]
    assert first["flags"] == ["FAILED: ZeroDivisionError: division by zero"]
    assert list(second["sizes"]) == ["tiny", "usual", "large"]


def test_every_command_and_model_is_timed():
    timed = {name for feature in features() for name in (feature.job, feature.interface)}
    assert {f"gnnx {name}" for name in typer.main.get_command(app).commands} <= timed
    assert {f"train model={name}" for name in MODELS} <= timed


def test_every_reader_gets_the_whole_sample(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    for feature in features():
        if feature.job.startswith("read") and "smiles" not in feature.job:
            sample = Sample(feature.shape, tmp_path, command.TINY_EDGES)
            try:
                read = feature.prepare(sample)()
            except ModuleNotFoundError:  # PyG is optional
                continue
            assert read.num_edges == sample.data.num_edges, feature.job


def test_the_summary_keeps_every_flag_and_only_the_worst_of_the_rest():
    def record(job, seconds, *flags):
        names = {"job": job, "input": "road", "interface": "kernel", "growth": 10}
        return names | {"sizes": _sizes(0.1, seconds, 1, seconds), "flags": flags}

    records = [record("odd", 0.1, "costs 3x"), *(record(f"job {n}", n) for n in range(1, 50))]
    rows = summary.summary(records).splitlines()[4:]
    assert [row.split(" | ")[0] for row in rows] == ["| odd", "| job 47", "| job 48", "| job 49"]
