"""The chapter's diagrams and plots."""

from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from figures_src.flash_attention import _readings as read
from figures_src.flash_attention._speed_values import exponential_cycles, matmul_cycles
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE
from machine_room.values import data_sheet
from snippets.cost import flash

_NAMES = {
    "naive": "naive",
    "flash2": "FlashAttention-2",
    "cudnn": "cuDNN",
    "ours": "ours",
}
_LOOKS: dict[str, dict[str, Any]] = {
    "naive": {"color": PURPLE, "marker": "D"},
    "flash2": {"color": GREEN, "marker": "^"},
    "cudnn": {"color": BLUE, "marker": "s", "markersize": 6},
    "ours": {"color": ORANGE, "marker": "o"},
}


def tiles(edition: Edition) -> Figure:
    """A dotted grid of scores, with the queries to its left, the keys above it, the
    values below and the output to its right. One row of the grid is one program, which
    holds a single tile of scores and moves along the row."""
    diagram = Diagram(height=64)
    left, top, cell, side, row, col = 28, 12, 8, 5, 1, 2
    for i, j in product(range(side), repeat=2):
        place = (left + j * cell, top + i * cell, cell, cell)
        diagram.box(*place, colour=MUTED, linestyle=":", fill=False)
    for n in range(side):
        owned, met = (ORANGE if n == chosen else MUTED for chosen in (row, col))
        diagram.box(17, top + n * cell, 7, cell, colour=owned)
        diagram.box(72, top + n * cell, 7, cell, colour=owned)
        diagram.box(left + n * cell, 1, cell, 7, colour=met)
        diagram.box(left + n * cell, 56, cell, 7, colour=met)
    tile = diagram.box(left + col * cell, top + row * cell, cell, cell, "now", BLUE)
    x, y = tile.centre
    diagram.box(left, y - cell / 2, col * cell, cell, "forgotten", MUTED)
    diagram.arrow((x, 8), tile.top, ORANGE)
    diagram.arrow((x, 56), tile.bottom, ORANGE)
    diagram.arrow(tile.right, (left + side * cell - 1, y), BLUE)
    diagram.text(left + 3.5 * cell, y - 2, "next", BLUE)
    diagram.text(20.5, 9.5, "queries", weight="bold")
    diagram.text(75.5, 9.5, "output", weight="bold")
    diagram.text(26, 4.5, "keys", ha="right", weight="bold")
    diagram.text(26, 59.5, "values", ha="right", weight="bold")
    diagram.text(15.5, y, "read once,\nand kept", ha="right")
    diagram.text(80.5, y, "running sums,\nin registers;\nwritten once", ha="left")
    diagram.text(80.5, 44, "other programs\ndo the other\nrows", MUTED, ha="left")
    diagram.text(70, 59.5, "read by every program", ha="left")
    return diagram.figure


def bands(edition: Edition) -> Figure:
    """Two grids of tiles. Under a causal mask, the tiles on the diagonal are masked and
    those above it are skipped. With a window, the tiles far below it are skipped too,
    and a second diagonal is masked."""
    diagram = Diagram(height=58)
    side, cell, tile, top = 8, 5, 128, 8
    looks: dict[str, dict[str, Any]] = {
        "clear": {"colour": BLUE},
        "mask": {"colour": ORANGE, "hatch": "...."},
        "skip": {"colour": MUTED, "fill": False, "linestyle": ":", "linewidth": 0.5},
    }
    for left, window, title in [(6, None, "Causal"), (57, 384, "Window of 384")]:
        count = flash.tiles_visited(side * tile, tile, causal=True, window=window)
        diagram.text(left, 2, f"{title}: {count} tiles", ha="left", weight="bold")
        diagram.text(left + 20, 6, "keys", MUTED)
        diagram.text(left - 2, top + 20, "queries", MUTED, rotation=90)
        for row, col in product(range(side), repeat=2):
            look = looks[flash.tile_kind(row, col, tile, window)]
            diagram.box(left + col * cell, top + row * cell, cell, cell, **look)
        far, right, bottom = (window or 1024) / tile * cell, left + 40, top + 40
        edge = [(left, top), (right, bottom), (right - far, bottom), (left, top + far)]
        diagram.axes.add_patch(Polygon(edge, fill=False, color=INK, linewidth=1.4))
    names = {"clear": "no mask needed", "mask": "masked", "skip": "never visited"}
    for x, (kind, name) in zip((14, 44, 66), names.items(), strict=True):
        diagram.box(x, 52, 4, 4, **looks[kind])
        diagram.text(x + 5.5, 54, name, ha="left")
    return diagram.figure


def turns(edition: Edition) -> Figure:
    """Two timelines of an SM. In step, the tensor cores stand idle during each softmax.
    With two teams out of step, one team's softmax runs during the other's matmuls, and
    the tensor cores never rest."""
    figure, panels = style.plot(3.1, nrows=2, sharex=True)
    matmul, softmax = map(edition.number, (matmul_cycles, exponential_cycles))
    titles = ("All eight warps in step", "Two teams of four, out of step")
    for axes, teams, title in zip(panels, (1, 2), titles, strict=True):
        for span in flash.schedule(teams, 4, matmul / teams, softmax / teams):
            colour = (BLUE, GREEN)[span.team]
            lane = "tensor cores" if span.unit == "matmul" else "exponentials"
            look = {"color": style.TINT[colour], "edgecolor": colour}
            bar = axes.barh(lane, span.end - span.start, left=span.start, **look)
            name = "AB"[span.team] if teams > 1 else "all"
            axes.bar_label(bar, [name], label_type="center", fontsize=9)
        axes.set_title(title)
        axes.invert_yaxis()
        axes.grid(axis="y", visible=False)
    panels[1].set_xlabel("Modelled cycles, for four tiles")
    style.ticks_in(panels[1].xaxis, "")
    return figure


def _tokens_axis(axes: Axes, label: str, ticks: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set(xlabel=label, xticks=ticks)
    style.ticks_in(axes.xaxis, "")


def lengths(edition: Edition) -> Figure:
    """Two plots against length, on logarithmic axes. In time, all four kernels climb
    with the square of the length, the naive one well above the rest. In memory only the
    naive one does, and the three fused kernels share a line of half the slope."""
    record = edition.record("attention_lengths")
    figure, (time, memory) = style.plot(5.4, nrows=2, sharex=True)
    panels = [(time, "time", "seconds", "s"), (memory, "memory", "peak_bytes", "B")]
    for axes, study, column, unit in panels:
        for name, label in _NAMES.items():
            with suppress(NotMeasured):
                where = {"study": study, "contender": name}
                points = (record.column(c, **where) for c in ("length", column))
                axes.plot(*points, label=label, **_LOOKS[name])
        axes.set_yscale("log")
        style.ticks_in(axes.yaxis, unit)
    rows = record.select(study="time", contender="ours")
    xs = [row["length"] for row in rows]
    with suppress(NotMeasured):
        peak = edition.number(data_sheet("attention_lengths", "{format}_flops"))
        floors = [read.cost_of(record, row, causal=True).flops / peak for row in rows]
        time.plot(xs, floors, label="at the peak rate", **style.PREDICTION)
    size = rows[0]["heads"] * read.element_bytes(record)
    outputs = [size * n * rows[0]["head_dim"] for n in xs]
    memory.plot(xs, outputs, **style.PREDICTION)
    stored = [2 * size * n * n for n in xs]
    memory.plot(xs, stored, **style.PREDICTION)
    style.label(
        memory, "two copies of the scores", xs[-2], 2 * stored[-2], MUTED, "left"
    )
    style.label(memory, "the output", xs[-2], outputs[-2] / 2, MUTED, "below")
    time.set_ylabel("Time of a forward pass")
    memory.set_ylabel("Peak memory, beyond the inputs")
    time.legend(loc="lower right")
    _tokens_axis(memory, "Tokens", xs[::2])
    return figure


def windows(edition: Edition) -> Figure:
    """Time against the size of the window. It follows the count of tiles visited, which
    levels off below a window of 128, while the count of pairs keeps falling."""
    record = edition.record("attention_lengths")
    rows = record.select(study="window")
    sizes, length = [int(row["contender"]) for row in rows], rows[0]["length"]
    figure, axes = style.plot(3.1)
    pairs = [flash.band_pairs(length, w) for w in sizes]
    tiles = [
        flash.tiles_visited(length, read.TILE, causal=True, window=w) for w in sizes
    ]
    for counts, label, line in [(tiles, "tiles visited", "--"), (pairs, "pairs", ":")]:
        times = np.array(counts) / counts[-1] * rows[-1]["seconds"]
        look = style.PREDICTION | {"linestyle": line}
        axes.plot(sizes, times, label=f"predicted from {label}", **look)
    axes.plot(
        sizes, [row["seconds"] for row in rows], label="measured", **_LOOKS["ours"]
    )
    axes.set(yscale="log", ylabel="Time")
    style.ticks_in(axes.yaxis, "s")
    _tokens_axis(axes, "Window, in tokens", sizes[::2])
    axes.legend()
    return figure


def traffic(edition: Edition) -> Figure:
    """Bytes against length, on logarithmic axes. The naive kernels' traffic to main
    memory is highest. Our kernel's SMs receive half of that, which rises as
    steeply. Its traffic to main memory is far lower, and has about half the slope
    until it turns up at the last point."""
    record = edition.record("attention_counters")
    figure, axes = style.plot(3.5)
    hollow = _LOOKS["ours"] | {"mfc": style.PAPER}
    lines = [
        ("naive", read.memory_bytes, _LOOKS["naive"], "naive, main memory"),
        ("ours", read.received_bytes, hollow, "ours, into the SMs"),
        ("ours", read.memory_bytes, _LOOKS["ours"], "ours, main memory"),
        ("ours", read.requested_bytes, style.PREDICTION, "predicted"),
        ("ours", read.least_bytes, style.PREDICTION, None),
    ]
    for name, count, look, label in lines:
        where = {"study": "traffic", "contender": name}
        xs = record.distinct("length", **where)
        ys = [count(record, length=n, **where) for n in xs]
        axes.plot(xs, ys, label=label, **look)
    axes.set(yscale="log", ylabel="Bytes in one forward pass")
    style.ticks_in(axes.yaxis, "B")
    _tokens_axis(axes, "Tokens", xs)
    axes.legend(loc="upper left")
    return figure


def scores(edition: Edition) -> Figure:
    """Four small plots of useful FLOPs a second against length: forwards and backwards,
    with a causal mask and without. FlashAttention-2 is lowest in all four. Our kernel
    is close to cuDNN forwards, and between the two libraries backwards."""
    record = edition.record("attention_scores")
    figure, grid = style.plot(4.4, nrows=2, ncols=2, sharex=True, sharey=True)
    cases = product(("forward", "backward"), (False, True))
    for axes, (direction, causal) in zip(grid.flat, cases, strict=True):
        where: dict[str, Any] = {"direction": direction, "causal": causal}
        xs = record.distinct("length", **where)
        for name in reversed(record.distinct("contender", **where)):
            ys = [read.rate(record, contender=name, length=n, **where) for n in xs]
            axes.plot(xs, np.array(ys) / 1e12, label=_NAMES[name], **_LOOKS[name])
        axes.set_title(f"{direction.title()}, {'causal' if causal else 'no mask'}")
        _tokens_axis(axes, "Length" * (direction == "backward"), xs)
        axes.margins(x=0.15)
    grid[0, 0].set_ylim(0, 1.06 * grid[0, 0].get_ylim()[1])
    figure.supylabel("Useful TFLOP/s", fontsize=9.5)
    handles, names = grid[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=3)
    return figure
