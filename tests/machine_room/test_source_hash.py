import ast

import pytest

from machine_room._book import Book
from machine_room._catalogue import experiments
from machine_room._shelf import Shelf
from machine_room._source_hash import _python_meaning
from machine_room.errors import BookError
from tests.machine_room.sample import edit

KERNEL, EXPERIMENT = "kernels/doubling.py", "figures_src/sample/doubling.py"


def hash_of(root):
    """Every test here also holds the hash that is kept on disk to a fresh one."""
    fresh = experiments(Book.find(start=root))["doubling"].source_hash
    assert Shelf(Book.find(start=root)).source_hashes()["doubling"] == fresh
    return fresh


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        (KERNEL, "x + x", "2 * x", True),
        (EXPERIMENT, "4096]", "8192]", True),
        (KERNEL, "# One pass", "# A single pass", False),
        (KERNEL, "Stands in", "Deputises", False),
        (KERNEL, "    # One", '    """Twice x."""\n    # One', False),
        (KERNEL, "x + x", "(\n        x\n        + x\n    )", False),
        (EXPERIMENT, "quick=True", "limit_seconds=5", False),
        (EXPERIMENT, "Bench, experiment", "experiment, Bench", False),
        ("figures_src/sample/figures.py", "Elements", "Size", False),
        ("figures_src/sample/values.py", "gain > 2", "gain > 1", False),
    ],
)
def test_only_what_is_measured_counts(root, file, old, new, stale):
    before = hash_of(root)
    edit(root / file, old, new)
    assert (hash_of(root) != before) == stale


@pytest.mark.parametrize(
    ("statement", "file", "stale"),
    [
        ("from snippets.sample import helper", "snippets/sample/helper.py", True),
        ("import kernels.helper", "kernels/helper.py", True),
        ("from . import helper", "kernels/helper.py", True),
        ("from .helper import A", "kernels/helper.py", True),
        ("from snippets.cost import helper", "snippets/cost/helper.py", False),
    ],
)
def test_imports_are_followed_but_not_into_cost_models(root, statement, file, stale):
    edit(root / KERNEL, "    return", f"    {statement}\n    return")
    (root / file).parent.mkdir(exist_ok=True)
    (root / file).write_text("A = 1\n")
    before = hash_of(root)
    edit(root / file, "1", "2")
    assert (hash_of(root) != before) == stale


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("twice.cu", "x + x", "x * x", True),
        ("twice.cu", "//not", "//yet", True),
        ("tile.cuh", "32", "64", True),
        ("twice.cu", "/* why */", "// because\n", False),
        ("twice.cu", "{ return x + x; }", "{\r\n  return x+x;\r\n}", False),
    ],
)
def test_native_files_count_by_their_tokens(root, file, old, new, stale):
    edit(root / KERNEL, "def double", 'SOURCE = "twice.cu"\n\n\ndef double')
    (root / "kernels/tile.cuh").write_text("#define TILE 32\n")
    (root / "kernels/twice.cu").write_text(
        '#include "tile.cuh"\nauto s = "//not a comment";\n'
        "/* why */ int f(int x) { return x + x; }\n"
    )
    before = hash_of(root)
    edit(root / "kernels" / file, old, new)
    assert (hash_of(root) != before) == stale


def test_a_file_that_comes_or_goes_counts(root):
    edit(root / KERNEL, "    return", "    import kernels.helper\n    return")
    without = hash_of(root)
    (root / "kernels/helper.py").write_text("A = 1\n")
    assert hash_of(root) != without
    (root / "kernels/helper.py").unlink()
    assert hash_of(root) == without


def test_the_spelling_is_the_same_on_every_python():
    """Stored hashes depend on this exact text, so it may never change."""
    tree = ast.parse("import a\ndef f(x):\n    return f'{x:>{a}}!' 'b'\n")
    assert _python_meaning(tree) == (
        "('', 0)a None\n"
        "FunctionDef(args=arguments(args=[arg(arg='x')]),body=[Return(value=f<"
        "FormattedValue(conversion=-1,format_spec=f<>FormattedValue(conversion=-1,"
        "value=Name(ctx=Load(),id='a'))>,value=Name(ctx=Load(),id='x'))!b>)],name='f')"
    )


def test_a_declaration_that_cannot_be_read_names_its_line(root):
    line = edit(root / EXPERIMENT, "quick=True", "quick=bool(1)")
    with pytest.raises(BookError, match=f"{EXPERIMENT}:{line}: .*literals"):
        hash_of(root)
