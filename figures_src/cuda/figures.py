"""The chapter's diagrams and plots."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures_src.cuda._ladder_values import CEILINGS, TITLES, peak, rate
from figures_src.cuda._pattern_values import block_start_rate
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.style import BLUE, FAINT, GREEN, INK, MUTED, ORANGE
from machine_room.units import format_quantity
from snippets.cuda import seats as seatings


def butterfly(edition: Edition) -> Figure:
    """Eight lanes hold 3, 1, 4, 1, 5, 9, 2 and 6. In three rounds each adds the value
    of the lane four, two and one away, after which every lane holds 31."""
    diagram = Diagram(height=47)
    held = [3, 1, 4, 1, 5, 9, 2, 6]
    diagram.text(15, 2, "lane", MUTED, ha="right")
    for lane in range(8):
        diagram.text(23 + 10.2 * lane, 2, str(lane), MUTED)
    for level, flip in enumerate([4, 2, 1, 0]):
        y = 4.5 + 12 * level
        for lane, value in enumerate(held):
            x, feeds_first = 23 + 10.2 * lane, lane < max(2 * flip, 1)
            diagram.box(x - 3.6, y, 7.2, 5, str(value), BLUE if feeds_first else MUTED)
            for to in {lane, lane ^ flip} if flip else ():
                colour = BLUE if feeds_first and to < flip else FAINT
                ends = (x, y + 5), (23 + 10.2 * to, y + 12)
                diagram.arrow(*ends, colour, arrowstyle="-", zorder=colour == BLUE)
        if flip:
            diagram.text(15, y + 8.5, f"flip = {flip}", ha="right")
            held = [held[lane] + held[lane ^ flip] for lane in range(8)]
    return diagram.figure


def outer_product(edition: Edition) -> Figure:
    """With one result, a thread loads two words for one multiply-add. With eight by
    eight results, a column of eight words and a row of eight feed sixty-four."""
    diagram = Diagram(height=50)
    cell = 3.9
    for left, top, side in [(12, 21, 1), (54, 7, 8)]:
        for i in range(side):
            along = 5.4 + cell * i
            diagram.box(left, top + along, cell, cell, colour=ORANGE)
            diagram.box(left + along, top, cell, cell, colour=ORANGE)
            for j in range(side):
                diagram.box(left + along, top + 5.4 + cell * j, cell, cell, colour=BLUE)
        middle = 5.4 + cell * side / 2
        diagram.text(left - 1.2, top + middle, "from A", ha="right")
        diagram.text(left + middle, top - 2.4, "from B")
    diagram.text(18, 47.5, "2 words, 1 multiply-add", weight="bold")
    diagram.text(73, 47.5, "16 words, 64 multiply-adds", weight="bold")
    return diagram.figure


def seats(edition: Edition) -> Figure:
    """The results of one warp. Seated in rows, it has a strip of 16 by 128, and each
    lane a square of 8 by 8. Seated in squares, it has 32 by 64, and each lane has four
    patches of 4 by 4, one in each quarter."""
    diagram = Diagram(height=67)
    diagram.text(2, 2, "In rows: 16 × 128 results", ha="left", weight="bold")
    for lane, (row, column) in enumerate(seatings.SEATS["in rows of 16"]):
        colour = ORANGE if lane == 0 else BLUE if lane < 8 else MUTED
        diagram.box(2 + 0.75 * column, 5 + 0.75 * row, 6, 6, str(lane), colour)

    diagram.text(2, 23, "In squares: 32 × 64 results", ha="left", weight="bold")
    for lane, (row, column) in enumerate(seatings.SEATS["4 x 8, in squares"]):
        for down, across in [(0, 0), (0, 32), (16, 0), (16, 32)]:
            first = not (down or across)
            colour = ORANGE if lane == 0 else BLUE if first and lane < 8 else MUTED
            x, y = 2 + 1.25 * (column + across), 26 + 1.25 * (row + down)
            diagram.box(x, y, 5, 5, str(lane) if first or lane == 0 else "", colour)
    diagram.text(84, 36, "each lane's\nfirst patch\nis numbered", MUTED, ha="left")
    return diagram.figure


def relay(edition: Edition) -> Figure:
    """Data passes from global memory to the courier's registers, to one of two tiles in
    shared memory, to the next operands, to the present ones and into the totals."""
    diagram = Diagram(height=36)
    stages = [
        ("global\nmemory", ORANGE, "all the rest"),
        ("courier's\nregisters", GREEN, "the next step"),
        ("tiles in\nshared memory", ORANGE, "this step"),
        ("next\noperands", GREEN, "the next term"),
        ("operands\nand totals", BLUE, "this term"),
    ]
    boxes = []
    for number, (name, colour, holds) in enumerate(stages):
        x = 0.5 + 20.4 * number
        if number == 2:
            boxes.append(diagram.box(x, 7, 17.4, 8, "those\ntiles", colour))
            boxes.append(diagram.box(x, 19, 17.4, 8, "these\ntiles", colour))
            diagram.text(x + 8.7, 3.5, name.split("\n")[1], MUTED)
        else:
            boxes.append(diagram.box(x, 7 + 12 * (number > 2), 17.4, 8, name, colour))
        diagram.text(x + 8.7, 18 + 12 * (number > 1), holds, MUTED)
    for start, end in [(0, 1), (1, 2), (3, 4), (4, 5)]:
        diagram.arrow(boxes[start].right, boxes[end].left, INK)
    diagram.arrow(boxes[2].bottom, boxes[3].top, INK, arrowstyle="<|-|>")
    diagram.text(60.5, 13.5, "exchanged at each barrier", ha="left")
    return diagram.figure


def _bandwidths(
    axes: Axes, record: Record, study: str, trips: int, names: dict[str, str]
) -> list[int]:
    """A line for each family of contenders, which are named family/size."""
    rates = {
        row["contender"]: 4 * trips * row["n"] / row["seconds"]
        for row in record.select(study=study)
    }
    sizes: list[int] = []
    for (family, label), colour, marker in zip(
        names.items(), (ORANGE, GREEN), "o^", strict=True
    ):
        sizes = [int(c.split("/")[1]) for c in rates if c.startswith(f"{family}/")]
        line = [rates[f"{family}/{size}"] for size in sizes]
        axes.plot(sizes, line, color=colour, marker=marker, label=label)
    axes.axhline(rates["library"], color=BLUE, lw=1.2, label="PyTorch", zorder=1)
    axes.set_xscale("log", base=2)
    axes.set_xticks(sizes)
    axes.set(ylim=(0, 1.12 * max(rates.values())), ylabel="Bytes moved each second")
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "B/s")
    return sizes


def launch_shapes(edition: Edition) -> Figure:
    """Bandwidth against threads in a block. With one element a thread it doubles with
    the block and then stalls short of PyTorch. With four it is level with PyTorch
    from 64 threads up."""
    figure, axes = style.plot(3.0)
    names = {"four": "four elements a thread", "one": "one element a thread"}
    sizes = _bandwidths(axes, edition.record("cuda_patterns"), "add", 3, names)
    fine = [sizes[0] * 2 ** (i / 8) for i in range(25)]
    starts = edition.number(block_start_rate)
    for items, label in [(1, "limit on starting blocks"), (4, None)]:
        limit = [12 * items * threads * starts for threads in fine]
        axes.plot(fine, limit, **style.PREDICTION, label=label, zorder=1)
    axes.set(xlabel="Threads in a block")
    axes.legend(loc="lower right")
    return figure


def sum_speeds(edition: Edition) -> Figure:
    """Bandwidth against the elements that each thread sums alone. Shuffles beat the
    tree at one element, and both rise to about PyTorch's speed by sixteen."""
    figure, axes = style.plot(2.9)
    names = {"shuffles": "shuffles", "tree": "tree in shared memory"}
    _bandwidths(axes, edition.record("cuda_patterns"), "sum", 1, names)
    axes.set(xlabel="Elements that each thread adds up by itself")
    axes.legend(loc="lower right")
    return figure


def ladder(edition: Edition) -> Figure:
    """Bars of FLOPs a second for eight rungs and cuBLAS, each rung with a mark at its
    ceiling. The largest step is to register tiles, and the last bar equals cuBLAS's."""
    figure, axes = style.plot(3.5)
    speeds = [edition.number(rate(rung)) / 1e12 for rung in TITLES]
    colours = [ORANGE] * len(CEILINGS) + [BLUE]
    axes.barh(list(TITLES.values()), speeds, height=0.62, color=colours)
    top = edition.number(peak) / 1e12
    ceilings = [top * share for share in CEILINGS.values()]
    axes.plot(
        ceilings, range(len(ceilings)), color=INK, marker="|", ms=15, mew=1.8, ls=""
    )
    style.label(axes, "ceiling", ceilings[3], 3)
    axes.axvline(top, **style.PREDICTION)
    style.label(axes, "fp32 peak", top, 0, MUTED, "left")
    for row, speed in enumerate(speeds):
        text = format_quantity(speed, digits=2 if speed < 10 else 3)
        if speed > top / 12:
            style.label(axes, text, speed, row, style.PAPER, "left")
        else:
            style.label(axes, text, max(speed, *ceilings[row : row + 1], 0), row)
    axes.set(xlabel="TFLOP/s", xlim=(0, 1.03 * top), ylim=(len(speeds) - 0.4, -0.6))
    axes.grid(axis="y", visible=False)
    return figure
