"""The tests can be collected where some of the packages cannot be had."""

import subprocess

import pytest

from tests import warm
from tests.machine_room.sample import REPOSITORY

SITE_PACKAGES = (
    *("bs4", "jupytext", "mkdocs", "mkdocs_jupyter", "nbclient", "nbconvert"),
    *("nbformat", "playwright", "pypandoc", "pypdf", "typst", "ziamath"),
)
COLLECT = """
import sys, pytest
assert not sys.modules.keys() & sys.argv[1:]
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # None makes each import fail.
sys.exit(pytest.main(["--collect-only", "-q", "-p", "no:cacheprovider"]))
"""


@pytest.mark.parametrize(
    "absent", [SITE_PACKAGES, ("triton",)], ids=["GPU host", "macOS or Windows"]
)
def test_collection(absent, monkeypatch):
    monkeypatch.delenv("MACHINE_ROOM_NO_SKIPS", raising=False)
    arguments = [warm.python(None), "-c", COLLECT, *absent]
    done = subprocess.run(arguments, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
