"""The tasks that plug into the loop. Each owns its message graph, its steps and its scores."""

from gnnx.train.tasks.base import Task, finite, fit_scaling
from gnnx.train.tasks.choice import for_task, make_task
from gnnx.train.tasks.graph import GraphTask
from gnnx.train.tasks.labels import LabelTask

__all__ = ["GraphTask", "LabelTask", "Task", "finite", "fit_scaling", "for_task", "make_task"]
