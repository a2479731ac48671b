"""Choosing a table's label columns, and telling classes from numbers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gnnx.data.dataset import Dataset
from gnnx.data.own import roles
from gnnx.data.own.table import Table
from gnnx_kernels.readers.names import words

# Of two classes, one called like this is class 0, so that the other is the one that is ranked.
_NEGATIVE = ("no", "n", "false", "f", "inactive", "negative", "neg", "non", "not", "absent", "-")
_FEW_CLASSES = 20
_ROWS_A_CLASS = 5
_LISTED_NAMES = 12
_KINDS = {"acc": "classes", "rocauc": "yes or no", "ap": "yes or no", "rmse": "numbers"}


@dataclass(frozen=True)
class _Column:
    """`values` are numbers, or else indices into the words of `classes`."""

    name: str
    values: np.ndarray
    classes: tuple[str, ...] = ()
    is_integer: bool = False

    @cached_property
    def distinct(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])

    @property
    def is_binary(self) -> bool:
        distinct = self.distinct
        return not (distinct % 1).any() and (len(distinct) == 2 or set(distinct) <= {0, 1})

    def as_classes(self) -> "_Column":
        if self.classes:
            return self
        distinct = np.array([0, 1]) if set(self.distinct) <= {0, 1} else self.distinct
        values = np.where(np.isnan(self.values), np.nan, np.searchsorted(distinct, self.values))
        return replace(self, values=values, classes=tuple(f"{v:.15g}" for v in distinct))


def named_labels(table: Table, lowest_rank: int = 1) -> list[str]:
    """The columns that are called labels or, if there are none, called y, target or class."""
    ranks = {name: roles.label_rank(name) for name in table.columns}
    usable = [name for name in ranks if ranks[name] >= lowest_rank and _may_be_label(table, name)]
    if not all(roles.is_coordinate(table, name) for name in usable):
        usable = [name for name in usable if not roles.is_coordinate(table, name)]
    best = max((ranks[name] for name in usable), default=0)
    return [name for name in usable if ranks[name] == best]


def likely_labels(table: Table) -> list[str]:
    """In a table with no features, every column that varies and is no id and no split."""
    return named_labels(table, lowest_rank=2) or [
        name
        for name in table.columns
        if _may_be_label(table, name)
        and not roles.is_numeric_id(table, name)
        and _varies(table, name)
    ]


def with_labels(
    dataset: Dataset, table: Table, names: list[str], metric: str | None, unused: np.ndarray | None
) -> Dataset:
    """Give `dataset` these columns as labels. `unused` marks rows that a given split leaves out."""
    columns = [column for name in names for column in _columns(table, name, metric, unused)]
    listing = listed(names)
    metric = metric or _metric_for(columns, table)
    if metric != "rmse":
        columns = [column.as_classes() for column in columns]
    for column in columns:
        if not len(column.distinct) and len(columns) == 1:
            raise ValueError(f"{column.name!r} in {table.origin} has no label: fill it in.")
        if metric in ("rocauc", "ap") and len(column.classes) != 2:
            raise ValueError(
                f"{column.name!r} in {table.origin} has {len(column.classes)} values, but {metric} "
                "needs two: set metric to acc for classes, or to rmse for numbers."
            )
    classes = columns[0].classes if len(columns) == 1 else ()
    kind = f"{len(classes)} classes" if metric == "acc" else _KINDS[metric]
    values = np.stack([column.values for column in columns], axis=1).astype(np.float32)
    missing = np.count_nonzero(np.isnan(values))
    kind += f", with {missing:,} of {values.size:,} missing" if missing else ""
    note = f"The labels are {listing}, read as {kind}. Set labels= or metric= to change that."
    targets = [{"name": column.name, "classes": list(column.classes)} for column in columns]
    return replace(
        dataset,
        metric=metric,
        labels=values,
        classes=classes,
        notes=(*dataset.notes, note),
        schema=dataset.schema | {"labels": targets},
    )


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _LISTED_NAMES} more" if len(names) > _LISTED_NAMES else ""
    return ", ".join(map(repr, names[:_LISTED_NAMES])) + more


def _may_be_label(table: Table, name: str) -> bool:
    return not roles.is_id(table, name) and not roles.is_for_split(table, name)


def _varies(table: Table, name: str) -> bool:
    column = table.columns[name]
    if column.dtype == object:
        return sum(map(bool, table.words(name).distinct)) > 1
    known = column[column == column]  # NaN is not
    return column.ndim > 1 or bool((known != known[:1]).any())


def _columns(
    table: Table, name: str, metric: str | None, unused: np.ndarray | None
) -> list[_Column]:
    is_text = table.columns[name].dtype == object
    if metric != "rmse" and table.has_words(name):
        return [_of_words(table, name)]
    try:
        values = table.numbers(name)
    except ValueError:
        if metric == "acc" and is_text:  # classes such as 1A and 1B
            return [_of_words(table, name)]
        raise
    is_integer, values = values.dtype.kind in "iub", values.astype(np.float64)
    if unused is not None and metric != "rmse" and _marks_unlabelled(values, unused):
        values[values < 0] = np.nan
    if values.shape[1] == 1:
        return [_Column(name, values[:, 0], is_integer=is_integer)]
    return [_Column(f"{name}_{index}", column) for index, column in enumerate(values.T)]


def _marks_unlabelled(values: np.ndarray, unused: np.ndarray) -> bool:
    """DGL and PyG give one negative class to the nodes that have no label and are in no mask."""
    is_one = len(np.unique(values[values < 0])) == 1
    return is_one and not (values[~unused] < 0).any() and not (values % 1 > 0).any()


def _of_words(table: Table, name: str) -> _Column:
    text = table.words(name)
    classes = sorted(filter(None, text.distinct), key=lambda word: (word.casefold(), word))
    if len(classes) == 2 and [*words(classes[1]), classes[1]][0] in _NEGATIVE:
        classes.reverse()
    place = {word: float(index) for index, word in enumerate(classes)}
    return _Column(name, text.mapped(lambda word: place.get(word, np.nan)), tuple(classes))


def _metric_for(columns: list[_Column], table: Table) -> str:
    binary = [column.name for column in columns if column.is_binary]
    if len(binary) == len(columns):
        return "rocauc"
    for column in columns:
        _refuse_unknown_mark(column, table)
    if len(columns) > 1:
        if binary or any(column.classes for column in columns):
            raise ValueError(
                f"{table.origin} has labels of several kinds ({listed([c.name for c in columns])}):"
                f" choose those of one kind, as in --set labels={columns[0].name}."
            )
        return "rmse"
    (column,) = columns
    distinct, count = column.distinct, np.count_nonzero(~np.isnan(column.values))
    if column.classes:
        return "acc"
    if (distinct % 1).any():
        return "rmse"
    is_called_so = roles.label_rank(column.name) == 2 or "class" in words(column.name)
    is_few = len(distinct) <= _FEW_CLASSES
    if column.is_integer or is_called_so:
        return "acc" if is_few or len(distinct) * _ROWS_A_CLASS <= count else "rmse"
    return "acc" if _counts_up(distinct) and is_few else "rmse"


def _counts_up(distinct: np.ndarray) -> bool:
    return len(distinct) > 1 and distinct[0] in (0, 1) and bool((np.diff(distinct) == 1).all())


def _refuse_unknown_mark(column: _Column, table: Table) -> None:
    """A lone -1 or -999 beside classes may be a class, a number or no label at all."""
    distinct = column.distinct
    if _counts_up(distinct[1:]) and distinct[0] < 0:
        raise ValueError(
            f"{column.name!r} in {table.origin} has {distinct[0]:g} beside {distinct[1]:g} to "
            f"{distinct[-1]:g}, which may mean unknown: leave unknown labels empty, or set metric "
            "to acc or rmse to keep it."
        )
