"""The running example, and what counting trips predicts for it."""

from collections.abc import Callable
from typing import Any

from figures_src.triton_and_fusion._readings import copy_seconds, element_bytes
from machine_room.records import Record
from machine_room.values import Value, cited, data_sheet, derived, given, measured
from snippets import facts
from snippets.cost import Cost, bytes_per_element
from snippets.warps.occupancy import SM, resident_blocks

ROWS, WIDTH = 32_768, 4096
NORM_WIDTHS = (1024, 2048, 4096, 5120, 8192, 14_336, 16_384)
_SM = SM.of(90)
REGISTERS_PER_SM = _SM.registers
_OPENING: dict[str, Any] = {"study": "widths", "norm": "rms_norm", "width": WIDTH}

llama = facts.model("llama3_1_8b")
bf16_bytes = bytes_per_element("bf16")


def trips_of(cost_of: Callable[[int, int, str], Cost], dtype: str = "bf16") -> int:
    """An operator's bytes in whole tensors, which drops the few in its vectors."""
    one_trip = ROWS * WIDTH * bytes_per_element(dtype)
    return round(cost_of(ROWS, WIDTH, dtype).bytes_moved / one_trip)


def trips(cost_of: Callable[[int, int, str], Cost], dtype: str = "bf16") -> Value:
    return derived(trips_of, cost_of, dtype)


def fusion_limit(outputs: float, ridge: float, element_size_bytes: float) -> float:
    """The gain if a norm before a layer with this many outputs became free."""
    return 1 + min(2, element_size_bytes * ridge / outputs)


def ridge_of(experiment: str, peak_field: str = "{format}_flops") -> Value:
    """The data sheet's ridge for the card that ran the experiment."""
    peak = data_sheet(experiment, peak_field)
    return (peak / data_sheet(experiment, "memory_bandwidth")).shown_as("FLOP/B")


def programs_per_sm(threads: float, registers_each: float) -> int:
    """As many as the reference card's SM holds, if shared memory is no limit."""
    return resident_blocks(_SM, int(threads), int(registers_each))


def _copy_rate(record: Record) -> float:
    rows = record.one(contender="copy", **_OPENING)["rows"]
    return 2 * rows * WIDTH * element_bytes(record) / copy_seconds(record, **_OPENING)


tokens = given(ROWS)
hidden = cited(llama, "hidden")
vocabulary = cited(llama, "vocab")
tensor_bytes = (tokens * WIDTH * bf16_bytes).shown_as("B")

card = measured("norm_widths", lambda record: record.short_device)
sm_count = measured("norm_widths", lambda record: record.machine["sm_count"])
l2_size = measured("norm_widths", lambda r: r.machine["cache_bytes"], unit="iB")
sheet_bandwidth = data_sheet("norm_widths", "memory_bandwidth")


copy_rate = measured("norm_widths", _copy_rate, unit="B/s")
trip_time = (tensor_bytes / copy_rate).shown_as("s")
copy_time = measured("norm_widths", copy_seconds, unit="s", **_OPENING)
