"""The rungs on the card, the steps between all the rungs, and the banks."""

import statistics
from functools import partial
from itertools import pairwise

from figures_src.cpu._memory_values import l1_latency as _cpu_l1_cycles
from figures_src.cpu._memory_values import memory_seconds as _cpu_memory_seconds
from figures_src.memory_hierarchy import _rungs
from figures_src.memory_hierarchy._rungs import BANDWIDTH, CYCLES, LATENCY, NAMES
from machine_room.records import Record
from machine_room.values import Table, Value, cited, data_sheet, derived, measured
from snippets import facts
from snippets.warps.access import BANKS, SECTOR_BYTES, WORD_BYTES, bank_conflict_degree

H100 = facts.accelerator("h100_sxm")
_LINE_BYTES = 128
_card = _rungs.card

card = _card(lambda record: record.short_device)
sms = _card(lambda record: record.machine["sm_count"])
l2_size = _card(lambda record: record.machine["cache_bytes"], unit="iB")
clock = _rungs.clock

_h100_sms = cited(H100, "sm_count")
h100_l1 = cited(facts.published("h100_l1_and_shared"), "capacity_bytes", unit="iB")
h100_registers = (
    WORD_BYTES * cited(facts.published("sm_limits.sm_90"), "registers")
).shown_as("iB")
h100_l2 = cited(H100, "l2_bytes", unit="iB")
h100_memory = cited(H100, "memory_bytes", unit="iB")
h100_block_shared = cited(H100, "shared_memory_per_block_bytes", unit="iB")
t4_block_shared = cited(
    facts.accelerator("t4"), "shared_memory_per_block_bytes", unit="iB"
)
h100_all_registers = (_h100_sms * h100_registers).shown_as("iB")
h100_all_l1 = (_h100_sms * h100_l1).shown_as("iB")
h100_sram = h100_all_registers + h100_all_l1 + h100_l2
rtx_3060_l2, rtx_4090_l2 = (
    cited(facts.accelerator(key), "l2_bytes", unit="iB")
    for key in ("rtx_3060", "rtx_4090")
)

# Latency
register_cycles, shared_cycles, l1_cycles, l2_cycles, memory_cycles = (
    CYCLES[place].shown_as("cycles", 2 if place in ("registers", "shared", "L1") else 3)
    for place in list(NAMES)[:5]
)
memory_latency = LATENCY["memory"]
host_latency = LATENCY["host"].shown_as("s", 2)
disk_latency = LATENCY["disk"].shown_as("s", 2)
cpu_is_nearer = (_cpu_l1_cycles < l1_cycles / 4) & (
    _cpu_memory_seconds < memory_latency
)
_gh200 = facts.published("hopper_latency.gh200")
published_l1 = cited(_gh200, "l1_cycles", unit="cycles", digits=2)
published_l2 = cited(_gh200, "l2_cycles", unit="cycles", digits=3)
published_memory = cited(_gh200, "global_memory_cycles", unit="cycles", digits=3)
others_agree = l2_cycles.near(published_l2, 0.1) & memory_cycles.near(
    published_memory, 0.1
)


def _last_ring(record: Record, level_bytes: int) -> int:
    """The largest ring that is walked about as fast as one of `level_bytes`."""
    level = record.one(study="rings", ring_bytes=level_bytes)["step_cycles"]
    rows = record.select(study="rings")
    return int(max(r["ring_bytes"] for r in rows if r["step_cycles"] < 1.1 * level))


l1_reach = _card(partial(_last_ring, level_bytes=2**14), unit="iB")
l2_reach = _card(partial(_last_ring, level_bytes=2**20), unit="iB")
landing_cycles = _card(partial(_rungs.ring_cycles, low=0.65, high=0.9), unit="cycles")
l2_ends_at_half = (l2_reach < 0.55 * l2_size) & (l2_reach > 0.3 * l2_size)
there_is_a_landing = (landing_cycles > 1.5 * l2_cycles) & (
    landing_cycles < 0.85 * memory_cycles
)


def _later_laps(record: Record, column: str, each: int) -> float:
    """The share of the large ring's loads, after its first lap, that a counter saw.

    A first lap finds the caches empty. The small ring misses on no other, so its
    counts, scaled up, are what must be taken off. `each` is the count for one load.
    """
    small, large = sorted(record.select(subject="ring"), key=lambda row: row["size"])
    first_lap = small[column] * large["size"] / small["size"]
    later_loads = large["global_loads"] - large["size"] / _LINE_BYTES
    return float((large[column] - first_lap) / each / later_loads)


def _crossing_share(record: Record) -> float:
    """The share of the large ring's loads that cross, each for a pair of sectors.

    A cold lap crosses as often as a warm one, so none is taken off. Nor could the small
    ring stand for one: the counter sees some crossings even when nothing is read.
    """
    large = max(record.select(subject="ring"), key=lambda row: row["size"])
    return float(large["crossing_sectors"] / 2 / large["global_loads"])


# A miss fetches a pair of sectors, as the small ring's bytes from memory confirm.
_counted = partial(measured, "tile_traffic")
_small_ring = _counted(lambda r: min(r.select(subject="ring"), key=lambda x: x["size"]))
_a_miss_is_two_sectors = derived(
    lambda row: row["memory_bytes"] / row["size"] * _LINE_BYTES, _small_ring
).near(2 * SECTOR_BYTES, 0.05)
landing_crossings = _counted(_crossing_share, unit="%")
landing_misses = _counted(
    partial(_later_laps, column="memory_bytes", each=2 * SECTOR_BYTES), unit="%"
)
half_cross_and_half_miss = (
    _a_miss_is_two_sectors
    & landing_crossings.near(0.5, 0.1)
    & landing_misses.near(0.5, 0.1)
)

# Bandwidth
register_rate, shared_rate, l1_rate, l2_rate, memory_rate = (
    BANDWIDTH[place] for place in list(NAMES)[:5]
)
shared_predicted = (BANKS * WORD_BYTES * sms * clock).shown_as("B/s")
shared_is_as_predicted = shared_rate.near(shared_predicted, 0.03) & l1_rate.near(
    shared_predicted, 0.03
)
one_sm_rate = (shared_rate / sms).shown_as("B/s")
l2_share_of_one_sm = (l2_rate / sms / clock).shown_as("B", 2)
memory_share_of_one_sm = (memory_rate / sms / clock).shown_as("B", 2)
memory_sheet = data_sheet("card_rungs", "memory_bandwidth")
l2_over_memory = (l2_rate / memory_rate).shown_as("×", 2)


def _largest_array_in_l2(record: Record) -> int:
    rows = record.select(study="arrays", path="past L1")
    best = min(row["seconds"] for row in rows)
    return int(max(row["array_bytes"] for row in rows if row["seconds"] < 1.1 * best))


l2_private_reach = _card(_largest_array_in_l2, unit="iB", digits=2)
private_data_gets_more = l2_private_reach > 0.7 * l2_size


def _reread_share(place: str, column: str, unit_bytes: int) -> Value:
    row = partial(measured, "tile_traffic", subject="reread", label=place)
    return row(column) * unit_bytes / row("size")


each_read_came_from_its_rung = (
    (_reread_share("shared", "l1_sectors", SECTOR_BYTES) < 0.01)
    & (_reread_share("L1", "l2_sectors", SECTOR_BYTES) < 0.01)
    & _reread_share("L2", "l2_sectors", SECTOR_BYTES).near(1, 0.01)
    & (_reread_share("L2", "memory_bytes", 1) < 0.01)
    & _reread_share("memory", "memory_bytes", 1).near(1, 0.01)
)

# The saying. Shared memory and L1 are one rung.
STEPS = list(pairwise(place for place in NAMES if place != "L1"))
_longer = {b: (LATENCY[b] / LATENCY[a]).shown_as("×", 2) for a, b in STEPS}
_narrower = {b: (BANDWIDTH[a] / BANDWIDTH[b]).shown_as("×", 2) for a, b in STEPS}
rungs = Table(
    ["Rung", "Latency", "Step", "Bandwidth", "Step"],
    [
        [
            name,
            LATENCY[place],
            _longer.get(place),
            BANDWIDTH[place],
            _narrower.get(place),
        ]
        for place, name in NAMES.items()
    ],
)
mean_latency_step, mean_bandwidth_step = (
    derived(
        lambda *ratios: statistics.geometric_mean(ratios),
        *steps.values(),
        unit="×",
        digits=2,
    )
    for steps in (_longer, _narrower)
)
right_on_average = mean_latency_step.near(10, 0.5) & mean_bandwidth_step.near(10, 0.5)
memory_latency_step, host_latency_step = _longer["memory"], _longer["host"]
host_bandwidth_step = _narrower["host"]
steps_are_uneven = (
    (l2_over_memory < 3.5) & (host_bandwidth_step > 40) & (host_latency_step < 5)
)


# Banks
def predicted_turns(words: list[int]) -> int:
    return bank_conflict_degree(WORD_BYTES * word for word in words)


def _worst_bank_error(record: Record) -> float:
    rows = record.select(study="banks")
    return float(
        max(abs(r["read_cycles"] / predicted_turns(r["words"]) - 1) for r in rows)
    )


def _mean_random_read(record: Record) -> float:
    return statistics.fmean(record.column("read_cycles", pattern="random"))


_read = partial(_card, "read_cycles", study="banks", digits=3)
bank_patterns = _card(lambda record: len(record.select(study="banks")))
bank_error = _card(_worst_bank_error, unit="%", digits=1)
banks_follow_the_rule = bank_error < 0.03
_stride_0, stride_32, stride_33 = (
    _read(pattern="stride", number=stride) for stride in (0, 32, 33)
)
one_word_is_shared = _stride_0.near(stride_33, 0.01)
swizzled_read = _read(pattern="swizzled column")
random_read = _card(_mean_random_read, unit="cycles", digits=2)
conflicted_rate = (shared_rate / stride_32).shown_as("B/s", 2)
conflicts_are_worse_than_memory = conflicted_rate < memory_rate / 2
