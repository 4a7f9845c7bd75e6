"""The numbers and claims about the queue, warm-up, the cache and TF32."""

from figures_src.measuring import _readings as read
from figures_src.measuring._product import MISTAKES, bandwidth, floor, peak, rate_of
from machine_room.values import (
    Table,
    Value,
    data_sheet,
    measured,
    speed_up,
)

# The queue


def _timed(clock: str, work: str = "projection") -> Value:
    return measured(MISTAKES, "seconds", work=work, clock=clock)


_ADD = "one token's add"
unwaited, waited = _timed("no wait"), _timed("events, many calls")
waited_on_host = _timed("host, many calls")
unwaited_rate = rate_of(MISTAKES, unwaited).shown_as("PFLOP/s", 2)
unwaited_over_peak = (unwaited_rate / peak).shown_as("×", 2)
waited_share = (floor / waited).shown_as("%")
depth = measured(MISTAKES, read.queue_depth)
steady_launch = measured(MISTAKES, read.launch_seconds, unit="s")
steady_launches_are_quicker = steady_launch < 0.7 * unwaited
add_from_python, add_in_graph = (
    _timed("events, many calls", _ADD),
    _timed("graph", _ADD),
)
clocks = Table(
    ["How it was timed", "The projection", "One token's add"],
    [
        [label, _timed(clock), _timed(clock, _ADD)]
        for label, clock in {
            "Host clock, no wait": "no wait",
            "Host clock, one call": "host, one call",
            "Events, one call": "events, one call",
            "Host clock, many calls": "host, many calls",
            "Events, many calls": "events, many calls",
            "Events, replaying a graph": "graph",
        }.items()
    ],
)
long_clocks_agree = waited_on_host.near(waited, 0.04) & _timed("graph").near(
    waited, 0.04
)
single_calls_read_high = (_timed("host, one call") > waited) & (
    _timed("events, one call") > waited
)
add_is_python = add_from_python.near(_timed("no wait", _ADD), 0.3)
add_on_h100_host = add_from_python.on("h100")
add_on_h200_host = add_from_python.on("h200")
hosts_differ = add_on_h200_host > 1.2 * add_on_h100_host
graph_is_far_quicker = add_from_python > 3 * add_in_graph

# Warm-up

first_call = measured(MISTAKES, read.first_call, case="new process", unit="s")
warm_median = measured(MISTAKES, read.median_call, case="new process", unit="s")
cold_mean = measured(MISTAKES, read.mean_call, case="new process", unit="s")
new_shape_first = measured(MISTAKES, read.first_call, case="new shape", unit="s")
new_shape_median = measured(MISTAKES, read.median_call, case="new shape", unit="s")
new_memory_first = measured(MISTAKES, read.first_call, case="new memory", unit="s")
allocation_is_minor = new_memory_first < first_call / 10
new_shape_costs_a_little = (new_shape_first < first_call / 2) & (
    new_shape_first > 3 * new_shape_median
)

# The cache

cache_size = measured(MISTAKES, lambda r: r.machine["cache_bytes"], unit="iB")


def _add(column: str, inputs: str) -> Value:
    return measured(MISTAKES, column, inputs=inputs, form="z = x + y", tokens=1024)


def _add_rate(inputs: str, rows: int) -> Value:
    return measured(
        MISTAKES,
        read.add_rate,
        unit="B/s",
        inputs=inputs,
        form="z = x + y",
        tokens=rows,
    )


add_bytes = _add("working_set_bytes", "reused").shown_as("iB")
add_floor = (add_bytes / bandwidth).shown_as("s")
reused_time, rotated_time = _add("seconds", "reused"), _add("seconds", "rotated")
reused_rate = _add_rate("reused", 1024)
large_add_rate = _add_rate("rotated", 16384)
cache_beats_the_data_sheet = reused_rate > 1.1 * bandwidth
curves_meet = _add_rate("reused", 16384).near(large_add_rate, 0.03)
cache_fails_early = (_add_rate("reused", 2048) < 0.8 * reused_rate) & (
    2 * add_bytes < cache_size
)
small_cached_looks_possible = (_add_rate("reused", 128) < bandwidth) & (
    _add_rate("reused", 128) > 1.3 * _add_rate("rotated", 128)
)

# TF32


def _precision(column: str, contender: str, digits: int = 3) -> Value:
    return measured(MISTAKES, column, contender=contender, digits=digits)


fp32_time, tf32_time = _precision("seconds", "fp32"), _precision("seconds", "tf32")
fp32_error, tf32_error = _precision("error", "fp32", 2), _precision("error", "tf32", 2)
fp32_rate, tf32_rate = rate_of(MISTAKES, fp32_time), rate_of(MISTAKES, tf32_time)
fp32_peak = data_sheet(MISTAKES, "fp32_flops")
tf32_gain = speed_up(MISTAKES, "tf32", over="fp32").shown_as("×", 2)
tf32_error_as_predicted = tf32_error.near(0.3 / 2**10, 0.1)
convolution_error = measured(MISTAKES, "error", written_as="convolution", digits=2)
convolution_is_tf32 = convolution_error.near(tf32_error, 0.1)
kernel_names_tell = measured(
    MISTAKES,
    lambda r: ["tf32f32" in line for line in r.text["kernels"].splitlines()] == [0, 1],
)
