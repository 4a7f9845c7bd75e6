"""How the book's predictions came out, and the evidence about the worst."""

from collections.abc import Callable
from statistics import median

from figures_src.cuda import values as cuda
from figures_src.flash_attention import values as flash
from figures_src.inference import values as inference
from figures_src.matmul import values as matmul
from figures_src.memory_hierarchy import values as hierarchy
from figures_src.mixture_of_experts import values as experts
from figures_src.predictions._groups import (
    CLOSE,
    NAMES,
    SECOND_TRIES,
    groups,
    share_close,
)
from figures_src.predictions._two_cards import *  # noqa: F403
from figures_src.profiling import values as profiling
from figures_src.roofline import values as roofline
from machine_room.edition import Edition
from machine_room.errors import Pending
from machine_room.outcomes import Outcome, outcomes
from machine_room.predictions import BOUND, BUDGET, COUNT, PROPORTION
from machine_room.values import EDITION, Cell, Table, Value, derived, given

Statistic = Callable[[list[Outcome]], float]
Sections = set[tuple[str, str]]

_ENOUGH = 10  # With fewer predictions, a sentence about their kind is left unchecked.
_WILD = 10

close = given(CLOSE, "×")
wild = given(_WILD, "×")


def _median_miss(group: list[Outcome]) -> float:
    return median(each.miss for each in group)


def _worse(group: list[Outcome]) -> int:
    return sum(each.shortfall > CLOSE for each in group)


def _better(group: list[Outcome]) -> int:
    return sum(each.miss > CLOSE for each in group) - _worse(group)


def _widest(group: list[Outcome]) -> float:
    return float(f"{max(each.miss for each in group):.2g}")


def _of_group(edition: Edition, name: str, statistic: Statistic, least: int) -> float:
    group = groups(edition).get(name, [])
    if len(group) < least:
        raise Pending(f"{edition.machine} has too few records to judge {name.lower()}.")
    return statistic(group)


def _of(name: str, statistic: Statistic, unit: str = "", least: int = _ENOUGH) -> Value:
    return derived(_of_group, EDITION, name, statistic, least, unit=unit)


def _summary(edition: Edition) -> list[list[Cell]]:
    columns: list[tuple[Statistic, str]] = [
        *((len, ""), (_better, ""), (_worse, "")),
        *((_median_miss, "×"), (_widest, "×")),
    ]
    return [
        [name, *(_of(name, statistic, unit, least=1) for statistic, unit in columns)]
        for name in groups(edition)
    ]


def _how_many(edition: Edition) -> int:
    return len(outcomes(edition))


def _how_many_cubes(edition: Edition) -> int:
    """Those of the longest sweep, less its second try."""
    sections = (o.entry.section for o in groups(edition).get(NAMES[BOUND], []))
    return sum(section == "too-small-for-either-roof" for section in sections)


total = derived(_how_many, EDITION)
cube_entries = derived(_how_many_cubes, EDITION)
kinds = Table(["Kind", "Made", "Better", "Worse", "Median miss", "Widest"], _summary)

_COUNTS, _PROPORTIONS, _BUDGETS, _BOUNDS = (
    NAMES[kind] for kind in (COUNT, PROPORTION, BUDGET, BOUND)
)
counts_close, proportions_close, budgets_close, bounds_close, second_tries_close = (
    _of(name, share_close, "%")
    for name in (_COUNTS, _PROPORTIONS, _BUDGETS, _BOUNDS, SECOND_TRIES)
)
budget_miss, bound_miss = (_of(n, _median_miss, "×") for n in (_BUDGETS, _BOUNDS))
budgets_worse, budgets_better = _of(_BUDGETS, _worse), _of(_BUDGETS, _better)

counts_do_best = (
    (counts_close > proportions_close)
    & (counts_close > budgets_close)
    & (counts_close > bounds_close)
)
bounds_do_worst = (bounds_close < proportions_close) & (bounds_close < budgets_close)
proportions_hit_or_fail = (proportions_close > 0.4) & (
    _of(_PROPORTIONS, _widest) > _WILD
)
budgets_are_hopeful = budgets_worse > 3 * budgets_better
second_tries_do_better = second_tries_close > budgets_close

# The sections whose misses the page explains, under each cause.
_TOO_SMALL = {
    ("roofline", "too-small-for-either-roof"),
    ("roofline", "where-a-blocks-time-goes"),
    ("synthesis", "the-bill"),
    ("profiling", "the-same-block-a-different-culprit"),
    ("inference", "one-model-two-workloads"),
    ("inference", "four-kernels-that-matter"),
    ("inference", "the-view-from-the-top"),
}
# The cause is the same, but the miss is wide only behind a slow host.
_WAITS_FOR_THE_HOST = {("inference", "the-card-is-waiting-for-python")}
_IDLE = {
    ("cuda", "many-threads-one-answer"),
    ("triton_and_fusion", "exercise-one-row"),
    ("matmul", "too-few-tiles"),
    ("inference", "attention-for-a-single-query"),
    ("long_context", "counted-and-timed"),
}
_NEEDLESS_WORK = {
    ("roofline", "where-a-blocks-time-goes"),
    ("profiling", "profiling-and-custom-operators"),
    ("profiling", "the-third-witness-the-table"),
}
_WRONG_COUNT = {
    ("memory_hierarchy", "tiling-and-what-it-really-saves"),
    ("flash_attention", "every-mask-is-a-band"),
    ("mixture_of_experts", "mixture-of-experts"),
}
_EIGHT_BITS = {
    ("quantisation", "what-the-model-loses"),
    ("quantisation", "sixteen-levels-better-placed"),
}
_FROM_THE_CACHE = {
    ("measuring", "the-cache-remembers"),
    ("triton_and_fusion", "what-the-cache-remembers"),
}


def _sections(edition: Edition, wanted: Callable[[Outcome], bool]) -> Sections:
    return {(o.entry.chapter, o.entry.section) for o in outcomes(edition) if wanted(o)}


def _wild_misses_lie_in(edition: Edition, explained: Sections) -> bool:
    return _sections(edition, lambda each: each.miss > _WILD) <= explained


def _each_misses_widely(edition: Edition, named: Sections) -> bool:
    """Half of `_WILD` will do, so that new records do not tip one over the edge."""
    if not named <= _sections(edition, lambda _: True):
        raise Pending(f"{edition.machine} lacks the record of a miss.")
    return named <= _sections(edition, lambda each: each.miss > _WILD / 2)


def _miss_both_ways(edition: Edition, named: Sections) -> bool:
    worse = _sections(edition, lambda each: each.shortfall > 2)
    better = _sections(edition, lambda each: each.shortfall < 1 / 2)
    return bool(named & worse and named & better)


def _beaten_bounds_lie_in(edition: Edition, named: Sections) -> bool:
    def beaten(outcome: Outcome) -> bool:
        return outcome.entry.prediction.kind is BOUND and outcome.shortfall < 1 / CLOSE

    tested = _sections(edition, lambda _: True)
    return _sections(edition, beaten) == named & tested


_CAUSES = _TOO_SMALL, _IDLE, _NEEDLESS_WORK, _WRONG_COUNT, _EIGHT_BITS
_EXPLAINED = _WAITS_FOR_THE_HOST.union(*_CAUSES)
all_are_explained = derived(_wild_misses_lie_in, EDITION, _EXPLAINED)
small_ones_miss, idle_ones_miss, wasteful_ones_miss, miscounts_miss, eight_bits_miss = (
    derived(_each_misses_widely, EDITION, named) for named in _CAUSES
)
only_the_cache_beats_bounds = derived(_beaten_bounds_lie_in, EDITION, _FROM_THE_CACHE)

eight_bits_miss_both_ways = eight_bits_miss & derived(
    _miss_both_ways, EDITION, _EIGHT_BITS
)
size_does_not_matter = roofline.middle_cube_python.near(roofline.small_cube_python, 0.5)
a_graph_helps = (profiling.short_graph_time < profiling.short_compiled_time / 3) & (
    roofline.decode_graph < roofline.decode_python / 2
)
sharing_out_cures = (
    (cuda.sum_time < cuda.atomics_time / 100)
    & (matmul.deep_best < matmul.deep_unsplit / 5)
    & (inference.split_gain > 5)
)
real_trips_are_counted = profiling.slow_traffic.near(profiling.predicted_traffic, 0.1)
l2_traffic_is_the_same = hierarchy.naive_l2.near(hierarchy.tiled_l2, 0.1)
tiles_read_more = hierarchy.tiled_memory > hierarchy.naive_memory
bytes_predict_the_experts = experts.crowd_sparse.near(experts.crowd_predicted, 0.1)
narrow_miss = (flash.narrow_time / flash.narrow_predicted).shown_as("×", 2)
tiles_come_closer = narrow_miss < flash.narrow_pairs_ratio / flash.narrow_gain / 2
