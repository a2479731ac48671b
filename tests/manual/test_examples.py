"""Each page's examples run, in order, offline and in a folder of their own."""

import doctest
import importlib
import importlib.util
import re
import socket
import textwrap

import pytest
import torch
import typer

from gnnx.cli import app
from gnnx.models import MODELS
from gnnx.train.resolve import with_defaults
from tests.manual import pages, stand_ins

COMMANDS = typer.main.get_command(app)
PLACEHOLDER = re.compile(r"RUN_DIR|INPUT|KERNEL|\bFILE\b|\.\.\.")
each_page = pytest.mark.parametrize("page", pages.PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def named_sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    stand_ins.write_named_sets(root)
    return root


@pytest.fixture
def scratch(named_sets, tmp_path, monkeypatch):
    def offline(host, *_, **__):
        pytest.fail(f"An example reached for {host}: give its data set a stand-in.")

    monkeypatch.setattr(socket, "getaddrinfo", offline)
    monkeypatch.setenv("GNNX_DATA", str(named_sets))
    monkeypatch.setenv("GNNX_CACHE", str(named_sets / "cache"))
    monkeypatch.chdir(tmp_path)
    stand_ins.write_own_files(tmp_path)
    built_in = set(MODELS)
    yield
    for name in MODELS.keys() - built_in:
        del MODELS[name]


def one_epoch(*arguments):
    """Settings are cut down only after they have all been read and checked."""
    config = with_defaults(*arguments)
    return config.model_copy(update={"epochs": 1, "seeds": 1, "width": min(config.width, 32)})


def run_command(words):
    if words[0] == "torchrun":  # as a single process
        words = words[words.index("gnnx") :]
    check_names(words)
    line = " ".join(words)
    # BREC's protocol trains on each of 400 pairs, however small they are.
    if words[0] != "gnnx" or PLACEHOLDER.search(line) or "--protocol brec" in line:
        return
    if not torch.cuda.is_available():
        words = [re.sub(r"^cuda(:\d+)?$", "cpu", word) for word in words]
    if words[1] == "attack":  # an option's last value counts
        words = [*words, "--targets", stand_ins.TEST_NODES]
    print("$", line)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importlib.import_module("gnnx.train.resolve"), "with_defaults", one_epoch)
        assert not app(words[1:], prog_name="gnnx", standalone_mode=False)


def check_names(words):
    """What can be known of a command without running it."""
    match words:
        case ["gnnx", name, *_]:
            options = (COMMANDS if name.startswith("-") else COMMANDS.commands[name]).params
            known = {flag for each in options for flag in (*each.opts, *each.secondary_opts)}
            assert {word for word in words if word.startswith("--")} <= known | {"--help"}, words
        case ["make", target, *_]:
            assert f"\n{target}:" in (pages.ROOT / "Makefile").read_text(), words
        case ["python", "-m", module, *_]:
            assert importlib.util.find_spec(module), words


@each_page
def test_the_examples_run(page, scratch):
    names = {"__name__": "example"}
    for language, line, code in pages.blocks(page):
        code = textwrap.dedent(code)
        if language in ("python", "py"):  # the second needs a GPU
            program = compile("\n" * line + code, page, "exec")
            if language == "python" or torch.cuda.is_available():
                exec(program, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), line)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        elif language in ("sh", "bash", ""):
            for words in pages.commands(code):
                run_command(words)
        else:
            assert language in ("text", "json", "yaml"), f"Nothing checks a {language} block."
    for words in pages.quoted_commands(page):
        check_names(words)


@pytest.mark.parametrize(
    "line",
    [
        "gnnx --versions",
        "gnnx train --data cora",
        "gnnx train --set depth=2",
        "gnnx train no-such-recipe",
        "gnnx train --model no-such-model",
        "gnnx predict RUN_DIR INPUT --output FILE.csv",
        "make no-such-target",
        "python -m benchmarks.no_such_module",
    ],
)
def test_a_stale_command_fails(line, scratch):
    with pytest.raises((AssertionError, ValueError)):
        run_command(line.split())
