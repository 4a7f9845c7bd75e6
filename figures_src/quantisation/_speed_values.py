"""What four-bit weights should gain in speed, and what three kernels make of them."""

import math
from functools import partial

from figures_src.quantisation._format_values import LLAMA, llama_bytes, stored_bits
from machine_room.records import Record
from machine_room.values import (
    Table,
    Value,
    cited,
    data_sheet,
    derived,
    given,
    measured,
    speed_up,
)
from snippets import facts
from snippets.cost import Roofs, operators, quantised, transformer

_speed = partial(measured, "int4_speed")
card = _speed(lambda record: record.short_device)
matrix_rows = _speed("rows", contender="fused", tokens=1)
matrix_columns = _speed("columns", contender="fused", tokens=1)
_weights = matrix_rows * matrix_columns
whole_bytes = (2 * _weights).shown_as("B")
packed_bytes = _speed("weight_bytes", contender="packed")


def ideal_gain(
    tokens: int, inputs: int, outputs: int, bits: float, roofs: Roofs
) -> float:
    """The roofline's time for 16-bit weights over its time for narrower ones."""
    whole = roofs.time_floor(operators.linear(tokens, inputs, outputs))
    return whole / roofs.time_floor(
        quantised.fused_linear(tokens, inputs, outputs, bits)
    )


def unfused_gain(
    tokens: int, inputs: int, outputs: int, bits: float, roofs: Roofs
) -> float:
    """The same, if one kernel writes the weights out and another multiplies."""
    whole = roofs.time_floor(operators.linear(tokens, inputs, outputs))
    expanding = roofs.time_floor(quantised.dequantise(inputs * outputs, bits))
    return whole / (whole + expanding)


def ridge_of(key: str) -> Value:
    chip = facts.accelerator(key)
    return (cited(chip, "bf16_flops") / cited(chip, "memory_bandwidth")).shown_as("")


best_gain = (16 / stored_bits).shown_as("×")
h100_ridge = ridge_of("h100_sxm")
h100_knee = (h100_ridge / best_gain).shown_as("", 2)
_bandwidth = cited(facts.accelerator("h100_sxm"), "memory_bandwidth")
llama_ceiling = (
    _bandwidth / derived(transformer.weight_bytes_per_decoded_token, LLAMA)
).shown_as("tokens/s")
llama_small_ceiling = (
    _bandwidth / derived(quantised.weight_bytes_per_decoded_token, LLAMA, stored_bits)
).shown_as("tokens/s")
llama_speeds_up = (llama_small_ceiling / llama_ceiling).shown_as("×", 2)
llama_quarter = (llama_bytes / 4).shown_as("B", 2)

ROOFS = derived(
    Roofs,
    data_sheet("int4_speed", "bf16_flops"),
    data_sheet("int4_speed", "memory_bandwidth"),
)
unfused_predicted = derived(
    unfused_gain, 1, matrix_columns, matrix_rows, stored_bits, ROOFS, unit="×"
)


def _gain(contender: str, tokens: int) -> Value:
    return speed_up("int4_speed", contender, "16-bit", tokens=tokens)


def _last_win(record: Record, contender: str, over: str) -> int:
    """The most tokens at which the contender is ahead."""
    batches = record.distinct("tokens", contender=contender)
    ahead = (m for m in batches if record.speed_up(contender, over, tokens=m) > 1)
    return max(ahead, default=0)


fused_one, fused_sixteen = _gain("fused", 1), _gain("fused", 16)
fused_eight = _gain("fused", 8)
portable_sixteen = _gain("portable", 16)
fused_thirty_two, portable_thirty_two = _gain("fused", 32), _gain("portable", 32)
hopper_helps = fused_thirty_two > 1.1 * portable_thirty_two
unfused_one = _gain("dequantise", 1)
pytorch_one, pytorch_sixteen = _gain("pytorch", 1), _gain("pytorch", 16)
whole_time = _speed("seconds", contender="16-bit", tokens=1)
fused_time = _speed("seconds", contender="fused", tokens=1)
fused_last_win = _speed(partial(_last_win, contender="fused", over="16-bit"))
fused_first_loss = 2 * fused_last_win
kernel_decides = (fused_one > 2.8) & (unfused_one < 0.5)
unfused_is_predicted = unfused_one.near(unfused_predicted, 0.15)
eight_cost_the_same = fused_eight.near(fused_one, 0.05)
pytorch_crosses = (pytorch_one > 1) & (pytorch_sixteen < 1)
fused_sixty_four = _gain("fused", 64)
promised_sixty_four = derived(
    ideal_gain, 64, matrix_columns, matrix_rows, stored_bits, ROOFS, unit="×"
)
gain_ends_early = (fused_sixty_four < 0.7 * promised_sixty_four) & (
    derived(getattr, ROOFS, "ridge") > fused_first_loss
)
unfused_wins_at_last = _gain("dequantise", 512) > _gain("fused", 512)

_card_bandwidth = data_sheet("int4_speed", "memory_bandwidth")
_fused_rate = (packed_bytes / fused_time).shown_as("B/s")
_whole_rate = (whole_bytes / whole_time).shown_as("B/s")
h100_fused_rate, h100_whole_rate = _fused_rate.on("h100"), _whole_rate.on("h100")
h100_passes_the_ceiling = (
    (fused_one > best_gain)
    & (_fused_rate > _whole_rate)
    & (_fused_rate < _card_bandwidth)
).on("h100")
h200_fused_one = fused_one.on("h200")
h200_falls_short = ((_fused_rate < _whole_rate) & (fused_one < best_gain)).on("h200")

h200_bandwidth_gain = (
    _card_bandwidth.on("h200") / _card_bandwidth.on("h100")
).shown_as("×", 2)
h200_lead_at_one = (fused_time.on("h100") / fused_time.on("h200")).shown_as("×", 2)
_sixty_four_time = _speed("seconds", contender="fused", tokens=64)
h100_sixty_four_time = _sixty_four_time.on("h100")
h200_sixty_four_time = _sixty_four_time.on("h200")
memory_stops_mattering = h200_lead_at_one.near(
    h200_bandwidth_gain, 0.1
) & h200_sixty_four_time.near(h100_sixty_four_time, 0.05)
_hopper_lead = speed_up("int4_speed", "fused", "portable", tokens=16)
h200_hopper_lead = _hopper_lead.on("h200").shown_as("×", 2)
slow_memory_hides_it = _hopper_lead.on("h100").near(1, 0.03) & (h200_hopper_lead > 1.1)


def _counter(column: str, name: str, tokens: int, unit: str = "%") -> Value:
    return _speed(column, counted=name, tokens=tokens, unit=unit)


_COUNTED = {
    "16-bit": "cuBLAS, bf16",
    "fused": "Ours",
    "portable": "Ours, portable",
    "pytorch": "PyTorch's",
}
counters = Table(
    ["Kernel", "Tokens", "Read", "Memory busy", "L1 busy", "Tensor cores busy"],
    [
        [
            _COUNTED[name],
            str(tokens),
            _counter("dram_bytes", name, tokens, unit="B"),
            *(_counter(f"{u}_busy", name, tokens) for u in ("dram", "l1", "tensor")),
        ]
        for name, tokens in [
            ("16-bit", 1),
            ("fused", 1),
            ("portable", 16),
            ("fused", 16),
            ("fused", 128),
            ("pytorch", 16),
        ]
    ],
)
reads_them_once = _counter("dram_bytes", "fused", 1).near(packed_bytes, 0.02)
busy_ratio = _counter("dram_busy", "fused", 1) / _counter("dram_busy", "16-bit", 1)
gain_from_counters = (best_gain * busy_ratio).shown_as("×", 2)
counters_come_near = gain_from_counters.near(fused_one, 0.07) & (
    gain_from_counters < fused_one
)
occupancy_one = _counter("occupancy", "fused", 1)
occupancy_sixteen = _counter("occupancy", "portable", 16)
occupancy_falls = occupancy_sixteen < 0.7 * occupancy_one


def _memory_starts_to_rest(name: str) -> Value:
    memory, *others = (
        _counter(f"{unit}_busy", name, 16) for unit in ("dram", "l1", "issue", "tensor")
    )
    at_one = _counter("dram_busy", "fused", 1)
    return (memory > derived(max, *others)) & (memory < 0.95 * at_one)


memory_starts_to_rest = _memory_starts_to_rest("fused") & _memory_starts_to_rest(
    "portable"
)
HOPPER_ROWS = 256
hopper_rows = given(HOPPER_ROWS)
hopper_blocks = derived(math.ceil, matrix_rows / hopper_rows)
sm_count = _speed(lambda record: record.machine["sm_count"])
hopper_leaves_sms_idle = hopper_blocks < sm_count
# The counter counts an instruction once for all 32 lanes of a warp.
hopper_instructions = (
    32 * _counter("instructions", "fused", 16, unit="") / _weights
).shown_as("", 2)
hopper_issue_busy = (
    _counter("issue_busy", "fused", 16) * sm_count / hopper_blocks
).shown_as("%", 2)
tensor_cores_idle = _counter("tensor_busy", "fused", 128) < 0.5
pytorch_fills_l1 = _counter("l1_busy", "pytorch", 16) > 0.9
marlin_tokens = derived(min, cited(facts.published("marlin"), "near_ideal_up_to_batch"))
marlin_most_tokens = derived(
    max, cited(facts.published("marlin"), "near_ideal_up_to_batch")
)
