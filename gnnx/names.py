"""Refusing a name that is not known, with the nearest one that is."""

from collections.abc import Iterable
from difflib import get_close_matches

# What other libraries call a thing, where gnnx's name looks nothing like it.
_OUR_NAMES = {
    **dict.fromkeys(("hidden", "hidden_dim", "hidden_size", "hidden_channels", "emb_dim"), "width"),
    "depth": "layers",
    "learning_rate": "lr",
    "residual": "skip",
    "readout": "pooling",
    "graphsage": "sage",
    "rwse": "returns",
    "gpu": "cuda",
    "auc": "rocauc",
    "edge": "link",
}


def known_name(name: str, known: Iterable[str], kind: str) -> str:
    """Return the one of `known` that is `name` in any letter case.

    >>> known_name("GIN", ["gcn", "gin"], "model")
    'gin'
    >>> known_name("ginn", ["gat", "gcn", "gin", "pgnn"], "model")
    Traceback (most recent call last):
    ValueError: Unknown model 'ginn': did you mean 'gin'?
    """
    names = {candidate.lower(): candidate for candidate in known}
    wanted = name.strip().lower()
    if wanted in names:
        return names[wanted]
    close = get_close_matches(wanted, names, n=1) if len(names) > 3 else []
    if _OUR_NAMES.get(wanted) in names:
        close = [_OUR_NAMES[wanted]]
    if close:
        raise ValueError(f"Unknown {kind} {name!r}: did you mean {names[close[0]]!r}?")
    raise ValueError(f"Unknown {kind} {name!r}: choose from {', '.join(names.values())}.")
