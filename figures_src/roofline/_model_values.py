"""What follows from data sheets and counting."""

from figures_src.roofline._readings import block_floor, matrices_cost
from machine_room.values import (
    Cell,
    Table,
    Value,
    cited,
    data_sheet,
    derived,
    measured,
)
from snippets import facts
from snippets.cost import Cost, Roofs, Shape
from snippets.cost.roofline import peak_field
from snippets.cost.transformer import block_matrices, block_operators

LLAMA = Shape.from_model(facts.model("llama3_1_8b"))


def sheet(key: str, dtype: str = "bf16") -> Value:
    """A card's `Roofs`, from its cited peak and bandwidth."""
    entry = facts.accelerator(key)
    return derived(
        Roofs, cited(entry, peak_field(dtype)), cited(entry, "memory_bandwidth")
    )


def ridge_of(roofs: Value) -> Value:
    return derived(lambda roofs: round(roofs.ridge), roofs)


def floor_of(roofs: Value, cost: Cost | Value) -> Value:
    return derived(Roofs.time_floor, roofs, cost, unit="s")


def weights_in_a_block(shape: Shape) -> Value:
    sizes = block_matrices(shape).values()
    return derived(lambda: sum(rows * columns for rows, columns in sizes), unit="count")


def flops_of(cost: Cost) -> Value:
    return derived(lambda: cost.flops, unit="FLOP")


def bytes_of(cost: Cost) -> Value:
    return derived(lambda: cost.bytes_moved, unit="B")


def intensity_of(cost: Cost) -> Value:
    return derived(lambda: float(cost.intensity))


H100 = sheet("h100_sxm")
_h100 = facts.accelerator("h100_sxm")
peak = cited(_h100, "bf16_flops")
bandwidth = cited(_h100, "memory_bandwidth")
ridge = ridge_of(H100)

# Whatever is set against a measurement uses the data sheet of the card measured.
card = measured("roofs", lambda record: record.short_device)
card_peak = data_sheet("roofs", "{format}_flops")
card_bandwidth = data_sheet("roofs", "memory_bandwidth")
card_sms = data_sheet("roofs", "sm_count")
card_ridge = ridge_of(derived(Roofs, card_peak, card_bandwidth))

_one_token = matrices_cost(LLAMA, 1)
block_weights = weights_in_a_block(LLAMA)
token_bytes = bytes_of(_one_token)
token_moving = (token_bytes / bandwidth).shown_as("s")
token_computing = (flops_of(_one_token) / peak).shown_as("s")
cube_at_ridge = derived(lambda roofs: round(3 * roofs.ridge), H100)


def _ridge_row(key: str) -> list[Cell]:
    entry = facts.accelerator(key)
    half = "bf16" if "bf16_flops" in entry else "fp16"
    return [
        entry.name.removeprefix("NVIDIA ").removeprefix("GeForce "),
        cited(entry, "memory_bandwidth", unit="TB/s"),
        *(
            ridge_of(sheet(key, name)) if peak_field(name) in entry else None
            for name in ("fp32", "tf32", half, "fp8", "int8")
        ),
    ]


_CARDS = (
    *("rtx_3060", "rtx_4090", "rtx_5090", "t4", "l40s", "a100_sxm_80"),
    *("h100_sxm", "h200_sxm", "b200_hgx", "mi300x", "tpu_v5p", "tpu_v6e"),
)
ridges = Table(
    ["Chip", "Bandwidth", "fp32", "TF32", "16-bit", "fp8", "int8"],
    [_ridge_row(key) for key in _CARDS],
)
ridge_3060 = ridge_of(sheet("rtx_3060"))
ridge_4090 = ridge_of(sheet("rtx_4090"))
ridge_h200 = ridge_of(sheet("h200_sxm"))
ridge_tpu = ridge_of(sheet("tpu_v6e"))
ridge_fp32 = ridge_of(sheet("h100_sxm", "fp32"))
ridge_fp8 = ridge_of(sheet("h100_sxm", "fp8"))
_pass = matrices_cost(LLAMA, 200)
two_hundred_tokens_straddle = (
    (ridge_4090 < intensity_of(_pass))
    & (intensity_of(_pass) < ridge)
    & (floor_of(H100, _pass) < floor_of(sheet("rtx_4090"), _pass))
)

_headline = cited(facts.accelerator("rtx_4090"), "fp16_with_fp16_accumulate_flops")
false_ridge_4090 = ridge_of(
    derived(Roofs, _headline, cited(facts.accelerator("rtx_4090"), "memory_bandwidth"))
)

_crowd = block_operators(LLAMA, batch=1024, new_tokens=1, context=256)
crowd_as_one_dot = floor_of(H100, sum(_crowd.values(), Cost(0, 0)))
crowd_floor = derived(block_floor, _crowd.values(), H100, unit="s")
crowd_straddles = (intensity_of(_crowd["attention"]) < ridge) & (
    intensity_of(_crowd["up_proj"]) > ridge
)

_prompt = block_operators(LLAMA, new_tokens=4096)
_step = block_operators(LLAMA, new_tokens=1, context=4096)
_GROUPS = {
    "Attention’s four matrices": ("q_proj", "k_proj", "v_proj", "o_proj"),
    "The MLP’s three": ("gate_proj", "up_proj", "down_proj"),
    "Attention itself": ("attention",),
}
_GROUPS["The rest"] = tuple(set(_prompt).difference(*_GROUPS.values()))


def _group_cells(block: dict[str, Cost], names: tuple[str, ...]) -> list[Value]:
    cost = sum((block[name] for name in sorted(names)), Cost(0, 0))
    return [flops_of(cost), intensity_of(cost)]


block_counts = Table(
    [
        "Part",
        "Prefill, FLOPs",
        "Prefill, intensity",
        "Decode, FLOPs",
        "Decode, intensity",
    ],
    [
        [part, *_group_cells(_prompt, names), *_group_cells(_step, names)]
        for part, names in _GROUPS.items()
    ],
)
