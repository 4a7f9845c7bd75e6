"""Microbatches on one card, and steps shared between two CPU ranks."""

from functools import partial
from typing import Any

from machine_room.edition import Edition
from machine_room.records import Record, Row
from machine_room.values import Cell, Table, Value, data_sheet, derived, given, measured
from snippets import facts
from snippets.cost import Shape
from snippets.cost.memory import training_memory
from snippets.cost.transformer import forward_flops

ONE_CARD, TWO_RANKS = "microbatch_sizes", "shared_steps"
NEEDS = {"ddp": ["all_reduce"], "fsdp": ["all_gather", "all_gather", "reduce_scatter"]}
_SMALLEST, _LARGEST = 16, 1024

rated_peak = data_sheet(ONE_CARD, "{format}_flops")


def _shape(row: Row) -> Shape:
    return Shape.from_model(facts.model(row["model"]))


def _counted_bytes(row: Row) -> float:
    again = row["variant"] == "recomputed"
    need = training_memory(_shape(row), row["at_once"], row["length"], recompute=again)
    accumulates = row["at_once"] < row["sequences"]
    return (need.total if accumulates else need.peak) - need.optimiser


def _model_flops(row: Row) -> float:
    if row["part"] == "steady":
        return row["operations"]
    return 3 * forward_flops(_shape(row), row["sequences"], row["length"])


def _run(variant: str, at_once: int) -> dict[str, Any]:
    return {"variant": variant, "at_once": at_once}


def _row(**where: Any) -> Value:
    return measured(ONE_CARD, lambda record: record.one(**where))


def _mfu(**where: Any) -> Value:
    rate = derived(_model_flops, _row(**where)) / _card("seconds", **where)
    return (rate / rated_peak).shown_as("%")


_card = partial(measured, ONE_CARD)
_busy = partial(measured, ONE_CARD, "utilisation", unit="%")


def _microbatch_rows(edition: Edition) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for row in edition.record(ONE_CARD).select(part="train"):
        where = _run(row["variant"], row["at_once"])
        again = ", recomputed" * (row["variant"] == "recomputed")
        rows.append(
            [
                f"{row['at_once']}{again}",
                derived(_counted_bytes, _row(**where), unit="GB"),
                _card("peak_bytes", unit="GB", **where),
                _card("seconds", **where),
                _busy(**where),
            ]
        )
    return rows


def _worst_memory_error(record: Record) -> float:
    rows = record.select(part="train")
    return max(abs(_counted_bytes(row) / row["peak_bytes"] - 1) for row in rows)


microbatches = Table(
    ["Sequences at once", "Peak, counted", "Peak, measured", "Time", "Card busy"],
    _microbatch_rows,
)
trained_model = _card(lambda record: facts.model(record.column("model")[0]).name)
memory_error = _card(_worst_memory_error, unit="%", digits=1)
memory_is_as_counted = memory_error < 0.03
_ONE, _FOUR, _ALL = (_run("kept", at_once) for at_once in (1, 4, 16))
_AGAIN = _run("recomputed", 16)
whole_peak = _card("peak_bytes", unit="GB", digits=2, **_ALL)
whole_time = _card("seconds", **_ALL)
quarter_memory = (_card("peak_bytes", **_FOUR) / whole_peak).shown_as("%")
quarter_cost = (_card("seconds", **_FOUR) / whole_time - 1).shown_as("%", 1)
again_cost = (_card("seconds", **_AGAIN) / whole_time - 1).shown_as("%")
accumulating_beats_recomputing = (quarter_cost < again_cost) & (
    _card("peak_bytes", **_FOUR) < _card("peak_bytes", **_AGAIN)
)
single_cost = (_card("seconds", **_ONE) / whole_time).shown_as("×", 2)
single_busy = _busy(**_ONE)
_idle_over_excess = (1 - single_busy) * single_cost / (single_cost - 1)
singles_starve_the_card = (single_busy < 0.8) & (_idle_over_excess > 0.5)
gradient_drift = _card("gradient_difference", unit="%", digits=1, **_ALL)
whole_mfu = _mfu(**_ALL)

_JOBS = {
    "A large matrix product": {"job": "product"},
    "Both passes of the model": _ALL,
    "The same, with recomputation": _AGAIN,
    "Adding two large matrices": {"job": "addition"},
    "One thread watching the clock": {"job": "idle loop"},
}
utilisations = Table(
    ["Job", "“GPU utilisation”", "MFU", "Power"],
    [
        [name, _busy(**where), _mfu(**where), _card("power_watts", digits=2, **where)]
        for name, where in _JOBS.items()
    ],
)
all_look_busy = derived(min, *(_busy(**where) for where in _JOBS.values())) > 0.97


def seconds(record: Record, contender: str, tokens: int) -> float:
    return record.one(contender=contender, tokens=tokens)["seconds"]


def wire_seconds(record: Record, library: str, tokens: int) -> float:
    """The bare collectives that one step of this library needs."""
    return sum(seconds(record, collective, tokens) for collective in NEEDS[library])


def predicted_share(record: Record, library: str, tokens: int) -> float:
    wire = wire_seconds(record, library, tokens)
    return wire / (wire + seconds(record, "alone", tokens))


def share(record: Record, library: str, tokens: int) -> float:
    """The part of a step that one rank alone would not have needed."""
    return 1 - seconds(record, "alone", tokens) / seconds(record, library, tokens)


def _step(read: Any, unit: str, **where: Any) -> Value:
    return measured(TWO_RANKS, read, unit=unit, digits=2, **where)


def _few(contender: str) -> Value:
    return _step("seconds", "s", contender=contender, tokens=_SMALLEST)


toy_parameters = _step(lambda record: record.column("parameters")[0], "count")
few_alone, bare_sum, bare_scatter = map(_few, ("alone", "all_reduce", "reduce_scatter"))
many_alone = _step("seconds", "s", contender="alone", tokens=_LARGEST)
ddp_few_share, ddp_many_share, fsdp_few_share, fsdp_many_share = (
    _step(share, "%", library=library, tokens=tokens)
    for library in NEEDS
    for tokens in (_SMALLEST, _LARGEST)
)
ddp_few_predicted, ddp_many_predicted, fsdp_few_predicted, fsdp_many_predicted = (
    _step(predicted_share, "%", library=library, tokens=tokens)
    for library in NEEDS
    for tokens in (_SMALLEST, _LARGEST)
)
tokens_dilute_it = (ddp_many_share < ddp_few_share / 2) & (
    fsdp_many_share < fsdp_few_share / 2
)
ddp_beats_the_sum = ddp_few_share < ddp_few_predicted
fsdp_exceeds_the_sum = fsdp_few_share > fsdp_few_predicted
fsdp_pays_more = fsdp_few_share > ddp_few_share
scatter_is_no_half = bare_scatter > 0.7 * bare_sum


def _small_step(library: str) -> list[Cell]:
    wire = _step(wire_seconds, "s", library=library, tokens=_SMALLEST)
    return [library.upper(), wire, (few_alone + wire).shown_as("s", 2), _few(library)]


small_steps = Table(
    ["Step", "Messages alone", "Predicted", "Measured"],
    [
        ["A lone rank", "", "", few_alone],
        ["DDP, muted", "", few_alone, _few("ddp_muted")],
        *map(_small_step, NEEDS),
    ],
)


def _held_up(column: str, rank: int, delay: int) -> Value:
    return _step(f"{column}_seconds", "ms", rank=rank, delay_milliseconds=delay)


stragglers = Table(
    ["Delay", "Rank 0 works", "Rank 0 sums", "Rank 1 works", "Rank 1 sums"],
    [
        [given(delay / 1000, "ms")]
        + [_held_up(c, rank, delay) for rank in (0, 1) for c in ("work", "all_reduce")]
        for delay in (0, 50, 100)
    ],
)
the_innocent_rank_waits = (
    _held_up("all_reduce", 0, 100) - _held_up("all_reduce", 1, 100) > 0.05
)
