"""The numbers and claims about power, comparisons and peaks."""

from statistics import median

from figures_src.measuring import _readings as read
from figures_src.measuring._product import (
    LOAD,
    MISTAKES,
    SPARSE,
    a100,
    b200,
    h100,
    rate_of,
    rtx,
)
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.values import (
    EDITION,
    Table,
    Value,
    cited,
    data_sheet,
    derived,
    measured,
    speed_up,
)

# Power and clocks


def _settled(column: str, data: str, unit: str = "") -> Value:
    return measured(LOAD, lambda r: read.settled(r, column, data), unit=unit)


def _per_cycle(data: str) -> Value:
    rate = rate_of(LOAD, _settled("call_seconds", data))
    return (rate / _settled("clock_hz", data)).shown_as("FLOP")


def _rated_clock(edition: Edition) -> float:
    """The clock behind the H100's peak, for a card with the same arithmetic."""
    entry = edition.hardware(edition.record(LOAD))
    if not entry or any(entry.get(f) != h100[f] for f in ("bf16_flops", "sm_count")):
        raise NotMeasured("data/ does not say what clock this card's peak assumes.")
    return float(edition.number(cited(h100, "clock_hz")))


power_limit = measured(LOAD, "limit_watts", part="limits")
top_clock = measured(LOAD, "top_clock_hz", part="limits")
burst_time = measured(
    LOAD, lambda r: read.at_first(r, "call_seconds", "random"), unit="s"
)
sustained_time = _settled("call_seconds", "random", "s")
zeros_time = _settled("call_seconds", "zeros", "s")
burst_rate, sustained_rate = rate_of(LOAD, burst_time), rate_of(LOAD, sustained_time)
zeros_rate = rate_of(LOAD, zeros_time)
zeros_alone = (zeros_rate / sustained_rate).shown_as("×")
zeros_gain = (zeros_alone - 1).shown_as("%")
sustained_clock = _settled("clock_hz", "random", "Hz")
sustained_power = _settled("power_watts", "random", "W")
zeros_power = _settled("power_watts", "zeros", "W")
sustained_heat = _settled("chip_celsius", "random").shown_as("°C", 2)
sensor_period = measured(LOAD, read.sensor_period, unit="s", digits=1)
_DATA = ("zeros", "ones", "half zeros", "random")
by_data = Table(
    ["Inputs", "Power", "Clock", "Rate", "Work per cycle"],
    [
        [
            data.capitalize(),
            _settled("power_watts", data, "W"),
            _settled("clock_hz", data, "Hz"),
            rate_of(LOAD, _settled("call_seconds", data)),
            _per_cycle(data),
        ]
        for data in _DATA
    ],
)
rate_falls = sustained_rate < 0.95 * burst_rate
held_by_power_alone = (_settled("held_by_power", "random") > 0.9) & (
    _settled("held_by_heat", "random") < 0.1
)
power_sits_at_the_limit = sustained_power.near(power_limit, 0.05)
zeros_are_faster = zeros_rate > 1.05 * sustained_rate
same_work_per_cycle = (
    _per_cycle("zeros").near(_per_cycle("random"), 0.03)
    & _per_cycle("ones").near(_per_cycle("random"), 0.03)
    & _per_cycle("half zeros").near(_per_cycle("random"), 0.03)
)
ones_are_as_restful = _settled("power_watts", "ones").near(zeros_power, 0.15)
zeros_are_held_too = (_settled("clock_hz", "zeros") < 0.97 * top_clock) & (
    zeros_power < 0.8 * power_limit
)
rated_clock = derived(_rated_clock, EDITION, unit="Hz")
_peak = data_sheet(LOAD, "{format}_flops")
rated_per_cycle = (_peak / rated_clock).shown_as("FLOP")
sustained_share = (sustained_rate / _peak).shown_as("%")
clock_share = (sustained_clock / rated_clock).shown_as("%")
cycle_share = (sustained_share / clock_share).shown_as("%")
h100_cycle_share, h200_cycle_share = cycle_share.on("h100"), cycle_share.on("h200")
splits_differ = h100_cycle_share > 1.05 * h200_cycle_share
clock_is_the_larger_loss = clock_share < cycle_share

# Comparisons


def _b_over_a(schedule: str) -> Value:
    return measured(MISTAKES, lambda r: median(read.b_over_a(r, schedule)), unit="×")


in_sequence, in_turns = _b_over_a("one after the other"), _b_over_a("interleaved")
sequence_bias = (in_sequence - 1).shown_as("%", 1)
order_trials = measured(
    MISTAKES, lambda r: len(read.b_over_a(r, "one after the other"))
)
first_wins = measured(
    MISTAKES, lambda r: sum(x > 1 for x in read.b_over_a(r, "one after the other"))
)
first_usually_wins = (first_wins > 0.75 * order_trials) & (sequence_bias > 0.03)
turns_tie = in_turns.near(1, 0.015)
scatter_median = measured(MISTAKES, read.median_call, part="scatter", unit="s")
scatter_worst = measured(
    MISTAKES, lambda r: max(r.one(part="scatter")["call_seconds"]), unit="s"
)
zeros_in_a_race = measured(LOAD, read.zeros_in_a_race, unit="×")
turns_hide_power = zeros_in_a_race < 1.05


def _arithmetic(contender: str, over: str) -> Value:
    return measured(
        MISTAKES, lambda r: read.mean_speed_up(r, contender, over), unit="×"
    )


def _gain(contender: str, over: str, **where: int) -> Value:
    return speed_up(MISTAKES, contender, over, machine=None, part="means", **where)


def _means(edition: Edition) -> list[list[Value | str]]:
    sides = [("right", "left"), ("left", "right")]
    sizes = edition.record(MISTAKES).distinct("outer")
    rows: list[list[Value | str]] = [
        [f"{m:,} rows", *(_gain(*s, outer=m) for s in sides)] for m in sizes
    ]
    return [
        *rows,
        ["Arithmetic mean", *(_arithmetic(*s) for s in sides)],
        ["Geometric mean", *(_gain(*s) for s in sides)],
    ]


means = Table(["Size of X", "Speed-up of X(YZ)", "Speed-up of (XY)Z"], _means)
inner = measured(MISTAKES, lambda r: r.column("inner")[0])
right_by_mean, left_by_mean = _arithmetic("right", "left"), _arithmetic("left", "right")
right_by_geometric = _gain("right", "left")
means_contradict = right_by_mean * left_by_mean > 1.3

# Peaks


dense_rate = rate_of(SPARSE, measured(SPARSE, "seconds", contender="dense", m=4096))


def _alone(column: str, weights: str, unit: str) -> Value:
    return measured(SPARSE, lambda r: read.settled(r, column, weights), unit=unit)


def _gain_alone(weights: str) -> Value:
    dense, other = (_alone("call_seconds", w, "s") for w in ("dense", weights))
    return (dense / other).shown_as("×")


sparse_gain = _gain_alone("sparse")
dense_clock = _alone("clock_hz", "dense", "Hz")
sparse_clock = _alone("clock_hz", "sparse", "Hz")
h100_dense_clock, h100_sparse_clock = dense_clock.on("h100"), sparse_clock.on("h100")
sparse_keeps_the_clock = sparse_clock.near(dense_clock, 0.03).on("h200") & (
    h100_sparse_clock > 1.05 * h100_dense_clock
)
h100_sparse_gain, h200_sparse_gain = sparse_gain.on("h100"), sparse_gain.on("h200")
faster_memory_gains_more = h200_sparse_gain > 1.1 * h100_sparse_gain
sparse_peak = data_sheet(LOAD, "bf16_sparse_flops", unit="TFLOP/s", digits=4)
share_of_sparse = (sustained_rate / sparse_peak).shown_as("%")
pruning_alone_does_nothing = _gain_alone("pruned").near(1, 0.03) & (
    _alone("clock_hz", "pruned", "Hz").near(dense_clock, 0.03)
)
sparse_falls_short = (sparse_gain > 1.1) & (sparse_gain < 1.8)
race_is_near_sustained = dense_rate < (sustained_rate + burst_rate) / 2
peaks = Table(
    ["Card", "Dense bf16", "Also quoted", "Which needs"],
    [
        [
            name,
            cited(entry, "bf16_flops", unit="TFLOP/s"),
            cited(entry, field, unit="TFLOP/s", digits=4 if entry is h100 else 3),
            needs,
        ]
        for name, entry, field, needs in [
            ("A100", a100, "bf16_sparse_flops", "2:4 sparsity"),
            ("H100 SXM", h100, "bf16_sparse_flops", "2:4 sparsity, or fp8"),
            (
                "RTX 4090",
                rtx,
                "fp16_with_fp16_accumulate_flops",
                "fp16, summed in fp16",
            ),
            ("B200", b200, "fp4_flops", "fp4"),
        ]
    ],
)
_h100_peak = cited(h100, "bf16_flops")
mixed_step = (_h100_peak / cited(a100, "bf16_sparse_flops")).shown_as("×", 2)
true_step = (_h100_peak / cited(a100, "bf16_flops")).shown_as("×", 2)
