"""What every reader offers, and what a user may tell it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from gnnx.data.dataset import Dataset, Edges


class Source(ABC):
    """A data set that has been found, and not yet read."""

    @abstractmethod
    def dataset(self) -> Dataset: ...

    def structure(self) -> Edges:
        data = self.dataset()
        return Edges(data.src, data.dst, data.graph_sizes)


@dataclass(frozen=True)
class Made(Source):
    """A data set that one function makes."""

    make: Callable[[], Dataset]

    def dataset(self) -> Dataset:
        return self.make()
