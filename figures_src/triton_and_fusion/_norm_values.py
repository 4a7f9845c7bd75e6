"""The numbers and claims about LayerNorm and RMSNorm, the opening's among them."""

from functools import partial

from figures_src.triton_and_fusion._model import (
    NORM_WIDTHS,
    ROWS,
    WIDTH,
    ridge_of,
    tensor_bytes,
    trip_time,
    trips,
)
from figures_src.triton_and_fusion._readings import (
    COPIES,
    beats_eager,
    kernels_total,
    none_vectorised,
    of_copy,
    score,
    time_in_trips,
)
from machine_room.values import Table, Value, data_sheet, derived, measured, speed_up
from snippets.cost import operators

_NORMS = {"layer_norm": "LayerNorm", "rms_norm": "RMSNorm"}
_WRITTEN_AS = {
    "ours": "our kernels",
    "compiled": "torch.compile",
    "eager": "PyTorch's operator",
    "unfused": "four lines",
}

_norm_time = partial(measured, "norm_widths", "seconds", width=WIDTH)
_rms_time = partial(_norm_time, norm="rms_norm", study="widths")
_rms_of_copy = partial(
    of_copy, "norm_widths", study="widths", norm="rms_norm", width=WIDTH
)
_traced_time = partial(measured, "norm_widths", kernels_total, unit="s")


# The opening
_rms_flops = derived(lambda: operators.rms_norm(ROWS, WIDTH).flops)
rms_arithmetic_time = (_rms_flops / data_sheet("norm_widths", "fp32_flops")).shown_as(
    "s", 1
)
rms_intensity = (_rms_flops / (2 * tensor_bytes)).shown_as("FLOP/B")
fp32_ridge = ridge_of("norm_widths", "fp32_flops").shown_as("FLOP/B", 2)
rms_unfused_trips = trips(operators.rms_norm_unfused)
rms_unfused_predicted = (rms_unfused_trips * trip_time).shown_as("s")
rms_predicted_gain = (rms_unfused_trips / trips(operators.rms_norm)).shown_as("×")
rms_unfused_time = _rms_time(contender="unfused")
rms_time = _rms_time(contender="ours")
rms_gain = speed_up(
    "norm_widths", "ours", "unfused", study="widths", norm="rms_norm", width=WIDTH
)
rms_is_a_copy = _rms_of_copy("ours") > 0.93

# Forward
_score = partial(score, over=COPIES, widths=NORM_WIDTHS)
layer_norm_score = measured("norm_widths", _score, norm="layer_norm", unit="%")
rms_norm_score = measured("norm_widths", _score, norm="rms_norm", unit="%")
operators_fall_short = measured("norm_widths", beats_eager, study="widths")
layer_norm_time = _norm_time(study="widths", norm="layer_norm", contender="ours")
rms_compiled_share = _rms_of_copy("compiled")
compile_gets_most = rms_compiled_share > 0.8
rms_excess = (rms_unfused_time - rms_unfused_predicted).shown_as("s", 2)
# The conversion to float32 (three trips) and the two products (four and two).
_SLOW_STEPS = (0, 5, 7)
_slow_steps_time = _traced_time(study="trace", step=_SLOW_STEPS)
three_steps_explain_it = (_slow_steps_time - 9 * trip_time).near(rms_excess, 0.2) & (
    measured("norm_widths", none_vectorised, study="trace", step=_SLOW_STEPS)
)

# Forward and backward
_COUNTED = trips(operators.layer_norm) + trips(operators.layer_norm_backward)
_LARGE, _SMALL = "training_large", "training"
_training = partial(measured, "norm_widths")


def _training_trips(study: str, norm: str, contender: str) -> Value:
    return _training(
        time_in_trips, study=study, norm=norm, contender=contender, digits=3
    )


def _lead(study: str) -> Value:
    return speed_up("norm_widths", "ours", "eager", study=study)


training = Table(
    ["Norm", "Written as", "Large tensor", "Small tensor"],
    [
        [
            title,
            name,
            *(_training_trips(study, norm, key) for study in (_LARGE, _SMALL)),
        ]
        for norm, title in _NORMS.items()
        for key, name in _WRITTEN_AS.items()
        if key != "unfused" or norm == "rms_norm"
    ],
)
_our_layer_norm = partial(_training, contender="ours", norm="layer_norm")
training_large_rows = _our_layer_norm("rows", study=_LARGE)
training_small_rows = _our_layer_norm("rows", study=_SMALL)
training_as_predicted = _training_trips(_LARGE, "layer_norm", "ours").near(
    _COUNTED, 0.1
) & _training_trips(_LARGE, "rms_norm", "ours").near(_COUNTED, 0.1)
compile_trains_between = (
    speed_up("norm_widths", "ours", "compiled", study=_LARGE) > 1
) & (speed_up("norm_widths", "compiled", "eager", study=_LARGE) > 1)
lead_shrinks = (_lead(_LARGE) > 1.5) & (_lead(_SMALL) < 0.75 * _lead(_LARGE))
training_kernels_time = _traced_time(
    study="training_trace", traced="ours", norm="layer_norm"
)
training_from_python = _our_layer_norm("seconds", study=_SMALL)
python_sets_the_pace = training_kernels_time.near(_COUNTED * trip_time, 0.08) & (
    training_from_python > 1.3 * training_kernels_time
)
training_from_python_h200 = training_from_python.on("h200")
training_eager_h200 = _training(
    "seconds", study=_SMALL, norm="layer_norm", contender="eager"
).on("h200")
# Quicker kernels in a longer call are what show its host to be the slower.
lead_is_lost = (
    (training_from_python_h200 > training_eager_h200)
    & (training_from_python_h200 > training_from_python.on("h100"))
    & (training_kernels_time.on("h200") < training_kernels_time.on("h100"))
)

# A single row
_one_row_time = partial(_norm_time, study="one_row")
one_row_time = _one_row_time(contender="ours", digits=2)
one_row_eager = _one_row_time(contender="eager", digits=2)
one_row_graph = _one_row_time(contender="ours", study="one_row_graph", digits=2)
one_row_graph_unfused = _one_row_time(
    contender="unfused", study="one_row_graph", digits=2
)
launcher_loses = one_row_time > 1.3 * one_row_eager
launches_predict_one_row = one_row_graph_unfused.near(8 * one_row_graph, within=0.3)
