"""The product that the chapter times, its floor, and the cards that it cites."""

from figures_src.measuring import _readings as read
from machine_room.values import (
    Value,
    cited,
    data_sheet,
    derived,
    given,
    measured,
)
from snippets import facts
from snippets.cost import operators

MISTAKES, LOAD, SPARSE = "timing_mistakes", "sustained_load", "sparse_peak"
h100, a100 = facts.accelerator("h100_sxm"), facts.accelerator("a100_sxm_80")
rtx, b200 = facts.accelerator("rtx_4090"), facts.accelerator("b200_hgx")
_llama = facts.model("llama3_1_8b")


def rate_of(experiment: str, seconds: Value) -> Value:
    flops = measured(experiment, read.projection_flops)
    return (flops / seconds).shown_as("TFLOP/s")


card = measured(MISTAKES, lambda record: record.short_device)
tokens, width, ffn = given(4096), cited(_llama, "hidden"), cited(_llama, "ffn")
_cost = derived(operators.matmul, tokens, ffn, width)
flops = derived(lambda cost: cost.flops, _cost, unit="FLOP")
traffic = derived(lambda cost: cost.bytes_moved, _cost, unit="B")
peak = data_sheet(MISTAKES, "{format}_flops")
bandwidth = data_sheet(MISTAKES, "memory_bandwidth")
floor = (flops / peak).shown_as("s")
memory_floor = (traffic / bandwidth).shown_as("s")
