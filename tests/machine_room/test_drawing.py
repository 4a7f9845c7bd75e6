"""A figure is laid out again exactly when something in it may have changed."""

import multiprocessing

import matplotlib as mpl
import pytest
from matplotlib.figure import Figure

from machine_room._drawing import draw
from machine_room._svg import draw_svg

CODE = """
SCALE = 2

def named(x, place):
    return f"{x + 1}"

def figure(factor=3):
    made = Figure(figsize=(2, 1))
    axes = made.add_subplot(xticks=[1], yticks=[])
    axes.plot([0, 1], [0, 4], color="red")
    label = lambda x, place: f"{x * SCALE * factor + 5}"
    axes.xaxis.set_major_formatter(label)
    mpl.rcParams["svg.fonttype"] = "none"
    return made
"""
NAMED = CODE.replace("formatter(label)", "formatter(named)")


def figure_of(code):
    names = {"__name__": "figures_src.sample.figures", "Figure": Figure, "mpl": mpl}
    exec(code, names)
    return names["figure"]


def test_an_unchanged_figure_is_not_laid_out_again():
    last = drawing_of(CODE) | {"svg": "kept"}
    assert draw(figure_of(f"\n\nOTHER = 1{CODE}"), last, every_glyph=True) == last


def drawing_of(code):
    return draw(figure_of(code), None, every_glyph=True)


def test_nor_is_one_that_another_process_laid_out():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        last = pool.apply(drawing_of, [CODE]) | {"svg": "kept"}
    assert draw(figure_of(CODE), last, every_glyph=True) == last


@pytest.mark.parametrize(
    ("code", "old", "new"),
    [
        (CODE, '"red"', '"blue"'),
        (CODE, "[0, 4]", "[4, 0]"),
        (CODE, "SCALE = 2", "SCALE = 7"),
        (CODE, "factor=3", "factor=7"),
        (CODE, "+ 5", "+ 7"),
        (CODE, "+ 5", "- 5"),
        (CODE, '"none"', '"path"'),
        (NAMED, "x + 1", "x + 7"),
    ],
    ids=lambda text: text.strip()[:9],
)
def test_any_change_is_drawn(code, old, new):
    """Some show only in what matplotlib calls or reads while it draws."""
    last = drawing_of(code)
    changed = figure_of(code.replace(old, new))
    svg = draw(changed, last, every_glyph=True)["svg"]
    assert last["svg"] != svg == draw_svg(changed, every_glyph=True)
