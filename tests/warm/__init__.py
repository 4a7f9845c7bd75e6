"""A stand-in for `python` that starts with PyTorch already imported.

    subprocess.run([warm.python(), "-m", "kernels.x"], env=..., cwd=...)

Each run is still a process of its own, forked from a server that has imported the
libraries and none of the book. It gets its caller's arguments, folder, environment
and standard streams, and random seeds of its own. It differs from a new interpreter in
sharing the server's seed for hashing strings, and in finding some submodules imported:
`tests/test_warm.py` sees that no code depends on those.

Forking is safe only on Linux, and only while CUDA is untouched, so elsewhere, on a
machine with a card, or with MACHINE_ROOM_COLD_TESTS set, this is the real interpreter.
"""

import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import torch

_FOLDER = Path(__file__).parent
_REAL = sys.executable
FORKS = (
    sys.platform == "linux"
    and not torch.cuda.is_available()
    and not os.environ.get("MACHINE_ROOM_COLD_TESTS")
)


def python(triton="interpreted"):
    """The program's path. Triton chooses its mode on import, so say which is wanted:
    "interpreted", "compiled", or None to leave it and PyTorch's compiler unimported.
    """
    return _start(triton) if FORKS else _REAL


@contextmanager
def children(triton="interpreted"):
    """Within this, `sys.executable` and torchrun's ranks are the stand-in."""
    program = python(triton)
    with (
        mock.patch.object(sys, "executable", program),
        mock.patch.dict(os.environ, PYTHON_EXEC=program),
    ):
        yield


def grandchildren():
    """Within this, the stand-in's own `sys.executable` is a stand-in too."""
    return mock.patch.dict(os.environ, WARM_PYTHON=python(triton=None))


@cache
def _start(triton):
    folder = Path(tempfile.mkdtemp(prefix="warm-"))  # Only this user may enter it.
    address, program = str(folder / "socket"), folder / "python"
    client = shlex.join([_REAL, "-I", "-S", str(_FOLDER / "client.py"), address])
    program.write_text(f'#!/bin/sh\nexec {client} "$@"\n', encoding="utf-8")
    program.chmod(0o700)
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONUTF8": "1"}
    environment.pop("TRITON_INTERPRET", None)
    if triton == "interpreted":
        environment["TRITON_INTERPRET"] = "1"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        server = subprocess.Popen(
            [_REAL, _FOLDER / "server.py", str(listener.fileno()), triton or ""],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment | {"PYTHONPATH": ""},
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(server.communicate)
    # Waiting here keeps the imports out of any caller's time limit.
    assert server.stdout.readline() == b"ready\n", "the server could not import"
    return str(program)
