"""What the chapter predicts, beside what was measured."""

from figures_src.matmul import values as v
from machine_room.predictions import BOUND, BUDGET, COUNT, PROPORTION, cost, speed

PREDICTIONS = {
    "rung-1-the-first-tldot": [
        cost(BOUND, "Rung 1, by its arithmetic", v.arithmetic_time, v.first_time),
        cost(BUDGET, "Rung 1, by L2's bandwidth", v.first_predicted, v.first_time),
        cost(
            BUDGET,
            "Its tile with the later rungs' settings",
            v.first_predicted,
            v.first_with_stages,
            second_try=True,
        ),
    ],
    "rung-2-as-large-a-tile-as-will-fit": [
        cost(COUNT, "What rung 1 reads from L2", v.first_loaded, v.first_l2_reads),
        cost(
            BUDGET,
            "Rung 2, by the longer of its two jobs",
            v.overlapped_time,
            v.large_time,
        ),
        cost(
            BUDGET,
            "Rung 2, by their sum",
            v.large_in_turn,
            v.large_time,
            second_try=True,
        ),
    ],
    "rung-3-fetch-ahead": [
        cost(BUDGET, "Rung 3", v.overlapped_time, v.pipelined_time),
    ],
    "rung-4-mind-the-order": [
        cost(
            COUNT,
            "Read from main memory, tiles in rows",
            v.strip_fetched,
            v.strip_counted,
        ),
        cost(
            COUNT,
            "Read from main memory, tiles in bands",
            v.patch_fetched,
            v.patch_counted,
        ),
        cost(BUDGET, "Rung 4", v.overlapped_time, v.grouped_time),
    ],
    "rung-5-let-the-hardware-fetch": [
        speed(BOUND, "Rung 5's gain", v.described_predicted, v.described_gain),
    ],
    "rung-6-never-stop": [
        cost(
            BUDGET,
            "Rung 6, whose saving is lost in the noise",
            v.described_time - v.persistence_predicted,
            v.top_time,
        ),
        speed(
            BUDGET,
            "What it saves on each shallow tile",
            (v.persistence_predicted / v.large_waves).shown_as("s"),
            v.saved_per_tile,
            second_try=True,
        ),
    ],
    "a-wave-with-little-in-it": [
        speed(
            PROPORTION,
            "Against cuBLAS, with a last wave nearly empty",
            v.awkward_predicted,
            v.awkward_ratio,
        ),
    ],
    "too-few-tiles": [
        cost(BOUND, "A deep product of four tiles", v.deep_floor, v.deep_unsplit),
        cost(PROPORTION, "The same, split 32 ways", v.deep_predicted, v.deep_best),
    ],
    "epilogues": [
        speed(
            BUDGET,
            "The gain from a fused gate, deep",
            v.deep_gain_predicted,
            v.deep_gain,
        ),
        speed(
            BUDGET,
            "The gain from a fused gate, shallow",
            v.shallow_gain_predicted,
            v.shallow_gain,
        ),
    ],
    "exercise-choose-by-waves": [
        speed(
            PROPORTION,
            "Against cuBLAS, with a tile chosen by waves",
            v.smaller_predicted,
            v.smaller_ratio,
        ),
    ],
}
