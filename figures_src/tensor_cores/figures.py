"""The chapter's diagrams and plots."""

from contextlib import suppress
from typing import Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures_src.tensor_cores import _diagrams
from figures_src.tensor_cores import _readings as read
from machine_room import style
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, TINT
from machine_room.units import format_quantity
from machine_room.values import data_sheet
from snippets.cost import accumulator
from snippets.cost.roofline import peak_field

_Side = Literal["right", "left", "above", "below"]


def schematic(edition: Edition) -> Figure:
    """Left: two registers feed one multiplier and one adder. Right: three rows of A and
    three columns of B run along wires across a grid of nine cells, each of which has
    four multipliers and adds their products to its own running sum."""
    return _diagrams.schematic()


def fragments(edition: Edition) -> Figure:
    """The three matrices of one instruction, drawn as grids. One lane holds eight
    scattered numbers of A, four of B and four of C. Its results need two whole rows of
    A and two whole columns of B."""
    return _diagrams.fragments(lane=6)


def issue(edition: Edition) -> Figure:
    """FLOPs in a cycle against the warps on one SM. FFMA lies along the bottom. HMMA
    rises until there are four warps and levels off at two thirds of the data sheet's
    rate; with one chain it needs sixteen warps. HGMMA reaches the data sheet's."""
    record = edition.record(read.INSTRUCTION)
    figure, axes = style.plot(3.2)
    side: _Side
    for contender, name, colour, marker, side, at in (
        ("wgmma fp16", "HGMMA", BLUE, "s", "below", 12),
        ("mma", "HMMA, four chains", ORANGE, "o", "above", 8),
        ("mma chain", "HMMA, one chain", PURPLE, "D", "right", 8),
        ("fma", "FFMA", GREEN, "^", "above", 12),
    ):
        with suppress(NotMeasured):  # Only Hopper has HGMMA.
            rows = record.select(part="cycles", contender=contender)
            rates = {row["warps"]: read.per_cycle(row) for row in rows}
            axes.plot([*rates], [*rates.values()], color=colour, marker=marker)
            x = at if at in rates else max(rates)
            lower = {"xytext": (8, -5)} if side == "right" else {}
            style.label(axes, name, x, rates[x], colour, side, **lower)
    if record.machine.get("compute_capability") == "9.0":
        axes.axhline(4096, **style.PREDICTION)
        style.label(axes, "the data sheet", 2.2, 4096, MUTED, "above")
    axes.set(xlabel="Warps on the SM", ylabel="FLOPs in a cycle", xlim=(0, 16.5))
    axes.set(xticks=[1, 2, 4, 8, 12, 16], ylim=(0, 1.08 * axes.get_ylim()[1]))
    style.ticks_in(axes.yaxis, "")
    return figure


def formats(edition: Edition) -> Figure:
    """A bar for each format's sustained rate, inside a dashed outline for its peak.
    The rate nearly doubles from TF32 to 16 bits and again to fp8, and the energy for
    an operation falls to match. fp32 is tiny, and int8 falls far short of its peak."""
    record = edition.record(read.FORMATS)
    rows = [r for r in record.select(part="sustained") if r["contender"] != "fp8 fast"]
    figure, axes = style.plot(2.9)
    for place, row in enumerate(rows):
        rate = read.rate(row) / 1e12
        axes.barh(place, rate, 0.62, color=TINT[BLUE], edgecolor=BLUE, zorder=2)
        with suppress(NotMeasured):
            peak = edition.number(
                data_sheet(read.FORMATS, peak_field(row["contender"]))
            )
            axes.barh(place, peak / 1e12, 0.62, fill=False, edgecolor=MUTED, ls="--")
        crowded = rate < 0.1 * max(map(read.rate, rows)) / 1e12
        side: _Side = "right" if crowded else "left"
        style.label(axes, f"{rate:,.0f}", rate * (1 + crowded / 3), place, INK, side)
        if "power_watts" in row:
            energy = format_quantity(row["power_watts"] / read.rate(row), "pJ", 2)
            _beside(axes, place, energy)
    _beside(axes, -0.85, "Energy")
    names = [row["contender"].replace("tf", "TF") for row in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel="Trillions of operations a second", ylim=(len(rows) - 0.4, -1.2))
    axes.grid(axis="y", visible=False)
    style.ticks_in(axes.xaxis, "")
    return figure


def _beside(axes: Axes, y: float, text: str) -> None:
    place = axes.get_yaxis_transform()
    axes.text(1.12, y, text, transform=place, ha="right", va="center", fontsize=9)


def accumulators(edition: Edition) -> Figure:
    """Error against the length of the sum, on logarithmic axes, for terms of either
    sign and for positive terms. fp32 sums are best. fp16 sums follow a square root.
    fp8's own sums grow fastest on positive terms, and level off if promoted."""
    record = edition.record(read.INSTRUCTION)
    figure, panels = style.plot(3.6, ncols=2, sharey=True)
    titles = {"normal": "Terms of either sign", "positive": "Positive terms"}
    for axes, (data, title) in zip(panels, titles.items(), strict=True):
        for contender, name, colour, marker in [
            ("fp16 sums", "fp16, summed in fp16", ORANGE, "o"),
            ("fp32 sums", "fp16, summed in fp32", BLUE, "s"),
            ("fp8 fast", "fp8, fast sums", PURPLE, "D"),
            ("fp8", "fp8, promoted sums", GREEN, "^"),
        ]:
            with suppress(NotMeasured):
                rows = record.select(part="error", contender=contender, data=data)
                points = [row["k"] for row in rows], [row["error"] for row in rows]
                axes.plot(*points, color=colour, marker=marker, ms=3.5, label=name)
        axes.set(xscale="log", yscale="log", title=title, xlabel="Terms in the sum, k")
        axes.set_xticks([64, 1024, 16384])
        axes.xaxis.minorticks_off()
        style.ticks_in(axes.xaxis, "")
    depths = record.distinct("k", part="error")
    rounded = [accumulator.rounding_error(k / 16, 10) for k in depths]
    panels[0].plot(depths, rounded, zorder=3, **style.PREDICTION | {"color": INK})
    with suppress(NotMeasured):
        bits = record.one(part="bits", contender="fp8 fast", gap=512)["fraction_bits"]
        chopped = [accumulator.chopping_error(k, bits) for k in depths]
        panels[1].plot(depths, chopped, **style.PREDICTION | {"color": INK})
    panels[0].set_ylabel("Relative error")
    panels[0].set_yticks([1e-6, 1e-4, 1e-2, 1], ["10⁻⁶", "10⁻⁴", "10⁻²", "1"])
    panels[0].yaxis.minorticks_off()
    handles = panels[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=2)
    return figure


def staircase(edition: Edition) -> Figure:
    """Time against rows. With one tile size the time is flat, and jumps at each
    multiple of 128, as predicted. The library's time rises almost smoothly."""
    record = edition.record(read.SHAPES)
    figure, axes = style.plot(3.0)
    ours = record.select(part="staircase", contender="one tile size")
    first, last, tile_m = ours[0]["m"], ours[-1]["m"], ours[0]["tile_m"]
    every, step = range(first, last + 1), read.step_seconds(record)
    predicted = [1e6 * read.stair_seconds(m, tile_m, step) for m in every]
    axes.plot(every, predicted, **style.PREDICTION)
    library = record.select(part="staircase", contender="library")
    side: _Side
    for rows, name, colour, marker, side, at in (
        (ours, "one tile size", ORANGE, "o", "above", 0.62),
        (library, "cuBLAS", BLUE, "s", "below", 0.8),
    ):
        ms, times = [row["m"] for row in rows], [1e6 * row["seconds"] for row in rows]
        axes.plot(ms, times, marker, color=colour, ms=3.5)
        place = int(at * len(rows))
        offset = (0, 10 if side == "above" else -16)
        style.label(axes, name, ms[place], times[place], colour, side, xytext=offset)
    axes.set(xlabel="Rows, m", ylabel="Time (µs)", ylim=(0, None))
    axes.set_xticks(range(first, last + 1, tile_m))
    return figure


def alignment(edition: Edition) -> Figure:
    """Bars of relative time when 1, 2, 4, 8, 16, 32 or 64 is added to one size. Adding
    to m costs nothing. Adding 1 to k or n costs most, 2 or 4 less, and 8 nothing."""
    record = edition.record(read.SHAPES)
    extras = [1, 2, 4, 8, 16, 32, 64]
    figure, axes = style.plot(2.8)
    for shift, size, colour, fill in [
        (-0.27, "m", GREEN, "none"),
        (0, "k", BLUE, TINT[BLUE]),
        (0.27, "n", ORANGE, ORANGE),
    ]:
        axes.bar(
            [place + shift for place in range(len(extras))],
            [read.slowdown(record, f"{size} + {extra}") for extra in extras],
            0.25,
            color=fill,
            edgecolor=colour,
            label=f"added to {size}",
        )
    axes.axhline(1, **style.PREDICTION)
    axes.set_xticks(range(len(extras)), [f"+{extra}" for extra in extras])
    axes.set(xlabel="Change to one size", ylabel="Time, relative to no change")
    axes.grid(axis="x", visible=False)
    style.ticks_in(axes.yaxis, "×")
    axes.legend(loc="upper right")
    return figure


def zeros(edition: Edition) -> Figure:
    """Speed-up over the dense product, on logarithmic axes. Left: 2:4 sparsity gains
    up to half as much again from 256 tokens, loses with fewer, and from Python loses
    until there are thousands. Right: scattered zeros lose until one weight in hundreds
    is left."""
    record = edition.record(read.SPARSE)
    figure, (left, right) = style.plot(3.2, ncols=2, sharey=True)
    for graph, name, colour, marker in (
        (True, "in a graph", BLUE, "s"),
        (False, "from Python", ORANGE, "o"),
    ):
        with suppress(NotMeasured):  # A T4 has no sparse tensor cores.
            gains = read.packed_gains(record, graph)
            left.plot([*gains], [*gains.values()], color=colour, marker=marker, ms=3.5)
            fewest = min(gains)
            options = {"ha": "left", "xytext": (0, -7)}
            style.label(left, name, fewest, gains[fewest], colour, "below", **options)
    left.axhline(2, **style.PREDICTION)
    style.label(left, "the data sheet", 100, 2, MUTED, "above")
    gains = read.scattered_gains(record)
    right.plot([*gains], [*gains.values()], color=GREEN, marker="^")
    left.set(title="Two in every four", xlabel="Tokens", xscale="log", yscale="log")
    left.set(ylabel="Speed-up over dense", xticks=[16, 256, 4096], ylim=(0.008, 4))
    right.set(title="Scattered", xlabel="One weight is kept in", xscale="log")
    right.set_xticks([2, 10, 100, 1000])
    for axes in (left, right):
        axes.axhline(1, **style.CEILING | {"lw": 0.8})
        axes.xaxis.minorticks_off()
        style.ticks_in(axes.xaxis, "")
    style.ticks_in(left.yaxis, "×")
    return figure
