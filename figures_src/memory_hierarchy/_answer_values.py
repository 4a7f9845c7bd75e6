"""The answers to the exercises."""

from figures_src.memory_hierarchy import _energy_values as energy
from figures_src.memory_hierarchy._host_values import (
    copy_floor,
    pinned_rate,
)
from figures_src.memory_hierarchy._ladder_values import H100
from figures_src.memory_hierarchy._rungs import BANDWIDTH, LATENCY
from figures_src.memory_hierarchy._tile_values import SIDE, TILE, naive_memory
from machine_room.values import cited, derived, given
from snippets.hierarchy.solutions import in_bands, strips_fetched
from snippets.warps.access import WORD_BYTES, bank_conflict_degree

l2_in_flight, memory_in_flight, host_in_flight, disk_in_flight = (
    (LATENCY[place] * BANDWIDTH[place]).shown_as("B", 2)
    for place in ("L2", "memory", "host", "disk")
)
host_needs_less_in_flight = derived(max, host_in_flight, disk_in_flight) < (
    derived(min, l2_in_flight, memory_in_flight) / 10
)
h200_l2_in_flight = l2_in_flight.on("h200")
h200_memory_in_flight = memory_in_flight.on("h200")
only_the_h100_ties = memory_in_flight.near(l2_in_flight, 0.1).on("h100") & (
    h200_memory_in_flight > 1.2 * h200_l2_in_flight
)


def column_turns(row_bytes: int) -> int:
    return bank_conflict_degree(lane * row_bytes for lane in range(32))


turns_of_48, turns_of_64, turns_of_66 = (
    derived(column_turns, 2 * width) for width in (48, 64, 66)
)

_h100_bandwidth = cited(H100, "memory_bandwidth")
all_on_card = (energy.token_bytes / _h100_bandwidth).shown_as("s", 2)
tenth_on_host = (0.1 * energy.token_bytes / pinned_rate).shown_as("s", 2)
rest_on_card = (0.9 * all_on_card).shown_as("s", 2)
offload_cost = (tenth_on_host / all_on_card).shown_as("×", 2)
free_share = (pinned_rate / (pinned_rate + _h100_bandwidth)).shown_as("%", 2)

_small = given(4096, "iB")
many_copies = (1000 * (copy_floor + _small / pinned_rate)).shown_as("s", 2)
one_copy = (copy_floor + 1000 * _small / pinned_rate).shown_as("s", 2)


def wave_bytes(band: int, resident: int) -> int:
    order = in_bands(SIDE // TILE, band)
    return strips_fetched(order, resident) * TILE * SIDE * WORD_BYTES


_resident = 2 * cited(H100, "sm_count")
resident_blocks = _resident.shown_as("")
row_order_bytes, band_order_bytes = (
    derived(wave_bytes, band, _resident, unit="B", digits=2) for band in (1, 16)
)
waves_explain_the_naive_kernel = row_order_bytes.near(naive_memory, 0.1)

batch_joules = (
    (energy.token_moving + energy.token_waiting) / 64 + energy.token_computing
).shown_as("J", 2)
batch_gain = (energy.token_joules / batch_joules).shown_as("×", 2)
tokens_a_kwh = (3.6e6 / energy.token_joules).shown_as("count", 2)
