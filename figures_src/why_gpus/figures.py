"""The chapter's diagrams and plots."""

import math
from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from figures_src.why_gpus import _chip_values as chip_values
from figures_src.why_gpus import _flight_values as flight_values
from figures_src.why_gpus import _offload_values as offload_values
from figures_src.why_gpus._growth_values import GENERATIONS, growth_factors
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.records import Row
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE, TINT
from machine_room.units import format_quantity
from snippets.cost.overlap import step_time
from snippets.cpu.pipeline import schedule


def _add_rates(rows: list[Row]) -> list[float]:
    return [row["moved_bytes"] / row["seconds"] for row in rows]


def threads(edition: Edition) -> Figure:
    """The rate of an addition against the number of threads, on logarithmic axes. It
    starts far below one CPU core, rises almost in proportion from 32 threads on, passes
    the whole host at a few thousand, and ends near the memory's bandwidth."""
    record = edition.record(flight_values.FLIGHT)
    figure, axes = style.plot(3.1)
    ours = record.select(part="add", contender="ours")
    counts, rates = [row["threads"] for row in ours], _add_rates(ours)
    axes.plot(counts, rates, color=ORANGE)
    style.label(axes, "the card", counts[2], 0.6 * rates[2], ORANGE)
    hosts = {"host, one thread": "one core of the host", "host": "the whole host"}
    for contender, name in hosts.items():
        (rate,) = _add_rates(record.select(contender=contender))
        axes.axhline(rate, color=BLUE, lw=1.2, marker="")
        style.label(axes, name, 0.8, 1.5 * rate, BLUE)
    with suppress(NotMeasured):
        bandwidth = edition.number(flight_values.beta)
        axes.axhline(bandwidth, **style.CEILING)
        style.label(axes, "the card's bandwidth", 0.8, 1.5 * bandwidth)
        axes.set_ylim(rates[0] / 2, 3 * bandwidth)
    axes.set(xscale="log", yscale="log", xlabel="Threads", ylabel="Read and written")
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "B/s")
    return figure


def turns(edition: Edition) -> Figure:
    """Two timelines. With two warps, each issues an operation and waits, and the
    unit is idle for four cycles in six. With six warps each waits just as long, but the
    unit is busy in every cycle."""
    latency, cycles, cell, row = 6, 18, 4.7, 3.6
    diagram = Diagram(height=52)
    for top, warps, title in [(0, 2, "Two warps"), (19, latency, "Six warps")]:
        diagram.text(1, top + 2, title, ha="left", weight="bold")
        unit_y = top + 5.2 + row * warps
        starts = schedule(warps, cycles // latency, latency, 1)
        for warp in range(warps):
            diagram.text(12, top + 5.9 + row * warp, f"warp {warp + 1}", ha="right")
        diagram.text(12, unit_y + 1.5, "the unit", ha="right")
        for cycle in range(cycles):
            diagram.box(14 + cell * cycle, unit_y, cell - 0.5, 3, colour=MUTED, lw=0)
        for warp, cycle in starts:
            x, y = 14 + cell * cycle, top + 4.4 + row * warp
            end = 14 + cell * min(cycle + latency, cycles) - 0.5
            diagram.box(x, y, cell - 0.5, 3, colour=BLUE)
            diagram.axes.plot(
                [x + cell - 0.5, end], [y + 1.5] * 2, ":", color=ORANGE, lw=1.4
            )
            diagram.box(x, unit_y, cell - 0.5, 3, str(warp + 1), BLUE)
    diagram.box(50, 0.5, cell - 0.5, 3, colour=BLUE)
    diagram.text(55.5, 2, "issuing", ha="left")
    diagram.axes.plot([69, 75], [2, 2], ":", color=ORANGE, lw=1.4)
    diagram.text(76, 2, "waiting", ha="left")
    diagram.text(12, 50.8, "time", MUTED, ha="right")
    diagram.arrow((14, 50.8), (30, 50.8), MUTED)
    return diagram.figure


def units(edition: Edition) -> Figure:
    """Cycles for a step against the threads on one SM, for multiply-adds and for
    exponentials. Each is level at first, and then climbs in stairs along the line that
    the rule predicts. The exponentials climb far more steeply."""
    record = edition.record(chip_values.ANATOMY)
    figure, panels = style.plot(2.9, ncols=2)
    rules = {
        "multiply-add": (chip_values.fma_latency, chip_values.lanes),
        "exponential": (chip_values.sfu_latency, chip_values.sfu_lanes),
    }
    for axes, (operation, rule) in zip(panels, rules.items(), strict=True):
        latency, lanes = map(edition.number, rule)
        counts = record.column("threads", part="one SM", operation=operation)
        cycles = record.column("step_cycles", operation=operation)
        axes.plot(
            counts, [step_time(n, latency, lanes) for n in counts], **style.PREDICTION
        )
        axes.plot(counts, cycles, "o", color=ORANGE, ms=3)
        text = f"latency {latency:.0f},\n{lanes} a cycle"
        axes.text(0.97, 0.06, text, color=MUTED, ha="right", transform=axes.transAxes)
        axes.set(title=operation.capitalize(), xlabel="Threads on the SM")
        axes.set(xticks=range(0, 1025, 256), ylim=(0, 1.1 * max(cycles)))
    panels[0].set_ylabel("Cycles for a step")
    return figure


def chip(edition: Edition) -> Figure:
    """An H100 in three steps. The die has eight GPCs of SMs around an L2 cache, with
    memory on both sides and a link to the host. One SM has four quarters over an L1
    cache. Each quarter has a scheduler, registers, 32 lanes, four SFU lanes and a
    tensor core."""
    diagram = Diagram(height=86)
    gpcs, gpc_sms = map(edition.number, (chip_values.die_gpcs, chip_values.gpc_sms))
    diagram.box(11, 1, 78, 35, colour=INK, fill=False)
    for gpc in range(gpcs):
        x, y = 13 + 18.75 * (gpc % 4), 3 + 19.5 * (gpc // 4)
        diagram.box(x, y, 17.75, 11.5, colour=MUTED)
        diagram.text(x + 8.9, y + 2.2, "GPC")
        for sm in range(int(gpc_sms)):
            place = (x + 1 + 1.78 * (sm // 2), y + 4.4 + 3.2 * (sm % 2), 1.45, 2.8)
            fill = BLUE if (gpc, sm) == (5, 9) else TINT[BLUE]
            diagram.box(*place, colour=BLUE, lw=0.6, facecolor=fill)
    diagram.box(13, 16, 74, 5, "L2 cache", ORANGE)
    for x, edge in [(0.5, (7, 11)), (93, (93, 89))]:
        memory = diagram.box(x, 4, 6.5, 29, colour=ORANGE)
        diagram.text(*memory.centre, "memory", rotation=90)
        diagram.arrow((edge[0], 18.5), (edge[1], 18.5), ORANGE, arrowstyle="-", lw=5)
    diagram.arrow((85, 36), (85, 41), MUTED, arrowstyle="-")
    diagram.text(85, 43, "PCIe, to the host", MUTED)

    for end in [(1, 48), (68, 48)]:
        diagram.arrow((40.6, 33), end, BLUE, arrowstyle="-", linestyle=":")
    diagram.text(40, 45, "one SM", BLUE)
    diagram.box(0.5, 48, 99, 37, colour=BLUE, fill=False)
    for quarter in range(4):
        x = 2 + 24.3 * quarter
        diagram.box(x, 49.5, 23.1, 28.5, colour=MUTED, fill=False)
        diagram.box(x + 1, 50.5, 21.1, 4, "scheduler", MUTED)
        diagram.box(x + 1, 55.5, 21.1, 4, "registers", ORANGE)
        for lane in range(chip_values.WARP):
            place = (x + 1 + 1.33 * (lane % 16), 60.5 + 1.7 * (lane // 16), 1.1, 1.4)
            diagram.box(*place, colour=BLUE, lw=0.6)
        diagram.text(x + 11.5, 65.8, "32 fp32 lanes")
        diagram.box(x + 1, 68.5, 6.6, 8.5, "SFU", BLUE)
        diagram.box(x + 8.6, 68.5, 13.5, 8.5, "tensor\ncore", BLUE)
    diagram.box(2, 79.3, 96, 4.4, "L1 cache and shared memory", ORANGE)
    return diagram.figure


def in_flight(edition: Edition) -> Figure:
    """Above, bandwidth against bytes in flight. The points follow the predicted slope,
    round off its corner, and level out under the memory's bandwidth. Below, the wait
    for a step is nearly constant until the corner, and then climbs steeply."""
    record = edition.record(flight_values.FLIGHT)
    latency = edition.number(flight_values.latency)
    figure, (top, bottom) = style.plot(4.7, nrows=2, sharex=True, height_ratios=[3, 2])
    for chains, colour, marker in [(1, ORANGE, "o"), (2, GREEN, "^"), (8, BLUE, "s")]:
        rows = record.select(part="sweep", chains=chains)
        rows = [row for row in rows if row["blocks"] >= 64] or rows
        held = [row["in_flight_bytes"] for row in rows]
        look = {"color": colour, "marker": marker, "ms": 4, "lw": 0.8}
        name = f"{chains} load{'s' * (chains > 1)} for each thread"
        top.plot(held, [*map(flight_values.walk_rate, rows)], label=name, **look)
        bottom.plot(held, [*map(flight_values.walk_seconds, rows)], **look)
    top.set(xscale="log", yscale="log", ylabel="Bandwidth")
    with suppress(NotMeasured):
        beta = edition.number(flight_values.beta)
        span = np.geomspace(top.dataLim.xmin, top.dataLim.xmax, 300).round()
        rates = [flight_values.little(c, latency, beta) for c in span]
        top.plot(span, rates, label="the rule", **style.PREDICTION)
        bottom.plot(span, span / rates, **style.PREDICTION)
        style.label(top, "ℓβ", latency * beta, beta, MUTED, "above")
    top.margins(y=0.12)
    top.legend(loc="lower right")
    bottom.set(xlabel="Bytes in flight", ylabel="Wait for a step", ylim=(0, None))
    style.ticks_in(top.yaxis, "B/s")
    style.ticks_in(bottom.yaxis, "s")
    style.ticks_in(bottom.xaxis, "B")
    return figure


def pieces(edition: Edition) -> Figure:
    """The time of one addition against the number of launches into which it is cut, on
    logarithmic axes. From Python it is level for a few launches, and then rises along
    the predicted line. From a graph it rises later and stays lower."""
    record = edition.record(offload_values.LAUNCH)
    figure, axes = style.plot(2.9)
    for contender, colour, marker in [("Python", ORANGE, "o"), ("graph", BLUE, "s")]:
        counts = record.column("launches", part="pieces", contender=contender)
        seconds = record.column("seconds", part="pieces", contender=contender)
        axes.plot(counts, seconds, color=colour, marker=marker, ls="")
        style.label(axes, contender, counts[-1], seconds[-1], colour)
    with suppress(NotMeasured):
        floor = edition.number(offload_values.job_floor)
        launch = edition.number(offload_values.launch)
        span = np.geomspace(1, counts[-1], 200)
        axes.plot(span, np.maximum(floor, span * launch), **style.PREDICTION)
        axes.set_ylim(floor / 2, 2 * counts[-1] * launch)
        point = (span[150], span[150] * launch, MUTED)
        style.label(axes, "the rule", *point, "left", xytext=(-6, 7))
    axes.set(xscale="log", yscale="log", xlim=(0.8, 3.5 * counts[-1]))
    axes.set(xlabel="Launches", ylabel="Time for the whole job")
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "s")
    return figure


def crossover(edition: Edition) -> Figure:
    """The time of a square product against its side, on logarithmic axes. The host
    starts lowest and climbs steadily. The card's lines start level, and the host
    crosses them at a side of about two hundred, or several times that with copies."""
    record = edition.record(offload_values.RACE)
    figure, axes = style.plot(4)
    lines = {
        "host": ("host", BLUE, "s", offload_values.host_model),
        "card, with copies": ("with copies", PURPLE, "D", offload_values.copies_model),
        "card": ("card", ORANGE, "o", offload_values.card_model),
        "card, 16-bit": ("card, 16-bit", GREEN, "^", None),
    }
    for contender, (name, colour, marker, model) in lines.items():
        sides = record.column("size", contender=contender)
        seconds = record.column("seconds", contender=contender)
        axes.plot(sides, seconds, color=colour, marker=marker, ms=3.5, lw=1.2)
        style.label(axes, name, sides[-1], seconds[-1], colour)
        if model is not None:
            with suppress(NotMeasured):
                span = np.geomspace(sides[0], sides[-1], 100)
                predicted = [*map(edition.number(model).seconds, span)]
                axes.plot(span, predicted, **style.PREDICTION | {"color": colour})
    axes.plot([], [], label="predicted", **style.PREDICTION)
    axes.legend(loc="upper left", borderaxespad=1.6)
    axes.set(xscale="log", yscale="log", xlim=(0.8 * sides[0], 4.2 * sides[-1]))
    axes.set_ylim(min(record.column("seconds", contender="host")) / 2, None)
    axes.set(xlabel="Side of the matrices", ylabel="Time until the result exists")
    axes.set_xticks([4**power for power in range(2, 7)])
    axes.xaxis.minorticks_off()
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "s")
    return figure


def growth(edition: Edition) -> Figure:
    """Bars on a logarithmic scale, of each card's gain over the V100, divided into more
    SMs, faster SMs and narrower numbers. Faster SMs are the longest part of every bar,
    and narrower numbers grow from nothing to a close second."""
    figure, axes = style.plot(2.7)
    causes = {"more SMs": GREEN, "faster SMs": BLUE, "narrower numbers": ORANGE}
    for y, (*_, chip, wide, narrow) in enumerate(GENERATIONS[1:]):
        reached = 1.0
        factors = map(edition.number, growth_factors(chip, wide, narrow))
        for (cause, colour), factor in zip(causes.items(), factors, strict=True):
            if factor > 1:
                look = {"color": TINT[colour], "edgecolor": colour, "height": 0.68}
                axes.barh(y, reached * (factor - 1), left=reached, **look)
                middle = reached * math.sqrt(factor)
                axes.text(middle, y, f"{factor:.2g}", ha="center", va="center", size=8)
                if y == len(GENERATIONS) - 2:
                    style.label(axes, cause, middle, y + 0.3, colour, "below")
            reached *= factor
        style.label(axes, format_quantity(reached, "×", 2), reached, y)
    axes.set(xscale="log", xlim=(1, 600), ylim=(len(GENERATIONS) - 1.05, -0.5))
    axes.set_yticks(range(len(GENERATIONS) - 1), [g[2] for g in GENERATIONS[1:]])
    axes.set_xlabel("Dense peak in the narrowest float, over the V100's")
    axes.grid(axis="y", visible=False)
    style.ticks_in(axes.xaxis, "×")
    return figure
