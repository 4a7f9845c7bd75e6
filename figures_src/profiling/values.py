"""The chapter's numbers and claims. Those from samples and counters are imported."""

import json
import statistics
from collections.abc import Callable
from functools import partial

from figures_src.profiling import _readings
from figures_src.profiling._counter_values import *  # noqa: F403
from figures_src.profiling._counter_values import tuned_attention
from figures_src.profiling._readings import PARTS, SHAPE, llama
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.values import (
    EDITION,
    Rows,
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
from snippets.cost import Roofs, bytes_per_element
from snippets.cost.transformer import block_matrices, block_operators

_read: Callable[..., Value] = partial(measured, "block_repairs")


def _time(version: str, size: str = "long") -> Value:
    return _read(_readings.call_seconds, unit="s", size=size, version=version)


def _card(version: str, part: str = "", size: str = "long") -> Value:
    return _read(
        _readings.card_seconds, unit="s", size=size, version=version, part=part
    )


def _predicted(version: str) -> Value:
    return derived(_readings.predicted_seconds, EDITION, version, unit="s")


def _floor(part: str = "", size: str = "long") -> Value:
    return derived(_readings.floor_seconds, EDITION, size, part, unit="s")


def _gain(version: str, over: str | tuple[str, ...], size: str) -> Value:
    return speed_up("block_repairs", version, over, what="race", size=size)


def block_flops(tokens: int, ending: str = "") -> float:
    """The arithmetic of the block's operators whose names end so."""
    costs = block_operators(SHAPE, 1, tokens)
    return sum(cost.flops for name, cost in costs.items() if name.endswith(ending))


# The scene
card = _read(lambda record: record.short_device)
layers, hidden, ffn = (cited(llama, field) for field in ("layers", "hidden", "ffn"))
long_tokens = _read(_readings.tokens_of, size="long")
floor = _floor()
found_time = _time("as found")
_flops = partial(derived, block_flops, long_tokens)
matmul_flop_share = (_flops("_proj") / _flops()).shown_as("%")
matmul_time_share = (_card("as found", "matmuls") / found_time).shown_as("%")


# The host's faults
def _check_bar(record: Record) -> float:
    labels = _readings.bars(record, "labels", size="long", version="as found")
    return statistics.median(length for _, length, name in labels if name == "check")


def _found_wait(record: Record) -> float:
    """The time that the host spends waiting, in each traced call."""
    where = {"size": "long", "version": "as found"}
    waits = _readings.bars(record, "waits", **where)
    calls = record.one(what="labels", **where)["names"].count("call")
    return sum(length for _, length, name in waits if "Stream" in name) / calls


def _check_kernels(record: Record) -> float:
    row = record.one(what="kernels", size="long", version="as found")
    kernels = zip(row["parts"], row["bar_seconds"], strict=True)
    return sum(seconds for label, seconds in kernels if label == "check")


found_card = _card("as found")
found_busy_share = (found_card / found_time).shown_as("%")
found_idle_share = (1 - found_busy_share).shown_as("%")
card_is_often_idle = found_idle_share > 1 / 3
found_host = found_time - found_card
host_is_the_shorter = (found_host < found_card) & (found_host > found_card / 2)
no_check_time = _time("no check")
no_check_predicted = _predicted("no check")
no_check_as_predicted = no_check_time.near(no_check_predicted, within=0.05)
found_wait = _read(_found_wait, unit="s")
wait_is_won_back = (found_time - no_check_time).near(found_wait, within=0.2)
check_bar = _read(_check_bar, unit="s")
check_kernels = _read(_check_kernels, unit="s")
check_is_innocent = check_kernels < 0.05 * check_bar
stored_host = _read("seconds", what="host", size="long", version="stored angles")
stored_predicted = _predicted("stored angles")
stored_time = _time("stored angles")
stored_as_predicted = stored_time.near(stored_predicted, within=0.1)
host_gain = _gain("stored angles", "as found", "long")
stored_over_floor = (stored_time / floor).shown_as("×")

# The card's faults
_TABLE = {"what": "table", "size": "long", "version": "stored angles"}


def _costliest_rows(edition: Edition) -> Rows:
    row = edition.record("block_repairs").one(**_TABLE)

    def entry(column: str, place: int, unit: str = "") -> Value:
        return _read(lambda record: record.one(**_TABLE)[column][place], unit=unit)

    return [
        [
            name,
            "\u00a0×\u00a0".join(
                f"{size:,}" for size in json.loads(row["shapes"][place])[0]
            ),
            entry("calls", place),
            entry("bar_seconds", place, "s"),
        ]
        for place, name in enumerate(row["names"][:10])
    ]


costliest = Table(["Operator", "Shape", "Calls", "Time on the card"], _costliest_rows)
suspects = Table(
    ["Part", "Time", "Floor", "Excess"],
    [
        [
            part,
            _card("stored angles", part),
            None if part == "casts" else _floor(part),
            _card("stored angles", part) - _floor(part),
        ]
        for part in PARTS
    ],
)
slow_attention_time = _card("stored angles", "attention")
attention_share = (slow_attention_time / _card("stored angles")).shown_as("%")
attention_has_the_card = attention_share > 0.5
attention_flop_share = (_flops("attention") / _flops()).shown_as("%")
tuning_is_not_enough = tuned_attention > floor
attention_predicted = _predicted("fused attention")
attention_time = _time("fused attention")
attention_nears_prediction = (attention_time > attention_predicted) & (
    attention_time < 1.25 * attention_predicted
)
block_parameters = derived(
    lambda: sum(m * n for m, n in block_matrices(SHAPE).values()), unit="count"
)
_bf16_bytes = bytes_per_element("bf16")
cast_bytes = (block_parameters * (bytes_per_element("fp32") + _bf16_bytes)).shown_as(
    "B"
)
cast_predicted, cast_time = _predicted("cast once"), _time("cast once")
cast_as_predicted = cast_time.near(cast_predicted, within=0.05)
slow_norms_time = _card("cast once", "norms")
norms_predicted, norms_time = _predicted("fused norms"), _time("fused norms")
norms_as_predicted = norms_time.near(norms_predicted, within=0.06)
compiled_predicted, compiled_time = _predicted("compiled"), _time("compiled")
compiled_as_predicted = compiled_time.near(compiled_predicted, within=0.08)
found_kernels = _read(_readings.kernel_count, size="long", version="as found")
compiled_kernels = _read(_readings.kernel_count, size="long", version="compiled")


# The case, step by step
def _long_run(record: Record, calls: slice) -> float:
    return statistics.median(record.one(what="long run")["bar_seconds"][calls])


long_gain = (found_time / compiled_time).shown_as("×")
_error = partial(_read, "error", unit="%", what="race", size="long")
found_error, compiled_error = _error(contender="as found"), _error(contender="compiled")
no_accuracy_lost = compiled_error <= found_error
attention_saved = stored_time - attention_time
attention_saved_early = no_check_time - found_host
order_of_repairs_matters = (attention_time < found_host) & (
    attention_saved_early < attention_saved / 2
)
compiled_card = _card("compiled")
rested_card = _read(_long_run, unit="s", calls=slice(5))
tired_card = _read(_long_run, unit="s", calls=slice(-20, None))
card_tires = rested_card.near(compiled_card, 0.04) & tired_card.near(
    compiled_time, 0.05
)
rested_attention_as_predicted = _card("fused attention").near(attention_predicted, 0.05)
final_matmul_share = (_card("compiled", "matmuls") / compiled_card).shown_as("%")
matmuls_are_left = final_matmul_share > 0.75
final_rate = (_flops() / compiled_time).shown_as("FLOP/s")

# The short prompt
short_tokens = _read(_readings.tokens_of, size="short")
short_floor = _floor(size="short")
short_stored_card = _card("stored angles", size="short")
short_compiled_card = _card("compiled", size="short")
short_stored_time = _time("stored angles", "short")
short_compiled_time = _time("compiled", "short")
short_is_host_bound = (short_compiled_time > 3 * short_compiled_card) & (
    short_compiled_time.near(short_stored_time, within=0.1)
)
_wrapped = partial(_read, "seconds", what="wrapping")
wrappings = Table(
    ["Called as", "RMSNorm", "Attention"],
    [
        [
            label,
            *(_wrapped(part=part, contender=name) for part in ("norm", "attention")),
        ]
        for name, label in {
            "by formula": "the slow block's lines",
            "launcher": "our launcher",
            "operator": "our operator",
            "built in": "PyTorch's operator",
        }.items()
    ],
)
operator_over_built_in = speed_up(
    "block_repairs", "built in", "operator", what="wrapping", part="norm"
)
operators_are_dear = (operator_over_built_in > 2) & _wrapped(
    part="norm", contender="operator"
).near(_wrapped(part="norm", contender="by formula"), within=0.25)
short_graph_time = _time("graph", "short")
graph_as_predicted = short_graph_time.near(short_compiled_card, within=0.12)
graph_gain = _gain("graph", "compiled", "short")
graph_host = _read("seconds", what="host", size="short", version="graph")
graph_time = _time("graph")
graph_is_no_use_when_long = _gain("graph", "compiled", "long") < 1.03

# Against plain PyTorch
_RIVALS = {
    "eager": ("fused norms", "PyTorch"),
    "compiled": ("compiled", "PyTorch compiled"),
    "compiled, from a graph": ("graph", "PyTorch graph"),
}
verdict = Table(
    ["Version", "Long, ours", "Long, PyTorch's", "Short, ours", "Short, PyTorch's"],
    [
        [way, *(_time(name, size) for size in ("long", "short") for name in pair)]
        for way, pair in _RIVALS.items()
    ],
)
short_verdict = (_gain("PyTorch compiled", "compiled", "short") > 1.3) & (
    _gain("graph", "PyTorch graph", "short").near(1, within=0.04)
)
long_lead = _gain("compiled", "PyTorch compiled", "long")
_spread = partial(_read, "spread", what="race", size="long")
lead_is_within_spread = long_lead - 1 < derived(
    min, _spread(contender="compiled"), _spread(contender="PyTorch compiled")
)
our_attention = _card("compiled", "attention")
their_attention = _card("PyTorch compiled", "attention")
our_attention_leads = our_attention < their_attention
their_card = _card("PyTorch compiled")
traces_are_level = compiled_card.near(their_card, within=0.02)
only_attention_differs = (compiled_card - our_attention).near(
    their_card - their_attention, within=0.01
)


def _fuses_norm_and_add(record: Record) -> bool:
    row = record.one(what="kernels", size="long", version="PyTorch compiled")
    return any("rms_norm" in name and "_add" in name for name in row["names"])


compiler_fuses_theirs = _read(_fuses_norm_and_add)


# On your own card
def floor_on(accelerator: str, tokens: int) -> float:
    """The block's floor by a card's data sheet."""
    roofs = Roofs.from_accelerator(facts.accelerator(accelerator))
    return sum(map(roofs.time_floor, block_operators(SHAPE, 1, tokens).values()))


h100_floor = derived(floor_on, "h100_sxm", long_tokens, unit="s")
rtx_floor = derived(floor_on, "rtx_4090", long_tokens, unit="s")

# Exercises
better_card_time = found_host + found_card / 2
better_card_gain = (found_time / better_card_time).shown_as("×")
better_card_gain_unchecked = (no_check_time / found_host).shown_as("×")
double_attention = (4 * slow_attention_time).shown_as("s")
double_others = (2 * (_card("stored angles") - slow_attention_time)).shown_as("s")
double_share = (double_attention / (double_attention + double_others)).shown_as("%")
card_per_token = (compiled_time / long_tokens).shown_as("s")
break_even = derived(round, short_compiled_time / card_per_token, -2)
quick_break_even = derived(round, short_compiled_time / card_per_token / 4, -1)
activation_bytes = (long_tokens * hidden * given(_bf16_bytes)).shown_as("B")
add_norm_saving = (
    activation_bytes / data_sheet("block_repairs", "memory_bandwidth")
).shown_as("s")
add_norm_share = (add_norm_saving / compiled_time).shown_as("%")
host_limit = (found_time / found_card).shown_as("×")
