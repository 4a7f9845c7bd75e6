"""Nothing wrong is kept or recalled when an author or another process is at work."""

import enum
from pathlib import Path

import pytest

from machine_room import _slow_values, _source_hash
from machine_room._book import Book
from machine_room._cache import forgetting_if_edited, recall, remember
from machine_room._chapters import Chapters
from machine_room._shelf import Shelf
from machine_room._text.contents import Contents
from machine_room._text.kept import KeptPages
from machine_room.values import EDITION
from tests.machine_room.sample import PAGE, edit, write_record

FIGURES, VALUES = "figures_src/sample/figures.py", "figures_src/sample/values.py"
KERNEL = "kernels/doubling.py"


def chapters_of(root, reader=None):
    return Chapters(Shelf(Book.find(start=root)), reader)


def hash_of(root):
    return Shelf(Book.find(start=root)).source_hashes()["doubling"]


def test_a_figure_edited_during_a_build_is_drawn_by_the_next(root):
    edit(root / FIGURES, '"Memory"', '"Store"')
    building = chapters_of(root)
    with forgetting_if_edited(building.book):
        building.figure("sample", "passes")
        edit(root / FIGURES, '"Elements"', '"Zebras"')
        building.figure("sample", "timings")
    assert "Zebras" in chapters_of(root).figure("sample", "timings").content.svg


def test_a_value_edited_during_a_build_is_shown_by_the_next(root, monkeypatch):
    def page_of(chapters):
        contents = Contents(chapters.book)
        page = KeptPages(chapters, contents).expanded(contents.pages["sample"])
        return page.finish(page.markdown)

    monkeypatch.setattr(_slow_values, "_SLOW_SECONDS", 0)
    edit(root / PAGE, "@(floor)", "@(floor) @(gigabyte)")
    building = chapters_of(root)
    with forgetting_if_edited(building.book):
        building.names("sample")
        edit(root / VALUES, "given(1e9", "given(7e9")
        page_of(building)
    assert "7\u00a0GB" in page_of(chapters_of(root))


def test_an_edit_to_a_page_during_a_build_loses_nothing(root):
    book = Book.find(start=root)
    with forgetting_if_edited(book):
        remember(book, "entry", "key", 1)
        edit(root / PAGE, "@(floor)", "@(gigabyte)")
    assert recall(book, "entry", "key") == 1


def test_hashes_that_another_process_has_just_replaced_are_not_used(root, monkeypatch):
    before, last_kept = hash_of(root), _source_hash.last_kept
    edit(root / KERNEL, "    return", "    print()\n    return")

    def read_just_before_the_other_writes(*arguments):
        last = last_kept(*arguments)
        monkeypatch.undo()
        hash_of(root)
        return last

    monkeypatch.setattr(_source_hash, "last_kept", read_just_before_the_other_writes)
    assert hash_of(root) != before


def test_a_readers_fault_follows_its_line(root):
    def fault():
        chapters = chapters_of(root, "mine")
        chapters.figure("sample", "timings")
        return chapters.reader_faults[0]

    write_record(root, "mine", "My card")
    drawing = "    figure, axes ="
    failing = f'    assert edition.machine != "mine"\n{drawing}'
    line = edit(root / FIGURES, drawing, failing)
    assert f"figures.py:{line})" in fault()
    edit(root / FIGURES, "def passes", "# A comment.\ndef passes")
    assert f"figures.py:{line + 1})" in fault()


def test_the_edition_has_no_home_that_a_rename_could_take_away(root):
    edit(root / VALUES, "import Table", "import EDITION, Table")
    chapters_of(root).names("sample")
    assert EDITION not in _slow_values.homes


@pytest.mark.parametrize("kind", [enum.IntEnum, enum.StrEnum])
def test_a_result_that_would_lose_its_type_is_not_kept(kind):
    assert not _slow_values.is_plain((1, kind("Bound", "memory").memory))


def test_an_entry_that_windows_will_not_replace_stops_nothing(root, monkeypatch):
    def refuse(*arguments):
        raise PermissionError(13, "Access is denied")

    book = Book.find(start=root)
    remember(book, "entry", "old", 1)
    monkeypatch.setattr(Path, "replace", refuse)
    remember(book, "entry", "new", 2)
    assert recall(book, "entry", "new") is None
