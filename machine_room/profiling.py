"""What a call launches, and what the card's counters say of it."""

import csv
import importlib
import json
import math
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from machine_room.errors import BookError
from machine_room.timing import Call

# The kernel behind `torch.cuda._sleep`, launched to part one call's from the next's.
_DIVIDER = "spin_kernel"


class NoCounters(BookError):
    """This machine cannot read the card's counters, for the reason given."""


@dataclass(frozen=True)
class Launch:
    kernel: str
    seconds: float
    blocks: int
    threads: int
    registers: int


@dataclass(frozen=True)
class Counted:
    kernel: str
    metrics: dict[str, float]
    """By Nsight Compute's names, in base units. Percentages run to 100."""


def launches(call: Call, device: str) -> list[Launch]:
    """The kernels of one call, in order; none unless the device is "cuda".

    Ask after all timing: once started, the profiler slows later launches.
    """
    call()  # Any compilation happens here, outside the trace.
    if device != "cuda":
        return []
    torch.cuda.synchronize()
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        call()
        torch.cuda.synchronize()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.json")
        profile.export_chrome_trace(str(path))
        text = path.read_text(encoding="utf-8", errors="replace")
    events = json.loads(text, strict=False)["traceEvents"]
    kernels = (event for event in events if event.get("cat") == "kernel")
    return [
        Launch(
            kernel["name"],
            kernel["dur"] * 1e-6,
            math.prod(kernel["args"].get("grid", [0])),
            math.prod(kernel["args"].get("block", [0])),
            kernel["args"].get("registers per thread", 0),
        )
        for kernel in sorted(kernels, key=lambda event: event["ts"])
    ]


def counters(
    prepare: Callable[..., Mapping[str, Call]],
    metrics: Sequence[str],
    device: str,
    /,
    **sizes: Any,
) -> dict[str, list[Counted]]:
    """Nsight Compute's `metrics` for each kernel of each of the calls, by name.

    `prepare(device, **sizes)` makes the calls. It runs in a new process under `ncu`,
    so it must be a module's own function, and `sizes` must suit JSON. Caches are
    emptied before each kernel. Off a card the calls are made and nothing is counted.
    """
    if device != "cuda":
        for call in prepare(device, **sizes).values():
            call()
        return {}
    if not (ncu := shutil.which("ncu")):
        raise NoCounters("counters need Nsight Compute: put ncu on the PATH")
    torch.cuda.empty_cache()  # The new process needs the room, on a small card.
    with tempfile.TemporaryDirectory() as folder:
        log, names = Path(folder, "log.csv"), Path(folder, "names.json")
        command = [ncu, "--clock-control", "none", "--profile-from-start", "off"]
        command += ["--csv", "--print-units", "base", "--log-file", str(log)]
        command += ["--metrics", ",".join(metrics), sys.executable, "-m", __name__]
        command += [prepare.__module__, prepare.__name__, json.dumps(sizes), str(names)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        said = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
        if done.returncode and "out of memory" in done.stderr:
            raise NoCounters("the card has too little memory for the run under ncu")
        if refusals := [line for line in said.splitlines() if "==ERROR==" in line]:
            if "Traceback" in done.stderr:
                raise BookError(f"{prepare.__name__} failed under ncu:\n{done.stderr}")
            raise NoCounters(refusals[0].replace("==ERROR==", "ncu says:"))
        if done.returncode:
            raise NoCounters(f"ncu ended with status {done.returncode}")
        return _read_counters(said, json.loads(names.read_text(encoding="utf-8")))


def _read_counters(log: str, names: Sequence[str]) -> dict[str, list[Counted]]:
    kernels: dict[str, Counted] = {}
    for row in csv.DictReader(line for line in log.splitlines() if line[:1] == '"'):
        counted = kernels.setdefault(row["ID"], Counted(row["Kernel Name"], {}))
        if row["Metric Value"] != "n/a":  # A counter that this chip does not have.
            reading = float(row["Metric Value"].replace(",", ""))
            counted.metrics[row["Metric Name"]] = reading
    calls: list[list[Counted]] = [[]]
    for counted in kernels.values():
        if _DIVIDER in counted.kernel:
            calls.append([])
        else:
            calls[-1].append(counted)
    if len(calls) != len(names) + 1:
        raise NoCounters(f"ncu saw {len(calls) - 1} of the {len(names)} calls")
    return dict(zip(names, calls, strict=False))


def _make_calls(module: str, function: str, sizes: str, names_file: str) -> None:
    torch.manual_seed(0)
    prepare = getattr(importlib.import_module(module), function)
    calls = prepare("cuda", **json.loads(sizes))
    Path(names_file).write_text(json.dumps(list(calls)), encoding="utf-8")
    for call in calls.values():
        call()
    torch.cuda.synchronize()
    with torch.cuda.profiler.profile():
        for call in calls.values():
            call()
            torch.cuda._sleep(1)
        torch.cuda.synchronize()


if __name__ == "__main__":
    _make_calls(*sys.argv[1:])
