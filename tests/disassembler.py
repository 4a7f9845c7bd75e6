"""An nvdisasm that reads each cubin once. It takes half a second to start, and is asked
again for every kernel in a file, by the tests and by the dry runs.
"""

import shlex

_SCRIPT = """#!/bin/sh
[ $# = 2 ] && [ "$1" = --print-code ] || exec {real} "$@"
kept={kept}/$(sha256sum < "$2" | cut -c 1-64).sass
if [ ! -e "$kept" ]; then
  {real} "$@" > "$kept.$$" || exit
  mv "$kept.$$" "$kept"
fi
exec cat "$kept"
"""


def write_stand_in(folder, real, kept):
    program = folder / "nvdisasm"
    script = _SCRIPT.format(real=shlex.quote(real), kept=shlex.quote(str(kept)))
    program.write_text(script, encoding="utf-8")
    program.chmod(0o700)
