"""The split that a table's own columns give."""

from dataclasses import replace

import numpy as np

from gnnx.data.dataset import PARTS, Dataset, Pairs, Split
from gnnx.data.links import edge_pairs, keep_edges
from gnnx.data.own import roles
from gnnx.data.own.table import Table
from gnnx.data.pair_space import non_edges
from gnnx.data.split_files import PART_NAMES, SPLIT_NOTE, checked_split
from gnnx.data.splits import SHARES, graphs_of, random_split

UNUSED, TRAIN, VALID, TEST = -1, 0, 1, 2
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "x"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", ""), 0),
}
_MAX_FOLDS = 100


def given_parts(table: Table) -> np.ndarray | None:
    """The part of each row in each fold, shape (rows, folds), if any column gives it."""
    masks = [name for name in table.columns if roles.mask_part(name)]
    others = [name for name in table.columns if name not in masks]
    found = [name for name in others if roles.names_parts(table, name)]
    folds = [name for name in others if roles.is_fold(name) and name not in found]
    ways = [_from_names(table, name) for name in found]
    ways += [_from_masks(table, masks)] if masks else []
    ways = ways or [_from_folds(table, name) for name in folds]
    if any(not np.array_equal(ways[0], way) for way in ways[1:]):
        listing = ", ".join(map(repr, found + masks or folds))
        raise ValueError(f"{table.origin} has several splits ({listing}): keep only one.")
    return ways[0] if ways else None


def with_parts(dataset: Dataset, parts: np.ndarray, origin: str) -> Dataset:
    """Split the rows that have a label as `parts` says."""
    assert dataset.labels is not None
    known = np.flatnonzero(~np.isnan(dataset.labels).all(axis=1))
    is_classes = dataset.labels.shape[1] == 1 and dataset.metric != "rmse"
    classes = dataset.labels[known, 0] if is_classes else np.zeros(len(known))
    splits, notes = zip(*(_completed(own, classes, origin) for own in parts[known].T), strict=True)
    folds = tuple({part: known[ids] for part, ids in split.items()} for split in splits)
    return replace(
        dataset,
        split=folds[0],
        folds=folds if len(folds) > 1 else (),
        notes=(*dataset.notes, notes[0]),
    )


def with_held_out_edges(dataset: Dataset, parts: np.ndarray, origin: str) -> Dataset:
    """Take the edges that `parts` holds out from the graph, and draw a non-edge for each."""
    if parts.shape[1] > 1:
        raise ValueError(f"{origin} has {parts.shape[1]} folds, but a link task takes one split.")
    split, note = _completed(parts[:, 0], np.zeros(len(parts)), origin)
    edges, others = edge_pairs(dataset), non_edges(dataset)
    held = np.sort(np.concatenate([split["valid"], split["test"]]))  # graph after graph
    counts = np.bincount(graphs_of(dataset, edges[held, 0]), minlength=dataset.num_graphs)
    if (counts > others.sizes).any():
        raise ValueError(
            f"{origin} holds out more edges of a graph than it has pairs that are no edge, so "
            "they cannot be scored: hold out fewer."
        )
    rng = np.random.default_rng(0)
    negative = others.draw_distinct(counts, rng)
    graphs = graphs_of(dataset, negative[:, 0])
    negative = negative[np.lexsort((rng.random(len(held)), graphs))]
    keep = np.ones(len(edges), bool)
    keep[held] = False
    held_out = {
        part: Pairs(edges[split[part]], negative[np.isin(held, split[part])]) for part in PARTS[1:]
    }
    return replace(keep_edges(dataset, keep), held_out=held_out, notes=(*dataset.notes, note))


def _completed(parts: np.ndarray, classes: np.ndarray, origin: str) -> tuple[Split, str]:
    """The split and its note. A part that no row is in takes unmarked rows, or training ones."""
    parts, note = parts.copy(), f"{SPLIT_NOTE} that of {origin}"
    rest = np.flatnonzero(parts == UNUSED)
    if len(rest) < len(parts) and TRAIN not in parts:
        parts[rest] = TRAIN
        note += ", with its unmarked rows for train"
    elif len(rest) > 1 and TRAIN in parts and TEST not in parts:
        takers = [TEST] if VALID in parts else [VALID, TEST]
        order = np.lexsort((np.random.default_rng(0).random(len(rest)), classes[rest]))
        parts[rest[order]] = np.resize(takers, len(rest))
        note += f", with its unmarked rows for {_named(takers)}"
    train = np.flatnonzero(parts == TRAIN)
    if len(train) and (lacking := [part for part in (VALID, TEST) if part not in parts]):
        tenths = random_split(len(train), SHARES, 0, classes[train])
        for part in lacking:
            parts[train[tenths[PARTS[part]]]] = part
        note += f", with a tenth of its training rows set aside for {_named(lacking)}"
    split = {name: np.flatnonzero(parts == part) for part, name in enumerate(PARTS)}
    return checked_split(split, len(parts), origin), f"{note}."


def _named(parts: list[int]) -> str:
    return " and ".join(PARTS[part] for part in parts)


def _from_names(table: Table, name: str) -> np.ndarray:
    codes = {word: PARTS.index(part) for word, part in PART_NAMES.items()} | {"": UNUSED}
    parts = _looked_up(
        table, name, codes, "is not train, valid or test: correct it or leave it empty"
    )
    return parts[:, None]


def _from_masks(table: Table, names: list[str]) -> np.ndarray:
    """Masks with several columns, or several masks of one part, are folds."""
    masks: dict[int, list[np.ndarray]] = {}
    for name in names:
        column = table.columns[name]
        if column.dtype == object:
            column = _looked_up(table, name, _TRUTH, "is neither true nor false: correct it")
        column = np.nan_to_num(column.reshape(len(table), -1))
        if (other := (column != 0) & (column != 1)).any():
            table.refuse(name, other, "is neither true nor false: correct it")
        masks.setdefault(PARTS.index(str(roles.mask_part(name))), []).append(column == 1)
    stacked = {part: np.hstack(columns) for part, columns in masks.items()}
    widths = {mask.shape[1] for mask in stacked.values()}
    if len(widths - {1}) > 1:
        raise ValueError(f"The masks of {table.origin} differ in their number of folds: even them.")
    parts = np.full((len(table), max(widths)), UNUSED)
    for part, mask in stacked.items():
        if (twice := mask & (parts != UNUSED)).any():
            row, fold = np.argwhere(twice)[0]
            raise ValueError(
                f"{table.where(row)}: it is in both the {PARTS[parts[row, fold]]} and the "
                f"{PARTS[part]} part; keep it in one."
            )
        parts = np.where(mask, part, parts)
    return parts


def _from_folds(table: Table, name: str) -> np.ndarray:
    """Each fold in turn is the test part."""
    text = table.words(name)
    folds = sorted(filter(None, text.distinct))
    if not 2 <= len(folds) <= _MAX_FOLDS:
        raise ValueError(
            f"{name!r} in {table.origin} names {len(folds)} folds: use 2 to {_MAX_FOLDS}, or "
            "rename the column if it is not a split."
        )
    own = text.mapped(lambda word: folds.index(word) if word else -1)[:, None]
    return np.where(own == np.arange(len(folds)), TEST, np.where(own < 0, UNUSED, TRAIN))


def _looked_up(table: Table, name: str, codes: dict[str, int], problem: str) -> np.ndarray:
    values = table.words(name).mapped(lambda word: codes.get(word.lower(), np.nan))
    if np.isnan(values).any():
        table.refuse(name, np.isnan(values), problem)
    return values.astype(np.int64)
