"""Which pairs of graphs a model tells apart."""

from gnnx.expressiveness.run import Measurement, expressiveness

__all__ = ["Measurement", "expressiveness"]
