"""The chapter's diagrams and plots."""

from contextlib import suppress
from statistics import NormalDist
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from figures_src.quantisation import _format_values as formats
from figures_src.quantisation import _speed_values as speed_values
from figures_src.quantisation._method_values import CORRELATION, PAIR, pair_error
from figures_src.quantisation._readings import damage_in
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.records import Record, Row
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, PURPLE, TINT
from snippets.quantisation.layouts import E2M1, FLOAT_FORMATS


def layouts(edition: Edition) -> Figure:
    """Seven formats drawn bit by bit. fp32, TF32 and bf16 have eight bits of exponent
    and 23, 10 and 7 of mantissa. fp16 has 5 and 10, the two fp8s have 5 and 2 or 4 and
    3, and fp4 has 2 and 1."""
    cell, point, pitch = 2.5, 40, 5.2
    diagram = Diagram(height=pitch * len(FLOAT_FORMATS) + 7)
    diagram.text(point - 1, 2.5, "sign, exponent", BLUE, ha="right")
    diagram.text(point + 1, 2.5, "mantissa", ORANGE, ha="left")
    for row, form in enumerate(FLOAT_FORMATS):
        y = 6 + pitch * row
        diagram.text(1, y + 2, form.name, ha="left")
        for bit in range(-form.exponent_bits - 1, form.mantissa_bits):
            sign = bit < -form.exponent_bits
            colour = INK if sign else BLUE if bit < 0 else ORANGE
            x = point + cell * bit + (0.6 if bit >= 0 else -0.3)
            diagram.box(x, y, cell - 0.3, 4, "±" if sign else "", colour, linewidth=0.7)
    return diagram.figure


def outliers(edition: Edition) -> Figure:
    """A histogram of the weights' magnitudes on a logarithmic scale. It follows a bell
    curve at first, and then has a long, thin tail that the bell curve lacks."""
    row = edition.record("rounding_quality").one(method="histogram")
    counts = np.array(row["counts"])
    edges = row["bin_width"] * np.arange(len(counts) + 1)
    figure, axes = style.plot(2.6)
    axes.stairs(np.maximum(counts, 0.1), edges, fill=True, color=TINT[ORANGE])
    axes.stairs(np.maximum(counts, 0.1), edges, color=ORANGE)
    bell = 2 * counts.sum() * np.diff([NormalDist().cdf(edge) for edge in edges[:16]])
    axes.plot(edges[:15] + row["bin_width"] / 2, bell, **style.PREDICTION)
    axes.annotate(
        "a bell curve",
        (4.3, bell[8]),
        (0.25 * edges[-1], 0.01 * counts.max()),
        color=MUTED,
        fontsize=9,
        arrowprops={"arrowstyle": "-", "color": MUTED, "lw": 0.7},
    )
    axes.set(yscale="log", ylim=(0.5, None), xlim=(0, 1.02 * edges[-1]))
    axes.set(xlabel="Magnitude, over its matrix's root mean square", ylabel="Weights")
    style.ticks_in(axes.yaxis, "count")
    return figure


def _damage_points(record: Record, rows: list[Row]) -> Any:
    """Each row's weight error, damage and standard error, as three arrays."""
    keys = ("method", "bits", "group")
    picks = ({key: row[key] for key in keys} for row in rows)
    found = [damage_in(record, **where) for where in picks]
    return np.array([row["weight_error"] for row in rows]), *np.array(found).T


def damage(edition: Edition) -> Figure:
    """Damage against the error of the weights, both on logarithmic scales. The points
    for every width and granularity lie along one line of slope two."""
    record = edition.record("rounding_quality")
    figure, axes = style.plot(3.7)
    ends = np.array([0.005, 1])
    rule = edition.number(formats.sensitivity) * ends**2
    axes.plot(ends, rule, label="the rule", **style.PREDICTION)
    looks = [(GREEN, "^"), (BLUE, "s"), (ORANGE, "o")]
    for group, (colour, marker) in zip(formats.GROUP_NAMES, looks, strict=False):
        rows = record.select(method="nearest", group=group)
        x, y, error = _damage_points(record, rows)
        name = f"a scale for each {formats.GROUP_NAMES[group].lower()}"
        axes.errorbar(x, y, error, fmt=marker, color=colour, label=name, lw=1)
        for row, at in zip(rows, zip(x, y, strict=True), strict=True):
            text = f"{row['bits']} bits"
            if group == 64 and row["bits"] == 8:
                style.label(axes, text, *at, colour, "left")
            elif group == 64:
                style.label(axes, text, *at, colour, xytext=(3, -7), va="top")
    axes.set(xscale="log", yscale="log", xlim=(0.0025, 1.2), ylim=(5e-4, 50))
    axes.set(xlabel="Error of the weights, ε", ylabel="Damage: the rise in the loss")
    style.ticks_in(axes.xaxis, "%")
    style.ticks_in(axes.yaxis, "")
    axes.legend(loc="upper left")
    return figure


def _nf4_levels() -> Any:
    """As in `snippets.quantisation.blocks`, which needs PyTorch."""
    edge, quantile = 1 - (1 / 30 + 1 / 32) / 2, NormalDist().inv_cdf
    shares = [*np.linspace(1 - edge, 0.5, 8)[:-1], *np.linspace(0.5, edge, 9)]
    return np.array([quantile(share) for share in shares]) / quantile(edge)


def levels(edition: Edition) -> Figure:
    """The levels of three 4-bit formats under a bell curve. Those of int4 are even,
    those of fp4 double their spacing twice, and those of NF4 crowd towards zero."""
    rows = {
        "int4": np.arange(-7, 8) / 7,
        "fp4": np.array([E2M1.value(code) for code in range(16)]) / E2M1.largest,
        "NF4": _nf4_levels(),
    }
    figure, axes = style.plot(2.3)
    x = np.linspace(-1, 1, 200)
    height = 0.6 + 1.5 * np.exp(-((2.6 * x) ** 2) / 2)  # the largest of 64 is near 2.6
    axes.fill_between(x, 0.6, height, fc=TINT[INK], ec=MUTED, lw=0.8)
    axes.text(0, 1.1, "weights", ha="center", va="center", fontsize=9)
    for y, (points, colour) in enumerate(
        zip(rows.values(), (BLUE, GREEN, ORANGE), strict=True)
    ):
        axes.plot(points, [-y] * len(points), "-|", color=colour, lw=0.6, ms=11, mew=2)
    axes.set_yticks([0, -1, -2], list(rows))
    axes.set(xlabel="Weight, over the largest in its block", ylim=(-2.6, 2.2))
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    axes.grid(False)
    axes.spines["left"].set_visible(False)
    axes.tick_params(left=False)
    return figure


def two_weights(edition: Edition) -> Figure:
    """A plane of two weights, with a grid point at each corner of a square. Ellipses of
    equal output error stretch along a diagonal, so that the nearest corner lies on a
    much larger ellipse than the corner that GPTQ reaches."""
    figure, axes = style.plot(3.2)
    first, second = np.meshgrid(
        np.linspace(-1.2, 2.2, 300), np.linspace(-0.3, 1.3, 200)
    )
    heights = [pair_error(0, 1), pair_error(0, 0)]
    axes.contour(
        first,
        second,
        pair_error(first, second),
        heights,
        colors=[ORANGE, BLUE],
        linewidths=1,
        linestyles=["-", "--"],
    )
    axes.plot([0, 0, 1, 1], [0, 1, 0, 1], "s", color=INK, ms=6)
    axes.plot(PAIR, PAIR, "o", color=INK, mfc=PAPER, ms=6, zorder=5)
    moved = (0, PAIR + CORRELATION * PAIR)
    for start, end, colour in [
        ((PAIR, PAIR), (0, 0), BLUE),
        ((PAIR, PAIR), moved, ORANGE),
        (moved, (0, 1), ORANGE),
    ]:
        look = {"arrowstyle": "-|>", "color": colour, "lw": 1.5, "shrinkA": 0}
        axes.annotate("", end, start, arrowprops=look)
    behind: dict[str, Any] = {"bbox": {"fc": PAPER, "ec": "none", "pad": 1}}
    style.label(axes, "true weights", PAIR, PAIR, xytext=(8, 3), **behind)
    style.label(axes, "nearest", 0, 0, BLUE, "left", xytext=(-8, -6), **behind)
    style.label(axes, "GPTQ", 0, 1, ORANGE, xytext=(8, 6), **behind)
    axes.set(xlabel="First weight", ylabel="Second weight", aspect="equal")
    axes.set(xticks=[-1, 0, 1, 2], yticks=[0, 1])
    return figure


def samples(edition: Edition) -> Figure:
    """Damage against the number of calibration samples. AWQ is level from one sample,
    and GPTQ falls to meet it by sixteen. On random tokens AWQ is little worse, but GPTQ
    does more damage than plain rounding."""
    record = edition.record("calibration_size")
    figure, (left, right) = style.plot(2.9, ncols=2, sharey=True, width_ratios=[4, 1])
    plain = damage_in(record, method="nearest")[0]
    counts = record.distinct("samples", text="real")
    for name, colour, marker in [("GPTQ", ORANGE, "o"), ("AWQ", BLUE, "s")]:
        real = [damage_in(record, method=name, text="real", samples=n) for n in counts]
        y, error = np.array(real).T
        left.errorbar(counts, y, error, color=colour, marker=marker, elinewidth=1)
        style.label(left, name, counts[0], y[0], colour, "left")
        random = damage_in(record, method=name, text="random")
        right.errorbar(0, *random, fmt=marker, color=colour, elinewidth=1)
        style.label(right, name, 0, random[0], colour)
    for axes in (left, right):
        axes.axhline(plain, **style.CEILING)
    style.label(
        left, "rounding to nearest", counts[len(counts) // 2], plain, INK, "above"
    )
    left.set(xscale="log", xlim=(0.35, 1.4 * counts[-1]), ylim=(0, None))
    _ticks_at(left, counts)
    left.set(title="Real text", xlabel="Calibration samples", ylabel="Damage")
    right.set(title="Random", xlim=(-0.4, 1.2))
    right.set_xticks([0], map(str, record.distinct("samples", text="random")))
    return figure


def _ticks_at(axes: Axes, counts: list[int]) -> None:
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.xaxis.set_minor_locator(NullLocator())


def smoothing(edition: Edition) -> Figure:
    """The largest input and the largest weight in each channel of one layer. Before
    smoothing a few input channels tower over the rest. Afterwards the inputs and the
    weights have the same, lower peaks."""
    row = edition.record("activation_quality").one(method="channels")
    inputs, weights, factors = (
        np.array(row[name]) for name in ("largest_inputs", "largest_weights", "factors")
    )
    figure, grid = style.plot(3.1, nrows=2, ncols=2, sharex=True, sharey=True)
    panels = [
        ("Inputs", inputs, ORANGE),
        ("Weights", weights, BLUE),
        ("Inputs ÷ factor", inputs / factors, ORANGE),
        ("Weights × factor", weights * factors, BLUE),
    ]
    for axes, (title, sizes, colour) in zip(grid.flat, panels, strict=True):
        axes.vlines(range(len(sizes)), 0, sizes, color=colour, lw=0.6)
        axes.set(title=title, ylim=(0, 1.05 * inputs.max()))
    for axes in grid[1]:
        axes.set_xlabel("Input channel")
    figure.supylabel("Largest magnitude", fontsize=9.5)
    return figure


def routes(edition: Edition) -> Figure:
    """Three routes from memory to the tensor cores. In bf16, 16 bits cross for each
    weight. Expanding the codes first makes three crossings, of 4, 16 and 16 bits. A
    fused kernel makes one crossing, of 4."""
    diagram = Diagram(height=39)
    diagram.box(1, 5, 98, 7, colour=BLUE, fill=False, linestyle="--")
    diagram.box(1, 28, 98, 9, colour=ORANGE, fill=False, linestyle="--")
    for x, title in [(20, "bf16"), (51, "Expand, then multiply"), (85, "Fused")]:
        diagram.text(x, 2, title, weight="bold")
    diagram.text(2, 8.5, "chip", BLUE, ha="left")
    diagram.text(2, 32.5, "VRAM", ORANGE, ha="left")
    for x, width, text in [
        (13, 14, "multiply"),
        (32, 22, "expand"),
        (56, 14, "multiply"),
        (74, 23, "expand, multiply"),
    ]:
        diagram.box(x, 6, width, 5, text, BLUE)
    for x, width, text in [
        (13, 14, "weights"),
        (32, 10, "codes"),
        (46, 24, "weights"),
        (80, 10, "codes"),
    ]:
        diagram.box(x, 30, width, 5, text, ORANGE)
    for x, bits, up in [(20, 16, 1), (37, 4, 1), (50, 16, 0), (63, 16, 1), (85, 4, 1)]:
        ends = [(x, 11), (x, 30)][:: -1 if up else 1]
        widths = f"tail_width={bits / 16},head_width={0.6 + bits / 14}"
        shape = f"simple,{widths},head_length=0.8"
        diagram.arrow(ends[0], ends[1], MUTED, arrowstyle=shape, linewidth=0)
        diagram.text(x + 1 + bits / 14, 20, str(bits), ha="left")
    return diagram.figure


def speed(edition: Edition) -> Figure:
    """Speed relative to bf16 against the number of tokens, on logarithmic scales. The
    fused kernel starts near the roofline's ceiling and falls through one, and its
    portable form falls a little sooner. PyTorch's starts lower and falls sooner still.
    Expanding first is always below one."""
    record = edition.record("int4_speed")
    tokens = record.distinct("tokens", contender="fused")
    figure, axes = style.plot(3.7)
    axes.axhline(1, **style.CEILING)
    style.label(axes, "bf16", tokens[-1], 1, INK, "above")
    with suppress(NotMeasured):  # a card with no data sheet gets no prediction
        row = record.one(contender="fused", tokens=1)
        bits, roofs = map(edition.number, (formats.stored_bits, speed_values.ROOFS))
        sizes = (row["columns"], row["rows"], bits, roofs)
        every = range(1, tokens[-1] + 1)
        for rule in (speed_values.ideal_gain, speed_values.unfused_gain):
            axes.plot(every, [rule(m, *sizes) for m in every], **style.PREDICTION)
        ideal = speed_values.ideal_gain(32, *sizes)
        style.label(axes, "the roofline", 32, ideal, MUTED, "above")
    portable = [ratio.median for ratio in record.speed_ups("portable", "16-bit")]
    axes.plot(tokens, portable, color=ORANGE, linestyle=":")
    at = len(tokens) // 2
    point = (tokens[at], portable[at], ORANGE)
    style.label(axes, "portable", *point, "left", xytext=(-4, -6))
    lines = [
        ("fused", "ours, fused", ORANGE, "o"),
        ("pytorch", "PyTorch's int4", BLUE, "s"),
        ("dequantise", "expand first", PURPLE, "D"),
    ]
    for name, words, colour, marker in lines:
        gains = [ratio.median for ratio in record.speed_ups(name, "16-bit")]
        axes.plot(tokens, gains, color=colour, marker=marker)
        if name == "pytorch":
            at = 2 * len(tokens) // 3
            point = (tokens[at], gains[at], colour)
            style.label(axes, words, *point, "left", xytext=(-6, -7))
        elif name == "fused":
            at_start = (tokens[0], gains[0], colour)
            style.label(axes, words, *at_start, "above", ha="left", xytext=(-4, 7))
        else:
            at_start = (tokens[0], gains[0], colour)
            style.label(axes, words, *at_start, "below", ha="left", xytext=(-4, -6))
    axes.set(xscale="log", yscale="log", ylim=(0.03, 6))
    axes.set(xlabel="Tokens in the batch", ylabel="Speed, relative to bf16")
    _ticks_at(axes, tokens)
    axes.set_yticks([0.05, 0.1, 0.25, 0.5, 1, 2, 4])
    axes.yaxis.set_minor_locator(NullLocator())
    style.ticks_in(axes.yaxis, "×")
    return figure
