"""What the chapter predicts, beside what was measured."""

from collections.abc import Sequence

from figures_src.inference import values as v
from machine_room.predictions import BOUND, BUDGET, COUNT, PROPORTION, cost, speed
from machine_room.values import Value, derived


def _nearer_knee(row: Sequence[Value]) -> Value:
    return derived(min, row[1], row[2], digits=2)


PREDICTIONS = {
    "one-model-two-workloads": [
        cost(
            BOUND,
            "A prompt of {0}, from Python",
            "Floor",
            "Measured",
            table=v.first_tokens,
        ),
        cost(
            BOUND,
            "A prompt of {0}, from a graph",
            "Floor",
            "From a graph",
            table=v.first_tokens,
        ),
    ],
    "heads-share-their-keys": [
        cost(
            COUNT,
            "The cache of {0} tokens in transformers",
            "Counted",
            "transformers",
            table=v.caches,
        ),
        cost(
            COUNT,
            "The cache of {0} tokens in our engine",
            "Counted",
            "Our engine",
            table=v.caches,
        ),
    ],
    "the-card-is-waiting-for-python": [
        speed(BOUND, "One user: a plain loop", v.ceiling, v.plain_eager_rate),
        speed(
            BOUND, "The same with its small steps fused", v.ceiling, v.fused_eager_rate
        ),
    ],
    "take-the-host-out-of-the-loop": [
        speed(BOUND, "The plain loop, from a graph", v.ceiling, v.plain_rate),
        speed(BOUND, "The fused one, from a graph", v.ceiling, v.fused_rate),
    ],
    "attention-for-a-single-query": [
        cost(
            BOUND,
            "Decode attention in eight programs",
            v.layer_cache_floor,
            v.unsplit_time,
        ),
    ],
    "four-kernels-that-matter": [
        cost(
            BOUND,
            "Kernels of a step: {0}",
            "At a copy's speed",
            "Measured",
            table=v.budget,
        ),
    ],
    "the-view-from-the-top": [
        speed(BOUND, "One user: {0}", v.ceiling, "Speed", table=v.score),
    ],
    "raising-the-ceiling": [
        speed(
            BOUND,
            "One user, with {0} weights",
            "Ceiling",
            "Measured",
            table=v.narrow,
            skip=["bf16"],
        ),
        speed(PROPORTION, "The gain from fp8 weights", v.fp8_promise, v.fp8_gain),
        speed(PROPORTION, "The gain from int4 weights", v.int4_promise, v.int4_gain),
    ],
    "more-users": [
        speed(
            BUDGET,
            "The knee at a context of {0}",
            _nearer_knee,
            "Measured",
            table=v.knees,
        ),
        cost(BUDGET, "What each further user adds", v.user_floor, v.user_time),
        cost(BOUND, "A step for 1,024 users", v.big_floor, v.big_step),
        cost(
            BUDGET,
            "The same, with its kernels in turn",
            v.big_in_turn,
            v.big_step,
            second_try=True,
        ),
    ],
    "your-own-model": [
        cost(
            BOUND,
            "The estimate for a batch of {0} at {1} tokens",
            "Estimated",
            "Measured",
            table=v.estimates,
        ),
    ],
}
