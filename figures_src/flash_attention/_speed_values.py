"""The numbers of the tuning ladder, and of the races against the libraries."""

from functools import partial

from figures_src.flash_attention import _readings as read
from figures_src.flash_attention._model import (
    BF16,
    COUNTERS,
    LADDER,
    SCORES_RECORD,
    head_dim,
    peak,
    tile,
)
from figures_src.memory_hierarchy._ladder_values import l2_share_of_one_sm
from figures_src.tensor_cores._instruction_values import sheet_per_cycle
from figures_src.why_gpus._chip_values import sfu_lanes
from machine_room.values import Table, Value, derived, measured, speed_up

# One SM's cycles for one tile of scores
flops_per_cycle = 1024 * derived(round, sheet_per_cycle / 1024)  # the sheet is rounded
matmul_cycles = (4 * head_dim * tile**2 / flops_per_cycle).shown_as("")
exponential_cycles = (tile**2 / sfu_lanes).shown_as("")
step_bytes = (2 * tile * head_dim * BF16).shown_as("iB")
load_cycles = (step_bytes / l2_share_of_one_sm).shown_as("", 2)
in_step_cycles = (matmul_cycles + exponential_cycles).shown_as("")
in_step_share = (matmul_cycles / in_step_cycles).shown_as("%")


def _per_tile(column: str, contender: str) -> Value:
    return measured(COUNTERS, lambda r: read.per_tile(r, column, contender), digits=3)


_cycles, _instructions = (
    partial(_per_tile, "cycles"),
    partial(_per_tile, "instructions"),
)
_rate = partial(measured, LADDER, read.rate, unit="tera", study="ladder")
_RUNGS = [
    ("1. Plain Triton", "plain", (in_step_cycles + load_cycles).shown_as("", 2)),
    ("2. Fetch ahead", "pipelined", in_step_cycles),
    ("3. Descriptors", "descriptors", in_step_cycles),
    ("4. Two teams", "teams", matmul_cycles),
    ("5. Overlap in a team", "ours", matmul_cycles),
    ("cuDNN", "cudnn", None),
]
ladder = Table(
    ["Rung", "Cycles predicted", "Cycles counted", "Instructions", "TFLOP/s"],
    [
        [label, predicted, _cycles(name), _instructions(name), _rate(contender=name)]
        for label, name, predicted in _RUNGS
    ],
)
plain_cycles, pipelined_cycles = _cycles("plain"), _cycles("pipelined")
described_cycles, teams_cycles = _cycles("descriptors"), _cycles("teams")
our_cycles, cudnn_cycles = _cycles("ours"), _cycles("cudnn")
instructions_saved = (
    1 - _instructions("descriptors") / _instructions("pipelined")
).shown_as("%")
descriptors_near_the_model = described_cycles.near(in_step_cycles, 0.1)
teams_beat_the_sum = teams_cycles < in_step_cycles
same_instructions = _instructions("ours").near(_instructions("descriptors"), 0.03)
cudnn_is_within_a_rung = (cudnn_cycles < our_cycles) & (
    our_cycles - cudnn_cycles < teams_cycles - our_cycles
)
tensor_busy = (
    measured(COUNTERS, "tensor_percent", unit="", study="ladder", contender="ours")
    / 100
).shown_as("%")
triton_of_cudnn = speed_up(LADDER, "descriptors", "cudnn", study="ladder").shown_as("%")
cycle_gain = (described_cycles / our_cycles).shown_as("×")

_held = partial(measured, LADDER)
_time, _power, _clock = (
    partial(_held, partial(read.held, column=column), unit=unit)
    for column, unit in [("seconds", "s"), ("power_watts", "W"), ("clock_hz", "Hz")]
)
held_gain = (_time(contender="descriptors") / _time(contender="ours")).shown_as("×")
_raced_gain = _rate(contender="ours") / _rate(contender="descriptors")
race_flatters_the_top = (_raced_gain > cycle_gain) & (_raced_gain > held_gain)
held_power = _power(contender="ours")
described_clock, our_clock = _clock(contender="descriptors"), _clock(contender="ours")
power_takes_some_back = (
    (held_gain < 0.97 * cycle_gain)
    & (our_clock < described_clock)
    & held_power.near(_power(contender="descriptors"), 0.02)
)
our_implied_clock, described_implied_clock = (
    (
        measured(COUNTERS, "cycles", study="ladder", contender=name)
        / _time(contender=name)
    ).shown_as("Hz")
    for name in ("ours", "descriptors")
)
driver_overstates_the_gap = (our_implied_clock < described_implied_clock) & (
    our_implied_clock / described_implied_clock > our_clock / described_clock
)
zeros_clock = _clock(contender="ours_on_zeros")
zeros_gain = (_time(contender="ours") / _time(contender="ours_on_zeros")).shown_as("×")
zeros_gain_is_the_clock = zeros_gain.near(zeros_clock / our_clock, 0.05)


# The scoreboard's races
def _score(over: str, direction: str) -> Value:
    return measured(SCORES_RECORD, lambda r: read.score(r, over, direction), unit="×")


_scored = partial(measured, SCORES_RECORD, read.rate, unit="FLOP/s", contender="ours")
forward_rate, backward_rate = (
    _scored(direction="forward"),
    _scored(direction="backward"),
)
attained_share = (forward_rate / peak).shown_as("%")
forward_score = _score(over="cudnn", direction="forward")
backward_score = _score(over="flash2", direction="backward")
forward_over_flash2 = _score(over="flash2", direction="forward")
backward_of_cudnn = _score(over="cudnn", direction="backward").shown_as("%")
forward_causal, forward_unmasked = (
    speed_up(SCORES_RECORD, "ours", "cudnn", direction="forward", causal=causal)
    for causal in (True, False)
)
forward_by_medians = (
    forward_rate / _scored(direction="forward", contender="cudnn")
).shown_as("×")
unmasked_by_medians = (
    _scored(direction="forward", causal=False)
    / _scored(direction="forward", causal=False, contender="cudnn")
).shown_as("×")
level_unmasked_ahead_causal = (
    forward_unmasked.near(1, 0.05)
    & unmasked_by_medians.near(1, 0.05)
    & (forward_causal > 1.05)
)
backward_by_medians = (
    backward_rate / _scored(direction="backward", contender="cudnn")
).shown_as("%")
backward_predicted = (forward_rate * 5 / 7).shown_as("FLOP/s")
backward_as_predicted = backward_rate.near(backward_predicted, 0.12)
backward_really = (backward_rate * 7 / 5).shown_as("FLOP/s")
_same_bits = partial(measured, SCORES_RECORD, "same_bits", direction="twice")
only_ours_repeats = (_same_bits(contender="ours") > 0) & (
    _same_bits(contender="flash2") + _same_bits(contender="cudnn") < 1
)
