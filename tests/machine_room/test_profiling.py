import sys

import pytest
import torch

from machine_room import profiling
from machine_room.errors import BookError

HEAD = '"ID","Kernel Name","Metric Name","Metric Unit","Metric Value"\n'
DIVIDER = '"{}","at::spin_kernel(long)","bytes","byte","0"\n'
ELEMENTS = 2**24


def test_counters_are_shared_out_among_the_calls():
    log = (
        f"==PROF== Connected\n{HEAD}"
        '"0","a<1, 2>","bytes","byte","1,024"\n"0","a<1, 2>","absent","","n/a"\n'
        '"1","b","bytes","byte","2.5"\n' + DIVIDER.format(2) + DIVIDER.format(3)
    )
    assert profiling._read_counters(log, ["two", "none"]) == {
        "two": [
            profiling.Counted("a<1, 2>", {"bytes": 1024}),
            profiling.Counted("b", {"bytes": 2.5}),
        ],
        "none": [],
    }
    with pytest.raises(profiling.NoCounters, match="2 of the 3"):
        profiling._read_counters(log, ["two", "none", "lost"])


def test_without_ncu_the_error_says_what_is_needed(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(profiling.NoCounters, match="Nsight Compute"):
        profiling.counters(doublings, ["bytes"], "cuda", elements=1)


FAILING_NCU = """#!/bin/sh
until [ "$1" = --log-file ]; do shift; done
echo "==ERROR== The application returned an error code (1)." > "$2"
printf 'Traceback (most recent call last):\\n{}\\n' >&2
exit 1
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize(
    ("last_words", "costs_only_the_counters"),
    [("torch.OutOfMemoryError: CUDA out of memory.", True), ("KeyError: 1", False)],
)
def test_a_full_card_is_told_from_a_fault(
    tmp_path, monkeypatch, last_words, costs_only_the_counters
):
    (tmp_path / "ncu").write_text(FAILING_NCU.format(last_words))
    (tmp_path / "ncu").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BookError, match=r"too little memory|KeyError") as raised:
        profiling.counters(doublings, ["bytes"], "cuda", elements=1)
    assert isinstance(raised.value, profiling.NoCounters) == costs_only_the_counters


def doublings(device, elements):
    x = torch.randn(elements, device=device)
    return {"once": lambda: 2 * x, "twice": lambda: 2 * (2 * x)}


@pytest.mark.gpu
def test_the_counters_see_the_bytes_that_must_be_read():
    read = "dram__bytes_read.sum"
    try:
        counted = profiling.counters(doublings, [read], "cuda", elements=ELEMENTS)
    except profiling.NoCounters as error:
        pytest.skip(str(error))
    assert [len(kernels) for kernels in counted.values()] == [1, 2]
    assert counted["once"][0].metrics[read] == pytest.approx(4 * ELEMENTS, rel=0.05)


@pytest.mark.gpu
def test_the_trace_lists_each_launch():
    found = profiling.launches(doublings("cuda", ELEMENTS)["twice"], "cuda")
    assert len(found) == 2
    assert ELEMENTS % (found[0].blocks * found[0].threads) == 0
