import pytest

from benchmarks import generators, report
from benchmarks.compare import Row
from benchmarks.graphs import BenchGraph
from benchmarks.jobs import JOBS
from benchmarks.timing import Measurement
from benchmarks.verdicts import row_record


def ran(name, seconds, **more):
    return Measurement(name, [seconds], agrees=True, **more)


def record(job, seconds, *peers, graph="road", peak=0, error=None):
    graph = BenchGraph.from_edges(graph, "test", generators.road(20))
    ours = Measurement("gnnx", [seconds], peak)
    return row_record(Row(JOBS[job], graph, ours, list(peers), error=error))


def verdicts(row):
    return [target["verdict"] for target in row["targets"]]


def test_the_ratio_is_to_the_fastest_peer_that_does_the_same_job():
    peers = ran("slow", 40), ran("fast", 12, sample="a few"), ran("less", 2, same_job=False)
    row = record("anchors", 1, *peers)
    assert (row["speedup"]["peer"], report.ratio(row["speedup"])) == ("fast", "~12x")
    assert verdicts(row) == ["met"]
    assert verdicts(record("anchors", 2, *peers)) == ["missed"]


@pytest.mark.parametrize(("peer_seconds", "verdict"), [(0.19, "met"), (0.21, "missed")])
def test_short_walks_need_less_of_a_lead_over_a_quick_peer(peer_seconds, verdict):
    assert verdicts(record("walks4", 0.05, ran("peer", peer_seconds))) == [verdict]


def test_a_lower_bound_can_meet_a_target_but_never_miss_one():
    peers = [
        Measurement("ORCA", at_least=10),
        ran("SciPy", 500),
        ran("NetworKit triangles", 0.1, same_job=False),
    ]
    quick = record("overlap", 0.05, *peers)
    assert (report.ratio(quick["speedup"]), verdicts(quick)) == (">200x", ["met", "met"])
    assert verdicts(record("overlap", 0.2, *peers)) == ["undecided", "missed"]


def test_a_time_counts_only_when_a_whole_peer_agreed_and_none_disagreed():
    partial = record("anchors", 1, ran("less", 99, same_job=False), Measurement("x", at_least=99))
    disputed = record("anchors", 1, ran("peer", 99), error="another peer disagreed")
    for row in partial, disputed:
        assert (row["checked"], row["speedup"], verdicts(row)) == (False, None, ["undecided"])


def test_targets_for_one_graph_hold_only_there():
    peer = ran("SciPy half powers", 50)
    assert verdicts(record("returns", 1, peer)) == []
    assert verdicts(record("returns", 1, peer, graph="ogbg-molhiv")) == ["met", "undecided"]
    assert verdicts(record("walks6", 1, peer, peak=3e9)) == ["met"]
    assert verdicts(record("walks6", 1, peer, graph="ogbn-arxiv", peak=3e9)) == ["met", "missed"]


def test_a_time_is_shown_with_its_spread_and_how_it_was_got():
    peers = [
        Measurement("whole", [0.009, 0.01, 0.013], agrees=True),
        ran("sampled", 1234.5, sample="a few"),
        Measurement("stopped", at_least=5),
        Measurement("absent", note="skipped: cannot import it"),
        Measurement("greedy", note="stopped at 9 GB of memory"),
    ]
    shown = [report.timing(peer) for peer in record("anchors", 1, *peers)["peers"]]
    assert shown == ["10 ms ±10%", "~1,234 s", ">5 s", "skipped", "did not finish"]
