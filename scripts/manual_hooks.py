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
_MODULE_ROW = re.compile(r"^\| `(gnnx[\w.]*)`", re.MULTILINE)  # in the table of api.md


class FencedDoctests(griffe.Extension):
    """Markdown would take a doctest with no Examples heading for a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            doctest = r"\n\n(>>> .*?)(?=\n\n|\Z)"
            fenced = r"\n\n```pycon\n\1\n```"
            obj.docstring.value = re.sub(doctest, fenced, obj.docstring.value, flags=re.DOTALL)


def on_files(files: Files, config: Any) -> Files:
    for page, source in _PAGES.items():
        text = re.sub(r"\[([^\]]*)\]\(([^:)#][^:)]*)\)", _moved_link, (_ROOT / source).read_text())
        files.append(File.generated(config, page, content=text))
    for module in _MODULE_ROW.findall((_ROOT / "docs/api.md").read_text()):
        files.append(File.generated(config, f"api/{module}.md", content=_reference(module)))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    if page.file.src_uri == "api.md":
        return _MODULE_ROW.sub(r"| [`\1`](api/\1.md)", markdown)
    if page.file.src_uri == "cli.md":
        commands = typer.main.get_group(app).commands
        return "\n".join([markdown, *map(_help, commands)])
    return markdown


def _help(command: str) -> str:
    text = CliRunner().invoke(app, [command, "--help"], prog_name="gnnx").stdout
    return f"## gnnx {command}\n\n```text\n{text}```\n"


def _reference(module_name: str) -> str:
    """A page with the module's docstring, and that of each name that it exports."""
    module = importlib.import_module(module_name)
    title = f"# {module_name}\n\n::: {module_name}\n    options:\n      show_root_heading: false\n"
    if not hasattr(module, "__all__"):
        return title
    entries = [
        f"::: {_documented_at(module, name)}\n    options:\n      heading: {name}\n"
        for name in module.__all__
    ]
    return "\n".join([title + "      members: false\n", *entries])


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
