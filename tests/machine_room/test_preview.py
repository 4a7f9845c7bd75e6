"""Whatever the preview gives is what a build from nothing would give."""

import multiprocessing
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("mkdocs")

from machine_room._book import Book
from machine_room._site import preview as previewing
from machine_room._site.background import Background
from machine_room._site.build import built_site
from machine_room._site.preview import Preview
from machine_room._site.server import serve
from machine_room._text import kept
from machine_room._text.contents import Contents
from machine_room.errors import BookError
from tests.machine_room.sample import H100, PAGE, edit, free_port, write_record
from tests.preview_speed import edits

PATIENCE_SECONDS = 60  # Only so that a broken preview cannot hang the tests.
SAMPLE, OTHER = "part/01-sample.html", "part/other.html"
SEARCH = "search/search_index.json"
FIGURE = "figures/sample/passes.svg"
VALUES = "figures_src/sample/values.py"
OTHER_PAGE = """# The reader's page

Kernel fusion moves @(sample.gigabyte) in @(sample.fused_time), as @(figure
sample.timings) in @(chapter sample title) shows. See [a note](note.md).

@(reread sample#the-model)

<!-- excerpt: kernels/doubling.py::double -->
"""


@pytest.fixture
def root(root):
    (root / "docs/part/other.md").write_text(OTHER_PAGE, encoding="utf-8")
    (root / "docs/part/note.md").write_text("# A note's title\n", encoding="utf-8")
    listed = "01-sample.md\n      - part/other.md\n      - part/note.md\n"
    edit(root / "mkdocs.yml", "01-sample.md\n", listed)
    edit(root / "mkdocs.yml", "strict: true", "strict: false")
    return root


@pytest.fixture
def builds(monkeypatch):
    """The page of each build that was finished, or "all"."""
    finished, build = [], previewing.previewed_files

    def noted(scope):
        files = build(scope)
        finished.append(scope.page.url if scope.page else "all")
        return files

    monkeypatch.setattr(previewing, "previewed_files", noted)
    return finished


def built_from_nothing(root):
    for slow in ("pages", "figures"):
        shutil.rmtree(root / ".cache/machine-room" / slow)
    with built_site(Book.find(start=root)) as site:
        paths = (path for path in site.folder.rglob("[!.]*") if path.is_file())
        return {p.relative_to(site.folder).as_posix(): p.read_bytes() for p in paths}


def edit_the_pages(root):
    edit(root / PAGE, "## The model", "## A law { #the-model }")
    edit(root / PAGE, "## A law", '!!! figure "sample.passes"\n    Again.\n\n## A law')
    edit(root / PAGE, "A sample chapter", "Another title")
    yield from ("“A law”", "Figure\u00a01.3", "<em>Another title</em>")


def edit_the_code(root):
    edit(root / VALUES, "given(1e9", "given(7e9")
    edit(root / VALUES, '"memory_bandwidth")', '"memory_bandwidth", digits=2)')
    edit(root / "figures_src/sample/glossary.toml", "several steps", "many steps")
    edit(root / "figures_src/sample/glossary.toml", "fusion", '"kernel fusion"')
    edit(root / "kernels/doubling.py", "def double", "\n" * 100 + "def double")
    write_record(root, "h100", H100, fused=1.25e-6)
    yield from ("7\u00a0GB", "Doing many steps", "py.html#L-10", "1.25\u00a0µs")


def delete_a_page(root):
    (root / "docs/part/note.md").unlink()
    yield 'href="note.md"'


def edit_the_nav_and_delete_a_record(root):
    edit(root / "mkdocs.yml", "I Part", "I Renamed")
    (root / "results/h100/doubling.json").unlink()
    yield from ("I Renamed", "not yet measured")


def test_after_each_edit_it_gives_what_a_fresh_build_does(root, builds):
    preview, seen = Preview(Book.find(start=root)), {}
    before = preview.file(SEARCH) and preview.file(OTHER).decode()
    for change in (
        edit_the_pages,
        edit_the_code,
        delete_a_page,
        edit_the_nav_and_delete_a_record,
    ):
        expected, builds[:] = list(change(root)), []
        page = preview.file(OTHER).decode()
        assert [text for text in expected if text in before or text not in page] == []
        alone, before = dict(preview.draft.files), page
        preview.file(SEARCH)
        assert builds == [OTHER, "all"]
        copy = shutil.copytree(root, root.with_name(change.__name__))
        seen[copy] = alone, preview.draft.files
    for copy, (alone, whole) in seen.items():
        fresh = built_from_nothing(copy)
        assert whole.keys() == fresh.keys(), copy.name
        for address, content in [*alone.items(), *whole.items()]:
            assert content == fresh[address], (copy.name, address)


def test_a_figure_is_found_without_building_the_whole_book(root, builds):
    preview = Preview(Book.find(start=root))
    preview.file(SAMPLE)
    assert b"3.35" in preview.file(FIGURE)
    edit(root / "data/accelerators.toml", "= 3.35e12", "= 3.75e12")
    assert b"3.75" in preview.file(FIGURE)
    assert builds == [SAMPLE, SAMPLE]


def test_each_of_the_benchmarks_edits_leaves_its_mark(root):
    book = Book.find(start=root)
    preview, page = Preview(book), Contents(book).page("sample")
    possible = list(edits.possible_on(book, page))
    assert possible == [edits.prose, edits.value, edits.figure]
    for change in possible:
        mark = change(book, page).encode()
        text = preview.file(SAMPLE)
        figures = (v for k, v in preview.draft.files.items() if k.endswith(".svg"))
        assert mark in (b"".join(figures) if change is edits.figure else text)


def test_an_edit_during_a_build_leaves_nothing_wrong_in_the_cache(root, monkeypatch):
    expand, attempts = kept.expand, []

    def expand_between_an_edit_and_its_undoing(*arguments):
        attempts.append(arguments)
        if len(attempts) > 1:
            return expand(*arguments)
        edit(root / VALUES, "given(1e9", "given(7e9")
        page = expand(*arguments)
        edit(root / VALUES, "given(7e9", "given(1e9")
        return page

    monkeypatch.setattr(kept, "expand", expand_between_an_edit_and_its_undoing)
    assert "1\u00a0GB" in Preview(Book.find(start=root)).file(OTHER).decode()


HELD_UP = """
def _held_up(folder):
    import os, time

    (folder / "worker").write_text(str(os.getpid()))
    while not (folder / "go").exists():
        time.sleep(0.01)
    return 7


held_up = derived(_held_up, __import__("pathlib").Path({folder!r}))
"""


@pytest.fixture
def held_up(root, tmp_path):
    """A preview whose whole book is stuck in a value of the sample page."""
    with (root / VALUES).open("a", encoding="utf-8") as values:
        values.write(HELD_UP.format(folder=str(tmp_path)))
    edit(root / PAGE, "@(floor)", "@(floor) @(held_up)")
    book = Book.find(start=root)
    preview = Preview(book, None, Background(book, None).file)
    with ThreadPoolExecutor(1) as browser:
        search, worker = browser.submit(preview.file, SEARCH), tmp_path / "worker"
        try:
            while not (search.done() or (worker.exists() and worker.read_text())):
                time.sleep(0.01)
            yield preview, search, int(worker.read_text())
        finally:
            (tmp_path / "go").touch()
    for child in multiprocessing.active_children():
        child.kill()


def test_an_edit_is_shown_while_the_whole_book_is_building(root, tmp_path, held_up):
    preview, search, _ = held_up
    edit(root / "docs/part/other.md", "Kernel fusion", "A zebra")
    assert b"A zebra" in preview.file(OTHER)
    assert not search.done()
    (tmp_path / "go").touch()
    assert b"A zebra" in search.result(PATIENCE_SECONDS)


def test_the_whole_book_starts_again_if_its_process_is_killed(tmp_path, held_up):
    preview, search, worker = held_up
    os.kill(worker, signal.SIGTERM)
    with pytest.raises(BookError, match="was stopped"):
        search.result(PATIENCE_SECONDS)
    (tmp_path / "go").touch()
    assert b"Kernel fusion" in preview.file(SEARCH)


def test_a_fault_that_stops_a_build_is_named(root, monkeypatch):
    def refuse(*arguments):
        raise BookError("The disk is full.")

    preview = Preview(Book.find(start=root))
    monkeypatch.setattr(kept, "remember", refuse)
    with pytest.raises(BookError, match="The disk is full"):
        preview.file(OTHER)
    edit(root / "mkdocs.yml", "nav:", "nav: [")
    with pytest.raises(BookError, match="is not valid YAML"):
        preview.file(OTHER)


def test_the_server_follows_edits_and_outlives_faults_without_torch(root, tmp_path):
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        spare.listen()
        port = spare.getsockname()[1]
        with pytest.raises(BookError, match="Try --port"):
            serve(Book.find(start=root), None, port)
    (tmp_path / "torch.py").write_text("raise ImportError('a preview has no torch')")
    environment = Book.find().child_environment()
    environment["PYTHONPATH"] = os.pathsep.join(
        [str(tmp_path), environment["PYTHONPATH"]]
    )
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(address, purpose="document"):
        url, headers = f"http://127.0.0.1:{port}/{address}", {"Sec-Fetch-Dest": purpose}
        request = urllib.request.Request(url, headers=headers)
        try:
            reply = opener.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode()

    def would_reload(page):
        address, version = re.search(r'(?s)fetch\("/(.*?)".*!== "(.*?)"', page).groups()
        return get(address)[1] != version

    arguments = [sys.executable, "-m", "machine_room", "serve", "--port", str(port)]
    with subprocess.Popen(
        arguments, cwd=root, env=environment, stderr=subprocess.PIPE, encoding="utf-8"
    ) as server:
        try:
            assert f":{port}/" in server.stderr.readline()
            assert "Start with" in get("")[1]
            page = get(SAMPLE)[1]
            assert not would_reload(page)

            assert "3.35" in get(FIGURE, "image")[1]
            edit(root / "data/accelerators.toml", "= 3.35e12", "= 3.75e12")
            # Opened alone, it has no page to reload it.
            assert "3.75" in get(FIGURE)[1]
            assert get(FIGURE, "image") == get(FIGURE)
            page = get(SAMPLE)[1]

            edit(root / "docs/part/other.md", "fused_time", "fused_tim")
            assert get(SEARCH)[0] == 200

            line = edit(root / PAGE, "@(floor)", "@(flor)")
            assert would_reload(page)
            assert "Did you mean &#x27;floor&#x27;" in get(SAMPLE)[1]
            assert get("../book.toml")[0] == 404

            twin = shutil.copy(root / PAGE, root / "docs/sample.md")
            status, page = get(SAMPLE)
            assert (status, "have the same id" in page) == (500, True)
            assert "have the same id" in get(SEARCH)[1]
            twin.unlink()
            assert would_reload(page)
            assert get(SAMPLE)[0] == 200
        finally:
            server.kill()
        before_the_twin = server.stderr.read().partition("the same id")[0]
    assert before_the_twin.count(f"{PAGE}:{line}: error") == 1
    assert "docs/part/other.md:3: error" in before_the_twin  # A page never opened.


WAITING_LAB = """# %% [markdown]
# # A lab

# %%
import pathlib, time

pathlib.Path({started!r}).touch()
time.sleep(50)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no process groups.")
@pytest.mark.parametrize("moment", ["as it starts", "in a value", "in a lab"])
def test_ctrl_c_ends_the_whole_book_quietly(root, tmp_path, moment):
    started, scratch = tmp_path / "worker", tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "torch.py").touch()
    if moment == "as it starts":
        (tmp_path / "sitecustomize.py").write_text(
            "import sys, time\nif '--multiprocessing-fork' in sys.orig_argv:\n"
            f"    open({str(started)!r}, 'w').close()\n    time.sleep(50)\n"
        )
    elif moment == "in a value":
        with (root / VALUES).open("a", encoding="utf-8") as values:
            values.write(HELD_UP.format(folder=str(tmp_path)))
        edit(root / PAGE, "@(floor)", "@(floor) @(held_up)")
    else:
        pytest.importorskip("nbclient")
        (root / "docs/labs").mkdir(exist_ok=True)
        (root / "docs/labs/wait.py").write_text(
            WAITING_LAB.format(started=str(started))
        )
        edit(root / "mkdocs.yml", "note.md\n", "note.md\n      - labs/wait.py\n")
    port = free_port()
    environment = Book.find().child_environment() | {"TMPDIR": str(scratch)}
    environment["PYTHONPATH"] = f"{tmp_path}:{environment['PYTHONPATH']}"
    # A test run in the background would hand down an ignored Ctrl+C.
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    start += "; import machine_room.__main__"
    with subprocess.Popen(
        [sys.executable, "-c", start, "serve", "--port", str(port)],
        cwd=root,
        env=environment,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    ) as server:
        try:
            server.stderr.readline()
            with socket.create_connection(("127.0.0.1", port)) as browser:
                browser.sendall(f"GET /{SEARCH} HTTP/1.0\r\n\r\n".encode())
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not started.exists():
                    assert time.monotonic() < deadline
                    time.sleep(0.01)
                os.killpg(server.pid, signal.SIGINT)
                assert server.communicate(timeout=20)[1] == ""
        finally:
            server.kill()
    assert [path for path in scratch.iterdir() if path.is_dir()] == []
