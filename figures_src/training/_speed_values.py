"""How fast a wide block trains in each number format."""

from figures_src.training._readings import SPEEDS
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.values import Rows, Table, Value, measured, speed_up


def _speed_rows(edition: Edition) -> Rows:
    ran = edition.record(SPEEDS).distinct("contender")

    def cells(way: str, rival: str) -> list[Value | None]:
        if way not in ran:
            return [None, None]
        speed = speed_up(SPEEDS, way, rival) if rival in ran else None
        return [measured(SPEEDS, "seconds", contender=way), speed]

    return [
        [name, *cells(name, "bf16"), *cells(f"{name}, compiled", "bf16, compiled")]
        for name in ("fp32", "bf16", "fp16", "fp16, scaled", "fp8")
    ]


def _worst_loss_gap(record: Record) -> float:
    """Among the runs that skipped no step, and so should be the same run."""
    exact = record.one(contender="fp32")["losses"]
    runs = record.column("losses", skipped_steps=0)
    return max(abs(a / b - 1) for run in runs for a, b in zip(run, exact, strict=True))


speeds = Table(["Format", "As written", "Speed", "Compiled", "Speed"], _speed_rows)
speed_loss_gap = measured(SPEEDS, _worst_loss_gap, unit="%")
speed_tokens = measured(SPEEDS, "batch", contender="bf16") * measured(
    SPEEDS, "length", contender="bf16"
)
plain_fp8 = speed_up(SPEEDS, "fp8", "bf16")
compiled_fp8 = speed_up(SPEEDS, "fp8, compiled", "bf16, compiled")
fp8_needs_the_compiler = (plain_fp8 < 1) & (compiled_fp8 > 1.2) & (compiled_fp8 < 1.8)
