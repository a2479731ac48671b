"""The tables and plots of attacks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gnnx.plots import figure
from gnnx.robust.attack.flips import Flip
from gnnx.robust.attack.outcome import Outcome
from gnnx.train import predictions

FILES = MARGINS, FLIPS, ACCURACY, PLOT = "margins.csv", "flips.csv", "accuracy.csv", "margins.png"
_MARKERS = "osD^v<>P"


def write_report(
    folder: Path, outcomes: Mapping[str, Outcome], targets: pd.DataFrame, title: str
) -> None:
    """`targets` has a row of facts on each target, in the order of each outcome's attacks."""
    margins, flips, accuracy = [], [], []
    for method, outcome in outcomes.items():
        attacks, (clean, attacked) = outcome.attacks, outcome.margins[[0, -1]]
        measured = {
            "budget": [attack.budget for attack in attacks],
            "flips": [len(attack.flips) for attack in attacks],
            "clean_margin": clean.mean(axis=0),
            "margin": attacked.mean(axis=0),
            "correct": (attacked > 0).mean(axis=0),
        }
        margins.append(pd.DataFrame({"method": method, **targets, **measured}))
        for attack in attacks:
            flips += [(method, attack.target, n, *each) for n, each in enumerate(attack.flips, 1)]
        curve = {"budget": outcome.budgets, "accuracy": outcome.accuracy.mean(axis=1)}
        accuracy.append(pd.DataFrame({"method": method, **curve}))
    tables = {
        MARGINS: pd.concat(margins, ignore_index=True),
        FLIPS: pd.DataFrame(flips, columns=["method", "target", "step", *Flip._fields]),
        ACCURACY: pd.concat(accuracy, ignore_index=True),
    }
    for name, table in tables.items():
        predictions.write(table, folder / name)
    with figure(folder / PLOT, figsize=(6 + 0.9 * len(outcomes), 3.8)) as drawing:
        left, right = drawing.subplots(1, 2, width_ratios=(2 + 0.9 * len(outcomes), 3.5))
        _draw_margins(left, outcomes)
        curves = {method: outcome.accuracy for method, outcome in outcomes.items()}
        draw_accuracy(right, next(iter(outcomes.values())).budgets, curves)
        right.legend(frameon=False)
        drawing.suptitle(title)


def draw_accuracy(axes: Axes, budgets: Sequence[int], curves: Mapping[str, Any]) -> None:
    """A line for each curve of shape (budgets, networks), in a band from its worst to its best."""
    for index, (name, curve) in enumerate(curves.items()):
        color, marker = f"C{index}", _MARKERS[index % len(_MARKERS)]
        axes.plot(budgets, np.mean(curve, axis=1), marker=marker, ms=3.5, color=color, label=name)
        low, high = np.min(curve, axis=1), np.max(curve, axis=1)
        axes.fill_between(budgets, low, high, color=color, alpha=0.15, linewidth=0)
    axes.set(xlabel="Budget (flips)", ylabel="Share of targets correct", ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if budgets[-1] > 25:
        axes.set_xscale("symlog", linthresh=5, linscale=1.2)
        ticks = [tick for tick in (0, 2, 5, 10, 30, 100, 1000, 10_000) if tick <= budgets[-1]]
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.set_xlim(-0.3, budgets[-1] * 1.1)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_margins(axes: Axes, outcomes: Mapping[str, Outcome]) -> None:
    columns = {"clean": next(iter(outcomes.values())).margins[0]}
    columns |= {method: outcome.margins[-1] for method, outcome in outcomes.items()}
    means = [margins.mean(axis=0) for margins in columns.values()]
    offsets = np.random.default_rng(0).uniform(-0.22, 0.22, len(means[0]))
    for place, values in enumerate(means):
        color = f"C{place - 1}" if place else "gray"
        axes.scatter(place + offsets, values, 12, color, alpha=0.7, linewidths=0)
    places = range(len(means))
    axes.boxplot(means, positions=places, widths=0.6, showfliers=False, medianprops={"color": "k"})
    axes.axhline(0, color="gray", linestyle="--", linewidth=0.8)
    axes.set_xticks(places, [f"{name}\n{(each > 0).mean():.1%}" for name, each in columns.items()])
    axes.set(xlabel="Attack, and share of targets correct", ylabel="Margin", ylim=(-1.05, 1.05))
    axes.spines[["top", "right"]].set_visible(False)
