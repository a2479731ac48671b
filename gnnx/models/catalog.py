"""Every model by name. A new one is an entry here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from torch import nn

from gnnx.nn import GCNLayer, GINLayer, GraphSNNGCNLayer, GraphSNNLayer, PGNNLayer


@dataclass(frozen=True)
class Model:
    """How to build a model.

    Attributes
    ----------
    backbones
        The layer for each backbone, the default first. It is made as
        ``layer(in_dim, out_dim, **options)``, with those of `Network`'s options that it names.
    encodings
        Node encodings that the model always gets.
    coefficients
        Whether its layers take GraphSNN's edge coefficients.
    anchors
        Whether its layers take anchor sets in place of edges, and also return positions.
    """

    backbones: Mapping[str, Callable[..., nn.Module]]
    encodings: tuple[str, ...] = ()
    coefficients: bool = False
    anchors: bool = False


MODELS = {
    "gcn": Model({"gcn": GCNLayer}),
    "gin": Model({"gin": GINLayer}),
    "graphsnn": Model({"gin": GraphSNNLayer, "gcn": GraphSNNGCNLayer}, coefficients=True),
    "idgnn-fast": Model({"gin": GINLayer, "gcn": GCNLayer}, encodings=("identity",)),
    "pgnn": Model({"pgnn": PGNNLayer}, anchors=True),
}
