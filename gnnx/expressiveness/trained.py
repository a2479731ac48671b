"""BREC's own protocol (Wang and Zhang 2024), run by the evaluator that its authors publish."""

import re
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch import Tensor, nn

from gnnx.data import Dataset
from gnnx.expressiveness.config import ExpressivenessConfig
from gnnx.expressiveness.graphs import encoded, new_network, relabelled
from gnnx.expressiveness.untrained import tally
from gnnx.models import Inputs
from gnnx.progress import Report
from gnnx.train.batches import EncodedGraphs

_GRAPHS_A_TEST = 64  # 32 relabellings of each of two graphs, taking turns
_VERDICT = re.compile(r"(isomorphic|reliability): (True|False) ")


def run_protocol(dataset: Dataset, config: ExpressivenessConfig, report: Report) -> dict[str, Any]:
    """Train a new network on each pair, then test it on that pair and on one graph twice."""
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        try:
            from brec import evaluator
        except ModuleNotFoundError:
            raise ModuleNotFoundError(
                "BREC's protocol needs its authors' package: pip install brec torch-geometric."
            ) from None

        verdicts: dict[str, list[bool]] = {"isomorphic": [], "reliability": []}

        def listen(message: Any) -> None:
            if found := _VERDICT.match(str(message)):
                verdicts[found[1]].append(found[2] == "True")
                report(len(verdicts["reliability"]) / (dataset.num_graphs / 2))

        torch.manual_seed(config.seed)
        candidate = Candidate(dataset, config)
        # The evaluator returns nothing and only logs. Its progress bars give way to ours.
        with mock.patch.multiple(evaluator, logger=SimpleNamespace(info=listen), tqdm=iter):
            evaluator.evaluate(candidate, candidate, torch.device("cpu"))
    # Despite its name, the first verdict is True for a pair that was told apart.
    apart, reliable = np.array(verdicts["isomorphic"]), np.array(verdicts["reliability"])
    facts = {"threshold": evaluator.THRESHOLD, "control": int((~reliable).sum())}
    return tally(dataset.name, apart & reliable) | facts


class Candidate(nn.Module):
    """A network and its data, in the forms that the evaluator takes.

    A slice is one test's graphs as PyG records, which hold only each graph's number. The first
    half of the numbers are the pairs' tests, and the second half their controls.
    """

    def __init__(self, dataset: Dataset, config: ExpressivenessConfig) -> None:
        super().__init__()
        self.dataset, self.config = dataset, config
        self.rng = np.random.default_rng(config.seed)
        self.tests: dict[int, EncodedGraphs] = {}
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Start on the next pair."""
        self.network = new_network(self._test([0]), self.config)
        self.tests.clear()
        self.first_pairs: dict[int, Inputs] = {}

    def __getitem__(self, numbers: slice) -> list[Any]:
        from torch_geometric.data import Data

        test = numbers.start // _GRAPHS_A_TEST
        is_control, pair = divmod(test, self.dataset.num_graphs // 2)
        members = [self.rng.integers(2)] * 2 if is_control else [0, 1]
        self.tests[test] = self._test(np.resize(members, _GRAPHS_A_TEST) + 2 * pair)
        return [Data(number=number, num_nodes=1) for number in range(numbers.start, numbers.stop)]

    def forward(self, records: Any) -> Tensor:
        tests, graphs = np.divmod(records.number.numpy(), _GRAPHS_A_TEST)
        test = self.tests[tests[0]]
        if not self.training:
            return torch.cat([self.network(test.batch(pair)) for pair in graphs.reshape(-1, 2)])
        # The pairs of a batch are relabellings of its first, and so have its outputs and gradients
        # but for rounding. The tests, which measure that rounding, run every graph.
        if graphs[0] not in self.first_pairs:
            self.first_pairs[graphs[0]] = test.batch(graphs[:2])
        return self.network(self.first_pairs[graphs[0]]).repeat(len(graphs) // 2, 1)

    def _test(self, graphs: Any) -> EncodedGraphs:
        return encoded(relabelled(self.dataset, np.asarray(graphs), self.rng), self.config)
