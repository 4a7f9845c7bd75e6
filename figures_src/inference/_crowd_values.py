"""The numbers and claims about prompts, batches, prices and the estimator."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from figures_src.inference._readings import (
    card_seconds,
    copy_speed,
    reached_roofs,
    served,
    sheet_roofs,
    traced,
    watts,
)
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.values import (
    EDITION,
    Rows,
    Table,
    Value,
    data_sheet,
    derived,
    given,
    measured,
)
from snippets.cost.roofline import Roofs
from snippets.cost.serving import ServedModel

DOLLARS_AN_HOUR = 3
_sweeps: Callable[..., Value] = partial(measured, "decode_sweeps")
_model = _sweeps(served)
_sheet = derived(lambda e: sheet_roofs(e, e.card("decode_sweeps")), EDITION)


def _step(batch: int, context: int) -> Value:
    return _sweeps("seconds", study="decode", batch=batch, context=context)


def dollars_a_million(tokens_a_second: Value) -> Value:
    return (DOLLARS_AN_HOUR / 3600 * 1e6 / tokens_a_second).shown_as("", 2)


# Prefill
def _prefill_floor(tokens: int) -> Value:
    return derived(ServedModel.prefill_seconds, _model, _sheet, 1, tokens, unit="s")


def _first(tokens: int, study: str = "first token") -> Value:
    return _sweeps("seconds", study=study, tokens=tokens)


peak = data_sheet("decode_sweeps", "{format}_flops")
sheet_bandwidth = data_sheet("decode_sweeps", "memory_bandwidth")
ridge = (peak / sheet_bandwidth).shown_as("FLOP/B")
prompt_floor = _prefill_floor(2048)
prompt_time = _sweeps(card_seconds, tokens=2048, unit="s")
prompt_in_steps = derived(round, prompt_time / _step(1, 2048))
reply_outlasts_prompt = prompt_in_steps < 20
first_tokens = Table(
    ["Prompt", "Floor", "Measured", "From a graph"],
    [
        [
            given(n),
            _prefill_floor(n),
            _first(n),
            _first(n, "prefill graph") if n <= 4096 else None,
        ]
        for n in (32, 128, 512, 2048, 8192, 16_384)
    ],
)
short_prompts_wait_for_python = _first(512).near(_first(32), 0.15) & (
    _first(512) > 2 * _first(512, "prefill graph")
)
long_cache_gain = (prompt_time / _step(1, 2048)).shown_as("×", 2)
prompt_share = (prompt_floor / prompt_time).shown_as("%")
prefill_is_held_back = _sweeps("held_by_power", study="energy", phase="prefill") > 0.5


def _share(kind: str, phase: str, batch: int, context: int) -> Value:
    part = partial(
        _sweeps,
        traced,
        column="total_seconds",
        traced=phase,
        batch=batch,
        context=context,
    )
    return (part(kind=kind) / part()).shown_as("%")


prompt_products_share = _share("products", "prefill", 1, 2048)
prompt_attention_share = _share("attention", "prefill", 1, 2048)
long_prompt_attention_share = _share("attention", "prefill", 1, 16_384)


# The knee
def _doubling_batch(record: Record, context: int) -> float:
    twice = 2 * served(record).weight_bytes_read() / copy_speed(record)
    rows = record.select(study="decode", context=context)
    for a, b in pairwise(rows):
        if a["seconds"] <= twice < b["seconds"]:
            part = (twice - a["seconds"]) / (b["seconds"] - a["seconds"])
            return float(a["batch"] + part * (b["batch"] - a["batch"]))
    raise NotMeasured(f"No batch doubled the step at a context of {context}.")


def _crossover(context: int) -> Value:
    return derived(ServedModel.cache_crossover, _model, context, digits=2)


def _knee(context: int) -> Value:
    return _sweeps(_doubling_batch, context=context, digits=2)


_CONTEXTS = (128, 2048, 8192, 32_768)
lone_busy = (
    _sweeps(lambda r: served(r).decode(1, 128).flops) / _step(1, 128) / peak
).shown_as("%", 1)
even_tokens = _crossover(1).shown_as("", 3)
knees = Table(
    ["Context", "Knee from arithmetic", "Knee from the cache", "Measured"],
    [[given(n), ridge.shown_as("", 3), _crossover(n), _knee(n)] for n in _CONTEXTS],
)
knees_come_early = (_knee(2048) < _crossover(2048)) & (_knee(8192) < _crossover(8192))
user_floor = _sweeps(
    lambda r: served(r).kv_bytes(1, 8192) / copy_speed(r), unit="s", digits=2
)
user_time = ((_step(32, 8192) - _step(2, 8192)) / 30).shown_as("s", 2)
a_user_costs_a_cache = user_time.near(user_floor, 0.1)
second_user = (_step(2, 128) - _step(1, 128)).shown_as("s", 2)
second_user_is_dear = second_user > 5 * (_step(4, 128) - _step(2, 128))
_weights_floor = _sweeps(lambda r: served(r).weight_bytes_read() / copy_speed(r))
allowance_used = (_step(2, 128) / _weights_floor - 1).shown_as("%", 2)


def _in_turn(record: Record, batch: int, context: int) -> float:
    """The products' floor and then attention's, with neither hiding the other."""
    model, roofs = served(record), reached_roofs(record)
    cache_seconds = model.kv_bytes(batch, context) / roofs.bytes_per_second
    return model.decode_seconds(roofs, batch, 1) + cache_seconds


big_step = _step(1024, 128)
big_floor = derived(
    ServedModel.decode_seconds, _model, _sweeps(reached_roofs), 1024, 128, unit="s"
)
big_in_turn = _sweeps(_in_turn, batch=1024, context=128, unit="s")
turns_explain_the_step = big_step.near(big_in_turn, 0.1) & (big_step > 1.1 * big_floor)

alone_rate, each_of_32_rate, each_of_128_rate = (
    (1 / _step(batch, 2048)).shown_as("tokens/s") for batch in (1, 32, 128)
)
total_gain_32 = (32 * each_of_32_rate / alone_rate).shown_as("×", 2)
total_gain_128 = (4 * each_of_128_rate / each_of_32_rate).shown_as("×", 2)
batching_is_a_bargain = total_gain_32 > 14
total_limit = _sweeps(
    lambda r: copy_speed(r) / served(r).kv_bytes(1, 2048), unit="tokens/s", digits=2
)


# Prices
def _total(phase: str, batch: int, context: int) -> Value:
    seconds = _sweeps(
        "seconds", study="energy", phase=phase, batch=batch, context=context
    )
    return ((context if phase == "prefill" else batch) / seconds).shown_as("")


def _watts(phase: str, batch: int, context: int) -> Value:
    return _sweeps(watts, phase=phase, batch=batch, context=context, unit="W")


def _joules(phase: str, batch: int, context: int) -> Value:
    load = phase, batch, context
    return (_watts(*load) / _total(*load)).shown_as("J", 2)


_ALONE, _CROWD, _READING = (
    ("decode", 1, 2048),
    ("decode", 64, 2048),
    ("prefill", 1, 2048),
)
_LOADS = {
    "1 user, context 2,048": _ALONE,
    "8 users": ("decode", 8, 2048),
    "64 users": _CROWD,
    "256 users": ("decode", 256, 2048),
    "8 users, context 32,768": ("decode", 8, 32_768),
    "Prefill of 2,048": _READING,
}


def _price_rows(edition: Edition) -> Rows:
    """A row for each load whose cache the card had room for."""
    rows = edition.record("decode_sweeps").select(study="energy")
    metered = {(row["phase"], row["batch"], row["context"]) for row in rows}
    return [
        [
            name,
            _total(*load).shown_as("", 3),
            _watts(*load),
            dollars_a_million(_total(*load)),
            (1e6 * _joules(*load)).shown_as("J", 2),
        ]
        for name, load in _LOADS.items()
        if load in metered
    ]


prices = Table(["Load", "Tokens a second", "Power", "Dollars", "Energy"], _price_rows)
power_limit = data_sheet("decode_sweeps", "tdp_w")
_lone_draw = (_watts(*_ALONE) / power_limit).shown_as("%")
h100_lone_draw, h200_lone_draw = _lone_draw.on("h100"), _lone_draw.on("h200")
one_user_is_hard_work = _lone_draw > 0.75
crowd_draws_the_same = _watts(*_CROWD).near(_watts(*_ALONE), 0.1)
lone_joules, crowd_joules = _joules(*_ALONE), _joules(*_CROWD)
lone_over_crowd = (_total(*_CROWD) / _total(*_ALONE)).shown_as("×", 2)
output_over_input = (_total(*_READING) / _total(*_CROWD)).shown_as("×", 2)
output_costs_more = output_over_input > 2
output_over_graph_input = (2048 / prompt_time / _total(*_CROWD)).shown_as("×", 2)
least_output_over_input = (_total(*_READING) / total_limit).shown_as("×", 2)
output_stays_dearer = least_output_over_input > 2
prefill_price_is_the_cards = output_over_graph_input.near(output_over_input, 0.1)


def _read_rate(batch: int) -> Value:
    moved = _sweeps(lambda record: served(record).decode(batch, 2048).bytes_moved)
    return (moved * _total("decode", batch, 2048) / batch).shown_as("B/s", 2)


lone_read_rate, eight_read_rate = _read_rate(1), _read_rate(8)
eight_read_more_slowly = eight_read_rate < 0.9 * lone_read_rate


def _meter_disagreement(record: Record) -> float:
    """Between the energy counter's slope and the mean of the power sensor."""
    errors = []
    for row in record.select(study="energy"):
        load = {name: row[name] for name in ("phase", "batch", "context")}
        errors.append(abs(watts(record, **load) / row["power_watts"] - 1))
    return float(max(errors))


meter_disagreement = _sweeps(_meter_disagreement, unit="%", digits=1)
dip_is_real = _watts("decode", 8, 2048) < (1 - meter_disagreement) * _watts(*_ALONE)


# The estimator's error
def _estimate(batch: int, context: int) -> Value:
    return derived(ServedModel.decode_seconds, _model, _sheet, batch, context, unit="s")


def _of_estimate(batch: int, context: int) -> Value:
    return (_estimate(batch, context) / _step(batch, context)).shown_as("%")


estimates = Table(
    ["Batch", "Context", "Estimated", "Measured", "Of the ceiling"],
    [
        [
            given(size[0]),
            given(size[1]),
            _estimate(*size),
            _step(*size),
            _of_estimate(*size),
        ]
        for size in [
            (1, 2048),
            (1, 32_768),
            (32, 2048),
            (32, 8192),
            (256, 128),
            (1024, 128),
        ]
    ],
)


def _shares(record: Record, model: ServedModel, roofs: Roofs, most: int) -> list[float]:
    rows = (row for row in record.select(study="decode") if row["batch"] <= most)
    return [
        model.decode_seconds(roofs, r["batch"], r["context"]) / r["seconds"]
        for r in rows
    ]


_modest = derived(_shares, _sweeps(lambda record: record), _model, _sheet, 64)
_all = derived(_shares, _sweeps(lambda record: record), _model, _sheet, 1024)
least_share, most_share = (
    derived(min, _modest, unit="%"),
    derived(max, _modest, unit="%"),
)
worst_share = derived(min, _all, unit="%")
estimates_are_ceilings = derived(max, _all) < 1
worst_is_a_short_crowd = (
    derived(min, *(_of_estimate(batch, 128) for batch in (256, 384, 512)))
    <= worst_share
)
