"""`gnnx precompute`."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gnnx.cli.start import importing


def precompute(
    source: Annotated[
        str, Argument(metavar="GRAPH_FILE_OR_DATASET", help="A file, a folder or a known name.")
    ],
    kernel: Annotated[str, Option(help="anchors, walks, returns, cycles or coefficients.")],
    out: Annotated[Path, Option(metavar="FILE.npz", help="Where to write the arrays.")],
    length: Annotated[
        int | None,
        Option(help="Longest walk or cycle. Default: walks 6, returns 16, cycles 6 (5 with hubs)."),
    ] = None,
    seed: Annotated[int | None, Option(help="anchors: seed of the draw. Default: 0.")] = None,
    copies: Annotated[
        int | None, Option(help="anchors: multiplies the number of sets. Default: 1.")
    ] = None,
    max_hops: Annotated[
        int | None, Option(help="anchors: count farther anchors as out of reach.")
    ] = None,
    self_loops: Annotated[
        bool, Option("--self-loops", help="returns: let the walk stay in place.")
    ] = False,
    lam: Annotated[
        float | None, Option(help="coefficients: GraphSNN's lambda. Default: 1.")
    ] = None,
    normalize: Annotated[
        bool | None, Option(help="coefficients: make them sum to 1 at each node. Default: yes.")
    ] = None,
    directed: Annotated[
        bool, Option("--directed", help="anchors, walks, returns: follow the edges' direction.")
    ] = False,
    rows: Annotated[
        bool,
        Option("--rows", help="Write nearest_row, src_row and dst_row in place of the file's ids."),
    ] = False,
    device: Annotated[
        str, Option(help="cpu, cuda or cuda:N. cycles runs on the CPU only.")
    ] = "cpu",
    threads: Annotated[
        int | None, Option(help="Default: OMP_NUM_THREADS, or else every core.")
    ] = None,
    header: Annotated[
        bool | None, Option(help="Edge lists: whether the first row names the columns.")
    ] = None,
    columns: Annotated[
        str | None,
        Option(metavar="SOURCE,TARGET", help="Edge lists: two names, or positions from 0."),
    ] = None,
    separator: Annotated[
        str | None, Option(help="Edge lists: one character, 'tab' or 'space'.")
    ] = None,
    comments: Annotated[
        str | None, Option(help="Edge lists: the characters that start a comment; '' for none.")
    ] = None,
    skip_lines: Annotated[
        int | None, Option(help="Edge lists: ignore this many lines at the top.")
    ] = None,
    text_ids: Annotated[
        bool, Option("--text-ids", help="Edge lists: keep ids as written, even numbers.")
    ] = False,
    bipartite: Annotated[
        bool | None, Option(help="Whether sources and targets are two separate sets of nodes.")
    ] = None,
    encoding: Annotated[str | None, Option(help="Of a text file. Default: utf-8.")] = None,
) -> None:
    """Save one kernel's result on a graph as .npz."""
    with importing(runs_torch=False):
        from gnnx.precompute import precompute as run

    file_options = {
        "header": header,
        "columns": None if columns is None else [_column(name) for name in columns.split(",")],
        "separator": separator,
        "comments": comments,
        "skip_lines": skip_lines,
        "text_ids": text_ids or None,
        "bipartite": bipartite,
        "encoding": encoding,
    }
    try:
        shapes = run(
            source,
            kernel,
            out,
            length=length,
            seed=seed,
            copies=copies,
            max_hops=max_hops,
            self_loops=self_loops or None,
            lam=lam,
            normalize=normalize,
            directed=directed or None,
            rows=rows,
            device=device,
            threads=threads,
            file_options={key: value for key, value in file_options.items() if value is not None},
            progress=True,
        )
    except ValueError as error:
        message = str(error).replace("device='cpu'", "--device cpu")
        raise ValueError(re.sub(r"`(\w+)=([^`]*)`", _as_flag, message)) from None
    listing = ", ".join(f"{name} ({' x '.join(map(str, shape))})" for name, shape in shapes.items())
    print(f"Wrote {out}: {listing}")


def _column(name: str) -> int | str:
    return int(name) if name.strip().isdecimal() else name


def _as_flag(keyword: re.Match[str]) -> str:
    """Spell a Python keyword in an error message, such as `header=False`, as its flag."""
    name, value = keyword[1].replace("_", "-"), keyword[2]
    if value.startswith("("):
        value = value.strip("()").replace(" ", "")
    return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}".strip())
