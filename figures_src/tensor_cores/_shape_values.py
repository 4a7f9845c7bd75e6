"""The numbers and claims about awkward shapes, zeros, and the shapes of models."""

import re
from functools import reduce
from operator import and_

from figures_src.tensor_cores import _readings as read
from figures_src.tensor_cores._readings import SHAPES, SPARSE
from machine_room.records import Record
from machine_room.values import Table, Value, cited, derived, given, measured
from snippets import facts
from snippets.cost import tiles, transformer
from snippets.transformer.shape import Shape

llama = facts.model("llama3_1_8b")

# Tiles


def stair(m: int, contender: str = "one tile size") -> Value:
    return measured(SHAPES, "seconds", part="staircase", contender=contender, m=m)


def _worst_miss(record: Record) -> float:
    """From 257 rows on: the text treats the product of 256 by itself."""
    step = read.step_seconds(record)
    return max(
        abs(row["seconds"] / read.stair_seconds(row["m"], row["tile_m"], step) - 1)
        for row in record.select(part="staircase", contender="one tile size")
        if row["m"] > 256
    )


def _weight_bytes(record: Record) -> float:
    row = record.select(part="staircase")[0]
    return float(2 * row["k"] * row["n"])


def _library_tile(m: int) -> Value:
    def tile(record: Record) -> str:
        name = read.kernel_of(record, f"library {m}")
        found = re.search(r"(\d+)x(\d+)", name)
        return " × ".join(found.groups()) if found else "another size"

    return measured(SHAPES, tile)


two_rows, one_more, three_rows = stair(256), stair(257), stair(384)
one_more_predicted = (
    two_rows / derived(tiles.useful_fraction, (257,), (128,)) * 257 / 256
).shown_as("s")
one_row_costs_a_tile = one_more - two_rows > 3 * (three_rows - one_more)
stair_miss = measured(SHAPES, _worst_miss, unit="%", digits=1)
stairs_follow_the_rule = stair_miss < 0.05
first_stair_is_slow = (one_more_predicted > three_rows) & (
    two_rows > 2 * measured(SHAPES, read.step_seconds, unit="s")
)
stair_weight_bytes = measured(SHAPES, _weight_bytes, unit="B")
h100_two_rows, h200_two_rows = two_rows.on("h100"), two_rows.on("h200")
top_stair_lead = derived(
    lambda *ratios: max(ratios) - 1,
    *(stair(m).on("h100") / stair(m).on("h200") for m in (641, *range(656, 769, 16))),
    unit="%",
    digits=1,
)
faster_memory_helps_the_first = (h100_two_rows > 1.1 * h200_two_rows) & (
    top_stair_lead < 0.05
)
library_step = (stair(257, "library") / stair(256, "library") - 1).shown_as("%", 1)
library_tile, library_next_tile = _library_tile(256), _library_tile(257)
library_smooths_it = library_step < 0.15

# Alignment


def slowdown(case: str) -> Value:
    return measured(SHAPES, lambda r: read.slowdown(r, case), unit="×", digits=2)


def _named(case: str, word: str) -> Value:
    return measured(SHAPES, lambda r: word in read.kernel_of(r, case))


odd_k, odd_n = slowdown("k + 1"), slowdown("n + 1")
odd_m_is_free = slowdown("m + 1") < 1.15
eights_are_enough = reduce(
    and_, (slowdown(f"{size} + {extra}") < 1.15 for size in "kn" for extra in (8, 64))
)
shifted = slowdown("shifted by 1")
shift_is_as_bad = shifted > 0.8 * odd_k
names_tell = (
    _named("n + 1", "cutlass_75")
    & _named("n + 1", "align1")
    & _named("n + 2", "cutlass_80")
    & _named("n + 2", "align2")
    & _named("n + 8", "sm90")
)
aligned_rows_do_not_help = slowdown("k + 1, rows aligned") > 0.8 * odd_k
padded = slowdown("k + 1, padded")
padding_pays = padded < odd_k / 2
gpt2_vocabulary = cited(facts.model("gpt2_small"), "vocab")
gpt2_padded = derived(tiles.round_up, gpt2_vocabulary, 64)
gpt2_time = measured(SHAPES, "seconds", part="vocabulary", n=50257)
gpt2_padded_time = measured(SHAPES, "seconds", part="vocabulary", n=50304)
gpt2_extra = gpt2_padded - gpt2_vocabulary

# Zeros


def packed_gain(m: int, graph: bool = True) -> Value:
    return measured(
        SPARSE, lambda r: read.packed_gains(r, graph)[m], unit="×", digits=2
    )


many_tokens_gain, few_tokens_gain = packed_gain(4096), packed_gain(16)
packed_share = ((given(16) + 2) / (2 * 16)).shown_as("%")
few_tokens_predicted = (1 / packed_share).shown_as("×", 2)
packed_gains_less = (many_tokens_gain > 1.2) & (many_tokens_gain < 1.7)
faster_memory_gains_more = reduce(
    and_,
    (
        packed_gain(m).on("h200") > 1.05 * packed_gain(m).on("h100")
        for m in (2048, 4096, 8192)
    ),
)
few_tokens_lose = few_tokens_gain < 1
same_large_tile = measured(
    SPARSE,
    lambda r: all("128x256" in read.kernel_of(r, f"sparse {m}") for m in (16, 8192)),
)
_few, _full = (
    measured(SPARSE, "seconds", contender="sparse", graph=True, m=m) for m in (16, 256)
)
fewer_tokens_take_longer = _few > 1.2 * _full
sparse_call = measured(
    SPARSE,
    lambda r: min(r.column("seconds", part="2:4", contender="sparse", graph=False)),
    unit="ms",
    digits=1,
)
eager_loses = measured(
    SPARSE,
    lambda r: all(g < 1 for m, g in read.packed_gains(r, False).items() if m <= 2048),
)
_pruned = facts.published("pruned_llama2")
dense_perplexity = cited(_pruned, "dense_7b", digits=2)
magnitude_perplexity = cited(_pruned, "magnitude_7b", digits=2)
best_perplexity = cited(_pruned, "best_7b")
larger_perplexity = cited(_pruned, "best_13b", digits=2)
smaller_dense_wins = dense_perplexity < larger_perplexity

half_slowdown = measured(
    SPARSE, lambda r: 1 / read.scattered_gains(r)[2], unit="×", digits=2
)
break_even = measured(
    SPARSE, lambda r: read.break_even([*read.scattered_gains(r).items()]), digits=2
)
scattered_rate = measured(
    SPARSE, lambda r: read.scattered_rate(r, one_in=2), unit="TFLOP/s", digits=2
)

# Models

shape = Shape.from_model(llama)
prompt = given(4096)


def _matmul_share(tokens: int) -> float:
    every = transformer.forward_operators(shape, new_tokens=tokens).values()
    products = transformer.forward_flops(shape, new_tokens=tokens)
    return products / sum(cost.flops for cost in every)


matmul_share = derived(_matmul_share, prompt, unit="%", digits=4)
llama_sizes = Table(
    ["Size", "Llama 3.1 8B", "In units of 128"],
    [
        [name, cited(llama, field), (cited(llama, field) / 128).shown_as("", 4)]
        for field, name in {
            "hidden": "Model width",
            "ffn": "MLP width",
            "head_dim": "Head size",
            "vocab": "Vocabulary",
        }.items()
    ],
)
_llama2 = facts.model("llama2_7b")
unrounded_mlp = derived(lambda width: 8 * width // 3, cited(_llama2, "hidden"))
rounded_mlp = cited(_llama2, "ffn")
