"""Static against continuous batching, and how far the simulator can be trusted."""

from collections.abc import Callable
from typing import Any

import numpy as np

from figures_src.inference import _climb_values
from figures_src.serving import _runs
from figures_src.serving import _simulated as sim
from figures_src.serving._simulated import BATCHING, CALIBRATED, FEATURES, IDEAL
from machine_room.records import Record, Row
from machine_room.values import Table, Value, data_sheet, derived, given, measured
from snippets.serving.simulator import StepTime

Read = Callable[[Row], float]
STATIC, CONTINUOUS, EAGER = "backlog, static", "backlog, continuous", "backlog, eager"
LENGTHS = np.array([each.new_tokens for each in sim.RUNS[STATIC].arrivals])
RATE = _runs.RATES[0]


def seen(read: Read, run: str, unit: str = "", digits: int | None = None) -> Value:
    experiment = BATCHING if "," in run else FEATURES
    return measured(
        experiment, lambda r: sim.of_run(r, read, run), unit=unit, digits=digits
    )


def foreseen(read: Read, run: str, step_time: Value, unit: str = "") -> Value:
    return derived(sim.simulated, read, run, step_time, unit=unit)


def _ratio(a: Value, b: Value) -> Value:
    return (a / b).shown_as("×", 2)


def _pass(column: str = "seconds", part: str = "pass", **sizes: Any) -> Value:
    return measured(BATCHING, column, part=part, **sizes)


def _decode(batch: int) -> Value:
    return _pass(sequences=batch, new_tokens=1, context=_runs.SHORT_CONTEXT)


card = measured(BATCHING, lambda record: record.short_device)
requests, seats, rate = given(_runs.REQUESTS), given(_runs.SEATS), given(RATE)
median_prompt, median_answer = given(_runs.PROMPTS.median), given(_runs.OUTPUTS.median)
mean_answer = derived(lambda: LENGTHS.mean(), digits=2)
mean_longest = derived(lambda: LENGTHS.reshape(-1, _runs.SEATS).max(1).mean(), digits=3)
occupancy = (mean_answer / mean_longest).shown_as("%")
occupancy_gain = _ratio(mean_longest, mean_answer)
one_step, full_step = _decode(1), _decode(_runs.SEATS)
queued_step = _climb_values.median_gap.shown_as("s")
queueing_ahead_pays = queued_step < one_step
seats_are_nearly_free = full_step < 1.5 * one_step

static_rate, continuous_rate = (
    seen(sim.throughput, run, "tokens/s") for run in (STATIC, CONTINUOUS)
)
backlog_gain = _ratio(continuous_rate, static_rate)
static_passes, continuous_passes = (seen(sim.passes, r) for r in (STATIC, CONTINUOUS))
passes_gain = _ratio(static_passes, continuous_passes)
gain_is_less_than_the_rule = (backlog_gain < passes_gain) & (
    passes_gain < occupancy_gain
)
static_capacity = (static_rate / mean_answer).shown_as("", 2)
equal_gain = (
    seen(sim.throughput, "equal, continuous") / seen(sim.throughput, "equal, static")
).shown_as("×", 3)
equal_lengths_tie = equal_gain.near(1, 0.1)

static_wait, continuous_wait = (
    seen(sim.first_token, f"rate {RATE}, {name}", "s", 2)
    for name in ("static", "continuous")
)
wait_gain = _ratio(static_wait, continuous_wait)
static_waits_far_longer = wait_gain > 10
rate_is_within_static_capacity = rate < static_capacity
continuous_answer = seen(sim.whole_answer, f"rate {RATE}, continuous", "s")
in_flight = (rate * continuous_answer).shown_as("", 2)


def _same_answers(record: Record) -> int:
    a, b = (record.one(run=run)["output_checksums"] for run in (STATIC, CONTINUOUS))
    return sum(x == y for x, y in zip(a, b, strict=True))


same_answers = measured(BATCHING, _same_answers)
some_answers_differ = same_answers < requests

host_time = derived(lambda fit: fit.overhead_seconds, CALIBRATED, unit="s", digits=2)
fitted_bandwidth = derived(lambda f: f.roofs.bytes_per_second, CALIBRATED, unit="B/s")
fitted_peak = derived(lambda f: f.roofs.flops_per_second, CALIBRATED, unit="FLOP/s")
bandwidth_share = (
    fitted_bandwidth / data_sheet(BATCHING, "memory_bandwidth")
).shown_as("%")
peak_share = (fitted_peak / data_sheet(BATCHING, "{format}_flops")).shown_as("%")

COMPARED = [
    ("Backlog", "tokens a second", sim.throughput, "backlog", ""),
    *(
        (f"{rate} a second", "whole answer", sim.whole_answer, f"rate {rate}", "s")
        for rate in _runs.RATES
    ),
]


def _error(read: Read, run: str, step_time: Value) -> Value:
    return (foreseen(read, run, step_time) / seen(read, run) - 1).shown_as("%")


def _worst(record: Record, step_time: StepTime) -> float:
    runs = [
        (read, f"{load}, {policy}")
        for _, _, read, load, _ in COMPARED
        for policy in ("static", "continuous")
    ]
    return max(
        abs(sim.simulated(read, run, step_time) / sim.of_run(record, read, run) - 1)
        for read, run in runs
    )


simulator_error = Table(
    ["Load and measure", "Batching", "Engine", "Data sheet", "Calibrated"],
    [
        [
            f"{title}: {measure}",
            policy,
            seen(read, f"{load}, {policy}", unit),
            *(_error(read, f"{load}, {policy}", fit) for fit in (IDEAL, CALIBRATED)),
        ]
        for title, measure, read, load, unit in COMPARED
        for policy in ("static", "continuous")
    ],
)
worst_ideal_error, worst_calibrated_error = (
    derived(_worst, measured(BATCHING, lambda record: record), fit, unit="%", digits=2)
    for fit in (IDEAL, CALIBRATED)
)
calibration_helps = worst_calibrated_error < worst_ideal_error / 2


def _shortfalls(policy: str) -> tuple[Value, Value]:
    """The least and the most by which the data sheet's latency is too short."""
    runs = (f"rate {rate}, {policy}" for rate in _runs.RATES)
    each = [0 - _error(sim.whole_answer, run, IDEAL) for run in runs]
    return derived(min, *each), derived(max, *each)


_static_least, _static_most = _shortfalls("static")
_least, _most = _shortfalls("continuous")
static_misses_are_erratic = (
    (_most - _least < 0.1)
    & (_static_most - _static_least > 2 * (_most - _least))
    & (_static_most > _most + 0.1)
)


def _miss(sequences: int, new_tokens: int, context: int) -> Value:
    modelled = derived(lambda fit: fit([(new_tokens, context)] * sequences), CALIBRATED)
    return _pass(sequences=sequences, new_tokens=new_tokens, context=context) / modelled


lone_pass_saving = (1 - _miss(1, 1, _runs.SHORT_CONTEXT)).shown_as("%")
_CORNER = 256  # the timed prompt that is nearest the ridge
corner_prompt = given(_CORNER)
corner_excess = (_miss(1, _CORNER, _CORNER) - 1).shown_as("%")
passes_miss_both_ways = (lone_pass_saving > 0) & (corner_excess > 0)
scheduler_share = seen(
    lambda row: row["scheduler_seconds"] / sum(row["step_seconds"]), CONTINUOUS, "%"
)

_PROMPT: dict[str, Any] = {"new_tokens": _runs.PROMPTS.median}
graphed_prompt = _pass(**_PROMPT)
eager_prompt = _pass("seconds", "eager pass", **_PROMPT)
eager_launching = _pass("launch_seconds", "eager pass", **_PROMPT)
eager_is_all_launches = eager_launching > 0.9 * eager_prompt
eager_rate = seen(sim.throughput, EAGER, "tokens/s")


def _with_prompts(row: Row) -> list[float]:
    """The times of the passes in which some sequence brought more than one token."""
    steps = zip(
        row["step_seconds"], row["step_tokens"], row["step_sequences"], strict=True
    )
    return [seconds for seconds, tokens, sequences in steps if tokens > sequences]


prompt_passes = seen(lambda row: len(_with_prompts(row)), CONTINUOUS)
_graphed, _eager = (
    seen(lambda row: sum(_with_prompts(row)), run) for run in (CONTINUOUS, EAGER)
)
eager_slowdown = _ratio(_eager, _graphed)
_lost = int(LENGTHS.sum()) * (1 / eager_rate - 1 / continuous_rate)
prompt_passes_explain_the_loss = (_lost > 0) & (_eager - _graphed).near(_lost, 0.1)
