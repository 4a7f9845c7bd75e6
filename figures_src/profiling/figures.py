"""The chapter's diagrams, timelines and plots."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from figures_src.profiling._readings import (
    LADDER,
    PARTS,
    bars,
    call_seconds,
    card_seconds,
    floor_seconds,
    kernel_count,
    part_seconds,
    predicted_seconds,
)
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, PURPLE, RED, TINT
from machine_room.units import format_quantity
from snippets.profiling.two_clocks import Step, schedule

_PART_LOOKS = dict(
    zip(
        PARTS,
        [(BLUE, ""), (ORANGE, "////"), (PURPLE, "xxxx"), (GREEN, "...."), (MUTED, "")],
        strict=True,
    )
)


def two_clocks(edition: Edition) -> Figure:
    """Three pairs of rows, host above card, for four kernels. With a quick host the
    card's row has no gaps. With a slow host the host's has none. With a wait after each
    kernel both have gaps, and the job takes longest."""
    cases = {
        "The card is the slower": Step(1, 3),
        "The host is the slower": Step(3, 1),
        "The host waits for each result": Step(3, 1, waits=True),
    }
    diagram, unit = Diagram(height=54), 5.5
    for number, (title, step) in enumerate(cases.items()):
        top = 18 * number
        diagram.text(1, top + 2, title, ha="left", weight="bold")
        lanes = [("host", step.host_seconds, ORANGE), ("card", step.card_seconds, BLUE)]
        for lane, (name, length, colour) in enumerate(lanes):
            y = top + 5 + 5.6 * lane
            diagram.text(8, y + 2.3, name, ha="right")
            for kernel, ends in enumerate(schedule([step] * 4), start=1):
                left = 10 + unit * (ends[lane] - length)
                diagram.box(left, y, unit * length, 4.6, str(kernel), colour)
    return diagram.figure


def first_trace(edition: Edition) -> Figure:
    """A timeline of the slow block. The host's row and the card's take turns: the card
    is idle through each long bar named rotation, and the host then waits, inside the
    check, until the card has finished."""
    return _timelines(edition, "long", {"as found": ""}, height_inches=1.9)


def host_repaired(edition: Edition) -> Figure:
    """Two timelines. Without the check, the card works during the next call's rotation,
    with narrow gaps. With stored angles the host finishes queueing long before the
    card is done, and the card's row is solid."""
    titles = {"no check": "Without the check", "stored angles": "With stored angles"}
    return _timelines(edition, "long", titles, height_inches=3.3)


def short_traces(edition: Edition) -> Figure:
    """Three timelines for a short prompt. Eager and compiled, the card's row is thin
    kernels with gaps between them. From a graph, the kernels are packed together."""
    titles = {"fused norms": "Eager", "compiled": "Compiled", "graph": "From a graph"}
    return _timelines(edition, "short", titles, height_inches=4.0)


def _timelines(
    edition: Edition, size: str, titles: dict[str, str], height_inches: float
) -> Figure:
    record = edition.record("block_repairs")
    figure, grid = style.plot(
        height_inches, nrows=len(titles), sharex=True, squeeze=False
    )
    for axes, (version, title) in zip(grid[:, 0], titles.items(), strict=True):
        _draw_timeline(axes, record, size, version)
        axes.set_title(title)
    axes.set_xlim(left=0)
    style.ticks_in(axes.xaxis, "s")
    return figure


def _draw_timeline(axes: Axes, record: Record, size: str, version: str) -> None:
    where = {"size": size, "version": version}
    starts = [bar[0] for bar in bars(record, "labels", **where) if bar[2] == "call"]
    # Starting the profiler delays the first call, by more than a short one takes.
    origin = starts[1] if size == "short" else 0.0

    def lane(kind: str, name: str = "") -> list[tuple[float, float]]:
        found = (bar for bar in bars(record, kind, **where) if name in bar[2])
        return [(at - origin, length) for at, length, _ in found if at >= origin]

    calls = lane("labels", "call")
    _host_bars(axes, calls, ORANGE)
    if size == "long":
        room = max(length for _, length in calls) / 4  # enough for a word
        _host_bars(axes, lane("labels", "rotation"), ORANGE, "rotation", room)
        waits = [bar for bar in lane("waits", "Stream") if bar[1] > room / 10]
        _host_bars(axes, waits, RED, "wait", room)
    axes.vlines([at for at, _ in lane("launches")], 1.25, 1.75, color=INK, lw=0.4)
    axes.broken_barh(lane("card"), (0.1, 0.8), color=BLUE, lw=0.15)
    axes.set_yticks([2.5, 1.5, 0.5], ["host", "launches", "card"])
    axes.set_ylim(0, 3.05)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y", visible=False)


def _host_bars(
    axes: Axes,
    spans: list[tuple[float, float]],
    colour: str,
    text: str = "",
    room_seconds: float = 0.0,
) -> None:
    axes.broken_barh(spans, (2.1, 0.8), fc=TINT[colour], ec=colour, lw=0.8)
    for start, length in spans:
        if text and length > room_seconds:
            axes.text(start + length / 2, 2.5, text, ha="center", va="center", size=8)


def operator(edition: Edition) -> Figure:
    """Eager code, the compiler and autograd all call one operator's name. Behind the
    name stand three functions: the launcher, the fake, and the rule for gradients."""
    diagram = Diagram(height=42)
    diagram.box(1, 17, 98, 8, "machine_room::rms_norm", INK)
    columns = [
        ("To run it,\nwith real tensors", "the launcher\nstarts the kernel", ORANGE),
        (
            "To compile it,\nwith fake tensors",
            "the fake describes\nthe results",
            GREEN,
        ),
        (
            "To differentiate it,\nwith a gradient",
            "the backward rule calls\na second operator",
            BLUE,
        ),
    ]
    for number, (asks, answers, colour) in enumerate(columns):
        x = 1 + 33.5 * number
        above = diagram.box(x, 1, 31, 10, asks, MUTED)
        below = diagram.box(x, 31, 31, 10, answers, colour)
        diagram.arrow(above.bottom, (above.centre[0], 17))
        diagram.arrow((above.centre[0], 25), below.top, colour)
    return diagram.figure


def ladder(edition: Edition) -> Figure:
    """A bar for each version on the long prompt, divided among the block's parts. The
    first bar includes much idle time. Fusing attention removes the largest busy part,
    and the last bars are nearly all matmuls, close to the floor."""
    record = edition.record("block_repairs")
    figure, (whole, close) = style.plot(5.0, nrows=2, height_ratios=[4, 5.4])
    _draw_ladder(whole, edition, record, LADDER[:4])
    _draw_ladder(close, edition, record, LADDER[3:])
    whole.set_title("The first three repairs")
    close.set_title("The last four, magnified")
    handles: list = [
        Patch(facecolor=TINT[colour], edgecolor=colour, hatch=hatch, label=part)
        for part, (colour, hatch) in _PART_LOOKS.items()
    ]
    handles += [Patch(facecolor=PAPER, edgecolor=INK, label="whole call")]
    handles += close.plot([], [], "D", color=INK, label="predicted")
    handles += close.plot([], [], **style.PREDICTION, label="floor")
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    return figure


def _draw_ladder(
    axes: Axes, edition: Edition, record: Record, versions: tuple[str, ...]
) -> None:
    for row, version in enumerate(versions):
        seconds = reach = call_seconds(record, "long", version)
        axes.barh(row, seconds, 0.72, facecolor=PAPER, edgecolor=INK, lw=0.8)
        left = 0.0
        for part, length in part_seconds(record, "long", version).items():
            colour, hatch = _PART_LOOKS[part]
            look = {"facecolor": TINT[colour], "edgecolor": colour, "hatch": hatch}
            axes.barh(row, length, 0.5, left, lw=0.6, **look)  # type: ignore[arg-type]
            left += length
        if version != LADDER[0]:
            predicted = predicted_seconds(edition, version)
            axes.plot(predicted, row, "D", color=INK)
            reach = max(seconds, predicted)
        style.label(axes, format_quantity(seconds, "s"), max(reach, left), row)
    axes.axvline(floor_seconds(edition, "long"), **style.PREDICTION)
    axes.set_yticks(range(len(versions)), versions)
    axes.set_xlim(0, 1.2 * call_seconds(record, "long", versions[0]))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    style.ticks_in(axes.xaxis, "s")


def short_ladder(edition: Edition) -> Figure:
    """A bar for each version on the short prompt. The card's busy time shrinks, but
    the bars hardly do until the last, from a graph, which is by far the shortest."""
    record = edition.record("block_repairs")
    figure, axes = style.plot(3.1)
    whole = [call_seconds(record, "short", version) for version in LADDER]
    busy = [card_seconds(record, "short", version) for version in LADDER]
    rows = range(len(LADDER))
    axes.barh(
        rows, whole, 0.72, facecolor=PAPER, edgecolor=INK, lw=0.8, label="whole call"
    )
    axes.barh(rows, busy, 0.5, color=BLUE, label="card busy")
    for row, version in enumerate(LADDER):
        count = kernel_count(record, "short", version)
        text = f"{format_quantity(whole[row], 's')}, {count} kernels"
        style.label(axes, text, max(whole[row], busy[row]), row)
    axes.axvline(floor_seconds(edition, "short"), **style.PREDICTION, label="floor")
    axes.set_yticks(rows, LADDER)
    axes.set_xlim(0, 1.6 * max(whole))
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.locator_params(axis="x", nbins=5)
    style.ticks_in(axes.xaxis, "s")
    axes.legend(loc="lower right")
    return figure
