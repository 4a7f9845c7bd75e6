"""A budget for both passes of a batch on one card, from the same stations."""

from figures_src.measuring import values as measuring
from figures_src.roofline import values as roofline
from figures_src.roofline._readings import block_in, by_part
from figures_src.synthesis._token_values import (
    token_joules,
    token_time,
)
from figures_src.workload import values as workload
from machine_room.records import Record
from machine_room.values import Table, Value, derived, given, measured
from snippets import facts
from snippets.cost import Shape, operators, transformer

SMALL = Shape.from_model(facts.model("llama3_2_1b"))
SEQUENCES, LENGTH = 16, 1024
_BLOCK = transformer.block_operators(SMALL, SEQUENCES, LENGTH)
# For each logit: widen it (2 + 4) and take its log-probability (4 + 4). Then write
# that one's gradient (4), turn it into the logit's (4 + 4 + 4) and narrow it (4 + 2).
_LOSS_BYTES = 6 + 8 + 4 + 12 + 6


def _run(column: str, variant: str = "kept") -> Value:
    return measured(
        "microbatch_sizes",
        column,
        model="llama3_2_1b",
        variant=variant,
        length=LENGTH,
        at_once=SEQUENCES,
    )


def _forward_seconds(record: Record, part: str) -> float:
    """The roofline's timed operators, scaled to this batch by their FLOPs or bytes."""
    size = "flops" if part == "attention" else "bytes_moved"
    scaled = {
        name: timed.seconds * getattr(_BLOCK[name], size) / getattr(timed.cost, size)
        for name, timed in block_in(record, "prefill").items()
    }
    return SMALL.layers * by_part(scaled)[part]


def _forward(part: str) -> Value:
    record = measured("llama_layer", lambda record: record)
    return derived(_forward_seconds, record, part, unit="s")


step_tokens = given(SEQUENCES * LENGTH)
step_time, step_power, step_clock = map(_run, ("seconds", "power_watts", "clock_hz"))
small_weights = derived(transformer.matmul_parameters, SMALL, unit="count")
step_flops = derived(
    transformer.training_flops_6n, small_weights, step_tokens, unit="FLOP"
)
learning_time = (step_time / step_tokens).shown_as("s")
learning_lead = (
    token_time / workload.multiplied / (learning_time / small_weights)
).shown_as("×", 2)
learning_is_cheaper = learning_lead > 10

at_the_peak = (step_flops / workload.peak).shown_as("s")
products = (step_flops / measuring.sustained_rate).shown_as("s")
shortfall = (products - at_the_peak).shown_as("s", 2)
attention = (3 * _forward("attention")).shown_as("s", 2)
vector_work = (3 * _forward("the rest")).shown_as("s", 2)
logit_bytes = given(_LOSS_BYTES, "B")
logits = (step_tokens * SMALL.vocab).shown_as("count", 2)
loss = (logits * logit_bytes / roofline.measured_bandwidth).shown_as("s", 2)
step_budget = (products + attention + vector_work + loss).shown_as("s")
step_budget_holds = step_budget.near(step_time, 0.05)
products_share = (products / step_budget).shown_as("%")
traffic_share = ((vector_work + loss) / step_budget).shown_as("%")
two_additions_lead = derived(min, shortfall, vector_work) > derived(
    max, attention, loss
)
traffic_outweighs_shortfall = vector_work + loss > shortfall
step_lines = Table(
    ["Line", "Priced by", "Time"],
    [
        ["Products with weights", "The data sheet's peak", at_the_peak],
        ["Their shortfall", "A long run of one product", shortfall],
        ["Attention", "Station 7's kernel, scaled by FLOPs", attention],
        ["Vector work", "Station 7's operators, scaled by bytes", vector_work],
        ["The loss", "Its bytes, at the rate of a copy", loss],
        ["Budget", "", step_budget],
        ["Measured", "", step_time],
    ],
)
clock_was_higher = step_clock > 1.1 * measuring.sustained_clock
clock_allowance = (products * (1 - measuring.sustained_clock / step_clock)).shown_as(
    "s", 2
)

_remade = [n for n in transformer.block_matrices(SMALL) if n != "down_proj"]
_remade_flops = derived(lambda: SMALL.layers * sum(_BLOCK[n].flops for n in _remade))
remade_products = (_remade_flops / measuring.sustained_rate).shown_as("s", 2)
remade_budget = (remade_products + (attention + vector_work) / 3).shown_as("s", 2)
remade_time = (_run("seconds", "recomputed") - step_time).shown_as("s", 2)
remade_is_predicted = remade_budget.near(remade_time, 0.15)

_adam_rate = workload.adam_bytes * workload.matrix_weights / workload.adam_time
_update_bytes = derived(
    lambda: operators.adam_step(transformer.parameters(SMALL)).bytes_moved
)
update = (_update_bytes / _adam_rate).shown_as("s", 2)

learning_each = (step_power * learning_time / small_weights).shown_as("J", 2)
writing_each = (token_joules / workload.multiplied).shown_as("J", 2)

fp8_products = (products / 2).shown_as("s", 2)
fp8_gain = (step_budget / (step_budget - fp8_products)).shown_as("×", 2)
fp8_traffic_share = ((vector_work + loss) / (step_budget - fp8_products)).shown_as("%")
