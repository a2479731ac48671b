"""What the manual must say, and what it must not."""

import importlib
import json
import re

import pytest
import typer
import yaml

import gnnx
from gnnx.cli import app
from gnnx.expressiveness.config import ExpressivenessConfig
from gnnx.robust.attack.config import AttackConfig
from gnnx.robust.contrastive import PretrainConfig
from gnnx.train import Config
from tests.manual.pages import PAGES, ROOT

MANUAL = "\n".join(page.read_text() for page in PAGES)
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


@pytest.mark.parametrize("settings", [Config, PretrainConfig, AttackConfig, ExpressivenessConfig])
def test_every_setting_is_explained(settings):
    keys = settings.model_fields.keys() - {"data"}  # which an attack fills in itself
    assert [key for key in keys if f"`{key}`" not in MANUAL] == []


def table_rows(page):
    """The cells of each row that opens with a name of gnnx's."""
    lines = (ROOT / "docs" / page).read_text().splitlines()
    return [line.strip("| ").split(" | ") for line in lines if line.startswith("| `gnnx")]


def test_every_command_is_listed_with_its_function():
    rows = table_rows("cli.md")
    commands = {f"`gnnx {name}`" for name in typer.main.get_group(app).commands}
    assert {command for command, *_ in rows} == commands
    for _, _, function, _ in rows:
        module, name = function.strip("`").rsplit(".", 1)
        assert callable(getattr(importlib.import_module(module), name))


def test_the_names_to_start_with_can_be_imported():
    rows = table_rows("api.md")
    assert rows
    for module, _, names, _ in rows:
        for name in re.findall(r"\w+", names):
            assert callable(getattr(importlib.import_module(module.strip("`")), name))


def test_nothing_says_to_install_gnnx_by_name():
    sources = [*ROOT.glob("gnnx/**/*.py"), *ROOT.glob("kernels/gnnx_kernels/**/*.py")]
    files = [*PAGES, *NOTEBOOKS, *sources, ROOT / "kernels/README.md"]
    by_name = re.compile(r"""pip install (-\S+ )*\\?["']?gnnx""")
    assert [file.name for file in files if by_name.search(file.read_text())] == []


def test_the_notebooks_are_listed_and_stored_without_outputs():
    assert NOTEBOOKS
    for notebook in NOTEBOOKS:
        assert notebook.name in MANUAL
        assert not any(cell.get("outputs") for cell in json.loads(notebook.read_text())["cells"])


def test_the_copies_of_the_version_and_the_licence_agree():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == gnnx.__version__
    assert (ROOT / "kernels/LICENSE").read_text() == (ROOT / "LICENSE").read_text()
