"""A second device for machines with no GPU. Its tensors claim to be "meta", and hold real values.

Like CUDA it refuses to mix its tensors with the host's, or to give them to NumPy. Its CUDA graphs
record torch's operations with their buffers and numbers, and replay those and no Python. While
recording, any wait for the device, copy from the host or shape that depends on values is an error.
"""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import gnnx_kernels as gk
from gnnx import world

DEVICE = torch.device("meta")
_COPIES = (torch.ops.aten._to_copy.default, torch.ops.aten.copy_.default)
_WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        self = cls._make_wrapper_subclass(
            cls, values.shape, dtype=values.dtype, device=DEVICE, **layout
        )
        self.held = values
        return self

    def __repr__(self):
        return f"Remote({self.held})"

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})


class _Factories(TorchDispatchMode):
    """Sees the operations that have no `Remote` among their arguments, such as `torch.zeros`."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # which would take seconds to import

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        return _run(op, args, kwargs or {})


def _mapped(change, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(change, each) for each in value])
    if isinstance(value, dict):
        return {key: _mapped(change, each) for key, each in value.items()}
    return change(value) if isinstance(value, torch.Tensor) else value


def _tensors(value):
    found = []
    _mapped(found.append, value)
    return found


def _run(op, args, kwargs):
    given, target = _tensors((args, kwargs)), kwargs.get("device")
    remote = {id(each.held): each for each in given if isinstance(each, Remote)}
    if not remote and target != DEVICE:
        return op(*args, **kwargs)
    others = [each for each in given if not isinstance(each, Remote)]
    assert all(each.is_cpu for each in others), f"{op} got a tensor that was made with no values"
    from_host = any(each.ndim or op in _COPIES for each in others)
    if from_host and op not in _COPIES:
        raise RuntimeError(f"Expected all tensors to be on the same device, in {op}")
    leaves = target not in (None, DEVICE) or (op is _COPIES[1] and args[0].is_cpu)
    if Graph.recording and (from_host or leaves or _WAITS & {*op.tags}):
        raise RuntimeError(f"{op} is not permitted while a graph is being captured")
    if reshapes := torch.Tag.inplace_view in op.tags:
        with torch._C._DisableTorchDispatch():
            op(*args, **kwargs)
    args, kwargs = _mapped(lambda each: getattr(each, "held", each), (args, kwargs))
    if target is not None:
        kwargs["device"] = torch.device("cpu")
    if Graph.recording and not (reshapes or op.is_view):
        out = Graph.recording.record(op, args, kwargs)
    else:
        out = op(*args, **kwargs)
    if leaves:
        return out
    return _mapped(lambda each: remote[id(each)] if id(each) in remote else Remote(each), out)


class Graph:
    recording = None

    def __init__(self):
        self.steps, self.before = [], {}

    def record(self, op, args, kwargs):
        for storage in (each.untyped_storage() for each in _tensors((args, kwargs))):
            if storage.data_ptr() not in self.before:
                self.before[storage.data_ptr()] = storage, storage.clone()
        out = op(*args, **kwargs)
        self.steps.append((op, *_mapped(torch.Tensor.detach, (args, kwargs, out))))
        return out

    def replay(self):
        with torch._C._DisableTorchDispatch():
            for op, args, kwargs, out in self.steps:
                for buffer, new in zip(_tensors(out), _tensors(op(*args, **kwargs)), strict=True):
                    buffer.copy_(new)


@contextmanager
def _capture(graph, pool=None, stream=None):
    Graph.recording, random_state = graph, torch.get_rng_state()
    try:
        yield
    finally:
        Graph.recording = None
    with torch._C._DisableTorchDispatch():  # a capture runs nothing
        torch.set_rng_state(random_state)
        for storage, values in graph.before.values():
            storage.copy_(values)


@contextmanager
def installed(monkeypatch):
    """Make this the device that gnnx calls "cuda". Anchor searches stay on the CPU."""
    host, stream = world.device, SimpleNamespace(wait_stream=lambda other: None)
    monkeypatch.setattr(world, "device", lambda name: DEVICE if name == "cuda" else host(name))
    monkeypatch.setattr(gk.Graph, "to", lambda graph, device: graph)
    monkeypatch.setattr(torch.nn.utils.clip_grad, "_device_has_foreach_support", lambda _: True)
    for name, value in {
        "CUDAGraph": Graph,
        "graph": _capture,
        "get_device_properties": lambda device: SimpleNamespace(total_memory=1 << 36),
        "graph_pool_handle": lambda: None,
        "Stream": lambda: stream,
        "current_stream": lambda: stream,
        "stream": nullcontext,
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    with _Factories():
        yield DEVICE
