"""The running example, and the readings that all of the chapter's values start from."""

from functools import partial

from figures_src.flash_attention._readings import TILE
from machine_room.values import Value, cited, data_sheet, given, measured
from snippets import facts
from snippets.cost import bytes_per_element

LENGTHS, COUNTERS = "attention_lengths", "attention_counters"
LADDER, SCORES_RECORD = "attention_ladder", "attention_scores"
EXAMPLE, WINDOW_LENGTH = 8192, 32_768
BF16, FP32 = bytes_per_element("bf16"), bytes_per_element("fp32")

llama, h100 = facts.model("llama3_1_8b"), facts.accelerator("h100_sxm")
context, heads = cited(llama, "context"), cited(llama, "heads")
kv_heads, head_dim = cited(llama, "kv_heads"), cited(llama, "head_dim")
tile = given(TILE)

card = measured(LENGTHS, lambda record: record.short_device)
sm_count = measured(LENGTHS, lambda record: record.machine["sm_count"])
peak = data_sheet(LENGTHS, "{format}_flops")
bandwidth = data_sheet(LENGTHS, "memory_bandwidth")

time_of = partial(measured, LENGTHS, "seconds", study="time")
memory_of = partial(measured, LENGTHS, "peak_bytes", study="memory")


def scores_bytes(length: Value | int) -> Value:
    return (heads * length * length * BF16).shown_as("B")


def rows_bytes(head_count: Value, length: Value | int) -> Value:
    """One of q, k, v and the output."""
    return (head_count * length * head_dim * BF16).shown_as("B")
