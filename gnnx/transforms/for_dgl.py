"""The transforms for DGL graphs. See `gnnx.transforms.features` for their parameters."""

import numpy as np

from gnnx.dgl_compat import dgl
from gnnx.transforms import features


class _Transform(features.Features, dgl.transforms.BaseTransform):
    def __call__(self, graph: dgl.DGLGraph) -> dgl.DGLGraph:
        """Return a graph with the new features that shares all else with `graph`, unchanged."""
        if not isinstance(graph, dgl.DGLGraph):
            raise TypeError(
                f"{type(self).__name__} takes a DGLGraph, not a {type(graph).__name__}: "
                "for PyG's Data, use gnnx.transforms.pyg."
            )
        if not graph.is_homogeneous:
            raise ValueError(
                f"{type(self).__name__} takes a graph with one type of node and edge: "
                "convert it with dgl.to_homogeneous, or transform it before sampling blocks."
            )
        src, dst = graph.edges()
        tensors = self.tensors(src, dst, _graph_sizes(graph))
        graph = graph.local_var()
        (graph.edata if self.on_edges else graph.ndata).update(tensors)
        return graph


def _graph_sizes(graph: dgl.DGLGraph) -> np.ndarray:
    sizes = graph.batch_num_nodes().cpu().numpy()
    if sizes.sum() != graph.num_nodes():
        raise ValueError(
            f"The batch lists {sizes.sum()} nodes, but the graph has {graph.num_nodes()}: "
            "correct it with set_batch_num_nodes."
        )
    return sizes


class AnchorDistances(features.AnchorDistances, _Transform):
    pass


class ClosedWalks(features.ClosedWalks, _Transform):
    pass


class ReturnProbabilities(features.ReturnProbabilities, _Transform):
    pass


class CycleCounts(features.CycleCounts, _Transform):
    pass


class StructuralCoefficients(features.StructuralCoefficients, _Transform):
    pass
