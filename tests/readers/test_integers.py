import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gnnx_kernels.readers.integers import read_integers

PLAIN = ["0", "7", "-12", " 3 ", str(2**63 - 1), str(1 - 2**63)]
OTHERS = ["", "007", "+7", "-0", "-", "7.0", "1 2", "x", str(2**63), "9" * 20, '"a,\n""b"', 'a"b']


def is_plain(cell):
    return cell.lstrip("-").isdecimal() and str(int(cell)) == cell and abs(int(cell)) < 2**63


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(st.lists(st.sampled_from(PLAIN * 6 + OTHERS), max_size=4), max_size=4),
    columns=st.sampled_from([(0, 1), (2, 0), (1,)]),
    separator=st.sampled_from(",\t"),
)
def test_chosen_columns_are_what_the_csv_module_finds(rows, columns, separator):
    text = "\n".join(map(separator.join, rows))
    cells = [[*row, "", "", ""] for row in csv.reader(io.StringIO(text), delimiter=separator)]
    chosen = [own for row in cells if any(own := [row[column].strip() for column in columns])]
    table = read_integers(text.encode(), separator, columns=columns)
    if all(is_plain(cell) for row in chosen for cell in row):
        assert table.tolist() == [[int(cell) for cell in row] for row in chosen]
    else:
        assert table is None


@pytest.mark.parametrize(
    ("text", "separator", "rows"),
    [
        (b"1, 2,3\n\n4,5,6", ",", [[1, 2, 3], [4, 5, 6]]),
        (b" 1 \t2 \n3\t4\n", " ", [[1, 2], [3, 4]]),
        (b"", ",", []),
        (b"1,2\n3\n", ",", None),
        (b"1,2\n3,4,5\n", ",", None),
        (b"1,2\n3,\n", ",", None),
    ],
)
def test_a_whole_table_needs_rows_of_one_length(text, separator, rows):
    table = read_integers(text, separator)
    assert (table if table is None else table.tolist()) == rows


def test_an_open_quote_in_another_column_does_not_swallow_rows():
    assert read_integers(b'1,2,"a\n3,4,b\n', columns=(0, 1)) is None
