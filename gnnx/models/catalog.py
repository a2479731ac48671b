"""The built-in models. A new one is an entry here."""

from functools import partial

from gnnx import nn
from gnnx.models.architecture import Architecture
from gnnx.models.base import BaseNetwork
from gnnx.models.dgcnn import DGCNN
from gnnx.models.diffpool import DiffPool
from gnnx.models.entry import MODELS, Model
from gnnx.models.idgnn import IDGNN, IDGNNPlus
from gnnx.models.inputs import Problem
from gnnx.models.network import Network
from gnnx.models.pgnn import PGNN
from gnnx.models.rwnn import RWNN

_CLASSIC = {"gin": nn.GINLayer, "gcn": nn.GCNLayer, "sage": nn.SAGELayer, "gat": nn.GATLayer}
_GRAPHSNN = {
    "gin": nn.GraphSNNLayer,
    "gcn": nn.GraphSNNGCNLayer,
    "sage": nn.GraphSNNSAGELayer,
    "gat": nn.GraphSNNGATLayer,
}

_PLAIN = _CLASSIC | {"gatedgcn": nn.GatedGCNLayer, "ecc": nn.ECCLayer}

_bare = partial(Model, bare=True)

MODELS.update({name: _bare({name: layer}) for name, layer in _PLAIN.items()})
MODELS.update(
    {
        "graphsnn": _bare(_GRAPHSNN, coefficients=True),
        "idgnn-fast": _bare(_PLAIN, encodings=("identity",)),
        "pgnn": _bare({"pgnn": nn.PGNNLayer}, network=PGNN, anchors=True),
        "idgnn": _bare(_CLASSIC, network=IDGNN),
        "idgnn-plus": _bare(_CLASSIC, network=IDGNNPlus),
        "rwnn": _bare(network=RWNN, graphs_only=True),
        "dgcnn": _bare(network=DGCNN, graphs_only=True),
        "diffpool": _bare(network=DiffPool, graphs_only=True),
        **{
            f"{name}-svm": Model(kernel=name, graphs_only=True) for name in ("graphlet", "sp", "wl")
        },
    }
)


def build_network(settings: Architecture, problem: Problem) -> BaseNetwork:
    """Make the untrained network that `settings` describes."""
    return (settings.entry.network or Network)(settings, problem)
