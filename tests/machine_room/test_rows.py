"""A record's rows can be cut from a page without parsing it."""

import pytest

from machine_room._text.rows import without_rows
from tests.machine_room.reading import rendered
from tests.machine_room.sample import H200, write_record

bs4 = pytest.importorskip("bs4")


def test_it_cuts_what_a_parser_would_and_no_more(root):
    write_record(root, "h200", H200)
    page = rendered(root, "measurements")
    page.append(bs4.BeautifulSoup("<table><tr><td>Kept</table>", "html.parser"))
    cut, tables = without_rows(str(page)), page.select("details.rows > table")
    assert len(tables) == 2
    for table in tables:
        table.extract()
    assert cut == str(page)
