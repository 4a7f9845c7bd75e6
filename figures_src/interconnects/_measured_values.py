"""What the card's links and the CPU's ranks were seen to do."""

from statistics import median

from figures_src.interconnects._curves import series
from figures_src.interconnects._model_values import vector_time
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.values import EDITION, Value, cited, derived, measured
from snippets import facts
from snippets.collectives.fit import errors, fit
from snippets.cost.collectives import Link, collective_seconds

_CARD, _GLOO = "card_links", "gloo_sweep"


def rating_of(edition: Edition, record: Record) -> float | None:
    """The rated bytes per second of the link that the card reported, if it did."""
    for row in record.rows:
        entry = facts.links().get(f"pcie{row.get('generation')}_x16")
        if entry:
            return edition.number(cited(entry, "bandwidth")) * row["lanes"] / 16
    return None


def _rating(edition: Edition) -> float:
    if rating := rating_of(edition, edition.card(_CARD)):
        return rating
    raise NotMeasured("The card did not report a PCIe link that data/ knows.")


def _line(record: Record, **where: str) -> Link:
    try:
        return fit(*series(record.select(**where)))
    except ValueError as error:
        raise NotMeasured(f"No line fits {record.experiment}: {error}.") from error


def _largest(record: Record, column: str = "seconds", **where: str) -> float:
    return record.column(column, **where)[-1]


def _top_rate(record: Record, **where: str) -> float:
    return _largest(record, "size_bytes", **where) / _largest(record, **where)


def _smallest(record: Record, **where: str) -> float:
    return record.column("seconds", **where)[0]


def _median_miss(record: Record, **where: str) -> float:
    line = _line(record, **where)
    return median(map(abs, errors(line, *series(record.select(**where)))))


card = measured(_CARD, lambda record: record.short_device)
generation = measured(_CARD, "generation", study="link")
lanes = measured(_CARD, "lanes", study="link")
rating = derived(_rating, EDITION, unit="B/s")
in_rate, out_rate, both_rate = (
    measured(_CARD, _top_rate, unit="B/s", study="copies", way=way)
    for way in ("to card", "from card", "both")
)
in_share = (in_rate / rating).shown_as("%")
directions_match = out_rate.near(in_rate, 0.15) & (in_share > 0.75)
both_total = (2 * both_rate).shown_as("B/s")
both_is_between = (both_rate < 0.97 * in_rate) & (both_total > 1.2 * in_rate)


def _counted(column: str, way: str) -> Value:
    return measured(_CARD, column, study="traffic", way=way)


request_share = _counted("counted_out", "to card") / _counted("counted_in", "to card")
request_share = request_share.shown_as("%", 1)
outward_load = _counted("counted_out", "both") / _counted("counted_out", "from card")
outward_load = outward_load.shown_as("%")
reads_are_asked_for = request_share > 0.02
h100_both_rate, h200_both_rate = both_rate.on("h100"), both_rate.on("h200")
h100_outward_load, h200_outward_load = outward_load.on("h100"), outward_load.on("h200")
requests_share_the_way_out = (h200_outward_load > 0.9) & (
    rating.on("h200").near(rating.on("h100"), 0.001)
)
the_wires_are_not_the_limit = (h100_outward_load < 0.9) & (
    h100_both_rate < 0.9 * h200_both_rate
)
_in_line = measured(_CARD, _line, study="copies", way="to card")
pcie_latency = derived(lambda line: line.latency_seconds, _in_line, unit="s", digits=2)
pcie_fitted = derived(lambda line: line.bytes_per_second, _in_line, unit="B/s")
pcie_half = derived(lambda line: line.half_rate_bytes, _in_line, unit="B", digits=2)
pcie_miss = measured(_CARD, _median_miss, unit="%", study="copies", way="to card")
replayed = measured(_CARD, "seconds", digits=2, study="replayed", way="to card")
latency_is_software = replayed < pcie_latency / 2

nccl_ranks = measured(_CARD, lambda record: record.column("ranks", study="sweep")[0])
_nccl = {"study": "sweep", "contender": "library"}
nccl_small = measured(_CARD, _smallest, unit="s", digits=2, machine=None, **_nccl)
nccl_large = measured(_CARD, _largest, unit="s", digits=2, machine=None, **_nccl)
nccl_size = measured(_CARD, lambda r: _largest(r, "size_bytes", **_nccl), unit="iB")
nccl_algorithm = (nccl_size / nccl_large).shown_as("B/s", 2)
a_call_costs_a_small_all_reduce = nccl_small.near(vector_time, 0.6)
one_rank_moves_nothing = (nccl_ranks < 2) & (nccl_large < 3 * nccl_small)


def predicted_ring(record: Record, size_bytes: float) -> float:
    """From the bare exchange and the bare addition. No all-reduce is consulted."""
    ranks = record.rows[0]["ranks"]
    link = _line(record, contender="pass on")
    adding = (ranks - 1) / ranks * size_bytes / _top_rate(record, contender="add")
    return collective_seconds("all_reduce", size_bytes, ranks, link) + adding


def _ring_factors(record: Record) -> list[float]:
    """By what factor, up or down, the prediction is out at each size."""
    sizes, seconds = series(record.select(contender="ring"))
    pairs = zip(sizes, seconds, strict=True)
    ratios = (predicted_ring(record, size) / t for size, t in pairs)
    return [max(ratio, 1 / ratio) for ratio in ratios]


def _on_gloo(contender: str, column: str = "seconds") -> Value:
    def read(record: Record) -> float:
        return _largest(record, column, contender=contender)

    return measured(_GLOO, read, unit="s", digits=2)


def _ring_growth(record: Record, size_bytes: int | None = None) -> float:
    """The time at this size, or at the largest, over the time at the smallest."""
    times = dict(zip(*series(record.select(contender="ring")), strict=True))
    return times[size_bytes or max(times)] / times[min(times)]


def _span(record: Record) -> float:
    seconds = record.column("seconds", contender="pass on")
    return max(seconds) / min(seconds)


gloo_has_two_ranks = measured(_GLOO, lambda record: record.rows[0]["ranks"]).near(
    2, 0.1
)
hop_span = measured(_GLOO, _span, unit="×", digits=2)
hop_times_differ_widely = hop_span > 10
_to_4_kib = measured(_GLOO, lambda record: _ring_growth(record, 4096))
small_tensors_cost_alike = (_to_4_kib > 0.5) & (_to_4_kib < 2)
large_tensors_cost_by_size = measured(_GLOO, _ring_growth) > 10
gloo_size = measured(_GLOO, lambda record: _largest(record, "size_bytes"), unit="iB")
_hop = measured(_GLOO, _line, contender="pass on")
hop_latency = derived(lambda line: line.latency_seconds, _hop, unit="s", digits=2)
hop_rate = derived(lambda line: line.bytes_per_second, _hop, unit="B/s", digits=2)
add_rate = measured(_GLOO, _top_rate, unit="B/s", digits=2, contender="add")
gloo_predicted = measured(
    _GLOO, lambda r: predicted_ring(r, _largest(r, "size_bytes")), unit="s", digits=2
)
gloo_ring, gloo_library = map(_on_gloo, ("ring", "library"))
gloo_median_miss = measured(_GLOO, lambda r: median(_ring_factors(r)), digits=2)
gloo_worst_miss = measured(_GLOO, lambda r: max(_ring_factors(r)), digits=2)
parts_predict_the_ring = gloo_median_miss < 2.5
the_line_misses_somewhere = gloo_worst_miss > 1.2
ring_is_in_the_librarys_class = (gloo_ring < 3 * gloo_library) & (
    gloo_library < 3 * gloo_ring
)
_small_tree = measured(_GLOO, _smallest, contender="tree")
small_tree_leads = _small_tree < measured(_GLOO, _smallest, contender="ring")
pass_work = _on_gloo("pass on", "processor_seconds")
add_work = _on_gloo("add", "processor_seconds")
passing_costs_more_than_adding = pass_work > 1.5 * add_work
