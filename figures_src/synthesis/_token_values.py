"""A budget for one token, from rates that were measured on other work."""

from figures_src.memory_hierarchy import values as hierarchy
from figures_src.roofline import values as roofline
from figures_src.why_gpus import values as why_gpus
from figures_src.workload import values as workload
from machine_room.values import Value, derived, given, measured
from snippets import facts
from snippets.cost import Shape, transformer

LLAMA = Shape.from_model(facts.model("llama3_1_8b"))


def _kernels(contender: str) -> Value:
    return measured("model_passes", "kernels", phase="count", contender=contender)


def _budget(read_bytes: Value, launched: Value, each: Value) -> Value:
    return (read_bytes / roofline.measured_bandwidth + launched * each).shown_as("s")


token_time, token_bytes = workload.one_token, workload.pass_bytes
kernels, product_kernels = _kernels("whole"), _kernels("products")
toll = why_gpus.graph_extra.shown_as("s", 3)

token_floor = workload.pass_floor
reading = (token_bytes / roofline.measured_bandwidth).shown_as("s")
tolls = (kernels * toll).shown_as("s")
token_budget = _budget(token_bytes, kernels, toll)
token_error = (token_budget / token_time - 1).shown_as("%", 1)
token_budget_holds = (token_error > 0) & (token_error < 0.15)
arithmetic_share = (workload.token_compute_floor / token_time).shown_as("%", 1)
reading_share = (reading / token_budget).shown_as("%")
reading_is_the_larger_part = (reading_share > 0.5) & (reading_share < 0.7)
reading_saved = (reading.on("h100") - reading.on("h200")).shown_as("s")
token_saved = (token_time.on("h100") - token_time.on("h200")).shown_as("s")
only_the_reading_shrinks = reading_saved.near(token_saved, 0.1)

product_tolls = (product_kernels * toll).shown_as("s")
products_budget = _budget(token_bytes, product_kernels, toll)
between_budget = (tolls - product_tolls).shown_as("s")
error_is_in_small_kernels = products_budget.near(workload.products_time, 0.05) & (
    between_budget > 1.15 * workload.between_time
)
least_budget = _budget(token_bytes, kernels, roofline.graph_launch).shown_as("s", 2)
most_budget = _budget(token_bytes, kernels, roofline.most_cube_toll).shown_as("s", 2)

_token_cache = derived(transformer.kv_cache_bytes_per_token, LLAMA)
context_budget = (2048 * _token_cache / roofline.measured_bandwidth).shown_as("s", 2)
context_extra = (workload.cached_step - token_time).shown_as("s", 2)
short_context_extra = (
    workload.pass_seconds("plain", batch=1, context=128) - token_time
).shown_as("s", 2)
context_is_mostly_fixed = (short_context_extra > 0.5 * context_extra) & (
    context_extra > 5 * context_budget
)

from_python = (kernels * why_gpus.launch).shown_as("s", 2)
host_would_be_the_limit = from_python > token_time
token_joules = (
    hierarchy.token_moving
    + hierarchy.token_computing
    + hierarchy.idle_watts * token_time
).shown_as("J", 2)

quarter_gain = (token_budget / _budget(token_bytes / 4, kernels, toll)).shown_as("×", 2)
few_kernels = given(10 * LLAMA.layers)
fused_budget = _budget(token_bytes, few_kernels, toll).shown_as("s", 2)
fused_gain = (token_budget / fused_budget).shown_as("×", 2)
both_gain = (token_budget / _budget(token_bytes / 4, few_kernels, toll)).shown_as(
    "×", 2
)
gains_compound = both_gain > quarter_gain * fused_gain
crowd_gain = (64 * token_time / workload.many_tokens).shown_as("×", 2)
free_memory_gain = (token_budget / tolls).shown_as("×", 2)

_rubin = why_gpus.rubin_bandwidth
rubin_bandwidth_gain = (_rubin / workload.bandwidth).shown_as("×", 2)
rubin_reading = (reading / rubin_bandwidth_gain).shown_as("s", 2)
rubin_gain = (token_budget / (rubin_reading + tolls)).shown_as("×", 2)
rubin_kernels = (rubin_reading / toll / LLAMA.layers).shown_as("", 2)
block_kernels = (kernels / LLAMA.layers).shown_as("", 2)
