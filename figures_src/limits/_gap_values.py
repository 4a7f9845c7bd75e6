"""How far a measured card and a brain are from the limit, and what cold buys."""

from figures_src.inference._crowd_values import lone_joules as _lone_joules
from figures_src.memory_hierarchy import _energy_values as _metered
from figures_src.power._run_values import large_flops
from machine_room.values import Table, Value, cited, derived, given
from snippets import facts
from snippets.constants import BOLTZMANN
from snippets.limits import bounds
from snippets.power import YEAR

_KOOMEY, _BRAIN = facts.published("limits_koomey"), facts.published("limits_brain")

limit = derived(bounds.landauer_joules, unit="joules")
kt = given(BOLTZMANN * bounds.ROOM_KELVIN, "joules")
flop = _metered.board("tensor cores")
byte = _metered.board("memory")
busy_watts = _metered.watts("tensor cores")
token = _metered.token_joules.shown_as("J", 2)
engine_token = _lone_joules.shown_as("J", 2)
gap = (flop / limit).shown_as("count", 2)
byte_gap = (byte / 8 / limit).shown_as("count", 2)
bits_a_flop = given(1000)
ideal_run = (large_flops * bits_a_flop * limit / 3.6e6).shown_as("kWh", 1)
ideal_watts = (busy_watts * bits_a_flop / gap).shown_as("W", 2)
petabit_watts = (1e15 * limit).shown_as("W", 2)

_ERROR_RATE = 1e-25
reliable = derived(bounds.barrier_joules, _ERROR_RATE, unit="joules", digits=2)
reliable_kt = (reliable / kt).shown_as("kT", 2)
gate_farads, gate_volts = given(1e-16), given(0.7, "V")
gate_femtofarads = (gate_farads * 1e15).shown_as("fF")
gate = (0.5 * gate_farads * gate_volts**2).shown_as("joules", 2)
reliability_factor = (reliable / limit).shown_as("", 2)
voltage_factor = (gate / reliable).shown_as("", 2)
gates_a_flop = (flop / gate).shown_as("", 2)
error_interval = (1 / (given(_ERROR_RATE) * 1e19)).shown_as("days", 2)

early_doubling = (cited(_KOOMEY, "early_years") * YEAR).shown_as("years")
late_doubling = (cited(_KOOMEY, "late_years") * YEAR).shown_as("years")


def _years(headroom: Value, doubling: Value) -> Value:
    return derived(bounds.time_to_close, headroom, doubling, unit="years", digits=2)


def _row(name: str, floor: Value) -> list[Value | str]:
    room = (flop / floor).shown_as("", 2)
    return [name, room, _years(room, late_doubling)]


headroom = Table(
    ["Assumed floor for a FLOP", "Room left", "Time left"],
    [
        _row("16 bits erased, at the limit", 16 * limit),
        _row("1,000 bits erased, at the limit", bits_a_flop * limit),
        _row("1,000 reliable switchings", bits_a_flop * reliable),
        _row("10,000 reliable switchings", 10 * bits_a_flop * reliable),
    ],
)
tenfold_years = _years(given(10), late_doubling)
_V100, _H100 = facts.accelerator("v100_sxm2"), facts.accelerator("h100_sxm")
v100_flop, h100_flop = (
    (cited(card, "tdp_w") / cited(card, "fp16_flops")).shown_as("pJ", 2)
    for card in (_V100, _H100)
)
early_forecast, late_forecast = (
    (v100_flop * derived(pow, 2, -5 * YEAR / doubling)).shown_as("pJ", 2)
    for doubling in (early_doubling, late_doubling)
)
late_pace_fits = h100_flop.near(late_forecast, 0.2) & (h100_flop > 2 * early_forecast)
_RTX = facts.accelerator("rtx_4090")
rtx_watts, rtx_peak = cited(_RTX, "tdp_w"), cited(_RTX, "bf16_flops")
rtx_flop = (rtx_watts / rtx_peak).shown_as("pJ", 2)
rtx_gap = (rtx_flop / limit).shown_as("count", 2)
rtx_lag = _years(rtx_flop / h100_flop, late_doubling)


def _at_the_wall(joules: Value | float, kelvin: Value | float, share: float) -> Value:
    return derived(bounds.wall_joules, joules, kelvin, share, digits=2)


cold_saving = (limit / derived(bounds.landauer_joules, 4)).shown_as("", 2)
pump_joules = (_at_the_wall(1, 4, 1) - 1).shown_as("J", 2)
cold_cancels = (_at_the_wall(1, 4, 1) / cold_saving).near(1, 1e-9)
helium_factor = _at_the_wall(1, 4, 0.1).shown_as("", 2)
real_cold_penalty = (helium_factor / cold_saving).shown_as("×", 2)
nitrogen_factor = _at_the_wall(1, 77, 0.3).shown_as("", 2)
nitrogen_volts = (gate_volts / nitrogen_factor**0.5).shown_as("V", 2)
scaled_volts = (gate_volts * 77 / 300).shown_as("V", 2)
nitrogen_gain = ((nitrogen_volts / scaled_volts) ** 2).shown_as("×", 2)

brain_watts, thinking_watts, signalling_watts = (
    cited(_BRAIN, f"{part}_w", unit="watts")
    for part in ("glucose", "computation", "communication")
)
synapse_low, synapse_high = (
    (brain_watts / events).shown_as("J", 2) for events in (1e15, 1e14)
)
synapse_gap = (synapse_low / limit).shown_as("count", 1)
synapse_is_between = (synapse_high < flop) & (synapse_low > 1e6 * limit)
