"""``python -m benchmarks.robustness``: GRACE, GCA and GROC under attack."""

import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks import reproduce
from gnnx.files import atomic_write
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


def scored(folder: Path) -> dict[str, Any]:
    """Train and attack the encoder that `folder` is named for, unless that is done already."""
    from gnnx.robust.attack import compare_robustness
    from gnnx.store import FORMAT

    path = folder / "robustness.json"
    if not (folder / "result.json").exists():
        reproduce.run(folder.name, "pretrain", folder)
    trained = max(weights.stat().st_mtime for weights in folder.glob("*.safetensors"))
    if not path.exists() or path.stat().st_mtime < trained:
        result = {"format": FORMAT} | compare_robustness({folder.name: folder})
        with atomic_write(path) as temporary:
            temporary.write_text(json.dumps(result), encoding="utf-8")
    return json.loads(path.read_bytes())


def compare(dataset: str, runs: Path) -> dict[str, Any]:
    results = {title: scored(runs / f"{dataset}-{name}") for name, title in ENCODERS.items()}
    first = next(iter(results.values()))
    if any(each["flips"] != first["flips"] for each in results.values()):
        raise ValueError(f"The {dataset} runs in {runs} met different attacks: delete them.")
    models = {title: next(iter(each["models"].values())) for title, each in results.items()}
    return first | {"models": models}


def tables(results: dict[str, dict[str, Any]]) -> str:
    """Percentages: the mean over the seeds, and in the last column also their deviation."""
    lines = []
    for dataset, result in results.items():
        for attack, title in ATTACKS.items():
            header = [f"{DATASETS[dataset]}, {title}", "Seeds", "All test nodes"]
            header += [*result["budgets"], "2 to 5"]
            rows = [header, ["---"] * len(header)]
            for name, scores in result["models"].items():
                curve = 100 * np.array(scores[attack])
                means = [100 * np.mean(scores["test"]), *curve.mean(axis=1)]
                strong = curve[2:].mean(axis=0)
                spread = f" ± {strong.std(ddof=1):.1f}" if len(strong) > 1 else ""
                cells = [*(f"{mean:.1f}" for mean in means), f"{strong.mean():.1f}{spread}"]
                rows.append([name, str(len(strong)), *cells])
            lines += [*(f"| {' | '.join(map(str, row))} |" for row in rows), ""]
    return "\n".join(lines)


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
    runs: Annotated[Path, typer.Option(help="Runs and scores here are kept.")] = Path(
        "runs/reproduce"
    ),
    page: Annotated[Path | None, typer.Option(help="The page whose tables to rewrite.")] = None,
) -> None:
    """Train the encoders that are missing, attack them all, and print the tables.

    The plot goes among the runs, or with a page into the images beside that.
    """
    chosen = [known_name(name, DATASETS, "data set") for name in datasets or DATASETS]
    results = {dataset: compare(dataset, runs) for dataset in chosen}
    draw(results, (page.parent / "images" if page else runs) / "robustness.png")
    print(text := tables(results))
    if page:
        reproduce.rewrite_table(page, text)


if __name__ == "__main__":
    typer.run(main)
