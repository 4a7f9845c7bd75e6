"""Watts under each load, and the joules that they make for a byte or a FLOP."""

from functools import partial

from figures_src.memory_hierarchy._ladder_values import H100, h100_sram
from machine_room.records import Record
from machine_room.values import Table, Value, cited, derived, measured
from snippets import facts
from snippets.cost import operators, transformer
from snippets.hierarchy.meter import mean_watts
from snippets.transformer.shape import Shape

_SETTLE_SECONDS = 0.5
_metered = partial(measured, "energy_costs")
BYTE_LOADS = {
    "shared": "Read shared memory",
    "L1": "Read L1",
    "L2": "Read L2",
    "memory": "Read main memory",
}
FLOP_LOADS = {"registers": "CUDA cores, fp32", "tensor cores": "Tensor cores, 16 bits"}


def _watts(record: Record, load: str) -> float:
    row = record.one(load=load)
    return mean_watts(row["at_seconds"], row["used_joules"], _SETTLE_SECONDS)


def _bytes_per_second(record: Record, load: str) -> float:
    row = record.one(load=load)
    moved = row.get("read_bytes") or operators.matvec(row["n"], row["k"]).bytes_moved
    return float(moved / row["call_seconds"])


def _flops_per_second(record: Record, load: str) -> float:
    row = record.one(load=load)
    flops = row.get("flops") or operators.matmul(row["m"], row["n"], row["k"]).flops
    return float(flops / row["call_seconds"])


def _worst_disagreement(record: Record) -> float:
    """Between the energy counter and the card's other sensor, of instant power."""
    return float(
        max(abs(_watts(record, r["load"]) / r["power_watts"] - 1) for r in record.rows)
    )


def watts(load: str) -> Value:
    return _metered(partial(_watts, load=load), unit="W")


def _rate(load: str) -> Value:
    if load in (*BYTE_LOADS, "one token"):
        return _metered(partial(_bytes_per_second, load=load), unit="B/s")
    return _metered(partial(_flops_per_second, load=load), unit="FLOP/s")


def board(load: str) -> Value:
    return (watts(load) / _rate(load)).shown_as("pJ", 2)


def marginal(load: str) -> Value:
    return ((watts(load) - watts("idle")) / _rate(load)).shown_as("pJ", 2)


energies = Table(
    ["Load", "Power", "Rate", "Board energy", "Marginal energy"],
    [
        [name, watts(load), _rate(load), board(load), marginal(load)]
        for load, name in (FLOP_LOADS | BYTE_LOADS).items()
    ],
)
idle_watts, reading_watts, multiplying_watts = map(
    watts, ("idle", "memory", "registers")
)
reading_is_hard_work = reading_watts > 0.8 * multiplying_watts
idle_is_steady = watts("idle afterwards").near(idle_watts, 0.05)
meter_error = _metered(_worst_disagreement, unit="%")
meters_agree = meter_error < 0.05

fp32_flop, tensor_flop = marginal("registers"), marginal("tensor cores")
shared_byte, l2_byte, memory_byte = map(marginal, ("shared", "L2", "memory"))
energy_grows_with_distance = (l2_byte > 3 * shared_byte) & (memory_byte > 2 * l2_byte)
tensor_flop_board = board("tensor cores")
sheet_flop = (cited(H100, "tdp_w") / cited(H100, "bf16_flops")).shown_as("pJ", 2)
a_flop_costs_more_than_the_sheet = tensor_flop_board > sheet_flop
tensor_gain = (fp32_flop / tensor_flop).shown_as("×", 1)
tensor_cores_save_energy = tensor_gain > 4
tensor_cores_were_held_back = _metered("held_by_power", load="tensor cores") > 0.5
flops_for_a_byte = (memory_byte / tensor_flop).shown_as("", 2)
a_byte_is_over_a_hundred_flops = (flops_for_a_byte > 100) & (flops_for_a_byte < 200)
h200_memory_byte = memory_byte.on("h200")
h200_flops_for_a_byte = flops_for_a_byte.on("h200")
h200_byte_is_cheaper = h200_memory_byte < memory_byte.on("h100")
flops_for_a_weight = (2 * flops_for_a_byte).shown_as("", 2)
memory_bit = (memory_byte / 8).shown_as("pJ", 2)
hbm2_bit = cited(
    facts.published("hbm2_access_energy"), "energy_per_bit_j", unit="pJ", digits=1
)
hbm2_byte = (8 * hbm2_bit).shown_as("pJ", 2)
journey_costs_more_than_the_cell = memory_byte > 2 * hbm2_byte
false_memory_watts = (40e-12 * 8 * cited(H100, "memory_bandwidth")).shown_as("W", 2)
h100_power = cited(H100, "tdp_w", unit="W")

naive_flop, tiled_flop = marginal("naive"), marginal("tiled")
tiling_saves_energy = (tiled_flop < 0.7 * naive_flop) & (tiled_flop > 3 * fp32_flop)
token_byte = marginal("one token")
token_byte_predicted = (memory_byte + tensor_flop).shown_as("pJ", 2)
token_shortfall = (1 - token_byte / token_byte_predicted).shown_as("%")
h200_token_shortfall = token_shortfall.on("h200")
token_is_near = (token_shortfall > 0) & (token_shortfall < 0.2)

LLAMA = Shape.from_model(facts.model("llama3_1_8b"))
token_bytes = derived(transformer.weight_bytes_per_decoded_token, LLAMA, unit="B")
sram_share = (h100_sram / token_bytes).shown_as("%", 1)
token_moving = (token_bytes * memory_byte).shown_as("J", 2)
token_computing = (token_bytes * tensor_flop).shown_as("J", 2)  # A FLOP for each byte.
token_waiting = (token_bytes / _rate("memory") * idle_watts).shown_as("J", 2)
token_joules = (token_moving + token_computing + token_waiting).shown_as("J", 2)
arithmetic_share = (token_computing / token_joules).shown_as("%", 1)
