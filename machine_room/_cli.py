"""The `machine-room` command.

Each command imports what it needs when it runs: a GPU host has no MkDocs, and a
writer's laptop no torch.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.text import Text

from machine_room._book import Book
from machine_room._cache import forgetting_if_edited
from machine_room._problems import Problem, is_bad_input
from machine_room._shelf import Shelf
from machine_room._terminal import make_console
from machine_room.errors import BookError
from machine_room.units import format_quantity

if TYPE_CHECKING:
    from machine_room._site.build import Site

app = typer.Typer(
    help="Build The Machine Room, and repeat its measurements on your own machine.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
estimate = typer.Typer(help="Size a real model on real hardware.", no_args_is_help=True)
app.add_typer(estimate, name="estimate")


class Paper(StrEnum):
    a4 = "a4"
    letter = "letter"


class Answers(StrEnum):
    back = "back"
    inline = "inline"
    none = "none"


def _option(text: str, metavar: str | None = None) -> typer.models.OptionInfo:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def _flag(name: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(name, help=text)


Results = Annotated[Path | None, _option("Where records are (./results).", "DIR")]
Edition = Annotated[str | None, _option("Make this machine's edition.", "NAME")]
Model = Annotated[
    str, _option("Such as Llama-3.1-8B, or a config.json or its folder.", "NAME|FILE")
]
Hardware = Annotated[str, _option('Such as "H100 SXM", or a TOML file.', "NAME|FILE")]


@app.command()
def build(
    machine: Edition = None,
    out: Annotated[Path | None, _option("Where the site goes (./site).", "DIR")] = None,
    results: Results = None,
) -> None:
    """Build the site and the PDF from the records."""
    from machine_room._pdf import write_pdf
    from machine_room._site import output

    book = _book_with(results)
    folder = out.expanduser() if out else book.workspace / "site"
    output.require_ours(folder)
    with _sound_site(book, machine) as site:
        write_pdf(book, site, site.folder / output.PDF_NAME)
        output.publish(site.folder, folder)
    print(f"Built {folder / 'index.html'} and {folder / output.PDF_NAME}")


@app.command()
def serve(
    machine: Edition = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The local port.")] = 8000,
    results: Results = None,
) -> None:
    """Preview the site in a browser, rebuilding what you change."""
    from machine_room._site import server

    server.serve(_book_with(results), machine, port)


@app.command()
def pdf(
    paper: Annotated[Paper, typer.Option(help="The page size.")] = Paper.a4,
    answers: Annotated[Answers, typer.Option(help="Where answers go.")] = Answers.back,
    chapters: Annotated[
        str | None, _option("Only these: 1-7, 0,7,14 or calibration.", "RANGE")
    ] = None,
    out: Annotated[
        Path | None, _option("The file (./machine-room.pdf).", "FILE")
    ] = None,
    machine: Edition = None,
    results: Results = None,
) -> None:
    """Build the PDF alone."""
    from machine_room._pdf import write_pdf
    from machine_room._pdf.replacing import require_replaceable
    from machine_room._site.output import PDF_NAME

    book, path = _book_with(results), (out or Path(PDF_NAME)).expanduser()
    require_replaceable(path, "pdf")  # Before the slow part.
    with _sound_site(book, machine) as site:
        write_pdf(book, site, path, paper=paper, answers=answers, chapters=chapters)
    print(f"Built {path}")


@app.command()
def problems(
    seed: Annotated[
        str, _option("Any number or phrase. It decides every paper.", "TEXT")
    ],
    chapters: Annotated[
        str | None, _option("Only these: 1-7, or calibration for the exam.", "RANGE")
    ] = None,
    part: Annotated[
        str | None, _option("Only these parts: II or Start,I.", "NAME")
    ] = None,
    students: Annotated[
        int, typer.Option(min=1, max=500, metavar="N", help="A paper for each.")
    ] = 1,
    paper: Annotated[Paper, typer.Option(help="The page size.")] = Paper.a4,
    out: Annotated[
        Path | None,
        _option("The papers (./problems.pdf). The key goes beside.", "FILE"),
    ] = None,
) -> None:
    """Print a problem sheet or the exam with new numbers, and its key."""
    from machine_room._teaching.papers import Request, write_papers

    request = Request(seed, chapters, part, students, paper)
    path = (out or Path("problems.pdf")).expanduser()
    print(*write_papers(Book.find(), request, path), sep="\n")


@app.command()
def bundle(
    out: Annotated[
        Path | None, _option("The file (./machine-room.zip).", "FILE")
    ] = None,
    paper: Annotated[Paper, typer.Option(help="The page size.")] = Paper.a4,
    machine: Edition = None,
    results: Results = None,
) -> None:
    """Zip the site, PDFs, notebooks and figures, for use with no network."""
    from machine_room._teaching.bundle import require_replaceable, write_bundle

    book, path = _book_with(results), (out or Path("machine-room.zip")).expanduser()
    require_replaceable(path)  # Before the slow part.
    with _sound_site(book, machine) as site:
        write_bundle(book, site, path, paper)
    print(f"Built {path} ({format_quantity(path.stat().st_size, 'B')})")


@app.command()
def fetch_models(
    out: Annotated[
        Path | None, _option("Also copy them here, to carry to other machines.", "DIR")
    ] = None,
    show: Annotated[bool, _flag("--list", "Only name them, and their users.")] = False,
) -> None:
    """Download the pretrained models that the book's code can load."""
    from machine_room._teaching import models

    book, folder = Book.find(), out and out.expanduser()
    for line in models.list_models(book) if show else models.fetch_models(book, folder):
        print(line, flush=True)


@app.command()
def measure(
    experiments: Annotated[
        list[str] | None, typer.Argument(help="Which to run (all).", show_default=False)
    ] = None,
    stale: Annotated[
        bool, _flag("--stale", "Only those with no fresh record.")
    ] = False,
    quick: Annotated[bool, _flag("--quick", "A short subset, at fewer sizes.")] = False,
    show: Annotated[
        bool, _flag("--list", "Say what can run here, and why not.")
    ] = False,
    dry_run: Annotated[
        bool, _flag("--dry-run", "Try tiny sizes on the CPU, and record nothing.")
    ] = False,
    machine: Annotated[str | None, _option("The records' folder name.", "NAME")] = None,
    hardware: Annotated[
        str | None,
        _option("This card's data sheet, from data/ or your own.", "NAME|FILE"),
    ] = None,
    text: Annotated[
        Path | None, _option("Your own text, for experiments that read one.", "FILE")
    ] = None,
    model: Annotated[
        str | None,
        _option("Another model, for experiments that load one.", "NAME|FOLDER"),
    ] = None,
    memory: Annotated[
        str | None, _option("Use only this much of the card, such as 8GB.", "SIZE")
    ] = None,
    fp16: Annotated[bool, _flag("--fp16", "Work in fp16, as a T4 must.")] = False,
    results: Results = None,
) -> None:
    """Run experiments on this machine and write their records."""
    from machine_room._measure import run
    from machine_room._measure.plan import Request

    chosen = tuple(experiments or ())
    request = Request(
        chosen, stale, quick, dry_run, machine, hardware, text, model, memory, fp16
    )
    book, console = Book.find(results), make_console()
    if show:
        run.list_experiments(book, request, console)
    else:
        raise typer.Exit(run.measure(book, request, console))


@app.command()
def compare(
    first: Annotated[str, typer.Argument(metavar="MACHINE")],
    second: Annotated[str, typer.Argument(metavar="MACHINE")],
    results: Results = None,
) -> None:
    """Show two machines' records side by side."""
    from machine_room import _compare

    _compare.compare(Shelf(_book_with(results)), first, second, make_console())


@app.command()
def scoreboard(
    as_json: Annotated[
        bool, _flag("--json", "Print the measured rows as JSON.")
    ] = False,
    results: Results = None,
) -> None:
    """Show each kernel's speed against its target."""
    from machine_room._chapters import Chapters
    from machine_room._scoreboard import print_scores

    print_scores(Chapters(Shelf(_book_with(results))), as_json, make_console())


@estimate.command("serve")
def estimate_serve(
    model: Model,
    hardware: Hardware,
    devices: Annotated[str | None, _option("Sharing one copy (1).", "N")] = None,
    batch: Annotated[str | None, _option("Users served at once (1).", "N")] = None,
    context: Annotated[
        str | None, _option("Tokens for each, such as 8,192 or 128k (4096).", "N")
    ] = None,
    weights: Annotated[
        str | None, _option("Such as bf16, fp8 or int4 (the checkpoint's).", "DTYPE")
    ] = None,
    kv: Annotated[
        str | None, _option("The cache's format, such as fp8 (16 bits).", "DTYPE")
    ] = None,
    as_json: Annotated[bool, _flag("--json", "Print the estimate as JSON.")] = False,
) -> None:
    """Size a server: what fits, and the ceiling on tokens a second."""
    from machine_room._estimate import serve

    request = serve.Request(
        model=model,
        hardware=hardware,
        devices=devices,
        batch=batch,
        context=context,
        weights=weights,
        kv=kv,
    )
    serve.run(Book.find(), request, as_json, make_console())


@estimate.command("train")
def estimate_train(
    model: Model,
    hardware: Hardware,
    devices: Annotated[str, _option("How many devices in all.", "N")],
    tokens: Annotated[str, _option("How many to train on: 15e12 or 15T.", "COUNT")],
    zero: Annotated[int | None, _option("The ZeRO stage (0).", "0-3")] = None,
    tp: Annotated[int | None, _option("Tensor-parallel devices (1).", "N")] = None,
    pp: Annotated[int | None, _option("Pipeline stages (1).", "N")] = None,
    microbatches: Annotated[
        int | None, _option("In a replica's step (one for each sequence).", "N")
    ] = None,
    mfu: Annotated[
        str | None, _option("Take the days from this MFU: 0.4 or 40%.", "F")
    ] = None,
    as_json: Annotated[bool, _flag("--json", "Print the plan as JSON.")] = False,
    sequence_length: Annotated[
        str | None,
        typer.Option(
            "--sequence-length",
            "--context",
            help="In tokens (4096, or the model's limit).",
            metavar="N",
        ),
    ] = None,
    batch: Annotated[
        str | None,
        _option(
            "Sequences in a step (one a microbatch if given, else 4M tokens).", "N"
        ),
    ] = None,
    chunks: Annotated[int, _option("Interleaved on each stage (1).", "N")] = 1,
    recompute: Annotated[
        bool | None, _option("Recompute each block (no; a ranking tries both).")
    ] = None,
    dtype: Annotated[
        str | None, _option("bf16, fp16, tf32 or fp32 (bf16).", "NAME")
    ] = None,
    gradient_dtype: Annotated[
        str | None, _option("The gradients' format (the same).", "NAME")
    ] = None,
    devices_per_node: Annotated[int, _option("On the fast link (8).", "N")] = 8,
    node_link: Annotated[
        str | None, _option("In a node (the data sheet's, or pcie4_x16).", "NAME|RATE")
    ] = None,
    network: Annotated[
        str | None, _option("For each device (infiniband_ndr).", "NAME|RATE")
    ] = None,
    kernel_efficiency: Annotated[
        str | None, _option("A matmul's share of peak (the book's H200's).", "F")
    ] = None,
) -> None:
    """Plan a training run: its memory, communication, bubble and time.

    With none of --zero, --tp, --pp and --microbatches, rank the layouts that fit.
    """
    from machine_room._estimate import train

    request = train.Request(
        model=model,
        hardware=hardware,
        devices=devices,
        tokens=tokens,
        zero=zero,
        tp=tp,
        pp=pp,
        microbatches=microbatches,
        chunks=chunks,
        recompute=recompute,
        mfu=mfu,
        sequence_length=sequence_length,
        batch=batch,
        dtype=dtype,
        gradient_dtype=gradient_dtype,
        devices_per_node=devices_per_node,
        node_link=node_link,
        network=network,
        kernel_efficiency=kernel_efficiency,
    )
    train.run(Book.find(), request, as_json, make_console())


@app.command()
def sync(
    pages: Annotated[
        list[Path] | None, typer.Argument(help="Which pages (all).", show_default=False)
    ] = None,
    accept: Annotated[bool, _flag("--accept", "Also rewrite stated outputs.")] = False,
) -> None:
    """Copy the listings from their files into the Markdown."""
    from machine_room._chapters import Chapters
    from machine_room._text.sync import sync_pages

    changed, problems = sync_pages(Chapters(Shelf(Book.find())), pages or [], accept)
    for name in changed:
        print(f"Updated {name}")
    _report(problems, strict=False)


@app.command()
def check(
    strict: Annotated[
        bool, _flag("--strict", "Fail on stale or pending records.")
    ] = False,
    machine: Annotated[
        str | None, _option("Also try the values and figures on its records.", "NAME")
    ] = None,
    results: Results = None,
) -> None:
    """Run every editorial check."""
    from machine_room._chapters import Chapters
    from machine_room._checks import run_checks

    book = _book_with(results)
    with forgetting_if_edited(book):
        _report(run_checks(Chapters(Shelf(book), machine)), strict)


@app.command()
def copy(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Lay out an editable copy of the book."""
    from machine_room._copy import copy_book

    copy_book(Book.find(), folder)
    print(f"Copied the book to {folder}. Run machine-room there to use the copy.")


def _book_with(results: Path | None) -> Book:
    """For commands that only read records, which would overlook a mistyped folder."""
    book = Book.find(results)
    if results is not None and not any(book.results.glob("*/*.json")):
        raise BookError(
            f"There are no records in {results}, in a folder for each machine."
        )
    return book


@contextmanager
def _sound_site(book: Book, machine: str | None) -> Iterator["Site"]:
    """Nothing is published that breaks the book's promises."""
    from machine_room._chapters import Chapters
    from machine_room._checks import check_sources
    from machine_room._site.build import built_site

    with forgetting_if_edited(book):
        problems = check_sources(Chapters(Shelf(book), machine))
        if errors := [str(problem) for problem in problems if not problem.warning]:
            raise BookError("\n".join(["Nothing was built.", *errors]))
        with built_site(book, machine) as site:
            yield site


def _report(problems: list[Problem], strict: bool) -> None:
    console = make_console()
    for problem in problems:
        console.print(Text(str(problem), style="yellow" if problem.warning else "red"))
    warnings = sum(problem.warning for problem in problems)
    console.print(f"Errors: {len(problems) - warnings}. Warnings: {warnings}.")
    if len(problems) > warnings or (strict and warnings):
        raise typer.Exit(1)


def main() -> None:
    # Syntax trees and figures are many small objects, and few of them are garbage.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        # A Windows pipe would otherwise choke on the first × or µ.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="machine-room")
    except Exception as error:
        if not is_bad_input(error):
            raise
        make_console(stderr=True).print(Text(f"Error: {error}", style="red"))
        sys.exit(1)
