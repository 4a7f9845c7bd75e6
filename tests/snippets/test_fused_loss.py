"""The fused loss as a reader might use it, outside the rung that it was written for."""

import pytest
import torch
from torch.nn.functional import cross_entropy

pytest.importorskip("triton")
from snippets.training.fused_loss import FusedLoss

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def gradients(loss_of, x, weight):
    leaves = [each.detach().requires_grad_() for each in (x, weight)]
    return torch.autograd.grad(loss_of(*leaves), leaves)


def assert_matches_float64(fused, x, weight, targets):
    exact = gradients(
        lambda x, w: cross_entropy(x @ w.T, targets), x.double(), weight.double()
    )
    for found, wanted in zip(gradients(fused, x, weight), exact, strict=True):
        assert found.dtype == x.dtype
        assert (found - wanted).norm() / wanted.norm() < 2e-3


def test_fp32_inputs_under_autocast_get_fp32_gradients():
    torch.manual_seed(0)
    x, weight = torch.randn(6, 8, device=DEVICE), torch.randn(11, 8, device=DEVICE) / 4
    targets = torch.randint(11, (6,), device=DEVICE)

    def fused(x, weight):
        with torch.autocast(DEVICE, torch.float16):
            return FusedLoss.apply(x, weight, targets, 16)

    assert_matches_float64(fused, x, weight, targets)


def test_fp16_holds_a_mean_whose_sum_it_could_not():
    torch.manual_seed(0)
    x = torch.full((8, 4), 2e4, device=DEVICE).half()
    weight = (torch.randn(11, 4, device=DEVICE) / 1e5).half()
    targets = torch.zeros(8, dtype=torch.long, device=DEVICE)
    (_, found) = gradients(lambda x, w: FusedLoss.apply(x, w, targets, 16), x, weight)
    chances = (x[0].double() @ weight.double().T).softmax(-1)
    chances[0] -= 1
    torch.testing.assert_close(
        found.double(), 2e4 * chances[:, None].expand(11, 4), rtol=2e-3, atol=0
    )


def test_a_second_derivative_is_refused():
    x = torch.ones(2, 4, device=DEVICE, requires_grad=True)
    targets = torch.zeros(2, dtype=torch.long, device=DEVICE)
    loss = FusedLoss.apply(x, torch.eye(4, device=DEVICE), targets, 1)
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(loss, x, create_graph=True)
