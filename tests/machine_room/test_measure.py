"""`measure` on this machine's CPU, with experiments that succeed, fail and hang."""

import getpass
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from machine_room._book import Book
from machine_room._measure import job, probe
from machine_room._measure.plan import Request, _slug, make_plan
from machine_room._shelf import Shelf
from machine_room.errors import BookError
from machine_room.records import load_record
from tests import warm
from tests.machine_room.sample import command, edit, press

HARDWARE = """name = "My own card"
fp32_flops = 1e12
memory_bandwidth = 5e10
source = "https://example.org/sheet"
source_kind = "vendor"
"""


@pytest.fixture(autouse=True)
def _on_the_cpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def add_experiment(root, name, body, options='devices=("cpu",)'):
    (root / f"figures_src/sample/{name}.py").write_text(
        "import os, pathlib, time\n"
        "from machine_room.experiment import experiment\n\n"
        f"@experiment({options})\ndef run(bench):\n    {body}\n"
    )


def measure(root, *arguments):
    """A process that has already found a card cannot be kept to the CPU."""
    run = press if warm.FORKS else command
    with warm.children(triton=None):
        return run(root, "measure", "--machine", "mine", *arguments)


def test_a_cpu_gets_a_record_and_an_edition_of_its_own(root):
    add_experiment(root, "card_only", "bench.add_row(n=1)", 'devices=("cuda",)')
    done = measure(root)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped card_only: needs a CUDA GPU" in done.stdout

    path = root / "results/mine/doubling.json"
    assert list(path.parent.iterdir()) == [path]
    record = load_record(path)
    assert (record.machine["kind"], record.quick, record.seeds) == ("cpu", False, [0])
    assert record.settings["tf32"] is False
    assert record.columns["seconds"] == "s"
    assert record.distinct("size") == [1024, 4096]
    for private in (socket.gethostname(), getpass.getuser(), str(root)):
        assert json.dumps(private) not in path.read_text()

    assert "has a fresh record" in measure(root, "--stale").stdout
    assert "a quick one never replaces" in measure(root, "--quick").stdout
    assert load_record(path) == record

    done = press(root, "build", "--machine", "mine")
    assert done.returncode == 0, done.stderr
    page = (root / "site/part/01-sample.html").read_text(encoding="utf-8")
    assert "This is the edition of mine" in page


def test_the_list_says_why_an_experiment_cannot_run(root):
    add_experiment(root, "exotic", "pass", 'devices=("cpu",), needs=("not_a_module",)')
    printed = " ".join(measure(root, "--list").stdout.split())
    assert "doubling none can run" in printed
    assert "exotic none needs not_a_module: pip install not_a_module" in printed
    assert not (root / "results/mine").exists()


def test_a_failure_spares_the_good_record_and_the_other_experiments(root):
    assert measure(root, "doubling").returncode == 0
    good = (root / "results/mine/doubling.json").read_bytes()
    edit(root / "kernels/doubling.py", "x + x", "x * x")
    add_experiment(
        root, "hangs", "time.sleep(600)", 'devices=("cpu",), limit_seconds=1'
    )
    add_experiment(root, "kills_itself", "os._exit(9)")
    add_experiment(root, "passes_over", "bench.skip('no tensor cores')")
    add_experiment(root, "works", "bench.add_row(n=1)")
    done = measure(root)
    assert done.returncode == 1
    for cause in ("wrong result", "ran past 1 s", "status 9", "no tensor cores"):
        assert cause in done.stdout
    assert "Not measured: doubling, hangs, kills_itself." in done.stdout
    assert (root / "results/mine/doubling.json").read_bytes() == good
    assert sorted(path.stem for path in root.glob("results/mine/*")) == [
        "doubling",
        "works",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_an_interrupt_loses_nothing_and_the_same_command_carries_on(root, tmp_path):
    flag = tmp_path / "started"
    wait = (
        f"p = pathlib.Path({str(flag)!r}); p.exists() or p.touch() or time.sleep(600)"
    )
    add_experiment(root, "slow", f"{wait}; bench.add_row(n=1)")
    process = subprocess.Popen(
        [sys.executable, "-m", "machine_room", "measure", "--machine", "mine"],
        cwd=root,
        env=Book.find().child_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not flag.exists() and process.poll() is None:
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    printed = process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert "Interrupted" in printed
    assert "Traceback" not in printed
    first = load_record(root / "results/mine/doubling.json")

    done = measure(root)
    assert "doubling: kept from the interrupted run" in done.stdout
    assert load_record(root / "results/mine/doubling.json") == first
    assert sorted(path.name for path in (root / "results/mine").iterdir()) == [
        "doubling.json",
        "slow.json",
    ]


def test_a_folder_from_another_device_is_refused(root):
    before = (root / "results/h100/doubling.json").read_bytes()
    done = press(root, "measure", "--machine", "h100")
    assert done.returncode == 1
    assert "was recorded on NVIDIA H100" in done.stderr
    assert (root / "results/h100/doubling.json").read_bytes() == before


def test_a_card_found_later_does_not_join_the_cpus_folder(root, monkeypatch):
    assert measure(root).returncode == 0
    cpu = probe.device_name("cpu")
    monkeypatch.setattr(probe, "devices", lambda: ["cuda", "cpu"])
    monkeypatch.setattr(probe, "device_name", {"cuda": "NVIDIA H200", "cpu": cpu}.get)
    shelf = Shelf(Book.find(start=root))
    with pytest.raises(BookError, match="'mine' was recorded on"):
        make_plan(shelf, Request(machine="mine", stale=True))
    assert make_plan(shelf, Request()).machine == "my-h200"


def test_a_readers_data_sheet_travels_in_the_record(root, tmp_path):
    sheet, results = tmp_path / "card.toml", tmp_path / "elsewhere"
    sheet.write_text(HARDWARE.replace("fp32_flops", "peak_flops"))
    done = measure(root, "--hardware", sheet)
    assert done.returncode == 1
    assert "peak_flops" in done.stderr
    assert "Traceback" not in done.stderr

    sheet.write_text(HARDWARE, encoding="utf-8-sig", newline="\r\n")
    assert (
        measure(root, "--hardware", sheet, "--quick", "--results", results).returncode
        == 0
    )
    sheet.unlink()
    assert measure(root, "--results", results).returncode == 0
    record = load_record(results / "mine/doubling.json")
    assert not record.quick
    assert record.machine["hardware"]["fields"]["memory_bandwidth"] == 5e10
    assert measure(root, "--results", results, "--hardware", "none").returncode == 0
    assert "hardware" not in load_record(results / "mine/doubling.json").machine


def test_measuring_needs_nothing_that_builds_the_site(root, tmp_path):
    absent = tmp_path / "absent"
    absent.mkdir()
    for name in ("mkdocs", "markdown", "bs4", "pypandoc", "typst", "pytest_codeblocks"):
        (absent / f"{name}.py").write_text("raise ImportError('not on a GPU host')")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(absent))
        environment = Book.find().child_environment()
    done = command(root, "measure", "--machine", "mine", env=environment)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("device", "name"),
    [
        ("NVIDIA GeForce RTX 4090", "rtx-4090"),
        ("Tesla T4", "t4"),
        ("Intel(R) Core(TM) i7-9700K CPU @ 3.60GHz", "intel-core-i7-9700k"),
        ("Apple M2 Pro GPU", "apple-m2-pro-gpu"),
        ("../", "this-machine"),
    ],
)
def test_a_machine_is_named_after_its_device(device, name):
    assert _slug(device) == name


def test_processes_that_start_together_measure_one_at_a_time(root, monkeypatch):
    monkeypatch.setattr(job, "_started_together", lambda jobs: 2)
    diary = root / "diary.txt"
    for name in ("one", "two", "three"):
        note = f"open({str(diary)!r}, 'a').write('{name} %s ' % "
        body = f"{note}'in'); time.sleep(0.2); {note}'out'); bench.add_row(n=1)"
        add_experiment(root, name, body)
    book = Book.find(start=root)
    jobs = make_plan(Shelf(book), Request(("one", "two", "three"))).jobs
    with warm.children(triton=None), closing(job.run_jobs(book, jobs)) as outcomes:
        assert [each.record.experiment for each in outcomes] == ["one", "two", "three"]
    assert diary.read_text() == "one in one out two in two out three in three out "

    diary.unlink()
    with warm.children(triton=None), closing(job.run_jobs(book, jobs)) as outcomes:
        next(outcomes)
    assert diary.read_text() == "one in one out "
