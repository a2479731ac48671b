"""``python -m benchmarks.models.first_step``: from a new process to the first step on molhiv.

Both sides start from OGB's raw files with nothing cached, compute return probabilities up to length
20 for every graph, and train OGB's GIN for one step. The peer is PyG, whose transform is faster
than DGL's. It takes about a minute, so each side runs once.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.isolation import run_python
from benchmarks.models.contest import has_data
from benchmarks.tables import duration

_FOLDER, _SPEEDUP = "ogb/ogbg_molhiv", 5
DATA = f"{_FOLDER}/RELEASE_v1.txt"  # without which ogb would ask to download the set

_GNNX = """
import os, sys
from gnnx.cli import main
from gnnx.cli.start import importing

with importing():  # as the command would, had Adam not to be patched first
    from gnnx.train.adam import Adam

step = Adam.step
Adam.step = lambda *args: (step(*args), os._exit(0))
sys.argv[1:] = ["train", "molhiv-gin-ogb", "--encodings=returns", "--set=return_length=20",
                f"--out={sys.argv[1]}"]
main()
"""

_PYG = """
import os, sys
sys.modules["outdated"] = None  # or ogb would contact the network
sys.modules["dgl"] = None  # which it would import for nothing
import torch
from ogb.graphproppred import PygGraphPropPredDataset
from ogb.graphproppred.mol_encoder import AtomEncoder, BondEncoder
from torch_geometric.loader import DataLoader
from torch_geometric.nn import MLP, GINEConv, global_mean_pool
from torch_geometric.transforms import AddRandomWalkPE

data = PygGraphPropPredDataset("ogbg-molhiv", sys.argv[1], pre_transform=AddRandomWalkPE(20))
batch = next(iter(DataLoader(data[data.get_idx_split()["train"]], 32, shuffle=True)))
atoms, walks, head = AtomEncoder(300), torch.nn.Linear(20, 300), torch.nn.Linear(300, 1)
model = torch.nn.ModuleList([atoms, walks, head])
x = atoms(batch.x) + walks(batch.random_walk_pe)
for _ in range(5):
    conv, bonds = GINEConv(MLP([300, 600, 300]), train_eps=True), BondEncoder(300)
    norm = torch.nn.BatchNorm1d(300)
    model.extend([conv, bonds, norm])
    x = torch.dropout(norm(conv(x, batch.edge_index, bonds(batch.edge_attr))).relu(), 0.5, True)
outputs = head(global_mean_pool(x, batch.batch))
torch.nn.functional.binary_cross_entropy_with_logits(outputs, batch.y.float()).backward()
torch.optim.Adam(model.parameters()).step()
os._exit(0)
"""


def _timed(code: str, *, compiled: bool = True) -> float:
    """The seconds of a process that has a copy of the data, and empty caches."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        raw = Path(os.environ["GNNX_DATA"], _FOLDER).expanduser()
        shutil.copytree(raw, root / _FOLDER, ignore=shutil.ignore_patterns("processed"))
        (root / _FOLDER).chmod(0o700)  # ogb writes there
        environment = {
            "GNNX_DATA": scratch,
            "GNNX_CACHE": str(root / "cache"),
            "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",  # ogb reads back the pickle that it just wrote
        }
        if not compiled:
            environment["NUMBA_CACHE_DIR"] = str(root / "numba")
        folder = root / ("run" if code == _GNNX else "ogb")
        start = time.perf_counter()
        run_python("-c", code, str(folder), **environment)
        return time.perf_counter() - start


def measure() -> tuple[float, str]:
    """gnnx's seconds to the first step, and a line on how they compare."""
    _timed(_GNNX)  # compiles
    theirs, ours, first = _timed(_PYG), _timed(_GNNX), _timed(_GNNX, compiled=False)
    return ours, (
        f"PyG takes {duration(theirs)} to the first step: {theirs / ours:.1f}x, where the target "
        f"is {_SPEEDUP}x. The first run after installing also compiles, and takes {duration(first)}"
    )


def main() -> None:
    if not has_data(DATA):
        raise SystemExit(f"This needs {_FOLDER} under $GNNX_DATA, and downloads nothing.")
    seconds, comparison = measure()
    print(f"gnnx takes {duration(seconds)}. {comparison}.")


if __name__ == "__main__":
    main()
