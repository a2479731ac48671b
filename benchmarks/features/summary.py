"""What the times say: the flags of a row, and a few lines on a whole run."""

from typing import Any

from benchmarks.tables import duration, markdown_table, size

Record = dict[str, Any]

HEADER = ["Job", "Input", "Interface", "Tiny", "Usual", "Large", "Peak", "Flags"]
NEW_PROCESS = "new process"
HELP_SECONDS = 0.3
_MOST_RATIO = 2  # over a job's own growth, and over its first interface
# Below these, a ratio is noise or a fixed cost.
_FEWEST = {"seconds": 0.005, "peak_bytes": 20e6}
_WORST_SHOWN = 3


def growth_of(sizes: Record, key: str) -> float:
    """How many times the seconds or the peak grew, from the usual input to the large."""
    if "large" not in sizes or not sizes["large"][key]:
        return 0
    return sizes["large"][key] / max(sizes["usual"][key], _FEWEST[key])


def flags(sizes: Record, growth: float, yardstick: Record) -> list[str]:
    """What grows faster than its job, and what costs over twice the job's first interface."""
    found = [
        f"{name} grows {growth_of(sizes, key):.0f}x"
        for name, key in (("time", "seconds"), ("memory", "peak_bytes"))
        if growth_of(sizes, key) > _MOST_RATIO * growth
    ]
    seconds, least = _largest(sizes)["seconds"], _largest(yardstick)["seconds"]
    if seconds > max(_MOST_RATIO * least, least + _FEWEST["seconds"]):
        found.append(f"costs {seconds / least:.1f}x")
    return found


def _largest(sizes: Record) -> Record:
    return [*sizes.values()][-1]


def cells(record: Record) -> list[str]:
    sizes = record["sizes"]
    times = [duration(sizes.get(name, {}).get("seconds")) for name in ("tiny", "usual", "large")]
    peak = size(_largest(sizes)["peak_bytes"]) if sizes else ""
    names = [record[key] for key in ("job", "input", "interface")]
    return [*names, *times, peak, ", ".join(record["flags"])]


def summary(records: list[Record]) -> str:
    """The start-up of each command, every flagged row, and the few that are worst in some way."""
    fresh = [each for each in records if each["input"] == NEW_PROCESS]
    grown = [each for each in records if "large" in each["sizes"]]
    linear = [each for each in grown if each["growth"] == 10]
    worst = [
        record
        for among, measure in (
            (linear, lambda each: growth_of(each["sizes"], "seconds")),
            (grown, lambda each: each["sizes"]["large"]["seconds"]),
            (grown, lambda each: each["sizes"]["large"]["peak_bytes"] or 0),
        )
        for record in sorted(among, key=measure)[-_WORST_SHOWN:]
    ]
    shown = [each for each in records if each["flags"] or each in worst]
    flagged = sum(bool(each["flags"]) for each in records)
    lines = [
        f"Of {len(records)} rows, {flagged} have a flag. The table has those, and the "
        f"{_WORST_SHOWN} worst in growth, in time and in memory."
    ]
    if fresh:
        each_one = (f"`{interface}` {tiny}" for _, _, interface, tiny, *_ in map(cells, fresh))
        lines.append(f"In a new process, on the tiny input: {', '.join(each_one)}.")
    return "\n".join([*lines, "", markdown_table(HEADER, map(cells, shown))])
