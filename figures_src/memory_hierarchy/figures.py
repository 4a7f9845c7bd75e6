"""The chapter's diagrams and plots."""

from contextlib import suppress

import numpy as np
from matplotlib.figure import Figure

from figures_src.memory_hierarchy import _diagrams
from figures_src.memory_hierarchy import _energy_values as energy_values
from figures_src.memory_hierarchy import _host_values as host_values
from figures_src.memory_hierarchy import _ladder_values as ladder_values
from figures_src.memory_hierarchy._rungs import BANDWIDTH, CYCLES, LATENCY, NAMES
from machine_room import style
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.style import BLUE, GREEN, MUTED, ORANGE
from machine_room.units import format_quantity


def ladder(edition: Edition) -> Figure:
    """A ladder with the arithmetic at the top. Below it are registers, then shared
    memory and L1, all in each SM; L2 on the chip; main memory beside it; and host
    memory and disk across PCIe. Each is labelled with its size and who fills it."""
    v, text = ladder_values, edition.text
    return _diagrams.draw_ladder(
        {
            "registers": f"{text(v.h100_registers)} an SM,\n"
            f"{text(v.h100_all_registers)} in all",
            "L1": f"{text(v.h100_l1)} an SM,\n{text(v.h100_all_l1)} in all",
            "L2": text(v.h100_l2),
            "memory": text(v.h100_memory),
            "host": "up to terabytes",
            "disk": "terabytes",
        }
    )


def staircase(edition: Edition) -> Figure:
    """Cycles for a load against the size of the ring. The line is low and level in L1,
    steps up to a long level stretch in L2, pauses on a short landing between half of
    L2's size and all of it, and ends on a top step in main memory."""
    record = edition.record("card_rungs")
    sizes, cycles = (
        record.column(name, study="rings") for name in ("ring_bytes", "step_cycles")
    )
    figure, axes = style.plot(3.3)
    axes.plot(sizes, cycles, ms=3.5)
    l2_bytes, top = record.machine["cache_bytes"], 1.2 * max(cycles)
    for size in (l2_bytes / 2, l2_bytes):
        axes.axvline(size, **style.PREDICTION)
    style.label(axes, "half of L2", l2_bytes / 2, 0.1 * top, MUTED, "left")
    style.label(axes, "all of L2", l2_bytes, 0.1 * top, MUTED, "right")
    for place, size in [("L1", 2**15), ("L2", 2**21), ("memory", 2**27.7)]:
        level = edition.number(CYCLES[place])
        style.label(axes, NAMES[place], size, level + 0.01 * top, ORANGE, "above")
    axes.set(xscale="log", xlabel="Size of the ring", ylabel="Cycles for a load")
    axes.set(xticks=[2**power for power in range(13, 30, 4)], ylim=(0, top))
    axes.xaxis.minorticks_off()
    axes.grid(axis="x", visible=False)
    style.ticks_in(axes.xaxis, "iB")
    return figure


def saying(edition: Edition) -> Figure:
    """Latency and bandwidth at each rung, on logarithmic scales, beside dashed lines
    that change tenfold at each. The measured points bunch together at L2 and main
    memory, and bandwidth then falls far more than tenfold to the host."""
    places = [place for place in NAMES if place != "L1"]
    figure, panels = style.plot(3.1, ncols=2, sharey=True)
    for axes, values, step, unit, title in [
        (panels[0], LATENCY, 10, "s", "Latency"),
        (panels[1], BANDWIDTH, 0.1, "B/s", "Bandwidth"),
    ]:
        found = {}
        for depth, place in enumerate(places):
            with suppress(NotMeasured):  # Only Linux can read a disk directly.
                found[depth] = edition.number(values[place])
        depths = np.arange(len(places))
        said = found[0] * np.float_power(step, depths)
        axes.plot(said, depths, label="tenfold steps", **style.PREDICTION)
        axes.plot(list(found.values()), list(found), color=ORANGE, label="measured")
        ticks = [1e-9, 1e-6, 1e-3] if unit == "s" else [1e9, 1e12, 1e15]
        axes.set(xscale="log", xlabel=title, xticks=ticks)
        axes.set_xlim(ticks[0] / 3, ticks[-1] * 3)
        axes.xaxis.minorticks_off()
        style.ticks_in(axes.xaxis, unit)
    panels[0].set_yticks(range(len(places)), [NAMES[place] for place in places])
    panels[0].invert_yaxis()
    panels[0].legend(loc="upper right", handlelength=1.4, borderaxespad=0, reverse=True)
    return figure


def banks(edition: Edition) -> Figure:
    """A four by four tile laid across four banks, three times. A row lies in four
    different banks. A column lies all in one. With a spare word after each row, the
    column runs diagonally through all four."""
    return _diagrams.draw_banks()


def strides(edition: Edition) -> Figure:
    """Cycles for a warp's read of shared memory against the stride, with the predicted
    turns as bars. Every point is at the top of its bar: 1 for odd strides, and 2, 4,
    8, 16 or 32 for strides with that factor."""
    rows = edition.record("card_rungs").select(study="banks", pattern="stride")
    rows = [row for row in rows if row["number"] <= 34]
    steps = [row["number"] for row in rows]
    figure, axes = style.plot(2.8)
    turns = [ladder_values.predicted_turns(row["words"]) for row in rows]
    axes.bar(steps, turns, 0.7, color=style.FAINT, label="predicted turns")
    axes.plot(steps, [row["read_cycles"] for row in rows], "o", ms=4, label="measured")
    axes.set_yscale("log", base=2)
    axes.set(xlabel="Words from one lane's address to the next", ylim=(0.6, 80))
    axes.set(ylabel="Cycles for a warp's read", xticks=range(0, 33, 4))
    axes.set_yticks([1, 2, 4, 8, 16, 32])
    axes.grid(axis="x", visible=False)
    style.ticks_in(axes.yaxis, "")
    axes.legend(loc="upper left", ncols=2, borderaxespad=0.2)
    return figure


def tile(edition: Edition) -> Figure:
    """Matrices A, B and C cut into tiles. One tile of C needs a strip of A and a strip
    of B. A block copies one tile from each strip into shared memory, and adds their
    product to totals that it keeps in registers."""
    return _diagrams.draw_tile()


def copies(edition: Edition) -> Figure:
    """The rate of a copy to the card against its size. Pinned copies follow the
    predicted curve up to just under the link's rate. Large pageable copies stay far
    below, beside the rate at which one core copies memory."""
    record = edition.record("host_rungs")
    figure, axes = style.plot(3.4)
    floor, best = map(edition.number, (host_values.copy_floor, host_values.pinned_rate))
    sizes = np.array(record.distinct("copy_bytes", study="copies"))
    smooth = np.geomspace(sizes[0], sizes[-1], 100)
    axes.plot(
        smooth, smooth / (floor + smooth / best), label="the rule", **style.PREDICTION
    )
    for memory, way, name, look in [
        ("pinned", "to card", "pinned", {"color": ORANGE, "marker": "o", "ls": ""}),
        ("pageable", "to card", "pageable", {"color": BLUE, "marker": "s"}),
        (
            "pageable",
            "to pinned",
            "one core, within the host",
            {"color": GREEN, "marker": "^", "ls": ":"},
        ),
    ]:
        seconds = record.column("seconds", study="copies", memory=memory, way=way)
        axes.plot(sizes, sizes / seconds, label=name, **look)
    with suppress(NotMeasured):
        link = edition.number(host_values.link_rate)
        axes.axhline(link, **style.CEILING)
        style.label(axes, "the link", 2 * sizes[0], link, side="above")
        axes.set_ylim(top=1.12 * link)
    axes.set(xscale="log", xlabel="Size of the copy", ylabel="Rate")
    axes.set_xticks([2**power for power in range(12, 29, 4)])
    axes.set_ylim(bottom=0)
    axes.xaxis.minorticks_off()
    style.ticks_in(axes.xaxis, "iB")
    style.ticks_in(axes.yaxis, "B/s")
    axes.legend(loc="upper left", bbox_to_anchor=(0, 0.89), labelspacing=0.25)
    return figure


def joules(edition: Edition) -> Figure:
    """Bars of marginal energy. A multiply-add on the tensor cores is a sliver. Fetching
    one 16-bit number costs several times as much from shared memory, much more from
    L2, and most of all from main memory."""
    bars = [
        ("Multiply-add, tensor cores", "tensor cores", BLUE),
        ("Multiply-add, CUDA cores (fp32)", "registers", BLUE),
        ("Two bytes from shared memory", "shared", ORANGE),
        ("Two bytes from L2", "L2", ORANGE),
        ("Two bytes from main memory", "memory", ORANGE),
    ]
    figure, axes = style.plot(2.3)
    for place, (_, load, colour) in enumerate(bars):
        cost = 2 * edition.number(energy_values.marginal(load))
        axes.barh(place, cost, 0.62, color=colour)
        style.label(axes, format_quantity(cost, "pJ", 2), cost, place)
    axes.set_yticks(range(len(bars)), [name for name, *_ in bars])
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.locator_params(axis="x", nbins=4)
    axes.grid(axis="y", visible=False)
    axes.set_xlabel("Marginal energy")
    style.ticks_in(axes.xaxis, "pJ")
    return figure
