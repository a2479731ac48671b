import warnings

import pytest
import torch

from gnnx import world
from tests.gpu import stand_in


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def gpu(monkeypatch):
    """The card, or else a stand-in for one."""
    if torch.cuda.is_available():
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
        yield world.device("cuda")
        return
    with stand_in.installed(monkeypatch) as device, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*to a meta parameter")
        yield device
