"""The one training loop."""

import math
import statistics
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gnnx import ops, world
from gnnx.dgl_compat import dgl
from gnnx.models import BaseNetwork
from gnnx.progress import Report, console, progress_bar
from gnnx.scores import is_better
from gnnx.train.capture import CapturedSteps, can_capture
from gnnx.train.checkpoint import grouped, read_tensors, write_tensors
from gnnx.train.eager import EagerSteps
from gnnx.train.tasks import Task
from gnnx.train.update import Updater, rates_of

_SECONDS_BETWEEN_LINES = 5
_SECONDS_BETWEEN_CHECKPOINTS = 10


@dataclass(frozen=True)
class Fit:
    """One seed's network at its best validation epoch, and how it got there.

    `chosen` has the settings that were picked on validation data.
    """

    seed: int
    network: BaseNetwork | None
    best_epoch: int
    valid: float
    test: float
    seconds_per_epoch: float
    history: list[dict[str, float]]
    chosen: dict[str, Any] = field(default_factory=dict)
    fold: int | None = None


def fit(
    task: Task,
    seed: int,
    show_progress: bool = False,
    *,
    checkpoint: Path | None = None,
    test: bool = True,
) -> Fit:
    """Train a new network, or go on from `checkpoint`, which is kept up to date.

    Test data is scored once, after validation has chosen the weights, and only with `test`.
    """
    gpus = [task.device] if task.device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus), torch.enable_grad():
        _seed(seed, task.device)
        try:
            trainer = _Trainer(task, seed, checkpoint)
            return trainer.run(show_progress, test)
        except RuntimeError as error:
            # torch has a type for this on a GPU only.
            if not (isinstance(error, torch.OutOfMemoryError) or "allocate memory" in str(error)):
                raise
            raise MemoryError(
                "The model does not fit in memory: lower width, layers or batch_size."
            ) from None
        except dgl.DGLError as error:
            if task.device.type == "cpu" or "device" not in str(error):
                raise
            raise ValueError(
                "This model passes its features to DGL, whose graph stays on the CPU: build it "
                "from gnnx.nn and gnnx.ops, or use --device cpu."
            ) from error
        except FloatingPointError as error:
            raise FloatingPointError(trainer.diagnose(str(error))) from None


@torch.no_grad()
def score(task: Task, network: BaseNetwork, part: str) -> float:
    """The first rank's score, so that all ranks decide alike."""
    return world.gathered(task.score(network.eval(), part))[0]


@dataclass
class _Course:
    """How far a run has come."""

    epoch: int = 0
    steps: int = 0
    best_epoch: int = 0
    best: float = math.nan
    improved_in: int = 0
    finished: bool = False
    seconds: list[float] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)


class _Trainer:
    def __init__(self, task: Task, seed: int, checkpoint: Path | None) -> None:
        self.task = task
        self.config = task.config
        self.seed = seed
        self.checkpoint = checkpoint
        self.network = task.new_network().to(task.device).train()
        self.updater = Updater(self.network, self.config)
        self.scored = self.updater.scored
        self.best_weights: dict[str, torch.Tensor] = {}
        self.course = _Course()
        kind = CapturedSteps if can_capture(task, self.network) else EagerSteps
        self.steps = kind(task, self.network, self.updater)
        self.total_steps = self.config.epochs * task.steps_per_epoch
        if checkpoint and checkpoint.exists():
            self.restore(checkpoint)

    def run(self, show_progress: bool, test: bool) -> Fit:
        config, course = self.config, self.course
        name = (self.checkpoint.stem if self.checkpoint else f"seed-{self.seed}").replace("-", " ")
        printed, saved = -math.inf, time.perf_counter()
        with progress_bar(name.capitalize(), show=show_progress) as report:
            while not course.finished:
                with ops.precision(config.precision):
                    loss = self.train_epoch(report)
                course.finished = course.epoch == config.epochs
                now = time.perf_counter()
                if course.finished or not course.epoch % config.eval_every:
                    status = self.validate(loss)
                    report(course.steps / self.total_steps, status)
                    if show_progress and (
                        course.finished or now - printed > _SECONDS_BETWEEN_LINES
                    ):
                        epoch = f"epoch {course.epoch}/{config.epochs}"
                        console.print(f"{name.capitalize()}, {epoch}: {status}")
                        printed = now
                if self.checkpoint and (
                    course.finished or now - saved > _SECONDS_BETWEEN_CHECKPOINTS
                ):
                    self.save(self.checkpoint)
                    saved = time.perf_counter()
        self.scored.load_state_dict(self.best_weights)
        return Fit(
            self.seed,
            self.scored.eval(),
            course.best_epoch,
            course.best,
            score(self.task, self.scored, "test") if test else math.nan,
            statistics.median(course.seconds),
            course.history,
        )

    def train_epoch(self, report: Report) -> float:
        course = self.course
        started, total, steps = time.perf_counter(), 0.0, self.task.steps_per_epoch
        course.epoch += 1
        # Each epoch has seeds of its own, so a checkpoint needs no random state. All ranks draw
        # the same batches, and each its own dropout.
        rng = np.random.default_rng([self.seed, course.epoch])
        _seed(int(rng.integers(2**31)) + world.rank(), self.task.device)
        if not self.network.training:  # on small data, walking the modules shows in an epoch
            self.network.train()
        first = course.steps
        rates = [rates_of(self.config, step, steps) for step in range(first, first + steps)]
        for loss in self.steps.epoch(
            rng, rates, lambda done: report((first + done) / self.total_steps)
        ):
            if not math.isfinite(loss):
                raise FloatingPointError(f"the loss became {'NaN' if math.isnan(loss) else loss}")
            total += loss
            course.steps += 1
        course.seconds.append(time.perf_counter() - started)
        return total / steps

    def validate(self, loss: float) -> str:
        """Keep the weights if no epoch was better, stop if patience is out, and say how it is."""
        course, metric = self.course, self.task.dataset.metric
        valid = score(self.task, self.scored, "valid")
        course.history.append({"epoch": course.epoch, "loss": loss, "valid": valid})
        if not course.best_epoch or is_better(metric, valid, course.best):
            course.improved_in = course.epoch
        # A small validation set ties often, and the later weights have trained for longer.
        if not is_better(metric, course.best, valid):
            course.best_epoch, course.best = course.epoch, valid
            self.best_weights = {k: v.clone() for k, v in self.scored.state_dict().items()}
        if course.epoch - course.improved_in >= (self.config.patience or math.inf):
            course.finished = True
        if self.config.tensorboard and self.checkpoint:
            from gnnx.train.tensorboard import log_epoch

            log_epoch(self.checkpoint, metric, course.history[-1])
        return f"loss {loss:.4f}, valid {metric} {valid:.4f} (best {course.best:.4f})"

    def save(self, path: Path) -> None:
        tensors = grouped(best=self.best_weights)
        if not self.course.finished:
            tensors |= self.updater.state()
        write_tensors(path, tensors, {"course": asdict(self.course)})

    def restore(self, path: Path) -> None:
        stored = read_tensors(path)
        self.course = _Course(**stored.facts["course"])
        self.best_weights = stored.group("best")
        if not self.course.finished:
            self.updater.restore(stored)

    def diagnose(self, symptom: str) -> str:
        stopped = f"Training stopped in epoch {self.course.epoch} of seed {self.seed}, as {symptom}"
        if not self.course.steps:
            return (
                f"{stopped} before any update: the features or labels are not finite or too "
                "large, so rescale them."
            )
        return (
            f"{stopped} after {self.course.steps} updates: the weights diverged, so set lr below "
            f"{self.config.lr:g}, or set clip=1."
        )


def _seed(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)
