"""The chapter's diagrams and plots."""

from operator import itemgetter
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, NullLocator

from figures_src.training import _diagrams, _ladder_values, _readings
from figures_src.training._count_values import matmul_share
from figures_src.training._readings import (
    FAULTS,
    FORMATS,
    HIGHEST_RATE,
    LADDER,
    SCALING,
    USUAL_RATE,
    largest_run,
    sized_runs,
    tokens_of,
)
from machine_room import style
from machine_room.edition import Edition
from machine_room.records import Row
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, PURPLE, RED, TINT
from machine_room.units import format_quantity
from snippets.training.mfu import expected_mfu

_LOSS = "Held-out loss (nats)"


def run(edition: Edition) -> Figure:
    """Files are split into a held-out part and a training part, which becomes tokens
    and then windows. Each batch goes through a forward pass, a backward pass, clipping
    and an update, which changes the weights for the next batch."""
    return _diagrams.run()


def ranges(edition: Edition) -> Figure:
    """On a scale of powers of two, fp16 reaches from −24 to 16, and bf16 runs off both
    ends. A gradient at −28 is outside fp16's range, and scaling moves it to −12."""
    return _diagrams.ranges()


def ladder(edition: Edition) -> Figure:
    """A bar for the MFU of each rung, from plain fp32 to a compiled step with a fused
    loss, which is over ten times as long. An outline continues each bar to the MFU of
    its kernels alone, and a dashed line beyond them all marks the prediction."""
    record, peak = edition.record(LADDER), edition.number(_ladder_values.peak)
    rungs = record.distinct("rung", study="step")
    shares = {
        r: 100 * _readings.model_flops_per_second(record, r) / peak for r in rungs
    }
    traced = record.distinct("rung", study="kernels")
    unhindered = [shares[r] / _readings.busy_share(record, r) for r in traced]
    figure, axes = style.plot(3.5)
    look = {"color": TINT[ORANGE], "edgecolor": ORANGE, "zorder": 3}
    axes.barh(rungs, list(shares.values()), label="Measured", **look)
    look = {"color": PAPER, "edgecolor": MUTED, "linestyle": ":", "zorder": 2}
    axes.barh(traced, unhindered, label="If the card never waited", **look)
    scores = axes.secondary_yaxis("right")
    scores.set_ticks(range(len(rungs)), [f"{share:.1f}%" for share in shares.values()])
    scores.tick_params(length=0)
    scores.spines["right"].set_visible(False)
    last = record.one(study="step", rung=rungs[-1])
    sizes = _readings.shape_of(last), last["length"], last["sequences"] * last["length"]
    card = edition.hardware(record)
    expected = 100 * expected_mfu(*sizes, card, edition.number(matmul_share))
    axes.axvline(expected, **style.PREDICTION)
    style.label(axes, "predicted,\nwell fused", expected, 0.5, MUTED, "left")
    longest = max(expected, *shares.values(), *unhindered)
    axes.set(xlabel="MFU (% of the bf16 peak)", xlim=(0, 1.03 * longest))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def kernels(edition: Edition) -> Figure:
    """For each rung from bf16 on, a bar divides a token's time among matmuls, fused
    attention, the update and all other kernels. A mark shows the whole step's time."""
    record = edition.record(LADDER)
    rungs = [r for r in record.distinct("rung", study="kernels") if "32" not in r]
    steps = [record.one(study="step", rung=rung) for rung in rungs]
    scale = np.array([1e6 / (row["sequences"] * row["length"]) for row in steps])
    figure, axes = style.plot(3.4)
    left = np.zeros(len(rungs))
    looks = ((BLUE, ""), (GREEN, "///"), (PURPLE, "xxx"), (ORANGE, ".."))
    for kind, (colour, hatch) in zip(_readings.KINDS, looks, strict=True):
        times = scale * [_readings.seconds_by_kind(record, r)[kind] for r in rungs]
        look = {"color": TINT[colour], "edgecolor": colour, "hatch": hatch}
        axes.barh(rungs, times, left=left, label=kind, **look)
        left += times
    whole = scale * [row["seconds"] for row in steps]
    axes.plot(whole, rungs, "D", color=INK, label="Whole step")
    axes.set(xlabel="Time for a token (µs)", xlim=(0, 1.05 * max(*whole, *left)))
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def underflow(edition: Edition) -> Figure:
    """The error of a batch's gradient against the tokens in the whole step, on
    logarithmic axes, for bf16 and for fp16 with and without loss scaling. Unscaled fp16
    starts far above the others and climbs, bf16 is level, and scaled fp16 is the lowest
    until the very largest step."""
    record = edition.record(FORMATS)
    figure, axes = style.plot(3.0)
    for name in ("fp16", "bf16", "fp16, scaled"):
        where = {"study": "gradient", "variant": name}
        errors = 100 * np.array(record.column("error", **where))
        axes.plot(record.column("step_tokens", **where), errors, label=name)
    vocab = record.column("vocab")[0]
    axes.axvline(2**25 / vocab, **style.PREDICTION, label="n = 2²⁵ / V")
    axes.set(xscale="log", yscale="log", xlabel="Tokens in a step, n")
    axes.set_ylabel("Distance from fp32's gradient (%)")
    _short_ticks(axes)
    axes.yaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside upper center", ncols=4, columnspacing=1.2)
    return figure


def histories(edition: Edition) -> Figure:
    """The training loss above and the gradient norm below, through three runs each of
    the control, a model with no residuals, one with no normalisation, and one with the
    highest learning rate. A line marks the loss of counting the bytes."""
    record = edition.record(FAULTS)
    figure, (above, below) = style.plot(4.8, nrows=2, sharex=True)
    for name, variant, rate, colour, line in (
        ("Control", "control", USUAL_RATE, BLUE, "-"),
        ("No residuals", "no residuals", USUAL_RATE, ORANGE, "--"),
        ("No normalisation", "no normalisation", USUAL_RATE, GREEN, "-."),
        (f"A rate of {HIGHEST_RATE}", "control", HIGHEST_RATE, RED, ":"),
    ):
        where = {"variant": variant, "rate": rate}
        if _readings.unfinished(record, **where):
            name += f"\n({_readings.survivors(record, **where)} finished)"
        look: dict[str, object] = {"color": colour, "linestyle": line, "marker": ""}
        above.plot([], [], label=name, lw=1.5, **look)
        runs = sorted(_readings.seed_runs(record, **where), key=itemgetter("seed"))
        for number, each in enumerate(runs):
            weight = {"lw": 0.7, "alpha": 0.5} if number else {"lw": 1.5, "zorder": 3}
            steps, norms = each["curve_steps"], np.ma.masked_equal(each["norms"], 0)
            above.plot(steps, each["losses"], **look | weight)
            below.plot(steps, norms, **look | weight)
    first = record.rows[0]
    above.axhline(first["frequency_loss"], **style.CEILING, label="Counting the bytes")
    # A wild run must not flatten the rest.
    above.set(ylabel="Training loss (nats)", ylim=(1, np.log(first["vocab"]) + 1))
    below.set(xlabel="Step", ylabel="Gradient norm", yscale="log")
    below.yaxis.set_major_formatter("{x:g}")
    below.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def rates(edition: Edition) -> Figure:
    """The held-out loss against the peak learning rate, for the control, for no warm-up
    and for no clipping. Each seed is a small mark, and lines join the means. Where a
    run did not finish, there is a cross at the top in place of a mean."""
    record = edition.record(FAULTS)
    figure, axes = style.plot(3.2)
    tried, any_lost = _readings.rates_tried(record), False
    for variant, colour, marker, shift in (
        ("control", BLUE, "s", 1),
        ("no warm-up", ORANGE, "o", 0.93),
        ("no clipping", GREEN, "^", 1.07),
    ):
        places, means = [shift * float(rate) for rate in tried], []
        for place, rate in zip(places, tried, strict=True):
            losses = _readings.final_losses(record, variant=variant, rate=rate)
            lost = _readings.unfinished(record, variant=variant, rate=rate)
            means.append(np.nan if lost else fmean(losses))  # Survivors would flatter.
            axes.plot([place] * len(losses), losses, "_", color=colour, ms=7)
            if lost:
                at_top, any_lost = axes.get_xaxis_transform(), True
                axes.plot(place, 0.97, "x", color=colour, transform=at_top)
        name = variant.capitalize()
        axes.plot(places, means, color=colour, marker=marker, label=name)
    if any_lost:
        axes.plot([], [], "x", color=INK, label="A run did not finish")
        axes.margins(y=0.15)  # The crosses must not pass for losses.
    axes.set(xscale="log", xlabel="Peak learning rate", ylabel=_LOSS)
    axes.set_xticks(list(map(float, tried)), tried)
    axes.xaxis.set_minor_locator(NullLocator())
    if any_lost:
        axes.set_xlim(float(tried[0]) / 1.35, float(tried[-1]) * 1.35)
    figure.legend(loc="outside upper center", ncols=2 if any_lost else 3)
    return figure


def law(edition: Edition) -> Figure:
    """The held-out loss of six sizes of model, for three lengths of run. Dashed curves
    are the law that was fitted to the five smaller sizes. The largest is hollow, and
    lies above the curves."""
    record = edition.record(SCALING)
    figure, axes = style.plot(3.4)
    looks = ((GREEN, "^"), (BLUE, "s"), (ORANGE, "o"))
    lengths = sorted(record.distinct("steps", variant="fresh"))
    for steps, (colour, marker) in zip(lengths, looks, strict=True):
        runs = sized_runs(record, "fresh", steps=steps)
        name = f"{format_quantity(tokens_of(runs[0]), 'count', 2)} tokens"
        _draw_law(axes, edition, runs, colour)
        _draw_runs(axes, runs, name, colour, marker)
        for each in runs:
            if each["hidden"] == _readings.largest_width(record):
                point = each["parameters"], each["held_out_loss"]
                axes.plot(*point, marker, color=colour, mfc=PAPER, ms=6.5)
    test = sized_runs(record, "fresh", steps=lengths[0])[-1]
    style.label(
        axes,
        "held\nback",
        test["parameters"],
        1.01 * test["held_out_loss"],
        MUTED,
        "above",
    )
    axes.set_ylabel(_LOSS)
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def repeats(edition: Edition) -> Figure:
    """On the left, the largest model's training and held-out losses through a run on
    fresh text and one on repeated text. On the right, the final held-out loss of each
    size on both texts, with the fitted law."""
    record = edition.record(SCALING)
    figure, (during, after) = style.plot(3.4, ncols=2, sharey=True)
    steps = largest_run(record, "repeated")["steps"]
    for variant, colour, marker in (("fresh", BLUE, "s"), ("repeated", ORANGE, "o")):
        runs = sized_runs(record, variant, steps=steps)
        last, name = runs[-1], variant.capitalize()
        look = {"color": colour, "marker": marker, "ms": 3}
        during.plot(last["exam_steps"], last["exam_losses"], **look)
        look |= {"marker": "", "linestyle": ":", "label": f"{name}, training"}
        during.plot(last["curve_steps"], last["losses"], **look)
        _draw_runs(after, runs, f"{name}, held out", colour, marker)
        if variant == "repeated":  # The fresh runs have the law to join them.
            after.lines[-1].set_linestyle("-")
    _draw_law(after, edition, runs, MUTED)
    after.lines[-1].set_label("The law")
    during.set(title="The largest model", xlabel="Step", ylabel="Loss (nats)")
    during.set_ylim(0, max(3.5, 1.05 * max(last["exam_losses"])))
    after.set_title("Every size, at the end")
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def _draw_runs(
    axes: Axes, runs: list[Row], name: str, colour: str, marker: str
) -> None:
    sizes = [each["parameters"] for each in runs]
    losses = [each["held_out_loss"] for each in runs]
    axes.plot(sizes, losses, marker, color=colour, label=name)
    axes.set(xscale="log", xlabel="Parameters")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    _short_ticks(axes)


def _draw_law(axes: Axes, edition: Edition, runs: list[Row], colour: str) -> None:
    fitted = _readings.fitted_law(edition.record(SCALING))
    sizes = np.geomspace(runs[0]["parameters"], runs[-1]["parameters"], 40)
    losses = [fitted.loss(size, tokens_of(runs[0])) for size in sizes]
    (curve,) = axes.plot(sizes, losses, **style.PREDICTION)
    curve.set_color(colour)


def _short_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_formatter(
        lambda n, _: f"{n / 1e6:g}M" if n >= 1e6 else f"{n / 1e3:g}k"
    )
    axes.xaxis.set_minor_formatter(NullFormatter())
