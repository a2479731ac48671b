"""The README, the manual's pages, and the code in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def blocks(page):
    """Each fenced block's language, the lines above it, and its code."""
    text = page.read_text()
    return [
        (block[1], text.count("\n", 0, block.start(2)), block[2]) for block in _BLOCK.finditer(text)
    ]


def commands(code):
    """The words of each line of a shell block, without leading variables and the program's path."""
    for line in code.replace("\\\n", " ").splitlines():
        line = re.sub(r"^(\$ )?(\w+=\S+ +)*(\.venv/bin/)?", "", line.strip())
        if words := shlex.split(line, comments=True):
            yield words


def quoted_commands(page):
    """The words of each command that a sentence or a table quotes."""
    prose = _BLOCK.sub("", page.read_text())
    spans = re.findall(r"`([^`]+)`", prose)
    return [span.split() for span in spans if re.match(r"(gnnx|make|python -m)\s", span)]
