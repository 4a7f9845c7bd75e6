"""Expanded pages, kept between builds until something that they rest on changes."""

import importlib.metadata
import re
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits

from machine_room._cache import fingerprint, press_fingerprint, recall, remember
from machine_room._chapters import Chapters
from machine_room._imports import closure
from machine_room._problems import Problem
from machine_room._text.contents import EQUATION_LABEL, Contents, Page
from machine_room._text.expand import Expanded, expand
from machine_room._text.questions import placeholders

# A page reaches into another as roofline.ridge, roofline#floors or roofline/values.py.
_QUALIFIER = re.compile(r"([\w-]+)[.#/](?=\w)")
_SHARED = ("kernels", "snippets", "data")


class KeptPages:
    """For one reading of the sources."""

    def __init__(self, chapters: Chapters, contents: Contents) -> None:
        self.chapters, self.contents, self.book = chapters, contents, chapters.book
        self._folders: dict[str, str] = {}

    def expanded(self, page: Page) -> Expanded:
        slot = f"pages/{self.chapters.reader or '.reference'}/{page.id}"
        key = self._key(page)
        if kept := recall(self.book, slot, key):
            kept["problems"] = [Problem(**each) for each in kept["problems"]]
            return Expanded(**kept | {"linked_files": set(kept["linked_files"])})
        import numpy  # noqa: F401  Its BLAS must be loaded before it can be limited.

        # The models' matrices are small, and threads would only wait for one another.
        with threadpool_limits(1):
            out = expand(self.chapters, self.contents, page)
        # An error may be cured from outside, as by installing a package.
        if all(problem.warning for problem in out.problems):
            content = asdict(out) | {"linked_files": sorted(out.linked_files)}
            remember(self.book, slot, key, content)
        return out

    def _key(self, page: Page) -> str:
        named = {
            name.replace("-", "_") for name in _QUALIFIER.findall(page.source.text)
        }
        named.add(page.chapter)
        if placeholders(page.source, "list"):  # A list draws on the whole book.
            named = {*self._chapter_folders, *self._offered}
        return fingerprint(
            [],
            self._shared,
            page.path,
            page.source.text,
            [self._folder(name) for name in sorted(named & self._chapter_folders)],
            [self._offered[name] for name in sorted(named & self._offered.keys())],
        )

    @cached_property
    def _shared(self) -> str:
        root = self.book.root
        return fingerprint(
            [
                *(path for name in _SHARED for path in _files(root / name, "**/*")),
                *_files(root / "figures_src", "*"),
            ],
            press_fingerprint("_text/*.py"),
            # Not the file, whose folder differs in each copy of the book.
            [path.read_bytes() for path in _files(root, "mkdocs.yml")],
            self.chapters.inputs,
            [(page.path, page.title) for page in self.contents.pages.values()],
            importlib.metadata.version("numpy"),
        )

    @cached_property
    def _offered(self) -> dict[str, str]:
        """All that each page offers others to link to or to repeat."""
        return {
            page.chapter: repr(
                [
                    page.sections,
                    sorted(page.anchors),
                    [(label.anchor, label.number) for label in page.labels],
                    [m[0] for m in page.source.maths if EQUATION_LABEL.search(m[0])],
                ]
            )
            for page in self.contents.pages.values()
        }

    @cached_property
    def _chapter_folders(self) -> set[str]:
        return {path.name for path in self.book.root.glob("figures_src/[!._]*/")}

    def _folder(self, name: str) -> str:
        """A chapter's files, and those of other chapters that its page runs."""
        if name not in self._folders:
            root = self.book.root
            own = _files(root / "figures_src" / name, "**/*")
            run = closure(root, (p for p in own if p.suffix == ".py"), _SHARED)
            self._folders[name] = fingerprint(sorted({*own, *run}))
        return self._folders[name]


def _files(folder: Path, pattern: str) -> list[Path]:
    return sorted(p for p in folder.glob(pattern) if p.is_file() and p.suffix != ".pyc")
