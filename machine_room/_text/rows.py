"""A record's rows, folded away on the site and left out of the search and the PDF."""

import re

_OPENING = '<details class="rows web-only"'
_TABLE = re.compile(rf"(?s)({_OPENING}.*?</summary>)<table>.*?</table>")


def folded_rows(count: int, table: str) -> str:
    return (
        f'{_OPENING} data-search-exclude="true">'
        f"<summary>All {count} rows</summary>{table}</details>"
    )


def without_rows(html: str) -> str:
    """They are half of the book's tags, which a parser would read only to drop."""
    return _TABLE.sub(r"\1", html)
