"""Training steps that run as they are called, for any task and device."""

import math
from collections.abc import Callable

import numpy as np

from gnnx import world
from gnnx.models import BaseNetwork
from gnnx.train.ranks import stepper
from gnnx.train.tasks import Task
from gnnx.train.update import Rates, Updater


class EagerSteps:
    def __init__(self, task: Task, network: BaseNetwork, updater: Updater) -> None:
        self.task, self.network, self.updater = task, network, updater
        self.next_loss = stepper(network)

    def epoch(
        self, rng: np.random.Generator, rates: list[Rates], report: Callable[[int], None]
    ) -> list[float]:
        """Take a step at each of `rates`. Return the losses, up to the first that is not finite."""
        losses, values = self.task.losses(self.network, rng), []
        for rate, share in rates:
            loss = self.next_loss(losses)
            values.append(world.summed(loss.detach()).item() / world.size())
            if not math.isfinite(values[-1]):
                break
            self.updater.step(loss, rate, share)
            del loss  # or what the ops kept for its gradient would last through the next step
            report(len(values))
        return values
