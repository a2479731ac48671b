"""Users' own data: tables of SMILES, folders of node and edge tables, and graphs in Python.

Each becomes `Table` objects of named columns, from which one set of rules takes the labels, the
split and the features. The readers are imported only when needed, as pandas is slow to import.
"""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gnnx.data.source import Source

_SHEET = re.compile(r".+\.(csv|tsv|txt|tab|smi)(\.(gz|xz|bz2))?", re.IGNORECASE)
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}
_SMILES = re.compile(
    rb"(?=.*[Cc].*[Cc])(\[\d*[A-Za-z][^\]]*\]|Br|Cl|[-BCNOPSFIbcnops=#$:/\\.()%*\d])+"
)
_TOP_BYTES = 1 << 14
_TITLE_ROWS = 10


def is_sheet(path: Path) -> bool:
    return path.is_file() and _SHEET.fullmatch(path.name) is not None


def tables_of(folder: Path, level: str) -> list[str]:
    """The files that are called as the table of a folder's nodes, edges or graphs is."""
    files = (path for path in folder.iterdir() if path.name.lower().startswith(f"{level}s."))
    return sorted(path.name for path in files if is_sheet(path))


def is_smiles_table(path: Path) -> bool:
    """Whether a file is a table of molecules, which is to say no edge list.

    It is if a third of its first rows have a SMILES. Under a smiles header, fewer or none will do.
    """
    if not is_sheet(path):
        return False
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            top = file.read(_TOP_BYTES).replace(b"\0", b"")  # so that UTF-16 reads as ASCII
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        return False  # the reader that opens it says what is wrong
    lines = [line for line in top.splitlines() if line.strip(b" \t,;|") and line[:1] != b"#"]
    rows = [re.split(rb'[\s,;|"]+', line) for line in lines]
    has_header = any(b"smiles" in line.lower() for line in lines[:_TITLE_ROWS])
    share = sum(any(map(_SMILES.fullmatch, row)) for row in rows) / max(len(rows), 1)
    return share > 1 / 3 or (has_header and (share > 0 or b"smiles" in lines[0].lower()))


def at_path(path: Path) -> Source | None:
    """One table of a folder stands for the folder, since alone it would pass for an edge list."""
    if is_smiles_table(path):
        from gnnx.data.own.smiles import SmilesTable

        return SmilesTable(path)
    is_part = path.name.lower().startswith(("nodes.", "edges.", "graphs.")) and is_sheet(path)
    is_part = path.name == "meta.yaml" or (is_part and bool(tables_of(path.parent, "node")))
    folder = path.parent if is_part else path
    if folder.is_dir() and (
        (folder / "meta.yaml").is_file() or tables_of(folder, "edge") or tables_of(folder, "node")
    ):
        from gnnx.data.own.folder import TableFolder

        return TableFolder(folder)
    return None


def in_python(content: Any) -> Source:
    from gnnx.data.own.objects import Objects

    return Objects(content)
