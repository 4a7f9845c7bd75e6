"""The numbers and claims of the training runs."""

import math
from collections.abc import Callable
from functools import partial
from statistics import fmean

from figures_src.long_context._readings import (
    RESCALINGS,
    loss,
    loss_gap,
    recall_gap,
    recalls,
)
from machine_room.records import Record
from machine_room.values import Table, Value, derived, given, measured

_STRETCHED, _TUNED = "stretched_rope", "tuned_rope"
_ALIBI, _NARROW = "trained_alibi", "trained_window"
_LOW_LOSS = 1.5


def _setting(column: str, experiment: str = _STRETCHED) -> Value:
    return measured(experiment, column, study="training", method="plain", seed=0)


def _loss(experiment: str, method: str, far: bool = True) -> Value:
    return measured(experiment, partial(loss, method=method, far=far), digits=3)


def _recall(experiment: str, method: str, lengths: float = 8) -> Value:
    each = measured(experiment, partial(recalls, method=method, lengths=lengths))
    return derived(fmean, each, unit="%", digits=2)


def _row(name: str, experiment: str, method: str) -> list[Value | str]:
    losses = (_loss(experiment, method, far) for far in (False, True))
    return [name, *losses, _recall(experiment, method)]


parameters = _setting("parameters").shown_as("", 2)
steps, short_steps = _setting("steps"), _setting("short_steps")
tuning_steps = _setting("steps", _TUNED)
trained_tokens = (steps * _setting("batch") * _setting("length")).shown_as("count", 2)
tokens_a_parameter = (trained_tokens / parameters).shown_as("", 2)
epochs = (trained_tokens / _setting("corpus_tokens")).shown_as("", 2)
tuning_rows = tuning_steps * _setting("batch", _TUNED)
blind_loss = derived(math.log, 256, digits=3)
chance = given(1 / 8, "%", digits=3)

_RUNS = [
    *((name, _STRETCHED, method) for method, name in RESCALINGS.items()),
    ("Window of 256", _STRETCHED, "window"),
    *((f"{name}, tuned", _TUNED, method) for method, name in RESCALINGS.items()),
    ("Trained with ALiBi", _ALIBI, "alibi"),
    ("Trained with a window of 64", _NARROW, "narrow"),
]
methods = Table(
    ["Method", "Loss, first 256", "Loss, last 256", "Recall at 1,984"],
    [_row(*run) for run in _RUNS],
)


def _gap_if(record: Record, low: bool, method: str, far: bool) -> float:
    is_low = loss(record, method, far) < _LOW_LOSS
    return loss_gap(record, method, far) if is_low == low else 0.0


def _widest(gap: Callable[..., float], **options: float) -> Value:
    """The most by which the seeds differ, in any row of the table."""
    each = (
        measured(experiment, partial(gap, method=method, **options))
        for _, experiment, method in _RUNS
    )
    return derived(max, *each)


low_loss = given(_LOW_LOSS, digits=2)
low_seed_gap, high_seed_gap = (
    derived(max, *(_widest(_gap_if, low=low, far=f) for f in (False, True)), digits=2)
    for low in (True, False)
)
recall_seed_gap = derived(round, 100 * _widest(recall_gap, lengths=8))

near_loss, far_loss = _loss(_STRETCHED, "plain", False), _loss(_STRETCHED, "plain")
plain_collapses = far_loss > 2 * near_loss
crowded_loss = _loss(_STRETCHED, "interpolation", False)
interpolation_harms = crowded_loss > 2 * near_loss
ntk_puts_it_off = (_loss(_STRETCHED, "ntk", False) < 1.2 * near_loss) & (
    _loss(_STRETCHED, "ntk") > 2 * near_loss
)
yarn_loss, window_loss = _loss(_STRETCHED, "yarn"), _loss(_STRETCHED, "window")
yarn_holds = yarn_loss < 1.4 * near_loss
window_wins_on_loss = window_loss < yarn_loss
_near_losses = [_loss(_STRETCHED, method, False) for method in ("ntk", "yarn")]
rescaling_is_not_free = (derived(min, *_near_losses) > 1.05 * near_loss) & (
    derived(max, *_near_losses) < 1.25 * near_loss
)

_FORGETFUL = [
    (_STRETCHED, "window"),
    (_TUNED, "plain"),
    (_ALIBI, "alibi"),
    (_NARROW, "narrow"),
]
_LOW = [*_FORGETFUL, (_TUNED, "ntk"), (_TUNED, "yarn")]
four_of_six_forget = (
    derived(max, *(_loss(*run) for run in _LOW)) < 1.1 * window_loss
) & (derived(max, *(_recall(*run) for run in _FORGETFUL)) < chance + 0.1)

window_recall = _recall(_STRETCHED, "window", 1.25)
window_forgets = (window_recall < 0.2) & (_recall(_STRETCHED, "window", 0.95) > 0.95)
interpolation_recalls = _recall(_STRETCHED, "interpolation") > 0.95
yarn_recalls = _recall(_STRETCHED, "yarn") > 0.95

tuned_yarn_loss = _loss(_TUNED, "yarn")
tuned_plain_loss = _loss(_TUNED, "plain")
tuned_plain_recall = _recall(_TUNED, "plain")
tuned_crowded_loss = _loss(_TUNED, "interpolation")
tuned_yarn_has_both = (tuned_yarn_loss < 1.1 * window_loss) & (
    _recall(_TUNED, "yarn") > 0.95
)
tuning_alone_only_looks_well = (tuned_plain_loss < 1.1 * window_loss) & (
    tuned_plain_recall < 0.3
)
halfway_recall = _recall(_TUNED, "before", 4)
tuned_halfway_recall = _recall(_TUNED, "plain", 4)
tuning_helps_halfway = tuned_halfway_recall > halfway_recall + 0.1
interpolation_mends_slowly = (tuned_crowded_loss < crowded_loss) & (
    tuned_crowded_loss > 1.5 * near_loss
)

alibi_twice, alibi_far = _recall(_ALIBI, "alibi", 2), _recall(_ALIBI, "alibi")
alibi_is_flat = _loss(_ALIBI, "alibi") <= _loss(_ALIBI, "alibi", False)
alibi_fades = (alibi_twice > 0.7) & (alibi_far < 0.3)

inside_recall = _recall(_NARROW, "narrow", 0.25)
outside_recall = _recall(_NARROW, "narrow", 0.375)
no_relay = (inside_recall > 0.95) & (outside_recall < 0.2)
narrow_loses_nothing = _loss(_NARROW, "narrow", False).near(near_loss, 0.02)
