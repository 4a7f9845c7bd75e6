"""The tests' quicker compiler gives just what a reader's does."""

import os
from pathlib import Path

import pytest
import torch

from kernels.cuda import _on_cpu
from kernels.cuda.row_softmax import row_softmax
from tests.cuda import needs_emulator


@needs_emulator
def test_barriers_and_shuffles_give_the_same_bits(monkeypatch):
    x = torch.randn(3, 1000, generator=torch.Generator().manual_seed(0))
    monkeypatch.setattr(_on_cpu, "_library", _on_cpu._library.__wrapped__)
    quick = row_softmax(x)
    if (folder := Path(os.environ.get("CC", "")).parent).match("emulator-*"):
        assert (folder / "prelude.h.gch").exists()
        monkeypatch.delenv("CC")
    assert torch.equal(row_softmax(x), quick)
    assert quick.numpy() == pytest.approx(x.softmax(-1).numpy(), rel=1e-5)
