"""One chip with two memories: how far the H200 should lead the H100, and does."""

import operator
import statistics
from typing import Any

from figures_src.memory_wall._hardware_values import (
    H100,
    H200,
    LLAMA,
    h100_bandwidth,
    h100_capacity,
    h200_bandwidth,
    h200_capacity,
)
from figures_src.memory_wall._traffic_values import start_up
from machine_room.records import Record
from machine_room.values import Cell, Table, Value, derived, measured
from snippets.cost import Roofs, operators, transformer

_CONTEXT = 2048
_MACHINES = ("h100", "h200")

twin_bandwidth = (h200_bandwidth / h100_bandwidth).shown_as("×")
twin_extra = (twin_bandwidth - 1).shown_as("%")
twin_capacity = (h200_capacity / h100_capacity).shown_as("×")
h200_wires = measured("chip_anatomy", "bus_bits", machine="h200", part="query")
h100_corner, h200_corner = (
    derived(lambda card: Roofs.from_accelerator(card).ridge, card)
    for card in (H100, H200)
)


def product_gain(tokens: int) -> float:
    """The H100's floor for one of Llama's products, over the H200's."""
    cost = operators.linear(tokens, LLAMA.hidden, LLAMA.ffn)
    slow, fast = (Roofs.from_accelerator(c).time_floor(cost) for c in (H100, H200))
    return slow / fast


def _seconds(machine: str, job: str, **where: Any) -> Value:
    return measured("twin_cards", "seconds", machine=machine, job=job, **where)


def _sensor(machine: str, column: str, job: str, **where: Any) -> Value:
    def median(record: Record) -> float:
        return statistics.median(record.column(column, job=job, **where)[0])

    return measured("twin_cards", median, machine=machine)


def _gain(job: str, **where: Any) -> Value:
    slow, fast = (_seconds(machine, job, **where) for machine in _MACHINES)
    return (slow / fast).shown_as("×")


def _read_rate(machine: str) -> Value:
    moved = measured("twin_cards", "moved_bytes", machine=machine, job="read")
    return moved / _seconds(machine, "read")


_decode_bytes = derived(
    lambda: (
        transformer.weight_bytes_per_decoded_token(LLAMA)
        + _CONTEXT * transformer.kv_cache_bytes_per_token(LLAMA)
    )
)
decode_time = _seconds("h200", "decode")
decode_streaming = (_decode_bytes / _read_rate("h200")).shown_as("s")
decode_memory_share = (decode_streaming / decode_time).shown_as("%")
decode_gain_predicted = (1 + decode_memory_share * (twin_bandwidth - 1)).shown_as("×")

_product_rate = derived(
    lambda: operators.linear(4096, LLAMA.hidden, LLAMA.ffn).flops
) / _seconds("h200", "product", tokens=4096)
_prefill_flops = derived(
    transformer.forward_flops_2n, transformer.matmul_parameters(LLAMA), _CONTEXT
)
prefill_memory_share = (
    1 - _prefill_flops / _product_rate / _seconds("h200", "prefill")
).shown_as("%")
prefill_gain_predicted = (1 + prefill_memory_share * (twin_bandwidth - 1)).shown_as("×")

_JOBS: list[tuple[str, dict[str, Any], Value]] = [
    ("Arithmetic alone", {"job": "arithmetic"}, derived(lambda: 1, unit="×")),
    ("Read (a sum)", {"job": "read"}, twin_bandwidth),
    ("Copy (a negation)", {"job": "copy"}, twin_bandwidth),
    *(
        (words, {"job": "product", "tokens": n}, derived(product_gain, n, unit="×"))
        for words, n in (("Product, 1 token", 1), ("Product, 4,096 tokens", 4096))
    ),
    ("Model, decode", {"job": "decode"}, decode_gain_predicted),
    ("Model, prefill", {"job": "prefill"}, prefill_gain_predicted),
]


def _compared(words: str, where: dict[str, Any], predicted: Value) -> list[Cell]:
    times = (_seconds(machine, **where) for machine in _MACHINES)
    return [words, *times, predicted, _gain(**where)]


twins = Table(
    ["Job", "H100", "H200", "Predicted", "Measured"], [_compared(*job) for job in _JOBS]
)
control_is_a_dead_heat = _gain("arithmetic").near(1, 0.01)
clocks_agree = _sensor("h100", "clock_hz", "arithmetic").near(
    _sensor("h200", "clock_hz", "arithmetic"), 0.01
)
streams_gain_in_full = _gain("read").near(twin_bandwidth, 0.03) & _gain("copy").near(
    twin_bandwidth, 0.03
)
decode_gains_as_predicted = _gain("decode").near(decode_gain_predicted, 0.03)

one_token_gain = _gain("product", tokens=1)
small_products_gain_less = (one_token_gain > 1.1) & (
    one_token_gain < 0.92 * twin_bandwidth
)
_MANY = (256, 384, 512, 1024, 4096)
lead_vanishes = derived(max, *(_gain("product", tokens=n) for n in _MANY)) < 1.05
_held_back = (
    _sensor(machine, "held_by_power", "product", tokens=n)
    for machine in _MACHINES
    for n in _MANY
)
both_are_at_the_limit = derived(min, *_held_back) > 0.5
same_kernel = derived(
    operator.eq,
    *(
        measured("twin_cards", lambda r: r.column("kernel")[0], machine=machine)
        for machine in _MACHINES
    ),
)
_one_token_bytes = derived(
    lambda: operators.linear(1, LLAMA.hidden, LLAMA.ffn).bytes_moved
)
h100_product_share, h200_product_share = (
    (_one_token_bytes / _seconds(m, "product", tokens=1) / _read_rate(m)).shown_as("%")
    for m in _MACHINES
)

_h100_running, _h200_running = (
    _seconds(machine, "product", tokens=1) - start_up.on(machine)
    for machine in _MACHINES
)
gain_after_start_up = (_h100_running / _h200_running).shown_as("×")
start_up_explains_little = gain_after_start_up < (one_token_gain + twin_bandwidth) / 2

prefill_gain = _gain("prefill")
prefill_gains_less = prefill_gain - 1 < 0.5 * (prefill_gain_predicted - 1)
_h100_clock, _h200_clock = (_sensor(m, "clock_hz", "prefill") for m in _MACHINES)
_clock_gain = _h200_clock / _h100_clock
prefill_clock_loss = (1 - _clock_gain).shown_as("%", 1)
_prefill_held = (_sensor(m, "held_by_power", "prefill") for m in _MACHINES)
prefill_is_at_the_limit = (derived(min, *_prefill_held) > 0.5) & (_clock_gain < 1)
# Amdahl's law backwards: one share gains by the bandwidth, and the rest by the clock.
prefill_share_seen = (
    (prefill_gain - _clock_gain) / (twin_bandwidth - _clock_gain)
).shown_as("%")
clock_explains_little = prefill_share_seen < 0.6 * prefill_memory_share
