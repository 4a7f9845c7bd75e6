"""The chapter's diagrams and plots."""

import math

import numpy as np
from matplotlib.figure import Figure

from figures_src.limits import values
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, TINT
from snippets.limits import analogue, erasure, reversible

_ACROSS = {"color": MUTED, "linestyle": "--", "lw": 1.2, "marker": ""}


def wells(edition: Edition) -> Figure:
    """Four floors, with circles for where the ball may be. It starts in either of two
    wells. The hill between them is dropped, and it spreads everywhere. The hill and the
    right well are lifted, and it moves left. The empty right well is dropped again."""
    figure, panels = style.plot(2.0, ncols=4, sharey=True)
    ticks = 1000
    protocol = erasure.erase(ticks)
    titles = "0 or 1", "Drop the hill", "Lift the right", "Drop it: 0"
    for stage, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        so_far = protocol[: max(stage * ticks, 2)]
        sites = erasure.simulate(so_far).site
        share = np.bincount(sites, minlength=erasure.SITES) / len(sites)
        edges = np.arange(erasure.SITES + 1) - 0.5
        axes.stairs(so_far[-1], edges, baseline=-2, fill=True, color=TINT[INK])
        axes.stairs(so_far[-1], edges, baseline=None, color=INK)
        axes.scatter(edges[1:] - 0.5, so_far[-1] + 1.5, 220 * share, ORANGE, lw=0)
        axes.set(title=title, ylim=(-2, 23))
        axes.set_xticks([1.5, 6.5], ["0", "1"])
        axes.grid(False)
    panels[0].set(ylabel="Height (kT)")
    return figure


def slowing(edition: Edition) -> Figure:
    """Mean work against the time taken. Erasing falls from two kT and levels off at the
    logarithm of two. Stirring costs nothing. The engine gives back work, approaching
    the same amount from the other side."""
    figure, axes = style.plot(3.5)
    curves = {
        "erase a bit": values.erasing_curve,
        "stir it": values.stirring_curve,
        "erase in reverse": values.engine_curve,
    }
    for name, curve in curves.items():
        ticks, work, errors = zip(*edition.number(curve), strict=True)
        bars = [2 * error for error in errors]
        colour = axes.errorbar(ticks, work, bars)[0].get_color()
        style.label(axes, name, ticks[1], work[1], colour, xytext=(8, 10))
    for sign, name in ((1, "ln 2"), (-1, "−ln 2")):
        axes.axhline(sign * math.log(2), **_ACROSS)
        style.label(axes, name, 110, sign * math.log(2), MUTED, "below")
    axes.set(xscale="log", ylim=(-1, 2.5))
    axes.set(xlabel="Ticks for each of the three moves", ylabel="Mean work (kT)")
    style.ticks_in(axes.xaxis, "")
    return figure


def szilard(edition: Edition) -> Figure:
    """A cycle of four boxes holding one molecule. A wall goes in. The demon notes the
    side in its memory. The molecule pushes the wall out and does work. The box is then
    as it began, but the memory is full, and erasing it takes the work back."""
    diagram = Diagram(36)
    stages = (
        ("Put in a wall", 0.5, "blank", "free"),
        ("Look", 0.5, "left", "free"),
        ("Let it push", 0.85, "left", "gains kT ln 2"),
        ("Forget", None, "blank", "costs kT ln 2"),
    )
    for n, (title, wall, memory, price) in enumerate(stages):
        box = diagram.box(1.5 + 25.5 * n, 6, 20, 12, "", MUTED)
        middle, level = box.centre
        diagram.text(middle, 3, title, fontweight="bold")
        diagram.axes.plot(box.x + (5, 5, 8, 14)[n], level, "o", color=BLUE, ms=8)
        if wall:
            x = box.x + wall * box.width
            diagram.axes.plot([x, x], [6.4, 17.6], color=INK, lw=3, marker="")
        if n == 2:
            diagram.arrow((box.x + 10, level), (box.x + 16, level), BLUE)
        colour = MUTED if memory == "blank" else ORANGE
        diagram.box(box.x, 21, 20, 6, f"memory: {memory}", colour)
        diagram.text(middle, 31.5, price)
        if n < 3:
            diagram.arrow((box.x + 21, level), (box.x + 24.5, level))
    return diagram.figure


def ladder(edition: Edition) -> Figure:
    """Energies on a logarithmic scale of eleven powers of ten, from Landauer's limit
    through a reliable switching, a logic gate and a synaptic event to a measured FLOP
    and a measured byte from memory."""
    figure, axes = style.plot(2.9)
    rungs = (
        ("Erasing a bit", values.limit, INK, "the limit"),
        ("A reliable switching", values.reliable, MUTED, "assumed"),
        ("A logic gate", values.gate, MUTED, "assumed"),
        ("A synaptic event", values.synapse_high, MUTED, "assumed"),
        ("A tensor-core FLOP", values.flop, BLUE, "measured"),
        ("A byte from HBM", values.byte, ORANGE, "measured"),
    )
    for row, (_, value, colour, kind) in enumerate(rungs):
        times = edition.number(value / values.limit)
        fill = style.PAPER if kind == "assumed" else colour
        if value is values.synapse_high:
            span = [edition.number(values.synapse_gap), times]
            axes.plot(span, [row, row], color=colour, marker="o", mfc=fill, ms=7)
        else:
            axes.plot(times, row, color=colour, marker="o", mfc=fill, ms=7)
        style.label(axes, kind, times, row, colour, xytext=(8, 0))
    axes.set_yticks(range(len(rungs)), [rung[0] for rung in rungs])
    axes.set(xscale="log", xlim=(0.2, 3e13), ylim=(-0.5, 5.5))
    axes.set_xticks([1, 1e3, 1e6, 1e9, 1e12], ["1", "10³", "10⁶", "10⁹", "10¹²"])
    axes.set(xlabel="Energy, as a multiple of kT ln 2")
    return figure


def uncomputing(edition: Edition) -> Figure:
    """Nine wires cross twelve Fredkin gates. Five gates add three bits, two copy the
    carry and the sum to spare wires, and the first five in reverse restore the inputs
    and the scratch wires."""
    diagram = Diagram(46)
    before = (1, 1, 0, *reversible.BLANKS)
    after = reversible.run(reversible.CLEAN_ADD, before)
    names = {0: "a", 1: "b", 2: "c", 3: "scratch", 4: "scratch", 5: "carry", 7: "sum"}
    first = 0
    stages = ("Compute", reversible.ADD, BLUE), ("Copy", reversible.COPY, ORANGE)
    for name, gates, colour in (*stages, ("Uncompute", reversible.ADD, BLUE)):
        box = diagram.box(18.3 + 6 * first, 5, 6 * len(gates) - 0.6, 39, "", colour)
        diagram.text(box.centre[0], 2.5, name, colour)
        first += len(gates)
    heights = [8 + 4.1 * wire for wire in range(len(before))]
    for wire, y in enumerate(heights):
        diagram.axes.plot([16, 92], [y, y], color=MUTED, lw=0.7, marker="")
        diagram.text(11, y, names.get(wire, ""), ha="right")
        diagram.text(14, y, str(before[wire]))
        diagram.text(94.5, y, str(after[wire]))
    for index, gate in enumerate(reversible.CLEAN_ADD):
        x, ys = 21 + 6 * index, [heights[wire] for wire in gate]
        diagram.axes.plot([x, x], [min(ys), max(ys)], marker="", color=INK, lw=1)
        for y, marker in zip(ys, "oxx", strict=True):
            diagram.axes.plot(x, y, marker=marker, ms=6, mew=1.4, color=INK)
    return diagram.figure


def ramps(edition: Edition) -> Figure:
    """Heat against the length of the ramp, on logarithmic axes. It starts level at one
    half, then falls in inverse proportion. With a leak it turns at a ramp of a hundred
    and climbs again."""
    figure, axes = style.plot(3.0)
    axes.loglog(values.RAMPS, values.heats(0.0), color=BLUE, marker="", ls="-.")
    axes.loglog(values.RAMPS, values.heats(values.LEAK), color=ORANGE, marker="")
    axes.axhline(0.5, **_ACROSS)
    style.label(axes, "ordinary switching", 30, 0.5, MUTED, "above")
    style.label(axes, "with a leak", 1e3, 0.07, ORANGE)
    style.label(axes, "with none", 1e3, 7e-4, BLUE, "left")
    axes.set(xlabel="Length of the ramp (RC)", ylabel="Heat (CV²)", ylim=(5e-5, 2))
    return figure


def crossbar(edition: Edition) -> Figure:
    """On the left, voltages drive the rows of a grid of conductances and currents add
    down its columns. On the right, the bits that are right rise with the converter's
    bits and then level off, lower for less accurate cells."""
    figure, (grid, axes) = style.plot(2.9, ncols=2, width_ratios=(2, 3))
    grid.set(xlim=(-1.5, 2.7), ylim=(-1.9, 3.2))
    grid.set_axis_off()
    for n, index in enumerate("₁₂₃"):
        grid.plot([-0.8, 2.3], [2 - n] * 2, color=BLUE, marker="")
        grid.plot([n, n], [2.5, -0.8], color=INK, marker="v", markevery=[1], lw=1)
        style.label(grid, f"V{index}", -0.7, 2 - n, BLUE, "left")
        style.label(grid, f"I{index}", n, -0.85, INK, "below")
        for row in range(3):
            ends = [n - 0.4, n], [row, row - 0.4]
            grid.plot(*ends, color=ORANGE, lw=3, marker="")
    style.label(grid, "weights, as conductances", 0.6, 2.6, ORANGE, "above")
    style.label(grid, "to the converters", 1, -1.35, INK, "below")
    for error in values.CELL_ERRORS:
        bits = [values.crossbar_bits(error, b) for b in values.CONVERTER_BITS]
        (line,) = axes.plot(values.CONVERTER_BITS, bits)
        name = f"cell error {100 * error:g}%"
        style.label(axes, name, 10, bits[-1], line.get_color(), "above")
    axes.set(xlabel="Bits of the converter", ylabel="Bits that are right")
    axes.set(ylim=(0, 7.5))
    return figure


def photons(edition: Edition) -> Figure:
    """Energy for an operation against bits of precision. Three parallel lines for
    optical efficiencies climb fourfold with each bit, and cross the level of the
    measured FLOP between ten and fourteen bits."""
    figure, axes = style.plot(3.0)
    bits = range(4, 17)
    for share, colour in zip(values.EFFICIENCIES, (GREEN, ORANGE, BLUE), strict=True):
        joules = [
            analogue.light_joules(b, values.TERMS, values.WAVELENGTH_M, share)
            for b in bits
        ]
        axes.semilogy(bits, joules, color=colour)
        style.label(axes, f"{100 * share:g}% efficient", 16, joules[-1], colour)
    flop = edition.number(values.flop)
    axes.axhline(flop, **style.CEILING)
    style.label(axes, "a measured bf16 FLOP", 6.5, flop, INK, "above")
    axes.set(xlabel="Bits to which each sum is read", xlim=(3.5, 19))
    axes.set(ylabel="Laser energy for an operation", xticks=bits[::2])
    axes.set_yticks([1e-18, 1e-15, 1e-12, 1e-9], ["1 aJ", "1 fJ", "1 pJ", "1 nJ"])
    return figure
