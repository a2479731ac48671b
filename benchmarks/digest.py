"""A full run of the kernels' benchmark, cut down to the few tables that the manual shows."""

from collections import defaultdict
from statistics import median

from benchmarks.graphs import KINDS
from benchmarks.jobs import JOBS
from benchmarks.report import ratio, study_table, timing
from benchmarks.results import Results
from benchmarks.tables import duration, figure, markdown_table, size
from benchmarks.verdicts import MET, Record

_MAIN_GRAPHS = [real for real, _ in KINDS.values()]
_NAMED_SECONDS = 0.005  # a quicker miss is counted, and not named
_FEWEST_EDGES = 10**5


def _time(measurement: Record) -> str:
    return timing(measurement | {"spread": None})


def _by_job(rows: list[Record]) -> list[Record]:
    return sorted(rows, key=lambda row: list(JOBS).index(row["job"]))


def _main_graphs(rows: list[Record]) -> str:
    def cells(row: Record) -> list[str]:
        ours, speedup = row["gnnx"], row["speedup"]
        rival = ["", "", "unchecked"]
        if speedup:
            peer = next(each for each in row["peers"] if each["name"] == speedup["peer"])
            rival = [peer["name"], _time(peer), ratio(speedup)]
        others = [each.get("speedup") for each in row["targets"]]
        also = [f"{ratio(each)} {each['peer']}" for each in others if each and each != speedup]
        own = [row["job"], row["graph"], _time(ours), size(ours["peak_bytes"])]
        return [*own, *rival, ", ".join(also)]

    header = ["Job", "Graph", "gnnx", "Memory", "Fastest peer", "Its time", "Speed-up"]
    main = [row for row in _by_job(rows) if row["graph"] in _MAIN_GRAPHS]
    return markdown_table([*header, "Other targets"], map(cells, main))


def _targets(rows: list[Record]) -> str:
    table = []
    for job in JOBS.values():
        judged: dict[str, list[tuple[Record, Record]]] = defaultdict(list)
        for row in rows:
            for target in row["targets"] if row["job"] == job.name else ():
                if target.get("speedup"):
                    judged[target["target"].partition(" ")[2]].append((row, target))
        for peer, cases in judged.items():
            wanted = sorted({target["ratio"] for _, target in cases}, reverse=True)
            ratios = [target["speedup"]["ratio"] for _, target in cases]
            missed = [row for row, target in cases if target["verdict"] != MET]
            where = [row["graph"] for row in missed if row["gnnx"]["seconds"] >= _NAMED_SECONDS]
            if quick := len(missed) - len(where):
                where.append(f"{quick} on which gnnx takes under {duration(_NAMED_SECONDS)}")
            table.append(
                [
                    job.name,
                    f"{', or '.join(f'{each:g}x' for each in wanted)} {peer}".strip(),
                    f"{len(cases) - len(missed)} of {len(cases)}",
                    *(f"{figure(pick(ratios))}x" for pick in (min, median, max)),
                    ", ".join(where),
                ]
            )
    header = ["Job", "Target", "Met on", "Least", "Median", "Most", "Not met on"]
    return markdown_table(header, table)


def _molecule(records: list[Record]) -> str:
    seconds = [record["gnnx"]["seconds"] for record in records]
    return (
        f"One call on a molecule of 28 atoms takes {duration(min(seconds))} to "
        f"{duration(max(seconds))}, by kernel and form of input."
    )


def _startup(records: list[Record]) -> str:
    table = study_table("startup", records)
    return markdown_table(table.header[:-1], (row[:-1] for row in table.rows))


def _growth(records: list[Record]) -> str:
    sizes = sorted({record["size"] for record in records if record["size"] >= _FEWEST_EDGES})
    rows: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for record in records:
        cell = filter(None, [_time(record["gnnx"]), size(record["peak_bytes"])])
        rows[record["job"], record["graph"]][record["size"]] = ", ".join(cell)
    return markdown_table(
        ["Job", "Shape", *(f"{edges:,} edges" for edges in sizes)],
        ([*names, *(cells.get(edges, "") for edges in sizes)] for names, cells in rows.items()),
    )


def _threads(records: list[Record]) -> str:
    gains = [each["gain_ratio"] for each in records if each["threads"] == 2 and each["gain_ratio"]]
    if not gains:
        return "A second thread was not timed."
    return (
        f"A second thread makes a kernel {min(gains):.1f} to {max(gains):.1f} times as fast on the "
        f"main graphs, and {median(gains):.1f} at the median."
    )


# The name of a block on the page, the section that it is made from, and how.
_BLOCKS = {
    "main graphs": ("peers", _main_graphs),
    "targets": ("peers", _targets),
    "molecule": ("molecule", _molecule),
    "startup": ("startup", _startup),
    "growth": ("growth", _growth),
    "threads": ("threads", _threads),
}


def blocks(results: Results) -> dict[str, str]:
    """The text of each block whose section the run has."""
    found = {"machine": "{Machine}, on {Threads} threads. {Versions}.".format_map(results.machine)}
    for name, (section, render) in _BLOCKS.items():
        if records := results.sections.get(section):
            found[name] = render(records)
    return found
