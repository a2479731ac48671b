"""Finding the columns that are the labels again, under another name or in another form."""

from enum import Enum, auto

import numpy as np

from gnnx.data.own.table import Table

# Nearly every column is cleared by a sample of this many rows.
_SAMPLE_ROWS = 512
_MAX_CATEGORIES = 256
_MAX_CLASSES = 20
# What holds in fewer rows than this may be chance.
_ENOUGH = 5


class Leak(Enum):
    COPY = auto()
    """The column follows from a label, as its code, its bands or the same in other units do."""
    POSSIBLE = auto()
    """A label follows from the column, which may as well be the very thing to be learned."""


def leak_of(table: Table, name: str, labels: np.ndarray, owners: np.ndarray) -> Leak | None:
    """How a column alone is tied to some label, in every row that has both.

    `owners` has the row of `labels` that each row of the table belongs to, or -1. A vector that
    has the label among other numbers is refused, as it can be neither used nor left out.
    """
    if table.has_words(name):
        codes, distinct = table.words(name)
        values = np.where(np.array(distinct) == "", np.nan, np.arange(len(distinct)))[codes, None]
    else:
        values = table.numbers(name)
    is_usable = (owners >= 0) & ~np.isnan(values[:, 0])
    copies, found = np.zeros(values.shape[1], bool), None
    for label in labels.T:
        is_known = ~np.isnan(label)
        rows = np.flatnonzero(is_usable & is_known[owners])
        sample = rows[:: len(rows) // _SAMPLE_ROWS + 1]
        own, answers = values[sample].astype(np.float32), label[owners[sample]]
        if not len(rows) or not _may_tell(own, answers):
            continue
        own, answers = values[rows].astype(np.float32), label[owners[rows]]
        if (found := _tells(own, answers, int(is_known.sum())) or found) is Leak.COPY:
            return found
        if _others(answers) >= _ENOUGH:
            copies |= (own == answers[:, None]).all(axis=0)
    if copies.any() and not copies.all():
        raise ValueError(
            f"Number {copies.argmax()} (from 0) of {name!r} in {table.origin} is the label again: "
            f"remove it, or set features={name} to use it all the same."
        )
    return Leak.COPY if copies.any() else found


def _may_tell(values: np.ndarray, label: np.ndarray) -> bool:
    """What must hold in any sample of the rows, if `_tells` or a copy holds in all."""
    if values.shape[1] > 1:
        return _follows(values, label) or bool((values == label[:, None]).all(axis=0).any())
    column = values[:, 0]
    if len(np.unique(column)) <= _MAX_CATEGORIES and _follows(label, column):
        return True
    return _in_step(column, label) or _in_ranges(column, label)


def _tells(values: np.ndarray, label: np.ndarray, count: int) -> Leak | None:
    """`count` is the number of labels, which is below that of rows if graphs have the labels."""
    classes = len(np.unique(label))
    if classes < 2:
        return None
    if np.array_equal(values, label[:, None]):
        return Leak.COPY
    if 2 * classes <= count and _follows(values, label):  # one value for each class
        first = np.unique(label, return_index=True)[1]
        if len(np.unique(values[first], axis=0)) == classes:
            return Leak.COPY
    if values.shape[1] > 1 or min(_others(values), _others(label)) < _ENOUGH:
        return None
    column = values[:, 0]
    if classes > _MAX_CLASSES and _in_step(column, label):  # a number in other units, or its bands
        return Leak.COPY
    is_score = _ENOUGH * classes <= count and _in_ranges(column, label)
    is_subclass = _ENOUGH * len(np.unique(column)) <= count
    return Leak.POSSIBLE if (is_score or is_subclass) and _follows(label, column) else None


def _follows(values: np.ndarray, key: np.ndarray) -> bool:
    """Whether rows that have the same key have the same values."""
    _, first, codes = np.unique(key, return_index=True, return_inverse=True)
    return np.array_equal(values, values[first[codes]], equal_nan=True)


def _in_step(column: np.ndarray, label: np.ndarray) -> bool:
    """Whether the label never falls, or never rises, as the column rises."""
    return any((np.diff(own[np.lexsort((own, column))]) >= 0).all() for own in (label, -label))


def _in_ranges(column: np.ndarray, label: np.ndarray) -> bool:
    """Whether there are a few classes, and each has one range of the column to itself."""
    changes = int(np.count_nonzero(np.diff(label[np.argsort(column)])))
    return changes < _MAX_CLASSES and changes == len(np.unique(label)) - 1


def _others(values: np.ndarray) -> int:
    """How many rows do not have the commonest value."""
    return len(values) - int(np.unique(values, return_counts=True)[1].max())
