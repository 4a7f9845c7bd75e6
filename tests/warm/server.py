"""Import the libraries once, and fork for each client until standard input closes."""

import atexit
import gc
import importlib
import importlib.util
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
import traceback
import weakref
from contextlib import suppress
from pathlib import Path


def import_libraries(triton):
    importlib.import_module("torch")
    if not triton:
        return
    # Optimisers, meta tensors and custom operators all pull this in.
    importlib.import_module("torch._dynamo")
    if triton == "interpreted":
        runpy.run_path(str(Path(__file__).parents[1] / "interpreter.py"))["speed_up"]()
        with suppress(ImportError):
            importlib.import_module("cupy")
    elif importlib.util.find_spec("triton"):
        # Triton hashes its own library, once a process, for the key to its cache.
        with suppress(ImportError):
            from triton.runtime.cache import triton_key

            triton_key()


def serve(listener):
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        with listener.accept()[0] as client:
            if not os.fork():
                listener.close()
                try:
                    mind(client)
                finally:
                    os._exit(0)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    with suppress(ChildProcessError):
        while os.wait():
            pass


def mind(client):
    """Start the client's work, stop it if the client goes, and say how it ended."""
    streams = socket.recv_fds(client, 1, 3)[1]
    with client.makefile("rb") as request:
        arguments, folder, environment = marshal.load(request)
    if not (worker := os.fork()):
        client.close()
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os._exit(work(arguments, folder, environment))

    def stop_when_abandoned():
        with suppress(OSError):
            client.recv(1)
        with suppress(ProcessLookupError):
            os.killpg(worker, signal.SIGKILL)

    threading.Thread(target=stop_when_abandoned, daemon=True).start()
    client.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1]))


def work(arguments, folder, environment):
    """What Python does from start to exit, less the taking apart of every module."""
    status = 0
    try:
        settle_in(folder, environment)
        run(*(arguments[1:] if arguments[0] == "-u" else arguments))
    except SystemExit as leaving:
        status = leaving.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


def settle_in(folder, environment):
    import numpy as np
    import torch

    mode = "TRITON_INTERPRET"
    if "triton" in sys.modules and environment.get(mode) != os.environ.get(mode):
        sys.exit(f"This stand-in imported Triton with another {mode}.")
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if program := environment.get("WARM_PYTHON"):
        # This keeps the real one, since it hands its children files of its own.
        importlib.import_module("multiprocessing.spawn")
        sys.executable = program
    paths = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    sys.path[:0] = [str(Path(path).absolute()) for path in paths]
    # Ranks that drew the same numbers by accident would hide a missing broadcast.
    torch.default_generator.seed()
    np.random.seed()
    gc.set_threshold(20_000)
    gc.enable()


def run(first, *rest):
    if first == "-m":
        sys.argv = list(rest)
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(rest[0], run_name="__main__", alter_sys=True)
    elif first == "-c":
        sys.argv = [first, *rest[1:]]
        sys.path.insert(0, "")
        exec(rest[0], {"__name__": "__main__"})
    elif first.startswith("-"):
        sys.exit(f"The stand-in for Python has no option {first}.")
    else:
        sys.argv = [first, *rest]
        sys.path.insert(0, str(Path(first).resolve().parent))
        runpy.run_path(first, run_name="__main__")


if __name__ == "__main__":
    with suppress(ValueError):
        sys.path.remove(str(Path(__file__).resolve().parent))
    gc.disable()
    import_libraries(sys.argv[2])
    for finaliser in list(weakref.finalize._registry):
        finaliser.atexit = False  # Or each fork would unregister PyTorch's operators.
    gc.freeze()  # A collection would touch, and so copy, every page in each fork.
    print("ready", flush=True)
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
