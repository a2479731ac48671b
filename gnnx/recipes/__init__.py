"""Recipes: YAML files of training settings."""

import os
from pathlib import Path
from typing import Any

import yaml

from gnnx.names import known_name

_FOLDER = Path(__file__).parent
_DEFAULTS = _FOLDER / "defaults.yaml"


def recipe_names() -> list[str]:
    """The built-in recipes."""
    return sorted(path.stem for path in _FOLDER.glob("*.yaml") if path != _DEFAULTS)


def read_recipe(name_or_path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the settings in a YAML file, or in a built-in recipe.

    >>> read_recipe("molhiv-graphsnn")["virtual_node"]
    True
    """
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise FileNotFoundError(f"There is no recipe file {path}: check the path.")
        path = _FOLDER / f"{known_name(path.name, recipe_names(), 'recipe')}.yaml"
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"{path} is not plain YAML{where}: write `key: value` lines.") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} holds no settings: write `key: value` lines.")
    return settings


def default_rules() -> list[dict[str, Any]]:
    """The rules of defaults.yaml, in order."""
    return yaml.safe_load(_DEFAULTS.read_bytes())
