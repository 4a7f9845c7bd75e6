"""The memory model's predictions, and the allocator's account of the same runs."""

from collections.abc import Callable
from functools import partial

from figures_src.memory_wall._hardware_values import LLAMA, h200_capacity
from machine_room.records import Record, Row
from machine_room.values import EDITION, Cell, Table, Value, derived, measured
from snippets import facts
from snippets.cost import Shape, bytes_per_element, transformer
from snippets.cost.memory import (
    TrainingMemory,
    activations_per_token,
    block_activations,
    most_that_fit,
    serving_memory,
    training_memory,
)

_ledger = partial(measured, "memory_ledger")
_LENGTH = 2048


def shape_in(row: Row) -> Shape:
    return Shape.from_model(facts.model(row["model"]))


def _model_name(record: Record, part: str) -> str:
    return facts.model(record.column("model", part=part)[0]).name


def _serving_predicted(record: Record, part: str) -> float:
    row = record.one(part="serve", stage="prefill")
    sizes = shape_in(row), row["batch"], row["context"]
    need = serving_memory(*sizes, new_tokens=row["length"])
    return float(getattr(need, part))


def _served(column: str, stage: str) -> Value:
    return _ledger(column, part="serve", stage=stage)


def _held(stage: str) -> Value:
    return _served("held_bytes", stage)


def _predicted(function: Callable[..., float], **keywords: object) -> Value:
    """Worked out for the sizes in the record, and from none of its readings."""
    record = derived(lambda edition: edition.card("memory_ledger"), EDITION)
    return derived(function, record, unit="B", digits=None, **keywords)


served_model = _ledger(partial(_model_name, part="serve"))
_serving = {
    "Weights": ("weights", _held("weights") - _held("before")),
    "KV cache": ("kv_cache", _held("cache") - _held("weights")),
    "Prefill, at its height": (
        "working",
        _served("peak_bytes", "prefill") - _held("prefill"),
    ),
}
serving = Table(
    ["", "Predicted", "Allocator"],
    [
        [words, _predicted(_serving_predicted, part=part), seen]
        for words, (part, seen) in _serving.items()
    ],
)
serving_is_as_counted = derived(
    lambda *agree: all(agree),
    *(
        seen.near(_predicted(_serving_predicted, part=part), 0.01)
        for part, seen in _serving.values()
    ),
)
token_cache = derived(transformer.kv_cache_bytes_per_token, LLAMA, unit="iB")
held_by_tensors = _held("decode")
reserved = _served("reserved_bytes", "decode")
used_on_card = _served("used_bytes", "decode")
outside_pytorch = (used_on_card - reserved).shown_as("B", 2)


def _part(name: str, fused: bool) -> Value:
    parts = derived(block_activations, LLAMA, _LENGTH, fused=fused)
    return derived(lambda each: each[name], parts, unit="iB")


block_saves = Table(
    ["", "Numbers kept", "Fused", "Plain"],
    [
        [words, kept, _part(name, True), _part(name, False)]
        for words, kept, name in (
            ("Two norms", "the input and the output of each", "norms"),
            ("Attention", "queries, keys, values, output", "attention"),
            ("Scores", "one for each head and key", "scores"),
            ("MLP", "four wide vectors", "mlp"),
        )
    ],
)
token_activations = derived(
    lambda: sum(activations_per_token(LLAMA, _LENGTH).values()), unit="B"
)
token_loss = derived(lambda: activations_per_token(LLAMA, _LENGTH)["loss"], unit="B")
activations_over_cache = (token_activations / token_cache).shown_as("×", 2)


def predict_training(row: Row, batch: int = 1) -> TrainingMemory:
    variant = row.get("variant", "fused")
    fused, again = variant != "plain", variant == "recomputed"
    sizes = shape_in(row), batch, row["length"]
    return training_memory(*sizes, fused=fused, recompute=again)


def _kept(record: Record, variant: str, length: int) -> float:
    stage = partial(record.one, part="passes", variant=variant, length=length)
    return stage(stage="forward")["held_bytes"] - stage(stage="before")["held_bytes"]


def _kept_predicted(record: Record, variant: str, length: int) -> float:
    row = record.one(part="passes", variant=variant, length=length, stage="forward")
    return predict_training(row).activations


def _worst_error(record: Record) -> float:
    runs = record.select(part="passes", stage="forward")
    cases = ((record, row["variant"], row["length"]) for row in runs)
    return max(abs(_kept(*case) / _kept_predicted(*case) - 1) for case in cases)


def _measured_activations(variant: str, length: int) -> Value:
    return _ledger(partial(_kept, variant=variant, length=length), unit="B")


def _activations_row(variant: str) -> list[Cell]:
    cells: list[Cell] = [variant.capitalize()]
    for length in (512, 2048):
        cells.append(_predicted(_kept_predicted, variant=variant, length=length))
        cells.append(_measured_activations(variant, length))
    return cells


activations = Table(
    ["", "512: predicted", "held", "2,048: predicted", "held"],
    [_activations_row(variant) for variant in ("plain", "fused", "recomputed")],
)
worst_activation_error = _ledger(_worst_error, unit="%", digits=1)
activations_are_as_counted = worst_activation_error < 0.02
activation_runs = _ledger(lambda r: len(r.select(part="passes", stage="forward")))
plain_growth = (
    _measured_activations("plain", 2048) / _measured_activations("plain", 512)
).shown_as("×", 2)
recompute_saving = (
    _measured_activations("fused", _LENGTH)
    / _measured_activations("recomputed", _LENGTH)
).shown_as("×", 2)
recompute_cost = (
    _ledger("seconds", part="timed", variant="recomputed")
    / _ledger("seconds", part="timed", variant="fused")
    - 1
).shown_as("%")


def recomputed_share(shape: Shape) -> float:
    """The repeated products, all but a block's last, as a share of both passes'."""
    sizes = transformer.block_matrices(shape)
    again = sum(k * n for name, (k, n) in sizes.items() if name != "down_proj")
    return shape.layers * again / (3 * transformer.matmul_parameters(shape))


recompute_predicted = derived(recomputed_share, LLAMA, unit="%")
recompute_costs_as_counted = recompute_cost.near(recompute_predicted, 0.2)

trained_model = _ledger(partial(_model_name, part="step"))


def _step_peak_predicted(record: Record) -> float:
    row = record.one(part="step", stage="start")
    return predict_training(row, row["batch"]).peak


def _step_total_predicted(record: Record) -> float:
    row = record.one(part="step", stage="start")
    return predict_training(row, row["batch"]).total


step_peak = _ledger(lambda r: max(r.column("peak_bytes", part="step")), unit="B")
step_peak_predicted = _predicted(_step_peak_predicted)
step_total_predicted = _predicted(_step_total_predicted)
peak_is_as_counted = step_peak.near(step_peak_predicted, 0.01)


def _most_predicted(record: Record) -> int:
    row = record.one(part="limit", batch=1)
    return most_that_fit(lambda b: predict_training(row, b).peak, row["limit_bytes"])


def _small_step_predicted(record: Record) -> float:
    return predict_training(record.one(part="limit", batch=1)).peak


def _embedding_in_fp32(record: Record) -> float:
    shape = shape_in(record.one(part="limit", batch=1))
    return shape.vocab * shape.hidden * bytes_per_element("fp32")


limit = _ledger("limit_bytes", unit="iB", part="limit", batch=1)
most_predicted = _predicted(_most_predicted).shown_as("")
most_ran = _ledger(lambda r: max(r.column("batch", part="limit", outcome="ran")))
first_failure = _ledger("batch", part="limit", outcome="out of memory")
the_limit_is_as_counted = most_ran.near(most_predicted, 0)
small_step_excess = (
    _ledger("peak_bytes", part="limit", batch=1) - _predicted(_small_step_predicted)
).shown_as("B", 2)
table_in_fp32 = _predicted(_embedding_in_fp32).shown_as("B", 2)
excess_is_one_table = small_step_excess.near(table_in_fp32, 0.1)

_llama_peak = derived(lambda: training_memory(LLAMA, 1, 8192).peak, unit="B")
training_outgrows_an_h200 = _llama_peak > h200_capacity

grown_held = _ledger("held_bytes", part="growing", step=32)
grown_reserved = _ledger("reserved_bytes", part="growing", step=32)
hole_bytes = _ledger("block_bytes", unit="iB", part="fragments", stage="holes")
_holes, _larger = (
    partial(_ledger, part="fragments", stage=stage) for stage in ("holes", "larger")
)
free_in_holes = (_holes("reserved_bytes") - _holes("held_bytes")).shown_as("B")
holes_are_no_use = (_larger("reserved_bytes") - _holes("reserved_bytes")).near(
    2 * hole_bytes, 0.01
)
