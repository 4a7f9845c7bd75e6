"""Test set-up shared by tests/ and the listings in docs/."""

import difflib
import gc
import os
import re
from contextlib import nullcontext

import pytest
import torch
from threadpoolctl import threadpool_limits

from machine_room._book import Book
from machine_room._text.running import run_code
from machine_room.errors import BookError
from tests import emulator, interpreter, warm

collect_ignore = ["tests/machine_room/sample_book"]

# Tests read the assembler's report, and code from the driver's cache comes with none.
os.environ.setdefault("CUDA_CACHE_DISABLE", "1")
HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    # Triton reads this when a kernel is defined, so it must precede every import.
    os.environ.setdefault("TRITON_INTERPRET", "1")
if "PYTEST_XDIST_WORKER" in os.environ:
    # Threads that spin while another worker holds the core slow tests a hundredfold.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)
    threadpool_limits(1)  # NumPy's BLAS came with PyTorch, too soon to be told.


def pytest_configure(config):
    config.option.codeblocks = True
    interpreter.speed_up()
    if not HAS_GPU:
        emulator.speed_up()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported here lives to the end, so no search for garbage need read it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


def pytest_report_header(config):
    if not config.pluginmanager.has_plugin("codeblocks"):
        return "The book's listings are NOT tested: pip install pytest-codeblocks"


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.path.suffix == ".md":
            item.runtest = lambda item=item: _run_listing(item, config.rootpath)


def _run_listing(item, root):
    """In its own process and file: blocks share nothing, and Triton needs a file."""
    book = Book.find(start=root)
    block, where = item.obj, f"{book.relative(item.path)}:{item.obj.lineno}"
    if re.search(r"(?m)^(import|from) (triton|kernels)\b", block.code):
        pytest.importorskip("triton", reason="Triton is published for Linux only")
    imports_torch = re.search(r"(?m)^(import|from) torch\b", block.code)
    try:
        with warm.children(triton=None) if imports_torch else nullcontext():
            printed = run_code(book, block.code)
    except BookError as error:
        raise AssertionError(f"{where}: {error}") from error
    if block.expected_output not in (None, printed):
        stated, got = block.expected_output.splitlines(), printed.splitlines()
        change = difflib.unified_diff(stated, got, "stated", "printed", lineterm="")
        raise AssertionError("\n".join([f"{where}: the output differs.", *change]))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a CUDA card")


def _forbid_skip(report):
    """With MACHINE_ROOM_NO_SKIPS set, a missing tool cannot pass for success."""
    forbidden = os.environ.get("MACHINE_ROOM_NO_SKIPS") and "gpu" not in report.keywords
    if report.skipped and forbidden:
        report.outcome = "failed"
        report.longrepr = f"Only GPU tests may skip here: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    report.keywords = ()
    return _forbid_skip(report)
