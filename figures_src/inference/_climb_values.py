"""The numbers and claims of the climb to one user's ceiling."""

import statistics
from collections.abc import Callable
from functools import partial

from figures_src.inference._readings import copy_floor, copy_speed, served, traced
from machine_room.records import Record
from machine_room.values import (
    Table,
    Value,
    data_sheet,
    derived,
    given,
    measured,
    speed_up,
)
from snippets import facts
from snippets.cost.transformer import block_matrices, kv_cache_bytes_per_token
from snippets.transformer.shape import Shape

LLAMA = Shape.from_model(facts.model("llama3_1_8b"))
CONTEXT = 164  # the middle of the task's reply
_score: Callable[..., Value] = partial(measured, "decode_score")
_ladder: Callable[..., Value] = partial(measured, "decode_ladder")
_attention: Callable[..., Value] = partial(measured, "decode_attention_speed")


def rate(seconds: Value) -> Value:
    return (1 / seconds).shown_as("tokens/s")


def _step_bytes(rung: str = "") -> Value:
    return _ladder(lambda r: served(r, rung).decode(1, CONTEXT).bytes_moved, unit="B")


# The ceiling, and the three programs
card = _score(lambda record: record.short_device)
sm_count = _attention(lambda record: record.machine["sm_count"])
copy_rate = _score(copy_speed, unit="B/s")
copy_of_sheet = (copy_rate / data_sheet("decode_score", "memory_bandwidth")).shown_as(
    "%"
)
step_bytes = _step_bytes()
floor = _score(copy_floor, context=CONTEXT, unit="s")
ceiling = rate(floor)
sheet_ceiling = rate(step_bytes / data_sheet("decode_score", "memory_bandwidth"))
task_cache = _ladder(lambda record: served(record).kv_bytes(1, CONTEXT), unit="B")
checkpoint = _score(lambda record: served(record).weight_bytes, unit="B")
wrong_ceiling = rate(checkpoint / copy_rate)
embedding_bytes = checkpoint - _score(lambda r: served(r).weight_bytes_read())

_reply = partial(_score, "seconds", study="reply")
our_rate, their_eager_rate = (
    rate(_reply(contender="ours")),
    rate(_reply(contender="eager")),
)
our_share = (floor / _reply(contender="ours")).shown_as("%")
wrong_ceiling_is_met = our_rate.near(wrong_ceiling, 0.02)
score = Table(
    ["Program", "Time per token", "Speed", "Of the ceiling"],
    [
        [name, seconds, rate(seconds), (floor / seconds).shown_as("%")]
        for name, seconds in {
            "transformers, eager": _reply(contender="eager"),
            "transformers, compiled": _reply(contender="compiled"),
            "Our engine": _reply(contender="ours"),
        }.items()
    ],
)
over_compiled = (_reply(contender="compiled") / _reply(contender="ours")).shown_as("×")
ours_beats_compiled = over_compiled > 1.2
compile_time = _score("seconds", study="compile", digits=2)
logit_error = _score("error", study="reply", contender="ours", unit="%")
their_logit_error = _score("error", study="reply", contender="compiled", unit="%")
errors_are_alike = logit_error < 2 * their_logit_error


def _gap(record: Record, percentile: int) -> float:
    gaps = record.one(study="reply", contender="ours")["gap_seconds"]
    return float(statistics.quantiles(gaps, n=100, method="inclusive")[percentile - 1])


median_gap, worst_gap = (_score(_gap, percentile=p, unit="s") for p in (50, 99))
gaps_are_steady = worst_gap < 1.1 * median_gap

# The rungs
_eager, _graph, _long = (
    partial(_ladder, "seconds", study=s) for s in ("eager", "graph", "long")
)
_ladder_copy = _ladder(copy_speed, unit="B/s")


def _floor_of(rung: str = "") -> Value:
    return _ladder(copy_floor, context=CONTEXT, rung=rung, unit="s")


def _eager_rounds(rung: str) -> Value:
    return _ladder(lambda r: r.one(study="eager", rung=rung)["round_seconds"])


def _overlap(some: list[float], others: list[float]) -> bool:
    return max(min(some), min(others)) < min(max(some), max(others))


def _all_slower(some: list[float], others: list[float]) -> bool:
    return min(some) > max(others)


def _kernels(rung: str) -> Value:
    return _ladder(traced, column="launches", traced=rung, digits=4)


no_cache_rate, plain_eager_rate, fused_eager_rate = (
    rate(_eager(rung=rung)) for rung in ("no cache", "plain", "fused")
)
cache_is_a_loss = _eager(rung="no cache") < _eager(rung="plain")
_uncached, _plain, _fused = map(_eager_rounds, ("no cache", "plain", "fused"))
steady_host_shows_losses = (
    derived(_all_slower, _plain, _uncached) & derived(_all_slower, _fused, _plain)
).on("h100")
restless_host_hides_them = (
    derived(_overlap, _plain, _uncached) & derived(_overlap, _fused, _plain)
).on("h200")
plain_kernels, fused_kernels = _kernels("plain"), _kernels("fused")
plain_eager_time = _eager(rung="plain")
plain_kernel_time = _ladder(traced, column="total_seconds", traced="plain", unit="s")
plain_busy = (plain_kernel_time / plain_eager_time).shown_as("%")
host_sets_the_pace = plain_busy < 0.5
per_launch = (plain_eager_time / plain_kernels).shown_as("s", 2)
per_kernel = (plain_kernel_time / plain_kernels).shown_as("s", 1)
launch_budget = (_floor_of() / plain_kernels).shown_as("s", 1)
plain_rate, fused_rate, attention_rate, products_rate = (
    rate(_graph(rung=rung)) for rung in ("plain", "fused", "attention", "products")
)
graph_gains_most = plain_rate > 2 * plain_eager_rate
fusion_pays_in_a_graph = fused_rate > 1.05 * plain_rate
per_removed_kernel = (
    (_graph(rung="plain") - _graph(rung="fused")) / (plain_kernels - fused_kernels)
).shown_as("s", 2)
vector_bytes = given(2 * LLAMA.hidden, "iB")
two_microseconds = (LLAMA.layers * given(2e-6) / _floor_of()).shown_as("%", 1)
attention_gains_more_than_fusion = attention_rate / fused_rate > fused_rate / plain_rate
fused_products_pay = products_rate > 1.05 * attention_rate
overlap_saving = (
    (_graph(rung="products") - _graph(rung="overlap")) / LLAMA.layers
).shown_as("s", 2)
overlap_pays_a_little = (overlap_saving > 0) & (overlap_saving < 3e-6)
long_overlap_saving = (
    (_long(rung="products") - _long(rung="overlap")) / LLAMA.layers
).shown_as("s", 1)
overlap_pays_less_when_long = (long_overlap_saving > 0) & (
    long_overlap_saving < overlap_saving
)

# Attention
_LIBRARIES = tuple(
    n + f for n in ("cudnn", "flash", "efficient") for f in ("", " folded")
)


def _layer_cache(batch: int, context: int) -> Value:
    each = kv_cache_bytes_per_token(LLAMA) / LLAMA.layers
    return given(batch * context * each, "B", digits=3)


def _library_seconds(record: Record, **where: object) -> float:
    return float(min(record.column("seconds", contender=_LIBRARIES, **where)))


def _best_splits(record: Record) -> int:
    rows = record.select(study="splits")
    return int(min(rows, key=lambda row: row["seconds"])["contender"])


def _attention_row(batch: int, context: int) -> list[Value]:
    where = {"batch": batch, "context": context, "study": ("score", "other")}
    ours = _attention("seconds", contender="ours", **where)
    return [
        given(batch),
        given(context),
        _attention(_library_seconds, unit="s", **where),
        ours,
        (_layer_cache(batch, context) / ours).shown_as("B/s"),
    ]


layer_cache = _layer_cache(1, 32_768)
layer_cache_floor = (layer_cache / _ladder_copy).shown_as("s", 2)
unsplit_time = _attention("seconds", study="splits", contender="1")
one_sm_rate = (layer_cache / unsplit_time / LLAMA.kv_heads).shown_as("B/s", 2)
attention_times = Table(
    ["Sequences", "Context", "Library", "Ours", "Our rate"],
    [_attention_row(*size) for size in [(1, 4096), (1, 32_768), (8, 4096), (32, 4096)]],
)
split_gain = (unsplit_time / _attention_row(1, 32_768)[3]).shown_as("×", 2)
best_splits = _attention(_best_splits)
best_is_two_to_an_sm = (best_splits * LLAMA.kv_heads / sm_count).near(2, 0.1)
attention_score = speed_up("decode_attention_speed", "ours", _LIBRARIES, study="score")
attention_is_a_little_ahead = (attention_score > 1) & (attention_score < 1.1)
_one_lead, _crowd_lead = (
    speed_up("decode_attention_speed", "ours", _LIBRARIES, study="score", batch=batch)
    for batch in (1, 32)
)
lead_is_from_one_sequence = (_one_lead > 1) & (_crowd_lead < 1) & (_crowd_lead > 0.95)
attention_is_at_the_roof = _attention_row(32, 4096)[4] > 0.95 * _ladder_copy
_beside_a_read = partial(_attention, "seconds", study="floor")
long_read_time, crowd_read_time = (
    _beside_a_read(contender="read", batch=batch) for batch in (1, 32)
)
long_read_lag, crowd_read_lag = (
    (_beside_a_read(contender="ours", batch=batch) - read).shown_as("s", 2)
    for batch, read in [(1, long_read_time), (32, crowd_read_time)]
)
read_score = (
    attention_score * speed_up("decode_attention_speed", "read", "ours", study="floor")
).shown_as("×", 3)
# The crowd has four times the bytes, so the two lags differ by three times the slope.
fixed_read_lag = (long_read_lag - (crowd_read_lag - long_read_lag) / 3).shown_as("s", 1)
attention_lags_by_a_toll = (long_read_lag > 0) & (crowd_read_lag < 2 * long_read_lag)
long_plain_rate, long_split_rate = (rate(_long(rung=r)) for r in ("fused", "attention"))
long_contexts_need_the_kernel = long_split_rate > 3 * long_plain_rate


# Where a step's time goes
def _product_seconds(record: Record, place: int) -> float:
    """The products run in fours, and the output layer's comes last."""
    row = record.one(study="trace", traced="products", kernel="matvec_kernel")
    *layers, last = row["each_seconds"]
    return float(last if place == 4 else statistics.fmean(layers[place::4]))


def _around_attention(record: Record) -> float:
    rope = traced(
        record, "total_seconds", traced="products", kernel="rope_and_store_kernel"
    )
    return rope + traced(record, "total_seconds", "attention", traced="products")


def _bytes_of(*names: str) -> Value:
    sizes = block_matrices(LLAMA)
    return given(
        sum(2 * sizes[f"{n}_proj"][0] * sizes[f"{n}_proj"][1] for n in names),
        "B",
        digits=3,
    )


def _budget_row(name: str, size: Value, seconds: Value) -> list[Value | str]:
    return [name, size, (size / _ladder_copy).shown_as("s", 3), seconds]


_product = partial(_ladder, _product_seconds, unit="s")
attention_chain = (_ladder(_around_attention) / LLAMA.layers).shown_as("s", 2)
_the_rest = _ladder(
    traced, column="total_seconds", traced="products", kind="other", unit="s"
) - _ladder(
    "total_seconds", study="trace", traced="products", kernel="rope_and_store_kernel"
)
budget = Table(
    ["Kernels", "Bytes", "At a copy's speed", "Measured"],
    [
        _budget_row("Norm, q, k, v", _bytes_of("q", "k", "v"), _product(place=0)),
        _budget_row("RoPE, attend, merge", _layer_cache(1, CONTEXT), attention_chain),
        _budget_row("Output, add", _bytes_of("o"), _product(place=1)),
        _budget_row(
            "Norm, gate, up, SwiGLU", _bytes_of("gate", "up"), _product(place=2)
        ),
        _budget_row("Down, add", _bytes_of("down"), _product(place=3)),
        _budget_row(
            "Logits",
            given(2 * LLAMA.hidden * LLAMA.vocab, "B", digits=3),
            _product(place=4),
        ),
        ["Sampling and the rest", None, None, _the_rest],
    ],
)
logits_rate = (2 * LLAMA.hidden * LLAMA.vocab / _product(place=4)).shown_as("B/s")
reading_beats_copying = logits_rate > _ladder_copy
_lags = [
    _product(place=place) - _bytes_of(*names) / _ladder_copy
    for place, names in {0: "qkv", 1: "o", 3: ["down"]}.items()
]
product_lag = ((_lags[0] + _lags[1] + _lags[2]) / 3).shown_as("s", 2)
small_products_lag = (derived(max, *_lags) < 2 * derived(min, *_lags)) & (
    _lags[2] < derived(max, *_lags[:2])
)
attention_of_gap = (
    LLAMA.layers * attention_chain / (_graph(rung="products") - _floor_of())
).shown_as("%", 1)
our_of_sheet = (our_share * copy_of_sheet).shown_as("%")


# Narrow weights
def excess(rung: str) -> Value:
    return (_graph(rung=rung) - _floor_of(rung)).shown_as("s", 2)


fp8_bytes, int4_bytes = _step_bytes("fp8"), _step_bytes("int4")
narrow = Table(
    ["Weights", "Bytes", "Ceiling", "Measured", "Beyond the floor"],
    [
        [
            name,
            _step_bytes(rung),
            rate(_floor_of(rung)),
            rate(_graph(rung=rung)),
            excess(rung),
        ]
        for name, rung in {"bf16": "overlap", "fp8": "fp8", "int4": "int4"}.items()
    ],
)
fp8_gain, int4_gain = (
    (_graph(rung="overlap") / _graph(rung=rung)).shown_as("×")
    for rung in ("fp8", "int4")
)
fp8_promise, int4_promise = (
    (step_bytes / b).shown_as("×") for b in (fp8_bytes, int4_bytes)
)
narrow_falls_short = (fp8_gain < 0.95 * fp8_promise) & (int4_gain < 0.8 * int4_promise)
_int4_seconds = _ladder(
    "total_seconds", study="trace", traced="int4", kernel="int4_matmul"
)
_logits_bytes = 2 * LLAMA.hidden * LLAMA.vocab
int4_products_rate = (
    (int4_bytes - _logits_bytes - task_cache) / _int4_seconds
).shown_as("B/s", 2)
int4_excess_share = (excess("int4") / _graph(rung="int4")).shown_as("%")
