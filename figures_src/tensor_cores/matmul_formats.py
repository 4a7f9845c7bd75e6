"""One projection through the library in each number format: its rate in each layout of
the weights, its clock and power in a sustained run, and the activity of the SM's pipes.
"""

import math
import statistics
import time
from collections.abc import Callable
from functools import partial

import pynvml
import torch

from figures_src.tensor_cores._rig import (
    capability,
    checked,
    formats,
    library,
    note_kernels,
    projection,
    random_matrix,
    timings,
)
from figures_src.tensor_cores._two_of_four import can_pack, packed, pruned
from kernels.cuda.tile_products import mma_matmul
from machine_room.experiment import Bench, experiment
from machine_room.profiling import NoCounters, counters
from machine_room.timing import Call, synchronise, time_calls
from snippets.measuring import sensors

_ALLOWED = {"fp32": 1e-5, "tf32": 1e-3, "fp16": 1e-3, "int8": 0.0}
_BATCH_SECONDS = 0.04
_OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"
_METRICS = {
    "tensor_percent": "sm__pipe_tensor_cycles_active" + _OF_PEAK,
    "fma_percent": "sm__pipe_fma_cycles_active" + _OF_PEAK,
    "l1_percent": "l1tex__throughput" + _OF_PEAK,
    "l2_percent": "lts__throughput" + _OF_PEAK,
    "dram_percent": "dram__throughput" + _OF_PEAK,
    "instructions": "smsp__inst_executed.sum",
    "cycles": "sm__cycles_elapsed.max",
    "nanoseconds": "gpu__time_duration.sum",
}


@experiment(needs=("cupy", "pynvml"), limit_seconds=300)
def run(bench: Bench) -> None:
    if capability(bench.device) < 75:
        bench.skip("the matrix instruction used here needs compute capability 7.5")
    sizes = projection(bench)
    products = _products(bench.device, **sizes)
    calls: dict[str, Call] = {}
    for name, product in products.items():
        a, b = product.args
        for layout, weight in (("by columns", b), ("by rows", b.contiguous())):
            label = name if layout == "by columns" else f"{name} {layout}"
            if name == "our kernel" and layout == "by rows":
                continue
            call = partial(product.func, a, weight, **product.keywords)
            try:
                result = call()
            except (RuntimeError, ValueError) as refusal:
                bench.text[f"refused: {label}"] = str(refusal).splitlines()[0]
                continue
            error = checked(result, a, weight, _ALLOWED.get(name, 1e-2), label)
            bench.add_row(part="error", contender=label, error=error)
            calls[label] = call
    for label, columns in timings(bench, calls, turn_seconds=0.008).items():
        bench.add_row(part="race", contender=label, **sizes, **columns)

    read = _sensors(bench)
    for name in formats(bench.device):
        if name in calls:
            settled = _sustain(bench, calls[name], read)
            bench.add_row(part="sustained", contender=name, **sizes, **settled)
    _count(bench, sizes)
    note_kernels(bench, calls)


def _products(device: str, m: int, k: int, n: int) -> dict[str, partial[torch.Tensor]]:
    """Each format's product, with the weight laid out as a linear layer has it."""
    products = {}
    for name in formats(device):
        a, b = random_matrix(name, m, k, device), random_matrix(name, n, k, device).T
        products[name] = partial(library(name, device, torch.bfloat16), a, b)
    products["our kernel"] = partial(mma_matmul, *products["fp16"].args)
    return products


def _sensors(bench: Bench) -> Callable[[], dict[str, float]]:
    if bench.dry_run:
        return dict
    try:
        card = sensors.open_card()
        sensors.read_sensors(card)
    except pynvml.NVMLError as error:
        bench.text["no_sensors"] = str(error)
        return dict
    return partial(sensors.read_sensors, card)


def _sustain(
    bench: Bench, call: Call, read: Callable[[], dict[str, float]]
) -> dict[str, float]:
    """The mean time and sensor readings, once the clock has had time to settle."""
    batch = bench.pick(
        math.ceil(_BATCH_SECONDS / time_calls(call, bench.device)), dry=1
    )
    settling, counted = bench.pick((10, 20), dry=(1, 1))
    for _ in range(settling * batch):
        call()
    synchronise(bench.device)
    started, readings = time.perf_counter(), []
    for _ in range(counted):
        for _ in range(batch):
            call()
        readings.append(read())  # While the card works through the batch.
        synchronise(bench.device)
    seconds = (time.perf_counter() - started) / (counted * batch)
    means = {key: statistics.fmean(r[key] for r in readings) for key in readings[0]}
    return {"seconds": seconds, **means}


def counted_calls(device: str, m: int, k: int, n: int) -> dict[str, Call]:
    """What runs under Nsight Compute, in a process of its own."""
    products = _products(device, m, k, n)
    x, weight = products["fp16"].args
    calls: dict[str, Call] = dict(products)
    wider = random_matrix("fp16", n + 1, k, device).T
    calls["fp16, odd n"] = partial(torch.matmul, x, wider)
    calls["fp16, 16 tokens"] = partial(torch.matmul, x[:16], weight)
    if can_pack(device):
        sparse = packed(pruned(weight.T))
        calls["fp16 sparse"] = partial(torch.nn.functional.linear, x, sparse)
    return calls


def _count(bench: Bench, sizes: dict[str, int]) -> None:
    try:
        counted = counters(counted_calls, [*_METRICS.values()], bench.device, **sizes)
    except NoCounters as reason:
        bench.text["no_counters"] = str(reason)
        return
    for name, kernels in counted.items():
        if not kernels:
            continue
        longest = max(kernels, key=lambda k: k.metrics.get(_METRICS["cycles"], 0))
        found = {
            column: longest.metrics[metric]
            for column, metric in _METRICS.items()
            if metric in longest.metrics
        }
        bench.add_row(
            part="counters", contender=name, kernel=longest.kernel, **sizes, **found
        )
