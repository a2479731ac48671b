"""The manual's pages on data and training."""

import re
from pathlib import Path

import pytest

from gnnx.recipes import recipe_names
from gnnx.train import Config

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("page", "printed"), [("data.md", "2,000 graphs"), ("training.md", "torch.Size([1, 16])")]
)
def test_the_python_examples_run(page, printed, capsys):
    for example in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL):
        exec(example, {})
    assert printed in capsys.readouterr().out


def test_every_setting_and_recipe_is_listed():
    manual = (DOCS / "training.md").read_text()
    assert [
        key for key in (*Config.model_fields, *recipe_names()) if f"`{key}`" not in manual
    ] == []
