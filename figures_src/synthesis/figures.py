"""The figures of the synthesis."""

from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures_src.synthesis import _diagrams, values
from figures_src.workload import values as workload
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PURPLE
from machine_room.values import Value

_Part = tuple[str, Value, str]  # A label, its seconds and its colour.


def aisle(edition: Edition) -> Figure:
    """The twelve stations in a column. A token goes down the left, and finds tolls,
    idle SMs and a wait for memory. A training step comes up the right, and finds full
    tiles, the power limit and a shortage of capacity."""
    diagram = Diagram(_diagrams.AISLE_HEIGHT)
    _diagrams.aisle(diagram)
    return diagram.figure


def token_budget(edition: Edition) -> Figure:
    """Three bars. The floor is well short of the measured time. The budget adds a
    toll for each kernel, and is a little longer than the measurement, with the excess
    in the small kernels."""
    figure, axes = style.plot(2.5)
    bars = {
        "Floor": [("weights", values.token_floor, ORANGE)],
        "Budget": [
            ("weights, at a copy's rate", values.reading, ORANGE),
            ("tolls", values.product_tolls, PURPLE),
            ("small kernels' tolls", values.between_budget, PURPLE),
        ],
        "Measured": [
            ("products with weights", workload.products_time, INK),
            ("all the rest", workload.between_time, INK),
        ],
    }
    _stack(edition, axes, bars)
    axes.set_xlabel("Time for one token (ms)")
    return figure


def step_budget(edition: Edition) -> Figure:
    """Three bars. The products at the data sheet's peak are under half of the
    measured time. With their shortfall, attention, vector work and the loss, the
    budget is nearly as long as the measurement."""
    figure, axes = style.plot(2.5)
    bars = {
        "Floor": [("products at the peak", values.at_the_peak, BLUE)],
        "Budget": [
            ("products at the sustained rate", values.products, BLUE),
            ("attention", values.attention, GREEN),
            ("vector\nwork", values.vector_work, ORANGE),
            ("loss", values.loss, ORANGE),
        ],
        "Measured": [("both passes", values.step_time, INK)],
    }
    _stack(edition, axes, bars)
    axes.set_xlabel("Time for one batch (ms)")
    return figure


def _stack(edition: Edition, axes: Axes, bars: Mapping[str, Sequence[_Part]]) -> None:
    lengths = [[1e3 * edition.number(p[1]) for p in parts] for parts in bars.values()]
    longest = max(map(sum, lengths))
    for row, parts in enumerate(bars.values()):
        left = 0.0
        for (name, _, colour), length in zip(parts, lengths[row], strict=True):
            look = {"color": style.TINT[colour], "edgecolor": colour}
            axes.barh(row, length, 0.62, left, **look)  # type: ignore[arg-type]
            middle = left + length / 2
            if length / longest > 0.014 * max(map(len, name.splitlines())):
                axes.text(middle, row, name, ha="center", va="center", fontsize=9)
            else:
                style.label(axes, name, middle, row - 0.27, colour, "above")
            left += length
        style.label(axes, f"{left:.3g}" if left >= 10 else f"{left:.2f}", left, row)
    axes.set_yticks(range(len(bars)), list(bars))
    axes.set(xlim=(0, 1.1 * longest), ylim=(len(bars) - 0.5, -0.5))
    axes.grid(axis="y", visible=False)


def ridges(edition: Edition) -> Figure:
    """The ridge grows from tens of FLOPs a byte at shared memory to tens of thousands
    at the network. One token supplies one FLOP a byte to main memory. A training step
    supplies more than main memory asks, and just more than the network does."""
    figure, axes = style.plot(2.7)
    rows = {name: row for row, name in enumerate(values.RUNGS)}
    asked = [edition.number(ridge) for ridge in values.RUNGS.values()]
    axes.barh(list(rows), asked, 0.55, color=style.TINT[INK], edgecolor=MUTED)
    memory, token = rows["Main memory"], edition.number(values.token_intensity)
    axes.plot([token], [memory], "o", color=ORANGE, ms=7)
    style.label(axes, "one token", token, memory, ORANGE)
    supplied = {
        "Main memory": (values.step_intensity, "a step's products"),
        "NVLink": (values.link_intensity, "its gradients"),
        "Network port": (values.link_intensity, "its gradients"),
    }
    for name, (value, text) in supplied.items():
        axes.plot([edition.number(value)], [rows[name]], "s", color=BLUE, ms=7)
        style.label(axes, text, edition.number(value), rows[name], BLUE)
    axes.set(xscale="log", xlim=(0.5, 6e5), xlabel="FLOPs for each byte that crosses")
    style.ticks_in(axes.xaxis, "")
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    return figure


def wiring(edition: Edition) -> Figure:
    """Four tokens enter five kinds of layer. In an MLP each goes straight up. In a
    convolution each output also sees the token before, and in attention all earlier
    tokens. In a recurrence each output waits for the one before. With experts, the
    tokens go to different weights."""
    diagram = Diagram(52)
    _diagrams.wiring(diagram)
    return diagram.figure


def intensities(edition: Edition) -> Figure:
    """Intensity against the length of one sequence. The MLP and the convolution cross
    an H100's ridge at a few hundred tokens, and attention and the experts later. The
    recurrence and the depthwise convolution stay near one FLOP a byte."""
    figure, axes = style.plot(3.6)
    tokens = [2**power for power in range(14)]
    colours = ORANGE, BLUE, GREEN, PURPLE, MUTED, INK
    for (name, count), colour in zip(values.LAYERS.items(), colours, strict=True):
        found = [count(n).intensity for n in tokens]
        axes.plot(tokens, found, label=name, color=colour, ms=3.5)
    ridge = edition.number(values.H100).ridge
    axes.axhline(ridge, **style.PREDICTION)
    style.label(axes, "an H100's ridge", 30, ridge, MUTED, "above")
    axes.set(xscale="log", yscale="log", xlabel="Tokens in one sequence")
    axes.set_ylabel("Intensity (FLOPs per byte)")
    for axis in (axes.xaxis, axes.yaxis):
        style.ticks_in(axis, "")
    figure.legend(loc="outside upper center", ncols=3)
    return figure
