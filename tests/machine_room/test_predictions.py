"""Predictions, declared beside a chapter and gathered on one page."""

import re

import pytest

from machine_room import _slow_values
from machine_room._book import Book
from machine_room._chapters import Chapters
from machine_room._checks.records import check_imports
from machine_room._origin import Origin
from machine_room._shelf import Shelf
from machine_room._text.contents import Contents
from machine_room._text.expand import expand
from machine_room._text.markup import Markup
from machine_room.outcomes import outcomes
from tests.machine_room.sample import H200, edit, write_record

bs4 = pytest.importorskip("bs4")

DECLARED = """\
from figures_src.sample import values as v
from machine_room.predictions import BOUND, PROPORTION, cost, speed
from machine_room.values import given

PREDICTIONS = {
    "the-model": [cost(BOUND, "One pass", given(1e-6, "s"), v.fused_time)],
    "the-measurement": [
        speed(PROPORTION, "Gain at {0}", given(2, "×"), "Gain", table=v.times),
    ],
}
"""
VALUES = """\
from machine_room.outcomes import outcomes
from machine_room.values import EDITION, derived

worst = derived(lambda e: max(o.shortfall for o in outcomes(e)), EDITION, unit="×")
"""
FIGURES = '''\
from machine_room import style
from machine_room.outcomes import outcomes


def dots(edition):
    """Each shortfall."""
    figure, axes = style.plot()
    axes.set_title(" ".join(f"{o.shortfall:.2f}" for o in outcomes(edition)))
    return figure
'''
PAGE = "# Predictions\n\nWorst: @(worst).\n\n@(list misses)\n\n@(list predictions)\n"


@pytest.fixture
def declared(root):
    """In the sample's record, the fused pass takes 2 µs and gains threefold."""
    folder = root / "figures_src/predictions"
    folder.mkdir()
    (folder / "values.py").write_text(VALUES, encoding="utf-8")
    (folder / "figures.py").write_text(FIGURES, encoding="utf-8")
    (root / "docs/reference/predictions.md").write_text(PAGE, encoding="utf-8")
    path = root / "figures_src/sample/predictions.py"
    path.write_text(DECLARED, encoding="utf-8")
    return path


def chapters_of(root, reader=None):
    return Chapters(Shelf(Book.find(start=root)), reader)


def build(root, reader=None):
    chapters = chapters_of(root, reader)
    contents = Contents(chapters.book)
    out = expand(chapters, contents, contents.page("predictions"))
    return bs4.BeautifulSoup(out.finish(out.markdown), "html.parser"), out.problems


def rows(table):
    cells = (row.select("td") for row in table.select("tbody tr"))
    return [[" ".join(cell.get_text().split()) for cell in row] for row in cells]


def drawn(root, reader=None):
    svg = chapters_of(root, reader).figure("predictions", "dots").content.svg
    return re.findall(r"<!-- (\d\.\d\d(?: \d\.\d\d)*) -->", svg)[-1]


def test_each_prediction_stands_beside_its_result_and_links_to_its_section(
    root, declared
):
    page, problems = build(root)
    misses, every = page.select("table")
    assert not problems
    assert rows(every) == [
        ["One pass (bound)", "1 µs", "2 µs", "2× worse"],
        ["Gain at 1,024 (proportion)", "2×", "3×", "1.5× better"],
        ["Gain at 4,096 (proportion)", "2×", "3×", "1.5× better"],
    ]
    assert every.select_one("td a")["href"] == "../part/01-sample.html#the-model"
    assert [row[3] for row in rows(misses)] == ["2× worse", "1.5× better"]
    assert "Worst: 2×." in page.get_text()


def test_a_reader_gets_their_own_results_and_is_told_where_they_have_none(
    root, declared
):
    write_record(root, "mine", "A small card", fused=4e-6, sizes=(1024,))
    page, _ = build(root, "mine")
    misses, every = page.select("table")
    theirs = ["2×", "1.5×", "1.33× worse"]
    assert rows(every) == [
        ["One pass (bound; reference)", "1 µs", "2 µs", "2× worse"],
        ["Gain at 1,024 (proportion; mine)", *theirs],
    ]
    assert [row[1:] for row in rows(misses)] == [theirs]
    assert drawn(root, "mine") == "1.33"


def test_what_holds_for_the_reference_chip_alone_is_not_tried_on_another(
    root, declared
):
    write_record(root, "mine", "A small card", fused=4e-6)
    assert drawn(root, "mine") == "4.00 1.33 1.33"
    edit(declared, "v.fused_time)", "v.fused_time, reference_only=True)")
    assert drawn(root, "mine") == "1.33 1.33"


def test_the_default_edition_takes_a_chapter_from_the_card_that_it_shows(
    root, declared
):
    write_record(root, "h200", H200, fused=3e-6)
    assert drawn(root) == "2.00 0.67 0.67"
    assert drawn(root, "h200") == "3.00 1.00 1.00"
    write_record(root, "h100", "An H100", source_hash="stale")
    assert drawn(root) == "3.00 1.00 1.00"


def test_a_pending_prediction_is_listed_as_such(root, declared):
    (root / "results/h100/doubling.json").unlink()
    page, problems = build(root)
    assert not problems
    assert [row[::2] for row in rows(page.select("table")[-1])] == [
        ["One pass (bound)", "not yet measured"],
        ["Gain at … (proportion)", "not yet measured"],
    ]
    assert "Worst: not yet measured." in page.get_text()


def test_a_result_of_zero_or_less_is_listed_with_no_ratio(root, declared):
    edit(declared, "v.fused_time)", "v.fused_time - 3e-6)")
    page, problems = build(root)
    assert not problems
    assert rows(page.select("table")[-1])[0][2:] == ["−1 µs", "–"]
    assert drawn(root) == "0.67 0.67"


def test_the_figure_is_redrawn_when_a_chapter_changes_its_predictions(root, declared):
    assert drawn(root) == "2.00 0.67 0.67"
    edit(declared, "given(1e-6", "given(0.5e-6")
    assert drawn(root) == "4.00 0.67 0.67"
    edit(
        root / "figures_src/sample/values.py",
        '"fused", size=4096',
        '"fused", size=1024',
    )
    assert drawn(root) == "1.00 0.67 0.67"
    declared.write_text("PREDICTIONS = {}\n", encoding="utf-8")
    assert "not yet measured" in build(root)[0].get_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("the-model", "the-modle", "py:6: Unknown section 'the-modle'. Did you mean"),
        ('"Gain",', '"Gains",', "py:8: Unknown column 'Gains'"),
        ("v.times)", 'v.times, skip=["Huge"])', "py:8: Unknown row 'Huge'"),
        ("v.fused_time", "v.floor", "py:6: The result of 'One pass' comes from no"),
        ("v.fused_time", '"Fused"', "needs two values, or a table"),
        ("v.fused_time", "v.gone", "'gone' (figures_src/sample/predictions.py:6)"),
        ("PREDICTIONS", "GUESSES", "must set PREDICTIONS to a dict"),
    ],
)
def test_a_bad_declaration_is_named(root, declared, old, new, message):
    edit(declared, old, new)
    assert any(message in problem.message for problem in build(root)[1])


def test_a_declaration_may_not_reach_torch(root, declared):
    assert not list(check_imports(Book.find(start=root)))
    edit(declared, "PREDICTIONS", "import torch\nPREDICTIONS")
    (problem,) = check_imports(Book.find(start=root))
    assert problem.file == "figures_src/sample/predictions.py"


def test_a_number_drawn_from_the_whole_book_counts_its_records(root):
    shelf = Shelf(Book.find(start=root))
    contents = Contents(shelf.book)
    markup = Markup(shelf, contents, contents.page("sample"))
    many = [Origin("measured", "A card", f"run_{n}", "h100") for n in range(30)]
    sentence = "Measured on A card, in 30 experiments."
    assert (
        markup.note(Origin("derived", "a sum"), many) == f"Derived: a sum. {sentence}"
    )
    assert sentence in markup.credit(many, None)


SIMULATED = """
RUNS = []


def simulate(size):
    RUNS.append(size)
    return size / 1024


def simulated(row):
    return derived(simulate, row[0], unit="×")


PREDICTIONS["the-measurement"] = [
    speed(PROPORTION, "Gain at {0}", simulated, "Gain", table=v.times),
    speed(PROPORTION, "Again", lambda row: 3 * simulated(row), "Gain", table=v.times),
]
"""


def test_a_slow_cell_is_worked_out_again_only_after_an_edit_to_its_code(
    root, declared, monkeypatch
):
    def afresh():
        chapters = chapters_of(root)
        found = chapters.on_reference("predictions", outcomes).content
        runs = chapters.book.module("figures_src.sample.predictions").RUNS
        return [each.predicted.number for each in found], bool(runs)

    monkeypatch.setattr(_slow_values, "_SLOW_SECONDS", 0)
    edit(declared, "import given\n", "import derived, given\n")
    declared.write_text(declared.read_text("utf-8") + SIMULATED, encoding="utf-8")
    assert afresh() == ([1e-6, 1, 4, 3, 12], True)
    edit(root / "figures_src/predictions/values.py", "max(", "min(")
    assert afresh() == ([1e-6, 1, 4, 3, 12], False)
    edit(declared, "/ 1024", "/ 512")
    assert afresh() == ([1e-6, 2, 8, 6, 24], True)
