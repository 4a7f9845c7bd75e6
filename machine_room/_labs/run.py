"""Running a lab's code on the CPU, with this Python, in a folder of its own."""

import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from machine_room._book import Book
from machine_room._labs.notebook import Cell, as_ipynb
from machine_room.errors import BookError

_CELL_SECONDS = 600
_PRELUDE = '%config InlineBackend.figure_formats = ["svg"]\nimport torch'
_OFFLINE_ON_A_CPU = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "OMP_NUM_THREADS": "1",  # On a busy machine, threads only wait for one another.
    "HF_HUB_OFFLINE": "1",
    "PIP_NO_INDEX": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class LabFailed(BookError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def run_cells(book: Book, cells: list[Cell]) -> list[list[dict[str, Any]]] | None:
    """Each code cell's outputs, less its warnings. None if there is no PyTorch."""
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import (
        CellExecutionError,
        CellTimeoutError,
        DeadKernelError,
    )

    notebook = nbformat.reads(as_ipynb(cells), as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(_PRELUDE))
    # With nowhere to look for installed kernels, Jupyter uses this Python.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, km=kernel, timeout=_CELL_SECONDS)
    client.coalesce_streams = True
    # A kernel that Ctrl+C ends in mid-cell logs a traceback as an error.
    client.extra_arguments = ["--log-level=CRITICAL"]
    book.cache.mkdir(parents=True, exist_ok=True)
    # Inside the workspace, so that the lab finds the book that is being built.
    with tempfile.TemporaryDirectory(dir=book.cache) as folder:
        environment = book.child_environment() | _OFFLINE_ON_A_CPU
        environment["IPYTHONDIR"] = folder  # Not the builder's own start-up files.
        try:
            client.execute(cwd=folder, env=environment, cleanup_kc=True)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            running = [c for c in notebook.cells if "execution" in c.metadata]
            if len(running) == 1 and isinstance(error, CellExecutionError):
                return None
            raise _failure(running[1:] or cells[:1], error) from None
    return [_fit_to_publish(book, cell) for cell in notebook.cells[1:]]


def _failure(cells: list[Cell], error: Exception) -> LabFailed:
    """Blame the deepest line of the traceback that is in the lab."""
    last = cells[-1]
    line = last["metadata"]["line"]
    raised = [out for out in last["outputs"] if out["output_type"] == "error"]
    if not raised:
        return LabFailed(line, "This cell did not finish: it hung, or Python died.")
    starts = {str(c["execution_count"]): c["metadata"]["line"] for c in cells}
    trace = _COLOUR.sub("", "\n".join(raised[0]["traceback"]))
    for count, within in re.findall(r"Cell In\[(\d+)\], line (\d+)", trace):
        line = starts[count] + int(within) if count in starts else line
    reason = raised[0]["evalue"].partition("\n")[0]
    return LabFailed(line, f"The lab raised {raised[0]['ename']}: {reason}")


def _fit_to_publish(book: Book, cell: Cell) -> list[dict[str, Any]]:
    outputs = [out for out in cell["outputs"] if out.get("name") != "stderr"]
    places = (book.root, book.workspace, Path(sys.prefix), Path.home())
    private = [str(place) for place in places if place.name]
    line = cell["metadata"]["line"]
    for output in outputs:
        data = output.get("data", {})
        if output["output_type"] == "error":
            raise LabFailed(
                line, "This cell shows a traceback, which is not published."
            )
        if "image/svg+xml" not in data and any(k.startswith("image/") for k in data):
            raise LabFailed(line, "This cell shows a bitmap. Draw it as SVG.")
        shown = "\n".join(map(str, [output.get("text", ""), *data.values()]))
        if any(re.search(rf"(?<![\w/]){re.escape(p)}(?!\w)", shown) for p in private):
            raise LabFailed(line, "This cell prints a path of this machine.")
    return outputs
