"""Divergence."""

from functools import partial

from machine_room.records import Record
from machine_room.values import Table, Value, data_sheet, derived, measured
from snippets.warps.costs import paths_in_a_warp


def _time(order: str, ways: int) -> Value:
    return measured("warp_divergence", "seconds", study="time", order=order, ways=ways)


def _counted(column: str, order: str, ways: int) -> Value:
    return measured("warp_divergence", column, study="counters", order=order, ways=ways)


card = measured("warp_divergence", lambda record: record.short_device)
_plain = partial(measured, "warp_divergence", study="time", order="in turn", ways=1)
path_threads = _plain("threads")
path_length = _plain("steps") * _plain("step_length")
one_path_time = _time("in turn", 1)
in_turn_time = _time("in turn", 32)
by_warp_time = _time("by warp", 32)
opening_gain = (in_turn_time / by_warp_time).shown_as("×", 2)
neighbours_matter = opening_gain > 25


def _slowdown(order: str, ways: int) -> Value:
    return (_time(order, ways) / one_path_time).shown_as("×")


def _worst_miss(record: Record) -> float:
    """How far any order's time is from the rule's, given the paths that it reported."""
    rows = record.select(
        study="time", order=("in turn", "shuffled", "sorted", "by warp")
    )
    one = record.one(study="time", order="in turn", ways=1)["seconds"]
    return max(abs(row["seconds"] / one / row["paths_per_warp"] - 1) for row in rows)


rule_miss = measured("warp_divergence", _worst_miss, unit="%")
time_follows_paths = rule_miss < 0.08
shuffled_expected = derived(paths_in_a_warp, 32)
shuffled_slowdown = _slowdown("shuffled", 32)
shuffled_is_predicted = shuffled_slowdown.near(shuffled_expected, 0.05)
in_turn_slowdown = _slowdown("in turn", 32)
ragged_slowdown = _slowdown("ragged", 1)
ragged_doubles = ragged_slowdown.near(2, 0.1)
sorted_ragged_slowdown = _slowdown("ragged, sorted", 1).shown_as("×", 3)
sorting_mends_ragged = sorted_ragged_slowdown.near(1, 0.05)

lanes_counted = Table(
    ["Paths, and their order", "Time", "Issued", "Active lanes", "Schedulers busy"],
    [
        [
            name,
            _time(order, ways),
            _counted("instructions", order, ways).shown_as("count"),
            _counted("counted_lanes", order, ways),
            (_counted("issue_percent", order, ways) / 100).shown_as("%"),
        ]
        for name, order, ways in [
            ("One", "in turn", 1),
            ("Two, in turn", "in turn", 2),
            ("32, in turn", "in turn", 32),
            ("32, shuffled", "shuffled", 32),
            ("32, by warp", "by warp", 32),
        ]
    ],
)
counted_slowdown = (
    _counted("instructions", "in turn", 32) / _counted("instructions", "in turn", 1)
).shown_as("×")
counters_agree = counted_slowdown.near(in_turn_slowdown, 0.04) & (
    _counted("counted_lanes", "in turn", 32) < 1.1
)
divergent_busy = (_counted("issue_percent", "in turn", 32) / 100).shown_as("%")
fp32_peak = data_sheet("warp_divergence", "fp32_flops")
_useful_share = 2 * path_threads * path_length / fp32_peak
divergent_share = (_useful_share / in_turn_time).shown_as("%")
busy_and_useless = (divergent_busy > 0.9) & (divergent_share < 0.04)
one_chain_of_two_registers = (_useful_share / one_path_time).shown_as("%")
