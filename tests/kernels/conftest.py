import pytest

from gnnx_kernels import csr
from gnnx_kernels.runtime import threads


@pytest.fixture(params=["inline", "threaded"])
def scheduling(request, monkeypatch):
    """Run a test as it is, and again with the smallest job split among three threads."""
    if request.param == "threaded":
        monkeypatch.setattr(threads, "STEPS_PER_THREAD", 1e-3)
        monkeypatch.setattr(threads, "available_threads", lambda requested: requested or 3)


@pytest.fixture
def wide_positions(monkeypatch):
    """Use the 64-bit positions that graphs with over 2**31 entries get."""
    monkeypatch.setattr(csr, "NARROW_LIMIT", 0)
