"""Refusing a name that is not known, with the nearest one that is."""

from collections.abc import Iterable
from difflib import get_close_matches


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
    if len(names) > 3 and (close := get_close_matches(wanted, names, n=1)):
        raise ValueError(f"Unknown {kind} {name!r}: did you mean {names[close[0]]!r}?")
    raise ValueError(f"Unknown {kind} {name!r}: choose from {', '.join(names.values())}.")
