import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from gnnx.ops.contrastive import contrastive_loss

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]


def plain_loss(first, second, temperature):
    """The definition, one view at a time."""
    u, v = (view / view.norm(dim=1, keepdim=True) for view in (first, second))
    total = 0
    for own, other in ((u, v), (v, u)):
        between = own @ other.T / temperature
        within = (own @ own.T / temperature).masked_fill(torch.eye(len(u), dtype=bool), -torch.inf)
        total += (torch.cat([between, within], 1).logsumexp(1) - between.diag()).mean()
    return total / 2


def random_views(nodes, width, seed=0):
    return torch.randn(2, nodes, width, generator=torch.Generator().manual_seed(seed)).double()


def with_gradient(loss, views, *args, **options):
    views = views.clone().requires_grad_()
    value = loss(*views, *args, **options)
    (3 * value).backward()
    return value.detach().cpu().double(), views.grad.cpu().double()


@pytest.mark.parametrize("tile", [1, 4, None])
def test_worked_example(tile):
    views = torch.tensor([[[1, 0], [0, 1], [3, 4]], [[4, 3], [0, 2], [-1, 0]]]).double()
    value, gradient = with_gradient(contrastive_loss, views, 0.5, tile=tile)
    assert value.item() == pytest.approx(1.698781, abs=1e-6)
    expected = [0, -0.021247, 0.108143, 0, 0.077354, -0.058016]
    assert (gradient[0] / 3).flatten().tolist() == pytest.approx(expected, abs=1e-6)


@settings(max_examples=40)
@given(
    nodes=st.integers(1, 12),
    width=st.integers(2, 5),
    tile=st.integers(1, 30),
    temperature=st.sampled_from([0.001, 0.02, 0.04, 0.5, 7.0]),
    seed=st.integers(0, 99),
)
def test_any_tiling_matches_the_definition(nodes, width, tile, temperature, seed):
    views = random_views(nodes, width, seed)
    torch.testing.assert_close(
        with_gradient(contrastive_loss, views, temperature, tile=tile),
        with_gradient(plain_loss, views, temperature),
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("temperature", [0.005, 0.031, 0.4])
def test_float32_products_match_the_definition(temperature, device):
    views = random_views(451, 64)  # two uneven tiles, large enough for oneDNN
    value, gradient = with_gradient(contrastive_loss, views.float().to(device), temperature)
    expected, expected_gradient = with_gradient(plain_loss, views, temperature)
    assert value.item() == pytest.approx(expected.item(), rel=1e-5)
    assert (gradient - expected_gradient).norm() < 1e-4 * expected_gradient.norm()


@pytest.mark.parametrize("temperature", [0.001, 0.031])
@pytest.mark.parametrize("sign", [1, -1])
def test_equal_and_opposite_rows_neither_overflow_nor_vanish(temperature, sign):
    views = torch.tensor([[[1.0, 0.0]], [[sign, 0.0]]])
    value, gradient = with_gradient(contrastive_loss, views, temperature)
    assert value.item() == pytest.approx(0, abs=1e-3)
    assert gradient.abs().max() < 1e-2


def test_rows_of_zeros_are_similar_to_nothing():
    value, gradient = with_gradient(contrastive_loss, torch.zeros(2, 4, 3), 0.5)
    assert value.exp().item() == pytest.approx(7)
    assert not gradient.any()


def test_nothing_larger_than_a_tile_or_the_rows_is_made():
    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            result = func(*args, **kwargs or {})
            sizes.extend(each.numel() for each in tree_leaves(result) if torch.is_tensor(each))
            return result

    views = random_views(100, 4)
    with Watch():
        with_gradient(contrastive_loss, views, 0.5, tile=50)
    assert max(sizes) == 50 * 50


@pytest.mark.parametrize("temperature", [0.01, 0.5])
def test_it_stays_on_the_device_of_its_input(temperature):
    views = torch.empty(2, 20, 4, device="meta", requires_grad=True)
    contrastive_loss(*views, temperature, tile=16).backward()
    assert views.grad.is_meta


def test_half_precision_is_summed_in_float32():
    views = random_views(40, 8).bfloat16()
    with torch.autocast("cpu"):
        value, gradient = with_gradient(contrastive_loss, views, 0.1)
    expected, expected_gradient = with_gradient(plain_loss, views.double(), 0.1)
    assert value.item() == pytest.approx(expected.item(), rel=1e-5)
    torch.testing.assert_close(gradient, expected_gradient, rtol=5e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("shapes", "temperature", "message"),
    [
        ([(3, 2), (4, 2)], 0.5, "two of one shape"),
        ([(0, 2), (0, 2)], 0.5, "at least one node"),
        ([(3, 2), (3, 2)], 0.0, "positive number"),
        ([(3, 2), (3, 2)], float("nan"), "positive number"),
    ],
)
def test_bad_input_is_refused(shapes, temperature, message):
    with pytest.raises(ValueError, match=message):
        contrastive_loss(*map(torch.ones, shapes), temperature)
