"""Files to one packed data set type, with its splits and metric."""

from gnnx.data.catalog import as_dataset, dataset_names, load_dataset, load_structure
from gnnx.data.dataset import Dataset, Edges, Features, Pairs, undirected

__all__ = [
    "Dataset",
    "Edges",
    "Features",
    "Pairs",
    "as_dataset",
    "dataset_names",
    "load_dataset",
    "load_structure",
    "undirected",
]
