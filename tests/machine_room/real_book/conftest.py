"""One build of the real book: by its own wheel, in an empty folder, in this session.

`make test ALL=1` gives this whole folder to one worker, and gives it out first.
"""

import shutil
import sys
from functools import cache

import pytest

from machine_room._book import Book
from machine_room._copy import copy_book
from machine_room._files import write_atomically
from tests.machine_room.real_book.installing import Installation, run
from tests.machine_room.sample import REPOSITORY, our_modules_kept


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    copy_book(Book.find(start=REPOSITORY), folder)
    return folder


@pytest.fixture(scope="session")
def wheel(checkout, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    # With no --wheel, the wheel is built from the source archive, which tests both.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, cwd=checkout)
    return next(out.glob("*.whl"))


@pytest.fixture(scope="session")
def from_wheel(wheel, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("from_wheel"), wheel)


@pytest.fixture(scope="session")
def download_of(tmp_path_factory):
    """Given a lab's name, its download after a run in an empty folder."""
    pytest.importorskip("nbclient")
    from tests.machine_room.real_book.downloads import run_download

    return cache(lambda name: run_download(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def real_site(from_wheel, download_of, tmp_path_factory):
    """It starts from the checkout's figures, pages and labs, which take minutes.

    Each is kept under a key made of all its inputs, so a wheel that lacks a file, or
    a checkout that has changed one, still has to make it afresh.
    """
    from tests.machine_room.real_book.downloads import keep_outputs

    workspace = tmp_path_factory.mktemp("real").resolve()
    ours = Book.find(start=REPOSITORY)
    theirs = Book(REPOSITORY, workspace, REPOSITORY / "results")
    if ours.cache.exists():
        # Another worker may be writing there.
        unfinished = shutil.ignore_patterns("*.partial", "tmp*")
        shutil.copytree(ours.cache, theirs.cache, ignore=unfinished)
    with our_modules_kept():
        keep_outputs(theirs, download_of)
    from_wheel.command("build", cwd=workspace)
    # For the next run. Not the labs, which the press should run itself for a reader.
    for folder in ("figures", "maths", "pages", "source"):
        for path in (theirs.cache / folder).rglob("*.json"):
            slot = path.relative_to(theirs.cache)
            write_atomically(ours.cache / slot, path.read_bytes())
    return workspace / "site"
