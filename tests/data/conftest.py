import socket

import pytest


@pytest.fixture(autouse=True)
def data_root(tmp_path, monkeypatch):
    """An empty $GNNX_DATA, cache and working folder, and no name lookup but loopback's."""
    lookup = socket.getaddrinfo

    def loopback_only(host, *args, **kwargs):
        assert host == "127.0.0.1", f"A test tried to reach {host}"
        return lookup(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("GNNX_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("GNNX_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "data"
