"""The chapter's diagrams and plots."""

from contextlib import suppress
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from figures_src.matmul import _diagrams, _model
from figures_src.matmul._model import COUNTERS, EPILOGUES, FP8, LADDER, RUNGS, SHAPES
from figures_src.matmul._shape_values import TRIPS_SAVED, busy_share
from machine_room import style
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.style import BLUE, GREEN, MUTED, ORANGE
from snippets.cost.tiled_matmul import epilogue_gain, tile_intensity

_Side = Literal["right", "left", "above", "below"]
_TERA = 1e12
_WHOLE = FuncFormatter(lambda number, _: f"{number:,.0f}")


def journey(edition: Edition) -> Figure:
    """A tile of C, with the strip of A and the strip of B that it needs. Beside them,
    four levels from main memory through L2 and shared memory to registers."""
    return _diagrams.journey()


def stages(edition: Edition) -> Figure:
    """Two timelines. With one buffer, fetching and multiplying alternate. With three,
    fetches overlap, and after the first the products follow each other with no gap."""
    return _diagrams.stages()


def orders(edition: Edition) -> Figure:
    """A grid of eight by twelve tiles, numbered in two ways. The first twelve make a
    row that needs thirteen strips of input, or a patch that needs seven."""
    return _diagrams.orders()


def ladder(edition: Edition) -> Figure:
    """Bars of the rate of each of six rungs and of cuBLAS. They grow from under a sixth
    of the library's rate to the whole of it, with a mark for each rung's prediction."""
    record = edition.record(LADDER)
    figure, axes = style.plot(3.0)
    rows = record.select(study="rungs", contender=tuple(RUNGS))
    rows += record.select(study="rungs", contender="library")
    for place, row in enumerate(rows):
        name, flops = row["contender"], _model.row_flops(row) / _TERA
        colour = ORANGE if name in RUNGS else BLUE
        rate = flops / row["seconds"]
        axes.barh(place, rate, 0.66, color=style.TINT[colour], edgecolor=colour)
        style.label(axes, f"{rate:,.0f}", 0, place)
        with suppress(NotMeasured):
            hoped = flops / edition.number(_model.predicted(name))
            axes.vlines(hoped, place - 0.42, place + 0.42, style.INK, lw=1.8)
            if place == 0:
                style.label(axes, "predicted", hoped, place)
    names = [RUNGS.get(row["contender"], "cuBLAS") for row in rows]
    axes.set_yticks(range(len(rows)), names)
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.set_xlabel("Rate (TFLOP/s)")
    return figure


def tile_sweep(edition: Edition) -> Figure:
    """The rate of nine tiles against their intensity. The small ones climb along the
    line that L2's bandwidth predicts, and the large ones bend towards the library."""
    record = edition.record(LADDER)
    figure, axes = style.plot()
    places: dict[str, dict[str, Any]] = {
        "32x256": {"side": "below", "ha": "left"},
        "64x256": {"side": "right"},
        "128x128": {"side": "right"},
        "128x256": {"side": "below"},
    }
    for row in record.select(study="tiles"):
        name, rate = row["contender"], _model.row_flops(row) / row["seconds"] / _TERA
        if name == "library":
            axes.axhline(rate, color=BLUE, lw=1.2, marker="")
            style.label(axes, "cuBLAS", 8, rate, BLUE, "below")
            continue
        intensity = tile_intensity(*map(int, name.split("x")))
        axes.plot(intensity, rate, color=ORANGE, marker="o")
        place = places.get(name, {"side": "left"})
        style.label(axes, name.replace("x", "×"), intensity, rate, **place)
    with suppress(NotMeasured):
        slope = edition.number(_model.l2_rate) / _TERA
        corner = edition.number(_model.arithmetic_rate) / _TERA / slope
        line = np.array([0, corner, 95])
        axes.plot(line, slope * line.clip(max=corner), **style.PREDICTION)
        style.label(
            axes, "predicted", 0.82 * corner, 0.82 * corner * slope, MUTED, "left"
        )
    axes.set(xlim=(0, 95), ylim=(0, None), ylabel="Rate (TFLOP/s)")
    axes.set_xlabel("The tile's intensity (FLOPs for each byte loaded)")
    return figure


def band_sweep(edition: Edition) -> Figure:
    """Two plots against the height of a band. The bytes read from main memory fall
    steeply, close to the prediction, and the time falls with them, but less."""
    record = edition.record(LADDER)
    figure, (left, right) = style.plot(2.7, ncols=2)
    rows = [r for r in record.select(study="orders") if r["contender"] != "library"]
    if not rows:
        raise NotMeasured("The large tile did not fit this card.")
    groups = [int(row["contender"]) for row in rows]
    model = [_model.fetched_bytes(record, f"{g}", "orders") / 1e9 for g in groups]
    left.plot(groups, model, **style.PREDICTION, label="predicted")
    with suppress(NotMeasured):
        counters = edition.record(COUNTERS)
        read = [counters.one(contender=f"group {g}")["memory_bytes"] for g in groups]
        left.plot(groups, np.array(read) / 1e9, color=ORANGE, ls="", label="counted")
    left.legend()
    left.set_title("Read from main memory (GB)")
    right.plot(groups, [row["seconds"] * 1e3 for row in rows], color=ORANGE)
    library = record.one(study="orders", contender="library")["seconds"] * 1e3
    right.axhline(library, color=BLUE, lw=1.2, marker="")
    style.label(right, "cuBLAS", groups[1], library, BLUE, "below")
    right.set_title("Time (ms)")
    for axes in (left, right):
        axes.set_xscale("log", base=2)
        axes.set_xticks(groups, map(str, groups))
        axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
        axes.set_xlabel("Tiles to a band's height")
    return figure


def cubes(edition: Edition) -> Figure:
    """Our speed relative to cuBLAS for cubes of side 1,024 to 4,096: a saw-tooth
    between about two thirds and one, which follows the share of the waves filled."""
    record = edition.record(SHAPES)
    figure, axes = style.plot(3.1)
    names = record.distinct("shape", study="cubes")
    sides = [int(name) for name in names]
    axes.axhline(1, color=BLUE, lw=1.2, marker="")
    with suppress(NotMeasured):
        shares = [busy_share(record, name) for name in names]
        axes.plot(sides, shares, **style.PREDICTION, label="waves filled")
    for contender, text, look in (
        ("ours", "our matmul", {"color": ORANGE, "marker": "o"}),
        ("128x128", "forced to 128 × 128", {"color": GREEN, "marker": "^", "ls": ""}),
    ):
        with suppress(NotMeasured):
            ratios = record.speed_ups(contender, "library", study="cubes")
            axes.plot(sides, [ratio.median for ratio in ratios], label=text, **look)
    axes.set_xticks(sides[::2])
    axes.xaxis.set_major_formatter(_WHOLE)
    axes.set(xlabel="Side of the matrices", ylabel="Speed ÷ cuBLAS's", ylim=(0.4, None))
    axes.legend(loc="lower right", ncols=3, columnspacing=1.2)
    return figure


def epilogues(edition: Edition) -> Figure:
    """The gain from a fused epilogue against the depth of the product, for GELU and
    for Llama's gate. Both start at about four thirds or more, and fall towards one."""
    record = edition.record(EPILOGUES)
    figure, both = style.plot(2.9, ncols=2, sharey=True)
    titles = {"gelu": "Bias and GELU", "swiglu": "Llama's gate"}
    for axes, (study, title) in zip(both, titles.items(), strict=True):
        depths = record.distinct("k", study=study)
        with suppress(NotMeasured):
            ridge = edition.number(_model.arithmetic_rate / _model.memory_rate)
            smooth = np.geomspace(depths[0], depths[-1])
            gains = [epilogue_gain(TRIPS_SAVED[study], k, ridge) for k in smooth]
            axes.plot(smooth, gains, **style.PREDICTION, label="predicted")
        for name, text, colour, marker in (
            ("library", "cuBLAS's epilogue", BLUE, "s"),
            ("fused", "our epilogue", ORANGE, "o"),
        ):
            with suppress(NotMeasured):
                ratios = record.speed_ups(name, "apart", study=study)
                gains = [ratio.median for ratio in ratios]
                axes.plot(depths, gains, color=colour, marker=marker, label=text)
        axes.set_xscale("log", base=2)
        axes.set_xticks(depths)
        axes.xaxis.set_major_formatter(_WHOLE)
        axes.set(title=title, xlabel="Depth k")
    both[0].set(ylabel="Speed-up over two kernels", ylim=(1, None))
    both[1].legend(*both[0].get_legend_handles_labels())
    return figure


def fp8_errors(edition: Edition) -> Figure:
    """The error of an fp8 product against its depth. Unpromoted, it keeps growing, and
    much faster on positive terms. Promoted, it levels off. The library's marks lie on
    our lines."""
    record = edition.record(FP8)
    figure, both = style.plot(3.0, ncols=2, sharey=True)
    titles = {"normal": "Terms of either sign", "positive": "Positive terms"}
    lines = {
        "fast": ("never promoted", ORANGE, "-"),
        "promoted": ("every 128 terms", GREEN, "-"),
        "often": ("every 32", MUTED, ":"),
    }
    for axes, (data, title) in zip(both, titles.items(), strict=True):
        for accumulation, (text, colour, dashes) in lines.items():
            where = {"study": "error", "data": data, "accumulation": accumulation}
            depths = record.column("k", contender="ours", **where)
            errors = record.column("error", contender="ours", **where)
            axes.loglog(depths, errors, color=colour, marker="", ls=dashes)
            side: _Side = "below" if accumulation == "often" else "above"
            style.label(axes, text, depths[-1], errors[-1], colour, side, ha="right")
            with suppress(NotMeasured):
                errors = record.column("error", contender="library", **where)
                axes.plot(depths, errors, color=BLUE, marker="o", mfc="none", ls="")
        axes.set_xticks(depths[::4])
        axes.xaxis.set_major_formatter(_WHOLE)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(title=title, xlabel="Depth k")
        axes.margins(y=0.15)
    both[0].set_ylabel("Relative error")
    return figure
