"""Problems on choosing a layout, each of whose choices is right for some givens.

The answer is the one that pencil and paper give. Givens are used only if that is no
close call, and if the planner, which counts much more, agrees.
"""

import functools
from typing import Any

from machine_room.sheets import Steps, one_of, problem
from snippets import facts
from snippets.cost.collectives import Link
from snippets.cost.transformer import training_flops_6n
from snippets.planner import Cluster, Job, Layout, estimate, load_model

NODE = 8
_CUTS = "Data parallelism", "Tensor parallelism", "Pipeline parallelism"
_ACROSS = "Plain data parallelism", "ZeRO stage 3", "A pipeline"
"""The first sends less than the second, and so takes a tie."""
_SHARE_FOR_STATE = 2 / 3
_CLEAR = 1.2
"""How many times as long every other choice must take."""
_AS_GOOD = 1.05
"""In the planner, ZeRO gains a little on a tie by sharing out the update."""


def _one_cut_is_clear(p: Any) -> bool:
    """It wins with no message hidden, though its rivals hide all that they can."""
    at_best = max(p.compute, p.data_sending), p.tensor_by_hand, p.compute / (1 - p.idle)
    at_worst = p.data_by_hand, p.tensor_by_hand, p.pipeline_by_hand
    planned, won = (p.data, p.tensor, p.pipeline), _CUTS.index(p.answer)
    rivals = (seconds for cut, seconds in enumerate(at_best) if cut != won)
    return min(rivals) > _CLEAR * at_worst[won] and planned[won] == min(planned)


@problem(
    batch=one_of(8, 16, 24),
    length=one_of(128, 256, 1024, 2048, 4096),
    speed=one_of(300e12, 400e12, 500e12, 600e12, unit="FLOP/s"),
    rate=one_of(6e9, 12e9, 25e9, 350e9, 450e9, 600e9, 900e9, unit="B/s"),
    state="B",
    compute="s",
    data_sending="s",
    tensor_sending="s",
    passing="s",
    idle="%",
    data_by_hand="s",
    tensor_by_hand="s",
    pipeline_by_hand="s",
    data="s",
    tensor="s",
    pipeline="s",
    answer=one_of(*_CUTS),
    when=_one_cut_is_clear,
)
@functools.cache  # The planner is slow, and a class repeats the same givens.
def node(batch: int, length: int, speed: float, rate: float) -> Steps:
    job = Job(load_model("llama3_2_1b"), batch * length, length, batch)
    cluster = _h100s(NODE, speed, rate, rate)
    layouts = Layout(), Layout(tp=NODE), Layout(pp=NODE)
    data, tensor, pipeline = (estimate(job, cluster, layout) for layout in layouts)
    compute = training_flops_6n(job.model.parameters, job.tokens) / NODE / speed
    sending = {
        "data_sending": data.traffic["data"].seconds,
        "tensor_sending": tensor.traffic["tensor"].seconds,
        "passing": pipeline.traffic["pipeline"].seconds,
    }
    by_hand = [compute + seconds for seconds in sending.values()]
    by_hand[2] /= 1 - pipeline.bubble_fraction
    return sending | {
        "state": data.state_bytes_per_device,
        "compute": compute,
        "idle": pipeline.bubble_fraction,
        "data_by_hand": by_hand[0],
        "tensor_by_hand": by_hand[1],
        "pipeline_by_hand": by_hand[2],
        "data": data.step.seconds,
        "tensor": tensor.step.seconds,
        "pipeline": pipeline.step.seconds,
        "answer": _CUTS[by_hand.index(min(by_hand))],
    }


def _one_way_across_is_clear(p: Any) -> bool:
    by_hand = p.plain_by_hand, p.sharded_by_hand, p.pipeline_by_hand
    planned, won = (p.plain, p.sharded, p.pipeline), _ACROSS.index(p.answer)
    # A student may have every card pass whole activations, and not its eighth of them.
    unshared = (p.compute + p.tensor_sending + NODE * p.passing) / (1 - p.idle)
    at_worst = (*by_hand[:2], unshared)[won]
    fitting = range(3) if p.whole <= p.room else range(1, 3)
    # A tie counts only if ZeRO's traffic is well hidden, and so leaves no doubt of it.
    ties = {won, 1} if won == 0 and _CLEAR * p.fetching < p.compute else {won}
    return (
        p.shared < p.room
        and (p.answer != "ZeRO stage 3" or p.fetching < p.compute)
        and all(by_hand[k] > _CLEAR * at_worst for k in fitting if k not in ties)
        and all(
            planned[won] <= planned[k] * (_AS_GOOD if k in ties else 1) for k in fitting
        )
    )


@problem(
    nodes=one_of(4, 8),
    capacity=one_of(80e9, 144e9, 288e9, unit="B"),
    batch=one_of(8, 16, 32, 64),
    length=one_of(2048, 4096, 8192),
    speed=one_of(400e12, 500e12, 600e12, unit="FLOP/s"),
    rate=one_of(350e9, 450e9, unit="B/s"),
    bit_rate=one_of(100e9, 200e9, 400e9, 800e9, unit="bit/s"),
    room="B",
    whole="B",
    shared="B",
    compute="s",
    tensor_sending="s",
    busy="s",
    reducing="s",
    microbatches="",
    fetching="s",
    idle="%",
    passing="s",
    plain_by_hand="s",
    sharded_by_hand="s",
    pipeline_by_hand="s",
    plain="s",
    sharded="s",
    pipeline="s",
    answer=one_of(*_ACROSS),
    when=_one_way_across_is_clear,
)
def cluster(
    nodes: int,
    capacity: float,
    batch: int,
    length: int,
    speed: float,
    rate: float,
    bit_rate: float,
) -> Steps:
    steps = _across(nodes, batch, length, speed, rate, bit_rate)
    room = _SHARE_FOR_STATE * capacity
    held = steps["whole"], steps["shared"], steps["shared"]
    times = (steps[f"{way}_by_hand"] for way in ("plain", "sharded", "pipeline"))
    fitting = {
        name: seconds
        for name, seconds, size in zip(_ACROSS, times, held, strict=True)
        if size <= room
    }
    if not fitting:
        raise ValueError("with these givens, none of the layouts fits")
    return steps | {"room": room, "answer": min(fitting, key=lambda way: fitting[way])}


@functools.cache
def _across(
    nodes: int, batch: int, length: int, speed: float, rate: float, bit_rate: float
) -> Steps:
    job = Job(load_model("llama3_1_70b"), batch * length, length, batch)
    cards = _h100s(nodes * NODE, speed, rate, bit_rate / 8)
    layouts = Layout(tp=NODE), Layout(tp=NODE, zero=3), Layout(tp=NODE, pp=nodes)
    plain, sharded, pipeline = (estimate(job, cards, layout) for layout in layouts)
    compute = (
        training_flops_6n(job.model.parameters, job.tokens) / cards.devices / speed
    )
    tensor_sending = plain.traffic["tensor"].seconds
    busy = compute + tensor_sending
    reducing, fetching = (plan.traffic["data"].seconds for plan in (plain, sharded))
    passing, idle = pipeline.traffic["pipeline"].seconds, pipeline.bubble_fraction
    return {
        "whole": plain.state_bytes_per_device,
        "shared": sharded.state_bytes_per_device,
        "compute": compute,
        "tensor_sending": tensor_sending,
        "busy": busy,
        "reducing": reducing,
        "microbatches": sharded.split.microbatches,
        "fetching": fetching,
        "idle": idle,
        "passing": passing,
        "plain_by_hand": max(busy, reducing),
        "sharded_by_hand": max(busy, fetching),
        "pipeline_by_hand": (busy + passing) / (1 - idle),
        "plain": plain.step.seconds,
        "sharded": sharded.step.seconds,
        "pipeline": pipeline.step.seconds,
    }


def _h100s(devices: int, speed: float, inside: float, between: float) -> Cluster:
    card = facts.accelerator("h100_sxm")
    links = Link(0, inside), Link(0, between)
    return Cluster(card, devices, NODE, *links, speed / card["bf16_flops"])
