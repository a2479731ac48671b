"""Each fused op against the same formula in plain torch: values and every gradient."""

import copy
import itertools
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from torch.nn import functional
from torch.testing import assert_close

from gnnx import ops
from gnnx.ops import exponential, launch
from gnnx.structure import Pattern, Structure


@pytest.fixture(params=[1, 3], ids=["serial", "parallel"])
def threads(request, monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(launch, "_MIN_WORK_PER_CHUNK", 1)
    torch.set_num_threads(request.param)
    torch.manual_seed(0)
    yield request.param
    torch.set_num_threads(before)


def leaf(*shape):
    return torch.randn(*shape, requires_grad=True)


def assert_same(fused, plain, inputs, plain_inputs=None, tolerance=1e-4):
    assert_close(fused, plain, rtol=tolerance, atol=tolerance)
    upstream = torch.randn_like(plain)
    found = torch.autograd.grad(fused, inputs, upstream)
    expected = torch.autograd.grad(plain, plain_inputs or inputs, upstream)
    assert_close(found, expected, rtol=tolerance, atol=tolerance)


def check_propagate(n, src, dst, width, weighted, term_kind, with_self, with_base):
    src, dst = np.array(src, np.int64), np.array(dst, np.int64)
    x, options = leaf(n, width), {}
    inputs, messages = [x], x[src]
    if term_kind:
        table = leaf(3 if term_kind == "shared" else len(src), width)
        rows = (src + dst) % 3 if term_kind == "shared" else None
        options["term"] = ops.EdgeTerm(table, rows)
        messages = torch.relu(messages + (table if rows is None else table[rows]))
        inputs.append(table)
    if weighted:
        options["weight"] = leaf(len(src))
        messages = messages * options["weight"][:, None]
    plain = torch.zeros(n, width).index_add(0, torch.from_numpy(dst), messages)
    if with_self:
        options["self_weight"] = leaf(n)
        plain = plain + options["self_weight"][:, None] * x
    if with_base:
        options["base"] = leaf(n, width)
        plain = plain + options["base"]
    inputs += [value for key, value in options.items() if key != "term"]
    assert_same(ops.propagate(Pattern(src, dst, n, n), x, **options), plain, inputs)


def test_propagate_with_every_option(threads):
    src, dst = np.random.default_rng(0).integers(0, 30, (2, 200))
    flags = (False, True)
    for options in itertools.product(flags, (None, "shared", "own"), flags, flags):
        for width in (32, 70):
            check_propagate(33, src, dst, width, *options)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.integers(1, 6), st.integers(1, 20), st.sampled_from([None, "shared", "own"]))
def test_propagate_on_small_multigraphs(data, n, width, term_kind):
    torch.manual_seed(0)
    edges = data.draw(st.lists(st.tuples(*[st.integers(0, n - 1)] * 2), max_size=10))
    src, dst = [u for u, _ in edges], [v for _, v in edges]
    weighted, with_self, with_base = data.draw(st.tuples(*[st.booleans()] * 3))
    check_propagate(n, src, dst, width, weighted, term_kind, with_self, with_base)


def random_edges():
    """A multigraph on 33 nodes with loops, whose last three nodes are isolated."""
    src, dst = np.random.default_rng(0).integers(0, 30, (2, 120))
    return Pattern(src, dst, 33, 33), torch.from_numpy(src), torch.from_numpy(dst)


def with_term(x, src, kind):
    """An edge term, the messages with it, and the tensors that they depend on."""
    if kind is None:
        return None, x[src], [x]
    table = leaf(3 if kind == "shared" else len(src), x.shape[1])
    term = ops.EdgeTerm(table, src.numpy() % 3 if kind == "shared" else None)
    return term, (x[src] + (table[src % 3] if kind == "shared" else table)).relu(), [x, table]


def summed(values, dst):
    return torch.zeros(33, *values.shape[1:]).index_add(0, dst, values)


@pytest.mark.parametrize("kind", [None, "shared", "own"])
@pytest.mark.parametrize(("heads", "size", "weighted"), [(1, 70, False), (3, 5, True)])
def test_attend(threads, kind, heads, size, weighted):
    edges, src, dst = random_edges()
    x, scores = leaf(33, heads * size), leaf(120, heads)
    term, messages, inputs = with_term(x, src, kind)
    weight = (torch.rand(120) + 0.1).requires_grad_() if weighted else None
    torch.manual_seed(1)
    mask = ops.norm_relu_dropout(torch.ones(1, 120 * heads), dropout=0.25).view(120, heads)
    torch.manual_seed(1)
    fused = ops.attend(edges, x, scores, weight=weight, term=term, dropout=0.25)
    powers = scores.exp() * (weight[:, None] if weighted else 1)
    shares = mask * powers / summed(powers, dst)[dst]
    plain = summed(shares.repeat_interleave(size, dim=1) * messages, dst)
    assert_same(fused, plain, [*inputs, scores, *[weight] * weighted])


def test_attend_with_extreme_scores_and_absent_edges():
    star = Pattern(np.array([0, 1, 2, 0]), np.array([0, 0, 0, 1]), 3, 2)
    weight = torch.tensor([1.0, 1, 0, 0], requires_grad=True)
    scores = torch.tensor([[-1e4], [-1e4], [1e4], [0]])
    out = ops.attend(star, torch.tensor([[1.0], [3], [9]]), scores, weight=weight)
    assert out.tolist() == [[2], [0]]
    assert torch.autograd.grad(out.sum(), weight)[0].isfinite().all()


@pytest.mark.parametrize("kind", [None, "shared", "own"])
def test_relu_max(threads, kind):
    edges, src, dst = random_edges()
    x = leaf(33, 70)
    term, messages, inputs = with_term(x, src, kind)
    rows = [torch.cat([torch.zeros(1, 70), messages[dst == v]]).max(0).values for v in range(33)]
    assert_same(ops.relu_max(edges, x, term=term), torch.stack(rows), inputs)


@pytest.mark.parametrize("weighted", [False, True])
def test_gated_mean_of_end_sums(threads, weighted):
    edges, src, dst = random_edges()
    x, ends, base = leaf(33, 70), leaf(33, 140), leaf(120, 70)
    floor, weight = ((torch.rand(size) + 0.1).requires_grad_() for size in (33, 120))
    scores = ops.end_sums(edges, ends, base)
    fused = ops.gated_mean(edges, x, scores, floor, weight=weight if weighted else None)
    gates = (base + ends[src, :70] + ends[dst, 70:]).sigmoid()
    gates = gates * weight[:, None] if weighted else gates
    plain = summed(gates * x[src], dst) / (summed(gates, dst) + floor[:, None])
    assert_same(fused, plain, [x, ends, base, floor, *[weight] * weighted])


def test_gradients_match_finite_differences():
    torch.manual_seed(0)
    edges = Pattern(np.array([0, 1, 2, 2, 1]), np.array([1, 0, 0, 0, 1]), 3, 3)

    def all_three(x, table, scores, weight):
        term = ops.EdgeTerm(table - 1)
        return (
            ops.attend(edges, x, scores, weight=weight, term=term),
            ops.relu_max(edges, x, term=term),
            ops.gated_mean(edges, x, table, weight[:3], weight=weight),
        )

    shapes = [(3, 4), (5, 4), (5, 2), (5,)]
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(all_three, inputs)


def test_the_vector_exponential_is_as_exact_as_float32():
    values = np.linspace(-80, 80, 20001, dtype=np.float32)
    compiled = numba.njit(lambda x: exponential.exp(x))
    found = np.array([compiled(value) for value in values])
    np.testing.assert_allclose(found, np.exp(values.astype(np.float64)), rtol=4e-7)
    assert np.isnan(compiled(np.float32("nan")))
    assert 0 < compiled(np.float32("-inf")) < 1e-30 < 1e30 < compiled(np.float32("inf")) < np.inf


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("mode", ["train", "eval", "no norm"])
def test_norm_relu_dropout(threads, mode, relu):
    x = (torch.randn(50, 70) * 3 + 5 * torch.randn(70)).requires_grad_()
    norm = None if mode == "no norm" else torch.nn.BatchNorm1d(70).train(mode == "train")
    if norm:
        for tensor in (norm.weight, norm.bias, norm.running_mean):
            torch.nn.init.normal_(tensor)
    twin = copy.deepcopy(norm)
    torch.manual_seed(1)
    mask = ops.norm_relu_dropout(torch.ones(50, 70), dropout=0.25)
    torch.manual_seed(1)
    fused = ops.norm_relu_dropout(x, norm, relu, 0.25, base=x.sin() if relu else None)
    plain = twin(x) if twin else x
    plain = x.sin() + plain.relu() * mask if relu else plain * mask
    inputs, twin_inputs = ([x, *(each.parameters() if each else ())] for each in (norm, twin))
    assert_same(fused, plain, inputs, twin_inputs)
    if norm:
        assert_close(norm.state_dict(), twin.state_dict())


def test_norm_is_exact_far_from_zero():
    x = torch.randn(2000, 4, generator=torch.Generator().manual_seed(0)) + 1e4
    fused = ops.norm_relu_dropout(x, torch.nn.BatchNorm1d(4), relu=False)
    assert_close(fused, torch.nn.BatchNorm1d(4).double()(x.double()).float(), atol=1e-3, rtol=0)


def test_one_row_is_normalised_by_the_running_statistics():
    norm, x = torch.nn.BatchNorm1d(3), torch.tensor([[1.0, -2.0, 3.0]])
    assert_close(ops.norm_relu_dropout(x, norm, relu=False), copy.deepcopy(norm).eval()(x))
    assert norm.running_var.tolist() == [1, 1, 1]


def test_dropout_is_unbiased_independent_and_seeded():
    def draw():
        return ops.norm_relu_dropout(torch.ones(4000, 64), dropout=0.3)

    torch.manual_seed(0)
    first, second = draw(), draw()
    assert_close(first.unique(), torch.tensor([0, 1 / 0.7]))
    assert abs(first.mean() - 1) < 0.005
    columns = torch.cat([first[1:], first[:-1], second[1:]], dim=1)
    assert (torch.corrcoef(columns.T) - torch.eye(192)).abs().max() < 0.085
    torch.manual_seed(0)
    assert torch.equal(draw(), first)


def test_nan_is_not_swallowed():
    x = torch.tensor([[float("nan")], [1.0]])
    edge = Pattern(np.array([0]), np.array([1]), 2, 2)
    assert ops.norm_relu_dropout(x)[0].isnan()
    assert ops.propagate(edge, x, term=ops.EdgeTerm(torch.zeros(1, 1)))[1].isnan()
    assert ops.relu_max(edge, x)[1].isnan()
    assert ops.attend(edge, torch.ones(2, 1), x[:1])[1].isnan()
    assert ops.gated_mean(edge, torch.ones(2, 1), x[:1], torch.ones(2))[1].isnan()


def test_embedding_sum(threads):
    table, ids = leaf(9, 20), np.random.default_rng(0).integers(0, [4, 2, 3], (50, 3))
    plain = table[:4][ids[:, 0]] + table[4:6][ids[:, 1]] + table[6:][ids[:, 2]]
    assert_same(ops.embedding_sum(table, ids.astype(np.uint8), (4, 2, 3)), plain, [table])


def test_sparse_rows_multiply_as_dense_ones(threads):
    matrix = sparse.random(30, 50, density=0.1, random_state=0, format="csr")
    rows, weight = ops.SparseRows.from_scipy(matrix), leaf(50, 8)
    plain = torch.tensor(matrix.toarray(), dtype=torch.float32) @ weight
    assert_same(ops.propagate(rows.entries, weight, weight=rows.values), plain, [weight])


def test_pair_product(threads):
    x, pairs = leaf(10, 20), np.random.default_rng(0).integers(0, 10, (60, 2))
    assert_same(ops.pair_product(x, pairs), x[pairs[:, 0]] * x[pairs[:, 1]], [x])


@pytest.mark.parametrize("rows", [3, 2048, 3001])
@pytest.mark.parametrize("transposed", [False, True])
def test_linear(rows, transposed):
    torch.manual_seed(0)
    x, bias, stored = leaf(rows, 80), leaf(70), leaf(80, 70) if transposed else leaf(70, 80)
    weight = stored.T if transposed else stored
    plain = functional.linear(x, weight, bias)
    assert_same(ops.linear(x, weight, bias), plain, [x, weight, bias], tolerance=1e-3)


@pytest.mark.parametrize("shape", [(70, 80), (80, 70)])
def test_linear_ignores_what_lies_behind_its_rows(shape):
    torch.manual_seed(0)
    x = torch.cat([torch.randn(3001, shape[1]), torch.full((999, shape[1]), torch.nan)])[:3001]
    x, weight = x.requires_grad_(), leaf(*shape)
    assert_same(ops.linear(x, weight), x @ weight.T, [x, weight], tolerance=1e-3)


def test_bf16_products_are_close_and_only_where_asked():
    torch.manual_seed(0)
    inputs, upstream = [leaf(3001, 80), leaf(70, 80), leaf(70)], torch.randn(3001, 70)
    with ops.precision("bf16"):
        rounded = ops.linear(*inputs)
    exact = ops.linear(*inputs)
    assert_close(exact, functional.linear(*inputs), rtol=1e-4, atol=1e-4)
    assert rounded.dtype == torch.float32 and (rounded - exact).abs().max() > 1e-2
    results = ([y, *torch.autograd.grad(y, inputs, upstream)] for y in (rounded, exact))
    for found, expected in zip(*results, strict=True):
        assert (found - expected).norm() < 0.01 * expected.norm()


def test_anchor_messages(threads):
    rng = np.random.default_rng(0)
    distance = rng.integers(-1, 5, (12, 7))
    nearest = np.where(distance < 0, -1, rng.integers(0, 12, (12, 7)))
    counts = rng.integers(1, 8, 12)
    sent, own, readout = leaf(12, 20), leaf(12, 20), leaf(20)

    closeness = torch.tensor((distance >= 0) / np.maximum(distance + 1, 1)).float()
    present = torch.tensor(np.arange(7) < counts[:, None])[..., None]
    messages = torch.relu(closeness[..., None] * sent[nearest] + own[:, None]) * present
    plain = torch.cat([messages.sum(1) / present.sum(1), messages @ readout], dim=1)
    fused = ops.anchor_messages(ops.AnchorTable(distance, nearest, counts), sent, own, readout)
    assert_same(torch.cat(fused, dim=1), plain, [sent, own, readout])


EDGE = Pattern(np.array([0]), np.array([1]), 2, 2)
X = torch.ones(2, 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pattern(np.array([2]), np.array([0]), 2, 2), "source id 2"),
        (lambda: Pattern(np.array([0]), np.array([-1]), 2, 2), "destination id -1"),
        (lambda: Pattern(np.array([1.5]), np.array([0]), 2, 2), "integer"),
        (lambda: ops.propagate(EDGE, torch.ones(1, 3)), r"give \(2, width\)"),
        (lambda: ops.propagate(EDGE, X.long()), "float32"),
        (lambda: ops.propagate(EDGE, X, weight=torch.ones(2)), "edge weights"),
        (lambda: ops.propagate(EDGE, X, base=torch.ones(2, 2)), "base rows"),
        (lambda: ops.propagate(EDGE, X, term=ops.EdgeTerm(X)), "edge features"),
        (lambda: ops.propagate(EDGE, X, term=ops.EdgeTerm(X, np.array([2]))), "row 2"),
        (lambda: ops.embedding_sum(X, np.array([[1, 0]]), (1, 1)), "Feature 0 of row 0 is 1"),
        (lambda: ops.attend(EDGE, X, torch.ones(1, 2)), "2 heads cannot share 3"),
        (lambda: ops.attend(EDGE, X, torch.ones(2, 3)), "scores"),
        (lambda: ops.relu_max(EDGE, X, term=ops.EdgeTerm(X)), "edge features"),
        (lambda: ops.gated_mean(EDGE, X, X, torch.ones(2)), "gate scores"),
        (lambda: ops.gated_mean(EDGE, X, X[:1], torch.ones(1)), "floors"),
        (lambda: ops.pair_product(X, np.array([[0, 2]])), "id 2"),
        (lambda: ops.norm_relu_dropout(X, torch.nn.BatchNorm1d(2)), "norm's weights"),
        (lambda: ops.norm_relu_dropout(X, dropout=1.0), "below 1"),
        (lambda: ops.AnchorTable(np.zeros((2, 1), int), np.full((2, 1), 2)), "anchor 2"),
    ],
)
def test_bad_input_never_reaches_compiled_code(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def ring_sum(_=None):
    nodes = np.arange(1000)
    ring = Pattern(nodes, np.roll(nodes, 1), 1000, 1000)
    return float(ops.propagate(ring, torch.from_numpy(np.ones((1000, 8), np.float32)))[5, 5])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_safe_under_threads_and_after_a_fork(threads):
    numba_threads = numba.get_num_threads()
    torch.set_num_threads(threads)  # that call may have started Numba, which resets the count
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ring_sum, range(40))) == [1.0] * 40
    assert ring_sum() == 1.0
    assert (torch.get_num_threads(), numba.get_num_threads()) == (threads, numba_threads)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(ring_sum).get(timeout=60) == 1.0


def test_a_product_of_very_many_rows_is_made_in_blocks(monkeypatch):
    monkeypatch.setattr(sys.modules["gnnx.ops.linear"], "_FRESH_BYTES", 0)
    torch.manual_seed(0)
    x, weight, bias = leaf(8 * 4096 + 1001, 20), leaf(30, 20), leaf(30)
    plain = functional.linear(x, weight, bias)
    assert_same(ops.linear(x, weight, bias), plain, [x, weight, bias], tolerance=2e-3)


@pytest.mark.parametrize("width", [5, 16, 53])
def test_centred_cosine(threads, width):
    sizes, x = [4, 0, 7, 2], leaf(13, width)
    membership = Structure(*np.zeros((2, 0), int), np.array(sizes)).membership
    pairs = np.random.default_rng(0).integers(0, 13, (60, 2))
    centred = torch.cat([each - each.mean(0) for each in x.split(sizes)])
    plain = functional.cosine_similarity(centred[pairs[:, 0]], centred[pairs[:, 1]])
    assert_same(ops.centred_cosine(x, pairs, membership), plain, [x])


def test_chunks_cover_the_rows_and_share_the_entries(threads):
    indptr = np.array([0, 0, 7, 7, 8, 9, 10, 10, 10, 15])
    assert [*launch.chunk_bounds(9, 1, indptr)] == {1: [0, 9], 3: [0, 2, 6, 9]}[threads]
