"""What the training chapter's experiments refuse and record, and how it is read."""

import io
import math
import operator
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from rich.console import Console

from figures_src.training import (
    _readings,
    _workers,
    figures,
    scaling_runs,
    silent_faults,
)
from figures_src.training._runs import (
    Run,
    frequency_loss,
    outcome,
    small_shape,
    spread_sample,
)
from figures_src.training._shapes import GPT2
from machine_room._book import Book
from machine_room._measure.plan import Request
from machine_room._measure.run import measure
from machine_room.errors import BookError, NotMeasured
from machine_room.experiment import Bench
from machine_room.records import Record, load_record
from snippets.training.loop import Step
from snippets.training.mfu import gpt2_shape
from snippets.training.recipe import Recipe
from tests.machine_room.sample import REPOSITORY

TEXT = torch.arange(200, dtype=torch.uint8), torch.arange(50, dtype=torch.uint8)
RUN = Run("control", small_shape(1, 16), Recipe(steps=3, batch=2, length=8))


def new_bench(**settings):
    return Bench("cpu", torch.float32, cache_bytes=1, memory_bytes=2**30, **settings)


def record_of(rows, seeds=(), failed=()):
    columns = {name: "" for row in rows for name in row}
    text = {f"failed: run {n}, {name}": "RuntimeError" for n, name in enumerate(failed)}
    machine = {"name": "test"}
    return Record("test", "", "", False, machine, {}, {}, seeds, columns, rows, text)


def test_the_timed_shape_is_the_one_that_is_scored():
    assert gpt2_shape() == GPT2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no text in it"),
        (b" \n\n ", "has no text in it"),
        ("café\n\nthé".encode("latin-1"), "is not UTF-8"),
        ("one\n\ntwo".encode("utf-16"), "is not UTF-8"),
    ],
)
def test_the_command_refuses_a_file_that_is_no_text(content, message, tmp_path):
    (path := tmp_path / "text.txt").write_bytes(content)
    book = Book.find(tmp_path / "results", start=REPOSITORY)
    request = Request(("silent_faults",), machine="mine", text=path)
    with pytest.raises(BookError, match=message):
        measure(book, request, Console(file=io.StringIO()))


@pytest.mark.parametrize(
    ("experiment", "content", "message"),
    [
        (silent_faults, "one\n\ntwo".encode("utf-16-le"), "as UTF-16 does"),
        (silent_faults, b"One paragraph. " * 99, "too short to hold any out"),
        (silent_faults, b"one\n\ntwo", "training part: the text is too short"),
        (scaling_runs, b"a" * 99 + b"\n\n" + b"b" * 99, "too short for a scaling law"),
    ],
)
def test_an_experiment_refuses_a_text_it_cannot_use(
    experiment, content, message, tmp_path
):
    (path := tmp_path / "text.txt").write_bytes(content)
    with pytest.raises(BookError, match=message):
        experiment.run(new_bench(_text_file=str(path)))


def steps_of(losses, norms):
    pairs = zip(torch.tensor(losses), torch.tensor(norms), strict=True)
    return [Step(loss, norm, bool(norm.isfinite())) for loss, norm in pairs]


def test_a_run_that_diverges_says_so_in_a_row_that_a_record_can_hold():
    steps = steps_of([5, 4, math.nan, math.nan], [2, 9, math.nan, math.nan])
    (bench := new_bench()).add_row(**outcome(steps, [4], [math.nan]))
    (row,) = bench.rows
    assert row["diverged"] and row["finite_steps"] == 2 and "held_out_loss" not in row
    assert (row["losses"], row["norms"]) == ([5, 4], [2, 9])


def test_an_overflow_that_was_caught_is_no_divergence():
    row = outcome(steps_of([5.0, 4.0], [math.inf, 0.5]), [2], [3.0])
    assert not row["diverged"] and row["skipped_steps"] == 1
    assert row["held_out_loss"] == 3


def test_a_point_of_a_curve_has_the_mean_loss_and_the_largest_norm():
    counting = [float(n) for n in range(120)]
    row = outcome(steps_of(counting, counting), [120], [1.0])
    assert (row["curve_steps"][1], row["losses"][1], row["norms"][1]) == (4, 2.5, 3)


def test_one_failed_run_loses_no_other():
    unfit = replace(RUN, variant="unfit", shape=replace(RUN.shape, vocab=7))
    _workers.record_runs(bench := new_bench(), [unfit, RUN], TEXT)
    assert [row["variant"] for row in bench.rows] == ["control"]
    assert "vocabulary is 7" in bench.text["failed: run 0, unfit"]
    assert _readings.failures(replace(record_of([]), text=bench.text)) == ["unfit"]
    with pytest.raises(BookError, match=r"Every part failed.*vocabulary is 7"):
        _workers.record_runs(new_bench(), [unfit], TEXT)


def test_a_worker_gives_the_row_that_this_process_does(monkeypatch):
    _workers.record_runs(here := new_bench(), [RUN], TEXT)
    monkeypatch.setattr(_workers, "carry_out", None)  # It must not fall back on this.
    _workers.record_runs(there := new_bench(), [RUN], TEXT, workers=2)
    assert there.rows[0]["losses"] == pytest.approx(here.rows[0]["losses"], abs=1e-4)


def test_runs_take_turns_here_if_no_worker_can_start(monkeypatch):
    monkeypatch.setattr(_workers, "_prepare", operator.add)  # It raises, in the worker.
    with _workers.recorder(bench := new_bench(), TEXT, workers=2) as record:
        record([RUN])
        record([RUN])  # The pool is now known to be broken.
    assert [row["finite_steps"] for row in bench.rows] == [3, 3] and not bench.text


def test_each_width_keeps_the_rate_that_ends_its_trial_best(monkeypatch):
    def pretend(run, *text):
        width, rate = run.shape.hidden, run.recipe.peak_rate
        # The narrowest diverges at its highest rate, and the rest want less when wider.
        loss = -rate if width <= 48 else rate
        row = {"variant": run.variant, "hidden": width, "steps": run.recipe.steps}
        row |= {"diverged": rate > 0.025, "losses": [loss], "held_out_loss": -loss}
        return row | {"rate": f"{rate:.3g}", "seed": run.recipe.seed}

    monkeypatch.setattr(_workers, "carry_out", pretend)
    monkeypatch.setattr(scaling_runs, "read_tokens", lambda *_: [torch.zeros(2**18)])
    scaling_runs.run(bench := new_bench())
    record = record_of(bench.rows)
    for width, rate in ((16, "0.016"), (48, "0.011"), (112, "0.0011")):
        where = {"hidden": width, "variant": ("fresh", "repeated")}
        assert record.distinct("rate", **where) == [rate]
        lengths = record.column("steps", hidden=width, variant="fresh", seed=0)
        assert sorted(lengths) == [128, 256, 512]


def test_a_scarce_text_comes_from_all_through_the_whole():
    sample = spread_sample(torch.arange(100_000), 4096)
    assert len(sample.unique()) == len(sample) == 4096
    assert sample.min() < 10 and sample.max() > 70_000


def test_counting_two_equally_common_bytes_costs_one_bit():
    text = torch.tensor([7, 9], dtype=torch.uint8).repeat(10**5)
    assert frequency_loss(text, text[:9]) == pytest.approx(math.log(2), abs=2e-3)


def test_a_fast_rung_that_learns_something_else_is_not_scored():
    def rung(name, seconds, losses):
        sizes = {"sequences": 1, "length": 8, "seconds": seconds}
        return {"study": "step", "rung": name, "losses": losses, **sizes}

    rows = [rung("fp32", 9, [11, 10]), rung("sound", 3, [11, 10.05])]
    rows.append(rung("stuck", 1, [11, 11]))
    assert _readings.best_rung(record_of(rows)) == "sound"


def test_the_clock_and_the_kernels_can_favour_different_rungs():
    rows = []
    for name, step, kernels in (("a", 8, 8), ("b", 7, 2), ("c", 2, 1)):
        sizes = {"sequences": 1, "length": 8, "seconds": step}
        trace = {"kernels": ["gemm"], "kernel_seconds": [kernels]}
        rows.append({"study": "step", "rung": name, **sizes})
        rows.append({"study": "kernels", "rung": name, **trace})
    assert _readings.by_gain(record_of(rows), _readings.kernel_rate) == ["b", "c"]
    assert _readings.by_gain(record_of(rows), _readings.tokens_per_second) == ["c", "b"]


def test_no_recorded_fp16_run_was_given_bf16s_compiled_kernels():
    """PyTorch 2.11's cache would do so, and the losses then match to the last digit."""
    paths = list(REPOSITORY.glob("results/h?00/format_speeds.json"))
    assert paths
    for record in map(load_record, paths):
        of_bf16 = record.one(contender="bf16, compiled")["losses"]
        assert record.column("losses").count(of_bf16) == 1


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        ("nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT", "Matmuls"),
        ("void cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm", "Matmuls"),
        ("flash_fwd_kernel<Flash_fwd_kernel_traits<cutlass::bf", "Fused attention"),
        ("triton_poi_fused__scaled_dot_product_cudnn_attention_1", "Other kernels"),
        ("multi_tensor_apply_kernel<FusedOptimizerTensorListMetadata", "Update"),
        ("vectorized_elementwise_kernel", "Other kernels"),
    ],
)
def test_kernels_are_sorted_by_name(kernel, kind):
    assert _readings.kind_of(kernel) == kind


def on_the_law(width, steps, variant="fresh", spoilt=0):
    size = 40 * width**2
    loss = 0.7 + 30 / size**0.4 + 90 / (1000 * steps) ** 0.3 + spoilt
    sizes = {"hidden": width, "parameters": size, "batch": 10, "length": 100}
    rest = {"variant": variant, "seed": 0, "diverged": False, "steps": steps}
    return {"held_out_loss": loss, **sizes, **rest}


def test_the_law_is_fitted_without_the_largest_model_or_the_repeated_text():
    rows = [on_the_law(w, steps) for w in (32, 64, 96) for steps in (100, 200, 400)]
    rows += [on_the_law(192, 400, spoilt=1), on_the_law(64, 200, "repeated", spoilt=1)]
    record = record_of(rows)
    foretold = _readings.foretold(record, _readings.largest_run(record))
    assert foretold == pytest.approx(on_the_law(192, 400)["held_out_loss"], rel=1e-3)


def test_leaving_out_the_one_run_that_is_off_the_law_mends_the_forecast():
    rows = [on_the_law(w, n) for w in (32, 48, 64, 96, 192) for n in (100, 200, 400)]
    (odd := rows[11])["held_out_loss"] -= 0.2
    record = record_of(rows)
    assert _readings.worst_forecast(record) > 0.01
    assert _readings.worst_forecast(record, without=odd) < 1e-3


def seed_row(variant, rate, loss):
    row = {"study": "run", "variant": variant, "rate": rate, "diverged": not loss}
    return row | ({"held_out_loss": loss} if loss else {})


def test_seeds_that_diverged_or_failed_are_counted_and_not_averaged():
    rows = [seed_row("control", "0.03", loss) for loss in (2, 4, None)]
    record = record_of(rows, seeds=[0, 1, 2, 3], failed=["control"] * 5)
    assert _readings.over_seeds(record, "mean", variant="control", rate="0.03") == 3
    assert _readings.survivors(record, variant="control", rate="0.03") == "2 of 4"
    assert _readings.survivors(record, variant="control", rate="0.1") == "0 of 4"
    with pytest.raises(NotMeasured, match="No run finished"):
        _readings.over_seeds(record, "mean", variant="control", rate="0.1")
    with pytest.raises(NotMeasured, match="no row"):
        _readings.survivors(record, variant="never tried")


def test_a_safeguard_pays_only_where_no_seed_overlaps_the_controls():
    found = {
        ("control", "0.1"): (1, 2),
        ("bare", "0.1"): (1.9, 9),
        ("control", "0.2"): (1, 2),
        ("bare", "0.2"): (2.1, None),  # It diverged.
        ("control", "0.3"): (1, None),
        ("bare", "0.3"): (3, 4),
    }
    rows = [seed_row(*key, loss) for key, losses in found.items() for loss in losses]
    assert _readings.rates_hurt(record_of(rows, seeds=[0, 1]), "bare") == ["0.2"]


def test_the_figures_show_runs_that_failed_and_left_no_row():
    assert tuple(map(float, _readings.RATES)) == silent_faults._RATES
    whole = load_record(REPOSITORY / "results/h100/silent_faults.json")
    lost = whole.select(rate="0.1")[:-1]  # One run with no clipping survives.
    rows = [row for row in whole.rows if row not in lost]
    record = record_of(rows, whole.seeds, [row["variant"] for row in lost])
    edition = SimpleNamespace(record=lambda _: record)

    labels = figures.histories(edition).axes[0].get_legend_handles_labels()[1]
    assert "A rate of 0.1\n(0 of 3 finished)" in labels
    (axes,) = figures.rates(edition).axes
    means = [line for line in axes.lines if line.get_marker() in "so^"]
    assert [math.isnan(line.get_ydata()[-1]) for line in means] == [True] * 3
    crosses = (line.get_xdata() for line in axes.lines if line.get_marker() == "x")
    assert [x for each in crosses for x in each] == pytest.approx([0.1] * 3, rel=0.1)
