"""Downloads, from a server on loopback."""

import gzip
import io
import json
import shutil
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from rich.console import Console

from gnnx import progress
from gnnx.data import homes, load_dataset, npz, planetoid, positional, tu
from gnnx.data.ogb_package import ogb_entries
from tests.data import folders, tables


@pytest.fixture
def server(tmp_path, monkeypatch):
    served = folders.write_planetoid(tmp_path / "served")
    folders.write_molecules(tmp_path / "packed/hiv")
    shutil.make_archive(served / "hiv", "zip", tmp_path / "packed")
    tables.write_tu(tmp_path / "tu/ENZYMES", "ENZYMES")
    shutil.make_archive(served / "ENZYMES", "zip", tmp_path / "tu")
    folds = [{"train": [0], "valid": [1], "test": [*range(i, i + 12)]} for i in (2, 12)]
    (served / "CHEMICAL").mkdir()
    (served / "CHEMICAL/ENZYMES_splits.json").write_text(json.dumps(folds))
    tables.write_npz(served / "polblogs.npz")
    for name, second in (("email", lambda v: v - 1), ("email-department-labels", lambda v: v % 2)):
        text = "".join(f"{v} {abs(second(v))}\n" for v in range(20))
        (served / f"{name}.txt.gz").write_bytes(gzip.compress(text.encode()))
    state = SimpleNamespace(requests=[], fault=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            body = b"<html>" if state.fault == "page" else (served / self.path[1:]).read_bytes()
            self.send_response(404 if state.fault == "missing" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100] if state.fault == "cut" else body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        url = f"http://127.0.0.1:{httpd.server_port}"
        entry = replace(ogb_entries()["ogbg-molhiv"], url=f"{url}/hiv.zip")
        monkeypatch.setitem(ogb_entries(), entry.name, entry)
        monkeypatch.setattr(planetoid, "URL", url)
        monkeypatch.setattr(tu, "URL", url)
        monkeypatch.setattr(tu, "FOLDS_URL", url)
        monkeypatch.setattr(positional, "EMAIL_URL", f"{url}/email")
        monkeypatch.setitem(npz.URLS, "polblogs", f"{url}/polblogs.npz")
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        httpd.shutdown()


def test_a_missing_set_is_downloaded_once_with_a_bar(server, data_root, monkeypatch):
    screen = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "console", Console(file=screen, force_terminal=True, width=100))
    assert load_dataset("ogbg-molhiv").num_graphs == load_dataset("ogbg-molhiv").num_graphs == 48
    assert server.requests == ["/hiv.zip"]
    assert [path.name for path in (data_root / "ogb").iterdir()] == ["ogbg_molhiv"]
    assert "100%" in screen.getvalue()


@pytest.mark.parametrize(
    ("name", "nodes", "requests"),
    [
        ("enzymes", 72, ["/CHEMICAL/ENZYMES_splits.json", "/ENZYMES.zip"]),
        ("polblogs", 90, ["/polblogs.npz"]),
        ("email", 20, ["/email.txt.gz", "/email-department-labels.txt.gz"]),
    ],
)
def test_the_other_collections_are_downloaded_once(server, name, nodes, requests):
    assert load_dataset(name).num_nodes == load_dataset(name).num_nodes == nodes
    assert server.requests == requests


def test_only_the_missing_planetoid_files_are_fetched(server, data_root):
    assert load_dataset("cora").num_nodes == 90
    (data_root / "planetoid/ind.cora.ty").unlink()
    server.requests.clear()
    assert load_dataset("cora").num_nodes == 90
    assert server.requests == ["/ind.cora.ty"]


@pytest.mark.parametrize(
    ("name", "fault"),
    [("ogbg-molhiv", "cut"), ("ogbg-molhiv", "missing"), ("ogbg-molhiv", "page"), ("cora", "cut")],
)
def test_a_failed_download_leaves_nothing_and_can_be_repeated(server, data_root, name, fault):
    server.fault = fault
    with pytest.raises(OSError, match=r"Cannot download .* GNNX_DATA"):
        load_dataset(name)
    assert not list(data_root.glob("*/*"))
    server.fault = None
    assert load_dataset(name).name == name


def test_a_read_only_data_folder_sends_the_download_to_the_cache(server, data_root, monkeypatch):
    monkeypatch.setattr(homes, "writable", lambda path: data_root not in path.parents)
    assert load_dataset("ogbg-molhiv").num_graphs == 48
    assert not data_root.exists()
    assert (data_root.parent / "cache/data/ogb/ogbg_molhiv/raw").is_dir()
