"""``python -m benchmarks.attacks``: Nettack's poisoning experiment, beside the other attacks."""

import shutil
from pathlib import Path
from typing import Any

import typer

from benchmarks.command import RUNS, Page, Runs
from benchmarks.tables import markdown_table, rewrite_block
from gnnx import store

METHODS = ("nettack", "influence", "gradient", "random")
OTHER_SEEDS = (10, 20, 30, 40)
_PAPERS = {"largest_component": True, "split": "10/10/80", "curve": False}
# Each data set's split, and the settings that give it.
DATASETS: dict[str, tuple[str, dict[str, Any]]] = {
    "cora": ("Planetoid's", {}),
    **dict.fromkeys(("cora-npz", "citeseer-npz", "polblogs"), ("The paper's", _PAPERS)),
}


def poisoned(folder: Path, dataset: str, **settings: Any) -> dict[str, Any]:
    """The result of the attack in `folder`, which is run unless it is there."""
    if not (folder / store.RESULT).exists():
        from gnnx.robust.attack import attack

        print(attack(dataset, mode="poisoning", out=folder, **settings).summary())
    return store.read_result(folder)


def table(runs: Path) -> str:
    rows = []
    for dataset, (split, settings) in DATASETS.items():
        result = poisoned(runs / f"attack-{dataset}", dataset, method=METHODS, **settings)
        left = [result["methods"][method]["attacked"] for method in METHODS]
        cells = [f"**{share:.3f}**" if share == min(left) else f"{share:.3f}" for share in left]
        rows.append([f"`{dataset}`", split, f"{result['accuracy']['clean']:.3f}", *cells])
    header = ["Data", "Split", "Clean", *(f"`{method}`" for method in METHODS)]
    again = [
        poisoned(runs / f"attack-cora-{seed}", "cora", seed=seed, curve=False)["accuracy"]
        for seed in OTHER_SEEDS
    ]
    left = [accuracy["attacked"] for accuracy in again]
    return (
        f"{markdown_table(header, rows)}\n\nWith `seed` {', '.join(map(str, OTHER_SEEDS))} in "
        f"place of 0, Nettack leaves {min(left):.3f} to {max(left):.3f} on `cora`."
    )


def main(runs: Runs = RUNS, page: Page = None) -> None:
    """Run the attacks that are missing, and print the table.

    With a page, the plot of the attack on Cora goes into the images beside it.
    """
    print(text := table(runs))
    if page:
        rewrite_block(page, "table", text)
        shutil.copyfile(runs / "attack-cora/margins.png", page.parent / "images/margins.png")


if __name__ == "__main__":
    typer.run(main)
