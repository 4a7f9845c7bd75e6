"""Handing each experiment to a child process, and getting its record back."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from machine_room._book import Book
from machine_room.errors import BookError
from machine_room.records import Record, load_record

SKIPPED = 77
JOB_FILE, READY_FILE, RECORD_FILE = "job.json", "ready", "record.json"
_LOG_FILE, _LOG_LINES = "log.txt", 12
_MOST_WAITING = 8


@dataclass(frozen=True)
class Job:
    experiment: str
    module: str
    source_hash: str
    needs: tuple[str, ...]
    limit_seconds: float
    device: str
    machine: str
    hardware: dict[str, Any] | None
    quick: bool
    dry_run: bool
    text_file: str | None = None
    model: str | None = None
    memory_limit_bytes: int | None = None
    fp16: bool = False


@dataclass(frozen=True)
class Outcome:
    record: Record | None
    skipped: bool = False
    reason: str = ""


def run_jobs(book: Book, jobs: Sequence[Job]) -> Generator[Outcome, None, None]:
    """Run each job when its outcome is asked for, and never two at once.

    Importing PyTorch takes longer than many experiments, so several processes do it
    side by side. They all finish before any measures, or they would disturb its clock.
    """
    together = _started_together(jobs)
    for first in range(0, len(jobs), together):
        with ExitStack() as stack:
            batch = [_start(stack, book, job) for job in jobs[first : first + together]]
            for child in batch:
                child.wait_until_ready()
            for child in batch:
                yield child.measure()


def _started_together(jobs: Sequence[Job]) -> int:
    """With no card, the experiments want all the host's memory, so none waits."""
    if not any(job.device == "cuda" for job in jobs):
        return 1
    return max(1, min(_MOST_WAITING, (os.cpu_count() or 1) // 2))


@dataclass(frozen=True)
class _Child:
    job: Job
    folder: Path
    process: "subprocess.Popen[bytes]"

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + self.job.limit_seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            if (self.folder / READY_FILE).exists():
                return
            time.sleep(0.02)

    def measure(self) -> Outcome:
        try:
            self.process.communicate(b"begin\n", timeout=self.job.limit_seconds)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            return Outcome(None, reason=f"ran past {self.job.limit_seconds:g} s")
        log = (self.folder / _LOG_FILE).read_text(encoding="utf-8", errors="replace")
        said, status = log.splitlines(), self.process.returncode
        if status == SKIPPED:
            return Outcome(None, skipped=True, reason="".join(said[-1:]))
        if status != 0:
            last_words = "\n".join(said[-_LOG_LINES:])
            return Outcome(None, reason=last_words or f"ended with status {status}")
        try:
            return Outcome(load_record(self.folder / RECORD_FILE))
        except BookError as error:
            return Outcome(None, reason=str(error))


def _start(stack: ExitStack, book: Book, job: Job) -> _Child:
    environment = book.child_environment()
    environment.pop("TRITON_INTERPRET", None)
    # In PyTorch 2.11 this cache hands a graph compiled for bf16 to a run in fp16.
    environment["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0"
    if job.dry_run:
        environment |= {"TRITON_INTERPRET": "1", "CUDA_VISIBLE_DEVICES": ""}
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    folder = Path(stack.enter_context(scratch))
    (folder / JOB_FILE).write_text(json.dumps(asdict(job)), encoding="utf-8")
    # The log is a file: a pipe stays open while the compiler's helpers live.
    with (folder / _LOG_FILE).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "machine_room._measure.worker", folder],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    stack.enter_context(process)
    stack.callback(process.kill)
    return _Child(job, folder, process)
