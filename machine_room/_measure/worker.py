"""One experiment, in a process of its own: a crash or a hang takes nothing else."""

import importlib
import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch

from machine_room._measure import probe
from machine_room._measure.job import JOB_FILE, READY_FILE, RECORD_FILE, SKIPPED, Job
from machine_room._measure.limits import cap_memory
from machine_room.errors import BookError
from machine_room.experiment import Bench, Skipped
from machine_room.records import Record
from machine_room.units import column_unit

_TF32_SWITCHES = ("NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE")


def _settings(bench: Bench) -> dict[str, Any]:
    return {
        "dtype": str(bench.dtype).removeprefix("torch."),
        "tf32": torch.backends.cuda.matmul.allow_tf32,
        "threads": torch.get_num_threads(),
        **{name: os.environ[name] for name in _TF32_SWITCHES if name in os.environ},
    }


def observe(job: Job) -> Record:
    machine = {"name": job.machine, **probe.describe(job.device)}
    if job.hardware:
        machine["hardware"] = job.hardware
    if job.memory_limit_bytes:
        cap_memory(job.memory_limit_bytes, machine["memory_bytes"])
    dtype = torch.float16 if job.fp16 else probe.working_dtype(job.device)
    bench = Bench(
        device=job.device,
        dtype=torch.float32 if job.dry_run else dtype,
        cache_bytes=machine["cache_bytes"],
        memory_bytes=job.memory_limit_bytes or machine["memory_bytes"],
        quick=job.quick,
        dry_run=job.dry_run,
        _text_file=job.text_file,
        _model=job.model,
    )
    bench.seed(0)
    settings = _settings(bench)
    if job.memory_limit_bytes:
        settings["memory_limit_bytes"] = job.memory_limit_bytes
    importlib.import_module(job.module).run(bench)
    if not bench.rows and not bench.text:
        raise BookError("the experiment observed nothing")
    return Record(
        experiment=job.experiment,
        source_hash=job.source_hash,
        measured_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        quick=job.quick,
        machine=machine,
        software=probe.software(tuple(job.needs)),
        settings=settings,
        seeds=bench.seeds,
        columns={name: column_unit(name) for row in bench.rows for name in row},
        rows=bench.rows,
        text=bench.text,
    )


def main(folder: Path) -> int:
    job = Job(**json.loads((folder / JOB_FILE).read_text(encoding="utf-8")))
    for name in job.needs if job.device == "cuda" else ():
        importlib.import_module(name)
    (folder / READY_FILE).touch()
    # Until it is told to begin, this process leaves the card alone.
    if not sys.stdin.readline():
        return 1
    try:
        (folder / RECORD_FILE).write_text(observe(job)._to_json(), encoding="utf-8")
    except BookError as error:
        print(error)
        return SKIPPED if isinstance(error, Skipped) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
