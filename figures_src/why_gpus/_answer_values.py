"""The answers to the exercises."""

from operator import itemgetter

from figures_src.why_gpus._chip_values import H100, LLAMA, exponentials, sm_threads
from figures_src.why_gpus._flight_values import beta, h200_beta, host_rate, latency
from figures_src.why_gpus._growth_values import slices
from figures_src.why_gpus._offload_values import host_peak, link
from machine_room.values import cited, derived, given
from snippets import facts
from snippets.cost import transformer
from snippets.why_gpus.solutions import closed_loop

_T4, _RUBIN = facts.accelerator("t4"), facts.accelerator("rubin")
t4_peak = (given(1590e6, "Hz") * 2 * 40 * 64).shown_as("FLOP/s", 2)
t4_bandwidth = (given(5001e6, "Hz") * 2 * 256 / 8).shown_as("B/s")
t4_matches_its_sheet = t4_peak.near(cited(_T4, "fp32_flops"), 0.01) & t4_bandwidth.near(
    cited(_T4, "memory_bandwidth"), 0.01
)

rubin_bandwidth = cited(_RUBIN, "memory_bandwidth")
rubin_sms = cited(_RUBIN, "sm_count")
rubin_in_flight = (rubin_bandwidth * latency).shown_as("B", 2)
rubin_per_sm = (rubin_in_flight / rubin_sms).shown_as("B", 2)
rubin_per_thread = (rubin_per_sm / sm_threads).shown_as("B", 2)
h100_per_thread = (
    cited(H100, "memory_bandwidth") * latency / cited(H100, "sm_count") / sm_threads
).shown_as("B", 2)

host_outruns_the_link = host_rate > link
tokens_to_ship = (2 * host_peak / link).shown_as("", 2)

gate_memory_rate = (beta / 12).shown_as("count", 2)
gate_sfu_rate = (exponentials / 2).shown_as("count", 2)
gate_is_memory_bound = gate_memory_rate < gate_sfu_rate

_few, _many = (derived(closed_loop, walkers, 10, 2) for walkers in (10, 80))
few_rate, few_wait, many_rate, many_wait = (
    derived(itemgetter(i), run, digits=2) for run in (_few, _many) for i in (0, 1)
)

token_bytes = derived(transformer.weight_bytes_per_decoded_token, LLAMA, unit="B")
weight_bytes = derived(transformer.weight_bytes, LLAMA, unit="iB")
h100_slice_is_too_small = cited(H100, "memory_bytes") / 8 < weight_bytes
slice_tokens = (h200_beta / 8 / token_bytes).shown_as("tokens/s", 2)
sliced_tokens = (slices * slice_tokens).shown_as("tokens/s", 2)
batched_tokens = (slices * h200_beta / token_bytes).shown_as("tokens/s", 2)
