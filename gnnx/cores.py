"""Sharing the processor with other programs."""

import os
import sys

import psutil

_SAMPLE_SECONDS = 0.1
_BUSY_PERCENT = 50


def share_busy_cores() -> None:
    """If another program is using a core, make OpenMP's threads sleep while they wait.

    They spin by default, which is fastest on an idle machine and many times slower once two of
    them are on one core. Results are the same either way. OpenMP reads this when torch loads.
    """
    if "torch" in sys.modules or {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT"} & os.environ.keys():
        return
    load = psutil.cpu_percent(_SAMPLE_SECONDS, percpu=True)
    ours = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(load))
    if sum(percent for core, percent in enumerate(load) if core in ours) > _BUSY_PERCENT:
        os.environ["OMP_WAIT_POLICY"] = "passive"
