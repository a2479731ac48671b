"""The model under attack, and what it says of a target once flips are made."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

import gnnx_kernels as gk
from gnnx.data import Dataset
from gnnx.models import BaseNetwork, Inputs
from gnnx.progress import Report
from gnnx.robust.attack.flips import Attack, apply_flips, check_no_edge_features, graph_of
from gnnx.robust.attack.local import Case, Part, surroundings, whole
from gnnx.robust.attack.nodes import classes_of, labelled, margins
from gnnx.transforms.cache import uncached


@dataclass
class Victim:
    """Trained node classifiers that share a data set and its split.

    `gcn_victim`, `run_victim` and `own_victim` make one.

    Attributes
    ----------
    networks
        One for each seed. The victim keeps frozen copies.
    encode
        Makes their inputs from any attacked form of the data set.
    retrain
        Trains as many again, on such a form.
    hops
        If given, a node's output depends only on the nodes this near and on their degrees, and
        is computed from those alone.
    """

    name: str
    dataset: Dataset
    networks: Sequence[BaseNetwork] = field(repr=False)
    encode: Callable[[Dataset], Inputs] = field(repr=False)
    retrain: Callable[[Dataset], Sequence[BaseNetwork]] | None = field(default=None, repr=False)
    hops: int | None = None
    seconds_per_epoch: float | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.classes = classes_of(self.dataset)
        ids = self.dataset.node_ids
        self.node_ids = np.arange(self.dataset.num_nodes) if ids is None else ids
        check_no_edge_features(self.dataset)
        self.networks = [copy.deepcopy(each).eval().requires_grad_(False) for each in self.networks]
        self._margins = np.full((len(self.networks), self.dataset.num_nodes), np.nan)

    @cached_property
    def graph(self) -> gk.Graph:
        return graph_of(self.dataset)

    def clean_margins(self, nodes: np.ndarray) -> np.ndarray:
        """Shape (networks, nodes)."""
        # Only the nodes asked for are computed, as an ID-GNN pays for each by itself.
        if len(new := nodes[np.isnan(self._margins[0, nodes])]):
            logits = _logits(self.networks, self._clean_inputs, new)
            self._margins[:, new] = margins(logits, self.classes[new])
        return self._margins[:, nodes]

    def accuracy(self, part: str) -> np.ndarray:
        """Each network's, on the clean graph."""
        return (self.clean_margins(labelled(self.dataset, part)[0]) > 0).mean(axis=1)

    def evade(self, cases: Sequence[Case]) -> np.ndarray:
        """Each target's logits on its own attacked graph. Shape (networks, cases, classes)."""
        return self._evaluate(self.networks, cases)

    def poison(self, cases: Sequence[Case], report: Report | None = None) -> np.ndarray:
        """As `evade`, but from networks that are trained on the attacked graph."""
        if self.retrain is None:
            raise ValueError(
                "Poisoning trains the victim again, and how yours was trained is not known: give "
                "own_victim(module, dataset, retrain=...), or the run of train(model=module)."
            )
        logits = []
        for case in cases:
            with uncached():
                networks = self.retrain(apply_flips(self.dataset, case[1]))
            logits.append(self._evaluate([each.eval() for each in networks], [case]))
            if report:
                report(len(logits) / len(cases))
        return np.concatenate(logits, axis=1)

    def renamed(self, attack: Attack) -> Attack:
        """`attack` with its nodes called what their source calls them."""
        own = self.node_ids.item
        flips = tuple(
            flip._replace(node=own(flip.node), other=own(flip.other))
            if flip.kind == "edge"
            else flip._replace(node=own(flip.node))
            for flip in attack.flips
        )
        attackers = tuple(map(own, attack.attackers))
        return replace(attack, target=own(attack.target), attackers=attackers, flips=flips)

    def inputs(self, part: Part) -> Inputs:
        with uncached():
            return replace(self.encode(part.dataset), nodes=part.nodes)

    @cached_property
    def _clean_inputs(self) -> Inputs:
        return self.encode(self.dataset)

    def _evaluate(self, networks: Sequence[BaseNetwork], cases: Sequence[Case]) -> np.ndarray:
        parts = (
            (whole(self.dataset, case) for case in cases)
            if self.hops is None
            else surroundings(self.dataset, self.graph, cases, self.hops)
        )
        logits = [_logits(networks, self.inputs(part), part.targets) for part in parts]
        return np.concatenate(logits, axis=1)


def by_class(outputs: Tensor) -> Tensor:
    """A column of logits for each class, also from a binary model that has one output."""
    outputs = outputs.reshape(len(outputs), -1)
    return torch.cat([torch.zeros_like(outputs), outputs], 1) if outputs.shape[1] == 1 else outputs


@torch.no_grad()
def _logits(networks: Sequence[BaseNetwork], inputs: Inputs, nodes: np.ndarray) -> np.ndarray:
    logits = torch.stack([by_class(each.predict_nodes(inputs, nodes)) for each in networks])
    if not logits.isfinite().all():
        raise FloatingPointError("The victim gave an output that is not finite: check its weights.")
    return logits.numpy()
