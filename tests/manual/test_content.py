"""What the manual must say, and what it must not."""

import json
import re

import pytest
import yaml

import gnnx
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
