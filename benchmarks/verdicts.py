"""Turn a row's measurements into ratios and verdicts. An unchecked time earns neither."""

from dataclasses import asdict
from typing import Any

from benchmarks.compare import Row
from benchmarks.jobs import QUICK_SECONDS, Target
from benchmarks.timing import Measurement

MET, MISSED, UNDECIDED = "met", "missed", "undecided"

Record = dict[str, Any]


def is_checked(row: Row) -> bool:
    """Whether a peer that does the whole job agreed with gnnx, and none disagreed."""
    return row.error is None and any(peer.same_job and peer.agrees for peer in row.peers)


def under(value: float | None, most: float) -> str:
    """The verdict on a target that is an upper limit."""
    if value is None:
        return UNDECIDED
    return MET if value < most else MISSED


def _fastest(row: Row, name: str | None = None) -> Measurement | None:
    """The peer of this name, or else the fastest that does the same job."""
    rivals = [p for p in row.peers if p.seconds and (p.name == name if name else p.same_job)]
    return min(rivals, key=lambda peer: peer.seconds or 0, default=None)


def _speedup(row: Row, peer: Measurement | None) -> Record | None:
    if not (peer and peer.seconds and row.ours.seconds and is_checked(row)):
        return None
    return {
        "peer": peer.name,
        "ratio": peer.seconds / row.ours.seconds,
        "lower_bound": not peer.runs,
        "scaled": peer.sample is not None,
    }


def _judge(row: Row, target: Target) -> Record:
    name = target.peer.name if target.peer else None
    peer, wanted = _fastest(row, name), target.ratio
    if target.ratio_if_quick and peer and (peer.seconds or 0) < QUICK_SECONDS:
        wanted = target.ratio_if_quick
    speedup = _speedup(row, peer)
    if row.ours.seconds is None:
        verdict = MISSED
    elif speedup is None:
        verdict = UNDECIDED
    elif speedup["ratio"] >= wanted:
        verdict = MET
    else:
        verdict = UNDECIDED if speedup["lower_bound"] else MISSED
    label = f"{wanted:g}x {name}" if name else f"{wanted:g}x"
    return {"target": label, "ratio": wanted, "speedup": speedup, "verdict": verdict}


def measurement_record(measurement: Measurement) -> Record:
    return {"seconds": measurement.seconds, "spread": measurement.spread, **asdict(measurement)}


def row_record(row: Row) -> Record:
    """Everything known about a row, as it is stored."""
    targets = [_judge(row, target) for target in row.job.targets_on(row.graph)]
    peak = row.ours.peak_bytes if is_checked(row) else None
    targets += [
        {"target": f"under {most / 1e9:g} GB", "verdict": under(peak, most)}
        for name, most in row.job.memory_targets
        if name == row.graph.name
    ]
    return {
        "job": row.job.name,
        "graph": row.graph.name,
        "gnnx": measurement_record(row.ours),
        "gpu": row.gpu and measurement_record(row.gpu),
        "peers": [measurement_record(peer) for peer in row.peers],
        "checked": is_checked(row),
        "speedup": _speedup(row, _fastest(row)),
        "targets": targets,
        "error": row.error,
    }
