"""Copies across PCIe, and the disk."""

from functools import partial

from figures_src.memory_hierarchy._rungs import BANDWIDTH, copy_rate, host
from machine_room.values import derived
from snippets import facts

_LARGE = 2**28


def _link_bandwidth(generation: int, lanes: int) -> float:
    return float(facts.link(f"pcie{generation}_x16")["bandwidth"] * lanes / 16)


link_rate = derived(
    _link_bandwidth, host("generation", study="link"), host("lanes", study="link")
).shown_as("B/s", 2)
pinned_rate = BANDWIDTH["host"].shown_as("B/s", 2)
small_pinned_rate = copy_rate("pinned", size=2**16).shown_as("B/s", 2)
pinned_share = (pinned_rate / link_rate).shown_as("%")
pinned_nears_the_link = (pinned_share > 0.75) & (pinned_share < 1)
pageable_rate = copy_rate("pageable").shown_as("B/s", 2)
pageable_back_rate = copy_rate("pageable", "from card").shown_as("B/s", 2)
core_rate = copy_rate("pageable", "to pinned").shown_as("B/s", 2)
pageable_follows_the_core = pageable_rate.near(core_rate, 0.4) & (
    pageable_rate < pinned_rate / 2
)
h200_core_rate, h200_pageable_rate = core_rate.on("h200"), pageable_rate.on("h200")
slower_core_pays_more = (h200_core_rate < core_rate.on("h100")) & (
    h200_pageable_rate < pageable_rate.on("h100")
)

_copy = partial(host, "seconds", study="copies", way="to card", digits=2)
copy_floor = _copy(memory="pinned", copy_bytes=2**10)
half_rate_bytes = (copy_floor * pinned_rate).shown_as("B", 1)
copies_follow_the_rule = derived(
    lambda *claims: all(claims),
    *(
        _copy(memory="pinned", copy_bytes=size).near(
            copy_floor + size / pinned_rate, 0.2
        )
        for size in (4**power for power in range(6, 14))
    ),
)
pinned_held, pageable_held = (
    host("seconds", study="held", memory=memory, digits=2)
    for memory in ("pinned", "pageable")
)
only_pinned_returns_at_once = pinned_held < pageable_held / 20
pinning_time = host("seconds", study="pinning", digits=2)
pageable_time = _copy(memory="pageable", copy_bytes=_LARGE)
pinning_once_is_a_loss = pinning_time > pageable_time

disk_rate = BANDWIDTH["disk"].shown_as("B/s", 2)
_small_read = partial(host, study="disk", block_bytes=4096)
page_cache_latency = _small_read("seconds", direct=False, digits=2)
small_read_rate = (4096 / _small_read("seconds", direct=True)).shown_as("B/s", 2)
only_direct_reads_reach_the_disk = (
    _small_read("fetched_bytes", direct=True) / _small_read("reads", direct=True)
).near(4096, 0.01) & (_small_read("fetched_bytes", direct=False) < 4096)
