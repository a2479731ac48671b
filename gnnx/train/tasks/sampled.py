"""A node task on a graph too large for full batches: trained on samples, and scored exactly."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from gnnx import world
from gnnx.dgl_compat import dgl
from gnnx.models import BaseNetwork, Network
from gnnx.structure import tensor_on
from gnnx.train.batches import even_batches
from gnnx.train.tasks.blockwise import Blockwise
from gnnx.train.tasks.labels import LabelTask


class SampledTask(LabelTask):
    """Each step takes `batch_size` training nodes, and `fanout` neighbours a node at each hop."""

    def check_data(self) -> None:
        config, fanout = self.config, self.config.fanout or ()
        if config.entry.network or config.entry.anchors:
            raise ValueError(
                f"{config.model} is not a stack of layers over neighbours, so there are none to "
                "sample: set fanout=none, or choose another model."
            )
        if config.entry.coefficients and config.backbone == "gat":
            raise ValueError(
                "GraphSNN over GAT hears two hops in a layer, and a sample holds one: "
                "set fanout=none, or choose another backbone."
            )
        if len(fanout) not in (1, config.layers):
            raise ValueError(
                f"fanout has {len(fanout)} numbers for {config.layers} layers: "
                "give one for each, or one for all."
            )
        self.fanout = fanout * (config.layers // len(fanout))
        super().check_data()

    def prepare(self, show_progress: bool) -> None:
        self.blockwise = Blockwise(self.graphs)
        self.steps_per_epoch = -(-len(self.dataset.split["train"]) // self.config.batch_size)

    def losses(self, network: BaseNetwork, rng: np.random.Generator) -> Iterator[Tensor]:
        assert isinstance(network, Network)
        order = rng.permutation(self.dataset.split["train"])
        for batch in map(world.share, even_batches(order, self.config.batch_size)):
            dgl.seed(int(rng.integers(2**31)))
            targets, places = np.unique(batch, return_inverse=True)
            outputs = self.blockwise.sampled(network, targets, self.fanout)
            yield self.loss(network, outputs[tensor_on(places, self.device)], batch)

    def predict(self, network: BaseNetwork, ids: np.ndarray) -> Tensor:
        assert isinstance(network, Network)
        return self.blockwise.exact(network, ids)
