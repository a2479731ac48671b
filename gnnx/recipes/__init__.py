"""Recipes: YAML files of training settings."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from gnnx.files import PathLike
from gnnx.names import known_name

_FOLDER = Path(__file__).parent
_DEFAULTS = "defaults.yaml"


def recipe_names(group: str = "") -> list[str]:
    """The built-in recipes of `gnnx train`, or of the command that `group` names."""
    return sorted(path.stem for path in (_FOLDER / group).glob("*.yaml") if path.name != _DEFAULTS)


def read_recipe(name_or_path: PathLike, group: str = "") -> dict[str, Any]:
    """Return the settings in a YAML file, or in a built-in recipe.

    >>> read_recipe("molhiv-graphsnn")["virtual_node"]
    True
    """
    return {key: value for key, value in _read(name_or_path, group).items() if key != "published"}


def published(name: str, group: str = "") -> dict[str, Any] | None:
    """What a recipe says of the figure that it reproduces."""
    return _read(name, group).get("published")


def _read(name_or_path: PathLike, group: str) -> dict[str, Any]:
    path = Path(name_or_path).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise FileNotFoundError(f"There is no recipe file {path}: check the path.")
        path = _FOLDER / group / f"{known_name(path.name, recipe_names(group), 'recipe')}.yaml"
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise ValueError(f"{path} is not plain YAML{where}: write `key: value` lines.") from None
    if not isinstance(settings, dict):
        raise ValueError(f"{path} holds no settings: write `key: value` lines.")
    return settings


@cache
def default_rules(group: str = "") -> list[dict[str, Any]]:
    """The rules of defaults.yaml, in order."""
    return yaml.safe_load((_FOLDER / group / _DEFAULTS).read_bytes())
