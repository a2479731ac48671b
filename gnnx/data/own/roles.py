"""What a column is for, by its name and its cells: an id, a part of the split, or a label."""

import numpy as np

from gnnx.data.own.table import Table
from gnnx.data.split_files import PART_NAMES
from gnnx_kernels.readers.names import words

# A name that ends in one of these says which row it is, or is a remark on it.
_ID_ENDINGS = {
    *("id", "ids", "uid", "uuid", "cid", "sid", "idx", "name", "names", "title", "url", "doi"),
    *("smiles", "inchi", "inchikey", "cas", "casrn", "molregno", "date", "reference"),
    *("comment", "comments", "note", "notes", "remark", "remarks", "description"),
}
# These do so only alone: an octane number and a refractive index are measurements.
_ID_NAMES = {"index", "no", "nr", "num", "number", "row", "key", "entry", "compound", "molecule"}
# These end the name of an id if the column has whole numbers that almost all differ.
_NUMBER_ENDINGS = {"no", "nr", "num", "number", "key", "code"}
_MASK_WORDS = {"mask", "masks", "is", "in", "set", "split"}
_FOLD_WORDS = {"fold", "folds", "kfold", "k", "cv", "id"}
_LABEL_WORDS = {"label", "labels"}
_WEAK_LABEL_WORDS = {"y", "target", "targets", "class", "classes"}
# In fewer rows, cells that all differ do not show that they are ids.
_ROWS_TO_JUDGE = 10


def is_id(table: Table, name: str) -> bool:
    """Whether a column is named as ids are, counts the rows, or has a new word in most rows."""
    parts = words(name)
    if not parts or parts[0] == "unnamed" or parts[-1] in _ID_ENDINGS or name.lower() in _ID_NAMES:
        return True
    if table.has_words(name):
        text = table.words(name)
        filled = int(text.mapped(bool).sum())
        return filled >= _ROWS_TO_JUDGE and 2 * sum(map(bool, text.distinct)) > filled
    if parts[-1] in _NUMBER_ENDINGS and is_numeric_id(table, name):
        return True
    column = table.columns[name]
    if column.dtype.kind not in "iuf" or column.ndim > 1 or len(column) < _ROWS_TO_JUDGE:
        return False
    if label_rank(name) or (column[:_ROWS_TO_JUDGE] % 1).any():
        return False
    if np.ptp(column) == len(column) - 1 and (np.diff(np.sort(column)) == 1).all():
        return True
    # Row numbers from which some rows were dropped. In a file sorted by class, they tell it.
    in_order = column[np.argsort(table.rows, kind="stable")]
    is_rising = (in_order[1:] > in_order[:-1]).all() and not (column % 1).any()
    return table.is_file and bool(is_rising)


def is_numeric_id(table: Table, name: str) -> bool:
    """Whether a column has whole numbers that almost all differ, as catalogue numbers do."""
    if table.has_words(name) or label_rank(name):
        return False
    try:
        values = table.numbers(name)
    except ValueError:  # which is reported only if the column is used
        return False
    values = values[~np.isnan(values)] if values.shape[1] == 1 else values[:0]
    if len(values) < _ROWS_TO_JUDGE or (values % 1).any():
        return False
    return bool(np.count_nonzero(np.diff(np.sort(values))) + 1 >= 0.9 * len(values))


def is_coordinate(table: Table, name: str) -> bool:
    """Whether this is the y of a file that also has a number called x."""
    if not table.is_file or name.lower() != "y" or (x := table.find("x")) is None:
        return False
    return not table.has_words(name) and not table.has_words(x) and table.numbers(x).shape[1] == 1


def label_rank(name: str) -> int:
    """2 for a name such as ``label`` or ``graph_labels``, 1 for ``y`` or ``class``, else 0."""
    parts = [word for word in words(name) if not word.isdecimal()]
    if _LABEL_WORDS.intersection(parts):
        return 2
    return int(
        bool(parts) and parts[-1] in _WEAK_LABEL_WORDS and (parts[-1] != "y" or len(parts) == 1)
    )


def mask_part(name: str) -> str | None:
    """The part that a column such as ``train_mask``, ``is_test`` or ``val`` marks."""
    rest = [word for word in words(name) if word not in _MASK_WORDS and not word.isdecimal()]
    return PART_NAMES.get(rest[0]) if len(rest) == 1 else None


def is_fold(name: str) -> bool:
    parts = set(words(name))
    return parts <= _FOLD_WORDS and any("fold" in word for word in parts)


def names_parts(table: Table, name: str) -> bool:
    """Whether a column is called a split, or most of its cells are train, valid or test."""
    parts = words(name)
    if parts[-1:] == ["split"] or (parts[:1] == ["split"] and len(parts) == 2):
        return not mask_part(name)
    if name.lower() in ("splits", "partition", "subset", "set"):
        return True
    if not table.has_words(name):
        return False
    text = table.words(name)
    if not any(PART_NAMES.get(word.lower()) == "train" for word in text.distinct):
        return False
    return (
        text.mapped(lambda word: word.lower() in PART_NAMES).sum() > 0.8 * text.mapped(bool).sum()
    )


def is_for_split(table: Table, name: str) -> bool:
    return bool(
        "mask" in words(name) or mask_part(name) or is_fold(name) or names_parts(table, name)
    )
