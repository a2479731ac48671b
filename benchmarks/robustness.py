"""``python -m benchmarks.robustness``: GRACE, GCA and GROC under attack."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import reproduce
from benchmarks.command import RUNS, Page, Runs
from benchmarks.tables import markdown_table, rewrite_block
from gnnx import store
from gnnx.names import known_name

DATASETS = {"cora": "Cora", "citeseer": "CiteSeer"}
ENCODERS = {
    "grace": "GRACE",
    "gca-degree": "GCA, degree",
    "gca-pagerank": "GCA, PageRank",
    "gca-eigenvector": "GCA, eigenvector",
    "groc": "GROC",
}
ATTACKS = {"nettack": "Nettack from the surrogate", "adaptive": "gradient of the encoder"}
# More than the data sets have nodes, so that every node that the surrogate gets right is a target.
_ALL_TARGETS = {"num_targets": 10_000, "adaptive": False}


def scored(folder: Path, name: str, **options: Any) -> dict[str, Any]:
    """Train and attack the encoder that `folder` is named for, unless `name`.json is there."""
    if not (folder / store.RESULT).exists():
        reproduce.run(folder.name, "pretrain", folder)
    path = folder / f"{name}.json"
    trained = max(weights.stat().st_mtime for weights in folder.glob("*.safetensors"))
    if not path.exists() or path.stat().st_mtime < trained:
        from gnnx.robust.attack import compare_robustness

        store.write_result(folder, compare_robustness({folder.name: folder}, **options), path.name)
    return json.loads(path.read_bytes())


def compare(dataset: str, runs: Path, name: str, **options: Any) -> dict[str, Any]:
    """What `compare_robustness` would give for all the encoders at once."""
    results = {
        title: scored(runs / f"{dataset}-{encoder}", name, **options)
        for encoder, title in ENCODERS.items()
    }
    first = next(iter(results.values()))
    if any(each["flips"] != first["flips"] for each in results.values()):
        raise ValueError(f"The {dataset} runs in {runs} met different attacks: delete them.")
    models = {title: next(iter(each["models"].values())) for title, each in results.items()}
    return first | {"models": models}


def budget_table(title: str, result: dict[str, Any], attack: str) -> str:
    """Percentages, as means over the seeds."""
    header = [title, "Seeds", "All test nodes", *map(str, result["budgets"]), "2 to 5"]
    rows = []
    for name, scores in result["models"].items():
        means = [np.mean(scores["test"]), *np.mean(scores[attack], axis=1)]
        cells = [f"{100 * mean:.1f}" for mean in means]
        rows.append([name, str(len(scores["test"])), *cells, _from_two_flips(scores[attack])])
    return markdown_table(header, rows)


def all_targets_table(results: dict[str, dict[str, Any]]) -> str:
    header = [f"{DATASETS[key]}, {len(each['targets']):,} targets" for key, each in results.items()]
    rows = [
        [name, *(_from_two_flips(each["models"][name]["nettack"]) for each in results.values())]
        for name in ENCODERS.values()
    ]
    return markdown_table(["Nettack, budgets 2 to 5", *header], rows)


def _from_two_flips(curve: list[list[float]]) -> str:
    """The mean percentage at budgets 2 and up, with its deviation over the seeds."""
    runs = 100 * np.mean(curve[2:], axis=0)
    return f"{runs.mean():.1f} ± {runs.std(ddof=1):.1f}" if len(runs) > 1 else f"{runs[0]:.1f}"


def draw(results: dict[str, dict[str, Any]], path: Path) -> None:
    from gnnx.plots import figure
    from gnnx.robust.attack.report import draw_accuracy

    with figure(path, figsize=(9, 3.2 * len(results)), dpi=90) as drawing:
        grid = drawing.subplots(len(results), len(ATTACKS), squeeze=False)
        for row, (dataset, result) in zip(grid, results.items(), strict=True):
            for axes, (attack, title) in zip(row, ATTACKS.items(), strict=True):
                curves = {name: scores[attack] for name, scores in result["models"].items()}
                draw_accuracy(axes, result["budgets"], curves)
                axes.set_title(f"{DATASETS[dataset]}, {title}")
        grid[0, -1].legend(frameon=False)


def main(
    datasets: Annotated[list[str] | None, typer.Argument(help=", ".join(DATASETS))] = None,
    runs: Runs = RUNS,
    page: Page = None,
) -> None:
    """Train the encoders that are missing, attack them all, and print the tables.

    The plot goes among the runs, or with a page into the images beside that.
    """
    chosen = [known_name(name, DATASETS, "data set") for name in datasets or DATASETS]
    results = {dataset: compare(dataset, runs, "robustness") for dataset in chosen}
    draw(results, (page.parent / "images" if page else runs) / "robustness.png")
    tables = [
        budget_table(f"{DATASETS[dataset]}, {title}", result, attack)
        for dataset, result in results.items()
        for attack, title in ATTACKS.items()
    ]
    on_all = {dataset: compare(dataset, runs, "all-targets", **_ALL_TARGETS) for dataset in chosen}
    print(text := "\n\n".join([*tables, all_targets_table(on_all)]))
    if page:
        rewrite_block(page, "table", text)


if __name__ == "__main__":
    typer.run(main)
