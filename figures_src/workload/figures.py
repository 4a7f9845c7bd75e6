"""The primer's figures. Memory is orange and arithmetic blue in every diagram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, NullLocator

from figures_src.workload import _predictions, values
from machine_room import style
from machine_room.diagram import Diagram
from machine_room.edition import Edition
from machine_room.style import BLUE, GREEN, INK, MUTED, ORANGE, PAPER, PURPLE
from snippets import facts
from snippets.cost import operators
from snippets.transformer.tokeniser import VOCAB

_BLANK = {"facecolor": PAPER, "edgecolor": "none", "pad": 2}


def _tick_tokens_and_seconds(axes: Axes, tokens: list[int]) -> None:
    axes.xaxis.set_major_locator(FixedLocator(tokens))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    style.ticks_in(axes.xaxis, "")
    style.ticks_in(axes.yaxis, "s")


def machine(edition: Edition) -> Figure:
    """A large memory holding weights and other tensors, joined by a two-way channel
    to a block of arithmetic units that can hold almost nothing.
    """
    diagram = Diagram(height=34)
    memory = diagram.box(1, 6, 34, 22, colour=ORANGE)
    units = diagram.box(67, 6, 32, 22, colour=BLUE)
    diagram.text(18, 3, "Memory", ORANGE, weight="bold")
    diagram.text(83, 3, "Arithmetic", BLUE, weight="bold")
    diagram.box(3, 8, 30, 10, "weights", ORANGE, facecolor=PAPER)
    diagram.box(3, 20, 14, 6, "inputs", ORANGE, facecolor=PAPER)
    diagram.box(19, 20, 14, 6, "results", ORANGE, facecolor=PAPER)
    for row, column in np.ndindex(3, 5):
        x, y = 69 + 5.8 * column, 8 + 6.3 * row
        diagram.box(x, y, 4.8, 5.3, "×+", BLUE, facecolor=PAPER)
    diagram.arrow((memory.right[0], 14), (units.left[0], 14), linewidth=2)
    diagram.arrow((units.left[0], 20), (memory.right[0], 20), linewidth=2)
    diagram.text(51, 11.3, "reads")
    diagram.text(51, 22.7, "writes")
    diagram.text(18, 31.5, f"holds {edition.text(values.h100_capacity)}")
    diagram.text(51, 31.5, f"β = {edition.text(values.h100_bandwidth)} in all")
    diagram.text(83, 31.5, f"P = {edition.text(values.h100_peak)}")
    return diagram.figure


def three_products(edition: Edition) -> Figure:
    """Three matrix products drawn to one scale. The forward pass multiplies x by W
    transposed; the backward pass multiplies dy by W, and dy transposed by x.
    """
    tokens, narrow, wide = 5, 10, 17
    products = [
        ("Forward", ("x", "Wᵀ", "y"), (tokens, narrow, wide), "Tkn"),
        (
            "Backward: for\nthe layer before",
            ("dy", "W", "dx"),
            (tokens, wide, narrow),
            "Tnk",
        ),
        (
            "Backward: for\nthe optimiser",
            ("dyᵀ", "x", "dW"),
            (wide, tokens, narrow),
            "nTk",
        ),
    ]
    diagram = Diagram(height=63)
    for middle, (title, names, sides, letters) in zip(
        (9.5, 28, 52), products, strict=True
    ):
        diagram.text(1, middle, title, ha="left", weight="bold")
        for centre, name, (down, across) in zip(
            (38, 64, 90), names, ((0, 1), (1, 2), (0, 2)), strict=True
        ):
            width, height = sides[across], sides[down]
            colour = ORANGE if "W" in name else INK
            x, y = centre - width / 2, middle - height / 2
            diagram.box(x, y, width, height, name, colour)
            diagram.text(x - 1.5, middle, letters[down], MUTED, style="italic")
            diagram.text(centre, y - 1.6, letters[across], MUTED, style="italic")
        diagram.text(50, middle, "×", fontsize=12)
        diagram.text(76, middle, "=", fontsize=12)
    return diagram.figure


def step_times(edition: Edition) -> Figure:
    """Time against tokens, on logarithmic axes. The forward and backward passes are
    flat and then rise in step; the Adam step is a level line far above their start.
    """
    record = edition.record("training_step")
    dtype = record.settings["dtype"]
    roofs, source = _predictions.limits(edition, record)
    figure, axes = style.plot()
    tokens = record.column("tokens", contender="forward")
    smooth = np.geomspace(1, tokens[-1], 200)
    for name, colour, marker in (("forward", BLUE, "s"), ("backward", GREEN, "^")):
        rows = record.select(contender=name)
        costs = (_predictions.row_cost(rows[0] | {"tokens": t}, dtype) for t in smooth)
        floors = list(map(roofs.time_floor, costs))
        axes.loglog(smooth, floors, **style.PREDICTION | {"color": colour})
        seconds = [row["seconds"] for row in rows]
        axes.plot(tokens, seconds, color=colour, marker=marker)
        style.label(axes, name, tokens[-1], seconds[-1], colour)
    adam = record.one(contender="adam_fused")
    floor = roofs.time_floor(operators.adam_step(adam["elements"], "fp32"))
    ends = [1, tokens[-1]]
    axes.plot(ends, [floor] * 2, **style.PREDICTION | {"color": ORANGE})
    axes.plot([], [], **style.PREDICTION, label=f"the floor of each ({source})")
    axes.plot(ends, [adam["seconds"]] * 2, color=ORANGE, marker="")
    style.label(axes, "fused Adam step", 1, adam["seconds"], ORANGE, "above", ha="left")
    axes.legend(loc="upper left")
    _tick_tokens_and_seconds(axes, [4**n for n in range(8)])
    axes.set(xlabel="Tokens in the step", ylabel="Time", title=record.short_device)
    return figure


def block(edition: Edition) -> Figure:
    """A token's vector runs down through embedding, repeated blocks and an output
    layer. In each block, attention and then the MLP branch off and are added back.
    """
    diagram = Diagram(height=84)
    spine = 14
    diagram.text(spine, 2, "token")
    diagram.arrow((spine, 4), (spine, 7))
    diagram.box(3, 7, 22, 6, "embedding", ORANGE, linewidth=2)
    diagram.text(27, 10, "look up one of V rows, each D wide", MUTED, ha="left")
    diagram.box(3, 16, 96, 53, colour=MUTED, fill=False, linestyle="--")
    diagram.text(97, 66.5, "one block of L", MUTED, ha="right")
    diagram.arrow((spine, 13), (spine, 72), linewidth=2)
    diagram.box(3, 72, 22, 6, "norm, output", ORANGE, linewidth=2)
    diagram.text(27, 75, "a D × V product", MUTED, ha="left")
    diagram.arrow((spine, 78), (spine, 81))
    diagram.text(spine, 82.4, "V logits")

    halves = [
        (
            26.5,
            39.5,
            ["query", "key", "value"],
            "attention\nover earlier\ntokens",
            "out",
        ),
        (51, 61.5, ["gate", "up"], "SwiGLU", "down"),
    ]
    for middle, back, matrices, mixer, last in halves:
        norm = diagram.box(20, middle - 2.5, 10, 5, "norm", BLUE)
        diagram.arrow((spine, middle), norm.left)
        height = 6 * len(matrices) - 1
        mix = diagram.box(56, middle - height / 2, 19, height, mixer, BLUE)
        for index, name in enumerate(matrices):
            matrix = diagram.box(
                37, mix.y + 6 * index, 13, 5, name, ORANGE, linewidth=2
            )
            diagram.arrow(norm.right, matrix.left)
            diagram.arrow(matrix.right, (mix.x, matrix.right[1]))
        out = diagram.box(81, middle - 2.5, 13, 5, last, ORANGE, linewidth=2)
        diagram.arrow(mix.right, out.left)
        plus = diagram.box(spine - 2, back - 2, 4, 4, "+", BLUE, zorder=2.5)
        diagram.arrow(out.bottom, (out.bottom[0], back), arrowstyle="-")
        diagram.arrow((out.bottom[0], back), plus.right)
    return diagram.figure


def attention(edition: Edition) -> Figure:
    """Left, a triangle of scores in which each query meets the keys up to its own,
    with the last row marked as a decode step. Right, eight query heads joined in
    fours to two heads of keys and values.
    """
    words = ["The", "cat", "sat", "on", "the", "mat"]
    diagram = Diagram(height=53)
    left, top, side = 10, 13, 6.2
    diagram.text(1, 2, "One head's scores", ha="left", weight="bold")
    diagram.text(left + 3 * side, 7, "keys", MUTED)
    diagram.text(1.5, top + 3 * side, "queries", MUTED, rotation=90)
    for row, word in enumerate(words):
        diagram.text(left - 1, top + (row + 0.45) * side, word, ha="right")
        diagram.text(left + (row + 0.45) * side, top - 2.2, word)
        for column in range(len(words)):
            place = left + column * side, top + row * side, side - 0.6, side - 0.6
            if column > row:
                diagram.box(
                    *place, colour=MUTED, fill=False, linestyle=":", linewidth=0.6
                )
            elif word == words[-1]:
                diagram.box(*place, colour=BLUE, facecolor=BLUE)
            else:
                diagram.box(*place, colour=BLUE)
    diagram.text(left + 4.45 * side, top + 0.95 * side, "masked", MUTED, bbox=_BLANK)
    diagram.text(
        left + 6 * side + 0.5, top + 5.45 * side, "← the newest token", ha="left"
    )

    diagram.text(56, 2, "Grouped heads", ha="left", weight="bold")
    diagram.text(77.5, 9.5, "H query heads", MUTED)
    for group in range(2):
        x = 56 + 22.5 * group
        shared = diagram.box(x, 28, 20.5, 7, "keys, values", ORANGE)
        for head in range(4):
            query = diagram.box(x + 5.3 * head, top, 4.6, 5.6, "q", BLUE)
            diagram.arrow((shared.x + 5.75 + 3 * head, shared.y), query.bottom)
    diagram.text(77.5, 38.5, "each group shares a KV head", MUTED)
    return diagram.figure


def learning(edition: Edition) -> Figure:
    """Perplexity against training steps, on logarithmic axes. It starts at the size of
    the vocabulary and falls past the levels reached by counting bytes and pairs.
    """
    record = edition.record("learning_curve")
    figure, axes = style.plot(3.1)
    steps = record.column("step", predictor="model")
    scores = record.column("perplexity", predictor="model")
    levels = {
        "guessing evenly": VOCAB,
        "counting bytes": record.one(predictor="bytes")["perplexity"],
        "counting pairs of bytes": record.one(predictor="pairs")["perplexity"],
    }
    for name, level in levels.items():
        axes.axhline(level, **style.PREDICTION)
        style.label(axes, name, 3, level, MUTED, "above", xytext=(0, 2))
    axes.plot(steps, scores, color=ORANGE, marker="o")
    style.label(axes, "the small model", steps[3], scores[3], ORANGE, xytext=(7, 4))
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set_yscale("log")
    axes.xaxis.set_major_locator(FixedLocator([0, *(4**n for n in range(6))]))
    axes.yaxis.set_major_locator(FixedLocator([4**n for n in range(1, 5)]))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(NullLocator())
        style.ticks_in(axis, "")
    axes.set(xlim=(-0.3, 1.4 * steps[-1]), ylim=(3, 420))
    axes.set(xlabel="Training steps", ylabel="Perplexity on held-out text")
    return figure


def prompt_times(edition: Edition) -> Figure:
    """The time of one pass against its tokens, on logarithmic axes. The floor is level
    and then climbs; the products alone follow it closely, the whole model higher up.
    """
    record = edition.record("model_passes")
    (key,), dtype = record.distinct("model"), record.settings["dtype"]
    roofs, source = _predictions.limits(edition, record)
    figure, axes = style.plot()
    tokens = record.distinct("tokens", phase="prompt")
    smooth = np.geomspace(1, tokens[-1], 200)
    model = _predictions.shape(key)
    costs = (_predictions.weights_cost(model, t, dtype) for t in smooth)
    floors = list(map(roofs.time_floor, costs))
    for name, words, colour, marker in (
        ("whole", "the whole model", ORANGE, "o"),
        ("products", "its products with weights alone", BLUE, "s"),
    ):
        seconds = record.column("seconds", phase="prompt", contender=name)
        axes.plot(tokens, seconds, color=colour, marker=marker, label=words)
    axes.loglog(smooth, floors, **style.PREDICTION, label=f"floor ({source})")
    one_token = _predictions.weights_cost(model, 1, dtype)
    corner = floors[0] * roofs.flops_per_second / one_token.flops
    if 1 < corner < tokens[-1]:
        style.label(axes, "the corner", corner, floors[0], MUTED, xytext=(8, 0))
    axes.legend(loc="upper left")
    _tick_tokens_and_seconds(axes, [4**n for n in range(6)])
    axes.set(xlabel="Tokens in the pass", ylabel="Time for the pass")
    axes.set_title(f"{facts.model(key).name} on {record.short_device}")
    return figure


def decode_times(edition: Edition) -> Figure:
    """The time for one new token against the context, on logarithmic axes. Without a
    cache it soon climbs steeply; with one it stays level until the context is long.
    """
    record = edition.record("model_passes")
    (key,), dtype = record.distinct("model"), record.settings["dtype"]
    roofs, source = _predictions.limits(edition, record)
    figure, axes = style.plot()
    contexts = record.distinct("context", phase="decode", batch=1)
    rerun = record.select(phase="prompt", contender="whole")
    rerun = [row for row in rerun if row["tokens"] >= 16]
    lengths = [row["tokens"] for row in rerun]
    seconds = [row["seconds"] for row in rerun]
    axes.loglog(lengths, seconds, color=PURPLE, marker="D", label="no cache")
    for name, kind, colour, marker in (
        ("plain", "plain", ORANGE, "o"),
        ("library", "fused", BLUE, "s"),
    ):
        seconds = record.column("seconds", phase="decode", batch=1, contender=name)
        words = f"cache, {kind} attention"
        axes.plot(contexts, seconds, color=colour, marker=marker, label=words)
    smooth = np.geomspace(lengths[0], contexts[-1], 200)
    model = _predictions.shape(key)
    moved = (_predictions.decode_bytes(model, 1, s, dtype) for s in smooth)
    floors = [size / roofs.bytes_per_second for size in moved]
    axes.plot(smooth, floors, **style.PREDICTION, label=f"floor with cache ({source})")
    axes.legend(loc="upper left")
    axes.set_ylim(top=3 * axes.get_ylim()[1])  # room for the legend
    _tick_tokens_and_seconds(axes, [16, 128, 2048, 16_384, 131_072])
    axes.set(xlabel="Tokens of context", ylabel="Time for one new token")
    axes.set_title(f"{facts.model(key).name} on {record.short_device}")
    return figure
