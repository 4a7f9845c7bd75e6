"""The figures of "How to measure"."""

from itertools import accumulate
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures_src.measuring import _readings as read
from figures_src.measuring import values
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.errors import NotMeasured, Pending
from machine_room.values import Value


def launch_queue(edition: Edition) -> Figure:
    """Two timelines. Python makes three short launches and then waits, while the card
    runs three long kernels. A clock stopped after the launches misses most of the work.
    """
    diagram = Diagram(height=43)
    diagram.text(1, 16, "Python", ha="left", weight="bold")
    diagram.text(1, 29, "Card", ha="left", weight="bold")
    for index in range(3):
        launch = diagram.box(13 + 5.5 * index, 13, 5, 6, str(index + 1), style.ORANGE)
        name = f"kernel {index + 1}"
        kernel = diagram.box(19 + 25.5 * index, 26, 25, 6, name, style.BLUE)
        diagram.arrow(launch.bottom, (kernel.x + 0.5, kernel.y), style.MUTED)
    diagram.box(29.5, 13, 67, 6, "waiting in synchronize()", style.MUTED, ls="--")
    span: dict[str, Any] = {"arrowstyle": "|-|", "mutation_scale": 3}
    diagram.arrow((13, 3), (29, 3), style.RED, **span)
    diagram.text(31, 3, "host clock, no wait: three launches", style.RED, ha="left")
    diagram.arrow((13, 9), (96.5, 9), **span)
    diagram.text(96, 7, "host clock, with the wait", ha="right")
    diagram.arrow((13, 36), (95, 36), **span)
    diagram.text(54, 39.5, "events, stamped by the card as it reaches them")
    return diagram.figure


def queue_fills(edition: Edition) -> Figure:
    """The time at which Python gets each call back. It stays near zero for hundreds of
    calls, then climbs parallel to the line of the card's own progress.
    """
    record = edition.record("timing_mistakes")
    row = record.one(part="queue")
    calls, returned = row["calls"], [0, *row["returned_seconds"]]
    finished = row["finished_seconds"]
    figure, axes = style.plot(2.9)
    axes.plot([0, calls], [0, finished], **style.PREDICTION)
    axes.plot(range(0, calls + 1, row["step"]), returned, color=style.RED, marker="")
    middle = 0.7 * calls, 0.7 * finished
    style.label(axes, "the card, at its average pace   ", *middle, style.MUTED, "left")
    at = int(0.7 * len(returned))
    name = "  Python gets\n  the call back"
    style.label(axes, name, at * row["step"], returned[at], style.RED, va="top")
    if depth := read.queue_depth(record):
        height = returned[at]
        ends = (calls * height / finished, height), (at * row["step"], height)
        axes.annotate("", *ends, arrowprops={"arrowstyle": "<->", "color": style.INK})
        name = f"{depth:.0f} calls ahead"
        style.label(axes, name, ends[0][0], height, side="below", ha="left")
    style.ticks_in(axes.xaxis, "")
    axes.set(xlabel="Calls made", ylabel="Time since the start (s)", xlim=(0, calls))
    return figure


def cache(edition: Edition) -> Figure:
    """Apparent bandwidth against working set. With reused arrays it rises far above the
    data sheet's figure, then falls back as the cache overflows. With rotated arrays it
    climbs smoothly and stays below.
    """
    record = edition.record("timing_mistakes")
    figure, axes = style.plot()
    for inputs, colour, marker in [
        ("reused", style.RED, "X"),
        ("rotated", style.BLUE, "o"),
    ]:
        where = {"form": "z = x + y", "inputs": inputs}
        sizes = record.column("working_set_bytes", **where)
        rates = read.add_rates(record, **where)
        axes.plot(sizes, rates, color=colour, marker=marker)
        at = len(sizes) * 2 // 5
        point = sizes[at], rates[at]
        if inputs == "reused":
            style.label(axes, "the same arrays ", *point, colour, "left")
        else:
            style.label(axes, "in rotation", *point, colour, va="top", xytext=(0, -7))
    _ceiling(axes, edition, values.bandwidth, "data sheet", 0.01)
    cache_bytes = record.machine["cache_bytes"]
    axes.axvline(cache_bytes, **style.PREDICTION)
    axes.set_xscale("log", base=4)
    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    name = "size of the cache"
    style.label(axes, name, cache_bytes, 0.06 * axes.get_ylim()[1], style.MUTED)
    style.ticks_in(axes.xaxis, "iB")
    style.ticks_in(axes.yaxis, "B/s")
    axes.set(xlabel="Working set of one add", ylabel="Bytes ÷ time")
    return figure


def sustained(edition: Edition) -> Figure:
    """Rate, clock and power over a few seconds of load. On random inputs the power
    jumps to the limit, and the clock and the rate fall together. On zeros the power
    stays far lower, and the clock and the rate higher.
    """
    record = edition.record("sustained_load")
    flops = read.projection_flops(record)
    figure, (rate, clock, power) = style.plot(5.4, nrows=3, sharex=True)
    for data, colour in [("zeros", style.RED), ("random", style.BLUE)]:
        row = record.one(part="trace", data=data)
        times = row["start_seconds"]
        for axes, trace in [
            (rate, [flops / seconds / 1e12 for seconds in row["call_seconds"]]),
            (clock, [hz / 1e9 for hz in row["clock_hz"]]),
            (power, row["power_watts"]),
        ]:
            axes.step(times, trace, where="post", color=colour, marker="", lw=1.3)
            style.label(axes, data, times[-1], trace[-1], colour)

    zeros_clock = read.settled(record, "clock_hz", "zeros")
    per_cycle = flops / read.settled(record, "call_seconds", "zeros") / zeros_clock
    predicted = [per_cycle * hz / 1e12 for hz in row["clock_hz"]]
    name = "predicted from the clock"
    rate.step(times, predicted, where="post", label=name, zorder=1, **style.PREDICTION)
    rate.legend(loc="lower right", borderaxespad=0.1)
    _ceiling(rate, edition, values.peak / 1e12, "data sheet", 0.84)
    power.axhline(edition.number(values.power_limit), label="limit", **style.CEILING)
    power.legend(loc="lower right", borderaxespad=0.1)
    rate.margins(y=0.2)
    rate.set(ylabel="Rate (TFLOP/s)")
    clock.set(ylabel="Clock (GHz)")
    power.set(ylabel="Power (W)", xlabel="Time under load (s)", ylim=(0, None))
    return figure


def order(edition: Edition) -> Figure:
    """The time per call in twenty turns, which is least in the first few. Run one after
    the other, A gets all the quickest turns. Interleaved, A and B share them.
    """
    record = edition.record("timing_mistakes")
    figure, panels = style.plot(2.9, ncols=2, sharex=True, sharey=True)
    for axes, schedule in zip(panels, record.distinct("schedule"), strict=True):
        ratios = read.b_over_a(record, schedule)
        typical = ratios.index(sorted(ratios)[len(ratios) // 2])
        row = record.one(schedule=schedule, trial=typical)
        seconds = row["turn_seconds"]
        ends = accumulate(1e3 * t * row["calls_per_turn"] for t in seconds)
        turns = list(zip(row["turns"], ends, seconds, strict=True))
        for who, colour, marker in [("A", style.ORANGE, "o"), ("B", style.BLUE, "s")]:
            points = [(end, t) for name, end, t in turns if name == who]
            look = {"color": colour, "marker": marker, "linestyle": "", "label": who}
            fill = style.PAPER if who == "B" else colour
            axes.plot(*zip(*points, strict=True), markerfacecolor=fill, **look)
        axes.set_title(f"{schedule.capitalize()}\nB ÷ A = {ratios[typical]:.2f}")
        axes.set(xlabel="Time since the start (ms)")
    frame = {"frameon": True, "facecolor": style.PAPER, "edgecolor": style.FAINT}
    panels[0].legend(loc="lower right", **frame)
    panels[0].set(ylabel="Time per call", xlim=(0, None))
    style.ticks_in(panels[0].yaxis, "s")
    return figure


def two_of_four(edition: Edition) -> Figure:
    """Eight weights in two groups of four. The two smallest of each group become zero,
    and the four that remain are stored with their positions.
    """
    weights = [0.9, -0.1, 0.2, -0.7, 0.1, 0.6, -0.8, 0.3]
    diagram = Diagram(height=37)
    for y, name in [(4, "Dense"), (15, "Pruned"), (27, "Packed")]:
        diagram.text(1, y, name, ha="left", weight="bold")
    for group in range(2):
        four, left = weights[4 * group : 4 * group + 4], 16 + 43 * group
        kept = sorted(sorted(range(4), key=lambda i: abs(four[i]))[2:])
        for place, weight in enumerate(four):
            x, text = left + 9.5 * place, str(weight).replace("-", "−")
            diagram.box(x, 1, 9, 6, text, style.BLUE)
            if place not in kept:
                diagram.box(x, 12, 9, 6, "0", style.MUTED, linestyle="--")
                continue
            pruned = diagram.box(x, 12, 9, 6, text, style.BLUE)
            slot = left + 9.5 * (1 + kept.index(place))
            packed = diagram.box(slot, 24, 9, 6, text, style.BLUE)
            diagram.box(slot, 30.5, 9, 5, f"at {place}", style.ORANGE)
            diagram.arrow(pruned.bottom, packed.top, style.MUTED)
    return diagram.figure


# Each mistake, its answer, the right one, and whether a larger answer means slower.
_MISTAKES = [
    ("No wait", values.unwaited, values.waited_on_host, True),
    ("TF32 taken for fp32", values.tf32_time, values.fp32_time, True),
    ("Inputs in the cache", values.reused_time, values.rotated_time, True),
    ("Ordinary mean of ratios", values.right_by_mean, values.right_by_geometric, False),
    ("Zeros for inputs", values.zeros_time, values.sustained_time, True),
    ("A burst for a long run", values.burst_time, values.sustained_time, True),
    ("Running second", values.in_sequence, values.in_turns, True),
    ("Share of the sparse peak", values.share_of_sparse, values.sustained_share, False),
    ("First call in the mean", values.cold_mean, values.warm_median, True),
    ("Timing the launch", values.add_from_python, values.add_in_graph, True),
    ("First call alone", values.first_call, values.warm_median, True),
]


def mistakes(edition: Edition) -> Figure:
    """A bar for each mistake, with its wrong answer and the right one. Not waiting,
    TF32 and the cache flatter the most; the first call is the most pessimistic. Zeros,
    short bursts and running order are out by only a little.
    """
    edition.record("timing_mistakes")
    rows = []
    for name, wrong, right, is_time in _MISTAKES:
        try:
            flattery = edition.number(right / wrong if is_time else wrong / right)
        except (NotMeasured, Pending):
            continue  # A CPU has no graphs, sensors or sparse kernels.
        rows.append((name, edition.text(wrong), edition.text(right), flattery))

    figure, (words, bars) = style.plot(
        0.9 + 0.29 * len(rows), ncols=2, sharey=True, width_ratios=[1.6, 1]
    )
    words.set_axis_off()
    words.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -1.4))
    cell = {"va": "center", "ha": "right", "fontsize": 9}
    words.text(0.76, -1, "Wrong", color=style.RED, weight="bold", **cell)
    words.text(1, -1, "Right", weight="bold", **cell)
    for y, (name, wrong_text, right_text, flattery) in enumerate(rows):
        words.text(0, y, name, **(cell | {"ha": "left"}))
        words.text(0.76, y, wrong_text, color=style.RED, **cell)
        words.text(1, y, right_text, **cell)
        bars.barh(y, flattery - 1, 0.55, left=1, color=style.RED, linewidth=0)
    bars.set_xscale("log")
    bars.axvline(1, color=style.INK, linewidth=0.8)
    bars.set_xticks([0.01, 0.1, 1, 10], ["÷100", "÷10", "1", "×10"])
    bars.tick_params(which="minor", bottom=False)
    bars.tick_params(axis="y", left=False)
    bars.grid(axis="y", visible=False)
    bars.spines["left"].set_visible(False)
    bars.set_xlabel("Apparent ÷ true speed")
    return figure


def _ceiling(axes: Axes, edition: Edition, limit: Value, name: str, x: float) -> None:
    """Draw a data-sheet limit, if the book has this card's data sheet."""
    try:
        y = edition.number(limit)
    except NotMeasured:
        return
    axes.axhline(y, **style.CEILING)
    across = axes.get_yaxis_transform()
    style.label(axes, name, x, y, side="above", ha="left", xycoords=across)
