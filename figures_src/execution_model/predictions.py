"""What the chapter predicts, beside what was measured."""

from figures_src.execution_model import values as v
from machine_room.predictions import BUDGET, COUNT, PROPORTION, cost, speed
from machine_room.values import given

_PEAK = given(1, "%")

PREDICTIONS = {
    "one-to-thirty-two-ways": [
        cost(
            PROPORTION,
            "32 paths at random, over one path",
            v.shuffled_expected.shown_as("×"),
            v.shuffled_slowdown,
        ),
        cost(
            PROPORTION,
            "32 paths in turn, over one path",
            given(32, "×"),
            v.in_turn_slowdown,
        ),
        cost(
            COUNT,
            "Their instructions, over one path's",
            given(32, "×"),
            v.counted_slowdown,
        ),
        cost(
            PROPORTION,
            "Loops of random length, over equal ones",
            given(2, "×"),
            v.ragged_slowdown,
        ),
    ],
    "how-many-do-you-need": [
        speed(
            PROPORTION,
            "Blocks of 33 threads",
            (v.block_32_rate * 33 / 64).shown_as("FLOP/s"),
            v.block_33_rate,
        ),
        speed(
            BUDGET,
            "Share of the peak: four warps, one chain",
            given(1 / 4, "%"),
            v.four_warps_one_chain,
        ),
        speed(BUDGET, "Four warps, four chains", _PEAK, v.four_warps_four_chains),
        speed(BUDGET, "Many warps, one chain", _PEAK, v.one_chain_ceiling),
        speed(BUDGET, "Many warps, two chains", _PEAK, v.two_chain_ceiling),
        speed(
            BUDGET,
            "One chain, by the guess about registers",
            given(1 / 2, "%"),
            v.one_chain_ceiling,
            second_try=True,
        ),
        speed(
            BUDGET,
            "Two chains, by the same guess",
            given(2 / 3, "%"),
            v.two_chain_ceiling,
            second_try=True,
        ),
    ],
    "waves": [
        cost(PROPORTION, "A block on every SM", v.one_block, v.full_wave),
        cost(
            PROPORTION,
            "One block more",
            (2 * v.one_block).shown_as("s"),
            v.one_too_many,
        ),
        cost(
            PROPORTION,
            "A product with one token too many for a wave",
            (2 * v.fixed_1024).shown_as("s"),
            v.fixed_1025,
            reference_only=True,
        ),
    ],
    "why-a-gpu-wants-a-batch": [
        cost(PROPORTION, "Softmax of 32 rows, all in one wave", v.one_row, v.many_rows),
        cost(
            BUDGET, "A row of a large batch, in trips to memory", given(4), v.row_trips
        ),
    ],
    "streams-and-copy-engines": [
        cost(
            BUDGET,
            "Copies and products overlapped; pieces: {0}",
            "Predicted",
            "Measured",
            table=v.pieces,
        ),
        cost(
            BUDGET,
            "Four pieces, with copies that hinder each other",
            v.four_mended,
            v.four_pieces,
            second_try=True,
        ),
        cost(
            BUDGET,
            "Sixteen pieces, likewise",
            v.sixteen_mended,
            v.sixteen_pieces,
            second_try=True,
        ),
    ],
}
