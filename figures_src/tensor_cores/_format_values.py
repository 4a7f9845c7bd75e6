"""The numbers and claims about the library's rates, and the counters behind them."""

from functools import reduce
from operator import and_

from figures_src.tensor_cores import _readings as read
from figures_src.tensor_cores._instruction_values import (
    h100_clock,
    h100_peak,
    h100_sms,
    tile_flops,
)
from figures_src.tensor_cores._readings import FORMATS
from machine_room.values import Table, Value, cited, derived, measured
from snippets import facts


def _sustained(column: str, name: str) -> Value:
    return measured(FORMATS, column, part="sustained", contender=name)


def _rate(name: str, part: str = "sustained") -> Value:
    return measured(
        FORMATS, lambda r: read.rate(r.one(part=part, contender=name)), unit="TFLOP/s"
    )


def _counter(column: str, name: str) -> Value:
    return measured(FORMATS, column, part="counters", contender=name)


def _busy(unit: str, name: str) -> Value:
    return (_counter(f"{unit}_percent", name) / 100).shown_as("%")


def _energy(name: str) -> Value:
    return (_sustained("power_watts", name) / _rate(name)).shown_as("pJ", 2)


def _counted_clock(name: str) -> Value:
    """The clock of the sustained run, if each call takes the cycles counted in one."""
    return (_counter("cycles", name) / _sustained("seconds", name)).shown_as("Hz")


def _driver_over_counted(name: str) -> Value:
    return _sustained("clock_hz", name) / _counted_clock(name)


def _slowdown_by_rows(name: str) -> Value:
    return (_rate(name, "race") / _rate(f"{name} by rows", "race")).shown_as("×", 2)


tokens = measured(FORMATS, "m", part="sustained", contender="fp32")
fp32_time = _sustained("seconds", "fp32")
fp32_power = _sustained("power_watts", "fp32")
fp16_time, fp16_power = _sustained("seconds", "fp16"), _sustained("power_watts", "fp16")
tensor_gain = (fp32_time / fp16_time).shown_as("×", 2)
same_power = fp32_power.near(fp16_power, 0.1)
fp32_energy, bf16_energy = _energy("fp32"), _energy("bf16")
bf16_rate = _rate("bf16")
bf16_over_tf32 = (bf16_rate / _rate("tf32")).shown_as("×", 2)
fp8_over_bf16 = (_rate("fp8") / bf16_rate).shown_as("×", 2)
halving_nearly_doubles = bf16_over_tf32.near(2, 0.1) & fp8_over_bf16.near(1.8, 0.1)
_ON_TENSOR_CORES = ("tf32", "bf16", "fp16", "fp8", "int8")
all_at_the_limit = reduce(
    and_, (_sustained("held_by_power", x) > 0.9 for x in _ON_TENSOR_CORES)
)
bf16_busy = _busy("tensor", "bf16")
bf16_cycles = _counter("cycles", "bf16").shown_as("", 3)
true_clock = _counted_clock("bf16")
reported_clock = _sustained("clock_hz", "bf16")
h100_reported_clock = reported_clock.on("h100")
h200_reported_clock = reported_clock.on("h200")
h100_driver_miss = derived(
    lambda *ratios: max(abs(ratio - 1) for ratio in ratios),
    *map(_driver_over_counted, ("fp32", *_ON_TENSOR_CORES)),
    unit="%",
    digits=1,
).on("h100")
driver_is_right = h100_driver_miss < 0.025
cards_count_alike = true_clock.on("h200").near(true_clock.on("h100"), 0.01)
driver_reads_high = (reported_clock > 1.03 * true_clock).on("h200")
clocks_part_at_the_limit = reduce(
    and_,
    (_driver_over_counted(x) > 1.03 for x in _ON_TENSOR_CORES),
    _driver_over_counted("fp32").near(1, 0.015)
    & (_sustained("held_by_power", "fp32") < 0.1),
).on("h200")
_peak_per_cycle = h100_peak / h100_clock
cycle_share = (bf16_rate / true_clock / _peak_per_cycle).shown_as("%")
clock_is_the_larger_loss = true_clock / h100_clock < cycle_share
fp16_matches_in_cycles = _counter("cycles", "fp16").near(bf16_cycles, 0.01)
fp16_lag = (1 - _rate("fp16") / bf16_rate).shown_as("%", 1)
fp16_clock_is_lower = (_sustained("clock_hz", "fp16") < reported_clock) & (fp16_lag > 0)
int8_is_ampere = measured(
    FORMATS, lambda r: "cutlass_80" in read.kernel_of(r, "int8")
) & (_rate("int8") < 0.85 * _rate("fp8"))
int8_by_rows = _slowdown_by_rows("int8")
layout_spares_sixteen_bits = _slowdown_by_rows("bf16").near(1, 0.05)
fp8_refuses_rows = measured(FORMATS, lambda r: "refused: fp8 by rows" in r.text)
promotion_cost = (1 - _rate("fp8") / _rate("fp8 fast")).shown_as("%", 1)
promotion_uses_the_lanes = (_busy("fma", "fp8") > 0.1) & (
    _busy("fma", "fp8 fast") < 0.02
)
fp8_fma_busy = _busy("fma", "fp8")


def _whole_percent(unit: str, name: str) -> Value:
    where = {"part": "counters", "contender": name}
    return measured(
        FORMATS, lambda r: round(r.one(**where)[f"{unit}_percent"]) / 100, unit="%"
    ).shown_as("%", 3)


counters = Table(
    ["Kernel", "Tensor pipe", "FMA pipe", "L1", "Instructions"],
    [
        [
            label,
            *(_whole_percent(unit, name) for unit in ("tensor", "fma", "l1")),
            _counter("instructions", name).shown_as("count", 2),
        ]
        for name, label in {
            "fp32": "fp32",
            "tf32": "TF32",
            "bf16": "bf16",
            "fp8": "fp8",
            "int8": "int8",
            "fp16 sparse": "fp16, 2:4 sparse",
            "fp16, odd n": "fp16, one more column",
            "our kernel": "fp16, our kernel",
        }.items()
    ],
)
fewer_instructions = (
    _counter("instructions", "fp32") / _counter("instructions", "bf16")
).shown_as("×", 2)
fp32_never_touches_them = (_busy("tensor", "fp32") < 0.001) & (
    _busy("fma", "bf16") < 0.01
)
our_rate = _rate("our kernel", "race").shown_as("TFLOP/s", 2)
ours_loses_to_fp32 = our_rate < _rate("fp32", "race")
_flops = measured(FORMATS, lambda r: read.flops(r.one(part="race", contender="fp32")))
_hmmas_per_sm = _flops / tile_flops / h100_sms
our_interval = (_counter("cycles", "our kernel") / _hmmas_per_sm).shown_as("cycles", 2)
a_row_a_cycle = our_interval.near(6 * 8, 0.05)
ours_waits_for_loads = _busy("l1", "our kernel") > 0.95
few_tokens_busy = _busy("tensor", "fp16, 16 tokens").shown_as("%", 1)
few_tokens_memory = _busy("dram", "fp16, 16 tokens")
sparse_busy = _busy("tensor", "fp16 sparse")
odd_slowdown = (
    _counter("nanoseconds", "fp16, odd n") / _counter("nanoseconds", "fp16")
).shown_as("×", 2)
odd_instructions = (
    _counter("instructions", "fp16, odd n") / _counter("instructions", "fp16")
).shown_as("×", 1)


def _premium(key: str) -> Value:
    entry = facts.accelerator(key)
    return (cited(entry, "fp16_flops") / cited(entry, "fp32_flops")).shown_as("×", 2)


h100_premium, b200_premium = _premium("h100_sxm"), _premium("b200_hgx")
rtx_premium = _premium("rtx_4090")
_rtx = facts.accelerator("rtx_4090")
rtx_wide = cited(_rtx, "fp16_flops")
rtx_narrow = cited(_rtx, "fp16_with_fp16_accumulate_flops")
