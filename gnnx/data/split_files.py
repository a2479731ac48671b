"""Splits that a file lists, and the check that every given split passes."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnx.data.dataset import PARTS, Dataset, Split
from gnnx.data.tables import damaged

# How every note on the origin of a split starts, so that a new split can drop it.
SPLIT_NOTE = "The split is"
PART_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation", "validate", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def with_split_file(dataset: Dataset, path: Path, ids: np.ndarray | None = None) -> Dataset:
    """Return `dataset` with the split, or the folds, of a JSON file in place of its own.

    `ids` has the node or graph of each row that the file counts, or -1, if they are not the same.
    """
    if dataset.labels is None:
        raise ValueError(f"{dataset.name} has no labels for {path} to split: leave the file out.")
    ids = np.arange(len(dataset.labels)) if ids is None else ids
    folds = tuple(
        {part: np.sort(ids[rows][ids[rows] >= 0]) for part, rows in split.items()}
        for split in read_splits(path, len(ids))
    )
    notes = [note for note in dataset.notes if not note.startswith(SPLIT_NOTE)]
    return replace(
        dataset,
        split=folds[0],
        folds=folds if len(folds) > 1 else (),
        notes=(*notes, f"{SPLIT_NOTE} that of {path.name}."),
    )


def read_splits(path: Path, count: int) -> tuple[Split, ...]:
    """Read ``{"train": [ids], "valid": [ids], "test": [ids]}``, or a list of such folds.

    The layout of Errica et al., with two of the parts under ``model_selection``, is read too.
    """
    if not path.is_file():
        raise FileNotFoundError(f"There is no split file {path}: check its name and folder.")
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path, f"is not JSON ({error})") from None
    entries = content if isinstance(content, list) and content else [content]
    return tuple(checked_split(_parts(entry, path), count, path) for entry in entries)


def checked_split(split: Split, count: int, source: object) -> Split:
    """Return `split` sorted, if its parts are not empty, lie below `count` and share nothing."""
    part_of = np.full(count, -1)
    for index, part in enumerate(PARTS):
        ids = split[part]
        if not len(ids):
            raise ValueError(f"The {part} part of {source} is empty: put some rows in it.")
        if len(outside := ids[(ids < 0) | (ids >= count)]):
            raise ValueError(
                f"The {part} part of {source} has the id {outside[0]}: use 0 to {count - 1}."
            )
        if len(shared := ids[part_of[ids] >= 0]):
            raise ValueError(
                f"Row {shared[0]} (from 0) is in both the {PARTS[part_of[shared[0]]]} and the "
                f"{part} part of {source}: keep it in one."
            )
        part_of[ids] = index
    return {part: np.flatnonzero(part_of == index) for index, part in enumerate(PARTS)}


def _parts(entry: Any, path: Path) -> Split:
    lists = dict(entry) if isinstance(entry, dict) else {}
    inner = lists.get("model_selection")
    if isinstance(inner, list) and len(inner) == 1 and isinstance(inner[0], dict):
        lists |= inner[0]
    lists = {PART_NAMES.get(key.strip().lower()): ids for key, ids in lists.items()}
    for part in PARTS:
        ids = lists.get(part)
        if not isinstance(ids, list) or not all(type(i) is int and abs(i) < 2**62 for i in ids):
            raise damaged(path, f'has no "{part}" list of whole numbers')
    return {part: np.array(lists[part], np.int64) for part in PARTS}
