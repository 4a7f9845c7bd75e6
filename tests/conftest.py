import os
import shutil
from contextlib import suppress

import pytest

from kernels.cuda.disassembly import NoDisassembler, _nvdisasm
from tests import disassembler, warm


@pytest.fixture(scope="session", autouse=True)
def _disassemble_each_cubin_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disassembler")
    # The workers' folders lie in one that is new for each run.
    is_worker = "PYTEST_XDIST_WORKER" in os.environ
    kept = folder.parents[1] if is_worker else folder
    with pytest.MonkeyPatch.context() as patch:
        if warm.FORKS and shutil.which("sha256sum"):
            with suppress(NoDisassembler):
                disassembler.write_stand_in(folder, _nvdisasm(), kept)
                patch.setenv("PATH", str(folder), prepend=os.pathsep)
        yield
