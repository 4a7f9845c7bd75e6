"""The lab of kernel puzzles: solutions pass, and likely mistakes are named."""

import runpy
import subprocess
from pathlib import Path

import pytest
import torch

pytest.importorskip("triton", reason="Triton is published for Linux only")

import triton
import triton.language as tl

from kernels._arguments import INTERPRETED
from snippets.labs.puzzles import checks, solutions
from snippets.labs.puzzles.on_a_card import try_on_a_card
from snippets.labs.puzzles.watching import watch
from tests import warm
from tests.snippets.notebooks import LABS, run_lab

LAB = LABS / "kernel-puzzles.py"
PUZZLES = ("differences", "transpose", "spread", "product", "best_match")
interpreted = pytest.mark.skipif(not INTERPRETED, reason="set TRITON_INTERPRET=1")


def verdict_on(puzzle, kernel):
    return getattr(checks, f"check_{puzzle}")(kernel)


@interpreted
@pytest.mark.parametrize("puzzle", PUZZLES)
def test_the_solution_passes(puzzle):
    verdict = verdict_on(puzzle, getattr(solutions, puzzle))
    assert verdict, verdict


@interpreted
def test_the_lab_runs_unfilled_and_no_puzzle_passes(capsys):
    names = run_lab(LAB, solutions, ())
    assert "Program 2 loads at x_ptr + 10" in capsys.readouterr().out
    for puzzle in PUZZLES:
        assert "not done yet" in verdict_on(puzzle, names[puzzle]).message


@interpreted
def test_the_solved_lab_counts_the_loads_that_its_answers_state():
    names = run_lab(LAB, solutions, PUZZLES)
    assert names["solved"]
    traffic = names["traffic"][16]
    assert (traffic.loads["a_ptr"] == 5).all() and (traffic.loads["b_ptr"] == 3).all()
    assert traffic.stored == 48 * 80


MISTAKES = [
    ("differences", "i + 1 < length", "i < length", "loads at x_ptr + 40"),
    ("differences", "change, inside)", "change)", "stores at out_ptr + 39"),
    ("differences", "change, inside)", "-change, inside)", "out[0] should be"),
    ("differences", "i + 1 < length", "i + 2 < length", "out[15] is never stored"),
    ("differences", "out_ptr + i,", "x_ptr + i,", "which is an input"),
    ("differences", "tl.store(out_ptr + i", "tl.atomic_add(out_ptr + i", "atomic"),
    ("differences", "change, inside)", "chnage, inside)", "line was: tl.store("),
    (
        "transpose",
        "= (rows < m) & (cols < n)",
        "= rows * n + cols < m * n",
        "stores at",
    ),
    ("transpose", "cols * m + rows", "rows * n + cols", "out[0, 1] should be"),
    ("spread", 'other=-float("inf")', "other=0.0", "masked lanes hold"),
    ("spread", ', other=-float("inf")', "", "not finite"),
    (
        "spread",
        'tl.where(cols < width, x, float("inf"))',
        'tl.load(x_ptr + row * width + cols, cols < width, other=float("inf"))',
        "loads 96 elements where 48 would do",
    ),
    ("product", "(cols < n), other=0.0", "(cols < n)", "not finite"),
    ("product", "tl.dot(a, b, total,", "tl.dot(a, b,", "k = 48"),
    (
        "product",
        "total, (rows < m) & (cols < n)",
        "total, rows < m - 1",
        "never stored",
    ),
    ("best_match", "tl.where(cols < n,", "tl.where(cols >= 0,", "padded column"),
    ("best_match", '(BLOCK,), -float("inf")', "(BLOCK,), 0.0", "start from"),
]


@interpreted
@pytest.mark.parametrize(("puzzle", "old", "new", "message"), MISTAKES)
def test_a_mistake_is_named(puzzle, old, new, message, tmp_path):
    source = Path(solutions.__file__).read_text(encoding="utf-8")
    assert source.count(old) == 1
    path = tmp_path / "altered.py"
    path.write_text(source.replace(old, new), encoding="utf-8")
    verdict = verdict_on(puzzle, runpy.run_path(str(path))[puzzle])
    assert not verdict and message in verdict.message, verdict


@interpreted
def test_a_function_with_no_decorator_is_refused():
    assert "@triton.jit" in checks.check_spread(solutions.spread.fn).message


@interpreted
def test_a_stray_lane_is_charged_to_its_own_tensor_and_never_lands():
    @triton.jit
    def overrun(out_ptr, next_ptr):
        tl.store(out_ptr + tl.arange(0, 8), 1.0)

    out, neighbour = torch.zeros(12).split(6)
    with pytest.raises(Exception, match=r"stores at out_ptr \+ 6"):
        watch(overrun, (1,), next_ptr=neighbour, out_ptr=out)
    assert not neighbour.any()


@interpreted
def test_the_script_for_a_card_runs_in_the_interpreter():
    said = try_on_a_card(solutions.best_match, (40, 20, 50), "cpu")
    assert said.startswith("Correct"), said


@pytest.mark.gpu
def test_the_last_solution_is_right_on_a_card():
    code = (
        "import os; os.environ['TRITON_INTERPRET'] = '1'\n"
        "from snippets.labs.puzzles import on_a_card, solutions\n"
        "print(on_a_card.try_on_a_card(solutions.best_match))"
    )
    command = [warm.python(triton=None), "-c", code]
    with warm.grandchildren():
        said = subprocess.check_output(command, cwd=LABS.parents[1], text=True)
    assert said.startswith("Correct"), said
