"""Checks on arguments, made before any of them indexes an array in compiled code."""

import math
import numbers
from typing import Any

import numpy as np

from gnnx_kernels.runtime.compiler import i64, kernel
from gnnx_kernels.runtime.memory import read_only

MAX_NODES = 2**31 - 1
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def whole_number(value: Any, name: str, least: int, most: float = math.inf) -> int:
    if type(value) is not int:
        if isinstance(value, bool) or not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} must be an integer, not {value!r}.")
        value = int(value)
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    if value > most:
        raise ValueError(f"{name} must be at most {most:,}, not {value}.")
    return value


def real_number(value: Any, name: str) -> float:
    """A finite number that is not negative."""
    if isinstance(value, bool) or not isinstance(value, int | float | numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be finite and not negative, but is {value}.")
    return float(value)


def check_threads(threads: Any) -> None:
    if threads is not None:
        whole_number(threads, "threads", 1)


def id_array(values: Any, name: str) -> np.ndarray:
    """`values` as a flat, read-only array of int32 or int64. Their range is not checked."""
    if isinstance(values, set | frozenset):
        values = sorted(values)
    ids = np.asarray(values)
    if ids.ndim != 1:
        found = f"has shape {ids.shape}" if ids.ndim else f"is {values!r}; put it in a list"
        raise ValueError(f"{name} must be a flat sequence of integers, but {found}.")
    if ids.dtype != _INT64 and ids.dtype != _INT32:
        ids = _as_int64(ids, name)
    return read_only(np.ascontiguousarray(ids))


def _as_int64(ids: np.ndarray, name: str) -> np.ndarray:
    if ids.dtype.kind in "iuf":
        with np.errstate(invalid="ignore"):
            whole = ids.astype(np.int64)
        faults = ids[whole != ids][:1].tolist()
    else:
        faults = [x for x in ids.tolist() if type(x) is not int or abs(x) >= 2**63][:1]
        whole = ids if faults else ids.astype(np.int64)
    if faults:
        raise ValueError(f"{name} must hold integers (node numbers), but holds {faults[0]!r}.")
    return whole


@kernel
def extremes(ids: np.ndarray) -> tuple[int, int]:
    """The least of `ids` and 0, and the greatest of `ids` and -1."""
    low, high = i64(0), i64(-1)
    for i in range(ids.size):
        low, high = min(low, ids[i]), max(high, ids[i])
    return low, high


def check_range(low: int, high: int, num_nodes: int, name: str) -> None:
    if low < 0 or high >= num_nodes:
        raise ValueError(
            f"{name} holds node {low if low < 0 else high}, but the graph has {num_nodes} nodes, "
            "numbered from 0; correct the id or pass a larger num_nodes."
        )


def node_array(values: Any, num_nodes: int, name: str) -> np.ndarray:
    """`values` as read-only int64 nodes of a graph with `num_nodes` nodes."""
    ids = id_array(values, name)
    if ids.dtype != _INT64:
        ids = read_only(ids.astype(np.int64))
    low, high = extremes(ids)
    check_range(low, high, num_nodes, name)
    return ids
