"""The SM's units, the chip's layout and the device query."""

import statistics
from functools import partial
from itertools import pairwise
from operator import eq

from machine_room.records import Record
from machine_room.values import Value, cited, data_sheet, derived, given, measured
from snippets import facts
from snippets.transformer.shape import Shape

ANATOMY = "chip_anatomy"
LLAMA = Shape.from_model(facts.model("llama3_1_8b"))
H100 = facts.accelerator("h100_sxm")
WARP = 32

card = measured(ANATOMY, lambda record: record.short_device)
_query = partial(measured, ANATOMY, part="query")
sms = _query("sm_count")
clock = _query("clock_hz")
sm_threads = _query("sm_threads")
card_threads = (sms * sm_threads).shown_as("")
register_bytes = (4 * _query("sm_registers")).shown_as("iB")
all_register_bytes = (sms * register_bytes).shown_as("iB")
bandwidth = (2 * _query("memory_clock_hz") * _query("bus_bits") / 8).shown_as("GB/s", 4)
rated_bandwidth = data_sheet(ANATOMY, "memory_bandwidth")
query_gives_the_bandwidth = bandwidth.near(rated_bandwidth, 0.02)

# One SM
_step = partial(measured, ANATOMY, "step_cycles", part="one SM", digits=2)
fma_latency = _step(operation="multiply-add", threads=1)
fma_full = _step(operation="multiply-add", threads=1024)
sfu_latency = _step(operation="exponential", threads=1)
lanes_measured = (1024 / fma_full).shown_as("")
lanes = WARP * derived(round, lanes_measured / WARP)
lanes_are_whole_warps = lanes_measured.near(lanes, 0.05)

sfu_lanes = derived(round, 1024 / _step(operation="exponential", threads=1024))
threads_needed = (derived(round, fma_latency) * lanes).shown_as("")
first_threads_are_free = _step(operation="multiply-add", threads=512).near(
    fma_latency, 0.05
)
cpu_fma_seconds = (
    measured("cpu_pipeline", "seconds", width="scalar", chains=1)
    / measured("cpu_pipeline", "steps", width="scalar", chains=1)
).shown_as("s", 2)
fma_seconds = (fma_latency / clock).shown_as("s", 2)
one_thread_is_slower = fma_seconds > 1.4 * cpu_fma_seconds


def _stair_threads(record: Record) -> float:
    """The usual number of threads between one rise in the time and the next."""
    rows = record.select(part="one SM", operation="multiply-add")
    rises = [
        after["threads"]
        for before, after in pairwise(rows)
        if after["step_cycles"] > before["step_cycles"] + 0.5
    ]
    return statistics.median(b - a for a, b in pairwise(rises))


stair_threads = measured(ANATOMY, _stair_threads)
stairs_are_four_warps = stair_threads.near(4 * WARP, 0)

# The whole chip
_chip = partial(measured, ANATOMY, part="whole chip")


def _operations_per_second(operation: str) -> Value:
    return _chip("operations", operation=operation) / _chip(
        "seconds", operation=operation
    )


quarters = (4 * sms).shown_as("")
cuda_cores = (sms * lanes).shown_as("")
peak = (2 * cuda_cores * clock).shown_as("FLOP/s")
peak_measured = (2 * _operations_per_second("multiply-add")).shown_as("FLOP/s")
rated_peak = data_sheet(ANATOMY, "fp32_flops")
peak_is_reached = peak_measured.near(peak, 0.03) & peak.near(rated_peak, 0.01)
exponentials = _operations_per_second("exponential").shown_as("count", 2)
matrix_peak = data_sheet(ANATOMY, "{format}_flops")
flops_per_exponential = (matrix_peak / exponentials).shown_as("", 2)
head_size = given(LLAMA.head_dim)
flops_per_score = (4 * head_size).shown_as("")
exponential_share = (flops_per_exponential / flops_per_score).shown_as("%")

_layout = facts.published("gh100_layout")
die_gpcs = cited(_layout, "gpcs")
die_sms = cited(_layout, "sms")
gpc_sms = (die_sms / die_gpcs).shown_as("")
die_area = cited(H100, "die_area_m2", unit="mm²")
transistors = cited(H100, "transistors", unit="count")
h100_peak = cited(H100, "bf16_flops")
rtx_5090_peak = cited(facts.accelerator("rtx_5090"), "bf16_flops")
rtx_3060_sms = cited(facts.accelerator("rtx_3060"), "sm_count")


def _group_sizes(record: Record) -> list[int]:
    return sorted(map(len, record.column("sms", cluster_blocks=8)))


def _in_words(sizes: list[int]) -> str:
    *others, last = map(str, sizes)
    return f"{', '.join(others)} and {last}" if others else last


sms_by_group = measured(ANATOMY, _group_sizes)
groups = derived(len, sms_by_group)
group_sizes = derived(_in_words, sms_by_group)
loose_sms = (sms - derived(sum, sms_by_group)).shown_as("")
groups_are_gpcs = groups.near(die_gpcs, 0) & (derived(max, sms_by_group) <= gpc_sms)
both_dies_look_alike = derived(eq, sms_by_group.on("h100"), sms_by_group.on("h200"))
