"""A model's contest, on steps whose cost is known."""

import pytest

from benchmarks.models.contest import Contest, cells, measure


def measured(peers, **facts):
    """gnnx's step takes a second, and each peer's its own number of them, or it is missing."""
    spent = []

    def entrant(seconds):
        def set_up():
            if seconds is None:
                raise ModuleNotFoundError("No module named 'absent'")
            return lambda: spent.append(seconds)

        return set_up

    peers = {name: entrant(seconds) for name, seconds in peers.items()}
    contest = Contest("job", "data", entrant(1), peers, **{"check": dict, "speedup": 5} | facts)
    return cells(measure(contest, 0, lambda: sum(spent)))[-2:]


def test_the_ratio_is_to_the_fastest_peer_and_a_target_may_name_another():
    assert measured({"usual": 8, "tuned": 2}) == ["2x", "5x missed"]
    assert measured({"usual": 8, "tuned": 2}, against="usual") == ["2x", "5x usual (8x) met"]


def test_an_unchecked_contest_gets_no_ratio():
    assert measured({"usual": 8, "absent": None}) == ["unchecked", ""]
    assert measured({"usual": 8}, check=None) == ["unchecked", ""]


def test_a_disagreement_is_raised():
    def check():
        raise AssertionError("they differ")

    with pytest.raises(AssertionError, match="they differ"):
        measured({"usual": 8}, check=check)
