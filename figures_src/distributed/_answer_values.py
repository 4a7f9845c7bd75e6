"""The exercises' answers."""

import math
from typing import Any

from figures_src.distributed._model_values import (
    LARGE,
    SMALL,
    capacity,
    covering_tokens,
    large_state,
    network,
    nvlink,
    state_per_rank,
    tensor_on_nvlink,
    tensor_share,
)
from figures_src.distributed._plan_values import DEVICES, JOB, of_best, ranked
from figures_src.distributed._room_values import between_stops
from machine_room.values import cited, derived, given
from snippets import facts
from snippets.cost.pipeline import bubble_fraction
from snippets.parallel.schedules import simulate
from snippets.planner import Cluster, rank

fewest_cards = derived(math.ceil, large_state / capacity)
stage_one_floor = derived(state_per_rank, LARGE, 10**9, 1, unit="GB")
stage_two_floor = derived(state_per_rank, LARGE, 10**9, 2, unit="GB")
only_stage_three_fits = stage_two_floor > capacity

desk_peak = cited(facts.accelerator("rtx_4090"), "bf16_flops")
desk_tokens = covering_tokens(desk_peak, given(10e9 / 8, "B/s"))

next_peak = cited(facts.accelerator("b200_hgx"), "bf16_flops")
next_link = cited(facts.link("nvlink5"), "bandwidth")
next_share = tensor_share(8, next_peak, next_link)
newer_waits_more = next_share > tensor_on_nvlink
narrow_share = tensor_share(8, next_peak, next_link, SMALL)

deep_bubble = derived(bubble_fraction, 16, 16, unit="%")
deep_interleaved = derived(bubble_fraction, 16, 16, 8, unit="%")


def _step_length(*slowness: float) -> float:
    return simulate("1f1b", len(slowness), 32, slowness=slowness).duration


even_step = derived(_step_length, 1, 1, 1, 1)
lopsided_step = derived(_step_length, 1, 1, 1, 1.25)
balanced_step = derived(_step_length, *[4.25 / 4] * 4)
lopsided_cost = (lopsided_step / even_step - 1).shown_as("%")

_saving = given(30, "s")
best_interval = ((2 * _saving * between_stops) ** 0.5).shown_as("min", 2)
lost_share = (2 * _saving / best_interval).shown_as("%", 2)
larger_interval = (best_interval / 10**0.5).shown_as("min", 2)
larger_lost_share = (lost_share * 10**0.5).shown_as("%")

large_cluster_days = of_best(lambda p: 86_400 * p.days, "", 4096).shown_as("days", 2)
large_cluster_mfu = of_best(lambda plan: plan.mfu, "%", 4096)
large_cluster_needs_eight = of_best(
    lambda plan: plan.layout.tp == 8 and plan.layout.zero < 3, "", 4096
)


def _best_mfu(**rates: Any) -> float:
    return rank(JOB, Cluster.of("h100_sxm", 4096, **rates))[0].mfu


faster_link_mfu = derived(
    lambda rate: _best_mfu(node_bytes_per_second=rate), 2 * nvlink, unit="%"
)
faster_network_mfu = derived(
    lambda rate: _best_mfu(network_bytes_per_second=rate), 2 * network, unit="%"
)
larger_batch_mfu = derived(lambda: ranked(4096, 4096)[0].mfu, unit="%")
a_larger_batch_restores_it = (
    derived(lambda: ranked(4096, 4096)[0].layout == ranked(DEVICES)[0].layout)
    & (larger_batch_mfu > faster_link_mfu)
    & (larger_batch_mfu > faster_network_mfu)
)
