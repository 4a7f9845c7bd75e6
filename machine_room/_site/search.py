"""What Material's search is given to index."""

from copy import copy

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.pages import Page

from machine_room._text.rows import without_rows


def spare_it_the_rows(config: MkDocsConfig) -> None:
    plugin = config.plugins.get("material/search")
    if (index := getattr(plugin, "search_index", None)) is None:
        return
    add_whole = index.add_entry_from_context

    def add(page: Page) -> None:
        shorter = copy(page)
        shorter.content = without_rows(page.content or "")
        add_whole(shorter)

    index.add_entry_from_context = add
