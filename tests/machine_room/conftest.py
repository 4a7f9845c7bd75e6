import pickle
import shutil
import tomllib
from functools import cache
from unittest import mock

import pytest

from tests.machine_room.sample import command, lay_out, our_modules_kept


@pytest.fixture(autouse=True)
def _keep_our_modules():
    with our_modules_kept():
        yield


@pytest.fixture(scope="session", autouse=True)
def _parse_each_toml_text_once():
    """Every reading of a book parses data/ again. Each still gets tables of its own."""
    parse = tomllib.loads
    pickled = cache(lambda text, **options: pickle.dumps(parse(text, **options)))

    def loads(text, **options):
        return pickle.loads(pickled(text, **options))

    with mock.patch.object(tomllib, "loads", loads):
        yield


@pytest.fixture(scope="session")
def _pristine_sample(tmp_path_factory):
    root = lay_out(tmp_path_factory.mktemp("sample") / "book")
    # Also fills the cache of figures and maths, which every copy then starts with.
    done = command(root, "check", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr
    return root


@pytest.fixture
def root(_pristine_sample, tmp_path):
    """A sample book of this test's own, which passes `check --strict`."""
    return shutil.copytree(_pristine_sample, tmp_path.resolve() / "book")


@pytest.fixture(scope="module")
def shared_root(_pristine_sample, tmp_path_factory):
    """Likewise, for all the tests of one file."""
    folder = tmp_path_factory.mktemp("shared").resolve() / "book"
    return shutil.copytree(_pristine_sample, folder)


@pytest.fixture(scope="module")
def browser():
    from tests.machine_room.browser import chromium

    with chromium() as running:
        yield running
