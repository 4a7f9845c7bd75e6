"""Where MkDocs meets the press. The work itself is done in plain functions."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mkdocs.config import Config, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, event_priority, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils import CountHandler

from machine_room._book import Book
from machine_room._chapters import Chapters
from machine_room._checkpoints import before_work
from machine_room._problems import is_bad_input
from machine_room._shelf import Shelf
from machine_room._site import assets, output
from machine_room._site.pages import (
    Scope,
    as_far_as_its_title,
    expand_all,
    expand_in_scope,
)
from machine_room._site.reuse import KeptConversions, KeptEntries, KeptTemplates
from machine_room._site.search import spare_it_the_rows
from machine_room._site.source_pages import source_page
from machine_room._text.contents import Contents
from machine_room._text.terms import TermMarker
from machine_room._watching import THEME, code_paths

log = get_plugin_logger("machine-room")


class Settings(Config):
    machine = config_options.Optional(config_options.Type(str))
    results = config_options.Optional(config_options.Type(str))
    workspace = config_options.Optional(config_options.Type(str))


class _LabFile(File):
    def is_documentation_page(self) -> bool:
        return True


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_bad_input(error):
            raise PluginError(str(error)) from error
        raise


def _show_faults_and_carry_on(config: MkDocsConfig) -> None:
    config.strict = False
    # MkDocs has already begun to count warnings, and would stop at the first.
    logger = logging.getLogger("mkdocs")
    logger.handlers = [h for h in logger.handlers if not isinstance(h, CountHandler)]


class MachineRoomPlugin(BasePlugin[Settings]):
    serving = False
    scope: Scope | None = None
    _building: Path | None = None

    def __init__(self) -> None:
        self._search_entries = KeptEntries()
        self._conversions = KeptConversions()
        self._templates = KeptTemplates()

    def on_startup(self, *, command: str, dirty: bool) -> None:
        # Having this hook also keeps the plugin alive between a preview's rebuilds.
        self.serving, self.scope = command == "serve", None

    def on_config(self, config: MkDocsConfig) -> None:
        root = Path(config.config_file_path).resolve().parent
        workspace = Path(self.config.workspace or root)
        self.book = Book(root, workspace, Path(self.config.results or root / "results"))
        config.theme.dirs.insert(0, str(THEME))
        if not config.repo_url:
            config.edit_uri = None
        if self.serving:
            _show_faults_and_carry_on(config)

    def on_pre_build(self, config: MkDocsConfig) -> None:
        self._only = self.scope.page if self.scope else None
        spare_it_the_rows(config)
        if self.serving:
            self._search_entries.lend_to(config, wanted=self._only is None)
        with _without_traceback():
            self._building = None
            if not self.serving:
                output.require_ours(Path(config.site_dir))
                self._building = Path(config.site_dir)
            self.contents = self.scope.contents if self.scope else Contents(self.book)
            self._pages = {page.path: page for page in self.contents.pages.values()}
            self._terms = TermMarker(self.book, self.contents)

    @event_priority(50)
    def on_files(self, files: Files, config: MkDocsConfig) -> None:
        self._conversions.start(config, files)
        repository = config.repo_url or ""
        with _without_traceback():
            if self.scope:
                self.expanded = expand_in_scope(self.scope, repository)
            else:
                chapters = Chapters(Shelf(self.book), self.config.machine)
                self.expanded = expand_all(chapters, self.contents, repository)
        for page in self.contents.pages.values():
            if page.is_lab and (plain := files.get_file_from_path(page.path)):
                files.remove(plain)
                places = config.docs_dir, config.site_dir, config.use_directory_urls
                files.append(_LabFile(page.path, *places))
        files.append(assets.maths_font(config))
        generated: dict[str, str] = {}
        for page_text in self.expanded.values():
            generated |= page_text.figures
            for name in page_text.linked_files:
                before_work()
                generated[f"source/{name}.html"] = source_page(self.book, name)
            for problem in sorted(set(page_text.problems)):
                (log.info if problem.warning else log.warning)(str(problem))
        for address, content in generated.items():
            unlisted = InclusionLevel.NOT_IN_NAV
            files.append(
                File.generated(config, address, content=content, inclusion=unlisted)
            )

    def on_nav(self, nav: Navigation, config: MkDocsConfig, files: Files) -> None:
        for entry in nav.pages:
            page = self._pages.get(entry.file.src_uri)
            if page and page.number is not None:
                entry.title = f"{page.number}\u2002{page.title}"

    def on_page_markdown(
        self, markdown: str, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        before_work()
        path = page.file.src_uri
        if self.serving:
            self._conversions.lend_to(page, (path, path in self.expanded))
        if path in self.expanded:
            return self.expanded[path].markdown
        if path in self._pages:
            return as_far_as_its_title(self._pages[path])
        return markdown

    @event_priority(50)
    def on_page_content(
        self, html: str, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        if (expanded := self.expanded.get(page.file.src_uri)) is None:
            return html
        html = expanded.finish(self._terms.mark(page.file.src_uri, html))
        if page.meta.get("layout") == "compact":
            html = f'<div class="compact">{html}</div>'
        is_lab = isinstance(page.file, _LabFile)
        return f'<div class="lab">{html}</div>' if is_lab else html

    def on_env(self, env: Any, config: MkDocsConfig, files: Files) -> None:
        env.bytecode_cache = self._templates
        # Drop the other pages, now that links to them and their titles are made.
        for file in files.documentation_pages():
            if self._only and file.src_uri != self._only.path:
                file.inclusion = InclusionLevel.EXCLUDED

    def on_post_page(self, output: str, page: Page, config: MkDocsConfig) -> None:
        before_work()

    @event_priority(-200)
    def on_post_build(self, config: MkDocsConfig) -> None:
        if not self.serving:
            output.mark_as_ours(Path(config.site_dir))

    def on_build_error(self, error: Exception) -> None:
        # What a failed build left behind is ours too, and the next may replace it.
        if self._building:
            output.mark_as_ours(self._building)

    def on_serve(
        self, server: LiveReloadServer, config: MkDocsConfig, builder: Any
    ) -> None:
        """For plain `mkdocs serve`, which builds the whole book after every edit."""
        for path in code_paths(self.book):
            if path.exists():
                server.watch(str(path))
