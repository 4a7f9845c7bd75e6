"""The numbers and claims of the two sections on softmax."""

from functools import partial

from figures_src.triton_and_fusion._model import (
    NORM_WIDTHS,
    WIDTH,
    bf16_bytes,
    copy_rate,
    l2_size,
    llama,
    programs_per_sm,
    sheet_bandwidth,
    sm_count,
    trip_time,
    trips,
    vocabulary,
)
from figures_src.triton_and_fusion._readings import (
    COPIES,
    none_vectorised,
    of_copy,
    score,
)
from machine_room.values import Table, Value, derived, given, measured, speed_up
from snippets.cost import operators

_WIDEST, _VOCABULARY = 32_768, llama["vocab"]
_softmax = partial(measured, "softmax_widths", study="widths")
_softmax_of_copy = partial(of_copy, "softmax_widths", study="widths")


def _softmax_launch(contender: str, width: int, column: str) -> Value:
    return _softmax(column, study="trace", traced=contender, width=width)


def _rows_per_sm(contender: str, width: int) -> Value:
    launch = partial(_softmax_launch, contender, width)
    return derived(programs_per_sm, launch("threads"), launch("registers"))


# Softmax
softmax_error = _softmax("error", contender="ours", width=WIDTH, unit="%")
softmax_unfused_error = _softmax("error", contender="unfused", width=WIDTH, unit="%")
fused_is_more_accurate = softmax_error < softmax_unfused_error
softmax_predicted_gain = (
    trips(operators.softmax_unfused) / trips(operators.softmax)
).shown_as("×")
softmax_gain = speed_up(
    "softmax_widths", "ours", "unfused", study="widths", width=WIDTH
)
softmax_time = _softmax("seconds", contender="ours", width=WIDTH)
softmax_is_a_copy = _softmax_of_copy("ours", width=WIDTH) > 0.93
softmax_beats_the_rule = softmax_gain > 1.2 * softmax_predicted_gain
_step_time = partial(
    _softmax, "kernel_seconds", study="trace", traced="unfused", width=WIDTH
)
softmax_steps = Table(
    ["Kernel", "Trips", "Predicted", "Measured"],
    [
        [name, given(count), (count * trip_time).shown_as("s"), _step_time(step=step)]
        for step, (name, count) in enumerate(
            [("max", 1), ("subtract", 2), ("exp", 2), ("sum", 1), ("divide", 2)]
        )
    ],
)
broadcasts_are_slow = (_step_time(step=1) > 1.5 * _step_time(step=2)) & (
    _step_time(step=4) > 1.5 * _step_time(step=2)
)
broadcasts_are_not_vectorised = _softmax(
    none_vectorised, study="trace", traced="unfused", step=(1, 4)
)

softmax_eager_share = _softmax_of_copy("eager", width=WIDTH)
_eager_time = _softmax("seconds", contender="eager", width=WIDTH)
eager_ignores_bandwidth = _eager_time.on("h200").near(_eager_time.on("h100"), 0.02)
softmax_compiled_share = _softmax_of_copy("compiled", width=WIDTH)
softmax_tuned_share = _softmax_of_copy("tuned", width=WIDTH)
eager_threads = _softmax_launch("eager", WIDTH, "threads")
eager_rows_per_sm = _rows_per_sm("eager", WIDTH)
our_threads = _softmax_launch("ours", WIDTH, "threads")
our_rows_per_sm = _rows_per_sm("ours", WIDTH)
compiler_chose_online = derived(
    lambda name: "online" in name and name.startswith("triton_red"),
    _softmax_launch("compiled", WIDTH, "kernel"),
)
one_block_share = _softmax_of_copy("one_block", width=_WIDEST)
widest_share = _softmax_of_copy("ours", width=_WIDEST)
one_row_fills_an_sm = _rows_per_sm("one_block", _WIDEST).near(1, within=0)
one_block_share_h100 = one_block_share.on("h100")
one_block_share_h200 = one_block_share.on("h200")
widest_share_h100, widest_share_h200 = widest_share.on("h100"), widest_share.on("h200")
wider_memory_minds_more = one_block_share_h200 < 0.9 * one_block_share_h100
best_kernel_depends_on_the_card = (widest_share_h100 < one_block_share_h100) & (
    widest_share_h200 > one_block_share_h200
)
_score = partial(score, over=COPIES, widths=(*NORM_WIDTHS, _WIDEST))
softmax_score = measured("softmax_widths", _score, unit="%")

# Rows that do not fit
_wide_score = partial(score, over=("eager", "compiled", "tuned"), widths=(_VOCABULARY,))
wide_score = measured("softmax_widths", _wide_score, unit="×")
three_trip_limit = (given(2) / given(3)).shown_as("%")
wide_share = _softmax_of_copy("ours", width=_VOCABULARY)
wide_no_hints_share = _softmax_of_copy("no_hints", width=_VOCABULARY)
hints_help = wide_share > 1.02 * wide_no_hints_share
_wide = partial(_softmax, contender="ours", width=_VOCABULARY)
wide_apparent_rate = (
    3 * _wide("rows") * vocabulary * bf16_bytes / _wide("seconds")
).shown_as("B/s")
wide_beats_memory = wide_apparent_rate > sheet_bandwidth
wide_in_progress = (
    sm_count * _rows_per_sm("ours", _VOCABULARY) * vocabulary * bf16_bytes
).shown_as("iB")
wide_fits_l2 = wide_in_progress < l2_size
_million = partial(_softmax_of_copy, width=1_048_576)
million_share = _million("ours")
million_is_three_trips = million_share.near(2 / 3, 0.08) & (
    million_share.near(_million("no_hints"), 0.03)
)
# The launcher uses the same programs at 65,536 as at the width that was traced.
dip_rows_per_sm = _rows_per_sm("ours", _WIDEST)
dip_matches = _softmax_of_copy("ours", width=65_536).near(
    _softmax_of_copy("ours", width=262_144), 0.05
) & dip_rows_per_sm.near(4, within=0)
vocabulary_row_bytes = (4 * vocabulary).shown_as("iB")


# The exercise on a single row
one_wide_row_predicted = (3 * vocabulary * bf16_bytes / copy_rate).shown_as("s", 2)
one_wide_row_time = _softmax("seconds", study="one_row", contender="ours")
one_wide_row_eager = _softmax("seconds", study="one_row", contender="eager")
