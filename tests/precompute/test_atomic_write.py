import os

import pytest

from gnnx.files import atomic_write, cache_dir


def test_the_file_changes_only_when_the_block_ends(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    path.chmod(0o640)
    with atomic_write(path) as temporary:
        temporary.write_text("new")
        assert (temporary.suffix, path.read_text()) == (".json", "old")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_write(tmp_path / "link") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "cause"), [(".", "a folder"), ("no/file", "create the folder"), ("pipe", "ordinary")]
)
def test_a_bad_path_is_refused_on_entry(tmp_path, name, cause):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match=cause), atomic_write(tmp_path / name):
        pytest.fail("the block ran")


def test_the_cache_follows_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path))
    assert cache_dir() == tmp_path
    monkeypatch.setenv("GNNX_CACHE", "")
    assert "gnnx" in cache_dir().parts
