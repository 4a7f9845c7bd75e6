"""Time the preview, from saving an edit until Chromium has loaded and drawn the page.

Each page of a copy of the book has an edit to its prose, to a value and to a figure.
"""

import argparse
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from machine_room._book import Book
from machine_room._copy import copy_book
from machine_room._text.contents import Contents
from tests.machine_room.browser import DESK, chromium
from tests.machine_room.sample import free_port
from tests.preview_speed import edits

_PATIENCE_MS = 600_000
_DRAWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_TEXT_AND_FIGURES = """Promise.all([
  document.body.textContent,
  ...[...document.images].map(async (image) => (await fetch(image.src)).text()),
])"""


@contextmanager
def previewing(book):
    port = free_port()
    command = [sys.executable, "-m", "machine_room", "serve", "--port", str(port)]
    with subprocess.Popen(command, cwd=book.root) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()


def seconds_to_show(tab, edit, book, page):
    with tab.expect_event("load"):
        mark, saved = edit(book, page), time.monotonic()
    tab.evaluate(_DRAWN)
    seconds = time.monotonic() - saved
    if not any(mark in text for text in tab.evaluate(_TEXT_AND_FIGURES)):
        sys.exit(f"{page.url} does not show the edit to its {edit.__name__}.")
    return seconds


def sweep(tab, book, pages, pause):
    """Report each page as it is done, and return the times by kind of edit."""
    times = defaultdict(dict)
    with previewing(book) as address:
        for page in pages:
            tab.goto(address + page.url)
            line = f"{page.url:40}"
            for edit in edits.possible_on(book, page):
                tab.wait_for_timeout(1000 * pause)
                seconds = seconds_to_show(tab, edit, book, page)
                times[edit.__name__][page.url] = seconds
                line += f"  {edit.__name__} {seconds:.1f}"
            print(line, flush=True)
    return times


def main(arguments=None):
    parser = argparse.ArgumentParser(
        "python -m tests.preview_speed", description=__doc__
    )
    parser.add_argument(
        "pages", nargs="*", default=["*"], help="only these, such as 'labs/*'"
    )
    parser.add_argument(
        "--pause", type=float, default=5, help="seconds before each edit (5)"
    )
    options = parser.parse_args(arguments)
    original = Book.find()
    pages = [
        page
        for page in Contents(original).in_reading_order()
        if any(fnmatchcase(page.url, pattern) for pattern in options.pages)
    ]
    if not pages:
        sys.exit(f"No page matches {' or '.join(options.pages)}.")
    if not original.cache.is_dir():
        sys.exit("Run `make book` first: the preview starts from what that keeps.")
    try:
        with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
            copy_book(original, Path(scratch))
            book = Book.find(start=Path(scratch))
            shutil.copytree(original.cache, book.cache)
            tab = browser.new_page(**DESK)
            tab.set_default_timeout(_PATIENCE_MS)
            times = sweep(tab, book, pages, options.pause)
    except pytest.skip.Exception as lack:
        sys.exit(f"The benchmark {lack}.")
    for kind, by_page in times.items():
        slowest = max(by_page, key=by_page.get)
        print(
            f"{kind}: median {statistics.median(by_page.values()):.1f} s of "
            f"{len(by_page)} pages, at most {by_page[slowest]:.1f} s ({slowest})"
        )


if __name__ == "__main__":
    main()
