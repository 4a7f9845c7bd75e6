"""In a preview, compiling, converting and indexing only what changed."""

from pathlib import Path
from typing import Any

from jinja2.bccache import Bucket, BytecodeCache
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

_CONVERTED = ("content", "toc", "_title_from_render", "present_anchor_ids")


class KeptTemplates(BytecodeCache):
    """Jinja itself refuses what was compiled from another text."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._kept.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key] = bucket.bytecode_to_string()


class KeptConversions:
    def __init__(self) -> None:
        self._kept: dict[object, tuple[object, dict[str, Any]]] = {}
        self._setting: object = None

    def start(self, config: MkDocsConfig, files: Files) -> None:
        """A link is converted only if its target is among the files."""
        self._setting = Path(config.config_file_path).read_bytes(), set(files.src_uris)

    def lend_to(self, page: Page, slot: object) -> None:
        def render(config: MkDocsConfig, files: Files) -> None:
            seen = page.markdown, self._setting
            before, state = self._kept.get(slot, (None, {}))
            if before == seen:
                vars(page).update(state)
                return
            Page.render(page, config, files)
            self._kept[slot] = seen, {name: getattr(page, name) for name in _CONVERTED}

        vars(page)["render"] = render


class KeptEntries:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, list[Any]]] = {}

    def lend_to(self, config: MkDocsConfig, *, wanted: bool) -> None:
        """Material makes a new index for each build."""
        plugin = config.plugins.get("material/search")
        if (index := getattr(plugin, "search_index", None)) is None:
            return
        add_afresh = index.add_entry_from_context

        def add(page: Page) -> None:
            seen = page.content, page.title, page.meta
            before, entries = self._kept.get(page.url, (None, []))
            if before == seen:
                index.entries += entries
            elif wanted:
                first = len(index.entries)
                add_afresh(page)
                self._kept[page.url] = seen, index.entries[first:]

        index.add_entry_from_context = add
