import math
from typing import Any, Literal

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from figures_src.roofline import _readings as read
from figures_src.roofline import values
from figures_src.roofline._charts import draw_both_roofs, draw_roofs, roofline_axes
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, PURPLE, TINT
from machine_room.units import format_quantity
from snippets.cost import Roofs
from snippets.cost.formats import format_name
from snippets.cost.transformer import block_operators
from snippets.roofline.overlap import schedule

Side = Literal["right", "left", "above", "below"]


def two_jobs(edition: Edition) -> Figure:
    """Three timelines, each with a row for moving six pieces of work and a row for
    computing on them. With 64 tokens the moving never pauses and the computing is
    brief. With 320 both rows are full. With 1,024 the computing never pauses. Each
    ends a little after its floor."""
    diagram = Diagram(height=59)
    roofs: Roofs = edition.number(values.H100)
    cases = {64: "memory-bound", 320: "evenly matched", 1024: "compute-bound"}
    left, units_per_second = 15, 68 / 500e-6
    for row, (tokens, verdict) in enumerate(cases.items()):
        cost, top = read.matrices_cost(values.LLAMA, tokens), 5.5 + 19 * row
        floors = roofs.floors(cost)
        title = f"{tokens:,} tokens: {verdict}"
        diagram.text(1, top - 3, title, ha="left", fontweight="bold")
        moves, computes = schedule(floors["memory"], floors["compute"], pieces=6)
        jobs = [("moving", ORANGE, moves), ("computing", BLUE, computes)]
        for line, (verb, colour, spans) in enumerate(jobs):
            y = top + 5 * line
            diagram.text(left - 1, y + 2.1, verb, colour, ha="right")
            for piece, (start, end) in enumerate(spans, 1):
                x, width = (units_per_second * t for t in (start, end - start))
                name = str(piece) if width > 2 else ""
                diagram.box(left + x, y, width, 4.2, name, colour)
        floor = roofs.time_floor(cost)
        x = left + units_per_second * floor
        (mark,) = diagram.axes.plot([x, x], [top - 0.8, top + 13], **style.PREDICTION)
        mark.set_zorder(0)  # behind the pieces
        note = f"floor, {format_quantity(floor, 's')}"
        diagram.text(x + 1, top + 12, note, MUTED, ha="left")
    diagram.arrow((left, 56), (left + 20, 56), MUTED)
    diagram.text(left - 1, 56, "time", MUTED, ha="right")
    return diagram.figure


def wall_chart(edition: Edition) -> Figure:
    """A roofline on logarithmic axes. A slope rises to the ridge and meets a flat
    roof. From a point below the slope, one arrow leads up to it and another leads
    right, towards higher intensity."""
    roofs: Roofs = edition.number(values.H100)
    peak, ridge = roofs.flops_per_second, roofs.ridge
    figure, axes = style.plot(3.3)
    left, right = 0.3, 2e4
    bottom = roofs.attainable(left) / 2.5
    roofline_axes(axes, left, right)
    axes.set_ylim(bottom, 4 * peak)
    slope = [roofs.attainable(left), peak]
    axes.fill_between([left, ridge], bottom, slope, color=TINT[ORANGE], linewidth=0)
    axes.fill_between([ridge, right], bottom, peak, color=TINT[BLUE], linewidth=0)
    draw_roofs(axes, roofs, **style.CEILING)
    axes.plot(ridge, peak, "o", color=INK)

    style.label(
        axes,
        f"ridge: {edition.text(values.ridge)}",
        ridge,
        1.2 * peak,
        side="left",
    )
    style.label(axes, f"P = {edition.text(values.peak)}", 3000, peak, side="above")
    rate = f"β × I, with β = {edition.text(values.bandwidth)}"
    style.label(axes, rate, 30, 1.5 * roofs.attainable(30), side="left")
    style.label(axes, "memory-bound", 25, bottom, ORANGE, "above", fontweight="bold")
    style.label(axes, "compute-bound", 2500, bottom, BLUE, "above", fontweight="bold")

    x, y = 4, roofs.attainable(1)
    axes.plot(x, y, "o", color=INK)
    arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 4}
    axes.annotate("", (x, roofs.attainable(x)), (x, y), arrowprops=arrow)
    axes.annotate("", (10 * x, y), (x, y), arrowprops=arrow)
    style.label(axes, "tune the kernel", x, 2.4 * y)
    style.label(axes, "move fewer bytes", x, y / 1.7)
    return figure


def roofs_by_format(edition: Edition) -> Figure:
    """The top of the roofline for each number format. All share one slope. Each
    measured flat roof lies below the data sheet's, and the narrower the format, the
    higher the roof and the further right the ridge."""
    record = edition.record("roofs")
    measured = {
        name: read.measured_roofs(edition, name) for name in record.distinct("format")
    }
    if "bf16" in measured and record.machine["kind"] == "cuda":
        del measured["fp16"]  # The same roof, so the two would overprint.
    if "fp8" in measured:
        del measured["int8"]
    ridges = [roofs.ridge for roofs in measured.values()]
    figure, axes = style.plot(3.3)
    right = 6 * max(ridges)
    roofline_axes(axes, min(ridges) / 3, right)
    colours = [ORANGE, BLUE, GREEN, PURPLE]
    for (name, roofs), colour in zip(measured.items(), colours, strict=False):
        peak = roofs.flops_per_second
        if sheet := read.sheet_roofs(edition, name):
            draw_roofs(axes, sheet, **style.PREDICTION)
            top = sheet.flops_per_second
            band = [roofs.ridge, right, right, sheet.ridge], [peak, peak, top, top]
            axes.fill(*band, color=TINT[colour], linewidth=0)
        draw_roofs(axes, roofs, **style.CEILING)
        axes.plot(roofs.ridge, peak, "o", color=colour, zorder=3)
        style.label(axes, name.replace("tf32", "TF32"), right, peak, colour)
    axes.plot([], [], **style.CEILING, label="measured")
    if read.sheet_roofs(edition):
        axes.plot([], [], **style.PREDICTION, label="data sheet")
    axes.legend(loc="upper left")
    return figure


def operators_placed(edition: Edition) -> Figure:
    """Eight operators on the roofline. Add, matrix-vector and decoding attention lie
    on the slope, with GELU, LayerNorm and softmax at or below it. Unfused attention
    is further right, and fused attention is under the flat roof. A hollow dot
    above the slope is an add whose arrays stayed in the cache."""
    record = edition.record("placed_operators")
    figure, axes = style.plot(3.8)
    roofline_axes(axes, 0.015, 1.5e4)
    draw_both_roofs(axes, edition)
    places: dict[str, tuple[str, tuple[int, int]]] = {
        "add": ("add", (8, -2)),
        "matvec": ("matrix-vector", (-8, 20)),
        "gelu": ("GELU", (20, -10)),
        "softmax": ("softmax", (14, -7)),
        "layer_norm": ("LayerNorm", (14, 1)),
        "attention_decode": ("attention, decode", (10, -2)),
        "attention_unfused": ("attention, unfused", (8, -2)),
        "attention_full": ("attention, fused", (20, -18)),
    }
    leader = {"arrowstyle": "-", "color": MUTED, "linewidth": 0.6}
    for name, (text, offset) in places.items():
        timed = read.placed(record, name)
        point = timed.cost.intensity, timed.flops_per_second
        attention = name in read.ATTENTION_NAMES
        colour = BLUE if attention else ORANGE
        axes.plot(*point, "s" if attention else "o", color=colour, zorder=3)
        side: Side = "left" if offset[0] < 0 or name == "attention_full" else "right"
        style.label(axes, text, *point, colour, side, xytext=offset, arrowprops=leader)
    cached = read.cached_add(record)
    point = cached.cost.intensity, cached.flops_per_second
    axes.plot(*point, "o", color=ORANGE, markerfacecolor=PAPER, zorder=3)
    name = "add, in\nthe cache"
    style.label(axes, name, *point, ORANGE, "left", xytext=(-2, 18), arrowprops=leader)
    axes.legend(loc="upper left")
    return figure


def bandwidth_reached(edition: Edition) -> Figure:
    """Bars of the bandwidth that each of seven operators reaches, beside the copy's.
    Softmax and the transpose fall far short with 16-bit elements, and reach nearly
    twice as far with 32-bit ones. LayerNorm falls short with both."""
    record = edition.record("placed_operators")
    figure, axes = style.plot(3.3)
    dtypes = record.distinct("dtype")
    height = 0.76 / len(dtypes)
    looks: list[dict[str, Any]] = [
        {"color": ORANGE},
        {"facecolor": TINT[BLUE], "edgecolor": BLUE, "linewidth": 0.8},
    ]
    names = read.OPERATOR_NAMES
    for index, (dtype, look) in enumerate(zip(dtypes, looks, strict=False)):
        rates = [read.placed(record, name, dtype).bytes_per_second for name in names]
        rows = [row - 0.38 + height * (index + 0.5) for row in range(len(names))]
        axes.barh(rows, rates, height, label=format_name(dtype), **look)
    ceiling = read.measured_roofs(edition).bytes_per_second
    axes.axvline(ceiling, **style.CEILING, label="measured roof")
    if sheet := read.sheet_roofs(edition):
        axes.axvline(sheet.bytes_per_second, **style.PREDICTION, label="data sheet")
    axes.set_yticks(range(len(names)), names.values())
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set_xlabel("Least bytes to move ÷ time taken")
    axes.locator_params(axis="x", nbins=4)
    style.ticks_in(axes.xaxis, "B/s")
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def launch_corner(edition: Edition) -> Figure:
    """Square matmuls on the roofline. The large ones reach the flat roof. The small
    ones fall away along steep lines set by the launch floor, and lie lower when
    launched from Python than when replayed from a graph."""
    record = edition.record("square_matmuls")
    sizes, dtype = record.distinct("size"), read.working_format(record)
    costs = [read.cube(size, dtype) for size in sizes]
    intensities = [cost.intensity for cost in costs]
    figure, axes = style.plot(4.0)
    roofline_axes(axes, intensities[0] / 1.4, intensities[-1] * 1.4)
    roofs = draw_both_roofs(axes, edition)
    limits = []
    for launch in edition.record("roofs").select(contender="launch"):
        # A cube's FLOPs go as the cube of its intensity, so each line is straight.
        start = costs[0].flops / launch["seconds"]
        end = intensities[0] * (roofs.flops_per_second / start) ** (1 / 3)
        if start < roofs.flops_per_second:
            line = [intensities[0], end], [start, roofs.flops_per_second]
            colour = BLUE if launch["graph"] else GREEN
            limits += axes.plot(*line, ":", color=colour, linewidth=1.4)
    if limits:
        axes.plot([], [], ":", color=INK, linewidth=1.4, label="launch limits, F / t₀")

    series: list[tuple[str, bool, dict[str, Any]]] = [
        ("library", True, {"color": BLUE, "marker": "s"}),
        ("ours", True, {"color": ORANGE, "marker": "+", "linestyle": "", "zorder": 3}),
        ("library", False, {"color": GREEN, "marker": "o", "markerfacecolor": PAPER}),
    ]
    lowest = math.inf
    for contender, graph, look in series:
        if any(
            (row["contender"], row.get("graph")) == (contender, graph)
            for row in record.rows
        ):
            timed = [read.square(record, contender, size, graph) for size in sizes]
            rates = [each.flops_per_second for each in timed]
            lowest = min(lowest, *rates)
            name = f"{contender}, {'from a graph' if graph else 'from Python'}"
            size = 10 if contender == "ours" else 4.5
            axes.plot(intensities, rates, markersize=size, label=name, **look)
    axes.set_ylim(lowest / 2, 3 * roofs.flops_per_second)
    above = axes.secondary_xaxis("top")
    above.set_xticks(intensities, [f"{size:,}³" for size in sizes])
    above.xaxis.set_minor_locator(NullLocator())
    axes.legend(loc="lower right")
    return figure


def token_sweep(edition: Edition) -> Figure:
    """Two views of one sweep. Above, the points climb the roofline's slope, pass
    under the ridge and run along the flat roof. Below, their share of the roof is
    level for few tokens, dips near the ridge, and then rises towards the whole."""
    record = edition.record("llama_layer")
    counts = record.column("tokens", contender="matrices")
    timed = [read.swept(record, tokens) for tokens in counts]
    figure, (upper, lower) = style.plot(5.4, nrows=2, height_ratios=[3, 2])

    roofline_axes(upper, timed[0].cost.intensity / 1.5, timed[-1].cost.intensity * 2.2)
    roofs = draw_both_roofs(upper, edition)
    points = [(each.cost.intensity, each.flops_per_second) for each in timed]
    upper.plot(*zip(*points, strict=True), "o", color=ORANGE, label="seven matrices")
    for tokens, point in zip(counts, points, strict=True):
        if tokens in (1, 4, 16, 64, 256, 4096):
            text = "1 token" if tokens == 1 else f"{tokens:,}"
            style.label(upper, text, *point, ORANGE, xytext=(3, -10))
    upper.set_ylim(bottom=min(rate for _, rate in points) / 2)
    upper.legend(loc="lower right")

    shape, dtype = read.layer_shape(record), read.working_format(record)
    whole = [
        read.block_floor(block_operators(shape, 1, n, n, dtype).values(), roofs)
        / record.one(contender="block", phase="sweep", tokens=n)["seconds"]
        for n in counts
    ]
    shares = [read.swept_share(record, tokens, roofs) for tokens in counts]
    lower.axhline(1, **style.CEILING)
    lower.semilogx(counts, shares, "o-", color=ORANGE, label="seven matrices")
    lower.plot(counts, whole, "s-", color=BLUE, linewidth=0.8, label="whole block")
    lower.set(xlabel="Tokens in the pass", ylabel="Share of roof")
    lower.set_ylim(0, 1.1 * max(1, *shares, *whole))
    style.ticks_in(lower.xaxis, "")
    style.ticks_in(lower.yaxis, "%")
    lower.legend(loc="best")
    return figure


def block_shares(edition: Edition) -> Figure:
    """For prefill, decode and batched decode, three stacked bars divide a block's
    FLOPs, predicted time and measured time among its matrices, attention and the
    rest. The rest has almost no FLOPs but a visible share of the time, and attention
    takes the largest share of the time in batched decode."""
    record = edition.record("llama_layer")
    roofs = read.measured_roofs(edition)
    figure, panels = style.plot(4.5, nrows=3, sharex=True)
    looks = [(BLUE, ""), (ORANGE, "///"), (GREEN, "...")]
    for axes, phase in zip(
        panels, ("prefill", "decode", "batched decode"), strict=True
    ):
        block = read.block_in(record, phase).items()
        bars = {
            "FLOPs": ({name: each.cost.flops for name, each in block}, "FLOP"),
            "predicted": (
                {name: roofs.time_floor(each.cost) for name, each in block},
                "s",
            ),
            "measured": ({name: each.seconds for name, each in block}, "s"),
        }
        for bar, (amounts, unit) in bars.items():
            total, left = sum(amounts.values()), 0.0
            parts = read.by_part(amounts).items()
            for (part, amount), (colour, hatch) in zip(parts, looks, strict=True):
                look = {"facecolor": TINT[colour], "edgecolor": colour, "hatch": hatch}
                axes.barh(bar, amount / total, 0.75, left, label=part, **look)
                left += amount / total
            axes.text(1.015, bar, format_quantity(total, unit), va="center", fontsize=9)
        row = record.select(contender="block", phase=phase)[0]
        sizes = f"B = {row['batch']}, T = {row['tokens']:,}, S = {row['context']:,}"
        axes.set(title=f"{phase.capitalize()}: {sizes}", xlim=(0, 1))
        axes.invert_yaxis()
        axes.grid(visible=False)
    style.ticks_in(panels[-1].xaxis, "%")
    handles = panels[0].containers[: len(read.PARTS)]
    figure.legend(handles, read.PARTS, loc="outside lower center", ncols=3)
    return figure
