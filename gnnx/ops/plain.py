"""Each op in plain torch, which is how it runs off the CPU. The ops themselves have the docs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from gnnx.ops.padding import current_padding
from gnnx.ops.sums import carry, take
from gnnx.ops.tensors import check_matrix, check_shape
from gnnx.structure import EACH, Ends, Links, Pattern, Structure, checked_ids, tensor_on

# P-GNN's messages are made for this many values at a time, and again for the gradient.
MESSAGES_AT_ONCE = 1 << 27
# Up to this many categories, a product with rows of 0 and 1 is the fastest way to a gradient.
MAX_ONE_HOT = 256
_MAX_EXPONENT = 80  # only an edge of weight 0 can score above its node's top


def propagate(
    edges: Pattern,
    x: Tensor,
    weight: Tensor | None,
    term: Any,
    self_weight: Tensor | None,
    base: Tensor | None,
) -> Tensor:
    links, weight = _weighted(edges, x, weight)
    if term is None:
        out = carry(x, links.src, links.dst, weight)
    else:
        out = carry(_messages(edges, x, term), EACH, links.dst, weight)
    if self_weight is not None:
        check_shape(self_weight, "self weights", edges.num_dst)
        out = out + self_weight.to(x.dtype)[:, None] * x  # addcmul's gradient takes more launches
    if base is not None:
        check_shape(base, "base rows", *out.shape)
        out = out + base.to(x.dtype)
    return out


def end_sums(edges: Pattern, x: Tensor, base: Tensor | None) -> Tensor:
    (src, dst, _), (first, second) = _weighted(edges, x, None)[0], x.chunk(2, dim=1)
    out = carry(first, src, EACH) + carry(second, dst, EACH)
    return out if base is None else out + base


def attend(
    edges: Pattern, x: Tensor, scores: Tensor, weight: Tensor | None, term: Any, dropout: float
) -> Tensor:
    (_, dst, _), weight = _weighted(edges, x, weight)
    heard = scores.detach()
    if weight is not None:
        heard = heard.masked_fill(weight[:, None] <= 0, -torch.inf)
    top = scores.new_full((edges.num_dst, scores.shape[1]), -torch.inf)
    top.scatter_reduce_(0, dst.ids[:, None].expand_as(heard), heard, "amax")
    shares = (scores - top.index_select(0, dst.ids)).clamp(max=_MAX_EXPONENT).exp()
    totals = carry(shares, EACH, dst, weight)
    shares = shares / carry(totals.masked_fill(totals == 0, torch.inf), dst, EACH)
    messages = _messages(edges, x, term).unflatten(1, (scores.shape[1], -1))
    messages = messages * functional.dropout(shares, dropout)[:, :, None]
    return carry(messages.flatten(1), EACH, dst, weight)


def gated_mean(
    edges: Pattern, x: Tensor, scores: Tensor, floor: Tensor, weight: Tensor | None
) -> Tensor:
    (src, dst, _), weight = _weighted(edges, x, weight)
    gates = scores.sigmoid()
    total = carry(gates * carry(x, src, EACH), EACH, dst, weight)
    return total / (floor[:, None] + carry(gates, EACH, dst, weight))


def relu_max(edges: Pattern, x: Tensor, term: Any) -> Tensor:
    (_, dst, _), live = _weighted(edges, x, None)
    messages = _messages(edges, x, term).relu()
    messages = messages if live is None else messages * live[:, None]
    out = x.new_zeros(edges.num_dst, x.shape[1])
    return out.scatter_reduce(0, dst.ids[:, None].expand_as(messages), messages, "amax")


def pair_product(x: Tensor, pairs: Pattern) -> Tensor:
    src, dst, _ = pairs.on(x.device)
    return carry(x, src, EACH) * carry(x, dst, EACH)


def centred_cosine(x: Tensor, pairs: Pattern, membership: Pattern, floor: float) -> Tensor:
    graphs = _weighted(membership, x, None)[0].dst
    sizes = carry(x.new_ones(len(x), 1), EACH, graphs).clamp(min=1)
    x = x - carry((carry(x.double(), EACH, graphs) / sizes).to(x.dtype), graphs, EACH)
    return pair_product(x * (x.square().sum(1, keepdim=True) + floor).rsqrt(), pairs).sum(dim=1)


def embedding_sum(table: Tensor, ids: Tensor, categories: Sequence[int]) -> Tensor:
    def rows() -> Tensor:
        return ids.long() + _first_rows(tuple(categories), ids.device)

    def one_hot() -> Tensor:
        return table.new_zeros(len(ids), len(table)).scatter_(1, rows(), 1)

    if len(table) > MAX_ONE_HOT:
        # CUDA has refused to capture the gradient of torch's own embedding of many rows.
        chosen = Ends(rows().flatten(), len(table), longest=len(ids))
        return carry(table, chosen, EACH).unflatten(0, ids.shape).sum(dim=1)
    padding = current_padding()
    return (padding.once(ids, one_hot) if padding else one_hot()) @ table


def norm_relu_dropout(
    x: Tensor, norm: Any, relu: bool, dropout: float, base: Tensor | None
) -> Tensor:
    if norm is not None:
        from_batch = norm.training and len(x) > 1
        if from_batch and (padding := current_padding()):
            x = padding.batch_norm(x, norm)
        else:
            if from_batch:
                norm.num_batches_tracked.add_(1)
            state = (norm.running_mean, norm.running_var, norm.weight, norm.bias)
            x = functional.batch_norm(x, *state, from_batch, norm.momentum, norm.eps)
    x = functional.dropout(x.relu() if relu else x, dropout)
    return x if base is None else base + x


def walk_moments(
    structure: Structure, left: Tensor, right: Tensor, steps: int, weight: Tensor | None
) -> Tensor:
    sizes, owner = structure.graph_sizes, structure.membership.dst
    shape = len(sizes), int(sizes.max(initial=0))

    def slots() -> Pattern:
        nodes = np.arange(len(owner))
        moved_by = np.arange(shape[0]) * shape[1] - (np.cumsum(sizes) - sizes)
        return Pattern(nodes, nodes + moved_by[owner], len(owner), shape[0] * shape[1])

    def by_graph(x: Tensor) -> Tensor:
        rows = propagate(structure.derived("dense slots", slots), x, None, None, None, None)
        return rows.unflatten(0, shape)

    powers, left = [right.double()], by_graph(left.double()).mT
    for _ in range(steps):
        powers.append(propagate(structure.edges, powers[-1], weight, None, None, None))
    return torch.stack([left @ by_graph(power) for power in powers])


def anchor_messages(
    anchors: Any, sent: Tensor, own: Tensor, readout: Any, bias: Any, scales: Tensor
) -> tuple[Tensor, Tensor | None]:
    table = [
        torch.as_tensor(each).to(sent.device)
        for each in (anchors.distance, anchors.nearest, anchors.set_counts)
    ]
    num_sets = table[0].shape[1]
    scales = functional.pad(scales.to(sent), (1, 0))[:, None]

    def block(distance: Tensor, nearest: Tensor, counts: Tensor, own: Tensor) -> tuple[Any, Any]:
        # An embedding's gradient stays fast where all nodes have the same anchor.
        theirs = functional.embedding(nearest.clamp(min=0), sent)
        messages = torch.addcmul(own[:, None], functional.embedding(distance + 1, scales), theirs)
        has_set = torch.arange(num_sets, device=sent.device) < counts[:, None]
        messages = (messages * has_set[:, :, None]).relu()
        mean = messages.sum(dim=1) / counts.clamp(min=1)[:, None]
        if readout is None:
            return mean, None
        return mean, (messages @ readout + (0 if bias is None else bias)) * has_set

    rows = max(MESSAGES_AT_ONCE // max(num_sets * sent.shape[1], 1), 1)
    if rows >= len(own):
        return block(table[0], table[1], table[2], own)
    parts = [
        checkpoint(block, *arguments, use_reentrant=False, preserve_rng_state=False)
        for arguments in zip(*(each.split(rows) for each in (*table, own)), strict=True)
    ]
    means, products = zip(*parts, strict=True)
    return torch.cat(means), None if readout is None else torch.cat(products)


def _weighted(edges: Pattern, x: Tensor, weight: Tensor | None) -> tuple[Links, Tensor | None]:
    """The edges beside `x`, and their weights, which are 0 on padding."""
    check_matrix(x, "features", edges.num_src)
    links = edges.on(x.device)
    if weight is None:
        return links, None if links.live is None else links.live.to(x.dtype)
    check_shape(weight, "edge weights", len(edges))
    return links, (weight if links.live is None else weight * links.live).to(x.dtype)


def _messages(edges: Pattern, x: Tensor, term: Any) -> Tensor:
    sent = carry(x, edges.on(x.device).src, EACH)
    if term is None:
        return sent
    table, rows = term
    if rows is not None:
        rows = checked_ids(rows, len(table), "edge feature row")
        table = table.expand(len(rows), -1) if len(table) == 1 else take(table, rows)
    check_shape(table, "edge features", *sent.shape)
    return (sent + table.to(x.dtype)).relu()


@cache  # so that a captured step copies nothing from the host
def _first_rows(categories: tuple[int, ...], device: torch.device) -> Tensor:
    return tensor_on(np.cumsum([0, *categories[:-1]], dtype=np.int64), device)
