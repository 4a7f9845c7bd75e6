"""Our scaling law, and the published ones."""

from collections.abc import Callable
from operator import getitem, itemgetter
from statistics import median
from typing import Any

from figures_src.training import _readings
from figures_src.training._count_values import llama_parameters, llama_tokens
from figures_src.training._readings import SCALING, largest_run, tokens_of
from machine_room.records import Record, Row
from machine_room.values import Table, Value, cited, derived, given, measured
from snippets import facts
from snippets.cost.transformer import training_flops_6n
from snippets.training.lifetime import cheapest
from snippets.training.published_laws import chinchilla_law


def _largest(
    read: str | Callable[[Row], Any],
    variant: str = "fresh",
    place: int = -1,
    **options: Any,
) -> Value:
    def of(record: Record) -> Any:
        run = largest_run(record, variant, place)
        return run[read] if isinstance(read, str) else read(run)

    return measured(SCALING, of, **options)


def law_says(record: Record, variant: str, place: int) -> float:
    return _readings.foretold(record, largest_run(record, variant, place))


def _said(variant: str, place: int, digits: int = 4) -> Value:
    return derived(law_says, _RECORD, variant, place, digits=digits)


def law_constant(record: Record, name: str) -> float:
    return getattr(_readings.fitted_law(record), name)


def worst_fit(record: Record) -> float:
    return max(_readings.miss(record, run) for run in _readings.fitted_runs(record))


def _odd_run(record: Record) -> Row:
    """The longest run of the second-largest model."""
    return _readings.fitted_runs(record)[-1]


def _beats_the_largest(record: Record, place: int) -> bool:
    """Whether the second-largest model does, on the run of this length."""
    largest = largest_run(record, place=place)
    *_, second, _ = _readings.sized_runs(record, "fresh", steps=largest["steps"])
    return second["held_out_loss"] < largest["held_out_loss"]


def floor_without_it(record: Record) -> float:
    return _readings.fitted_law(record, _odd_run(record)).floor


def forecast_without_it(record: Record) -> float:
    return _readings.worst_forecast(record, _odd_run(record))


def forecast_without_another(record: Record) -> float:
    """The best that can be had by leaving out any one of the other runs."""
    others = (run for run in _readings.fitted_runs(record) if run != _odd_run(record))
    return min(_readings.worst_forecast(record, run) for run in others)


def _twin_gaps(one: Record, other: Record) -> dict[tuple[int, int], float]:
    """By width and steps, between two records' fitted runs with the same settings."""
    settings = itemgetter("hidden", "steps", "rate")
    twins = {settings(run): run for run in _readings.fitted_runs(other)}
    gaps = {}
    for run in _readings.fitted_runs(one):
        if twin := twins.get(settings(run)):
            pair = run["held_out_loss"], twin["held_out_loss"]
            gaps[run["hidden"], run["steps"]] = max(pair) / min(pair) - 1
    return gaps


def widest_gap(one: Record, other: Record) -> float:
    return max(_twin_gaps(one, other).values())


def median_gap(one: Record, other: Record) -> float:
    return median(_twin_gaps(one, other).values())


def middle_run_gap(one: Record, other: Record) -> float:
    """That of the second-largest model's middle run."""
    width, steps = _odd_run(one)["hidden"], largest_run(one, place=1)["steps"]
    return _twin_gaps(one, other)[width, steps]


def _widths_at_an_end(record: Record) -> int:
    """How many kept the lowest or the highest of their three rates."""
    count, steps = 0, min(record.column("steps"))
    for run in _readings.sized_runs(record, "fresh", steps=steps):
        others = record.column("rate", variant="trial", hidden=run["hidden"])
        low, high = sorted(map(float, others))
        count += not low < float(run["rate"]) < high
    return count


def widths_at_other_rates(one: Record, other: Record) -> int:
    ours, theirs = (
        {(run["hidden"], run["rate"]) for run in _readings.sized_runs(record, "fresh")}
        for record in (one, other)
    )
    return len(ours - theirs)


def _repeated_losses(record: Record) -> list[float]:
    return [run["held_out_loss"] for run in _readings.sized_runs(record, "repeated")]


def _best_on_repeats(record: Record) -> int:
    runs = _readings.sized_runs(record, "repeated")
    return min(runs, key=lambda run: run["held_out_loss"])["parameters"]


def _size_hurts(record: Record) -> bool:
    """Whether the second size is the best, and each larger one is worse again."""
    first, *rest = _repeated_losses(record)
    return first > rest[0] and rest == sorted(rest)


def _gap_among_the_smallest(record: Record) -> float:
    losses = _repeated_losses(record)[:3]
    return max(losses) / min(losses) - 1


def _luck(record: Record) -> float:
    run = largest_run(record, place=1)
    where = {name: run[name] for name in ("variant", "hidden", "steps")}
    return _readings.over_seeds(record, "range", **where)


_RECORD = measured(SCALING, lambda record: record)
smallest_size = measured(SCALING, lambda record: min(record.column("parameters")))
largest_size = _largest("parameters", unit="count")
fewest_tokens = _largest(tokens_of, place=0, unit="count", digits=2)
most_tokens = _largest(tokens_of, unit="count", digits=2)
most_epochs = (most_tokens / _largest("text_tokens")).shown_as("", 2)
largest_ratio = (most_tokens / largest_size).shown_as("", 2)
leanest_ratio = (fewest_tokens / largest_size).shown_as("", 2)
narrowest_rate = measured(
    SCALING, lambda record: float(_readings.sized_runs(record, "fresh")[0]["rate"])
)
widest_rate = _largest(lambda run: float(run["rate"]))
two_chose_an_end = measured(SCALING, _widths_at_an_end).near(2, 0).on("h100")
fitted_count = measured(SCALING, lambda record: len(_readings.fitted_runs(record)))
law_floor, size_exponent, text_exponent = (
    derived(law_constant, _RECORD, name, digits=2)
    for name in ("floor", "alpha", "beta")
)
fit_error = derived(worst_fit, _RECORD, unit="%")
law_luck = measured(SCALING, _luck, digits=2)
forecast_error = derived(_readings.worst_forecast, _RECORD, unit="%")
luck_share = (law_luck / _largest("held_out_loss", place=1)).shown_as("%")
the_law_is_too_hopeful = (forecast_error > 2 * luck_share) & (forecast_error < 0.1)
for _place in range(3):
    the_law_is_too_hopeful &= _said("fresh", _place) < _largest(
        "held_out_loss", place=_place
    )
the_floor_is_lost = law_floor < 0.01
an_odd_run_wins = measured(SCALING, _beats_the_largest, place=-1)
mended_floor = derived(floor_without_it, _RECORD, digits=2)
mended_error = derived(forecast_without_it, _RECORD, unit="%")
unmended_error = derived(forecast_without_another, _RECORD, unit="%")
one_run_tilts_the_law = (mended_error < 0.6 * forecast_error) & (
    unmended_error > 0.9 * forecast_error
)

# The same seeds on two cards
_BOTH = _RECORD.on("h100"), _RECORD.on("h200")
_findings = the_law_is_too_hopeful & the_floor_is_lost
_findings &= an_odd_run_wins & one_run_tilts_the_law
the_miss_is_on_both = _findings.on("h100") & _findings.on("h200")
h200_forecast_error = forecast_error.on("h200")
h100_text_exponent, h200_text_exponent = map(text_exponent.on, ("h100", "h200"))
twin_gap = derived(widest_gap, *_BOTH, unit="%")
usual_twin_gap = derived(median_gap, *_BOTH, unit="%", digits=1)
rounding_rivals_the_seed = twin_gap > derived(
    max, luck_share.on("h100"), luck_share.on("h200")
)
two_rates_changed = derived(widths_at_other_rates, *_BOTH).near(2, 0)
_middle_run_wins = measured(SCALING, _beats_the_largest, place=1)
only_one_card_has_two = _middle_run_wins.on("h100") > _middle_run_wins.on("h200")
only_one_card_has_two &= derived(middle_run_gap, *_BOTH) >= twin_gap
law_test = Table(
    ["Tokens", "The law says", "Held-out loss", "Error"],
    [
        [
            _largest(tokens_of, place=place, unit="count", digits=2),
            _said("fresh", place),
            _largest("held_out_loss", place=place, digits=4),
            (
                _said("fresh", place) / _largest("held_out_loss", place=place) - 1
            ).shown_as("%"),
        ]
        for place in range(3)
    ],
)

scarce_tokens = _largest("text_tokens", "repeated", unit="count", digits=2)
scarce_epochs = (_largest(tokens_of, "repeated") / scarce_tokens).shown_as("", 2)
scarce_said = _said("repeated", -1, digits=3)
scarce_loss = _largest("held_out_loss", "repeated")
scarce_training_loss = _largest(lambda run: run["losses"][-1], "repeated")
scarce_least = _largest(lambda run: min(run["exam_losses"]), "repeated")
scarce_best_size = measured(SCALING, _best_on_repeats, unit="count")
size_hurts_on_repeats = measured(SCALING, _size_hurts)
scarce_gap = measured(SCALING, _gap_among_the_smallest, unit="%")
scarce_ratio = (scarce_tokens / largest_size).shown_as("", 2)
worse_than_counting = scarce_loss > _largest("frequency_loss", "repeated")

# The published laws
_KAPLAN, _RUN = facts.published("kaplan.laws"), facts.published("chinchilla.run")
_FRONTIER = facts.published("chinchilla.frontier")
kaplan_exponent = cited(_KAPLAN, "optimal_parameters_exponent")
kaplan_doubling = (1 - cited(_KAPLAN, "loss_ratio_per_doubling")).shown_as("%")
chinchilla_exponent = cited(_FRONTIER, "optimal_parameters_exponent")
kaplan_growth = (given(100) ** kaplan_exponent).shown_as("×", 2)
chinchilla_growth = (given(100) ** chinchilla_exponent).shown_as("×", 2)
chinchilla_size = cited(_RUN, "parameters", unit="count")
chinchilla_tokens = cited(_RUN, "tokens", unit="count")
gopher_size = cited(_RUN, "gopher_parameters", unit="count")
frontier_ratio = derived(
    lambda tokens, sizes: median(x / n for x, n in zip(tokens, sizes, strict=True)),
    cited(_FRONTIER, "tokens"),
    cited(_FRONTIER, "parameters"),
    digits=2,
)
about_twenty = frontier_ratio.near(20, 0.1)

_LAW = chinchilla_law("refit")
llama_ratio = (llama_tokens / llama_parameters).shown_as("", 2)
llama_budget = derived(training_flops_6n, llama_parameters, llama_tokens)
_optimum = derived(_LAW.optimum, llama_budget)
optimal_size, optimal_tokens = (
    derived(getitem, _optimum, n, unit="count", digits=2) for n in (0, 1)
)
llama_law_loss = derived(_LAW.loss, llama_parameters, llama_tokens)
optimal_law_loss = derived(_LAW.loss, optimal_size, optimal_tokens)
optimal_serving = (optimal_size / llama_parameters).shown_as("×", 2)


def _cheapest(served: float, part: int) -> Value:
    best = derived(cheapest, _LAW, llama_law_loss, served)
    return derived(getitem, best, part, unit="count", digits=2)


unused_size, unused_tokens = _cheapest(0, 0), _cheapest(0, 1)
busy_size, busiest_size = _cheapest(1e14, 0), _cheapest(1e15, 0)
llama_suits_heavy_use = (busy_size > llama_parameters) & (
    busiest_size < llama_parameters
)
