"""What the runs of small models showed: formats and faults."""

from collections.abc import Callable
from itertools import pairwise
from statistics import fmean
from typing import Any

from figures_src.training import _readings
from figures_src.training._readings import (
    FAULTS,
    FORMATS,
    HIGHEST_RATE,
    USUAL_RATE,
)
from machine_room.records import Record
from machine_room.values import Table, Value, derived, measured


def _first_run(record: Record, variant: str) -> dict[str, Any]:
    return record.one(study="run", variant=variant, seed=0, rate=USUAL_RATE)


def _setting(experiment: str, column: str, **options: Any) -> Value:
    variant = "control" if experiment == FAULTS else "fp32"
    return measured(experiment, lambda r: _first_run(r, variant)[column], **options)


def _results(experiment: str, **where: Any) -> list[Value]:
    return [
        measured(experiment, _readings.survivors, **where),
        *(
            measured(experiment, _readings.over_seeds, how=how, digits=4, **where)
            for how in ("least", "most")
        ),
    ]


layers, width = _setting(FAULTS, "layers"), _setting(FAULTS, "hidden")
small_parameters = _setting(FAULTS, "parameters", unit="count", digits=2)
text_tokens = _setting(FAULTS, "text_tokens", unit="count", digits=2)

format_steps = _setting(FORMATS, "steps")
format_batch = _setting(FORMATS, "batch") * _setting(FORMATS, "length")
_format_tokens = format_steps * format_batch
format_epochs = (_format_tokens / _setting(FORMATS, "text_tokens")).shown_as("", 2)
format_ratio = (_format_tokens / _setting(FORMATS, "parameters")).shown_as("", 2)
formats = Table(
    ["Format", "Finished", "Least loss", "Greatest loss"],
    [
        [name, *_results(FORMATS, variant=name)]
        for name in ("fp32", "bf16", "fp16", "fp16, scaled", "fp8")
    ],
)


def _over_seeds(experiment: str, how: str, **where: Any) -> Value:
    return measured(experiment, _readings.over_seeds, how=how, **where)


def _overlaps_fp32(name: str) -> Value:
    least, most = (_over_seeds(FORMATS, how, variant=name) for how in ("least", "most"))
    return (least < _over_seeds(FORMATS, "most", variant="fp32")) & (
        most > _over_seeds(FORMATS, "least", variant="fp32")
    )


def _gradient_error(name: str, place: int) -> Value:
    def read(record: Record) -> float:
        return record.column("error", study="gradient", variant=name)[place]

    return measured(FORMATS, read, unit="%")


first_fp16_error, first_scaled_error, bf16_error = (
    _gradient_error(name, 0) for name in ("fp16", "fp16, scaled", "bf16")
)
_vanishing_step = 2**25 / _setting(FORMATS, "vocab")
fp16_fails_early = first_fp16_error.near(0.1, 0.3) & (
    4 * format_batch < _vanishing_step
)
scaled_fp16_fails_late = _gradient_error("fp16, scaled", -1) > bf16_error
fp16_ends_in_zeros = _gradient_error("fp16", -1).near(1, 1e-6)
bf16_never_changes = _gradient_error("bf16", -1).near(bf16_error, 0.01)
scaled_fp16_is_closest = first_scaled_error < bf16_error / 3
fp16_passes_zeros = measured(
    FORMATS, lambda record: max(record.column("error", study="gradient")) > 2
)
fp16_harm = (
    _over_seeds(FORMATS, "mean", variant="fp16")
    - _over_seeds(FORMATS, "mean", variant="fp32")
).shown_as("", 2)
only_fp16_is_worse = _overlaps_fp32("bf16") & _overlaps_fp32("fp16, scaled")
only_fp16_is_worse &= _overlaps_fp32("fp8") & (
    _over_seeds(FORMATS, "least", variant="fp16")
    > _over_seeds(FORMATS, "most", variant="fp32")
)

fault_steps = _setting(FAULTS, "steps")
fault_batch = _setting(FAULTS, "batch") * _setting(FAULTS, "length")
_fault_tokens = fault_steps * fault_batch
fault_epochs = (_fault_tokens / text_tokens).shown_as("", 1)
fault_ratio = (_fault_tokens / small_parameters).shown_as("", 2)
usual_rate = derived(float, _setting(FAULTS, "rate"))
frequency_loss = _setting(FAULTS, "frequency_loss")
_CONTROL: dict[str, Any] = {"variant": "control", "rate": USUAL_RATE}
control_loss = measured(FAULTS, _readings.over_seeds, how="mean", **_CONTROL)
control_range = measured(
    FAULTS, _readings.over_seeds, how="range", digits=2, **_CONTROL
)
_FAULTS: dict[str, dict[str, Any]] = {
    "Control": _CONTROL,
    **{
        name.capitalize(): {"variant": name, "rate": USUAL_RATE}
        for name in ("no residuals", "no normalisation", "no warm-up", "no clipping")
    },
    f"A rate of {HIGHEST_RATE}": {"variant": "control", "rate": HIGHEST_RATE},
}
faults = Table(
    ["Run", "Finished", "Least loss", "Greatest loss", "Usual norm", "Largest norm"],
    [
        [
            name,
            *_results(FAULTS, **where),
            measured(FAULTS, _readings.usual_norm, digits=2, **where),
            measured(FAULTS, _readings.largest_norm, digits=2, **where),
        ]
        for name, where in _FAULTS.items()
    ],
)


def _in_the_order_told(record: Record) -> bool:
    names = ["No residuals", f"A rate of {HIGHEST_RATE}", "No normalisation"]
    names += ["No warm-up", "No clipping", "Control"]
    losses = (_readings.ranked_losses(record, **_FAULTS[name]) for name in names)
    return all(min(worse) > max(better) for worse, better in pairwise(losses))


def _leaps_early(record: Record) -> bool:
    """Whether, with no normalisation, every seed's largest norm is in the warm-up."""
    return all(
        run["curve_steps"][run["norms"].index(max(run["norms"]))] <= run["steps"] / 10
        for run in record.select(**_FAULTS["No normalisation"])
    )


def _rate_matters_most(record: Record) -> bool:
    def means(variant: str) -> list[float]:
        return [
            _readings.over_seeds(record, "mean", variant=variant, rate=rate)
            for rate in _readings.rates_tried(record)
        ]

    control = means("control")
    return max(control) - min(control) > max(
        without - with_it
        for variant in ("no warm-up", "no clipping")
        for without, with_it in zip(means(variant), control, strict=True)
    )


def _norms(read: Callable[..., float], *names: str) -> list[Value]:
    return [measured(FAULTS, read, digits=2, **_FAULTS[name]) for name in names]


fault_runs = measured(FAULTS, lambda r: len(r.rows) + len(_readings.failures(r)))
none_diverged = measured(
    FAULTS, lambda r: not (any(r.column("diverged")) or _readings.failures(r))
)
the_faults_rank_so = measured(FAULTS, _in_the_order_told)
no_residuals_counts_bytes = _over_seeds(FAULTS, "mean", **_FAULTS["No residuals"]).near(
    frequency_loss, 0.01
)
wildest_norm, *_tamer_norms = _norms(
    _readings.largest_norm,
    "No normalisation",
    *(name for name in _FAULTS if name != "No normalisation"),
)
control_norm, high_rate_norm = _norms(
    _readings.usual_norm, "Control", f"A rate of {HIGHEST_RATE}"
)
the_norm_shows_it = measured(FAULTS, _leaps_early) & (
    wildest_norm > 4 * derived(max, *_tamer_norms)
)
the_rate_matters_most = measured(FAULTS, _rate_matters_most)
the_norm_is_lower = high_rate_norm < control_norm / 2


def _hurts_at(variant: str, *rates: str) -> Value:
    return measured(FAULTS, lambda r: _readings.rates_hurt(r, variant) == list(rates))


warm_up_pays_above = _hurts_at("no warm-up", "0.003", "0.01", "0.03", "0.1")
clipping_pays_below = _hurts_at("no clipping", "0.001", "0.003")
clipped_at_lowest = measured(
    FAULTS,
    lambda r: fmean(r.column("long_gradients", variant="control", rate="0.001")),
)
clipped_share = (clipped_at_lowest / fault_steps).shown_as("%")
