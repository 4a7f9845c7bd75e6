"""The fp8 matmul: its score, and what each way of accumulating loses."""

import statistics
from functools import partial

from figures_src.matmul._model import FP8, counted, l2_reads, tensor_busy
from machine_room.records import Record
from machine_room.values import Cell, Table, Value, given, measured, speed_up

_SCORED = [(way, side) for way in ("promoted", "fast") for side in (4096, 8192)]
_ratio = partial(speed_up, FP8, "ours", "library", study="speed")
_error = partial(measured, FP8, "error", study="error", contender="ours", unit="%")


def _score(record: Record) -> float:
    """The mean over both sizes and both accumulations. All four must be there."""
    return statistics.geometric_mean(
        record.speed_up("ours", "library", study="speed", accumulation=way, side=side)
        for way, side in _SCORED
    )


def _score_row(way: str, side: int) -> list[Cell]:
    seconds = partial(measured, FP8, "seconds", accumulation=way, side=side)
    rates = (2 * given(side) ** 3 / seconds(contender=c) for c in ("library", "ours"))
    return [
        "Promoted" if way == "promoted" else "Fast",
        given(side),
        *(rate.shown_as("TFLOP/s") for rate in rates),
        _ratio(accumulation=way, side=side).shown_as("×", 3),
    ]


def _library_rounds(record: Record) -> list[float]:
    row = record.one(accumulation="promoted", side=4096, contender="library")
    return list(row["round_seconds"])


def _clock(contender: str) -> Value:
    return counted(contender, "cycles") / counted(contender, "nanoseconds")


fp8_score = measured(FP8, _score, unit="×", digits=3)
fp8_ratios = Table(
    ["Sums", "Side", "Library", "Ours", "Ours ÷ library"],
    [_score_row(way, side) for way, side in _SCORED],
)
fast_keeps_up = _ratio(accumulation="fast") > 0.97
promoted_ratio = _ratio(accumulation="promoted")
promoted_falls_short = promoted_ratio < 0.9
unsteady_quickest = measured(FP8, lambda r: min(_library_rounds(r)), unit="s")
unsteady_slowest = measured(FP8, lambda r: max(_library_rounds(r)), unit="s")
smaller_cube_is_noisy = (unsteady_slowest > 1.1 * unsteady_quickest) & (
    _ratio(accumulation="promoted", side=8192)
    < _ratio(accumulation="promoted", side=4096)
)
same_bits = measured(FP8, lambda record: min(record.column("same_bits")) == 1)

fast_error, promoted_error = (
    _error(accumulation=way, data="positive", k=4096, digits=2)
    for way in ("fast", "promoted")
)
fast_normal_error = _error(accumulation="fast", data="normal", k=4096, digits=2)
promotion_stops_the_growth = _error(
    accumulation="promoted", data="positive", k=32_768
).near(promoted_error, 0.2)

alone_busy, paired_busy, promoted_library_busy = (
    tensor_busy(f"promoted {name}") for name in ("one program", "ours", "library")
)
h100_paired_busy, h200_paired_busy = paired_busy.on("h100"), paired_busy.on("h200")
two_programs_fill_some_gaps = (paired_busy > alone_busy) & (
    h100_paired_busy < 0.95 * h200_paired_busy
)
paired_gain = speed_up(FP8, "ours", "one program", accumulation="promoted", side=8192)
h200_paired_gain = paired_gain.on("h200")
pairing_pays_only_on_h200 = (h200_paired_gain > 1.03) & (paired_gain < 1.01).on("h100")
clock_takes_most_back = (paired_gain < 1.1) & (
    _clock("promoted ours") < 0.95 * _clock("promoted one program")
)
promoted_l2_ratio = (l2_reads("promoted ours") / l2_reads("promoted library")).shown_as(
    "×", 2
)
we_ask_more_of_l2 = promoted_l2_ratio > 1.15
