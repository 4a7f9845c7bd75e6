"""What was measured of a Llama block: the sweep over tokens, and each phase."""

from collections.abc import Callable
from typing import Any

from figures_src.roofline import _readings as read
from figures_src.roofline._kernel_values import decode_attention_time, measured_ridge
from figures_src.roofline._model_values import LLAMA
from figures_src.roofline._timed_values import MEASURED, Run
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.values import Value, derived, measured
from snippets.cost import Roofs
from snippets.cost.transformer import block_matrices


def _checked(record: Record) -> Record:
    """The prose is about the 8B block, so a smaller one's numbers must stay out."""
    if read.layer_shape(record) != LLAMA:
        raise NotMeasured(f"{record.device} ran a smaller block.")
    return record


def _of_the_block(reading: Callable[[Record], Any], unit: str = "") -> Value:
    return measured("llama_layer", lambda record: reading(_checked(record)), unit=unit)


def _swept(tokens: int) -> Run:
    return Run("llama_layer", lambda record: read.swept(_checked(record), tokens))


time_1, time_64, time_4096 = (_swept(n).seconds for n in (1, 64, 4096))
floor_1, floor_4096 = (_swept(n).floor for n in (1, 4096))

h200_seen_one, h200_seen_middle, h200_seen_long = (
    (seconds.on("h100") / seconds.on("h200")).shown_as("×")
    for seconds in (time_1, _swept(256).seconds, time_4096)
)
upgrade_gains_fade = (
    (h200_seen_one > h200_seen_middle)
    & (h200_seen_middle > h200_seen_long)
    & h200_seen_long.near(1, 0.05)
)
h100_measured_ridge = measured_ridge.on("h100")
middle_pass_intensity = _swept(256).intensity
middle_pass_reaches_the_ridge = middle_pass_intensity.near(h100_measured_ridge, 0.05)

per_token_64 = (time_64 / 64).shown_as("s")
per_token_512 = (_swept(512).seconds / 512).shown_as("s")
per_token_4096 = (time_4096 / 4096).shown_as("s")
batching_stops_paying = per_token_4096 > 0.8 * per_token_512
long_pass_is_on_the_roof = time_4096.near(floor_4096, 0.1)


def _furthest_from_the_roof(record: Record, roofs: Roofs) -> int:
    counts = record.column("tokens", contender="matrices")
    return int(min(counts, key=lambda n: read.swept_share(record, n, roofs)))


_record = _of_the_block(lambda record: record)
_worst_tokens = derived(_furthest_from_the_roof, _record, MEASURED)
worst_near_the_ridge = (_worst_tokens > measured_ridge / 2) & (
    _worst_tokens < 2 * measured_ridge
)

_balanced = _swept(192)
balanced_time, balanced_floor = _balanced.seconds, _balanced.floor
balanced_share = _balanced.share_of_roof
balanced_sum = derived(
    lambda roofs, cost: sum(roofs.floors(cost).values()),
    MEASURED,
    _balanced.cost,
    unit="s",
)
balanced_is_bracketed = (balanced_floor < balanced_time) & (
    balanced_time < balanced_sum
)


def _operator(phase: str, name: str) -> Run:
    return Run(
        "llama_layer", lambda record: read.block_in(_checked(record), phase)[name]
    )


_TOLLS = {name: _operator("decode", name).overshoot for name in block_matrices(LLAMA)}
key_toll, up_toll = _TOLLS["k_proj"], _TOLLS["up_proj"]
up_over_key = derived(lambda: LLAMA.ffn // (LLAMA.kv_heads * LLAMA.head_dim), unit="×")
all_tolls = derived(lambda *each: sum(each), *_TOLLS.values(), unit="s", digits=2)
tolls_explain_one_token = (floor_1 + all_tolls).near(time_1, 0.05) & (
    up_toll < 2 * key_toll
)
tolls_survive_the_upgrade = all_tolls.on("h200").near(all_tolls.on("h100"), 0.1)
tolls_leave_a_gap_at_the_ridge = _balanced.overshoot > 1.3 * all_tolls


def _block(phase: str) -> Value:
    return _of_the_block(lambda record: read.block_in(record, phase))


def _share(part: str, amounts: dict[str, float]) -> float:
    return read.by_part(amounts)[part] / sum(amounts.values())


def _shares(phase: str, part: str) -> tuple[Value, Value, Value]:
    """A part's share of the block's FLOPs, of its floor and of its measured time."""

    def of_flops(block: dict[str, read.Timed]) -> float:
        return _share(part, {name: each.cost.flops for name, each in block.items()})

    def of_floor(block: dict[str, read.Timed], roofs: Roofs) -> float:
        floors = {name: roofs.time_floor(each.cost) for name, each in block.items()}
        return _share(part, floors)

    def of_time(record: Record) -> float:
        block = read.block_in(record, phase)
        return _share(part, {name: each.seconds for name, each in block.items()})

    return (
        derived(of_flops, _block(phase), unit="%"),
        derived(of_floor, _block(phase), MEASURED, unit="%"),
        _of_the_block(of_time, "%"),
    )


def _whole(phase: str, graph: bool = True) -> Value:
    where = {"contender": "block", "phase": phase, "graph": graph}
    return _of_the_block(lambda record: record.one(**where)["seconds"], "s")


def _parts_add_up(phase: str) -> Value:
    parts = _of_the_block(
        lambda record: sum(
            each.seconds for each in read.block_in(record, phase).values()
        )
    )
    return parts.near(_whole(phase), 0.1)


parts_add_up = (
    _parts_add_up("prefill") & _parts_add_up("decode") & _parts_add_up("batched decode")
)
prefill_rest_flops, prefill_rest_predicted, prefill_rest_time = _shares(
    "prefill", "the rest"
)
rope_time = _operator("prefill", "rope").seconds
rope_floor = _operator("prefill", "rope").floor
rope_outlasts_a_projection = rope_time > _operator("prefill", "q_proj").seconds

decode_graph, decode_python = _whole("decode"), _whole("decode", graph=False)
decode_kernels = _of_the_block(
    lambda record: len(record.one(contender="trace", phase="decode")["kernels"])
)
decode_floor = derived(
    lambda block, roofs: read.block_floor(
        (each.cost for each in block.values()), roofs
    ),
    _block("decode"),
    MEASURED,
    unit="s",
)
decode_toll = ((decode_graph - decode_floor) / decode_kernels).shown_as("s", 2)
decode_is_launch_bound = decode_python > 1.5 * decode_graph
python_barely_slows_prefill = _whole("prefill", graph=False) < 1.15 * _whole("prefill")

_batched_attention = _operator("batched decode", "attention")
batched_attention_time = _batched_attention.seconds
batched_attention_flops, batched_attention_predicted, batched_attention_share = _shares(
    "batched decode", "attention"
)
h100_held_attention = batched_attention_time.on("h100")
h200_held_attention = batched_attention_time.on("h200")
h100_picked_attention = decode_attention_time.on("h100")
h200_picked_attention = decode_attention_time.on("h200")
_attention_gap = batched_attention_time / decode_attention_time - 1
default_attention_is_faster = (_attention_gap.on("h100") > 0.15) & (
    _attention_gap.on("h200") > 3 * _attention_gap.on("h100")
)
only_default_attention_gains = h200_held_attention.near(h100_held_attention, 0.05) & (
    h100_picked_attention > 1.3 * h200_picked_attention
)
