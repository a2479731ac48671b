"""The time in which Nettack chooses a flip."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from scipy import sparse

import gnnx_kernels as gk
from benchmarks.generators import power_law
from benchmarks.models.contest import Contest, Step, has_data
from gnnx.data import load_dataset, load_structure
from gnnx.data.splits import largest_component
from gnnx.robust.attack import Surrogate, choose_influencers, fit_surrogate, nettack
from gnnx.robust.attack.state import AttackState

_TARGETS, _BUDGET = 3, 5


def contests() -> Iterator[Contest]:
    name = "Cora" if has_data("planetoid/ind.cora.graph") else "generated, Cora's size"
    for perturb, title in (("edges", "edges"), ("both", "edges and features")):
        yield Contest(
            f"Nettack flip, {title}",
            name,
            partial(_ours, name, perturb),
            {"DeepRobust": partial(_theirs, name, perturb)},
            check=partial(_check, name, perturb),
            speedup=100,
            units=_TARGETS * _BUDGET,
        )
    name = "ogbn-arxiv" if has_data("ogb/ogbn_arxiv") else "generated, arxiv's size"
    for title, is_direct in (("direct", True), ("5 influencers", False)):
        step = partial(_on_large_graph, name, is_direct)
        yield Contest(f"Nettack flip, {title}", name, step, most_seconds=0.05, units=_BUDGET)


@cache
def _small(name: str) -> tuple[sparse.csr_matrix, sparse.csr_matrix, np.ndarray, dict[int, int]]:
    """A connected graph, as DeepRobust needs, its features, a weight, and targets' labels."""
    rng = np.random.default_rng(0)
    if name == "Cora":
        data = largest_component(load_dataset("cora"))
        surrogate, nodes = fit_surrogate(data), data.split["test"]
    else:
        nodes = np.arange(2485)
        edges = np.tile(nodes, 2), np.append(np.roll(nodes, 1), rng.integers(0, nodes + 1))
        surrogate = Surrogate(edges, rng.random((2485, 1433)) < 0.013, rng.normal(size=(1433, 7)))
    src, dst = surrogate.graph.edges()
    adjacency = sparse.csr_matrix((np.ones(len(src), np.float32), (src, dst)))
    targets = rng.choice(nodes, _TARGETS, replace=False).tolist()
    labels = {target: int(surrogate.logits[target].argmax()) for target in targets}
    return (
        adjacency,
        sparse.csr_matrix(surrogate.features, dtype=np.float32),
        surrogate.weight,
        labels,
    )


def _ours(name: str, perturb: str) -> Step:
    *problem, labels = _small(name)
    options: dict[str, Any] = {"perturb": perturb, "undo": True, "fixed_rival": True}
    # DeepRobust starts from the matrices for each target, so gnnx shares nothing either.
    return lambda: [
        nettack(Surrogate(*problem), target, label, _BUDGET, **options)
        for target, label in labels.items()
    ]


def _theirs(name: str, perturb: str) -> Step:
    peer = _deeprobust_nettack()
    adjacency, features, weight, labels = _small(name)
    columns, classes = weight.shape
    model = SimpleNamespace(nclass=classes, nfeat=columns, hidden_sizes=[classes])
    model.gc1 = SimpleNamespace(weight=torch.from_numpy(weight))
    model.gc2 = SimpleNamespace(weight=torch.eye(classes, dtype=torch.float64))

    def flips_against(target: int) -> list[tuple]:
        attack = peer(model, attack_features=perturb == "both")
        attack.attack(features, adjacency, labels, target, _BUDGET, verbose=False)
        pairs = zip(attack.structure_perturbations, attack.feature_perturbations, strict=True)
        return [("edge", *edge) if edge else ("feature", *bit) for edge, bit in pairs]

    return lambda: [flips_against(target) for target in labels]


def _deeprobust_nettack() -> Any:
    """Import the class without its package's other attacks, which need compiled extensions."""
    name = "deeprobust.graph.targeted_attack"
    spec = importlib.util.find_spec(name)
    assert spec is not None
    package: Any = sys.modules.setdefault(name, importlib.util.module_from_spec(spec))
    package.BaseAttack = importlib.import_module(f"{name}.base_attack").BaseAttack
    return importlib.import_module(f"{name}.nettack").Nettack


def _check(name: str, perturb: str) -> None:
    """The flips are the same, until one that ties with the other's sends them different ways."""
    *problem, labels = _small(name)
    for attack, theirs in zip(_ours(name, perturb)(), _theirs(name, perturb)(), strict=True):
        state = AttackState(Surrogate(*problem), attack.target, labels[attack.target])
        for flip, (kind, node, other) in zip(attack.flips, theirs, strict=True):
            if flip[:3] != (kind, node, other):
                is_edge = kind == "edge"
                scores = (
                    state.edge_scores(np.array([node]))[0]
                    if is_edge
                    else state.feature_scores(node)
                )
                assert abs(scores[other] - flip.score) < 1e-5, (flip, kind, node, other)
                break
            state.apply(flip)


@cache
def _large(name: str) -> Surrogate:
    """128 features and 40 classes, as arxiv has. Their values do not change the time."""
    rng = np.random.default_rng(0)
    if name == "ogbn-arxiv":
        graph = gk.as_graph(load_structure(name)[:2])
    else:
        graph = gk.as_graph(tuple(ends % 169_343 for ends in power_law(1_157_799)[:2]), 169_343)
    features = rng.standard_normal((graph.num_nodes, 128), np.float32)
    return Surrogate(graph, features, rng.normal(size=(128, 40)))


def _on_large_graph(name: str, is_direct: bool) -> Step:
    surrogate = _large(name)
    target = int(np.flatnonzero(surrogate.graph.degrees() == 14)[0])  # arxiv's mean degree

    def step() -> None:
        influencers = None if is_direct else choose_influencers(surrogate, target, 0)
        assert not nettack(surrogate, target, 0, _BUDGET, influencers=influencers).note

    return step
