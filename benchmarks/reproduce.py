"""``python -m benchmarks.reproduce [RECIPE...]``: rerun published results, and set ours beside."""

from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.command import RUNS, Page, Runs
from benchmarks.tables import markdown_row, markdown_table, rewrite_block
from gnnx.names import known_name
from gnnx.recipes import published, recipe_names

_HEADER = ["Result", "Recipe", "Published", "gnnx", "Runs", "Target"]


def recipes() -> dict[str, str]:
    """The group of each recipe that has a `published` block."""
    groups = ("", "pretrain")
    return {
        name: group for group in groups for name in recipe_names(group) if published(name, group)
    }


def run(name: str, group: str, folder: Path) -> None:
    """Train the recipe into `folder`, going on from whatever is there."""
    if group:
        from gnnx.robust.contrastive import pretrain

        print(pretrain(name, out=folder, resume=True).summary())
    else:
        from gnnx.train import train

        print(train(name, out=folder, resume=True).summary())


def table(results: dict[str, dict[str, Any]]) -> str:
    """A row for each result, then the reasons that recipes give for a difference."""
    from gnnx.scores import shown

    groups, rows = recipes(), []
    reasons: dict[str, int] = {}
    for name, result in results.items():
        claim = published(name, groups[name]) or {}
        figure = f"{claim['figure']:.3f}" if "figure" in claim else ""
        figure += f" +- {claim['deviation']:.3f}" if "deviation" in claim else ""
        figure += f" ({claim['source']})" if figure and "source" in claim else ""
        ours, target = shown(result["test"], 3), claim.get("target")
        if result["baselines"]:
            each = (f"{method} {by['test']:.3f}" for method, by in result["baselines"].items())
            ours += f" (untrained: {', '.join(each)})"
        verdict = (
            f"{target:g} {'met' if result['test']['mean'] >= target else 'missed'}"
            if target
            else ""
        )
        runs = f"{len(result['test']['runs'])}{' folds' if result['folds'] else ''}"
        if "reason" in claim:
            ours += f" [{reasons.setdefault(claim['reason'].strip(), len(reasons) + 1)}]"
        rows.append([claim["result"], f"`{name}`", figure, ours, runs, verdict])
    notes = [f"{number}. {reason}" for reason, number in reasons.items()]
    return "\n".join(
        [markdown_table(_HEADER, sorted(rows, key=markdown_row)), "", *notes, ""]
    ).replace("+-", "±")


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Default: all of them.")] = None,
    runs: Runs = RUNS,
    page: Page = None,
) -> None:
    """Run the recipes that reproduce a published figure, and print both figures."""
    from gnnx.store import read_result

    groups = recipes()
    chosen = [known_name(name, groups, "recipe") for name in names or groups]
    for name in chosen:
        run(name, groups[name], runs / name)
    text = table({name: read_result(runs / name) for name in chosen})
    print(text)
    if page:
        rewrite_block(page, "table", text)


if __name__ == "__main__":
    typer.run(main)
