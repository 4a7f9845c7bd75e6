"""An edit to figures.py redraws each figure that it could change, and no other."""

import pytest

from machine_room._figure_code import alt_texts, less_other_figures
from tests.machine_room.sample import edit

FIGURES = '''
HEIGHT = 3


def _axes():
    return plot(HEIGHT)


def alone(edition):
    """One line,
    wrapped."""
    return _axes("a")


def borrowed(edition):
    return _axes("b")


def borrower(edition):
    return borrowed(edition).titled("c")
'''
ALL = {"alone", "borrowed", "borrower"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "figures.py").write_text(FIGURES)
    return tmp_path / "figures.py"


@pytest.mark.parametrize(
    ("old", "new", "redrawn"),
    [
        ('"a"', '"z"', {"alone"}),
        ('"c"', '"z"', {"borrower"}),
        ('"b"', '"z"', ALL),
        ("= 3", "= 4", ALL),
        ("plot(", "diagram(", ALL),
        ("= 3", "= 3  # inches", set()),
    ],
)
def test_what_an_edit_redraws(path, old, new, redrawn):
    before = {name: less_other_figures(path, name) for name in ALL}
    edit(path, old, new)
    assert {n for n in ALL if less_other_figures(path, n) != before[n]} == redrawn


def test_a_private_function_is_no_figure(path):
    expected = {"alone": "One line, wrapped.", "borrowed": "", "borrower": ""}
    assert alt_texts(path) == expected
