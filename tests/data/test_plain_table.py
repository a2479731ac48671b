import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnnx.data import tables
from gnnx.data.plain_table import read_plain


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
def test_whole_numbers_are_read(tmp_path, name):
    text = b"0,12, 345\n007,  999999999999999999,1\n"
    (tmp_path / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    assert read_plain(tmp_path / name).tolist() == [[0, 12, 345], [7, 10**18 - 1, 1]]


@pytest.mark.parametrize(
    "last",
    ["1\n", "1,2,3\n", "1,\n", "\n", "1,2", "1,-2\n", "1,2.5\n", "1,2 3\n", f"1,{10**19}\n"],
)
def test_anything_else_is_left_to_the_general_reader(tmp_path, last):
    (path := tmp_path / "table.csv").write_text("10,20\n" * 20_000 + last)
    assert read_plain(path) is None


_LINES = st.lists(st.text("019", max_size=2) | st.just(" 5"), min_size=1, max_size=3).map(",".join)


@given(lines=st.lists(_LINES, min_size=1, max_size=3), missing=st.booleans())
def test_the_two_readers_agree(tmp_path_factory, lines, missing):
    (path := tmp_path_factory.getbasetemp() / "plain.csv").write_text("\n".join(lines) + "\n")
    if (table := read_plain(path)) is not None:
        general = tables._read_any(path, None, None, missing)
        np.testing.assert_array_equal(table, general, strict=True)
