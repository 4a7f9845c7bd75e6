"""The chapter's diagrams and plots."""

import numpy as np
from matplotlib.figure import Figure

from figures_src.interconnects import _curves, _diagrams
from figures_src.interconnects import _measured_values as measured
from figures_src.interconnects import _model_values as model
from machine_room import style
from machine_room.edition import Edition
from machine_room.style import BLUE, GREEN, MUTED, ORANGE
from machine_room.units import format_quantity
from snippets.collectives.fit import fit
from snippets.cost.collectives import collective_seconds, tree_all_reduce_seconds

_ALL_REDUCES = {"library": (BLUE, "s"), "ring": (ORANGE, "o"), "tree": (GREEN, "^")}


def node(edition: Edition) -> Figure:
    """Eight GPUs, each with a thick line up to the NVSwitch chips and a thin line down
    to a PCIe switch, which leads to one of two CPUs and to its own network card."""
    rates = (model.nvlink_rate, model.pcie_rate, model.port_rate)
    return _diagrams.draw_node(*map(edition.text, rates)).figure


def pcie(edition: Edition) -> Figure:
    """Bytes per second in each direction against the size of a copy. The curves for
    the two directions rise in an S to a level below the link's rating. With both
    directions in use at once, the level is lower."""
    record = edition.record("card_links")
    figure, axes = style.plot()
    for way, name in (
        ("to card", "to the card"),
        ("from card", "from the card"),
        ("both", "each way, with both at once"),
    ):
        sizes, seconds = _curves.series(record.select(study="copies", way=way))
        look = {"markersize": 7, "mfc": "none"} if way == "to card" else {"ms": 3.5}
        axes.plot(sizes, np.divide(sizes, seconds), linestyle="", label=name, **look)
    line = fit(*_curves.series(record.select(study="copies", way="to card")))
    fitted = [size / line.seconds(size) for size in sizes]
    axes.plot(sizes, fitted, label="fit, to the card", **style.PREDICTION)
    if rating := measured.rating_of(edition, record):
        axes.axhline(rating, **style.CEILING)
        text = f"rating: {format_quantity(rating, 'B/s')}"
        style.label(axes, text, sizes[0], rating, side="above", ha="left")
        axes.set_ylim(0, 1.12 * rating)
    _curves.size_axis(axes, "Size of the copy")
    style.ticks_in(axes.yaxis, "B/s")
    axes.set_ylabel("Rate in one direction")
    axes.legend(loc="upper left", bbox_to_anchor=(0, 0.85))
    return figure


def collectives(edition: Edition) -> Figure:
    """The memory of three ranks before and after each of five collectives. Broadcast
    copies one row to all. All-gather gives every rank each rank's chunk. Reduce-scatter
    leaves one column's sum on each rank, and all-reduce leaves every sum on all of
    them. All-to-all transposes rows and columns."""
    return _diagrams.draw_collectives().figure


def ring(edition: Edition) -> Figure:
    """Four ranks of four chunks, at first and after each of six steps. After three
    steps the chunks on the diagonal hold all four contributions. After six, all do."""
    return _diagrams.draw_ring().figure


def ring_or_tree(edition: Edition) -> Figure:
    """Modelled time against size for a ring and a tree, on 8 ranks and on 512. The tree
    is quicker for small tensors and the ring for large. With more ranks, the ring's
    fixed cost is far higher and the lines cross at a larger size."""
    link = edition.number(model.example_link)
    figure, panels = style.plot(3.1, ncols=2, sharey=True)
    sizes = np.geomspace(2**10, 2**32, 80)
    for axes, ranks in zip(panels, (8, 512), strict=True):
        ring = [collective_seconds("all_reduce", q, ranks, link) for q in sizes]
        tree = [tree_all_reduce_seconds(q, ranks, link) for q in sizes]
        axes.loglog(sizes, ring, color=ORANGE, marker="")
        axes.loglog(sizes, tree, color=GREEN, marker="", linestyle="-.")
        style.label(axes, "ring", 2**13, ring[0], ORANGE, "above")
        style.label(axes, "tree", 2**13, tree[0], GREEN, "below")
        axes.set_title(f"{ranks} ranks")
        _curves.size_axis(axes)
        axes.set_xticks([2**10, 2**20, 2**30])
    panels[0].set(ylabel="Modelled time", ylim=(5e-6, None))
    style.ticks_in(panels[0].yaxis, "s")
    return figure


def gloo(edition: Edition) -> Figure:
    """Time against size for three all-reduces between CPU processes, and the ring's
    predicted time. The ring's is level for small tensors, and then rises."""
    record = edition.record("gloo_sweep")
    figure, axes = style.plot()
    for name, (colour, marker) in _ALL_REDUCES.items():
        sizes, seconds = _curves.series(record.select(contender=name))
        title = "gloo's own" if name == "library" else f"our {name}"
        axes.loglog(sizes, seconds, color=colour, marker=marker, lw=1, label=title)
    predicted = [measured.predicted_ring(record, size) for size in sizes]
    axes.plot(sizes, predicted, label="the ring, predicted", **style.PREDICTION)
    _curves.size_axis(axes)
    style.ticks_in(axes.yaxis, "s")
    axes.set_ylabel(f"Time on {record.rows[0]['ranks']} ranks")
    axes.legend(loc="upper left")
    return figure


def published(edition: Edition) -> Figure:
    """Above, bus bandwidth against size for eight A100s and eight H100s, with fitted
    curves. The A100s level off below their link's rating and the H100s just above
    theirs. Below, the fits' errors, which are worst at a few mebibytes."""
    figure, (rates, gaps) = style.plot(4.6, nrows=2, sharex=True, height_ratios=[3, 1])
    for key, name, rating, colour, marker in (
        ("a100_x8", "A100", model.a100_nvlink_rate, BLUE, "s"),
        ("h100_x8", "H100", model.nvlink_rate, ORANGE, "o"),
    ):
        sweep = _curves.published_sweep(edition, key)
        _curves.draw_fit(rates, gaps, sweep, colour, marker)
        limit = edition.number(rating)
        rates.axhline(limit, **(style.CEILING | {"color": colour, "lw": 0.9}))
        text = f"{name}'s NVLink, one way"
        style.label(rates, text, 8, limit, colour, "above", ha="left")
        best = sweep.bus_factor * sweep.sizes_bytes[-1] / sweep.seconds[-1]
        style.label(rates, f"8 × {name}", 2**32, best + 4e9, colour, "above")
    _curves.label_fit(rates, gaps)
    rates.set_ylim(0, 5.4e11)
    return figure


def own_cards(edition: Edition) -> Figure:
    """Time against size for an all-reduce over all of this machine's GPUs, beside the
    published times for eight H100s. With one GPU the time hardly depends on size."""
    record = edition.record("card_links")
    rows = record.select(study="sweep")
    ranks = rows[0]["ranks"]
    figure, axes = style.plot(3.0)
    cited = _curves.published_sweep(edition, "h100_x8")
    look = {"color": MUTED, "marker": "", "label": "8 × H100, published"}
    axes.loglog(cited.sizes_bytes, cited.seconds, **look)
    for name, (colour, marker) in _ALL_REDUCES.items():
        if own := [row for row in rows if row["contender"] == name]:
            title = "NCCL" if name == "library" else f"our {name}"
            title += f" on {ranks} GPU{'s' * (ranks > 1)}, measured"
            axes.plot(*_curves.series(own), color=colour, marker=marker, label=title)
    _curves.size_axis(axes)
    style.ticks_in(axes.yaxis, "s")
    axes.set_ylabel("Time")
    axes.legend(loc="upper left")
    return figure
