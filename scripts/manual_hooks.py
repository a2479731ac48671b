"""MkDocs hooks: the pages that are made from other files, so that nothing is written twice."""

import importlib
import re
from pathlib import Path
from typing import Any

import griffe
import typer
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from typer.testing import CliRunner

from gnnx.cli import app

_ROOT = Path(__file__).parents[1]
_PAGES = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
# A row of api.md: the module, what it is for, and the names to start with.
_MODULE_ROW = re.compile(r"^\| `(gnnx[\w.]*)`( \|[^|]*\|([^|]*))", re.MULTILINE)


class FencedDoctests(griffe.Extension):
    """Markdown would take a doctest with no Examples heading for a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            doctest = r"\n\n(>>> .*?)(?=\n\n|\Z)"
            fenced = r"\n\n```pycon\n\1\n```"
            obj.docstring.value = re.sub(doctest, fenced, obj.docstring.value, flags=re.DOTALL)


class SharedParameters(griffe.Extension):
    """Parameters that share a description would all be shown with the first one's default."""

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        def one_each(entry: re.Match[str]) -> str:
            names = entry[1].split(", ")
            is_parameter = all(name in func.parameters for name in names)
            return "\n".join(name + entry[2] for name in names) if is_parameter else entry[0]

        if func.docstring:
            shared = r"^(\w+(?:, \w+)+)((?: : .*)?(?:\n    .*)*)$"
            func.docstring.value = re.sub(shared, one_each, func.docstring.value, flags=re.M)


class CallSignatures(griffe.Extension):
    """A layer's docstring is on its class, and a method without one would not be shown."""

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        if func.name == "forward" and not func.docstring:
            func.docstring = griffe.Docstring("Call the module itself with these arguments.")


def on_files(files: Files, config: Any) -> Files:
    for page, source in _PAGES.items():
        text = re.sub(r"\[([^\]]*)\]\(([^:)#][^:)]*)\)", _moved_link, (_ROOT / source).read_text())
        files.append(File.generated(config, page, content=text))
    for module, _, first_names in _MODULE_ROW.findall((_ROOT / "docs/api.md").read_text()):
        text = _reference(module, re.findall(r"\w+", first_names))
        files.append(File.generated(config, f"api/{module}.md", content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if page.file.src_uri == "api.md":
        return _MODULE_ROW.sub(r"| [`\1`](api/\1.md)\2", markdown)
    if page.file.src_uri == "cli.md":
        commands = typer.main.get_group(app).commands
        return "\n".join([markdown, *map(_help, commands)])
    return markdown


def _help(command: str) -> str:
    text = CliRunner().invoke(app, [command, "--help"], prog_name="gnnx").stdout
    return f"## gnnx {command}\n\n```text\n{text}```\n"


def _reference(module_name: str, first_names: list[str]) -> str:
    """A page with the module's docstring, and that of each name that it exports."""
    module = importlib.import_module(module_name)
    # A module without `__all__` shows only the names that the table gives.
    names = dict.fromkeys([*first_names, *getattr(module, "__all__", [])])
    options = "{members: false, show_root_heading: false, show_root_toc_entry: false}"
    entries = [f"::: {_documented_at(module, name)}\n" for name in names if name[0] != "_"]
    return "\n".join([f"# {module_name}\n\n::: {module_name}\n    options: {options}\n", *entries])


def _documented_at(module: Any, name: str) -> str:
    """Where a name has its docstring.

    mkdocstrings would leave out a function that is named as its module is, and a class that only
    inherits its docstring.
    """
    value = getattr(module, name)
    for owner in getattr(value, "__mro__", [value]):
        if owner.__doc__ and getattr(owner, "__module__", "").startswith("gnnx"):
            return f"{owner.__module__}.{getattr(owner, '__name__', name)}"
    return f"{module.__name__}.{name}"


def _moved_link(link: re.Match[str]) -> str:
    """A link from the repository's root, as seen from docs/. Files outside the site are named."""
    text, target = link.groups()
    pages = {source: page for page, source in _PAGES.items()}
    if target not in pages and not target.startswith("docs/") and (_ROOT / target).exists():
        return text if target in text else f"{text} (`{target}`)"
    return f"[{text}]({pages.get(target, target.removeprefix('docs/'))})"
