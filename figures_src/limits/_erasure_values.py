"""The simulated bit, the demon's engine, and charging slowly."""

import math
from functools import cache

from machine_room.values import Value, derived
from snippets.limits import adiabatic, erasure, reversible, solutions

_TICKS = (100, 300, 1000, 3000, 10_000)


@cache
def _outcome(job: str, ticks: int, ones: float) -> erasure.Outcome:
    protocol = erasure.stir(ticks) if job == "stir" else erasure.erase(ticks)
    return erasure.simulate(protocol[::-1] if job == "engine" else protocol, ones)


def simulated_work(job: str, ticks: int, ones: float) -> float:
    return _outcome(job, ticks, ones).mean_work


def _work(job: str, ticks: int, ones: float = 0.5, digits: int = 2) -> Value:
    return derived(simulated_work, job, ticks, ones, unit="kT", digits=digits)


def _curve(job: str, ones: float, ticks: tuple[int, ...]) -> tuple[object, ...]:
    """Each length of protocol, with its mean work and the standard error of that."""
    runs = {count: _outcome(job, count, ones) for count in ticks}
    return tuple((n, run.mean_work, run.standard_error) for n, run in runs.items())


erasing_curve = derived(_curve, "erase", 0.5, _TICKS)
stirring_curve = derived(_curve, "stir", 0.5, _TICKS[:-1])
engine_curve = derived(_curve, "engine", 0.0, _TICKS[:-1])

ln_two = derived(math.log, 2)
hasty_work = _work("erase", 100)
slow_work = _work("erase", 10_000, digits=3)
slow_error = derived(
    lambda: _outcome("erase", 10_000, 0.5).standard_error, unit="kT", digits=1
)
lucky_share = derived(
    lambda: float((_outcome("erase", 1000, 0.5).work < math.log(2)).mean()), unit="%"
)
settles_at_ln_two = (hasty_work > 2 * slow_work) & slow_work.near(ln_two, 0.03)
stir_work = _work("stir", 3000, digits=1)
stirring_is_free = derived(abs, stir_work) < slow_work / 100
engine_gain = (0 - _work("engine", 3000, 0.0)).shown_as("kT", 2)
matching_erasure = _work("erase", 3000)
demon_loses = (engine_gain > 0.6) & (engine_gain < matching_erasure)
wrong_cost = _work("engine", 3000, 1.0)
most_errors = (engine_gain / (engine_gain + wrong_cost)).shown_as("%", 1)
known_work = _work("erase", 3000, 0.0)
knowing_is_wasted = known_work.near(matching_erasure, 0.05)


@cache
def _biased_work(ones: float) -> float:
    return erasure.simulate(solutions.erase_biased(3000, ones), ones).mean_work


biased_bits = derived(
    lambda p: -sum(q * math.log2(q) for q in (p, 1 - p)), 0.1, unit="bits", digits=2
)
biased_floor = (biased_bits * ln_two).shown_as("kT", 2)
biased_work = derived(_biased_work, 0.1, unit="kT", digits=2)
bias_is_a_discount = biased_work.near(biased_floor, 0.2)

and_loss = derived(reversible.bits_lost, lambda a, b: a & b, 2)
adder_gates = derived(len, reversible.ADD)
clean_gates = derived(len, reversible.CLEAN_ADD)

LEAK = 1e-4
RAMPS = tuple(10 ** (n / 4) for n in range(-8, 17))


@cache
def heats(leak: float) -> list[float]:
    return [adiabatic.ramp_heat(ramp, leak) for ramp in RAMPS]


ramp_gain = derived(lambda: 0.5 / adiabatic.ramp_heat(100), unit="×", digits=2)
leaky_gain = derived(lambda: 0.5 / min(heats(LEAK)), unit="×", digits=2)
best_ramp = derived(lambda: min(zip(heats(LEAK), RAMPS, strict=True))[1])
root_rule_holds = best_ramp.near(LEAK**-0.5, 0.1)
tight_gain = derived(lambda: 0.5 / adiabatic.ramp_heat(1e3, 1e-6), unit="×", digits=2)
