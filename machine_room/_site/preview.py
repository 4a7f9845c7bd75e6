"""The site as the sources stand, built a page at a time as a browser asks for it.

Only what needs every page, as the search index does, starts a build of the whole book.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property

from machine_room._book import Book
from machine_room._chapters import Chapters
from machine_room._checkpoints import Overtaken, before_work, supervised_by
from machine_room._garbage import collection_paused
from machine_room._shelf import Shelf
from machine_room._site.build import previewed_files
from machine_room._site.labs import run_ahead
from machine_room._site.pages import Scope
from machine_room._text.contents import Contents, Page
from machine_room._watching import Stamp

_OF_EVERY_PAGE = ("search/", "sitemap.")


@dataclass
class _Code:
    """Its imports and its values outlast any edit to the pages alone."""

    book: Book
    machine: str | None

    @cached_property
    def chapters(self) -> Chapters:
        return Chapters(Shelf(self.book), self.machine)


@dataclass
class Draft:
    """What has been built so far from one state of the sources."""

    stamp: Stamp
    code: _Code
    files: dict[str, bytes] = field(default_factory=dict)
    built: set[str | None] = field(default_factory=set)
    """The addresses of pages, and None for the whole book."""

    @cached_property
    def contents(self) -> Contents:
        return Contents(self.code.book)

    @cached_property
    def pages(self) -> dict[str, Page]:
        return {page.url: page for page in self.contents.pages.values()}


class Preview:
    """Any thread may use it. Given `whole_book`, it asks that for what no page has.

    A build that an edit has overtaken starts again after `rest_seconds`.
    """

    def __init__(
        self,
        book: Book,
        machine: str | None = None,
        whole_book: Callable[[str], bytes | None] | None = None,
        rest_seconds: float = 0,
    ) -> None:
        self._book, self._machine, self._whole_book = book, machine, whole_book
        self._rest_seconds = rest_seconds
        self.draft = Draft(Stamp.of(book), _Code(replace(book), machine))
        self.looking = threading.Lock()
        self._building = threading.Lock()
        """Builds share the book's modules and matplotlib."""
        self._came_with: dict[str, str] = {}
        """For a figure or a script, the last page that was built with it."""
        self._lab_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def look(self) -> Draft:
        """The draft of the sources as they are now."""
        with self.looking:
            stamp, code = Stamp.of(self._book), self.draft.code
            if stamp.code != self.draft.stamp.code:
                code = _Code(replace(self._book), self._machine)
            if stamp != self.draft.stamp:
                self.draft = Draft(stamp, code)
            return self.draft

    def file(self, address: str) -> bytes | None:
        """None if the site has no such file."""
        while True:
            draft = self.look()
            if address in draft.files or None in draft.built:
                return draft.files.get(address)
            url = address if address in draft.pages else self._came_with.get(address)
            one_page = url in draft.pages and url not in draft.built
            if self._whole_book and not one_page:
                return self._whole_book(address)
            try:
                self._build(draft, url if one_page else None)
            except Overtaken:
                time.sleep(self._rest_seconds)

    def _build(self, draft: Draft, url: str | None) -> None:
        pages = [draft.pages[url]] if url else list(draft.pages.values())
        book = draft.code.book
        with supervised_by(_Supervisor(self, draft)):
            # A lab takes seconds, in a process of its own, so it holds up no page.
            for lab in (page for page in pages if page.is_lab):
                with self._lab_locks[lab.path]:
                    before_work()
                    run_ahead(book, lab, book.site_settings.get("repo_url") or "")
            with self._building:
                before_work()
                if draft.built.isdisjoint([url, None]):
                    only = draft.pages[url] if url else None
                    scope = Scope(draft.code.chapters, draft.contents, only)
                    with collection_paused() if url else nullcontext():
                        self._keep(draft, url, previewed_files(scope))

    def _keep(self, draft: Draft, url: str | None, files: dict[str, bytes]) -> None:
        if url:
            files = {k: v for k, v in files.items() if not k.startswith(_OF_EVERY_PAGE)}
            self._came_with |= dict.fromkeys(files, url)
        draft.files |= files
        draft.built.add(url)


@dataclass
class _Supervisor:
    preview: Preview
    draft: Draft

    def before_work(self) -> None:
        # Waiting also speeds a look, which loses the interpreter at every file.
        with self.preview.looking:
            if self.preview.draft is not self.draft:
                raise Overtaken

    def before_keeping(self) -> None:
        if self.preview.look().code is not self.draft.code:
            raise Overtaken
