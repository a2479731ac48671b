"""The one training loop."""

import copy
import math
import time
from dataclasses import dataclass

import numpy as np
import torch

from gnnx.data.metrics import is_better
from gnnx.models import Network
from gnnx.progress import console, progress_bar
from gnnx.train.config import Config
from gnnx.train.tasks import Task

_SECONDS_BETWEEN_LINES = 5


@dataclass(frozen=True)
class Fit:
    """One seed's network at its best validation epoch, and how it got there."""

    seed: int
    network: Network
    best_epoch: int
    valid: float
    test: float
    seconds_per_epoch: float
    history: list[dict[str, float]]


def fit(task: Task, seed: int, show_progress: bool = False) -> Fit:
    """Train a new network. Test data is scored once, after validation has chosen the weights."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        try:
            trainer = _Trainer(task, seed, show_progress)
            return trainer.run()
        except RuntimeError as error:
            if "allocate memory" not in str(error):  # torch has no type for this on the CPU
                raise
            raise MemoryError(
                "The model does not fit in memory: lower width, layers or batch_size."
            ) from None
        except FloatingPointError as error:
            raise FloatingPointError(trainer.diagnose(str(error))) from None


class _Trainer:
    def __init__(self, task: Task, seed: int, show_progress: bool) -> None:
        self.task = task
        self.config = task.config
        self.seed = seed
        self.show_progress = show_progress
        self.rng = np.random.default_rng(seed)
        self.network = task.new_network()
        self.parameters = list(self.network.parameters())
        self.optimizer = torch.optim.Adam(
            self.parameters, self.config.lr, weight_decay=self.config.weight_decay, fused=True
        )
        # The network that is scored and saved: a moving average of the trained one, if asked for.
        self.scored = copy.deepcopy(self.network) if self.config.averaging else self.network
        self.averages, self.latest = _float_state(self.scored), _float_state(self.network)
        self.epoch = 0
        self.steps = 0
        self.total_steps = self.config.epochs * task.steps_per_epoch

    def run(self) -> Fit:
        config, metric = self.config, self.task.dataset.metric
        history: list[dict[str, float]] = []
        seconds = []
        best_epoch, best, weights = 0, math.nan, {}
        last_line = time.perf_counter()
        with progress_bar(f"Seed {self.seed}", show=self.show_progress) as self.report:
            while self.epoch < config.epochs:
                self.epoch += 1
                started = time.perf_counter()
                loss = self.train_epoch()
                seconds.append(time.perf_counter() - started)
                is_last = self.epoch == config.epochs
                if self.epoch % config.eval_every and not is_last:
                    continue
                valid = self.score("valid")
                history.append({"epoch": self.epoch, "loss": loss, "valid": valid})
                if not best_epoch or is_better(metric, valid, best):
                    best_epoch, best = self.epoch, valid
                    weights = {k: v.clone() for k, v in self.scored.state_dict().items()}
                status = f"loss {loss:.4f}, valid {metric} {valid:.4f} (best {best:.4f})"
                self.report(self.steps / self.total_steps, status)
                is_due = is_last or time.perf_counter() - last_line > _SECONDS_BETWEEN_LINES
                if self.show_progress and is_due:
                    console.print(f"Seed {self.seed}, epoch {self.epoch}/{config.epochs}: {status}")
                    last_line = time.perf_counter()
        self.scored.load_state_dict(weights)
        test = self.score("test")
        return Fit(self.seed, self.scored, best_epoch, best, test, np.median(seconds), history)

    def train_epoch(self) -> float:
        self.network.train()
        total = 0.0
        for loss in self.task.losses(self.network, self.rng):
            if not math.isfinite(value := loss.item()):
                raise FloatingPointError(f"the loss became {'NaN' if math.isnan(value) else value}")
            total += value
            loss.backward()
            if self.config.clip:
                torch.nn.utils.clip_grad_norm_(self.parameters, self.config.clip, foreach=True)
            self.optimizer.param_groups[0]["lr"] = _rate(self.config, self.steps / self.total_steps)
            self.optimizer.step()
            self.optimizer.zero_grad()
            self.steps += 1
            if self.config.averaging:
                # Early on the average is short, so that it forgets the untrained weights.
                share = max(1 - self.config.averaging, 9 / (self.steps + 8))
                torch._foreach_lerp_(self.averages, self.latest, share)
            self.report(self.steps / self.total_steps)
        return total / self.task.steps_per_epoch

    @torch.no_grad()
    def score(self, part: str) -> float:
        return self.task.score(self.scored.eval(), part)

    def diagnose(self, symptom: str) -> str:
        stopped = f"Training stopped in epoch {self.epoch} of seed {self.seed}, as {symptom}"
        if not self.steps:
            return (
                f"{stopped} before any update: the features or labels are not finite or too "
                "large, so rescale them."
            )
        return (
            f"{stopped} after {self.steps} updates: the weights diverged, so set lr below "
            f"{self.config.lr:g}, or set clip=1."
        )


def _float_state(network: Network) -> list[torch.Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _rate(config: Config, done: float) -> float:
    return config.lr * ((1 + math.cos(math.pi * done)) / 2 if config.schedule == "cosine" else 1)
