"""Each answer, worked again without the book's models."""

import math
import random
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from figures_src.calibration import _layouts, _parallel, _precision, values
from figures_src.calibration._posing import pose
from machine_room._book import Book
from machine_room._shelf import Shelf
from machine_room.edition import Edition
from machine_room.values import given
from snippets.quantisation.layouts import BF16, E4M3, FP16

ROOT = Path(__file__).resolve().parents[2]
PAGE = (ROOT / "docs/stations/calibration.md").read_text(encoding="utf-8")
PEAK, BANDWIDTH = 989e12, 3.35e12  # As the page prints them.


def added_in_bf16(start, term, times):
    total = torch.tensor(start, dtype=torch.bfloat16)
    for _ in range(times):
        total = (total.double() + term).bfloat16()
    return total.item()


def rounding_error(span, bits):
    x = torch.linspace(0, 2**bits - 1, 1_000_003, dtype=torch.float64)
    return (x - x.round()).square().mean().sqrt().item() * span / (2**bits - 1)


def share_erased():
    codes = (torch.linspace(-8, 8, 100_000) * 127 / 1500).round()
    return (codes == 0).double().mean().item()


BY_HAND = {
    "update": lambda: 2 / 12,
    "ridge": lambda: 400e12 / (512 * 3.2e9),
    "floor": lambda: 2 * (4096 * 14336 + 128 * (4096 + 14336)) / BANDWIDTH,
    "thin": lambda: "Memory" if PEAK / BANDWIDTH > 64 else "Arithmetic",
    "tile": lambda: 1 / (1 / 128 + 1 / 64 + 1 / 8192),
    "fusion": lambda: 100 / (70 + 7.5),
    "cache": lambda: 24 * 6000 * 2**17,
    "decode": lambda: 40 * BANDWIDTH / (16e9 + 20e9),
    "stored": lambda: torch.tensor(5.3).to(torch.float8_e4m3fn).item(),
    "narrowest": lambda: "fp16",
    "nudge": lambda: added_in_bf16(3, 0.005, 100),
    "stall": lambda: added_in_bf16(0, 0.25, 1000),
    "grid": lambda: rounding_error(5, 3),
    "outlier": lambda: min(b for b in range(1, 12) if rounding_error(40, b) <= 0.03),
    "erased": share_erased,
    "packed": lambda: 30e9 / 32 * (96 + 16 + 3) / 8,
    "faster": lambda: (8192 + 2 * 160) / BANDWIDTH / (160 * 8192 / PEAK),
    "ring": lambda: 30 * (10e-6 + 6e9 / 16 / 50e9),
    "small": lambda: 126 * (5 + 1 / 64) / (12 * (5 + 1)),
    "replicas": lambda: 510 * (6e9 / 256 / 25e9) / (18e9 / 450e12),
    "shards": lambda: "Stage 2" if 13 * (2 + 14 / 8) <= 60 < 13 * (4 + 12 / 8) else "",
    "tensor": lambda: 4 * 6 * (16384 / 4 / 25e9) / (6 * 850e6 / 4 / 250e12),
    "bubble": lambda: math.ceil(5 / 0.12 - 5),
    "node": lambda: "Data parallelism",
    "cluster": lambda: "A pipeline",
}


@pytest.fixture(scope="module")
def number():
    edition = Edition(Shelf(Book.find(start=ROOT)), "h200")
    return lambda name: edition.number(getattr(values, name))


@pytest.mark.parametrize("name", BY_HAND)
def test_the_answer_is_what_independent_arithmetic_gives(number, name):
    expected = BY_HAND[name]()
    if not isinstance(expected, str):
        expected = pytest.approx(expected, rel=1e-3)
    assert number(f"{name}_answer") == expected


def test_every_problem_on_the_page_is_checked_here():
    assert re.findall(r"@\((?:ask|choose) (\w+)_answer", PAGE) == list(BY_HAND)


def test_each_question_states_all_its_givens():
    for exercise in PAGE.split("!!! exercise")[1:]:
        question = exercise.partition("??? answer")[0]
        name = re.search(r"(\w+)_answer", question)[1]
        stated = [getattr(values, each) for each in re.findall(r"@\((\w+)\)", question)]
        for key, value in vars(values).items():
            if key.startswith(f"{name}_") and value._origin.kind != "derived":
                assert any(value is each for each in stated), key


def test_only_fp16_is_narrow_and_close_enough():
    x = torch.logspace(-2, math.log10(20_000), 10_000)
    errors = [
        ((x.to(t).float() - x) / x).abs().max() for t in (torch.half, torch.bfloat16)
    ]
    assert errors[0] < 0.001 < errors[1]


def test_the_layouts_can_be_told_apart_with_pencil_and_paper(number):
    by_hand = {
        "node_compute": 6 * 1.24e9 * 16 * 4096 / 8 / 600e12,
        "node_data_sending": 1.75 * 2 * 1.24e9 / 350e9,
        "node_tensor_sending": 4 * 16 * 1.75 * (16 * 4096 * 2048 * 2) / 350e9,
        "node_passing": 2 * (16 * 4096 * 2048 * 2) / 350e9,
        "node_idle": 7 / 23,
        "cluster_tensor_sending": 4 * 80 * 1.75 * (16 * 4096 * 8192 * 2) / 350e9,
        "cluster_reducing": 2 * 0.75 * (2 * 70.6e9 / 8) / 12.5e9,
        "cluster_passing": 2 * (64 * 4096 * 8192 * 2 / 8) / 12.5e9,
        "cluster_whole": 16 * 70.6e9 / 8,
        "cluster_compute": 6 * 70.6e9 * 64 * 4096 / 32 / 600e12,
        "cluster_fetching": 16 * 3 * 0.75 * (2 * 70.6e9 / 8) / 12.5e9,
        "cluster_idle": 3 / 67,
    }
    assert {name: number(name) for name in by_hand} == pytest.approx(by_hand, rel=0.01)
    # The winners win even if their messages are not hidden, and their rivals' are.
    bubble = by_hand["node_compute"] * 7 / 16
    assert (
        by_hand["node_data_sending"] < min(bubble, by_hand["node_tensor_sending"]) / 2
    )
    assert by_hand["cluster_fetching"] > 4 * by_hand["cluster_compute"]


def test_the_page_refuses_givens_of_which_its_words_would_be_false():
    steps = pose(_precision.nudge, weight=given(3), change=given(0.5), steps=given(9))
    with pytest.raises(ValueError, match="the words of nudge would not be true"):
        steps["nudge_answer"]._compute(Edition(Shelf(Book.find(start=ROOT)), "h200"))


@pytest.mark.parametrize("problem", [_layouts.node, _layouts.cluster])
def test_every_layout_is_the_right_one_for_a_share_of_a_class(problem):
    papers = [problem.draw("a seed", student) for student in range(90)]
    offered = re.search(rf"choose {problem.solve.__name__}_answer: (.*)\)", PAGE)[1]
    for choice in offered.split(" | "):
        right = [tuple(each.values()) for each in papers if each["answer"] == choice]
        assert len(right) > 15 and len(set(right)) > 8, choice


def test_the_all_reduces_within_a_node_count_against_a_pipeline():
    """Its bubble stretches them, where its rivals send their gradients meanwhile."""
    givens = {"nodes": 8, "capacity": 288e9, "batch": 8, "length": 2048}
    steps = _layouts.cluster.solve(**givens, speed=400e12, rate=450e9, bit_rate=400e9)
    busy = 6 * 70.6e9 * 2048 / 8 / 400e12 + 4 * 80 * 1.75 * 2048 * 8192 * 2 / 450e9
    assert steps["pipeline_by_hand"] == pytest.approx(busy * 15 / 8, rel=0.01)
    assert not _layouts._one_way_across_is_clear(SimpleNamespace(**steps))


def test_other_givens_give_other_answers():
    rich = {"nodes": 4, "batch": 4, "length": 4096, "speed": 600e12, "rate": 350e9}
    for capacity, answer in ((80e9, "ZeRO stage 3"), (288e9, "Plain data parallelism")):
        steps = _layouts.cluster.solve(**rich, capacity=capacity, bit_rate=3200e9)
        assert steps["answer"] == answer
    assert _parallel.shards.solve(70e9, 8, 60e9)["answer"] == "None of them"
    assert _parallel.bubble.solve(4, 0.1)["answer"] == 27
    assert _precision.narrowest.solve(1, 1e5, 0.01)["answer"] == "bf16"


@pytest.mark.parametrize(
    ("form", "dtype"),
    [(BF16, torch.bfloat16), (FP16, torch.float16), (E4M3, torch.float8_e4m3fn)],
)
def test_rounding_agrees_with_pytorch(form, dtype):
    draw = random.Random(0)
    for _ in range(300):
        x = draw.randrange(1, 4096) / 2 ** draw.randrange(4, 16)  # Ties are common.
        assert _precision.nearest(x, form) == torch.tensor(x).to(dtype).item()
