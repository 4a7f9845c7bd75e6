"""What each rung of the ladder gained, and where its time went."""

from collections.abc import Callable
from operator import itemgetter

from figures_src.training import _readings
from figures_src.training._count_values import (
    arithmetic_time,
    gpt2_tokens,
    h100_peak,
    logit_traffic,
    token_flops,
    token_traffic,
)
from figures_src.training._readings import (
    LADDER,
    kernel_rate,
    shape_of,
    tokens_per_second,
)
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.values import Rows, Table, Value, data_sheet, derived, measured
from snippets.cost.transformer import matmul_parameters, training_flops_6n
from snippets.training.mfu import flops_per_token

card = measured(LADDER, lambda record: record.short_device)
peak = data_sheet(LADDER, "bf16_flops")


def _mfu(rung: str) -> Value:
    rate = measured(LADDER, _readings.model_flops_per_second, rung=rung)
    return (rate / peak).shown_as("%")


def _of_best(record: Record, what: str) -> float:
    rung = _readings.best_rung(record)
    if what == "flops":
        return _readings.model_flops_per_second(record, rung)
    if what == "tokens":
        return _readings.tokens_per_second(record, rung)
    seconds = _readings.seconds_by_kind(record, rung)
    products = seconds["Matmuls"] + seconds["Fused attention"]
    row = record.one(study="step", rung=rung)
    part = products if what == "products" else sum(seconds.values()) - products
    return part / (row["sequences"] * row["length"])


first_mfu = _mfu("fp32")
best_mfu = (measured(LADDER, _of_best, what="flops") / peak).shown_as("%")
_first_rate = measured(LADDER, _readings.tokens_per_second, rung="fp32")
_best_rate = measured(LADDER, _of_best, what="tokens")
first_run = (gpt2_tokens / _first_rate).shown_as("hours", 2)
best_run = (gpt2_tokens / _best_rate).shown_as("hours", 2)
products_time = measured(LADDER, _of_best, what="products", unit="s")
others_time = measured(LADDER, _of_best, what="others", unit="s")
_bandwidth = data_sheet(LADDER, "memory_bandwidth")
card_arithmetic_time = (arithmetic_time * h100_peak / peak).shown_as("s")
card_moving_time = (token_traffic / _bandwidth).shown_as("s")
card_mfu = (token_flops / peak / (card_arithmetic_time + card_moving_time)).shown_as(
    "%"
)
the_rule_is_generous = (best_mfu < card_mfu) & (products_time > card_arithmetic_time)
the_rule_is_generous &= others_time > card_moving_time


def _fp32_fall(record: Record) -> float:
    losses = record.one(study="step", rung="fp32")["losses"]
    return max(losses) - min(losses)


fp32_fall = measured(LADDER, _fp32_fall, digits=2)
_worst_drift = measured(
    LADDER, lambda r: max(_readings.drift(r, rung) for rung in r.distinct("rung"))
)
worst_stray = (_worst_drift * fp32_fall).shown_as("", 2)
every_rung_learns_alike = _worst_drift < 0.01


def _gain(rung: str, below: str, rate: Callable[[Record, str], float]) -> Value:
    new, old = (measured(LADDER, rate, rung=name) for name in (rung, below))
    return (new / old).shown_as("×")


def _traced(rung: str, kind: str | None = None) -> Value:
    def seconds(record: Record) -> float:
        kinds = _readings.seconds_by_kind(record, rung)
        return kinds[kind] if kind else sum(kinds.values())

    return measured(LADDER, seconds, unit="s", digits=2)


def _named(rung: str, word: str) -> Value:
    return measured(
        LADDER, _readings.seconds_in, rung=rung, word=word, unit="s", digits=2
    )


_small, _large = (
    measured(LADDER, "sequences", study="step", rung=rung)
    for rung in ("bf16", "fused loss")
)
_small_over_large = _small / _large
tf32_gain = _gain("TF32", "fp32", kernel_rate).shown_as("×", 2)
compile_gain = _gain("torch.compile", "padded vocabulary", kernel_rate).shown_as("×", 2)
bf16_gain = _gain("bf16", "TF32", kernel_rate)


def _gain_most(rate: Callable[[Record, str], float], *rungs: str) -> Value:
    return measured(
        LADDER, lambda r: set(_readings.by_gain(r, rate)[: len(rungs)]) == set(rungs)
    )


the_clock_favours_two = _gain_most(tokens_per_second, "TF32", "larger batch")
the_kernels_favour_two = _gain_most(kernel_rate, "TF32", "torch.compile")
others_fall_most = (
    _traced("bf16", "Other kernels")
    - _traced("fused loss", "Other kernels") * _small_over_large
    > (_traced("bf16") - _traced("fused loss") * _small_over_large) / 2
)
tf32_matmuls, bf16_matmuls = (_traced(rung, "Matmuls") for rung in ("TF32", "bf16"))
tf32_others, bf16_others = (_traced(rung, "Other kernels") for rung in ("TF32", "bf16"))
copies_eat_the_gain = (bf16_gain < 1.2) & (
    _named("bf16", "copy") - _named("TF32", "copy")
    > 0.5 * (tf32_matmuls - bf16_matmuls)
)
unaligned_matmuls, odd_step = _named("fused AdamW", "align1"), _traced("fused AdamW")
padding_saving = (
    _traced("fused AdamW", "Matmuls") - _traced("padded vocabulary", "Matmuls")
).shown_as("s", 2)
padding_saves_most_of_it = padding_saving > 0.6 * unaligned_matmuls
compiled_step = _traced("torch.compile")
compiled_busy, batch_busy = (
    measured(LADDER, _readings.busy_share, rung=rung, unit="%")
    for rung in ("torch.compile", "larger batch")
)
batch_gain, batch_kernel_gain = (
    _gain("larger batch", "torch.compile", rate)
    for rate in (tokens_per_second, kernel_rate)
)
compiled_launches = measured(
    LADDER, lambda r: sum(r.one(study="kernels", rung="torch.compile")["launches"])
)
the_batch_hides_the_host = (compiled_busy < batch_busy) & (batch_busy > 0.9)
the_host_undid_the_padding = (
    (_gain("padded vocabulary", "fused AdamW", tokens_per_second) < 1)
    & (_gain("padded vocabulary", "fused AdamW", kernel_rate) > 1)
).on("h200")


def _loss_launches_lead(record: Record) -> bool:
    """Whether the two longest launches, matmuls aside, are the compiled loss's."""
    row = record.one(study="kernels", rung="bf16 vectors")
    kernels = zip(row["kernels"], row["kernel_seconds"], row["launches"], strict=True)
    others = sorted(
        (seconds / launches, name)
        for name, seconds, launches in kernels
        if _readings.kind_of(name) != "Matmuls"
    )
    return all("log_softmax" in name for _, name in others[-2:])


the_loss_is_longest = measured(LADDER, _loss_launches_lead)

compiled_loss_time = _named("bf16 vectors", "log_softmax")
fused_loss_time = _named("fused loss", "cross_entropy")
_best_tokens = measured(
    LADDER, "sequences", study="step", rung="bf16 vectors"
) * measured(LADDER, "length", study="step", rung="bf16 vectors")
# Two passes over the logits, where the rule counts three.
fused_loss_floor = (_best_tokens * logit_traffic * 2 / 3 / _bandwidth).shown_as("s", 2)
fused_loss_gain = _gain("fused loss", "bf16 vectors", tokens_per_second)
fused_loss_bytes = (
    measured(LADDER, "peak_bytes", study="step", rung="fused loss")
    - measured(LADDER, "peak_bytes", study="step", rung="bf16 vectors")
).shown_as("B", 2)
the_gradient_takes_room = fused_loss_bytes.near(_best_tokens * logit_traffic / 3, 0.1)
the_fused_loss_is_faster = fused_loss_time < 0.7 * compiled_loss_time
loss_share = (compiled_loss_time / _traced("bf16 vectors")).shown_as("%")
_rounds_before, _rounds_after = (
    measured(LADDER, "round_seconds", study="step", rung=rung)
    for rung in ("bf16 vectors", "fused loss")
)
the_rounds_overlap = derived(max, _rounds_after) > derived(min, _rounds_before)


def _flops_per_second(record: Record, kind: str) -> float:
    """The model's own FLOPs of this kind, for each second in such kernels."""
    rung = _readings.best_rung(record)
    row = record.one(study="step", rung=rung)
    weights = training_flops_6n(matmul_parameters(shape_of(row)), 1)
    attention = flops_per_token(shape_of(row), row["length"]) - weights
    flops = (weights if kind == "Matmuls" else attention) * row["sequences"]
    return flops * row["length"] / _readings.seconds_by_kind(record, rung)[kind]


matmul_rate, attention_rate = (
    (measured(LADDER, _flops_per_second, kind=kind) / peak).shown_as("%")
    for kind in ("Matmuls", "Fused attention")
)
attention_is_the_laggard = (matmul_rate > 0.65) & (attention_rate < 0.35)


def _rung_rows(edition: Edition) -> Rows:
    return [
        [
            name,
            measured(LADDER, "seconds", study="step", rung=name),
            measured(LADDER, _readings.tokens_per_second, rung=name),
            measured(LADDER, "peak_bytes", study="step", rung=name),
            derived(
                itemgetter(-1),
                measured(LADDER, "losses", study="step", rung=name),
                digits=4,
            ),
        ]
        for name in edition.record(LADDER).distinct("rung", study="step")
    ]


rungs = Table(
    ["Rung", "Step", "Tokens a second", "Peak memory", "Third loss"], _rung_rows
)
