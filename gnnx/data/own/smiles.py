"""A table with a column of SMILES, and columns to predict."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gnnx.data import metrics
from gnnx.data.dataset import Dataset, Edges, Features
from gnnx.data.ogb_package import molecule_categories
from gnnx.data.own import labels, parts, roles
from gnnx.data.own.molecules import parse_molecules, scaffold_splits
from gnnx.data.own.sheet import Sheet, read_sheet
from gnnx.data.own.table import spelling
from gnnx.data.source import Listing, NewInput, Options, OwnSource, Schema
from gnnx.data.split_files import with_split_file
from gnnx.data.splits import SHARES, resplit
from gnnx.transforms.cache import Arrays

# What MoleculeNet's BACE and the Therapeutics Data Commons call the column, among others.
_OTHER_NAMES = ("smile", "smi", "mol", "molecule", "structure", "drug")
_SCAFFOLD_ATTEMPTS = 20
_LISTED_LINES = 200


def rate_name(name: str) -> int:
    """How surely a column with this name holds the SMILES, from 0 to 3."""
    plain = spelling(name)
    return 3 if plain == "smiles" else 2 if "smiles" in plain else int(plain in _OTHER_NAMES)


@dataclass(frozen=True)
class SmilesTable(OwnSource):
    """Each row that RDKit can read is a graph."""

    path: Path

    def structure(self) -> Edges:
        """A row that cannot be read is a graph with no nodes, so the rest keep their places."""
        sheet, column = self._sheet()
        arrays = _parse(sheet, column, with_scaffolds=False)
        return Edges(arrays["src"], arrays["dst"], arrays["graph_sizes"])

    def read(self, options: Options) -> Dataset:
        if options.features is not None:
            raise ValueError("Molecules have OGB's atom and bond features: leave features out.")
        sheet, column = self._sheet()
        chosen = [*dict.fromkeys(map(sheet.without([column]).require, options.labels or ()))]
        has_split = any(roles.is_for_split(sheet, name) for name in sheet.columns)
        arrays = _parse(sheet, column, with_scaffolds=not (has_split or options.split_file))
        data, is_read = self._molecules(arrays), arrays["graph_sizes"] > 0
        if not is_read.any():
            raise ValueError(
                f"RDKit can read no row of {self.path}: check that {column!r} holds SMILES."
            )
        if not is_read.all():
            lines = sheet.lines[~is_read]
            more = ", ... (gnnx predict lists them all)" * (len(lines) > _LISTED_LINES)
            note = (
                f"Left out, as RDKit cannot read the SMILES: {len(lines):,} of {len(sheet):,} "
                f"rows, on line{'s' * (len(lines) > 1)} "
                f"{', '.join(map(str, lines[:_LISTED_LINES]))}{more}."
            )
            data = replace(data, notes=(note,))
        table = sheet.without([column]).take(np.flatnonzero(is_read))
        if not (names := chosen or labels.likely_labels(table)):
            others = f" among {labels.listed([*table.columns])}" if table.columns else ""
            raise ValueError(
                f"{self.path} has no column{others} that looks like labels: add one, or name it "
                "with --set labels=NAME."
            )
        data = labels.with_labels(data, table, names, options.metric, None)
        if options.split_file:
            return with_split_file(data, options.split_file, _graph_of_row(is_read))
        if (given := parts.given_parts(table)) is not None:
            return parts.with_parts(data, given, self.path.name)
        return _by_scaffold(data, _parse(sheet, column, with_scaffolds=True)["scaffold"])

    def new_input(self, schema: Schema) -> NewInput:
        sheet, column = self._sheet()
        arrays = _parse(sheet, column, with_scaffolds=False)
        is_read = arrays["graph_sizes"] > 0
        targets = {spelling(target["name"]) for target in schema.get("labels", ())}
        names = [
            name
            for name in sheet.columns
            if name == column or (spelling(name) not in targets and _names_rows(sheet, name))
        ]
        ids = {name: sheet.as_written(name) for name in names}
        errors = {
            row: f"line {line}: RDKit cannot read the SMILES"
            for row, line in zip(
                np.flatnonzero(~is_read).tolist(), sheet.lines[~is_read], strict=True
            )
        }
        graphs = Listing(ids, _graph_of_row(is_read))
        return replace(NewInput.numbered(self._molecules(arrays)), graphs=graphs, errors=errors)

    def _sheet(self) -> tuple[Sheet, str]:
        sheet = read_sheet(self.path, lambda names: max(map(rate_name, names)), "a smiles column")
        best = max(map(rate_name, sheet.columns))
        column, *others = (name for name in sheet.columns if rate_name(name) == best)
        if others:
            raise ValueError(
                f"{self.path} has both {column!r} and {others[0]!r}: call the one to use smiles."
            )
        if not len(sheet):
            raise ValueError(f"{self.path} has no rows below its header: add some.")
        return replace(sheet, expects_lists=False), column

    def _molecules(self, arrays: Arrays) -> Dataset:
        atom_sizes, bond_sizes = molecule_categories()
        return Dataset(
            self.path.name,
            "graph",
            "rocauc",
            arrays["src"],
            arrays["dst"],
            arrays["graph_sizes"][arrays["graph_sizes"] > 0],
            node_features=Features(arrays["atoms"], atom_sizes),
            edge_features=Features(arrays["bonds"], bond_sizes),
        )


def _parse(sheet: Sheet, column: str, with_scaffolds: bool) -> Arrays:
    return parse_molecules(sheet.as_written(column).astype(str).tolist(), with_scaffolds)


def _graph_of_row(is_read: np.ndarray) -> np.ndarray:
    return np.where(is_read, np.cumsum(is_read) - 1, -1)


def _names_rows(sheet: Sheet, name: str) -> bool:
    return sheet.has_words(name) or roles.is_id(sheet, name) or roles.is_numeric_id(sheet, name)


def _by_scaffold(data: Dataset, scaffold: np.ndarray) -> Dataset:
    """A table sorted by its labels, or with few scaffolds, may not be scorable by OGB's split."""
    assert data.labels is not None
    for attempt, split in enumerate(scaffold_splits(scaffold, _SCAFFOLD_ATTEMPTS)):
        if all(
            metrics.scorable_tasks(data.metric, data.labels[ids]).any() for ids in split.values()
        ):
            order = ", with scaffolds of one size in random order" if attempt else ""
            note = f"The split is 80/10/10 by Murcko scaffold{order}."
            return replace(data, split=split, notes=(*data.notes, note))
    note = (
        "The split is 80/10/10 at random, as no split by scaffold could be scored. Molecules like "
        "the test ones are trained on, so expect lower scores on new scaffolds."
    )
    return replace(resplit(data, SHARES, seed=0), notes=(*data.notes, note))
