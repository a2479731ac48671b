"""Users' own data: tables of SMILES, folders of node and edge tables, and graphs in Python.

Each becomes `Table` objects of named columns, from which one set of rules takes the labels, the
split and the features. The readers are imported only when needed, as pandas is slow to import.
"""

import codecs
import lzma
import re
import zlib
from pathlib import Path
from typing import Any

from gnnx.data.source import Source
from gnnx_kernels.readers.text import open_bytes

_SHEET = re.compile(r".+\.(csv|tsv|txt|tab|smi)(\.(gz|xz|bz2))?", re.IGNORECASE)
_SYMBOLS = re.compile(rb"(\[\d*[A-Za-z][^\]]*\]|Br|Cl|[-BCNOPSFIbcnops=#$:/\\.()%*\d])+")
# With two carbons, so that a number or a short word is none.
_SMILES = re.compile(rb"(?=.*[Cc].*[Cc])" + _SYMBOLS.pattern)
_TOP_BYTES = 1 << 14
_TITLE_ROWS = 10


def is_sheet(path: Path) -> bool:
    return path.is_file() and _SHEET.fullmatch(path.name) is not None


def sheets_in(folder: Path, stem: str = "") -> list[str]:
    """The names of a folder's tables: all, or those such as ``nodes.csv`` for the stem "nodes"."""
    names = sorted(path.name for path in folder.iterdir() if is_sheet(path))
    return [name for name in names if not stem or name.lower().startswith(f"{stem}.")]


def is_smiles_table(path: Path) -> bool:
    """Whether a file is a table of molecules, which is to say no edge list.

    It is if a third of its first rows have a SMILES. Under a smiles header, fewer or none will do.
    """
    lines = _top_lines(path)
    rows = [re.split(rb'[\s,;|"]+', line) for line in lines]
    has_header = any(b"smiles" in line.lower() for line in lines[:_TITLE_ROWS])
    share = sum(any(map(_SMILES.fullmatch, row)) for row in rows) / max(len(rows), 1)
    return share > 1 / 3 or (has_header and (share > 0 or b"smiles" in lines[0].lower()))


def is_bare_smiles(path: Path) -> bool:
    """Whether each line starts with a SMILES, the first too, as in a ``.smi`` file."""
    words = [line.split()[0] for line in _top_lines(path)]
    is_most = 3 * sum(map(bool, map(_SMILES.fullmatch, words))) > len(words)
    return is_most and _SYMBOLS.fullmatch(words[0]) is not None


def at_path(path: Path) -> Source | None:
    """One table of a folder stands for the folder, since alone it would pass for an edge list."""
    if is_smiles_table(path):
        from gnnx.data.own.smiles import SmilesTable

        return SmilesTable(path)
    is_part = path.name.lower().startswith(("nodes.", "edges.", "graphs.")) and is_sheet(path)
    is_part = path.name == "meta.yaml" or (is_part and bool(sheets_in(path.parent, "nodes")))
    folder = path.parent if is_part else path
    if folder.is_dir() and (
        (folder / "meta.yaml").is_file() or sheets_in(folder, "edges") or sheets_in(folder, "nodes")
    ):
        from gnnx.data.own.folder import TableFolder

        return TableFolder(folder, path.name if is_part else "")
    return None


def in_python(content: Any) -> Source:
    from gnnx.data.own.objects import Objects

    return Objects(content)


def _top_lines(path: Path) -> list[bytes]:
    """The first lines of a table that are not empty and no comments."""
    if not is_sheet(path):
        return []
    try:
        with open_bytes(path) as file:
            top = file.read(_TOP_BYTES).removeprefix(codecs.BOM_UTF8)
    except (OSError, EOFError, zlib.error, lzma.LZMAError):
        return []  # the reader that opens it says what is wrong
    return [line for line in top.splitlines() if line.strip().strip(b",;|") and line[:1] != b"#"]
