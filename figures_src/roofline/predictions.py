"""What the chapter predicts, beside what was measured."""

from figures_src.roofline import values as v
from machine_room.predictions import BOUND, BUDGET, PROPORTION, cost, speed

PREDICTIONS = {
    "the-roofs-that-you-can-reach": [
        speed(
            BOUND, "The roof for {0}", "Data sheet", "Measured", table=v.roofs_reached
        ),
    ],
    "predict-then-place": [
        cost(BOUND, "PyTorch's {0}", "Floor", "Measured", table=v.operator_times),
    ],
    "too-small-for-either-roof": [
        *(
            cost(
                BOUND,
                f"A cube of side {{0}} ({column})",
                "Floor",
                column,
                table=v.square_times,
            )
            for column in v.square_times.header[2:]
        ),
        cost(
            BOUND,
            "The smallest cube, by Python's launch floor",
            v.python_launch,
            v.small_cube_python,
            second_try=True,
        ),
    ],
    "walking-round-the-ridge": [
        cost(BOUND, "A block's matrices, one token", v.floor_1, v.time_1),
        cost(
            BOUND,
            "A block's matrices, near the ridge",
            v.balanced_floor,
            v.balanced_time,
        ),
        cost(
            BUDGET,
            "The same with no overlap at all",
            v.balanced_sum,
            v.balanced_time,
            second_try=True,
        ),
        cost(BOUND, "A block's matrices, 4,096 tokens", v.floor_4096, v.time_4096),
    ],
    "where-a-blocks-time-goes": [
        cost(
            BUDGET,
            "The small operators' share of prefill",
            v.prefill_rest_predicted,
            v.prefill_rest_time,
        ),
        cost(
            BOUND,
            "Rotating queries and keys in plain PyTorch",
            v.rope_floor,
            v.rope_time,
        ),
        cost(BOUND, "A block's decode, from a graph", v.decode_floor, v.decode_graph),
        cost(BOUND, "A block's decode, from Python", v.decode_floor, v.decode_python),
        cost(
            BUDGET,
            "Attention's share of batched decode",
            v.batched_attention_predicted,
            v.batched_attention_share,
        ),
    ],
    "exercise-is-the-upgrade-worth-it": [
        speed(PROPORTION, f"The H200's gain on a block's matrices, {size}", *pair)
        for size, pair in {
            "one token": (v.h200_gain_one, v.h200_seen_one),
            "256 tokens": (v.h200_gain_middle, v.h200_seen_middle),
            "4,096 tokens": (v.h200_gain_long, v.h200_seen_long),
        }.items()
    ],
}
