"""What the chapter predicts, beside what was measured."""

from operator import itemgetter

from figures_src.memory_wall import values as v
from figures_src.memory_wall._ledger_values import _ledger
from machine_room.predictions import BOUND, BUDGET, COUNT, PROPORTION, cost, speed
from machine_room.values import given

_WHOLE_MODEL = ["Model, decode", "Model, prefill"]
_small_peak = _ledger("peak_bytes", part="limit", batch=1).shown_as("B")

PREDICTIONS = {
    "the-bandwidth-that-you-get": [
        speed(BOUND, "{0}", v.bandwidth, "Achieved", table=v.streams),
    ],
    "bytes-for-each-number": [
        cost(
            PROPORTION,
            "An addition in bf16, from fp32's",
            (v.fp32_add / 2).shown_as("s"),
            v.bf16_add,
        ),
        cost(
            PROPORTION, "The same in int8", (v.fp32_add / 4).shown_as("s"), v.int8_add
        ),
    ],
    "memory-comes-in-sectors": [
        cost(
            PROPORTION, "Every eighth float, by sectors", v.every_float, v.every_eighth
        ),
        cost(
            PROPORTION,
            "Every sixteenth float, by sectors",
            v.sixteenth_predicted,
            v.every_sixteenth,
        ),
        cost(
            PROPORTION,
            "The same, by pairs of sectors",
            v.every_float,
            v.every_sixteenth,
            second_try=True,
        ),
        speed(
            BOUND,
            "The DRAM's rate at a stride of 64",
            v.dense_dram_rate,
            v.sparse_dram_rate,
            second_try=True,
        ),
    ],
    "to-serve": [
        cost(COUNT, "Serving: {0}", "Predicted", "Allocator", table=v.serving),
    ],
    "to-train": [
        cost(
            COUNT,
            "{0} activations, 512 tokens",
            itemgetter(1),
            itemgetter(2),
            table=v.activations,
        ),
        cost(
            COUNT,
            "{0} activations, 2,048 tokens",
            itemgetter(3),
            itemgetter(4),
            table=v.activations,
        ),
        cost(
            PROPORTION,
            "The time that recomputation adds",
            given(1 / 3, "%"),
            v.recompute_cost,
        ),
        cost(
            PROPORTION,
            "The same, by the products really repeated",
            v.recompute_predicted,
            v.recompute_cost,
            second_try=True,
        ),
    ],
    "the-worst-moment": [
        cost(COUNT, "The peak of a training step", v.step_peak_predicted, v.step_peak),
        cost(
            COUNT,
            "The peak with one sequence",
            _small_peak - v.small_step_excess,
            _small_peak,
        ),
        speed(COUNT, "Sequences that fit", v.most_predicted, v.most_ran),
    ],
    "the-same-chip-with-a-better-memory": [
        speed(
            PROPORTION,
            "{0}: the H200's lead",
            "Predicted",
            "Measured",
            table=v.twins,
            skip=_WHOLE_MODEL,
        ),
        speed(
            BUDGET,
            "{0}: the H200's lead",
            "Predicted",
            "Measured",
            table=v.twins,
            only=_WHOLE_MODEL,
        ),
    ],
}
