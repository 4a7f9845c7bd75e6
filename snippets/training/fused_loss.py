"""The output layer and the loss as one operator, whose logits are read only once."""

from typing import Any

import torch
from torch import Tensor, nn

from kernels.cross_entropy import cross_entropy
from snippets.training.compiled import Compiler, Mark
from snippets.transformer.model import Transformer


class FusedLoss(torch.autograd.Function):
    """The mean loss of `x @ weight.T`, with the vocabulary padded to a `multiple`."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, targets: Tensor, multiple: int
    ) -> Tensor:
        ctx.vocab = len(weight)
        padded = nn.functional.pad(weight, (0, 0, 0, -ctx.vocab % multiple))
        losses, slopes = cross_entropy(x @ padded.T, targets, vocab=ctx.vocab)
        # Under autocast, the product may have been taken in a narrower format.
        ctx.save_for_backward(x.to(slopes.dtype), padded.to(slopes.dtype), slopes)
        return losses.mean()

    @staticmethod
    def backward(ctx: Any, dloss: Tensor) -> tuple[Tensor, Tensor, None, None]:
        if torch.is_grad_enabled():
            raise RuntimeError("FusedLoss has no second derivative")
        x, padded, slopes = ctx.saved_tensors
        # Scaling the slopes would be another pass over the largest array, and scaling
        # after the sum over tokens would be too late to keep fp16 from overflowing.
        share = dloss / len(x)
        dweight = slopes.T @ (x * share)
        return slopes @ padded * share, dweight[: ctx.vocab], None, None


def fused_mark(compiler: Compiler, multiple: int) -> Mark:
    """For `compiled_loss`: the last norm, then `FusedLoss` in the vectors' dtype."""
    normalised = compiler(_normalised)

    def mark(model: Transformer, x: Tensor, targets: Tensor) -> Tensor:
        weight = model.lm_head.weight.to(x.dtype)
        return FusedLoss.apply(normalised(model, x), weight, targets, multiple)

    return mark


def _normalised(model: Transformer, x: Tensor) -> Tensor:
    return model.norm(x.flatten(0, 1)).to(x.dtype)
