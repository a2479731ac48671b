"""From the name or path of a data set to its files."""

import os
from pathlib import Path

from gnnx.data import planetoid
from gnnx.data.dataset import Dataset, Edges
from gnnx.data.generated import GENERATED
from gnnx.data.ogb_folder import OgbFolder
from gnnx.data.ogb_package import OgbEntry, ogb_entries
from gnnx.data.planetoid import PlanetoidFolder
from gnnx.files import cache_dir
from gnnx.names import known_name


def dataset_names() -> list[str]:
    """The names that `load_dataset` takes."""
    from_ogb = [name for name, entry in ogb_entries().items() if not entry.unsupported]
    return [*GENERATED, *planetoid.NAMES, *from_ogb]


def load_dataset(name_or_path: str | os.PathLike[str]) -> Dataset:
    """Load a data set by name, in any letter case, or from its folder.

    A name is looked up under ``$GNNX_DATA`` and downloaded if it is missing. Nothing is written
    into a data set's folder.

    >>> load_dataset("rings").num_graphs
    2000
    """
    source = _open(name_or_path)
    return source if isinstance(source, Dataset) else source.dataset()


def load_structure(name_or_path: str | os.PathLike[str]) -> Edges:
    """Load only ``(src, dst, graph_sizes)``. For a link set these are the training edges."""
    source = _open(name_or_path)
    if isinstance(source, Dataset):
        return Edges(source.src, source.dst, source.graph_sizes)
    return source.structure()


def _open(name_or_path: str | os.PathLike[str]) -> Dataset | OgbFolder | PlanetoidFolder:
    text = os.fspath(name_or_path)
    path = Path(text).expanduser()
    name = _as_name(text)
    names = {known.lower(): known for known in (*GENERATED, *planetoid.NAMES, *ogb_entries())}
    is_name = name in names
    # A folder that merely has a data set's name, such as that of a run, does not hide the set.
    holds_data = (path / "raw").is_dir() or any(path.glob("ind.*"))
    if name and (holds_data or (path.exists() and not is_name)):
        return _open_folder(path)
    if len(path.parts) > 1:
        raise FileNotFoundError(f"There is no folder {path}: check the path, or give a name.")
    if not is_name:
        prefixed = [known for known in ogb_entries() if known.partition("-")[2] == name]
        if len(prefixed) == 1:
            raise ValueError(f"Unknown data set {text!r}: did you mean {prefixed[0]!r}?")
    name = names[name] if is_name else known_name(text, dataset_names(), "data set")
    if name in GENERATED:
        return GENERATED[name]()
    return _open_planetoid(name) if name in planetoid.NAMES else _open_ogb(ogb_entries()[name])


def _as_name(text: str) -> str:
    return text.strip().lower().replace("_", "-")


def _open_folder(path: Path) -> OgbFolder | PlanetoidFolder:
    if (path / "raw").is_dir() and not any(path.glob("raw/ind.*")):
        return OgbFolder(path, _supported(ogb_entries().get(_as_name(path.resolve().name))))
    files = [*path.glob("ind.*.*"), *path.glob("raw/ind.*.*")]
    names = sorted({file.name.split(".")[1] for file in files})
    if len(names) == 1:
        return PlanetoidFolder(files[0].parent, names[0])
    if names:
        raise ValueError(
            f"{path} holds {', '.join(names)}: give one of these names, with GNNX_DATA set to "
            "the folder above planetoid/."
        )
    raise FileNotFoundError(
        f"{path} is not a data set: give a folder with OGB's raw/ and split/ folders, "
        "or with Planetoid's ind.* files."
    )


def _supported(entry: OgbEntry | None) -> OgbEntry | None:
    if entry and entry.unsupported:
        raise ValueError(
            f"{entry.name} {entry.unsupported}, which gnnx does not support: choose another set."
        )
    return entry


def _open_ogb(entry: OgbEntry) -> OgbFolder:
    _supported(entry)
    folder = _locate(f"ogb/{entry.folder}")
    if not folder.exists():
        from gnnx.data.download import download_folder  # Pooch is slow to import

        download_folder(entry.url, folder)
    return OgbFolder(folder, entry)


def _open_planetoid(name: str) -> PlanetoidFolder:
    files = planetoid.file_names(name)
    folder = _locate(f"planetoid/{files[0]}").parent
    for file in files:
        if not (folder / file).exists() and _writable(folder):
            from gnnx.data.download import download_file

            download_file(f"{planetoid.URL}/{file}", folder / file)
    return PlanetoidFolder(folder, name)


def _locate(relative: str) -> Path:
    """Where this is or, failing that, where it can be put: under $GNNX_DATA, else the cache."""
    roots = [os.environ.get("GNNX_DATA"), cache_dir() / "data"]
    paths = [Path(root).expanduser() / relative for root in roots if root]
    found = [path for path in paths if path.exists()] or [*filter(_writable, paths), *paths]
    return found[0]


def _writable(path: Path) -> bool:
    existing = next(folder for folder in (path, *path.absolute().parents) if folder.exists())
    return os.access(existing, os.W_OK)
