"""A C compiler that builds, and runs, CUDA C++ for the CPU in a fraction of the time.

It is `cc`, but puts a precompiled prelude.h before each of the emulator's kernels.
`tests/test_emulator.py` compares the two. A compiler that CC names is left as it is.
"""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

# A compiler reads the header itself if it cannot use the precompiled one.
_SCRIPT = """#!/bin/sh
case "$*" in *_on_cpu.h*) ;; *) exec cc "$@" ;; esac
prelude="${0%/*}/prelude.h"
if [ ! -e "$prelude.gch" ]; then
  flags=
  for word; do case $word in -std=* | -O* | -f*) flags="$flags $word" ;; esac; done
  cc $flags -x c++-header "$prelude" -o "$prelude.$$" && mv "$prelude.$$" "$prelude.gch"
fi
exec cc -include "$prelude" "$@"
"""


def speed_up():
    """For this process and all that it starts."""
    if sys.platform != "linux" or "CC" in os.environ or not shutil.which("cc"):
        return
    folder = Path(tempfile.mkdtemp(prefix="emulator-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    shutil.copy(Path(__file__).with_name("prelude.h"), folder)
    program = folder / "cc"
    program.write_text(_SCRIPT, encoding="utf-8")
    program.chmod(0o700)
    # Some programs take CC for a path, and others for a command.
    if os.access(program, os.X_OK) and " " not in str(program):
        os.environ["CC"] = str(program)
