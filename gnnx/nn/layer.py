"""The call that the layers share, and its checks."""

from torch import Tensor, nn

from gnnx import ops
from gnnx.dgl_compat import dgl
from gnnx.nn.degrees import checked_weight
from gnnx.nn.embedding import EdgeEmbedding
from gnnx.ops.tensors import check_matrix, widened
from gnnx.structure import Structure, structure_of


def checked_features(structure: Structure, x: Tensor, columns: int | None = None) -> Tensor:
    """Return `x` as ops take it, if it has a row of floats for each node."""
    if not isinstance(x, Tensor):
        raise TypeError(f"The features must be a tensor, not a {type(x).__name__}.")
    nodes = structure.num_nodes
    if x.ndim != 2 or x.shape[0] != nodes or columns not in (None, x.shape[1]):
        raise ValueError(
            f"The features have shape {tuple(x.shape)}, but the graph has {nodes} nodes"
            + (f" and the layer takes {columns} columns" if columns else "")
            + f": give ({nodes}, {columns or 'width'})."
        )
    check_matrix(x := widened(x), "features")
    return x


class Layer(nn.Module):
    """Checks its input, embeds the edge features, and passes both to the subclass's `convolve`."""

    embed_edges: EdgeEmbedding | None

    def __init__(self, in_dim: int) -> None:
        super().__init__()
        self.in_dim = in_dim

    def forward(
        self,
        graph: dgl.DGLGraph,
        x: Tensor,
        edge_features: Tensor | None = None,
        *,
        edge_weight: Tensor | None = None,
    ) -> Tensor:
        return self.convolve(*self.checked(graph, x, edge_features, edge_weight))

    def convolve(
        self, structure: Structure, x: Tensor, term: ops.EdgeTerm | None, edge_weight: Tensor | None
    ) -> Tensor:
        raise NotImplementedError

    def checked(
        self, graph: dgl.DGLGraph, x: Tensor, features: Tensor | None, weight: Tensor | None
    ) -> tuple[Structure, Tensor, ops.EdgeTerm | None, Tensor | None]:
        """The arguments of `convolve`, from those of a call."""
        structure, embed = structure_of(graph), self.embed_edges
        x = checked_features(structure, x, self.in_dim)
        if (embed is None) != (features is None):
            raise ValueError(
                "Pass edge features to a layer if, and only if, it was built with `edge_features`."
            )
        if features is not None and len(features) != len(structure.edges):
            raise ValueError(
                f"Got edge features for {len(features)} edges: give {len(structure.edges)}."
            )
        term = None if embed is None else embed(features)
        return structure, x, term, checked_weight(structure, weight, x)


def check_unmapped(weight: bool, in_dim: int, needed: int) -> None:
    """A layer built with ``weight=False`` gets its linear map's result, of `needed` columns."""
    if not weight and in_dim != needed:
        raise ValueError(f"Without a weight, this layer needs in_dim = {needed}, not {in_dim}.")
