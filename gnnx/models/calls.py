"""How a stack makes and calls a layer, be it gnnx's, DGL's, PyG's or a user's own."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from gnnx.dgl_compat import dgl
from gnnx.structure import structure_of

MakeLayer = Callable[..., nn.Module]


def layer_options(make: MakeLayer) -> set[str]:
    """A layer's keyword-only parameters. Others, as DGL's `norm`, mean something of their own.

    A class that takes ``**options`` also has those of its parent.
    """
    if isinstance(make, functools.partial):
        return layer_options(make.func) - make.keywords.keys()
    makers: list[Any] = [make]
    if isinstance(make, type):
        makers = [vars(each)["__init__"] for each in make.__mro__ if "__init__" in vars(each)]
    kinds: dict[str, Any] = {}
    for maker in makers:
        own = {name: each.kind for name, each in inspect.signature(maker).parameters.items()}
        kinds = own | kinds
        if inspect.Parameter.VAR_KEYWORD not in own.values():
            break
    return {name for name, kind in kinds.items() if kind is inspect.Parameter.KEYWORD_ONLY}


def make_layer(make: MakeLayer, in_dim: int, out_dim: int, options: dict[str, Any]) -> nn.Module:
    try:
        inspect.signature(make).bind(in_dim, out_dim, **options)
    except TypeError as error:
        raise TypeError(
            f"A layer is made as Layer(in_dim, out_dim), which this one refuses ({error}): "
            "give its other arguments with functools.partial."
        ) from None
    return make(in_dim, out_dim, **options)


def caller_of(layer: nn.Module) -> Callable[..., Any]:
    """The function that runs this kind of layer, given ``(layer, graph, x, **extras)``."""
    if "edge_index" in inspect.signature(layer.forward).parameters:
        return _as_pyg
    # DGL marks the layers that expect the caller to add the loops, such as GraphConv and GATConv.
    return _as_it_is if getattr(layer, "_allow_zero_in_degree", True) else _with_loops


def _as_it_is(layer: nn.Module, graph: dgl.DGLGraph, x: Tensor, **extras: Any) -> Any:
    return layer(graph, x, **extras)


def _with_loops(layer: nn.Module, graph: dgl.DGLGraph, x: Tensor, **extras: Any) -> Any:
    if (weight := extras.get("edge_weight")) is not None:
        extras["edge_weight"] = torch.cat([weight, weight.new_ones(len(x))])
    looped = structure_of(graph).derived("DGL graph with loops", lambda: dgl.add_self_loop(graph))
    return layer(looped, x, **extras)


def _as_pyg(layer: nn.Module, graph: dgl.DGLGraph, x: Tensor, **extras: Any) -> Any:
    src, dst, _ = structure_of(graph).edges.on(x.device)
    return layer(x, torch.stack([src.ids, dst.ids]).long(), **extras)


def checked_output(out: Any, rows: int, width: int) -> Tensor:
    """A layer's result as (rows, width). Heads in a middle dimension, as DGL's, are averaged."""
    if isinstance(out, Tensor) and out.ndim == 3 and out.shape[::2] == (rows, width):
        return out.mean(dim=1)
    if not isinstance(out, Tensor) or out.shape != (rows, width):
        found = f"the shape {tuple(out.shape)}" if isinstance(out, Tensor) else "no tensor"
        raise ValueError(
            f"Your layer returned {found}: return {(rows, width)}, a row of out_dim columns for "
            "each node."
        )
    return out
