"""The chapter's diagrams and plots."""

from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures_src.triton_and_fusion._model import fusion_limit, ridge_of, trips_of
from figures_src.triton_and_fusion._readings import COPIES, copy_seconds, element_bytes
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.records import Record
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, RED
from snippets.cost import operators


def trips(edition: Edition) -> Figure:
    """Softmax as five kernels above main memory, with five thick arrows up from memory
    and three down to it. Below, one kernel does all five steps with one each way."""
    diagram = Diagram(height=62)
    steps = ["max", "subtract", "exp", "sum", "divide"]

    diagram.text(1, 2, "Five kernels: eight trips", ha="left", weight="bold")
    diagram.box(1, 21, 98, 6.5, "main memory", ORANGE)
    for number, step in enumerate(steps):
        x = 1 + 20 * number
        diagram.box(x, 5.5, 18, 6.5, step, BLUE)
        _trip(diagram, (x + 5, 21), (x + 5, 12))
        if step in ("subtract", "divide"):
            diagram.arrow((x + 1.8, 21), (x + 1.8, 12), MUTED, linewidth=0.6)
        if step in ("max", "sum"):
            diagram.arrow((x + 13, 12), (x + 13, 21), MUTED, linewidth=0.6)
        else:
            _trip(diagram, (x + 13, 12), (x + 13, 21))

    diagram.text(1, 33.5, "One kernel: two trips", ha="left", weight="bold")
    diagram.box(1, 37, 98, 8, colour=BLUE)
    diagram.box(1, 54, 98, 6.5, "main memory", ORANGE)
    for number, step in enumerate(steps):
        diagram.text(10 + 20 * number, 41, step)
        if number:
            diagram.arrow((20 * number - 3, 41), (20 * number + 3, 41), BLUE)
    _trip(diagram, (6, 54), (6, 45))
    _trip(diagram, (94, 45), (94, 54))
    diagram.text(50, 48, "the row stays in registers from step to step", MUTED)
    return diagram.figure


def _trip(
    diagram: Diagram, start: tuple[float, float], end: tuple[float, float]
) -> None:
    diagram.arrow(start, end, ORANGE, linewidth=3, mutation_scale=13)


def programs(edition: Edition) -> Figure:
    """Three programs with blocks of four lanes cover a vector of ten elements. The last
    two lanes of the third program point past the end, and their mask is false."""
    length, block, cell = 10, 4, 6.4
    diagram = Diagram(height=37)
    for y, name in [(11, "offsets"), (17, "mask"), (30.5, "x")]:
        diagram.text(10, y, name, ha="right")
    for program in range(3):
        left = 12.5 + program * 29.2
        diagram.box(left, 1, 28, 20, colour=BLUE)
        diagram.text(left + 14, 4.8, f"program {program}", weight="bold")
        for lane in range(block):
            offset = program * block + lane
            inside = offset < length
            x = left + 1.2 + (lane + 0.5) * cell
            diagram.text(x, 11, str(offset))
            diagram.text(x, 17, "yes" if inside else "no", INK if inside else RED)
            place = 16 + offset * 6.9
            if inside:
                element = diagram.box(place, 27.5, 6.9, 6, str(50 + offset), ORANGE)
                diagram.arrow(element.top, (x, 21), ORANGE)
            else:
                diagram.box(place, 27.5, 6.9, 6, "?", MUTED, linestyle=":")
    diagram.text(92, 35.5, "not ours", MUTED)
    return diagram.figure


def tiles(edition: Edition) -> Figure:
    """A strip of rows of x feeds one tile of a narrow output, and so is normalised
    once. It feeds six tiles of a wide output, and so is normalised six times."""
    diagram = Diagram(height=37)
    for left, across, title in [(1, 1, "Few outputs"), (39, 6, "Many outputs")]:
        diagram.text(left, 2, title, ha="left", weight="bold")
        output = left + 24
        for strip in range(4):
            y, chosen = 9 + 5 * strip, strip == 1
            diagram.box(left, y, 18, 5, colour=ORANGE if chosen else MUTED)
            for tile in range(across):
                colour = BLUE if chosen else MUTED
                diagram.box(output + 6 * tile, y, 6, 5, "LN" * chosen, colour)
        diagram.arrow((left + 18, 16.5), (output, 16.5), ORANGE)
        diagram.text(left + 9, 6.8, "input")
        diagram.text(output + 3 * across, 6.8, "output")
        note = "normalised once" if across == 1 else "normalised again for every tile"
        diagram.text(left + 12 + 3 * across, 33, note)
    return diagram.figure


def block_sizes(edition: Edition) -> Figure:
    """Bars of bandwidth for vector add. Programs of 128 or 256 elements fall short of a
    copy, as does one with 32 warps. The rest match it, and so does PyTorch."""
    record = edition.record("vector_add_blocks")
    length = record.distinct("length", study="blocks")[0]
    trip_bytes = length * element_bytes(record)
    shapes = [name for name in record.distinct("contender") if "/" in name]
    shapes.sort(key=lambda name: tuple(map(int, name.split("/"))))
    bars = [(name, _program_shape(name), ORANGE) for name in shapes]
    bars += [("autotuned", "autotuned", ORANGE), ("eager", "eager", BLUE)]
    bars += [("compiled", "torch.compile", GREEN)]

    figure, axes = style.plot(3.2)
    for name, label, colour in bars:
        rate = 3 * trip_bytes / record.one(contender=name)["seconds"]
        axes.barh(label, rate, height=0.68, color=colour)
    copy_rate = 2 * trip_bytes / copy_seconds(record)
    axes.axvline(copy_rate, **style.PREDICTION)
    style.label(axes, "a copy", copy_rate, -0.7, MUTED, "above")
    axes.set(xlabel="Bytes read and written each second", ylim=(len(bars) - 0.4, -0.7))
    axes.grid(axis="y", visible=False)
    axes.locator_params(axis="x", nbins=5)
    style.ticks_in(axes.xaxis, "B/s")
    return figure


def _program_shape(name: str) -> str:
    block, warps = map(int, name.split("/"))
    return f"{block:,} elements, {warps} warp{'s' * (warps > 1)}"


_LOOKS: dict[str, dict[str, Any]] = {
    "ours": {"color": ORANGE, "marker": "o"},
    "eager": {"color": BLUE, "marker": "s"},
    "compiled": {"color": GREEN, "marker": "^", "markersize": 6.5},
    "tuned": {"color": GREEN, "marker": "v", "markersize": 8, "mfc": "none"},
    "unfused": {"color": PURPLE, "marker": "D"},
    "one_block": {"color": ORANGE, "marker": "o", "mfc": style.PAPER},
    "no_hints": {"color": ORANGE, "marker": "o", "mfc": style.PAPER, "ls": ":"},
}


def _speeds(
    axes: Axes, record: Record, names: dict[str, str], widths: list[int], **where: Any
) -> None:
    """Plot each contender against a copy, at whichever of these widths it ran."""
    where |= {"study": "widths", "width": tuple(widths)}
    ran = record.distinct("contender", **where)
    for name, label in names.items():
        if name in ran:
            at = record.column("width", contender=name, **where)
            speeds = [s.median for s in record.speed_ups(name, COPIES, **where)]
            look: dict[str, Any] = _LOOKS[name] | ({} if len(at) > 1 else {"ls": ""})
            axes.plot(at, speeds, label=label, **look)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="Elements in a row", ylim=(0, 1.1))
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "%")


def _trip_limits(axes: Axes, *counts: int) -> None:
    for count in counts:
        axes.axhline(2 / count, **style.PREDICTION, zorder=1)
        place = axes.get_yaxis_transform()
        style.label(axes, f"{count} trips", 1, 2 / count, MUTED, xycoords=place)


def softmax_speeds(edition: Edition) -> Figure:
    """Speed against row width. Our softmax runs near the two-trip line, and dips at
    the widest rows. PyTorch's is well below it, and the five lines are lowest."""
    record = edition.record("softmax_widths")
    widths = [w for w in record.distinct("width", study="widths") if w <= 32_768]
    figure, axes = style.plot(3.7)
    names = {"ours": "ours", "one_block": "ours, in one block"}
    names |= {"compiled": "torch.compile", "tuned": "max-autotune"}
    names |= {"eager": "torch.softmax", "unfused": "five lines"}
    _speeds(axes, record, names, widths)
    _trip_limits(axes, 2, 8)
    axes.set(ylabel="Speed, relative to a copy")
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def second_reading(edition: Edition) -> Figure:
    """Speed against row width for online softmax. Ours peaks above the three-trip line
    at width 128,256, higher with cache hints than without, and sinks to that line for
    wider rows. PyTorch's versions lie near the four-trip line."""
    record = edition.record("softmax_widths")
    widths = record.column("width", contender="no_hints")
    figure, axes = style.plot(3.7)
    names = {"ours": "ours", "no_hints": "ours, without hints"}
    names |= {"compiled": "torch.compile", "tuned": "max-autotune"}
    _speeds(axes, record, names | {"eager": "torch.softmax"}, widths)
    _trip_limits(axes, 2, 3, 4)
    axes.set(ylabel="Speed, relative to a copy", xticks=widths, ylim=(0.3, 1.05))
    figure.legend(loc="outside upper center", ncols=3, columnspacing=1)
    return figure


def norm_speeds(edition: Edition) -> Figure:
    """Speed against row width for LayerNorm and RMSNorm. Ours lie near the two-trip
    line at every width, above PyTorch's operators. The four lines are far below."""
    record = edition.record("norm_widths")
    widths = record.distinct("width", study="widths")
    figure, panels = style.plot(3.3, ncols=2, sharey=True, gridspec_kw={"wspace": 0.1})
    names = {"ours": "ours", "compiled": "torch.compile"}
    names |= {"eager": "PyTorch's own operator", "unfused": "four lines"}
    titles = {"layer_norm": "LayerNorm", "rms_norm": "RMSNorm"}
    for axes, (norm, title) in zip(panels, titles.items(), strict=True):
        _speeds(axes, record, names, widths, norm=norm)
        axes.set(title=title, xticks=[1024, 4096, 16_384])
    panels[0].axhline(1, **style.PREDICTION, zorder=1)
    panels[0].set(ylabel="Speed, relative to a copy")
    _trip_limits(panels[1], 2, trips_of(operators.rms_norm_unfused))
    entries = panels[1].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=4, columnspacing=1)
    return figure


def fusing_linear(edition: Edition) -> Figure:
    """Speed against the layer's outputs. The fused kernel wins a little with 64 outputs
    and loses heavily with many, where even a free LayerNorm would gain little."""
    record = edition.record("norm_into_linear")
    figure, axes = style.plot(3.7)
    measured = record.distinct("outputs")
    curves = [
        ("linear_alone", "the matmul alone", style.CEILING | {"marker": "."}),
        ("fused", "fused", _LOOKS["ours"]),
        ("eager", "eager", _LOOKS["eager"] | {"ls": "", "markersize": 7}),
        ("compiled", "torch.compile", _LOOKS["compiled"] | {"ls": ""}),
    ]
    for name, label, look in curves:
        gains = [gain.median for gain in record.speed_ups(name, "separate")]
        axes.plot(record.column("outputs", contender=name), gains, label=label, **look)
    with suppress(NotMeasured):  # a card with no data sheet has no ridge
        ridge = edition.number(ridge_of("norm_into_linear"))
        outputs = np.geomspace(min(measured), max(measured), 200)
        limits = [fusion_limit(n, ridge, element_bytes(record)) for n in outputs]
        axes.plot(outputs, limits, label="predicted limit", **style.PREDICTION)
    axes.axhline(1, color=MUTED, linewidth=0.8, zorder=1)
    place = axes.get_yaxis_transform()
    style.label(axes, "no gain", 1, 1, MUTED, xycoords=place)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="Outputs of the linear layer", xticks=measured)
    axes.set(ylabel="Speed, relative to two kernels", ylim=(0, 3.25))
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "×")
    axes.legend()
    return figure
