"""The same predictions, set against each of the book's two cards."""

from statistics import median

from figures_src.predictions._groups import CLOSE, share_close
from machine_room.errors import Pending
from machine_room.outcomes import Outcome, outcomes
from machine_room.values import EDITION, derived

Pair = tuple[Outcome, Outcome]
_CARDS = "h200", "h100"


def _measured_on(machine: str, found: list[Outcome]) -> dict[object, Outcome]:
    return {
        (each.entry, each.what): each
        for each in found
        if {origin.machine for origin in each.origins} - {""} == {machine}
        and not each.entry.prediction.second_try
    }


def _paired(*found: list[Outcome]) -> list[Pair]:
    first, second = map(_measured_on, _CARDS, found)
    if not (shared := [key for key in first if key in second]):
        raise Pending("No prediction has been tested on both cards.")
    return [(first[key], second[key]) for key in shared]


def _share_close(pairs: list[Pair], card: int) -> float:
    return share_close([pair[card] for pair in pairs])


def _share_alike(pairs: list[Pair]) -> float:
    """Close on both cards, or on neither."""
    return sum((a.miss <= CLOSE) == (b.miss <= CLOSE) for a, b in pairs) / len(pairs)


def _change(pair: Pair) -> float:
    ratio = pair[0].shortfall / pair[1].shortfall
    return max(ratio, 1 / ratio)


def _median_change(pairs: list[Pair]) -> float:
    return median(map(_change, pairs)) - 1


def _launches_move_most(pairs: list[Pair]) -> bool:
    """Whether the misses that change twofold are mostly of calls from Python."""
    moved = [pair[0].what for pair in pairs if _change(pair) > 2]
    return 2 * sum("Python" in what for what in moved) > len(moved)


def _wide_misses_keep_their_side(pairs: list[Pair]) -> bool:
    wide = (pair for pair in pairs if max(each.miss for each in pair) > 2)
    return all((a.shortfall > 1) == (b.shortfall > 1) for a, b in wide)


_pairs = derived(_paired, *(derived(outcomes, EDITION).on(card) for card in _CARDS))
on_both = derived(len, _pairs)
close_on_h200, close_on_h100 = (
    derived(_share_close, _pairs, card, unit="%") for card in (0, 1)
)
alike_on_both = derived(_share_alike, _pairs, unit="%")
change_of_miss = derived(_median_change, _pairs, unit="%", digits=1)
the_cards_score_alike = close_on_h100.near(close_on_h200, 0.1)
launches_move_most = derived(_launches_move_most, _pairs)
wide_misses_keep_their_side = derived(_wide_misses_keep_their_side, _pairs)
