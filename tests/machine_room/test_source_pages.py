from unittest import mock

from machine_room._book import Book
from machine_room._site import source_pages
from tests.machine_room.sample import edit

NAME = "kernels/doubling.py"


def test_a_page_is_kept_until_its_file_changes(root):
    book = Book.find(start=root)
    with mock.patch.object(source_pages, "_page", wraps=source_pages._page) as make:
        first = source_pages.source_page(book, NAME)
        assert source_pages.source_page(book, NAME) == first and "One pass" in first
        assert make.call_count == 1
        edit(root / NAME, "# One pass", "# A single pass")
        assert "A single pass" in source_pages.source_page(book, NAME)
