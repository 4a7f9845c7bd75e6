"""The stand-in for Python does what Python does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import warm

ROOT = Path(__file__).parents[1]
SURROUNDINGS = """
import atexit, os, sys, threading, time
import beside
print(__name__, sys.argv[1:], os.getcwd(), os.environ["GIVEN"], input(), sys.path[:2])
atexit.register(print, "at exit")
threading.Thread(target=lambda: time.sleep(0.1) or print("from a thread")).start()
print("a complaint", file=sys.stderr)
"""


def run(program, *arguments, **options):
    command = [program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.mark.parametrize("how", [["-m", "work"], ["work.py"], ["-c", SURROUNDINGS]])
def test_it_takes_its_callers_surroundings(how, tmp_path):
    (tmp_path / "work.py").write_text(SURROUNDINGS)
    (tmp_path / "library").mkdir()
    (tmp_path / "library/beside.py").touch()
    environment = os.environ | {"GIVEN": "x", "PYTHONPATH": str(tmp_path / "library")}
    real, ours = (
        run(program, *how, "a b", "-c", cwd=tmp_path, env=environment, input="typed")
        for program in (sys.executable, warm.python(None))
    )
    assert real.stdout.endswith("from a thread\nat exit\n")
    assert (ours.returncode, ours.stdout, ours.stderr) == (0, real.stdout, real.stderr)


@pytest.mark.parametrize(
    "ending", ["1 / 0", "sys.exit(77)", "sys.exit('why')", "os.kill(os.getpid(), 9)"]
)
def test_it_fails_as_python_does(ending):
    real, ours = (
        run(program, "-c", f"import os, sys; {ending}")
        for program in (sys.executable, warm.python(None))
    )
    assert ours.returncode == real.returncode != 0
    assert ours.stderr.splitlines()[-1:] == real.stderr.splitlines()[-1:]


def test_it_can_start_stand_ins_of_its_own():
    code = """
import multiprocessing, subprocess, sys
subprocess.run([sys.executable, "-c", "import sys; print('torch' in sys.modules)"])
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply(abs, [-3]))
"""
    with warm.grandchildren():
        said = run(warm.python(None), "-c", code, timeout=120).stdout
    assert said.split() == [str(warm.FORKS), "3"]


def test_killing_it_stops_the_work():
    command = [
        warm.python(None),
        "-c",
        "import time; print(flush=True); time.sleep(99)",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.kill()
        # The pipe closes only when the last process that holds it has ended.
        assert process.communicate(timeout=60)[0] == b""


def test_runs_share_neither_state_nor_random_numbers():
    code = """
import numpy, random, torch
print(torch.get_default_dtype(), torch.initial_seed())
print(numpy.random.rand(), random.random())
torch.set_default_dtype(torch.float64)
"""
    first, second = (run(warm.python(None), "-c", code).stdout.split() for _ in "12")
    assert first[0] == second[0] == "torch.float32"
    assert all(a != b for a, b in zip(first[1:], second[1:], strict=True))


def test_no_code_counts_on_a_submodule_that_only_the_stand_in_has_imported():
    loaded = run(warm.python(), "-c", "import sys; print(*sys.modules)").stdout.split()
    ask = """
import sys, torch
names = [name for name in input().split() if name not in sys.modules]
parts = [name.rpartition(".") for name in names]
for parent, _, child in [part for part in parts if part[0] in sys.modules]:
    if not hasattr(sys.modules[parent], "__getattr__"):  # That would import it.
        print(f"{parent}.{child}")
"""
    asked = run(warm.python(None), "-c", ask, input=" ".join(loaded), check=True)
    unimported = asked.stdout.split()
    assert "torch.distributed.fsdp" in unimported or not warm.FORKS
    for folder in ("figures_src", "kernels", "snippets", "machine_room", "docs/labs"):
        for path in (ROOT / folder).rglob("*.py"):
            code = path.read_text(encoding="utf-8")
            code = re.sub(r"\bdist\.", "torch.distributed.", code)
            for name in (name for name in unimported if f"{name}." in code):
                assert re.search(rf"(import|from) {name}\b", code), (path, name)
