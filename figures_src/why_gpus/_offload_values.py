"""Launch overhead, and the size at which the card overtakes its host."""

import re
from functools import partial

from figures_src.why_gpus._chip_values import rated_peak
from figures_src.why_gpus._flight_values import beta
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.values import Table, Value, cited, derived, measured
from snippets import facts
from snippets.cost.operators import matmul
from snippets.why_gpus.offload import Processor, crossover, predicted_crossover

LAUNCH, RACE = "launch_overhead", "host_against_card"
_SIDE = 4096


def _tiny(contender: str) -> Value:
    read = partial(measured, LAUNCH, part="tiny", contender=contender)
    return (read("seconds") / read("launches")).shown_as("s", 2)


host_add, launch, round_trip, replayed = map(
    _tiny, ("host", "queued", "waited for", "graph")
)
launch_costs = Table(
    ["Adding one number to another", "Time"],
    [
        ["On the host's CPU, in PyTorch", host_add],
        ["On the card, launched from Python without waiting", launch],
        ["On the card, waiting for each result", round_trip],
        ["On the card, replayed from a CUDA graph", replayed],
    ],
)
launch_bytes = (launch * beta).shown_as("B", 2)
_pieces = partial(measured, LAUNCH, "seconds", part="pieces", digits=2)
job_bytes = measured(LAUNCH, "moved_bytes", launches=1, contender="Python")
job_floor = (job_bytes / beta).shown_as("s", 2)
whole_job = _pieces(launches=1, contender="Python")
thousand_predicted = (1024 * launch).shown_as("s", 2)
thousand_pieces = _pieces(launches=1024, contender="Python")
thousand_loss = (thousand_pieces / whole_job).shown_as("×", 2)
pieces_cost_a_launch_each = thousand_pieces.near(thousand_predicted, 0.15)


def _graph_extra(launches: int) -> Value:
    extra = _pieces(launches=launches, contender="graph") - whole_job
    return (extra / (launches - 1)).shown_as("s", 2)


graph_extra = _graph_extra(1024)
graph_extra_is_steady = graph_extra.near(_graph_extra(16), 0.25) & (
    graph_extra < launch / 2
)

# The crossover
host_name = measured(
    RACE, lambda record: re.sub(r"\(R\)| Processor", "", record.machine["host_cpu"])
)
host_threads = measured(RACE, lambda record: record.settings["threads"])
link = cited(facts.link("pcie5_x16"), "bandwidth", digits=2)
link_is_pcie_5 = measured(RACE, lambda record: record.text["link"] == "PCIe 5.0 x16")
link_share = (beta / link).shown_as("×", 2)
_seconds = partial(measured, RACE, "seconds", digits=2)


def _rate(contender: str, side: int = _SIDE) -> Value:
    flops = matmul(side, side, side).flops
    return (flops / _seconds(contender=contender, size=side)).shown_as("FLOP/s", 2)


def _measured_crossover(record: Record, contender: str) -> float:
    host, card = (record.column("seconds", contender=c) for c in ("host", contender))
    return _found(crossover(record.column("size", contender="host"), host, card))


def _found(side: float | None) -> float:
    if side is None:
        raise NotMeasured("The card and its host do not cross on this machine.")
    return side


def _predicted(card: Value, host: Value) -> Value:
    return derived(_found, derived(predicted_crossover, host, card), digits=2)


def _crossing(contender: str) -> Value:
    return measured(RACE, partial(_measured_crossover, contender=contender), digits=2)


host_peak = _rate("host")
host_model = derived(Processor, host_peak)
card_model = derived(Processor, rated_peak, round_trip)
copies_model = derived(Processor, rated_peak, 3 * round_trip, link)

resident_predicted = _predicted(card_model, host_model)
copies_predicted = _predicted(copies_model, host_model)
resident_crossover = _crossing(contender="card")
narrow_crossover = _crossing(contender="card, 16-bit")
copies_crossover = _crossing(contender="card, with copies")
pinned_crossover = _crossing(contender="card, with pinned copies")
resident_is_near = resident_crossover.near(resident_predicted, 0.3) & (
    resident_crossover < resident_predicted
)
copies_cross_late = copies_crossover > 1.25 * copies_predicted
pinned_crosses_early = (pinned_crossover < copies_predicted) & pinned_crossover.near(
    copies_predicted, 0.3
)
format_hardly_moves_it = narrow_crossover.near(resident_crossover, 0.1)
small_host_rate = _rate("host", 192)
host_is_slow_when_small = small_host_rate < 0.6 * host_peak
small_card_time = _seconds(contender="card", size=192)
card_is_slow_when_small = small_card_time > 1.25 * round_trip
tiny_host_lead = (
    _seconds(contender="card", size=8) / _seconds(contender="host", size=8)
).shown_as("×", 2)
host_wins_when_tiny = tiny_host_lead > 3


def _host_leads_by(side: int) -> Value:
    """How far the host is ahead of the card with copies, in their spreads together."""
    host, card = (
        partial(measured, RACE, contender=contender, size=side)
        for contender in ("host", "card, with copies")
    )
    doubt = host("spread") * host("seconds") + card("spread") * card("seconds")
    return (card("seconds") - host("seconds")) / doubt


host_spread = (
    measured(RACE, "spread", contender="host", size=768).shown_as("%").on("h100")
)
copies_cross_between = ((_host_leads_by(512) > 1) & (_host_leads_by(1536) < -1)).on(
    "h100"
)
h200_copies_crossover = copies_crossover.on("h200")


def _h200_over_h100(value: Value) -> Value:
    return value.on("h200") / value.on("h100")


slow_host_hides_the_miss = (
    (_h200_over_h100(copies_crossover / copies_predicted) < 1)
    & (_h200_over_h100(_rate("host", 512)) < 0.85)
    & (_h200_over_h100(_rate("host", 768)) < 0.85)
    & _h200_over_h100(_rate("card, with copies", 512)).near(1, 0.1)
)

_copied_bytes = 3 * 4 * _SIDE**2
copy_rate = (_copied_bytes / _seconds(contender="copies", size=_SIDE)).shown_as(
    "B/s", 2
)
pinned_rate = (
    _copied_bytes / _seconds(contender="pinned copies", size=_SIDE)
).shown_as("B/s", 2)
copies_are_slow = copy_rate < link / 3
pinning_nears_the_link = pinned_rate > 0.75 * link
product_share = (
    _seconds(contender="kernel alone", size=_SIDE)
    / _seconds(contender="card, with copies", size=_SIDE)
).shown_as("%")
copies_dominate = product_share < 0.25


def _lead(card: str, host: Value) -> Value:
    return (_rate(card) / host).shown_as("×", 2)


fair_lead = _lead("card", host_peak)
shipped_lead = _lead("card, with copies", host_peak)
unfair_lead = _lead("card, 16-bit", _rate("host, one thread", 1024))
leads = Table(
    ["The host", "The card", "Speed-up"],
    [
        ["fp32, all threads", "fp32, with copies", shipped_lead],
        [
            "fp32, all threads",
            "fp32, with pinned copies",
            _lead("card, with pinned copies", host_peak),
        ],
        ["fp32, all threads", "fp32", fair_lead],
        ["bf16, all threads", "16-bit", _lead("card, 16-bit", _rate("host, 16-bit"))],
        ["fp32, all threads", "16-bit", _lead("card, 16-bit", host_peak)],
        ["fp32, one thread", "16-bit", unfair_lead],
    ],
)
leads_span_a_thousandfold = unfair_lead > 1000 * shipped_lead

laptop_crossover = _predicted(card_model, derived(Processor, host_peak / 8))
