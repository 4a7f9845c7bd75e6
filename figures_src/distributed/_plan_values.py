"""The planner's layouts for one job, and its errors on published runs."""

import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from figures_src.distributed._measured_values import ONE_CARD, whole_time
from figures_src.distributed._model_values import LENGTH
from figures_src.measuring._load_values import sustained_share as _sustained_share
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.values import EDITION, Value, cited, derived
from snippets import facts
from snippets.planner import Cluster, Job, Layout, estimate, load_model, rank, rates
from snippets.planner.plan import Plan
from snippets.planner.published import Comparison, comparisons

JOB = Job(load_model("llama3_1_70b"), 15e12, LENGTH, batch=512)
DEVICES = 512
LAYOUTS = {
    "ZeRO-3": Layout(zero=3),
    "ZeRO-3, recomputing": Layout(zero=3, recompute=True),
    "Tensor 4, ZeRO-3": Layout(tp=4, zero=3),
    "Tensor 8, ZeRO-3": Layout(tp=8, zero=3),
    "Tensor 8, ZeRO-1": Layout(tp=8, zero=1),
    "Tensor 4, 8 stages, ZeRO-1": Layout(tp=4, pp=8, zero=1),
    "The same, interleaved": Layout(tp=4, pp=8, zero=1, chunks=5),
}


def planned(name: str) -> Plan:
    return estimate(JOB, Cluster.of("h100_sxm", DEVICES), LAYOUTS[name])


@cache
def ranked(devices: int, batch: int = 512) -> list[Plan]:
    return rank(replace(JOB, batch=batch), Cluster.of("h100_sxm", devices))


@cache
def published_runs() -> list[Comparison]:
    return comparisons()


def of_best(read: Callable[[Plan], object], unit: str, devices: int = DEVICES) -> Value:
    best = derived(ranked, devices)
    return derived(lambda plans: read(plans[0]), best, unit=unit)


def _of_runs(read: Callable[[list[Comparison]], float]) -> Value:
    return derived(read, derived(published_runs), unit="%")


def _own_card_seconds(edition: Edition) -> float:
    """Both passes of the batch that one card was timed on."""
    record = edition.record(ONE_CARD)
    if (card := edition.hardware(record)) is None:
        raise NotMeasured(f"data/ has no data sheet for {record.device}.")
    row = record.select(part="train")[0]
    batch, length = row["sequences"], row["length"]
    dtype = "bf16" if "bf16_flops" in card else "fp16"
    job = Job(load_model(row["model"]), batch * length, length, batch, dtype)
    return estimate(job, Cluster.of(card, 1), Layout(microbatches=1)).step.compute


kernel_share = derived(rates.sustained_matmul_share, unit="%")
h100_kernel_share = _sustained_share.on("h100")
ring_share = derived(rates.ring_share, unit="%")
layouts_tried = derived(len, derived(ranked, DEVICES))
layouts_that_fit = derived(lambda: sum(plan.fits for plan in ranked(DEVICES)))
best_days = of_best(lambda plan: 86_400 * plan.days, "days").shown_as("days", 2)
best_mfu = of_best(lambda plan: plan.mfu, "%")
four_ways_wins = of_best(lambda plan: plan.layout == LAYOUTS["Tensor 4, ZeRO-3"], "")
best_data_seconds = of_best(lambda plan: plan.traffic["data"].seconds, "s")
best_compute_seconds = of_best(lambda plan: plan.step.compute, "s")
best_is_on_the_ridge = (best_data_seconds > 0.8 * best_compute_seconds) & (
    best_data_seconds < best_compute_seconds
)


def _without_a_pipeline(plan: Plan) -> Plan:
    return estimate(plan.job, plan.cluster, Layout(tp=8, zero=3, recompute=True))


def _data_share(run: Comparison) -> float:
    return run.plan.step.data / run.plan.step.seconds


llama_piped_mfu = _of_runs(lambda runs: runs[-1].plan.mfu)
llama_unpiped_mfu = _of_runs(lambda runs: _without_a_pipeline(runs[-1].plan).mfu)
llama_needs_its_pipeline = llama_piped_mfu > 1.5 * llama_unpiped_mfu

median_error = _of_runs(lambda runs: statistics.median(abs(r.error) for r in runs))
most_hopeful = _of_runs(lambda runs: -min(run.error for run in runs))
most_gloomy = _of_runs(lambda runs: max(run.error for run in runs))
gloomy_data_share = _of_runs(lambda runs: _data_share(max(runs, key=lambda r: r.error)))
large_error = _of_runs(lambda runs: max(abs(run.error) for run in runs[4:9]))
large_runs_are_close = large_error <= median_error
llama_error = _of_runs(lambda runs: -runs[-1].error)
llama_is_too_hopeful = llama_error > 0
hidden_least = _of_runs(lambda runs: min(-run.error_if_hidden for run in runs))
hidden_most = _of_runs(lambda runs: max(-run.error_if_hidden for run in runs))
hiding_is_too_hopeful = hidden_least > 0.1
own_card_planned = derived(_own_card_seconds, EDITION, unit="s", digits=2)
own_card_is_slower_too = whole_time > 1.1 * own_card_planned
llama_memory = derived(lambda: published_runs()[-1].plan.memory.total, unit="GB")
llama_seems_not_to_fit = derived(lambda: not published_runs()[-1].plan.fits)
_reported = cited(facts.published("megatron_h100.weak_scaling"), "mfu")
least_reported = derived(min, _reported, unit="%")
most_reported = derived(max, _reported, unit="%")
