"""torch's fused Adam without its `Optimizer` class.

Making one of those imports torch's compiler, which takes as long as importing torch itself.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

_MOMENTS = ("exp_avg", "exp_avg_sq")
_ONE = torch.ones((), dtype=torch.float32, device="cpu")  # a number is wrapped anew for each step
_FIXED = {"amsgrad": False, "beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "maximize": False}


class Adam:
    """Takes the steps that `torch.optim.Adam` does.

    `state` has the same entries too, by the index of each parameter that has had a gradient.
    """

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.0) -> None:
        self.parameters = list(parameters)
        self.weight_decay = weight_decay
        self.state: dict[int, dict[str, Tensor]] = {}

    @torch.no_grad()
    def step(self, lr: float | Tensor) -> None:
        """Update the parameters that have a gradient, and clear it."""
        parameters, gradients, states = [], [], []
        for index, parameter in enumerate(self.parameters):
            if (gradient := parameter.grad) is None:
                continue
            if index not in self.state:
                moments = {key: torch.zeros_like(parameter) for key in _MOMENTS}
                step = parameter.new_zeros((), dtype=torch.float32)
                self.state[index] = {"step": step, **moments}
            parameters.append(parameter)
            gradients.append(gradient)
            states.append(self.state[index])
            parameter.grad = None
        means, squares, steps = ([state[key] for state in states] for key in (*_MOMENTS, "step"))
        options: dict[str, Any] = {"lr": lr, "weight_decay": self.weight_decay, **_FIXED}
        if parameters and parameters[0].is_cpu:
            # What `adam` does, less its sorting by device and type, which the CPU does not need.
            torch._foreach_add_(steps, _ONE, alpha=1)
            torch._fused_adam_(parameters, gradients, means, squares, [], steps, **options)
        else:
            options |= {"fused": True, "capturable": isinstance(lr, Tensor)}
            adam(parameters, gradients, means, squares, [], steps, **options)
