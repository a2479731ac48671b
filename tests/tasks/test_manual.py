"""The Python examples of the pages on tasks."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PRINTED = {
    "tasks.md": "{'train': 60, 'valid': 20, 'test': 20}",
    "pgnn.md": "torch.Size([20, 32]) torch.Size([20, 16])",
    "sampling.md": "gin on small-world-clustering: test acc",
}


@pytest.mark.parametrize("page", PRINTED)
def test_the_examples_run(page, capsys):
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        exec(example, {})
    assert PRINTED[page] in capsys.readouterr().out
