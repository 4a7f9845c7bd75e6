"""Each guard bites, and names the file and the line."""

import subprocess
from unittest.mock import ANY

import pytest

pytest.importorskip("pytest_codeblocks")
pytest.importorskip("pypandoc")

from tests import warm
from tests.machine_room.reading import problems_in
from tests.machine_room.sample import H100, H200, PAGE, edit, press, write_record

ANCHOR = "## Exercises"


def line_of(root, text, file=PAGE):
    return edit(root / file, text, text)


def assert_only(root, file, line, cause):
    (problem,) = problems_in(root)
    assert problem.startswith(f"{file}:{line}: ")
    assert cause in problem


@pytest.mark.parametrize(
    ("inserted", "cause"),
    [
        ("```python\nprint(1)\n```", "would not be tested"),
        ('```python title="x.py"\nprint(1)\n```', "would not be tested"),
        ("```py\nprint(1)\n```", "would not be tested"),
        ("```bash\nls\n```", "would not be tested"),
        ("~~~\nprint(1)\n~~~", "would not be tested"),
        ("<!-- excerpt: kernels/doubling.py::dubble -->", "Did you mean 'double'"),
        ("<!-- excerpt: ../outside.py::f -->", "is not in snippets"),
        ("<!-- run: snippets/absent.py -->", "no file snippets/absent.py"),
        ("<pre>print(1)</pre>", "would not be tested"),
        ("<!-- exerpt: kernels/doubling.py::double -->", "not a listing's marker"),
        ("<!-- run snippets/sample/traffic.py -->", "not a listing's marker"),
        ("See [it][absent].", "[absent] is not defined"),
        ("See this.[^absent]", "[^absent] is not defined"),
        ("![A card](https://example.org/card.png)", "must work offline"),
        ("See [it](../reference/references.md#rooflin).", "no such heading"),
        ("It has twice the speed.", "nothing checks it"),
        (
            '!!! exercise "Leak"\n    Why?\n\n    ??? answer\n        So.\n\n      So.',
            "goes on after its answer",
        ),
        ("See [it](absent.md).", "Dead link to absent.md"),
        ("See [it](../index.md#absent).", "no such heading"),
        ("See [it](#absent).", "no such heading"),
        ("See [it](../../book.toml).", "only what is in docs/"),
        ("See @(figure timing).", "Did you mean 'timings'"),
        ("See @(chapter sampel).", "Did you mean 'sample'"),
        ("See @(cite rooflin).", "roofline"),
        ("It is @(bandwith).", "Did you mean 'bandwidth'"),
        ("It is $x = @(bandwith)$.", "Did you mean 'bandwidth'"),
        ("It is @(bandwidth.", "not closed"),
        ("It is @(fusion_more_than_doubles).", "is a claim"),
        ("It is so@(claim gain).", "is not a claim"),
        (r"So $\frac{1}{2$ it is.", "Bad TeX"),
        (r"So $\notacommand x$ it is.", "Bad TeX"),
        ("It costs $5.", "opens no formula"),
        ("Ours is three times faster.", "nothing checks it"),
        ('!!! exercise "Unanswered"\n    Why?', "'Unanswered' has no answer"),
        ("??? answer\n    Because.", "not inside an exercise"),
        ("!!! misteak\n    Oops.", "Did you mean 'mistake'"),
        ("## The @(gain)", "plain words only"),
    ],
)
def test_a_fault_in_the_page(root, inserted, cause):
    line = edit(root / PAGE, ANCHOR, f"{inserted}\n\n{ANCHOR}")
    assert_only(root, PAGE, line, cause)


@pytest.mark.parametrize(
    ("inserted", "cause"),
    [
        ("```console\n$ machine-room biuld\n```", "Did you mean 'build'"),
        ("```console\n$ machine-room estimate srve\n```", "Did you mean 'serve'"),
        (
            "```console\n$ machine-room estimate serve --zero 1\n```",
            "of estimate serve",
        ),
        ("```console\n$ machine-room pdf --papper a4\n```", "Did you mean '--paper'"),
        ("```console\n$ python -m machine_room measure dubling\n```", "'doubling'"),
        ("```console\n$ machine-room pdf \\\n  --paper a5\n```", "value of --paper"),
        ("```console\n$ cd x && make boook\n```", "Did you mean 'book'"),
    ],
)
def test_a_command_that_does_not_exist(root, inserted, cause):
    line = edit(root / PAGE, ANCHOR, f"{inserted}\n\n{ANCHOR}")
    assert_only(root, PAGE, line + 1, cause)


def test_code_indented_in_place_of_a_fence(root):
    line = edit(root / PAGE, ANCHOR, f"{ANCHOR}\n\n    print(1)")
    assert_only(root, PAGE, line + 2, "Indented code")


@pytest.mark.parametrize(
    "typed",
    [
        *("3.35 TB/s", "4× faster", "4x faster", "4 × faster", "2.5 times", "80GB"),
        *("989 TFLOP/s", "989 TFLOPS", "12 µs", "3 s", "700 W", "93%", "93 per cent"),
        *(
            "1,980\u00a0MHz",
            "3.35\nTB/s",
            "8 billion",
            "2 bytes",
            "3.35e12",
            "**50 MiB**",
        ),
        *("**3.35** TB/s", "$3.35$ TB/s", "3.35  *TB/s*", "3.35&thinsp;TB/s", ".5 ms"),
        *("an 80-GB card", "700-watt", "700W", "700 Watts", "989 TFlop/s", "3 min"),
        *("989 teraFLOPS", "5 msec", "120 tok/s", "814 mm²", "0.8 V", r"\$30,000"),
        *("4X faster", "4 x faster", "×4 faster", "a factor of 3.5", "a < 5 ms > b"),
        *("$10^{12}$ FLOP", r"$3.35\,\textrm{TB/s}$"),
        *(r"$3.35\,\text{TB/s}$", r"$3.35 \times 10^{12}$", r"$4\times$", r"$93\%$"),
    ],
)
def test_a_quantity_typed_into_prose(root, typed):
    line = edit(root / PAGE, ANCHOR, f"It reaches {typed} here.\n\n{ANCHOR}")
    assert_only(root, PAGE, line, "is typed in")


def test_what_only_looks_like_a_quantity_is_left_alone(root):
    text = (
        "Llama 3.1 8B on 8 × H100 in the 2020s has 32 layers, 128 × 256 or 64×64 "
        "tiles, 16-bit weights, `3.35 TB/s`, @(given 4 GB), $2 B s$, $10^{{2}}$, "
        "$3 \\times n$ of 3 `x` s, [it](../reference/references.md#roofline) and "
        "[a link](https://example.org/5GB%20x)."
    )
    edit(root / PAGE, ANCHOR, f"{text}\n\n{ANCHOR}")
    assert problems_in(root) == []


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("snippets/sample/traffic.py", "1024", "2048"),
        (PAGE, "elements = 1024", "elements = 2048"),
        (PAGE, "```python\n", '```python title="traffic.py"\n'),
    ],
)
def test_a_listing_that_drifted(root, file, old, new):
    edit(root / file, old, new)
    line = line_of(root, "<!-- run:")
    assert f"{PAGE}:{line}: error: This listing" in press(root, "build").stderr
    assert f"{PAGE}:{line}: error: This listing has drifted" in problems_in(root)[0]


def test_a_listing_that_pytest_would_not_collect(root):
    edit(root / PAGE, "# A sample", "<!--pytest-codeblocks:skipfile-->\n# A sample")
    line = line_of(root, "```python")
    assert_only(root, PAGE, line, "1 published as runnable, 0 collected")


def test_a_listing_that_pytest_would_skip(root):
    edit(root / PAGE, "<!-- run:", "<!--pytest.mark.skip-->\n\n<!-- run:")
    assert_only(root, PAGE, line_of(root, "```python"), "skipped")


def test_a_misspelt_output_marker(root):
    edit(root / PAGE, "pytest-codeblocks:expected", "pytest_codeblocks:expected")
    assert "output is not stated" in problems_in(root)[0]


def test_an_excerpt_of_a_file_that_no_test_reaches(root):
    (root / "kernels/lonely.py").write_text("def f():\n    pass\n")
    listing = "<!-- excerpt: kernels/lonely.py::f -->\n```py\ndef f():\n    pass\n```"
    line = edit(root / PAGE, ANCHOR, f"{listing}\n\n{ANCHOR}")
    assert_only(root, PAGE, line, "No test imports kernels/lonely.py")


def test_a_changed_expected_output_fails_pytest(root):
    def run_pytest():
        arguments = [warm.python(None), "-m", "pytest", "docs"]
        return subprocess.run(arguments, cwd=root, capture_output=True, text=True)

    assert "1 passed" in run_pytest().stdout
    edit(root / PAGE, "take 4096 bytes", "take 4097 bytes")
    assert_only(root, PAGE, line_of(root, "```text"), "prints something else")
    done = run_pytest()
    assert done.returncode == 1
    assert f"{PAGE}:{line_of(root, '```python')}: the output differs" in done.stdout


@pytest.mark.parametrize(("machine", "device"), [("h100", H100), ("h200", H200)])
def test_a_halved_measurement_under_a_comparing_sentence(root, machine, device):
    write_record(root, machine, device, fused=4e-6)
    line = line_of(root, "@(claim fusion")
    assert_only(root, PAGE, line, f"(gain > 2) is false on {machine}")
    done = press(root, "build")
    assert done.returncode == 1
    assert f"{PAGE}:{line}" in done.stderr
    assert not (root / "site").exists()


def test_an_edited_kernel_is_stale_but_an_edited_comment_is_not(root):
    edit(root / "kernels/doubling.py", "# One pass", "# A single pass")
    assert press(root, "sync").returncode == 0
    assert press(root, "check", "--strict").returncode == 0

    edit(root / "kernels/doubling.py", "x + x", "2 * x")
    assert press(root, "sync").returncode == 0
    file = "figures_src/sample/doubling.py"
    assert_only(
        root, file, line_of(root, "@experiment", file), "warning: doubling is stale"
    )
    assert press(root, "check").returncode == 0
    assert press(root, "check", "--strict").returncode == 1


def test_a_missing_or_quick_record_is_only_a_warning(root):
    write_record(root, "h100", H100, quick=True)
    assert [p.split(": ", 1)[1] for p in problems_in(root)] == [
        "warning: doubling has only a quick record on the reference machines."
    ]
    (root / "results/h100/doubling.json").unlink()
    (problem,) = problems_in(root)
    assert "warning: doubling is pending" in problem


def test_a_fault_in_values_names_both_the_page_and_the_code(root):
    line = edit(root / "figures_src/sample/values.py", '"h100_sxm"', '"h100_smx"')
    (once,) = [problem for problem in problems_in(root) if problem.startswith(PAGE)]
    assert once.startswith(f"{PAGE}:{line_of(root, '@(bandwidth)')}: ")
    assert f"(figures_src/sample/values.py:{line})" in once


def test_the_navigation_lists_every_page_and_no_other(root):
    line = edit(root / "mkdocs.yml", "part/01-sample.md", "part/01-sampel.md")
    (root / "docs/part/01-twin.md").write_text("# Twin\n")
    assert [problem.split(" error: ") for problem in problems_in(root)] == [
        [f"{PAGE}:1:", "Add this page to nav in mkdocs.yml."],
        ["docs/part/01-twin.md:1:", "Add this page to nav in mkdocs.yml."],
        ["docs/part/01-twin.md:1:", "part/01-sample.md has the same number."],
        [f"mkdocs.yml:{line}:", ANY],
    ]


def test_a_contributor_can_try_a_pending_chapter_on_their_own_records(root):
    write_record(root, "mine", "My card")
    (root / "results/h100/doubling.json").unlink()
    line = edit(root / "figures_src/sample/figures.py", "axes.loglog", "axes.logolg")
    for _ in ("drawn", "cached"):
        printed = press(root, "check", "--machine", "mine").stdout
        assert "On mine: AttributeError" in printed
        assert f"figures.py:{line}" in printed


def test_data_flows_one_way(root):
    (root / "kernels/nosy.py").write_text("\nfrom snippets import facts\n")
    assert_only(root, "kernels/nosy.py", 2, "kernels may not import snippets")


def test_a_preview_never_needs_torch(root):
    file = "figures_src/sample/values.py"
    line = edit(
        root / file, "    return size_bytes", "    import torch\n    return size_bytes"
    )
    assert_only(root, file, line, "reaches torch")


def test_files_saved_on_windows_work_and_stay_as_saved(root):
    for pattern in ("docs/**/*.md", "**/*.toml", "kernels/*.py", "mkdocs.yml"):
        for path in root.glob(pattern):
            text = path.read_text(encoding="utf-8")
            path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert problems_in(root) == []
    saved = (root / PAGE).read_bytes()
    edit(root / "kernels/doubling.py", "One pass", "Once")
    assert press(root, "sync").returncode == 0
    assert (root / PAGE).read_bytes() == saved.replace(b"One pass over", b"Once over")
    done = press(root, "build")
    assert done.returncode == 0, done.stderr
