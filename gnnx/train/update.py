"""From a loss to new weights: the schedule, clipping, Adam and the moving average."""

import copy
import math

import torch
from torch import Tensor

from gnnx.models import BaseNetwork
from gnnx.train.adam import Adam
from gnnx.train.checkpoint import Stored, grouped
from gnnx.train.config import Config

Rates = tuple[float, float]
"""A step's learning rate, and its share in the average of the weights."""


def learning_rate(config: Config, step: int, steps_per_epoch: int) -> float:
    """The rate of a step, counted from 0."""
    epochs = step / steps_per_epoch
    rate = config.lr * min(1, (step + 1) / max(config.warmup_epochs * steps_per_epoch, 1))
    if config.schedule == "cosine":
        return rate * (1 + math.cos(math.pi * epochs / config.epochs)) / 2
    return rate * 0.5 ** (epochs // config.halve_every) if config.schedule == "step" else rate


def rates_of(config: Config, step: int, steps_per_epoch: int) -> Rates:
    # Early on the average is short, so that it forgets the untrained weights.
    return learning_rate(config, step, steps_per_epoch), max(1 - config.averaging, 9 / (step + 9))


class Updater:
    """`scored` is the network to score and save: a moving average of the trained one, or itself."""

    def __init__(self, network: BaseNetwork, config: Config) -> None:
        self.network, self.config = network, config
        self.parameters = list(network.parameters())
        self.optimizer = Adam(self.parameters, config.weight_decay)
        self.scored = copy.deepcopy(network) if config.averaging else network
        self.averages, self.latest = _float_state(self.scored), _float_state(network)

    def step(self, loss: Tensor, rate: float | Tensor, share: float | Tensor) -> None:
        """The `Rates` of a captured step are tensors, since a CUDA graph would keep numbers."""
        if loss.is_cpu:
            loss.backward()
        else:
            # torch's own thread for the GPU would not see `ops.precision` when it redoes a block.
            with torch.autograd.set_multithreading_enabled(False):
                loss.backward()
        if self.config.clip:
            torch.nn.utils.clip_grad_norm_(self.parameters, self.config.clip, foreach=True)
        self.optimizer.step(rate)
        if not self.config.averaging:
            return
        if isinstance(share, Tensor):
            gaps = torch._foreach_sub(self.latest, self.averages)
            torch._foreach_mul_(gaps, share)
            torch._foreach_add_(self.averages, gaps)
        else:
            torch._foreach_lerp_(self.averages, self.latest, share)

    def state(self) -> dict[str, Tensor]:
        return grouped(
            network=self.network.state_dict(),
            scored=self.scored.state_dict() if self.config.averaging else {},
            **{f"adam{index}": state for index, state in self.optimizer.state.items()},
        )

    def restore(self, stored: Stored) -> None:
        self.network.load_state_dict(stored.group("network"))
        if self.config.averaging:
            self.scored.load_state_dict(stored.group("scored"))
        for index, parameter in enumerate(self.parameters):
            if moments := stored.group(f"adam{index}"):
                moved = {key: tensor.to(parameter.device) for key, tensor in moments.items()}
                self.optimizer.state[index] = moved


def _float_state(network: BaseNetwork) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
