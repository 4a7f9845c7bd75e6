"""What both the values and the figures read from the records."""

import math
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from itertools import pairwise
from statistics import fmean, median

from machine_room.errors import NotMeasured
from machine_room.records import Record, Row
from snippets.training.mfu import flops_per_token
from snippets.training.scaling import ScalingLaw, fit_scaling_law
from snippets.transformer.shape import Shape

CHECKS, PAIRS = "first_checks", "pair_vocabularies"
MEMORY, LADDER, SPEEDS = "checkpointed_steps", "mfu_ladder", "format_speeds"
FORMATS, FAULTS, SCALING = "format_losses", "silent_faults", "scaling_runs"
RATES = ("0.001", "0.003", "0.01", "0.03", "0.1")
USUAL_RATE, HIGHEST_RATE = RATES[1], RATES[-1]
KINDS = ("Matmuls", "Fused attention", "Update", "Other kernels")
_LARGEST_DRIFT = 0.1


def shape_of(row: Row) -> Shape:
    return Shape(**{field.name: row[field.name] for field in fields(Shape)})


def tokens_of(run: Row) -> int:
    return run["steps"] * run["batch"] * run["length"]


# The ladder
def tokens_per_second(record: Record, rung: str) -> float:
    row = record.one(study="step", rung=rung)
    return row["sequences"] * row["length"] / row["seconds"]


def model_flops_per_second(record: Record, rung: str) -> float:
    row = record.one(study="step", rung=rung)
    each = flops_per_token(shape_of(row), row["length"])
    return each * tokens_per_second(record, rung)


def drift(record: Record, rung: str) -> float:
    """Its losses' largest distance from fp32's, as a share of how far those moved."""
    exact, found = (
        record.one(study="step", rung=name)["losses"] for name in ("fp32", rung)
    )
    gaps = (abs(a - b) for a, b in zip(exact, found, strict=True))
    return max(gaps) / (max(exact) - min(exact))


def best_rung(record: Record) -> str:
    """The fastest of the rungs that learn what fp32 does."""
    rungs = record.distinct("rung", study="step")
    sound = (rung for rung in rungs if drift(record, rung) <= _LARGEST_DRIFT)
    return max(sound, key=lambda rung: tokens_per_second(record, rung))


def busy_share(record: Record, rung: str) -> float:
    """How much of a step its kernels fill."""
    step = record.one(study="step", rung=rung)["seconds"]
    return sum(seconds_by_kind(record, rung).values()) / step


def kernel_rate(record: Record, rung: str) -> float:
    """Tokens a second, if the card never had to wait."""
    return tokens_per_second(record, rung) / busy_share(record, rung)


def by_gain(record: Record, rate: Callable[[Record, str], float]) -> list[str]:
    """The rungs, from the one that multiplies this rate by most."""
    steps = pairwise(record.distinct("rung"))
    gains = {rung: rate(record, rung) / rate(record, below) for below, rung in steps}
    return sorted(gains, key=gains.__getitem__, reverse=True)


def kind_of(kernel: str) -> str:
    name = kernel.lower()
    if name.startswith("triton_"):  # It is named after its neighbours too.
        return "Other kernels"
    # Attention goes first, since its kernels are built from matmuls' parts.
    for kind, marks in (
        ("Fused attention", ("cudnn", "flash", "fmha", "sdpa")),
        ("Matmuls", ("gemm", "nvjet", "cutlass", "cublas")),
        ("Update", ("multi_tensor_apply",)),
    ):
        if any(mark in name for mark in marks):
            return kind
    return "Other kernels"


def seconds_by_kind(record: Record, rung: str) -> dict[str, float]:
    row, seconds = record.one(study="kernels", rung=rung), dict.fromkeys(KINDS, 0.0)
    for kernel, taken in zip(row["kernels"], row["kernel_seconds"], strict=True):
        seconds[kind_of(kernel)] += taken
    return seconds


def seconds_in(record: Record, rung: str, word: str) -> float:
    """In the traced kernels whose names hold this word."""
    row = record.one(study="kernels", rung=rung)
    times = zip(row["kernels"], row["kernel_seconds"], strict=True)
    return sum(taken for kernel, taken in times if word in kernel)


# Runs from several seeds
def failures(record: Record) -> list[str]:
    """The variant of each run that raised an error, and so has a note but no row."""
    notes = (name for name in record.text if name.startswith("failed: run "))
    return [name.partition(", ")[2] for name in notes]


def seed_runs(record: Record, **where: object) -> list[Row]:
    """The rows of one setting: none, if the run from every seed raised an error."""
    try:
        return record.select(study="run", **where)
    except NotMeasured:
        if where.get("variant") in failures(record):
            return []
        raise


def final_losses(record: Record, **where: object) -> list[float]:
    """The held-out losses of those runs that finished."""
    runs = seed_runs(record, **where)
    return [run["held_out_loss"] for run in runs if not run["diverged"]]


def unfinished(record: Record, **where: object) -> int:
    """How many seeds' runs diverged, or raised an error."""
    return len(record.seeds) - len(final_losses(record, **where))


def ranked_losses(record: Record, **where: object) -> list[float]:
    """One for each seed. A run that did not finish is worse than any that did."""
    return final_losses(record, **where) + [math.inf] * unfinished(record, **where)


def over_seeds(record: Record, how: str, **where: object) -> float:
    """The "mean", "least", "most" or "range" of the held-out losses."""
    losses = final_losses(record, **where)
    if not losses:
        raise NotMeasured(f"No run finished with {where}.")
    least, most = min(losses), max(losses)
    found = {"mean": fmean(losses), "least": least, "most": most, "range": most - least}
    return found[how]


def survivors(record: Record, **where: object) -> str:
    return f"{len(final_losses(record, **where))} of {len(record.seeds)}"


def largest_norm(record: Record, **where: object) -> float:
    runs = record.select(study="run", **where)
    return max(norm for run in runs for norm in run["norms"])


def usual_norm(record: Record, **where: object) -> float:
    """The median of the curves' points, each the largest norm of a few steps."""
    runs = record.select(study="run", **where)
    return median(norm for run in runs for norm in run["norms"])


def rates_tried(record: Record) -> list[str]:
    """A rate at which every run raised an error has no row to name it."""
    return sorted(RATES if failures(record) else record.distinct("rate"), key=float)


def rates_hurt(record: Record, variant: str) -> list[str]:
    """Those at which every seed ends above every seed of the control."""
    return [
        rate
        for rate in rates_tried(record)
        if min(ranked_losses(record, variant=variant, rate=rate))
        > max(ranked_losses(record, variant="control", rate=rate))
    ]


# The scaling law
def sized_runs(record: Record, variant: str, **where: object) -> list[Row]:
    """The first seed's runs that did not diverge, from the smallest up."""
    runs = record.select(variant=variant, seed=0, diverged=False, **where)
    return sorted(runs, key=lambda run: (run["parameters"], run["steps"]))


def largest_width(record: Record) -> int:
    return max(record.column("hidden"))


def largest_run(record: Record, variant: str = "fresh", place: int = -1) -> Row:
    """The largest model's run, of the length that has this place from the shortest."""
    steps = sorted(record.distinct("steps", variant=variant))[place]
    where = {"variant": variant, "hidden": largest_width(record), "steps": steps}
    return record.one(seed=0, diverged=False, **where)


def fitted_runs(record: Record) -> list[Row]:
    largest = largest_width(record)
    return [run for run in sized_runs(record, "fresh") if run["hidden"] < largest]


def fitted_law(record: Record, without: Row | None = None) -> ScalingLaw:
    """The largest model is kept out of the fit, to test it."""
    runs = [run for run in fitted_runs(record) if run != without]
    return _fit(*((r["parameters"], tokens_of(r), r["held_out_loss"]) for r in runs))


@cache
def _fit(*runs: tuple[int, int, float]) -> ScalingLaw:
    try:
        return fit_scaling_law(*zip(*runs, strict=True))
    except ValueError as error:
        raise NotMeasured(f"No law fits these runs: {error}.") from error


def foretold(record: Record, run: Row, without: Row | None = None) -> float:
    return fitted_law(record, without).loss(run["parameters"], tokens_of(run))


def miss(record: Record, run: Row, without: Row | None = None) -> float:
    return abs(foretold(record, run, without) / run["held_out_loss"] - 1)


def worst_forecast(record: Record, without: Row | None = None) -> float:
    tests = sized_runs(record, "fresh", hidden=largest_width(record))
    return max(miss(record, run, without) for run in tests)
