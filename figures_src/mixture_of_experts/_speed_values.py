"""What the timings of the kernel, and of whole layers, showed."""

from operator import getitem
from typing import Any

from figures_src.matmul._model import arithmetic_rate, memory_rate
from figures_src.mixture_of_experts import _readings
from figures_src.mixture_of_experts._count_values import (
    deepseek_experts,
    deepseek_hidden,
    deepseek_k,
    deepseek_width,
    mixtral_experts,
    mixtral_k,
)
from figures_src.mixture_of_experts._readings import ROOFS, SCORE, TRAFFIC
from figures_src.roofline.values import measured_ridge as _measured_ridge
from machine_room.records import Record
from machine_room.values import Table, Value, derived, given, measured, speed_up
from snippets.cost import Roofs
from snippets.cost.experts import experts_used, padded_rows
from snippets.synthesis.layers import mlp

card = measured(TRAFFIC, lambda record: record.short_device)


# The kernel
def _mixtral(read: Any, shape: str, routing: str, **options: Any) -> Value:
    return measured(
        SCORE, read, study="mixtral", shape=shape, routing=routing, **options
    )


def _rate(shape: str, routing: str, contender: str) -> Value:
    read = _readings.product_rate
    return _mixtral(read, shape, routing, contender=contender, unit="tera")


def _over(rival: str, **where: Any) -> Value:
    return speed_up(SCORE, "ours", rival, **where)


_SCORED: dict[str, Any] = {"study": "mixtral", "routing": ("even", "skewed")}
races = Table(
    ["Product", "Loop", "Told", "PyTorch", "Ours", "Ours ÷ PyTorch"],
    [
        [
            f"{shape.capitalize()}, {routing}",
            *(_rate(shape, routing, c) for c in ("loop", "told", "library", "ours")),
            _over("library", study="mixtral", shape=shape, routing=routing),
        ]
        for shape in ("up", "down")
        for routing in _SCORED["routing"]
    ],
)
score, over_loop = _over("library", **_SCORED), _over("loop", **_SCORED)
we_keep_up = score > 0.98
a_told_loop_keeps_up = _over("told", **_SCORED).near(1, 0.05)
a_told_loop_wins_one = _over("told", shape="down", routing="skewed") < 1
portable_share = speed_up(SCORE, "portable", "library", study="mixtral")
skew_padding = (_mixtral(_readings.padding, "up", "skewed") - 1).shown_as("%")
even_waves, skewed_waves = (
    _mixtral(_readings.waves_of, "down", routing) for routing in _SCORED["routing"]
)
down_predicted = (skewed_waves / even_waves - 1).shown_as("%")
up_skew_cost, down_skew_cost = (
    (_rate(shape, "even", "ours") / _rate(shape, "skewed", "ours") - 1).shown_as("%")
    for shape in ("up", "down")
)
waves_explain_the_skew = (1 + down_skew_cost).near(1 + down_predicted, 0.04)


def _swept(
    contender: str, experts: int, read: Any = "seconds", **options: Any
) -> Value:
    where: dict[str, Any] = {
        "study": "sweep",
        "contender": contender,
        "experts": experts,
    }
    return measured(SCORE, read, **where, **options)


many_over_loop = _over("loop", study="sweep", experts=128)
loop_per_expert = (_swept("loop", 128) / 128).shown_as("s", 2)
_many_cost = _swept("ours", 128, _readings.cost_of, count=_readings.product_cost)
many_floor = derived(Roofs.time_floor, ROOFS, _many_cost, unit="s", digits=2)
many_time = _swept("ours", 128, digits=2)
floor_per_expert = (many_floor / 128).shown_as("s", 2)
many_experts_are_memory_bound = many_time.near(many_floor, 0.2)
two_tile_padding, one_tile_padding = (
    measured(SCORE, _readings.padding, study="sweep", experts=n).shown_as("×", 2)
    for n in (32, 64)
)
_sweep = measured(SCORE, Record.select, study="sweep", contender="ours")
_worst_swept = derived(_readings.furthest_above, _sweep, _readings.product_cost, ROOFS)
_worst_experts = derived(getitem, _worst_swept, "experts")
the_middle_is_worst = _worst_experts.on("h100").near(32, 0) & _worst_experts.on(
    "h200"
).near(64, 0)
_cost_of_64 = _swept("ours", 64, _readings.cost_of, count=_readings.product_cost)
_padded_time = (
    one_tile_padding * derived(getattr, _cost_of_64, "flops") / arithmetic_rate
)
_reading_time = derived(getattr, _cost_of_64, "bytes_moved") / memory_rate
the_middle_is_worst &= (_reading_time > _padded_time).on("h100")
the_middle_is_worst &= (_reading_time < _padded_time).on("h200")


# Whole layers
def _layer(
    model: str, batch: int, contender: str, read: Any = "seconds", **options: Any
) -> Value:
    where: dict[str, Any] = {"model": model, "batch": batch, "contender": contender}
    return measured(TRAFFIC, read, **where, **options)


def _slowdown(model: str, batch: int) -> Value:
    return (_layer(model, batch, "products") / _layer(model, batch, "dense")).shown_as(
        "×", 2
    )


def _around(model: str, batch: int) -> Value:
    return _layer(model, batch, "layer") - _layer(model, batch, "products")


_MIXTRAL, _DEEPSEEK, _CROWD = "mixtral_8x7b", "deepseek_v3", 64
crowd = given(_CROWD)
lone_sparse, lone_dense = (_layer(_DEEPSEEK, 1, c) for c in ("products", "dense"))
crowd_sparse, crowd_dense = (
    _layer(_DEEPSEEK, _CROWD, c) for c in ("products", "dense")
)
crowd_slowdown = _slowdown(_DEEPSEEK, _CROWD)
only_a_crowd_is_slow = lone_sparse.near(lone_dense, 0.1) & (crowd_slowdown > 10)

_one_expert = derived(mlp, 0, deepseek_hidden, deepseek_width)
expert_bytes = derived(getattr, _one_expert, "bytes_moved", unit="B")
_TRIAL = 32  # The opening gives away the time of the crowd.
trial = given(_TRIAL)
trial_expected, crowd_expected = (
    derived(experts_used, batch, deepseek_experts, deepseek_k)
    for batch in (trial, crowd)
)
trial_bytes = (trial_expected * expert_bytes).shown_as("B")
trial_predicted = (trial_bytes / memory_rate).shown_as("s")
trial_touched = _layer(_DEEPSEEK, _TRIAL, "products", "touched")
trial_time = _layer(_DEEPSEEK, _TRIAL, "products")
the_trial_is_as_predicted = trial_time.near(trial_predicted, 0.1)
crowd_predicted = (crowd_expected * expert_bytes / memory_rate).shown_as("s")
the_crowd_is_as_predicted = crowd_sparse.near(crowd_predicted, 0.1)
level_start, level_end = (_layer(_DEEPSEEK, b, "products") for b in (128, 1024))
the_level_stretch_is_free = level_end < 1.15 * level_start
mixtral_worst, mixtral_late = _slowdown(_MIXTRAL, 32), _slowdown(_MIXTRAL, 4096)
mixtral_catches_up = _slowdown(_MIXTRAL, 4096) < 1.15

our_ridge = (arithmetic_rate / memory_rate).shown_as("", 3)
copy_ridge = _measured_ridge.shown_as("", 3)
reading_lowers_the_ridge = (our_ridge < copy_ridge) & our_ridge.near(copy_ridge, 0.15)
our_knee = (our_ridge * mixtral_experts / mixtral_k).shown_as("", 2)
_batches = measured(TRAFFIC, Record.select, model=_MIXTRAL, contender="products")
_knee = derived(_readings.nearest_batch, _batches, our_knee)
knee_batch = derived(getitem, _knee, "batch")
knee_time = derived(getitem, _knee, "seconds", unit="s")
knee_floor = derived(
    Roofs.time_floor, ROOFS, derived(_readings.layer_cost, _knee), unit="s"
)
knee_asked = knee_batch * mixtral_k
knee_rows = derived(padded_rows, derived(getitem, _knee, "first_loads"), 128)
_worst_batch = derived(_readings.furthest_above, _batches, _readings.layer_cost, ROOFS)
the_corner_is_worst = derived(getitem, _worst_batch, "batch").near(knee_batch, 0)
lone_extra = _around(_DEEPSEEK, 1).shown_as("s", 2)
large_extra = (_around(_DEEPSEEK, 8192) / _layer(_DEEPSEEK, 8192, "layer")).shown_as(
    "%"
)
mixtral_extra = (_around(_MIXTRAL, 8192) / _layer(_MIXTRAL, 8192, "layer")).shown_as(
    "%"
)
narrow_experts_pay_more_to_sort = large_extra > mixtral_extra
