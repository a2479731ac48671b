import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from gnnx.robust.attack import (
    Surrogate,
    choose_influencers,
    cpu,
    gradient_attack,
    nettack,
    random_attack,
)
from gnnx.robust.attack.state import AttackState
from tests.attack import dense

EDGES = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (3, 5), (4, 5)]
BITS = np.array([list(map(int, row)) for row in ("1100", "1000", "1110", "0110", "0011", "0001")])
WEIGHT = np.array([[2, 0], [1, 0], [0, 1], [0, 3]])
PAIRS = [(0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (1, 2), (1, 4), (2, 3)]


@pytest.fixture
def example():
    return Surrogate(np.transpose(EDGES), BITS, WEIGHT)


@st.composite
def problems(draw):
    """Graphs with loops, repeats and isolated nodes, and the dense form of each."""
    nodes = draw(st.integers(2, 9))
    node = st.integers(0, nodes - 1)
    edges = draw(st.lists(st.tuples(node, node), max_size=20))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    features = (rng.random((nodes, 5)) < 0.4).astype(float)
    weight = rng.normal(size=(5, draw(st.sampled_from([2, 3, 19]))))
    surrogate = Surrogate(([u for u, _ in edges], [v for _, v in edges]), features, weight)
    label = draw(st.integers(0, weight.shape[1] - 1))
    return surrogate, (dense.adjacency(edges, nodes), features), draw(node), label


def moves(attack):
    return [flip[:4] for flip in attack.flips]


def test_worked_edge_scores_and_degree_ratios(example):
    state = AttackState(example, 0, 0)
    assert state.logits == pytest.approx([2.393803, 0.336788], abs=1e-6)
    scores = state.edge_scores(np.arange(6))
    assert [scores[pair] for pair in PAIRS] == pytest.approx(
        [-1.905330, -2.202579, -1.368647, -0.993786, -1.046617, -2.291525, -1.506909, -2.333333],
        abs=1e-6,
    )
    degrees = example.graph.degrees()
    tail = cpu.tail_of(degrees)
    after = [cpu.moved(tail, degrees[list(pair)], -1 if pair in EDGES else 1) for pair in PAIRS]
    assert [cpu.degree_ratio(tail, each) for each in after] == pytest.approx(
        [0.115651, 0.120552, 0.366891, 0.477849, 0.477849, 0.120552, 0.477849, 1.142002], abs=1e-6
    )


def test_worked_structure_attack(example):
    attack = nettack(example, 0, 0, 3, perturb="edges", degree_threshold=None)
    assert moves(attack) == [("edge", 0, 4, True), ("edge", 0, 5, True), ("edge", 0, 1, False)]
    assert [attack.clean_score, *(flip.score for flip in attack.flips)] == pytest.approx(
        [-2.057016, -0.993786, -0.429156, 0.135723], abs=1e-6
    )
    assert attack.note is None


def test_worked_feature_attack(example):
    assert AttackState(example, 0, 0).feature_scores(0) == pytest.approx(
        [-1.445904, -1.751460, -1.751460, -1.140349], abs=1e-6
    )
    assert example.plausible_bits(0)[2:].tolist() == [True, False]
    assert moves(nettack(example, 0, 0, 1, perturb="features")) == [("feature", 0, 0, False)]
    untested = nettack(example, 0, 0, 1, perturb="features", cooccurrence=False)
    assert moves(untested) == [("feature", 0, 3, True)]


@given(problems())
def test_every_edge_score_matches_dense_recomputation(problem):
    surrogate, clean, target, label = problem
    np.testing.assert_allclose(surrogate.logits, dense.logits(*clean, surrogate.weight), atol=1e-12)
    scores = AttackState(surrogate, target, label).edge_scores(np.arange(len(clean[0])))
    for u, v in np.argwhere(~np.eye(len(scores), dtype=bool)):
        after = dense.flipped(*clean, "edge", u, v)
        assert scores[u, v] == pytest.approx(
            dense.loss(*after, surrogate.weight, target, label), abs=1e-12
        )


@given(problems(), st.booleans(), st.sampled_from([0.3, 1e9]))
def test_each_flip_is_the_best_that_is_allowed(problem, direct, threshold):
    surrogate, clean, target, label = problem
    others = [node for node in range(len(clean[0])) if node != target][:3]
    influencers = None if direct else others
    attack = nettack(
        surrogate, target, label, 5, influencers=influencers, degree_threshold=threshold
    )
    now, attackers = clean, [target] if direct else others
    for flip in attack.flips:
        losses = {
            move: dense.loss(*dense.flipped(*now, *move), surrogate.weight, target, label)
            for move in dense.allowed_flips(clean, now, target, attackers, threshold)
        }
        assert [flip.score] * 2 == pytest.approx([losses[flip[:3]], max(losses.values())], abs=1e-9)
        now = dense.flipped(*now, *flip[:3])
        assert now[flip.kind == "feature"][flip.node, flip.other] == flip.added
    if len(attack.flips) < 5:
        assert not list(dense.allowed_flips(clean, now, target, attackers, threshold))


@given(problems())
def test_gradients_match_finite_differences(problem):
    surrogate, (matrix, features), target, label = problem
    state = AttackState(surrogate, target, label)
    gradients = state.edge_gradients()
    for other in set(range(len(matrix))) - {target}:
        step = 1e-6 * dense.adjacency([(target, other)], len(matrix))
        up, down = (
            dense.logits(matrix + each, features, surrogate.weight)[target]
            for each in (step, -step)
        )
        slopes = (up - down) / 2e-6
        assert gradients[other] == pytest.approx(slopes[state.rival] - slopes[label], abs=1e-6)


def test_the_gradient_attack_follows_the_gradient_and_reports_exact_scores(example):
    steepest = int(AttackState(example, 0, 0).edge_gradients()[3:].argmax()) + 3
    attack = gradient_attack(example, 0, 0, 2, perturb="edges")
    assert moves(attack)[0] == ("edge", 0, steepest, True)
    after = dense.adjacency(EDGES + [flip[1:3] for flip in attack.flips], 6)
    assert attack.flips[1].score == pytest.approx(dense.loss(after, BITS, WEIGHT, 0, 0))


def test_scores_do_not_depend_on_threads():
    rng = np.random.default_rng(0)
    edges, features = rng.integers(0, 30_000, (2, 60_000)), rng.normal(size=(30_000, 3))
    state = AttackState(Surrogate(edges, features, rng.normal(size=(3, 8))), 5, 1)
    one, two = (state.edge_scores(np.array([5, 9]), threads)[:, 10:] for threads in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_exact_feature_scores_see_a_new_rival():
    weight = [[1, 0.5, 0], [0, 0.1, 0], [0, 0, 9]]
    surrogate = Surrogate(([0], [1]), [[1, 0, 0], [1, 1, 0]], weight)
    options = {"perturb": "features", "cooccurrence": False}
    assert nettack(surrogate, 0, 0, 1, **options).flips[0].other == 2
    assert nettack(surrogate, 0, 0, 1, fixed_rival=True, **options).flips[0].other == 0


def test_ties_go_to_features_and_then_to_the_lowest_pair():
    surrogate = Surrogate(np.transpose(EDGES), BITS, np.zeros((4, 2)))
    assert moves(nettack(surrogate, 0, 0, 1, degree_threshold=None)) == [("feature", 0, 0, False)]
    attack = nettack(surrogate, 0, 0, 1, influencers=[2, 1], perturb="edges", degree_threshold=None)
    assert moves(attack) == [("edge", 1, 2, False)]


def test_an_exhausted_attack_stops_and_says_so(example):
    attack = nettack(example, 0, 0, perturb="edges")  # no flip passes the degree test here
    assert (attack.budget, attack.flips) == (4, ())
    assert attack.note == "Node 0 got 0 of its 4 flips, as no allowed flip was left."
    assert len(nettack(example, 0, 0, 9, perturb="edges", degree_threshold=None).flips) == 5
    undoing = nettack(example, 0, 0, 9, perturb="edges", degree_threshold=None, undo=True)
    assert len(undoing.flips) == 9


def test_influencers_are_the_neighbours_that_exist(example):
    assert choose_influencers(example, 0, 0, 1).tolist() == [1]  # -1.905 against -2.203
    drawn = {choose_influencers(example, 2, 0, 1, seed=seed)[0] for seed in range(20)}
    assert drawn == {0, 1, 3}

    path = Surrogate(([0, 1, 2], [1, 2, 3]), np.eye(5), np.eye(5)[:, :2])
    chosen = choose_influencers(path, 0, 0)
    attack = nettack(path, 0, 0, 2, influencers=chosen, degree_threshold=None)
    assert (attack.attackers, [flip.node for flip in attack.flips]) == ((1,), [1, 1])
    isolated = nettack(path, 4, 0, influencers=choose_influencers(path, 4, 0))
    assert isolated.note == "Node 4 got 0 of its 2 flips, as it has no influencer."


def test_a_second_attack_equals_a_fresh_one_and_the_input_is_unchanged():
    matrix = sparse.csr_array(dense.adjacency(EDGES, 6) + np.eye(6))
    features = sparse.lil_matrix(BITS)
    used = Surrogate(matrix, features, WEIGHT)
    first = nettack(used, 3, 1, 6, degree_threshold=None)
    assert {flip.kind for flip in first.flips} == {"edge", "feature"}
    fresh = Surrogate(np.transpose(EDGES), BITS, WEIGHT)
    assert nettack(used, 0, 0, degree_threshold=None) == nettack(fresh, 0, 0, degree_threshold=None)
    np.testing.assert_array_equal(matrix.toarray(), dense.adjacency(EDGES, 6) + np.eye(6))
    np.testing.assert_array_equal(features.toarray(), BITS)


def test_the_random_attack_links_to_other_classes_known_ones_first(example):
    known = np.array([-1, 1, -1, 0, -1, 1])  # 1 is a neighbour already, and 3 of the same class
    attack = random_attack(example, 0, 0, 3, known_labels=known)
    assert moves(attack) == [("edge", 0, 5, True), ("edge", 0, 4, True)]
    assert "2 of its 3" in attack.note
    assert {random_attack(example, 0, 0, 1, seed=seed).flips[0].other for seed in range(20)} == {
        3,
        4,
        5,
    }


def test_features_that_are_not_binary_are_never_flipped():
    surrogate = Surrogate(np.transpose(EDGES), BITS / 2, WEIGHT)
    assert {flip.kind for flip in nettack(surrogate, 0, 0, degree_threshold=None).flips} == {"edge"}
    for attack in (nettack, gradient_attack):
        with pytest.raises(ValueError, match=r"binary.*perturb=edges"):
            attack(surrogate, 0, 0, perturb="both")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": 6}, "at most 5, not 6"),
        ({"target": -1}, "at least 0, not -1"),
        ({"target": 1.5}, "integer, not 1.5"),
        ({"label": 2}, "label must be at most 1"),
        ({"budget": -1}, "budget must be at least 0"),
        ({"influencers": [1, 6]}, "node 6"),
        ({"influencers": [0]}, "its own influencer"),
        ({"perturb": "nodes"}, "edges, features, both"),
        ({"degree_threshold": np.nan}, "finite"),
    ],
)
def test_bad_arguments_are_refused(example, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nettack(example, **{"target": 0, "label": 0} | change)


def test_a_surrogate_refuses_parts_that_do_not_fit():
    with pytest.raises(ValueError, match="do not fit"):
        Surrogate(np.transpose(EDGES), BITS, WEIGHT.T)
    with pytest.raises(ValueError, match="node 5"):
        Surrogate(np.transpose(EDGES), BITS[:5], WEIGHT)
    with pytest.raises(ValueError, match="not finite"):
        Surrogate(np.transpose(EDGES), BITS * np.nan, WEIGHT)
