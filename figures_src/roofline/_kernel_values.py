"""What was measured of the roofs, single operators and matmuls."""

import statistics

from figures_src.measuring import values as measuring
from figures_src.roofline import _readings as read
from figures_src.roofline._model_values import (
    card_bandwidth,
    card_peak,
    card_ridge,
    card_sms,
    ridge_of,
)
from figures_src.roofline._scored_shapes import SCORED_SHAPES
from figures_src.roofline._timed_values import MEASURED, Run
from machine_room.edition import Edition
from machine_room.records import Record
from machine_room.values import (
    EDITION,
    Cell,
    Table,
    Value,
    data_sheet,
    derived,
    given,
    measured,
    speed_up,
)
from snippets.cost import operators
from snippets.cost.roofline import peak_field


def _peak_in(name: str | None) -> Value:
    return derived(
        lambda edition: read.measured_roofs(edition, name).flops_per_second,
        EDITION,
        unit="OP/s" if name == "int8" else "FLOP/s",
    )


measured_peak = _peak_in(None)
measured_bandwidth = derived(lambda roofs: roofs.bytes_per_second, MEASURED, unit="B/s")
measured_ridge = ridge_of(MEASURED)
peak_share = (measured_peak / card_peak).shown_as("%")
bandwidth_share = (measured_bandwidth / card_bandwidth).shown_as("%")
int8_trails_fp8 = _peak_in("int8") < 0.85 * _peak_in("fp8")
ridge_moves_left = (bandwidth_share > peak_share + 0.05) & (measured_ridge < card_ridge)


def _roof_rows(edition: Edition) -> list[list[Cell]]:
    rows: list[list[Cell]] = [
        ["copy", card_bandwidth, measured_bandwidth, bandwidth_share, None]
    ]
    for name in edition.record("roofs").distinct("format"):
        promised, reached = data_sheet("roofs", peak_field(name)), _peak_in(name)
        share = (reached / promised).shown_as("%")
        ridge = ridge_of(derived(read.measured_roofs, EDITION, name))
        label = f"{name.replace('tf32', 'TF32')} matmul"
        rows.append([label, promised, reached, share, ridge])
    return rows


roofs_reached = Table(["", "Data sheet", "Measured", "Share", "Ridge"], _roof_rows)


def _sustained_rate(record: Record) -> float:
    """Over the second half of the unbroken run, when the clock has settled."""
    (size,) = record.distinct("size", contender="sustained")
    windows = record.column("seconds", contender="sustained")
    return read.cube(size).flops / statistics.median(windows[len(windows) // 2 :])


sustained_rate = measured("roofs", _sustained_rate, unit="FLOP/s")
roofs_agree_with_chapter_0 = (
    sustained_rate.near(measuring.sustained_rate, 0.04)
    & (sustained_rate < measured_peak)
    & measured_peak.near(sustained_rate, 0.08)
)
an_add_edges_past_the_copy = (measuring.large_add_rate > measured_bandwidth) & (
    measuring.large_add_rate.near(measured_bandwidth, 0.06)
)


def _placed(name: str, dtype: str | None = None) -> Run:
    return Run("placed_operators", lambda record: read.placed(record, name, dtype))


def _operator_row(name: str, title: str) -> list[Cell]:
    run = _placed(name)
    share = derived(
        lambda share: round(share, 2), run.share_of_roof, unit="%", digits=3
    )
    return [title, run.intensity, run.floor, run.seconds, share]


operator_times = Table(
    ["Operator", "Intensity", "Floor", "Measured", "Share of roof"],
    [
        _operator_row(name, title)
        for name, title in (read.OPERATOR_NAMES | read.ATTENTION_NAMES).items()
    ],
)
matrix_bytes = (_placed("copy").bytes_moved / 2).shown_as("B")
_copy, _add, _matvec = (_placed(name).seconds for name in ("copy", "add", "matvec"))
bytes_predict_three = (
    (_add / _copy).near(1.5, 0.1) & (_matvec / _copy).near(0.5, 0.15)
) & (_placed("copy").share_of_roof > 0.9)
add_rate, softmax_rate = _placed("add").rate, _placed("softmax").rate
add_share_of_peak = (add_rate / card_peak).shown_as("%")
softmax_share = _placed("softmax").share_of_roof
softmax_room = (1 / softmax_share).shown_as("×", 2)
softmax_is_the_one_to_fix = (
    (softmax_rate > add_rate)
    & (softmax_room > 2)
    & (_placed("add").share_of_roof > 0.95)
)
gelu_share = _placed("gelu").share_of_roof
gelu_share_fp32 = _placed("gelu", "float32").share_of_roof
h100_gelu_share, h200_gelu_share = gelu_share.on("h100"), gelu_share.on("h200")
slow_memory_hides_gelu = (
    (gelu_share_fp32 > 0.97) & (h100_gelu_share > 0.9) & (h200_gelu_share < 0.8)
)
_layer_norm_fp32 = _placed("layer_norm", "float32").seconds
h100_layer_norm_time = _placed("layer_norm").seconds.on("h100")
h100_layer_norm_time_fp32 = _layer_norm_fp32.on("h100")
layer_norm_follows_bytes = h100_layer_norm_time_fp32.near(2 * h100_layer_norm_time, 0.1)
layer_norm_takes_three_trips = _layer_norm_fp32.near(
    _placed("add", "float32").seconds, 0.05
)
softmax_time = _placed("softmax").seconds
softmax_time_fp32 = _placed("softmax", "float32").seconds
softmax_ignores_the_card = softmax_time.on("h200").near(softmax_time.on("h100"), 0.03)
softmax_ignores_bytes = softmax_time_fp32 < 1.25 * softmax_time
transpose_time = _placed("transpose").seconds
transpose_over_copy = (transpose_time / _copy).shown_as("×", 2)
two_miss_badly = (softmax_share < 0.5) & (_placed("transpose").share_of_roof < 0.5)
transpose_in_runs = measured(
    "placed_operators", "seconds", contender="transpose_runs", run=64
)
runs_recover_most = transpose_time - transpose_in_runs > (transpose_time - _copy) / 2
# An fp32 lane does one multiply-add, two FLOPs, for each instruction.
instructions_per_element = derived(
    round, (data_sheet("roofs", "fp32_flops") / 2) / (measured_bandwidth / 4)
)

_unfused, _fused = _placed("attention_unfused"), _placed("attention_full")
unfused_intensity = _unfused.intensity.shown_as("", 2)
scores_bytes = ((_unfused.bytes_moved - _fused.bytes_moved) / 4).shown_as("B")
scores_softmax_time = (softmax_time * scores_bytes / matrix_bytes).shown_as("s")
unfused_time = _unfused.seconds
fused_time = _fused.seconds
causal_time = _placed("attention_causal").seconds
unfused_floor = _unfused.floor
fusion_beats_perfect_tuning = unfused_floor > 1.5 * fused_time
fusion_crosses_the_ridge = (unfused_intensity < measured_ridge) & (
    _fused.intensity > measured_ridge
)
causal_rate = _placed("attention_causal").rate
causal_rate_overcounted = (_fused.flops / causal_time).shown_as("FLOP/s")
the_mask_saves_under_half = causal_time > 0.52 * fused_time
overcounting_beats_the_matmul = causal_rate_overcounted > measured_peak
decode_attention_time = _placed("attention_decode").seconds
decode_attention_is_on_the_slope = _placed("attention_decode").share_of_roof > 0.85


_cached = Run("placed_operators", read.cached_add)
cached_add_is_above_the_roof = _cached.bytes_moved / _cached.seconds > card_bandwidth

python_launch = measured("roofs", "seconds", digits=2, contender="launch", graph=False)
graph_launch = measured("roofs", "seconds", digits=2, contender="launch", graph=True)
python_launch_bytes = (python_launch * measured_bandwidth).shown_as("B", 2)
python_launch_flops = (python_launch * measured_peak).shown_as("FLOP", 2)


def _square(size: int, contender: str = "library", graph: bool = True) -> Run:
    return Run(
        "square_matmuls", lambda record: read.square(record, contender, size, graph)
    )


def _blocks(size: int) -> Value:
    return measured(
        "square_matmuls",
        lambda record: record.one(contender="trace", size=size)["blocks"][0],
    )


def _square_rows(edition: Edition) -> list[list[Cell]]:
    return [
        [
            given(size),
            _square(size, graph=False).floor,
            *(
                _square(size, contender, graph).seconds
                for graph in (False, True)
                for contender in ("library", "ours")
            ),
        ]
        for size in edition.record("square_matmuls").distinct("size")
    ]


square_times = Table(
    [
        "Side",
        "Floor",
        "Library, Python",
        "Ours, Python",
        "Library, graph",
        "Ours, graph",
    ],
    _square_rows,
)
small_cube_floor = _square(64, graph=False).floor
small_cube_python = _square(64, graph=False).seconds
middle_cube_python = _square(1024, graph=False).seconds
small_cube_blocks = _blocks(64)
small_cube_leaves_sms_idle = small_cube_blocks < card_sms / 4
cube_work_ratio = given((1024 // 64) ** 3, "×")
python_hides_the_work = middle_cube_python < 1.5 * small_cube_python
_TOLLS = [_square(n).overshoot for n in (64, 128, 256, 512, 1024)]
least_cube_toll = derived(min, *_TOLLS, unit="s", digits=2)
most_cube_toll = derived(max, *_TOLLS, unit="s", digits=2)
cube_toll_is_steady = most_cube_toll < 2.5 * least_cube_toll
large_cubes_reach_the_roof = (
    derived(min, *(_square(n).share_of_roof for n in (2048, 4096, 8192))) > 0.85
)
our_launcher_is_slower = (
    speed_up("square_matmuls", "ours", "library", size=64, graph=False) < 0.7
)


def _score(record: Record) -> float:
    """The mean over every scored shape. If one is missing, there is no score."""
    return statistics.geometric_mean(
        record.speed_up("ours", "library", shape=name) for name in SCORED_SHAPES
    )


def _score_row(name: str) -> list[Cell]:
    m, k, n, _ = SCORED_SHAPES[name]
    flops = operators.matmul(m, n, k).flops
    rates = (
        flops / measured("matmul_score", "seconds", contender=contender, shape=name)
        for contender in ("library", "ours")
    )
    ratio = speed_up("matmul_score", "ours", "library", shape=name).shown_as("×", 3)
    sizes = f"{m} × {k} × {n}".replace(" ", "\N{NO-BREAK SPACE}")
    return [name, sizes, *(r.shown_as("FLOP/s") for r in rates), ratio]


matmul_score = measured("matmul_score", _score, unit="×", digits=3)
matmul_ratios = Table(
    ["Shape", "m × k × n", "Library", "Ours", "Ours ÷ library"],
    [_score_row(name) for name in SCORED_SHAPES],
)
ours_keeps_up = derived(
    lambda *ratios: all(abs(ratio - 1) < 0.05 for ratio in ratios),
    *(
        speed_up("matmul_score", "ours", "library", shape=name)
        for name in SCORED_SHAPES
    ),
)
