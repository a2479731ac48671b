"""MkDocs hooks: the pages that are made from other files, so that nothing is written twice."""

import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import griffe
from mkdocs.structure.files import File, Files

_ROOT = Path(__file__).parents[1]
_PAGES = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
_COMMANDS = "<!-- commands -->"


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
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    if _COMMANDS not in markdown:
        return markdown
    typer = [sys.executable, "-m", "typer", "gnnx.cli", "utils", "docs", "--name", "gnnx"]
    text = subprocess.check_output(typer, text=True)
    return markdown.replace(_COMMANDS, text[text.index("\n## ") :])


def _moved_link(link: re.Match[str]) -> str:
    """A link from the repository's root, as seen from docs/. Files outside the site are named."""
    text, target = link.groups()
    pages = {source: page for page, source in _PAGES.items()}
    if target not in pages and not target.startswith("docs/") and (_ROOT / target).exists():
        return text if target in text else f"{text} (`{target}`)"
    return f"[{text}]({pages.get(target, target.removeprefix('docs/'))})"
