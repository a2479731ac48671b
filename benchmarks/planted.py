"""``python -m benchmarks.planted``: can RWNN tell a planted motif from as many random edges?"""

import numpy as np
import typer
from sklearn.ensemble import RandomForestClassifier

from benchmarks.command import RUNS, Runs
from benchmarks.tables import markdown_table
from gnnx.data import Dataset, load_dataset
from gnnx.data.planted import MOTIFS
from gnnx.scores import shown
from gnnx.train import draw_hidden_graphs, train


def accuracy_from_counts(data: Dataset) -> float:
    """The test accuracy of a random forest that sees each graph's node and edge counts alone."""
    assert data.labels is not None
    edges = np.diff(data.offsets[1]) // 2
    counts, classes = np.stack([data.graph_sizes, edges], axis=1), data.labels[:, 0]
    known, unseen = data.split["train"], data.split["test"]
    forest = RandomForestClassifier(random_state=0).fit(counts[known], classes[known])
    return forest.score(counts[unseen], classes[unseen])


def main(runs: Runs = RUNS) -> None:
    """Print the accuracies. Each run's folder also gets its hidden graphs, drawn and as arrays."""
    rows = []
    for motif in MOTIFS:
        name = f"planted-{motif}"
        run = train("planted-rwnn", dataset=name, out=runs / name, resume=True)
        for suffix in ("png", "npz"):
            draw_hidden_graphs(run, run.folder / f"hidden-graphs.{suffix}")
        by_counts = accuracy_from_counts(load_dataset(name))
        rows.append([motif, shown(run.result["test"], 2), f"{by_counts:.2f}"])
    print(markdown_table(["Motif", "RWNN", "Node and edge counts"], rows).replace("+-", "±"))


if __name__ == "__main__":
    typer.run(main)
