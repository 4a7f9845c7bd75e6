"""Beyond one card: a cluster's step, each link's ridge, and other machines."""

from functools import cache

from figures_src.edge import values as edge
from figures_src.memory_hierarchy import values as hierarchy
from figures_src.synthesis._step_values import SMALL, step_flops, step_tokens
from figures_src.synthesis._token_values import token_bytes, token_time
from figures_src.workload import values as workload
from machine_room.values import Table, Value, cited, derived
from snippets import facts
from snippets.cost import Cost, transformer
from snippets.planner.published import Comparison, comparisons


@cache
def _largest_run() -> Comparison:
    return max(comparisons(), key=lambda run: run.plan.cluster.devices)


def _planned(*parts: str) -> Value:
    return derived(
        lambda: sum(getattr(_largest_run().plan.step, part) for part in parts),
        unit="ms",
        digits=2,
    )


_RUNS = facts.published("llama3_405b.scaling")
cluster_cards = cited(facts.published("llama3_405b.layout"), "gpus")
cluster_tokens = derived(lambda: _largest_run().plan.job.tokens, unit="count")
card_share = (cluster_tokens / cluster_cards).shown_as("")
cluster_budget = _planned("seconds")
cluster_time = derived(
    lambda *_: _largest_run().published_step_seconds,
    cited(_RUNS, "flops_per_gpu"),
    unit="ms",
    digits=2,
)
cluster_waiting = (1 - _planned("compute", "update") / cluster_budget).shown_as("%")
cluster_mostly_computes = (cluster_waiting < 0.5) & (cluster_budget < cluster_time)
cluster_lines = Table(
    ["Line", "Time"],
    [
        ["Both passes, with every operator at its roof", _planned("compute")],
        ["Sums within a node", _planned("tensor")],
        [
            "The pipeline: bubble, unequal stages and messages",
            _planned("bubble", "imbalance", "pipeline"),
        ],
        [
            "Sums between copies, where not hidden, and the update",
            _planned("data", "update"),
        ],
        ["Budget", cluster_budget],
        ["From the published rate", cluster_time],
    ],
)

RUNGS = {
    name: workload.peak / rate
    for name, rate in {
        "Shared memory": hierarchy.shared_rate,
        "L2": hierarchy.l2_rate,
        "Main memory": hierarchy.memory_rate,
        "NVLink": cited(facts.link("nvlink4"), "bandwidth"),
        "Network port": cited(facts.link("infiniband_ndr"), "bandwidth"),
    }.items()
}


def _product_intensity(tokens: int) -> float:
    block = transformer.block_operators(SMALL, batch=tokens)
    costs = (block[name] for name in transformer.block_matrices(SMALL))
    return sum(costs, Cost(0, 0)).intensity


token_intensity = workload.token_flops / token_bytes
step_intensity = derived(_product_intensity, step_tokens, digits=2)
# A ring sends the gradients about twice.
link_intensity = (step_flops / (2 * derived(transformer.weight_bytes, SMALL))).shown_as(
    "", 2
)
step_clears_the_ridges = (step_intensity > RUNGS["Main memory"]) & (
    link_intensity > RUNGS["Network port"]
)

_FAST = facts.published("gpt_fast.one_gpu")
_a100_rate = derived(
    lambda rates: rates[_FAST["model"].index("Llama-3.1-8B")],
    cited(_FAST, "tokens_per_s"),
    unit="tokens/s",
    digits=2,
)
_a100_bandwidth = cited(facts.accelerator("a100_sxm_80"), "memory_bandwidth")
a100_share = (_a100_rate * token_bytes / _a100_bandwidth).shown_as("%")
a100_does_better = a100_share > token_bytes / workload.bandwidth / token_time
h100_share = workload.ceiling_share.on("h100")
h200_share = workload.ceiling_share.on("h200")
slow_card_is_flattered = h100_share > h200_share
phone_ceiling = (edge.phone_bandwidth / edge.llama_bytes).shown_as("tokens/s", 2)
