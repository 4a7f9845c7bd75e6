"""A slow value runs again after an edit that could change it, and only then."""

import pytest

from machine_room import _chapters, _slow_values
from machine_room._book import Book
from machine_room._shelf import Shelf
from tests.machine_room.sample import H100, edit, our_modules_kept, write_record

SIMULATION = """import time

from machine_room.values import derived, measured
from snippets.factor import FACTOR

RUNS = []


def _simulate(seconds):
    RUNS.append(seconds)
    until = time.thread_time() + 0.03
    while time.thread_time() < until:
        pass
    return FACTOR * seconds


_fused = measured("doubling", "seconds", contender="fused", size=4096)
simulated = derived(_simulate, _fused)
curve = derived(lambda: ((1, 2.5), ("runs", len(RUNS))))
"""


@pytest.fixture
def simulate(root, monkeypatch):
    monkeypatch.setattr(_slow_values, "_SLOW_SECONDS", 0.02)
    (root / "snippets/factor.py").write_text("FACTOR = 2\n")
    (root / "figures_src/sample/_simulation.py").write_text(SIMULATION)
    imported = "from figures_src.sample._simulation import RUNS, curve, simulated\n"
    edit(root / "figures_src/sample/values.py", "h100 = ", f"{imported}h100 = ")

    def afresh():
        with our_modules_kept():
            chapters = _chapters.Chapters(Shelf(Book.find(start=root)))
            value = chapters.value("sample", "simulated")
            result = chapters.on_reference("sample", lambda e: e.number(value))
            assert [origin.label for origin in result.origins] == [H100]
            # Quick, but it would find no runs if it were not kept with the slow one.
            curve = chapters.value("sample", "curve")
            points = chapters.on_reference("sample", lambda e: e.number(curve)).content
            assert points == ((1, 2.5), ("runs", 1))
            chapters.slow_values.keep()
            return result.content, len(chapters.names("sample")["RUNS"])

    return afresh


def test_it_outlasts_an_edit_to_the_file_that_imports_it(root, simulate):
    assert simulate() == (4e-6, 1)
    edit(root / "figures_src/sample/values.py", "gain > 2", "gain > 2.5")
    assert simulate() == (4e-6, 0)


def test_it_follows_its_own_code_what_that_imports_and_the_records(root, simulate):
    simulate()
    edit(root / "figures_src/sample/_simulation.py", "FACTOR * ", "2 * FACTOR * ")
    assert simulate() == (8e-6, 1)
    edit(root / "snippets/factor.py", "2", "0.5")
    assert simulate() == (2e-6, 1)
    write_record(root, "h100", H100, fused=1e-6)
    assert simulate() == (1e-6, 1)
