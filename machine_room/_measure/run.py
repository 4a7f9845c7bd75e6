"""Carrying out a plan: progress, atomic writes, and picking up after an interrupt."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from machine_room._book import Book
from machine_room._files import read_text, write_atomically
from machine_room._measure.job import Job, Outcome, run_jobs
from machine_room._measure.plan import Plan, Request, make_plan
from machine_room._shelf import Shelf
from machine_room._terminal import print_table
from machine_room.errors import BookError

INTERRUPTED = 130


def list_experiments(book: Book, request: Request, console: Console) -> None:
    shelf = Shelf(book)
    plan = make_plan(shelf, request)
    records = shelf.records(plan.machine)
    rows = []
    for name in [*(job.experiment for job in plan.jobs), *plan.left_out]:
        state = "none"
        if record := records.get(name):
            state = "fresh" if shelf.is_fresh(record) else "stale"
            state += ", quick" if record.quick else ""
        rows.append([name, state, plan.left_out.get(name, "can run")])
    title = f"{plan.machine} ({plan.device})"
    print_table(console, title, ["Experiment", "Record", "Here"], rows)


def measure(book: Book, request: Request, console: Console) -> int:
    """Run the experiments, and return the exit status."""
    plan = make_plan(Shelf(book), request)
    folder = book.results / plan.machine
    what = "A dry run, which records nothing," if request.dry_run else "Measuring"
    console.print(escape(f"{what} on {plan.device}"))
    for name, reason in plan.left_out.items():
        console.print(f"[dim]skipped {name}: {escape(reason)}")

    if plan.jobs and not request.dry_run:
        _require_writable(folder)
    bookmark = _Bookmark(folder / ".unfinished", request)
    failed = [name for name in plan.impossible if name in request.experiments]
    to_run = [job for job in plan.jobs if not bookmark.has(job)]
    try:
        with closing(run_jobs(book, to_run)) as outcomes:
            for number, job in enumerate(plan.jobs, start=1):
                label = escape(f"[{number}/{len(plan.jobs)}] {job.experiment}")
                if job not in to_run:
                    console.print(f"{label}: kept from the interrupted run")
                elif not _run_one(book, job, outcomes, label, console, bookmark):
                    failed.append(job.experiment)
    except KeyboardInterrupt:
        console.print(
            "Interrupted. Every finished record is kept: "
            "run the same command again to carry on."
        )
        return INTERRUPTED
    bookmark.remove()
    _sign_off(plan, request, failed, folder, console)
    return 1 if failed else 0


def _require_writable(folder: Path) -> None:
    """Find out now, and not after the first experiment has been paid for."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise BookError(f"Cannot write records under {nearest}. Pass --results DIR.")


class _Bookmark:
    """Which jobs of one command have finished, kept until the command does."""

    def __init__(self, path: Path, request: Request) -> None:
        self._path, self._request = path, request
        self._done = read_text(path).split() if path.exists() else []

    def _mark(self, job: Job) -> str:
        return hashlib.sha256(repr((self._request, job)).encode()).hexdigest()

    def has(self, job: Job) -> bool:
        recorded = self._path.with_name(f"{job.experiment}.json").exists()
        return recorded and self._mark(job) in self._done

    def add(self, job: Job) -> None:
        self._done.append(self._mark(job))
        write_atomically(self._path, "\n".join(self._done))

    def remove(self) -> None:
        if not self._request.dry_run:
            self._path.unlink(missing_ok=True)


def _run_one(
    book: Book,
    job: Job,
    outcomes: Iterator[Outcome],
    label: str,
    console: Console,
    bookmark: _Bookmark,
) -> bool:
    started = time.monotonic()
    with console.status(label):
        outcome = next(outcomes)
    took = f"{time.monotonic() - started:.0f} s"
    if outcome.record is None:
        verdict = "[yellow]skipped[/]" if outcome.skipped else "[red]failed[/]"
        console.print(f"{label}: {verdict} after {took}: {escape(outcome.reason)}")
        return outcome.skipped
    if not job.dry_run:
        path = book.results / job.machine / f"{job.experiment}.json"
        write_atomically(path, outcome.record._to_json())
        bookmark.add(job)
    console.print(f"{label}: [green]{len(outcome.record.rows)} rows[/] in {took}")
    for flag, given, noted in (
        ("--text", job.text_file, "corpus"),
        ("--model", job.model, "model"),
    ):
        if given and noted not in outcome.record.text:
            console.print(f"{label}: [yellow]made no use of {flag}[/]")
    return True


def _sign_off(
    plan: Plan, request: Request, failed: list[str], folder: Path, console: Console
) -> None:
    if failed:
        console.print(f"[red]Not measured:[/] {', '.join(failed)}.")
    if folder.is_dir() and not request.dry_run:
        usual = folder.parent == Path.cwd() / "results"
        results = "" if usual else f' --results "{folder.parent}"'
        console.print(
            escape(f"The records are in {folder}. For this machine's edition:")
        )
        console.print(escape(f"  machine-room build --machine {plan.machine}{results}"))
