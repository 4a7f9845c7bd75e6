"""The chapter's diagrams and plots."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from figures_src.inference import _diagrams
from figures_src.inference._readings import (
    RUNGS,
    card_seconds,
    copy_floor,
    reached_roofs,
    served,
    sheet_roofs,
)
from machine_room import style
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE

_LOOKS = [(ORANGE, "o"), (GREEN, "^"), (PURPLE, "D"), (MUTED, "v")]


def request(edition: Edition) -> Figure:
    """A request waits in a queue, is prefilled, and then gets a word from each decode
    step. A stall makes one gap between words much longer than the others."""
    return _diagrams.draw_request()


def splits(edition: Edition) -> Figure:
    """A block table picks six scattered blocks from the cache. Three programs take them
    in turn, and hand a peak, a total and a sum to a kernel that merges them."""
    return _diagrams.draw_splits()


def layer(edition: Edition) -> Figure:
    """A layer as ten kernels, four of which read weights. Below, the same layer as
    seven, with the norms, additions and SwiGLU inside those four."""
    return _diagrams.draw_layer()


def _by_context(record: Record) -> list[tuple[int, list[int], Any, dict[str, Any]]]:
    """For each context of the sweep: its batches, their seconds, and how to draw it."""
    contexts = record.distinct("context", study="decode")
    return [
        (
            context,
            record.column("batch", study="decode", context=context),
            np.array(record.column("seconds", study="decode", context=context)),
            {"color": colour, "marker": marker},
        )
        for context, (colour, marker) in zip(contexts, cycle(_LOOKS))
    ]


def _logarithmic(axes: Axes, x_unit: str, y_unit: str) -> None:
    axes.set(xscale="log", yscale="log")
    style.ticks_in(axes.xaxis, x_unit)
    style.ticks_in(axes.yaxis, y_unit)


def phases(edition: Edition) -> Figure:
    """A roofline. One decoding sequence lies at the foot of the slope and long prompts
    on the flat. Batches climb the slope, but with a long context they stop early."""
    record = edition.record("decode_sweeps")
    model, roofs = served(record), sheet_roofs(edition, record)
    figure, axes = style.plot(3.6)
    across = [0.7, roofs.ridge, 3e4]
    axes.plot(across, [roofs.attainable(i) for i in across], **style.CEILING)
    style.label(axes, "data sheet", 5000, roofs.flops_per_second, INK, "above")
    for context, batches, seconds, look in _by_context(record)[:3:2]:
        costs = [model.decode(batch, context) for batch in batches]
        rates = np.array([cost.flops for cost in costs]) / seconds
        name = f"decode, context {context:,}: batch {batches[0]} to {batches[-1]:,}"
        axes.plot([cost.intensity for cost in costs], rates, label=name, **look)
    prompts = record.distinct("tokens", study="first token")
    costs = [model.prefill(1, tokens) for tokens in prompts]
    times = np.array([card_seconds(record, tokens) for tokens in prompts])
    axes.plot(
        [cost.intensity for cost in costs],
        np.array([cost.flops for cost in costs]) / times,
        color=BLUE,
        marker="s",
        label=f"prefill: {prompts[0]} to {prompts[-1]:,} tokens",
    )
    _logarithmic(axes, "", "FLOP/s")
    axes.set(xlabel="Intensity (FLOPs for each byte of weights and cache)")
    axes.legend(loc="lower right")
    return figure


def ladder(edition: Edition) -> Figure:
    """Bars of tokens a second. Launched from Python, every rung is far below the
    ceiling. Replayed from a graph they climb nearly to it, and narrower weights raise
    it by more than they gain."""
    record = edition.record("decode_ladder")
    context = record.distinct("context", study="graph")[0]
    rungs = [rung for rung in RUNGS if rung in record.distinct("rung")]
    figure, axes = style.plot(4.0)
    ways = {
        "eager": ("launched from Python", BLUE, -0.2, "////"),
        "graph": ("replayed from a graph", ORANGE, 0.2, ""),
    }
    for study, (name, colour, shift, hatch) in ways.items():
        rows = record.select(study=study)
        places = [rungs.index(row["rung"]) + shift for row in rows]
        rates = [1 / row["seconds"] for row in rows]
        look = {"color": style.TINT[colour] if hatch else colour, "edgecolor": colour}
        bars = axes.barh(places, rates, 0.36, label=name, hatch=hatch, **look)
        for bar, rate, row in zip(bars, rates, rows, strict=True):
            middle = bar.get_y() + bar.get_height() / 2
            if hatch:
                span = [1 / pick(row["round_seconds"]) for pick in (max, min)]
                axes.plot(span, [middle, middle], color=INK, marker="", lw=0.9)
                style.label(axes, f"{rate:.0f}", span[1], middle, fontsize=8.5)
            else:
                inside = {"fontsize": 8.5, "weight": "bold"}
                style.label(
                    axes, f"{rate:.0f}", rate, middle, style.PAPER, "left", **inside
                )
    ceilings = [1 / copy_floor(record, context, rung=rung) for rung in rungs]
    edges = np.repeat(np.arange(len(rungs) + 1) - 0.5, 2)[1:-1]
    axes.plot(np.repeat(ceilings, 2), edges, label="ceiling", **style.PREDICTION)
    axes.set_yticks(range(len(rungs)), [RUNGS[rung] for rung in rungs])
    axes.set(xlabel="Tokens a second", ylim=(len(rungs) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)
    axes.legend(loc="upper right")
    return figure


def split_speeds(edition: Edition) -> Figure:
    """The rate at which one sequence's cache is read doubles with the number of splits,
    until memory can give no more. It then levels off near the library's."""
    record = edition.record("decode_attention_speed")
    rows = record.select(study="splits")
    context = rows[0]["context"]
    cache_bytes = 2 * 8 * 128 * 2 * context
    counts = np.array([int(row["contender"]) for row in rows])
    rates = cache_bytes / np.array([row["seconds"] for row in rows])
    rivals = record.select(study="score", batch=1, context=context)
    best = min(row["seconds"] for row in rivals if row["contender"] != "ours")
    figure, axes = style.plot(3.0)
    axes.plot(counts, rates)
    axes.axhline(cache_bytes / best, color=BLUE, lw=1.2)
    style.label(
        axes,
        "the fastest library kernel, unpaged",
        1,
        cache_bytes / best,
        BLUE,
        "above",
        ha="left",
    )
    few = counts[counts * rates[0] < 1.5 * rates.max()]
    axes.plot(few, few * rates[0], **style.PREDICTION)
    style.label(
        axes,
        "in proportion to the splits",
        2.3,
        2 * rates[0],
        MUTED,
    )
    _logarithmic(axes, "", "B/s")
    axes.set_xticks(counts)
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.tick_params(axis="x", which="minor", length=0)
    axes.set(
        xlabel="Splits", ylabel="Cache read each second", ylim=(None, 2 * rates.max())
    )
    return figure


def batches(edition: Edition) -> Figure:
    """A step's time against the batch, for several contexts. Each line starts level
    and bends upwards, and the longer the context, the sooner it bends."""
    record = edition.record("decode_sweeps")
    model, roofs = served(record), reached_roofs(record)
    figure, axes = style.plot(3.5)
    for context, sizes, seconds, look in _by_context(record):
        floors = [model.decode_seconds(roofs, size, context) for size in sizes]
        axes.plot(sizes, floors, **style.PREDICTION | {"color": look["color"]})
        axes.plot(sizes, seconds, **look)
        style.label(
            axes, f"{context:,}", sizes[-1], seconds[-1], look["color"], "above"
        )
    _logarithmic(axes, "", "s")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.set(
        xlabel="Sequences in the batch",
        ylabel="Time for a step",
        ylim=(low, 1.15 * high),
    )
    return figure


def frontier(edition: Edition) -> Figure:
    """Total tokens a second against each user's, as the batch grows. Giving up a little
    of each user's speed multiplies the total, and a longer context lowers the curve."""
    record = edition.record("decode_sweeps")
    figure, axes = style.plot(3.5)
    for context, sizes, seconds, look in _by_context(record):
        totals = np.array(sizes) / seconds
        axes.plot(1 / seconds, totals, **look)
        name = f"context\n{context:,}"
        style.label(axes, name, 1 / seconds[-1], totals[-1], look["color"], "left")
        for size, each, total in zip(sizes, 1 / seconds, totals, strict=True):
            if size == sizes[-1] or size == 64 or (size == 8 and context > 128):
                style.label(
                    axes,
                    f"{size:,}",
                    each,
                    total,
                    look["color"],
                    "above",
                    fontsize=8,
                    ha="left",
                )
    axes.set(yscale="log", xlim=(-0.04 * axes.get_xlim()[1], None))
    style.ticks_in(axes.yaxis, "")
    axes.set(xlabel="Tokens a second for each user", ylabel="Tokens a second in all")
    return figure
