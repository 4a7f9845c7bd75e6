"""What the training runs showed."""

from collections.abc import Callable
from statistics import fmean
from typing import Any

from figures_src.mixture_of_experts import _readings
from figures_src.mixture_of_experts._readings import BALANCE, HOME, first_run
from machine_room.records import Record
from machine_room.values import Table, Value, derived, given, measured
from snippets.cost.experts import experts_used
from snippets.experts.placement import card_loads


def _of(variant: str, read: str | Callable[..., Any], **options: Any) -> Value:
    return measured(HOME[variant], read, variant=variant, **options)


def _setting(variant: str, column: str, **options: Any) -> Value:
    return _of(variant, column, study="run", seed=0, **options)


def _loss(variant: str, study: str = "run") -> Value:
    return _of(variant, _readings.held_out_loss, study=study)


def _imbalance(variant: str) -> Value:
    return _of(variant, _readings.late_imbalance, digits=2)


def _starved(variant: str) -> Value:
    return _of(variant, _readings.starved, unit="%")


def _dropped(variant: str, factor: float) -> Value:
    return _of(variant, _readings.dropped, factor=factor, unit="%")


def _between_cards(variant: str) -> Value:
    loss = _loss(variant)
    return derived(abs, loss.on("h100") - loss.on("h200"))


def _on_each_card(value: Value) -> tuple[Value, Value]:
    return value.on("h100"), value.on("h200")


def _on_both(claim: Value) -> Value:
    return claim.on("h100") & claim.on("h200")


# The budget
layers, hidden = _setting("loss", "layers"), _setting("loss", "hidden")
steps = _setting("loss", "steps")
tokens_seen = (steps * _setting("loss", "batch") * _setting("loss", "length")).shown_as(
    "count", 2
)
epochs = (tokens_seen / _setting("loss", "text_tokens")).shown_as("", 2)
dense_width = _setting("dense", "ffn")
dense_parameters = _setting("dense", "parameters")
sparse_parameters = _setting("loss", "parameters", unit="count", digits=2)
_idle = _of("loss", lambda r, variant: _readings.idle_parameters(first_run(r, variant)))
tokens_per_active = (tokens_seen / (sparse_parameters - _idle)).shown_as("", 2)
tokens_per_parameter = (tokens_seen / sparse_parameters).shown_as("", 2)

dense_loss, wide_loss, fine_loss = _loss("dense"), _loss("wide"), _loss("fine")
two_loss, one_loss = _loss("loss"), _loss("one")
wide_arithmetic = (
    _setting("wide", "parameters") / (sparse_parameters - _idle)
).shown_as("×", 2)
mixtures_beat_dense = (two_loss < dense_loss) & (fine_loss < dense_loss)
card_gap = derived(
    max, *map(_between_cards, ("dense", "wide", "fine", "loss", "one")), digits=2
)
seed_gap = derived(
    abs, _of("dense", "held_out_loss", study="run", seed=1) - dense_loss, digits=2
).on("h100")
_luck = derived(max, card_gap, seed_gap)
mixtures_match_or_beat_wide = derived(max, two_loss, fine_loss) < wide_loss + _luck
the_lead_is_twice_the_luck = _on_both(
    derived(max, two_loss, fine_loss) < dense_loss - 2 * _luck
)
top_one_loses = one_loss > dense_loss + _luck

# Collapse, and its cures
penalty, heavy_penalty = _setting("loss", "penalty"), _setting("heavy", "penalty")
alone_imbalance, alone_starved = _imbalance("none"), _starved("none")
alone_loss, bias_loss, heavy_loss = _loss("none"), _loss("bias"), _loss("heavy")
first_imbalance, tenth_imbalance = (
    _of("none", _readings.early_imbalance, step=step, digits=2) for step in (0, 10)
)
collapse_is_sudden = (tenth_imbalance > 7) & (tenth_imbalance > 1.5 * first_imbalance)
routers_collapse = (alone_imbalance > 4) & (alone_starved > 0.2)
h100_alone_loss, h200_alone_loss = _on_each_card(alone_loss)
h100_two_loss, h200_two_loss = _on_each_card(two_loss)
the_cards_disagree_on_collapse = (h100_alone_loss > h100_two_loss) & (
    h200_alone_loss < h200_two_loss
)
_first_layer = _of("one_alone", "held_out_loads", study="load", seed=0, layer=0)
favourite_share = derived(lambda n: max(n) / sum(n), _first_layer, unit="%", digits=3)
_CURES = {
    "2 of 16, left alone": "none",
    "2 of 16, penalty": "loss",
    "2 of 16, heavy penalty": "heavy",
    "2 of 16, loss-free": "bias",
    "1 of 8, left alone": "one_alone",
    "1 of 8, penalty": "one",
}
cures = Table(
    ["Run", "Imbalance", "Starved", "Held-out loss"],
    [[name, _imbalance(v), _starved(v), _loss(v)] for name, v in _CURES.items()],
)
both_cures_work = (
    (_imbalance("loss") < 1.5)
    & (_imbalance("bias") < 1.5)
    & (_starved("loss") + _starved("bias") <= 0)
)
bias_ends_most_even = _on_both(
    _imbalance("bias") <= derived(min, *map(_imbalance, _CURES.values()))
)
the_cures_tie_on_the_h100 = (derived(abs, bias_loss - two_loss) < _luck).on("h100")
the_cures_tie_on_the_h100 &= (bias_loss < two_loss - _luck).on("h200")
_bias_lead = alone_loss - bias_loss
the_bias_beats_collapse = _on_both((_bias_lead > _luck) & (_bias_lead < 2 * _luck))
penalty_costs_top_one = one_loss > _loss("one_alone") + _luck
heavy_penalty_harms = (heavy_loss > dense_loss) & (
    _imbalance("heavy") > _imbalance("loss")
)

_LIMITS = (
    ("Penalty", "roomy", 1.25),
    ("Penalty", "tight", 1),
    ("None", "tight_alone", 1),
)
limits = Table(
    ["Balancing", "Factor", "Dropped", "Held-out loss", "With no limit"],
    [
        [name, given(factor), _dropped(v, factor), _loss(v), _loss(v, "unlimited")]
        for name, v, factor in _LIMITS
    ],
)
tight_dropped, tight_alone_dropped = _dropped("tight", 1), _dropped("tight_alone", 1)
tight_alone_imbalance = _imbalance("tight_alone")
a_limit_is_cheap_with_balance = _loss("tight") < two_loss + _luck
a_limit_is_no_cure = (tight_alone_imbalance > alone_imbalance) & (
    _loss("tight_alone") > dense_loss
)
h100_limited_loss, h200_limited_loss = _on_each_card(_loss("tight_alone"))
a_limit_alone_repeats_worst = _between_cards("tight_alone") >= derived(
    max, *map(_between_cards, HOME)
)


# What the routers follow
def _habit(column: str, layer: int) -> Value:
    return _of("loss", _readings.habit, column=column, layer=layer, unit="%")


_CLUES = {
    "Nothing": "given_nothing",
    "Which passage it is in": "given_window",
    "The byte itself": "given_byte",
    "The byte and the one before": "given_pair",
}
clues = Table(
    ["Clue", "First layer", "Last layer"],
    [[name, _habit(clue, 0), _habit(clue, -1)] for name, clue in _CLUES.items()],
)
window_length = _setting("loss", "length")
form_beats_subject = (_habit("given_byte", 0) > 3 * _habit("given_window", 0)) & (
    _habit("given_byte", -1) > 3 * _habit("given_window", -1)
)
for _layer in (0, -1):
    _nothing, _window, _byte = (
        _habit(clue, _layer) for clue in ("given_nothing", "given_window", "given_byte")
    )
    form_beats_subject &= _window - _nothing < (_byte - _nothing) / 5
context_grows_with_depth = _habit("given_byte", -1) < _habit("given_byte", 0)


def trained_touched(record: Record, variant: str, batch: int) -> float:
    rows = record.select(study="habits", variant=variant, seed=0)
    return fmean(row["touched"][row["batches"].index(batch)] for row in rows)


eight_at_random = derived(experts_used, 8, 16, 2)
eight_balanced = _of("loss", trained_touched, batch=8)
eight_collapsed = _of("none", trained_touched, batch=8, digits=2)
balanced_routers_look_random = eight_balanced.near(eight_at_random, 0.05) & (
    eight_collapsed < 0.8 * eight_at_random
)

# Exercises
_lopsided = measured(
    BALANCE,
    lambda r: r.column("held_out_loads", study="load", variant="none", seed=0)[-1],
)
_thousands = derived(lambda n: [round(load / 1000) for load in n], _lopsided)
lopsided_loads = derived(lambda n: ", ".join(map(str, n)), _thousands)


def placed_imbalance(loads: list[int], cards: int) -> float:
    return max(card_loads(loads, cards)) * cards / sum(loads)


imbalance_of_sixteen, imbalance_of_eight, imbalance_of_two = (
    derived(placed_imbalance, _thousands, cards, digits=2) for cards in (16, 8, 2)
)
