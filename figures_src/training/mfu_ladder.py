"""Whole training steps of GPT-2 124M's shape, with one change at a time from plain fp32
PyTorch: the first losses, the time, and the kernels that the time went to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import torch
from torch import Tensor

from figures_src.training._apart import apart, require_rows
from figures_src.training._shapes import DRY, GPT2, SMALL
from figures_src.training._timed import peak_memory, start_afresh, time_steps
from machine_room.experiment import Bench, experiment
from machine_room.profiling import launches
from snippets.training.gpt import build_gpt
from snippets.training.rung_step import make_step
from snippets.training.rungs import Rung, ladder
from snippets.transformer.model import Transformer

_CHECKED_STEPS = 3
_NAME_LETTERS = 120  # of a kernel's name, which may run to thousands


@experiment(devices=("cuda", "cpu"), limit_seconds=1200)
def run(bench: Bench) -> None:
    shape, length = bench.pick((GPT2, 1024), cpu=(SMALL, 32), dry=(DRY, 8))
    small = 8 if bench.fits(28e9) else 2 if bench.fits(8e9) else 1
    small = bench.pick(small, cpu=2, dry=1)
    start, rungs = build_gpt(shape), ladder(small, 4 * small)
    sample = torch.randint(shape.vocab, (small, length + 1), device=bench.device)
    # One at a time: a run has the card to itself, and so has its own clock.
    for name, rung in rungs.items():
        if rung.fused_loss and bench.device != "cuda":
            continue
        with apart(bench, name):
            _time(bench, name, rung, start, sample)
    require_rows(bench)
    if bench.device == "cuda":  # Last, because the profiler slows later launches.
        for name in [row["rung"] for row in bench.rows]:
            with apart(bench, f"kernels of {name}"):
                _profile(bench, name, rungs[name], start, sample)


def _set_up(
    bench: Bench, rung: Rung, start: Transformer, sample: Tensor
) -> tuple[Callable[[Tensor], Tensor], Tensor]:
    start_afresh(bench)
    step = make_step(start, rung, bench.device, bench.compiled)
    # Copies of the same rows have the same mean loss, and the same gradient.
    return step, sample.repeat(rung.sequences // len(sample), 1)


def _time(
    bench: Bench, name: str, rung: Rung, start: Transformer, sample: Tensor
) -> None:
    step, copies = _set_up(bench, rung, start, sample)
    losses = [step(copies).item() for _ in range(_CHECKED_STEPS)]
    start_afresh(bench)  # The compiler's trial runs are no part of a step's peak.
    on_new_rows = partial(_on_new_rows, step, copies, start.shape.vocab)
    bench.add_row(
        study="step",
        rung=name,
        **asdict(start.shape),
        sequences=rung.sequences,
        length=sample.shape[1] - 1,
        losses=losses,
        **time_steps(bench, {name: on_new_rows}, turn_seconds=0.25)[name],
        **peak_memory(bench),
    )


def _profile(
    bench: Bench, name: str, rung: Rung, start: Transformer, sample: Tensor
) -> None:
    step, rows = _set_up(bench, rung, start, sample)
    found = launches(partial(_on_new_rows, step, rows, start.shape.vocab), bench.device)
    counts = Counter(launch.kernel[:_NAME_LETTERS] for launch in found)
    seconds = dict.fromkeys(counts, 0.0)
    for launch in found:
        seconds[launch.kernel[:_NAME_LETTERS]] += launch.seconds
    bench.add_row(
        study="kernels",
        rung=name,
        kernels=list(counts),
        launches=list(counts.values()),
        kernel_seconds=list(seconds.values()),
    )


def _on_new_rows(step: Callable[[Tensor], Tensor], like: Tensor, vocab: int) -> Tensor:
    """Rows learnt by heart would have gradients near zero, which cost less power."""
    return step(torch.randint_like(like, vocab))
