"""The numbers in the exercises and their answers."""

import math
from functools import partial

from figures_src.flash_attention._model import (
    BF16,
    FP32,
    WINDOW_LENGTH,
    bandwidth,
    context,
    h100,
    head_dim,
    heads,
    kv_heads,
    llama,
    tile,
    time_of,
)
from figures_src.flash_attention._speed_values import (
    exponential_cycles,
    forward_rate,
    matmul_cycles,
)
from machine_room.values import cited, derived, given
from snippets import facts
from snippets.cost import flash

spare_bytes = (
    cited(h100, "memory_bytes") - BF16 * cited(llama, "parameters")
).shown_as("B")
longest_naive = ((spare_bytes / (2 * heads * BF16)) ** 0.5).shown_as("", 2)
longest_naive_doubled = (longest_naive * math.sqrt(2)).shown_as("", 2)

_outputs = 2 * (heads + kv_heads) * head_dim + 3 * cited(llama, "ffn")
layer_weights = (cited(llama, "hidden") * _outputs).shown_as("count")
crossover = (layer_weights / (head_dim * heads)).shown_as("", 2)
context_share = (context / (context + crossover)).shown_as("%")

_window = cited(facts.model("mistral_7b"), "sliding_window")
_visited = partial(derived, flash.tiles_visited, tile=tile, causal=True)
window_claimed = (context / _window).shown_as("×")
window_by_pairs = (
    derived(flash.band_pairs, context) / derived(flash.band_pairs, context, _window)
).shown_as("×")
window_by_tiles = (_visited(context) / _visited(context, window=_window)).shown_as("×")
window_at_context = (
    time_of(contender="ours", length=131_072) / window_by_tiles
).shown_as("s", 2)

small_matmul_cycles = (matmul_cycles / 2).shown_as("")
small_in_step = (
    small_matmul_cycles / (small_matmul_cycles + exponential_cycles)
).shown_as("%")
small_on_faster = (small_matmul_cycles / 2 / exponential_cycles).shown_as("%")
fa3_d64, fa3_d128 = (
    derived(max, cited(facts.published(key), "fa3_flops"), unit="FLOP/s")
    for key in ("flash_attention_h100.forward_d64", "flash_attention_h100.forward_d128")
)

merge_bytes = (head_dim * BF16 + FP32).shown_as("B")
expected_rises = derived(math.fsum, [1 / n for n in range(2, 65)], digits=2)

score_matmul_time = (2 * head_dim / forward_rate).shown_as("s", 2)
score_trip_time = (BF16 / bandwidth).shown_as("s", 2)
only_the_read_is_exposed = (score_trip_time > score_matmul_time) & (
    score_trip_time < 4 * score_matmul_time
)
seven_matmuls_time = (7 * score_matmul_time).shown_as("s", 2)
stored_backward_time = (4 * score_matmul_time + score_trip_time).shown_as("s", 2)
stored_backward_gain = (seven_matmuls_time / stored_backward_time).shown_as("×", 2)

packed_documents = given(32)
packed_gain = (
    _visited(WINDOW_LENGTH) / (packed_documents * _visited(WINDOW_LENGTH // 32))
).shown_as("×", 2)
