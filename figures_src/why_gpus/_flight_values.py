"""Little's law on the card's memory, and the addition that opens the chapter."""

from functools import partial
from operator import eq, itemgetter
from typing import Any

from figures_src.cpu.values import memory_seconds as cpu_latency
from figures_src.why_gpus._chip_values import WARP, card_threads, clock, sms
from machine_room.records import Record, Row
from machine_room.values import Value, data_sheet, derived, measured
from snippets.cost.overlap import step_time

FLIGHT = "bytes_in_flight"
_LOAD_BYTES = 4


def walk_seconds(row: Row) -> float:
    return row["seconds"] / row["steps"]


def walk_rate(row: Row) -> float:
    return row["in_flight_bytes"] / walk_seconds(row)


def little(in_flight_bytes: int, latency: float, bandwidth: float) -> float:
    """The bytes a second that so many in flight can obtain."""
    return in_flight_bytes / step_time(in_flight_bytes, latency, bandwidth)


def _add_rate(record: Record, contender: str, threads: int | None = None) -> float:
    """With the most threads that the contender had, unless a number is given."""
    where = {"threads": threads} if threads else {}
    row = record.select(part="add", contender=contender, **where)[-1]
    return row["moved_bytes"] / row["seconds"]


def _add(**launch: Any) -> Value:
    return measured(FLIGHT, partial(_add_rate, **launch), unit="B/s", digits=2)


one_thread_rate = _add(contender="ours", threads=1)
all_threads_rate = _add(contender="ours")
core_rate = _add(contender="host, one thread")
host_rate = _add(contender="host")
library_rate = _add(contender="PyTorch")
core_lead = (core_rate / one_thread_rate).shown_as("×", 2)
card_lead = (all_threads_rate / host_rate).shown_as("×", 2)
a_core_beats_a_thread = core_lead > 20
the_card_beats_the_host = card_lead > 10
library_adds_faster = library_rate > all_threads_rate

_lone = partial(measured, FLIGHT, part="latency", hop_bytes=128)
latency = (_lone("seconds") / _lone("steps")).shown_as("s")
latency_cycles = (_lone("mean_cycles") / _lone("steps")).shown_as("cycles", 2)
_latencies = measured(
    FLIGHT, lambda record: [*map(walk_seconds, record.select(part="latency"))]
)
nothing_is_prefetched = derived(max, _latencies).near(derived(min, _latencies), 0.05)
the_cpu_waits_less = latency > 1.5 * cpu_latency
beta = data_sheet(FLIGHT, "memory_bandwidth")
needed_bytes = (latency * beta).shown_as("B", 2)
needed_loads = (needed_bytes / _LOAD_BYTES).shown_as("", 2)
threads_are_too_few = needed_loads > card_threads
one_load_bytes = (card_threads * _LOAD_BYTES).shown_as("B", 2)
one_load_predicted = derived(
    little, one_load_bytes, latency, beta, unit="B/s", digits=2
)

_sweep = measured(FLIGHT, lambda record: record.select(part="sweep"))


def _fullest(rows: list[Row], chains: int) -> Row:
    return max((r for r in rows if r["chains"] == chains), key=lambda r: r["threads"])


def _worst_miss(rows: list[Row], latency: float, bandwidth: float) -> float:
    """Of the rule, while each thread has one load and the memory is half idle."""
    light = (r for r in rows if r["chains"] == 1 and walk_rate(r) < bandwidth / 2)
    return max(
        abs(1 - walk_rate(row) / little(row["in_flight_bytes"], latency, bandwidth))
        for row in light
    )


def _worst_disagreement(rows: list[Row], clock_hz: float) -> float:
    """Between the threads' count of cycles and the time of the whole kernel."""
    return max(abs(1 - row["mean_cycles"] / clock_hz / row["seconds"]) for row in rows)


def _nearest(rows: list[Row], in_flight_bytes: float) -> Row:
    """The fastest walk among those with about so many bytes in flight."""
    return min(
        rows, key=lambda r: (abs(r["in_flight_bytes"] - in_flight_bytes), r["seconds"])
    )


def _first_to_reach(rows: list[Row], rate: float) -> int:
    """The fewest bytes in flight that got this rate."""
    return min(row["in_flight_bytes"] for row in rows if walk_rate(row) >= rate)


def _one_warp_each(chains: int) -> Value:
    def wait(rows: list[Row], threads: int) -> float:
        return next(
            walk_seconds(row)
            for row in rows
            if (row["chains"], row["threads"]) == (chains, threads)
        )

    return derived(wait, _sweep, sms * WARP, unit="s", digits=2)


one_load_rate = derived(walk_rate, derived(_fullest, _sweep, 1), unit="B/s", digits=2)
one_load_falls_short = (one_load_rate < one_load_predicted) & (
    one_load_predicted < beta
)
h200_beta = beta.on("h200")
h100_one_load_share, h200_one_load_share = (
    (one_load_rate / beta).shown_as("%").on(card) for card in ("h100", "h200")
)
faster_memory_is_harder_to_fill = (
    card_threads.on("h200").near(card_threads.on("h100"), 0)
    & latency.on("h200").near(latency.on("h100"), 0.02)
    & (h200_one_load_share < h100_one_load_share)
)
light_miss = derived(_worst_miss, _sweep, latency, beta, unit="%")
rule_holds_when_light = light_miss < 0.15
clocks_agree = derived(_worst_disagreement, _sweep, clock) < 0.1
_corner = derived(_nearest, _sweep, needed_bytes)
corner_share = (derived(walk_rate, _corner) / beta).shown_as("%")
corner_wait = derived(walk_seconds, _corner, unit="s", digits=2)
corner_is_rounded = (corner_share < 0.85) & (corner_wait > 1.2 * latency)
one_chain_nears_the_corner = derived(eq, _corner, derived(_fullest, _sweep, 1)).on(
    "h100"
)
_best = derived(max, _sweep, key=walk_rate)
_best_rate = derived(walk_rate, _best)
nine_tenths_bytes = derived(
    _first_to_reach, _sweep, 0.9 * _best_rate, unit="B", digits=2
)
twice_the_rule = nine_tenths_bytes.near(2 * needed_bytes, 0.15)
best_share = (_best_rate / beta).shown_as("%")
best_bytes = derived(itemgetter("in_flight_bytes"), _best, unit="B", digits=2)
best_wait = derived(walk_seconds, _best, unit="s", digits=2)
queues_form = best_wait > 2 * latency
wait_for_one, wait_for_eight = _one_warp_each(1), _one_warp_each(8)
eight_wait_longer = wait_for_eight > 1.15 * wait_for_one

# One warp on each SM, in the addition
thin_threads = (sms * WARP).shown_as("")
thin_predicted = (thin_threads * 3 * _LOAD_BYTES / latency).shown_as("B/s", 2)
thin_rate = derived(
    _add_rate,
    measured(FLIGHT, lambda record: record),
    "ours",
    thin_threads,
    unit="B/s",
    digits=2,
)
thin_is_near = thin_rate.near(thin_predicted, 0.25) & (thin_rate < thin_predicted)
