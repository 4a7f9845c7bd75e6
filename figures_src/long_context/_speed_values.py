"""The numbers and claims of the timings."""

from typing import Any

from figures_src.long_context._readings import (
    CACHES,
    LLAMA,
    full_rate,
    prompt_flops,
    step_cost,
)
from machine_room.values import Table, Value, data_sheet, derived, given, measured

_LONG = 131_072

# Prompts


def _prompt(kind: str, length: int = _LONG) -> Value:
    return measured("attention_kinds", "seconds", contender=kind, length=length)


def _flops(kind: str) -> Value:
    return measured(
        "attention_kinds",
        lambda record: prompt_flops(record.one(contender=kind, length=_LONG)),
        unit="FLOP",
    )


def _fewer(kind: str) -> Value:
    return (_flops("full") / _flops(kind)).shown_as("×", 3)


def _faster(kind: str) -> Value:
    return (_prompt("full") / _prompt(kind)).shown_as("×", 3)


card = measured("attention_kinds", lambda record: record.short_device)
as_chapters = (LLAMA.layers * 64 * _prompt("full", 2048)).shown_as("s", 2)
as_a_book = (LLAMA.layers * _prompt("full")).shown_as("s", 2)
full_time = _prompt("full")
full_speed = measured("attention_kinds", full_rate, unit="FLOP/s")
kinds = Table(
    ["Attention", "Work", "Time", "Gain, counted", "Gain, measured"],
    [
        ["Full", _flops("full"), full_time, None, None],
        *(
            (kind.title(), _flops(kind), _prompt(kind), _fewer(kind), _faster(kind))
            for kind in ("window", "dilated", "linear")
        ),
    ],
)
window_fewer, window_faster = _fewer("window"), _faster("window")
window_follows_its_count = window_faster.near(window_fewer, 0.15)
dilated_fewer, dilated_faster = _fewer("dilated"), _faster("dilated")
dilated_falls_short = dilated_faster < 0.8 * dilated_fewer
dilated_copy = (
    2 * 2 * _LONG * LLAMA.hidden / data_sheet("attention_kinds", "memory_bandwidth")
).shown_as("s", 2)
dilated_excess = (_prompt("dilated") - _flops("dilated") / full_speed).shown_as("s", 2)
mask_time = _prompt("mask", 16_384)
mask_full_time, mask_window_time = _prompt("full", 16_384), _prompt("window", 16_384)
a_mask_is_slower = mask_time > mask_full_time
linear_fewer, linear_faster = _fewer("linear"), _faster("linear")
linear_ties_with_the_window = linear_faster.near(window_faster, 0.2)
chunk_time = (_prompt("linear") / (_LONG // 64)).shown_as("s", 2)
chunks_take_alike = chunk_time.near(_prompt("linear", 2048) / (2048 // 64), 0.1)
linear_loses_when_short = (_prompt("linear", 8192) > _prompt("full", 8192)) & (
    _prompt("linear", 16_384) < _prompt("full", 16_384)
)
fusing_linear = (
    _prompt("linear unfused", 32_768) / _prompt("linear", 32_768)
).shown_as("×", 2)

# Steps of decode
_MANY, _GROUPED, _ONE, _LATENT, _WIDE = CACHES
_bandwidth = data_sheet("cache_kinds", "memory_bandwidth")
_peak = data_sheet("cache_kinds", "{format}_flops")


def _step(kind: str, column: str = "seconds", **where: Any) -> Value:
    usual: dict[str, Any] = {
        "kind": kind,
        "contender": "ours",
        "batch": 1,
        "context": _LONG,
    }
    return measured("cache_kinds", column, **(usual | where))


def _counted(kind: str, part: str) -> Value:
    where = {"kind": kind, "contender": "ours", "batch": 1, "context": _LONG}
    return measured(
        "cache_kinds", lambda record: getattr(step_cost(record.one(**where)), part)
    )


def _floor(kind: str) -> Value:
    reading = _counted(kind, "bytes_moved") / _bandwidth
    return derived(max, reading, _counted(kind, "flops") / _peak, unit="s")


def _pytorch(kind: str) -> Value:
    return _step(kind, contender="two products" if "latent" in kind else "library")


def _rate(kind: str, batch: int = 1) -> Value:
    held = _step(kind, "cache_bytes", batch=batch)
    return (held / _step(kind, batch=batch)).shown_as("B/s", 2)


step_times = Table(
    ["Attention", "Cache", "Floor", "Ours", "PyTorch"],
    [
        [name, _step(kind, "cache_bytes"), _floor(kind), _step(kind), _pytorch(kind)]
        for kind, name in CACHES.items()
    ],
)
caches_are_as_counted = derived(
    lambda *each: all(each),
    *(
        _step(kind, "cache_bytes").near(_counted(kind, "bytes_moved"), 1e-9)
        for kind in CACHES
    ),
)
sheet_bandwidth = _bandwidth
grouped_rate = _rate(_GROUPED)
grouping_gain = (_step(_MANY) / _step(_GROUPED)).shown_as("×", 2)
grouping_pays_in_full = grouping_gain.near(4, 0.1)
single_gain = (_step(_GROUPED) / _step(_ONE)).shown_as("×", 2)
single_falls_short = single_gain < 6
least_step = _step(_ONE, context=1024).shown_as("s", 2)
single_rate, single_rate_of_four = _rate(_ONE), _rate(_ONE, 4)
company_helps = single_rate_of_four > 1.3 * single_rate
latent_gain = (_step(_GROUPED) / _step(_LATENT)).shown_as("×", 2)
latent_promise = (_floor(_GROUPED) / _floor(_LATENT)).shown_as("×", 2)
latent_beats_grouped = (latent_gain > 1.5) & (latent_gain < latent_promise)
_widest_miss = derived(max, *(_step(kind) / _floor(kind) for kind in CACHES))
wide_loses = (_step(_WIDE) > _pytorch(_WIDE)) & (
    _step(_WIDE) / _floor(_WIDE) >= _widest_miss
)
h100_wide_time, h200_wide_time = _step(_WIDE).on("h100"), _step(_WIDE).on("h200")
bandwidth_does_not_help_the_wide = h200_wide_time.near(h100_wide_time, 0.05)
wide_flops = _counted(_WIDE, "flops")
h200_ridge = (_peak / _bandwidth).shown_as("FLOP/B", 3).on("h200")
short_grouped = (LLAMA.layers * _step(_GROUPED, context=4096)).shown_as("s", 2)
long_grouped = (LLAMA.layers * _step(_GROUPED)).shown_as("s", 2)
long_many = (LLAMA.layers * _step(_MANY)).shown_as("s", 2)

# The ring
ring_error = measured(
    "ring_agreement", lambda record: max(record.column("largest_error")), digits=2
)
ring_agrees = ring_error < given(1e-12)
first_blocks = measured("ring_agreement", "blocks", rank=0, digits=1)
last_blocks = measured("ring_agreement", "blocks", rank=3, digits=2)
