"""The numbers and claims about the matrix instruction and its accumulator."""

from functools import reduce
from operator import and_

from figures_src.tensor_cores import _readings as read
from figures_src.tensor_cores._readings import INSTRUCTION
from machine_room.values import Table, Value, cited, derived, given, measured
from snippets import facts
from snippets.cost import accumulator

h100 = facts.accelerator("h100_sxm")
_layout, _energy = facts.published("gh100_layout"), facts.published("horowitz_45nm")
card = measured(INSTRUCTION, lambda record: record.short_device)

# The schematic

h100_sms, h100_clock = cited(h100, "sm_count"), cited(h100, "clock_hz")
h100_peak = cited(h100, "bf16_flops")
lanes = cited(_layout, "fp32_lanes_per_sm")
cores_per_sm = cited(_layout, "tensor_cores_per_sm")
tile_fmas = given(16) * 16 * 8
tile_flops = (2 * tile_fmas).shown_as("", 4)
fma_bytes = (4 * given(4, "B")).shown_as("B")
_tile_bytes = given(2) * (16 * 16 + 16 * 8) + given(4) * 2 * 16 * 8
mma_bytes = (_tile_bytes / tile_fmas).shown_as("B", 2)
fp32_multiply = cited(_energy, "fp32_multiply_j", digits=2)
fp16_multiply = cited(_energy, "fp16_multiply_j", digits=2)
int8_multiply = cited(_energy, "int8_multiply_j", unit="pJ", digits=1)

# One SM's cycles


def _count(column: str, contender: str) -> Value:
    return measured(INSTRUCTION, column, part="tile", contender=contender)


def _per_cycle(contender: str) -> Value:
    return measured(
        INSTRUCTION, lambda r: round(read.per_cycle(read.fastest_loop(r, contender)))
    ).shown_as("", 4)


def _cycles(contender: str) -> Value:
    def each(row: dict[str, float]) -> float:
        return row["cycles"] / row["products"]

    return measured(
        INSTRUCTION, lambda r: each(read.fastest_loop(r, contender)), unit="cycles"
    )


def _at(contender: str, warps: int) -> Value:
    where = {"part": "cycles", "contender": contender, "warps": warps}
    return measured(INSTRUCTION, lambda r: read.per_cycle(r.one(**where)))


def _of_loop(contender: str, column: str) -> Value:
    return measured(INSTRUCTION, lambda r: read.fastest_loop(r, contender)[column])


ffma_count, ffma_loads = _count("arithmetic", "fma"), _count("loads", "fma")
hmma_loads = _count("loads", "mma")
both_are_right = (_count("error", "fma") < 2e-7) & (_count("error", "mma") < 2e-7)
sheet_per_cycle = (h100_peak / h100_sms / h100_clock).shown_as("", 2)
lanes_per_cycle = 2 * lanes
fmas_per_cycle = (_per_cycle("fma") / 2).shown_as("", 2)
mma_per_cycle = _per_cycle("mma")
wgmma_per_cycle = _per_cycle("wgmma fp16")
mma_over_lanes = (mma_per_cycle / lanes_per_cycle).shown_as("×", 2)
mma_share = (mma_per_cycle / tile_flops).shown_as("%")
mma_interval = (cores_per_sm * _cycles("mma")).shown_as("cycles", 1)
mma_latency = (tile_flops / _at("mma chain", 1)).shown_as("cycles", 2)
mma_falls_short = (mma_share > 0.55) & (mma_share < 0.75)
four_warps_suffice = _at("mma", 4).near(4 * _at("mma", 1), 0.03) & (
    _at("mma", 4).near(mma_per_cycle, 0.1)
)
chain_needs_sixteen = (_at("mma chain", 12) < 0.8 * mma_per_cycle) & (
    _at("mma chain", 16).near(mma_per_cycle, 0.1)
)
wgmma_reaches_the_sheet = wgmma_per_cycle.near(sheet_per_cycle, 0.01)
wgmma_flops = (2 * given(64) * 128 * 16).shown_as("", 6)
wgmma_cycles = _cycles("wgmma fp16").shown_as("cycles", 2)
narrow_sums_are_no_faster = _per_cycle("mma fp16 sums").near(mma_per_cycle, 0.02)

_DENSE = {"TF32": "tf32", "fp16": "fp16", "bf16": "bf16", "fp8": "fp8", "int8": "int8"}
_BITS = {"tf32": "8, 10", "fp16": "5, 10", "bf16": "8, 7", "fp8": "4, 3", "int8": None}
instructions = Table(
    ["Format", "Exponent, fraction bits", "Depth", "Time", "Operations in a cycle"],
    [
        [
            name,
            _BITS[key],
            _of_loop(f"wgmma {key}", "k"),
            _cycles(f"wgmma {key}"),
            _per_cycle(f"wgmma {key}"),
        ]
        for name, key in _DENSE.items()
    ],
)
same_cycles = reduce(
    and_, (_cycles(f"wgmma {key}").near(64, 0.01) for key in _DENSE.values())
)
rule_peak = (8192 / 2 * h100_sms * h100_clock).shown_as("TFLOP/s")
rule_gives_the_sheet = rule_peak.near(h100_peak, 0.005)

sparse_cycles = _cycles("wgmma sparse").shown_as("cycles", 2)
sparse_instruction_doubles = _per_cycle("wgmma sparse").near(2 * wgmma_per_cycle, 0.01)
shared_per_cycle = given(128, "B")
sparse_a_bytes = (given(64) * 16 * 2).shown_as("iB")
sparse_b_bytes = (given(32) * 128 * 2).shown_as("iB")
fed_predicted = ((sparse_a_bytes + sparse_b_bytes) / shared_per_cycle).shown_as(
    "cycles"
)
fed_cycles = _cycles("wgmma sparse, both shared").shown_as("cycles", 2)
feeding_sets_the_pace = fed_cycles.near(fed_predicted, 0.01)
dense_is_unaffected = _cycles("wgmma fp16, both shared").near(wgmma_cycles, 0.01)

# The accumulator

depth = given(4096)


def _error(contender: str, data: str, k: int = 4096, column: str = "error") -> Value:
    where = {"part": "error", "contender": contender, "data": data, "k": k}
    return measured(INSTRUCTION, lambda r: r.one(**where)[column], digits=2)


def _bits(contender: str, gap: int) -> Value:
    return measured(INSTRUCTION, "fraction_bits", contender=contender, gap=gap)


narrow_predicted = derived(accumulator.rounding_error, depth / 16, 10, unit="%")
narrow_error = _error("fp16 sums", "normal").shown_as("%")
narrow_follows_the_rule = narrow_error.near(narrow_predicted, 0.1)
narrow_over_inputs = (narrow_error / (0.3 * 2**-10)).shown_as("×", 1)
wide_error = _error("fp32 sums", "normal")
wide_sums_are_chopped = _error("fp32 sums", "positive", 16384).near(
    4 * _error("fp32 sums", "positive"), 0.1
) & (1 - _error("fp32 sums", "positive", 16384, "gain")).near(
    _error("fp32 sums", "positive", 16384), 0.1
)
fp8_bits = _bits("fp8 fast", 512)
wide_bits = _bits("fp32 sums", 512)
fast_predicted = derived(
    accumulator.chopping_error, depth, fp8_bits, unit="%", digits=1
)
fast_shortfall = (1 - _error("fp8 fast", "positive", column="gain")).shown_as("%", 1)
fast_is_near_the_rule = fast_shortfall.near(fast_predicted, 0.3)
fast_on_normal = _error("fp8 fast", "normal").shown_as("%")
fp8_input_error = (0.3 / given(2) ** 3).shown_as("%", 1)
promoted_levels_off = _error("fp8", "positive", 32768).near(
    _error("fp8", "positive", 128), 0.1
) & (_error("fp8", "positive", 64) < 0.5 * _error("fp8", "positive", 128))
