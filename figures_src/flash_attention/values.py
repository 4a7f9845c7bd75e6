"""The chapter's numbers, claims and scores. Speeds and answers are imported."""

import math
from functools import partial

from figures_src.flash_attention import _readings as read
from figures_src.flash_attention import _speed_values
from figures_src.flash_attention._answer_values import *  # noqa: F403
from figures_src.flash_attention._model import (
    BF16,
    COUNTERS,
    EXAMPLE,
    FP32,
    LENGTHS,
    WINDOW_LENGTH,
    context,
    h100,
    head_dim,
    heads,
    kv_heads,
    memory_of,
    peak,
    rows_bytes,
    scores_bytes,
    tile,
    time_of,
)
from figures_src.flash_attention._model import bandwidth as bandwidth
from figures_src.flash_attention._model import card as card
from figures_src.flash_attention._model import sm_count as sm_count
from figures_src.flash_attention._speed_values import *  # noqa: F403
from machine_room.values import Value, cited, derived, given, measured, speed_up
from snippets import facts
from snippets.cost import flash
from snippets.warps.occupancy import SM

# The opening, and the matrix in the middle
context_scores = scores_bytes(context)
h100_memory = cited(h100, "memory_bytes")
cards_for_scores = derived(math.ceil, context_scores / h100_memory)
context_time = time_of(contender="ours", length=131_072)
context_spare = (
    memory_of(contender="ours", length=131_072) - rows_bytes(heads, context)
).shown_as("B", 2)
example_length, double_length = given(EXAMPLE), given(2 * EXAMPLE)
example_ends = rows_bytes(2 * (heads + kv_heads), EXAMPLE)
example_scores = scores_bytes(EXAMPLE)
naive_intensity = (head_dim / BF16).shown_as("FLOP/B")
ridge = (peak / bandwidth).shown_as("FLOP/B")
strip_bytes = (tile * EXAMPLE * FP32).shown_as("iB")
register_bytes = (4 * given(SM.of(90).registers)).shown_as("iB")
fp32_overflow = derived(math.log, 2.0**128, digits=3)
fp16_overflow = derived(math.log, 65_504, digits=3)

# The kernel, and its masks
_kv_gain = speed_up(LENGTHS, "1", "32", study="kv_heads")
kv_heads_change = derived(abs, 1 - 1 / _kv_gain, unit="%", digits=1)
kv_heads_hardly_matter = kv_heads_change < 0.1

_windowed = partial(measured, LENGTHS, "seconds", study="window")
_visited = partial(derived, flash.tiles_visited, WINDOW_LENGTH, tile, causal=True)
_pairs = partial(derived, flash.band_pairs, WINDOW_LENGTH)
window_length = given(WINDOW_LENGTH)
mistral_window = cited(facts.model("mistral_7b"), "sliding_window")
whole_time = _windowed(contender=str(WINDOW_LENGTH))
window_time = _windowed(contender="4096")
whole_tiles, window_tiles = _visited(), _visited(window=mistral_window)
window_predicted = (whole_time * window_tiles / whole_tiles).shown_as("s")
window_follows_tiles = window_time.near(window_predicted, 0.1)
narrow_pairs_ratio = (_pairs(mistral_window) / _pairs(32)).shown_as("", 2)
narrow_gain = speed_up(LENGTHS, "32", "4096", study="window")
narrow_time = _windowed(contender="32")
narrow_windows_cost_the_same = narrow_time.near(_windowed(contender="128"), 0.15)
narrow_predicted = (whole_time * _visited(window=32) / whole_tiles).shown_as("s")

# What has been saved?
_ours = partial(time_of, contender="ours")
example_time = _ours(length=EXAMPLE)
example_memory = memory_of(contender="ours", length=EXAMPLE)
naive_memory = memory_of(contender="naive", length=2 * EXAMPLE)
_held = partial(memory_of, length=2 * EXAMPLE)
memory_gain = (naive_memory / _held(contender="ours")).shown_as("×")
_output = rows_bytes(heads, 2 * EXAMPLE)
fused_memory_is_the_output = (
    _held(contender="ours").near(_output, 0.05)
    & _held(contender="flash2").near(_output, 0.05)
    & _held(contender="cudnn").near(_output, 0.05)
)
doubling_1, doubling_2, doubling_3, doubling_4 = (
    (_ours(length=2 * n) / _ours(length=n)).shown_as("", 2)
    for n in (EXAMPLE, 2 * EXAMPLE, 4 * EXAMPLE, 8 * EXAMPLE)
)
time_is_quadratic = (context_time / example_time).near(4**4, 0.25)
lead_example, lead_double = (
    speed_up(LENGTHS, "ours", "naive", study="time", length=n)
    for n in (EXAMPLE, 2 * EXAMPLE)
)
lead_does_not_widen = lead_double < 1.1 * lead_example
naive_time = time_of(contender="naive", length=EXAMPLE)
naive_predicted = (6 * example_scores / bandwidth).shown_as("s")
naive_doubling = (time_of(contender="naive", length=2 * EXAMPLE) / naive_time).shown_as(
    "", 2
)
naive_only_triples = naive_doubling.near(3, 0.05)


def _softmax_time(length: int) -> Value:
    """PyTorch's softmax of a layer's scores, at its rate on rows of that width."""
    raced = partial(
        measured, "softmax_widths", study="widths", contender="eager", width=length
    )
    return (raced("seconds") / raced("rows") * heads * length).shown_as("s", 2)


softmax_example, softmax_double = _softmax_time(EXAMPLE), _softmax_time(2 * EXAMPLE)
softmax_is_half_the_excess = (softmax_example - 2 * example_scores / bandwidth).near(
    (naive_time - naive_predicted) / 2, 0.15
)
wide_softmax_gain = (4 * softmax_example / softmax_double).shown_as("×", 2)
rest_doubling = (
    (naive_doubling * naive_time - softmax_double) / (naive_time - softmax_example)
).shown_as("", 2)
the_rest_is_quadratic = rest_doubling.near(4, 0.1)
short_programs = (heads * 512 / tile).shown_as("")

# Count the traffic truthfully
live_share = (tile * (head_dim + tile) * FP32 / register_bytes).shown_as("%")
tile_intensity = (2 * tile / BF16).shown_as("FLOP/B")
_counted = partial(measured, COUNTERS, unit="B")
_traffic = partial(_counted, study="traffic", contender="ours", length=2 * EXAMPLE)
requested = (
    heads * derived(flash.requested_bytes, 2 * EXAMPLE, head_dim, tile)
).shown_as("B")
requested_time = (requested / bandwidth).shown_as("s")
double_floor = (4 * head_dim * heads * double_length**2 / peak).shown_as("s")
counted_l2, counted_memory = _traffic(read.l2_bytes), _traffic(read.memory_bytes)
least = rows_bytes(2 * (heads + kv_heads), 2 * EXAMPLE)
received = _traffic("received_bytes")
received_matches = received.near(requested, 0.01)
scattered_l2 = _counted(read.l2_bytes, study="order", contender="scattered")
scattered_l2_matches = scattered_l2.near(requested, 0.01)
memory_trips = (counted_memory / least).shown_as("", 2)
memory_sees_little_twice = (memory_trips > 1) & (memory_trips < 1.5)
_longest_trips = (
    _traffic(read.memory_bytes, length=4 * EXAMPLE) / (2 * least)
).shown_as("", 2)
h100_longest_trips, h200_longest_trips = map(_longest_trips.on, ("h100", "h200"))
smaller_l2_overflows_sooner = (_longest_trips > memory_trips) & (
    h100_longest_trips > h200_longest_trips
)
head_kv_bytes = rows_bytes(given(2), 2 * EXAMPLE)
naive_counted_length = given(4096)
naive_counted = _traffic(read.memory_bytes, contender="naive", length=4096)
traffic_gain = (naive_counted / _traffic(read.memory_bytes, length=4096)).shown_as(
    "×", 2
)
ordered_memory = _counted(read.memory_bytes, study="order", contender="ours")
scattered_memory = _counted(read.memory_bytes, study="order", contender="scattered")
unshared_least = rows_bytes(4 * heads, 2 * EXAMPLE)
ordered_l2 = _counted(read.l2_bytes, study="order", contender="ours")
sharing_spares_l2 = ordered_l2.near(requested, 0.05) & (counted_l2 < 0.85 * ordered_l2)
_order_cycles = partial(measured, COUNTERS, "cycles", study="order")
scattered_time = (scattered_memory / bandwidth).shown_as("s")
double_time = (double_floor / _speed_values.attained_share).shown_as("s")
scattered_share = (scattered_time / double_time).shown_as("%")
scattered_costs_little = (scattered_share < 1) & _order_cycles(
    contender="scattered"
).near(_order_cycles(contender="ours"), 0.05)
order_matters = scattered_memory > 4 * ordered_memory

# The backward pass, and other cards
_kept = partial(measured, LENGTHS, "kept_bytes", study="kept", length=EXAMPLE)
naive_kept, our_kept = _kept(contender="naive"), _kept(contender="ours")
recompute_time = (2 * head_dim / peak).shown_as("s", 2)
store_time = (2 * BF16 / bandwidth).shown_as("s", 2)
# A block of queries, one of outputs, two tiles of keys and three of values.
hopper_shared = (7 * tile * head_dim * BF16).shown_as("iB")
consumer_shared = cited(
    facts.accelerator("rtx_4090"), "shared_memory_per_block_bytes", unit="iB"
)

SCORES = {
    "attention_forward": _speed_values.forward_score,
    "attention_backward": _speed_values.backward_score,
}
