import importlib.util
import platform
import re
from contextlib import nullcontext

import pytest

from figures_src.edge.edge_runtime import _int8_instructions
from machine_room._book import Book
from machine_room._measure.job import run_jobs
from machine_room._measure.plan import Request, make_plan
from machine_room._shelf import Shelf
from tests import warm
from tests.machine_room.sample import REPOSITORY, command

SHELF = Shelf(Book.find(start=REPOSITORY))
MISSING_TOOL = "no C compiler|needs iverilog|needs yosys"
SPIED_ON = {"block_samples"}  # py-spy must start the real interpreter.
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
INT8_SATURATES = IS_X86 and "vnni" not in _int8_instructions()


@pytest.mark.parametrize("name", SHELF.experiments)
def test_runs_at_tiny_sizes(name):
    for module in SHELF.experiments[name].needs:
        if not importlib.util.find_spec(module.split(".")[0]):
            pytest.skip(f"needs {module}")
    # Planned here, since a new command would first read the whole book's code again.
    plan = make_plan(SHELF, Request((name,), dry_run=True))
    assert plan.left_out == {}
    with warm.children(), nullcontext() if name in SPIED_ON else warm.grandchildren():
        (outcome,) = run_jobs(SHELF.book, plan.jobs)
    if name == "edge_runtime" and INT8_SATURATES and outcome.record is None:
        # The fault that `snippets.edge.to_onnx.Runner` describes: the check caught it.
        assert "_int8 gave a wrong result" in outcome.reason
        return
    if outcome.skipped and re.search(MISSING_TOOL, outcome.reason):
        pytest.skip(outcome.reason)
    assert outcome.record, f"A dry run must reach the end: {outcome.reason}"


def test_the_command_records_nothing(tmp_path):
    arguments = "measure", "model_passes", "--dry-run", "--results", tmp_path
    done = command(REPOSITORY, *arguments)
    assert done.returncode == 0 and "rows in" in done.stdout, done.stdout + done.stderr
    assert not list(tmp_path.iterdir())
