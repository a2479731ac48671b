"""Where ``device="cuda"`` runs in these tests: on a card, or else in Numba's simulator.

Importing this makes the choice for the whole process, before any test has run.
"""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from numba import config


def _has_card():
    listing = shutil.which("nvidia-smi") and subprocess.run(
        ["nvidia-smi", "-L"], capture_output=True, text=True, check=False
    )
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return bool(listing) and "GPU 0" in listing.stdout and not hidden


def _load():
    """The CUDA runtime. The setting is put back, as Numba's CPU compiler shares it."""
    before, config.ENABLE_CUDASIM = config.ENABLE_CUDASIM, int(SIMULATED)
    from gnnx_kernels.runtime import cuda

    config.ENABLE_CUDASIM = before
    return cuda


SIMULATED = bool(config.ENABLE_CUDASIM) or not (find_spec("cupy") and _has_card())
runtime = _load() if find_spec("numba_cuda") else None
needs_cuda = pytest.mark.skipif(runtime is None, reason="numba-cuda is not installed")
needs_card = pytest.mark.skipif(SIMULATED, reason="there is no GPU, or no CuPy")


def without_simulator(code, **options):
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


class StandIn:
    """What the kernels see of another library's array on a GPU, for the simulator."""

    device = "cuda:0"

    def __init__(self, array):
        self.array, self.ndim, self.shape = array, array.ndim, array.shape

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        return StandIn(self.array[index])

    def __array__(self, *_, **__):
        raise TypeError("An array on a GPU was read as if it were on the host.")


def on_gpu(values, dtype=np.int64):
    import torch

    array = np.array(values, dtype)
    return StandIn(array) if SIMULATED else torch.from_numpy(array).cuda()


def on_host(array):
    """Read a result as another library would."""
    import torch

    tensor = torch.from_dlpack(array)
    assert tensor.is_cuda or SIMULATED
    return tensor.cpu().numpy()
