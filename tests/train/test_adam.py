"""The optimiser against torch's."""

import copy

import torch
from torch.testing import assert_close

from gnnx.train.adam import Adam


def test_steps_and_state_are_torchs():
    torch.manual_seed(0)
    ours = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Linear(3, 2))
    theirs = copy.deepcopy(ours)
    adam = Adam(ours.parameters(), weight_decay=0.1)
    reference = torch.optim.Adam(theirs.parameters(), weight_decay=0.1)
    for step in range(1, 6):
        x = torch.randn(4, 3)
        for model in (ours, theirs):
            (model[1] if step % 2 else model)(x).square().sum().backward()  # one layer rests
        adam.step(0.1 / step)
        reference.param_groups[0]["lr"] = 0.1 / step
        reference.step()
        reference.zero_grad()
    assert_close(ours.state_dict(), theirs.state_dict())
    assert_close(adam.state, reference.state_dict()["state"])
    assert all(parameter.grad is None for parameter in ours.parameters())


def test_parameters_of_two_types_take_exactly_torchs_fused_steps():
    ours, theirs = (
        [torch.ones(5, dtype=kind, requires_grad=True) for kind in (torch.float32, torch.float64)]
        for _ in range(2)
    )
    adam, reference = Adam(ours), torch.optim.Adam(theirs, 0.1, fused=True)
    adam.step(0.1)  # with no gradient yet, this is no step
    for step in range(3):
        for parameter in ours + theirs:
            parameter.grad = torch.arange(5).to(parameter) - step
        adam.step(0.1)
        reference.step()
    assert_close(ours, theirs, rtol=0, atol=0)
