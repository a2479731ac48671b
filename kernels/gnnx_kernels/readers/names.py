"""What the words in a header say about its columns."""

import re
from collections.abc import Sequence

# Names that mean an edge's two ends wherever they stand.
_SURE_PAIRS = [
    (source, target)
    for source in ("source", "src", "from")
    for target in ("target", "dst", "to", "destination", "dest", "tgt", "trg")
    if (source == "from") == (target == "to")
]
# Names that mean them when no other columns could.
_LIKELY_PAIRS = [
    *(("origin", "destination"), ("origin", "dest"), ("start", "end"), ("head", "tail")),
    *(("sender", "recipient"), ("sender", "receiver"), ("subject", "object")),
    *(("parent", "child"), ("citing", "cited"), ("follower", "followee"), ("row", "col")),
    *(("u", "v"), ("i", "j"), ("x", "y"), ("left", "right"), ("1", "2"), ("a", "b")),
]
_ROLES = {name for pair in _SURE_PAIRS for name in pair}
_MAX_STEMMED_COLUMNS = 30
_FILLERS = {"node", "vertex", "id", "idx", "index"}
_ATTRIBUTES = {
    *("weight", "w", "value", "score", "rating", "count", "cost", "distance", "length"),
    *("time", "timestamp", "date", "year", "when", "type", "relation", "sign", "edge", "no"),
    *("note", "notes", "remark", "remarks", "comment", "comments", "unnamed"),
}
_WHO = {"user", "customer", "author", "actor", "person"}
_WHAT = {"item", "movie", "product", "paper", "book", "song"}
_NODES = {
    *_WHO,
    *_WHAT,
    *_FILLERS,
    *_ROLES,
    *("name", "friend", "gene", "protein", "drug"),
    *("page", "entity", "neighbor", "neighbour", "city"),
    *("employee", "manager", "character", "interactor", "account", "station", "airport"),
}


def words(name: str) -> list[str]:
    """Split ``FromNodeId``, ``from_node`` or ``node1`` into lower-case words and numbers."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def sure_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of columns named source and target, src and dst, or from and to."""
    return next(iter(_pairs(names, _SURE_PAIRS)), None)


def likely_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of other usual pairs, such as node1 and node2, or from_user and to_user."""
    stems: dict[tuple[str, ...], list[str]] = {}
    for position, name in enumerate(names[:_MAX_STEMMED_COLUMNS]):
        stem = tuple(word for word in words(name) if word not in _ROLES)
        if not _FILLERS.issuperset(stem) and not is_attribute(name):
            roles = stems.setdefault(stem, [""] * _MAX_STEMMED_COLUMNS)
            roles[position] = " ".join(word for word in words(name) if word in _ROLES)
    stemmed = [pair for roles in stems.values() for pair in _pairs(roles, _SURE_PAIRS)]
    return _pairs(names, _LIKELY_PAIRS) + stemmed


def is_attribute(name: str) -> bool:
    """Whether a column with this name describes an edge, as a weight or a row number does."""
    parts = words(name)
    return parts in ([], ["id"], ["index"]) or parts[0] in _ATTRIBUTES or parts[-1] in _ATTRIBUTES


def is_node_name(name: str) -> bool:
    """Whether this is a usual name for a column of nodes, such as ``user`` or ``Gene A``."""
    parts = [word for word in words(name) if word not in ("1", "2", "a", "b")]
    return bool(parts) and _NODES.issuperset(parts)


def are_two_kinds(first: str, second: str) -> bool:
    """Whether two columns hold different things, as ``userId`` and ``movieId`` do."""
    a, b = set(words(first)), set(words(second))
    return any(x & _WHO and y & _WHAT and not x & _WHAT for x, y in ((a, b), (b, a)))


def are_numbered(first: str, second: str) -> bool:
    """Whether two names count columns, as ``V1`` and ``V2`` do."""
    a, b = words(first), words(second)
    return (
        len(a) > 1 and a[:-1] == b[:-1] and (a[-1], b[-1]) in (("1", "2"), ("0", "1"), ("a", "b"))
    )


def _pairs(names: Sequence[str], pairs: list[tuple[str, str]]) -> list[tuple[int, int]]:
    positions: dict[str, int] = {}
    for position, name in enumerate(names):
        parts = words(name)
        rest = [word for word in parts if word not in _FILLERS and word != "edge"]
        # "Node 1" and "node_a" are names, but a bare 1 or a is an id.
        if len(rest) == 1 and parts not in (["1"], ["2"], ["a"], ["b"]):
            positions.setdefault(rest[0], position)
    return [(positions[a], positions[b]) for a, b in pairs if a in positions and b in positions]
