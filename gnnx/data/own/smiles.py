"""A table with a column of SMILES, and columns to predict."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gnnx.data import metrics
from gnnx.data.dataset import Dataset, Edges, Features
from gnnx.data.ogb_package import molecule_categories
from gnnx.data.own import is_bare_smiles, labels, parts, roles
from gnnx.data.own.molecules import distinct_molecules, parse_molecules, scaffold_splits
from gnnx.data.own.sheet import Sheet, read_sheet, read_word_and_rest
from gnnx.data.own.table import spelling
from gnnx.data.source import Listing, NewInput, Options, OwnSource, Schema
from gnnx.data.split_files import SPLIT_NOTE, with_split_file
from gnnx.data.splits import SHARES, resplit
from gnnx.transforms.cache import Arrays

# What MoleculeNet's BACE and the Therapeutics Data Commons call the column, among others.
_OTHER_NAMES = ("smile", "smi", "mol", "molecule", "structure", "drug")
_SCAFFOLD_ATTEMPTS = 20
_LISTED_LINES = 200


def _rate(name: str) -> int:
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
        return Edges.among(parse_molecules(_texts(sheet, column), with_scaffolds=False))

    def read(self, options: Options) -> Dataset:
        if options.features is not None:
            raise ValueError("Molecules have OGB's atom and bond features: leave features out.")
        sheet, column = self._sheet()
        chosen = [*dict.fromkeys(map(sheet.without([column]).require, options.labels or ()))]
        texts, table = _texts(sheet, column), sheet.without([column])
        given = None if options.split_file else parts.given_parts(table)
        arrays = parse_molecules(texts, with_scaffolds=given is None and not options.split_file)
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
        table, smiles = table.take(np.flatnonzero(is_read)), np.array(texts, object)[is_read]
        if not (names := chosen or labels.likely_labels(table)):
            others = f" among {labels.listed([*table.columns])}" if table.columns else ""
            raise ValueError(
                f"{self.path} has no column{others} that looks like labels: add one, or name it "
                "with --set labels=NAME."
            )
        data = labels.with_labels(data, table, names, options.metric, None)
        if options.split_file:
            data = with_split_file(data, options.split_file, _graph_of_row(is_read))
        elif given is not None:
            data = parts.with_parts(data, given[is_read], self.path.name)
        else:
            return _by_scaffold(data, arrays["scaffold"], smiles.tolist())
        train, test = (set(smiles[data.split[part]]) for part in ("train", "test"))
        note = f"{len(train & test):,} test SMILES are trained on too, which flatters the score."
        return replace(data, notes=(*data.notes, note)) if train & test else data

    def new_input(self, schema: Schema) -> NewInput:
        sheet, column = self._sheet()
        arrays = parse_molecules(_texts(sheet, column), with_scaffolds=False)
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
        if is_bare_smiles(self.path):
            sheet = read_word_and_rest(self.path, ["smiles", "name"])
            has_names = any(map(str, sheet.as_written("name")))
            return sheet.without(() if has_names else ["name"]), "smiles"
        sheet = read_sheet(self.path, lambda names: max(map(_rate, names)), "a smiles column")
        best = max(map(_rate, sheet.columns))
        column, *others = (name for name in sheet.columns if _rate(name) == best)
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


def _texts(sheet: Sheet, column: str) -> list[str]:
    return list(map(str, sheet.as_written(column).tolist()))


def _graph_of_row(is_read: np.ndarray) -> np.ndarray:
    return np.where(is_read, np.cumsum(is_read) - 1, -1)


def _names_rows(sheet: Sheet, name: str) -> bool:
    return sheet.has_words(name) or roles.is_id(sheet, name) or roles.is_numeric_id(sheet, name)


def _by_scaffold(data: Dataset, scaffold: np.ndarray, smiles: list[str]) -> Dataset:
    """A table sorted by its labels, or with few scaffolds, may not be scorable by OGB's split."""
    assert data.labels is not None
    for attempt, split in enumerate(scaffold_splits(scaffold, _SCAFFOLD_ATTEMPTS)):
        if all(
            metrics.scorable_tasks(data.metric, data.labels[ids]).any() for ids in split.values()
        ):
            order = ", with scaffolds of one size in random order" if attempt else ""
            note = f"{SPLIT_NOTE} 80/10/10 by Murcko scaffold{order}."
            return replace(data, split=split, notes=(*data.notes, note))
    note = (
        f"{SPLIT_NOTE} 80/10/10 at random, as no split by scaffold could be scored. Molecules like "
        "the test ones are trained on, so expect lower scores on new scaffolds."
    )
    # Only a molecule's first row is dealt. Its repeats follow it, so that none is in two parts.
    molecule = distinct_molecules(smiles)
    known = np.flatnonzero(~np.isnan(data.labels).all(axis=1))
    first = known[np.unique(molecule[known], return_index=True)[1]]
    dealt = np.full_like(data.labels, np.nan)
    dealt[first] = data.labels[first]
    split = {
        part: known[np.isin(molecule[known], molecule[ids])]
        for part, ids in resplit(replace(data, labels=dealt), SHARES, seed=0).split.items()
    }
    return replace(data, split=split, notes=(*data.notes, note))
