"""A small book in a scratch folder: the real press, theme and data, with one chapter.

Its records are made up here, and exist only in the tests' scratch folders.
"""

import io
import json
import re
import shutil
import socket
import subprocess
import sys
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

from machine_room import _book
from machine_room._book import Book
from machine_room._catalogue import experiments
from machine_room.units import column_unit

REPOSITORY = Path(__file__).resolve().parents[2]
PAGE = "docs/part/01-sample.md"
H100, H200 = "NVIDIA H100 80GB HBM3", "NVIDIA H200"
_GENERATED = ("scoreboard", "measurements", "glossary", "references")


def lay_out(root):
    """Write the sample book, with an h100 record, and sync its listings."""
    junk = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(__file__).with_name("sample_book"), root, ignore=junk)
    for folder in ("data", "snippets/facts"):
        shutil.copytree(REPOSITORY / folder, root / folder, ignore=junk)
    for package in ("kernels", "snippets", "figures_src"):
        (root / package / "__init__.py").touch()
    (root / "docs/reference").mkdir()
    for name in ("conftest.py", "Makefile", "pyproject.toml"):
        shutil.copyfile(REPOSITORY / name, root / name)
    for page in _GENERATED:
        text = f"# {page.capitalize()}\n\n@(list {page})\n"
        (root / f"docs/reference/{page}.md").write_text(text, encoding="utf-8")
    settings = (REPOSITORY / "mkdocs.yml").read_text(encoding="utf-8")
    nav = "nav:\n  - Start:\n      - index.md\n  - I Part:\n      - part/01-sample.md\n"
    nav += "  - Reference:\n" + "".join(
        f"      - reference/{p}.md\n" for p in _GENERATED
    )
    settings = re.sub(r"(?ms)^nav:.*", nav, settings)
    (root / "mkdocs.yml").write_text(settings, encoding="utf-8")
    write_record(root, "h100", H100)
    done = press(root, "sync")
    assert done.returncode == 0, done.stdout + done.stderr
    return root


def free_port():
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return spare.getsockname()[1]


def write_record(root, machine, device, *, fused=2e-6, sizes=(1024, 4096), **changes):
    """A record in which the unfused version takes 6 µs at size 4,096."""
    rows = [
        {"race": race, "size": size, "contender": name, "seconds": seconds}
        | {"round_seconds": [seconds] * 3}
        for race, size in enumerate(sizes)
        for name, base in (("fused", fused), ("unfused", 6e-6))
        for seconds in [base * size / 4096]
    ]
    record = {
        "format": 1,
        "experiment": "doubling",
        "source_hash": experiments(Book.find(start=root))["doubling"].source_hash,
        "measured_at": "2026-01-02T03:04:05Z",
        "quick": False,
        "machine": {"name": machine, "kind": "cuda", "device": device},
        "software": {"torch": "2.11.0"},
        "settings": {"dtype": "bfloat16", "tf32": False},
        "seeds": [0],
        "columns": {name: column_unit(name) for name in rows[0]},
        "rows": rows,
        "text": {"log": "two contenders\n"},
    } | changes
    path = root / "results" / machine / "doubling.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=1), encoding="utf-8")
    return path


def command(folder, *arguments, **options):
    """Run `machine-room` in the folder, as a reader would."""
    return subprocess.run(
        [sys.executable, "-m", "machine_room", *map(str, arguments)],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        **{"env": Book.find(start=REPOSITORY).child_environment()} | options,
    )


def press(folder, *arguments):
    """As `command`, but in this process, which has already imported the libraries.

    Use `command` where the process matters: its environment, or all that it prints.
    """
    from machine_room._cli import main

    line = ["machine-room", *map(str, arguments)]
    status, out, errors = 0, io.StringIO(), io.StringIO()
    with (
        our_modules_kept(),
        chdir(folder),
        mock.patch.object(sys, "argv", line),
        redirect_stdout(out),
        redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as leaving:
            status = leaving.code or 0
    return subprocess.CompletedProcess(line, status, out.getvalue(), errors.getvalue())


@contextmanager
def our_modules_kept():
    """Loading a book replaces `kernels` and `snippets`, which other tests import."""

    def ours():
        # Of ten thousand names, few pass the quicker test.
        likely = [name for name in [*sys.modules] if name.startswith(_book.PACKAGES)]
        return [name for name in likely if name.split(".")[0] in _book.PACKAGES]

    path, modules = sys.path[:], {name: sys.modules[name] for name in ours()}
    try:
        yield
    finally:
        for name in ours():
            del sys.modules[name]
        sys.modules.update(modules)
        sys.path[:] = path
        _book._imported_for = None


def edit(path, old, new):
    """Replace the first `old`, and return the line on which it stood."""
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    return text.count("\n", 0, text.index(old)) + 1
