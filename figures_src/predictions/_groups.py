"""The outcomes, sorted by how each prediction was made."""

from machine_room.edition import Edition
from machine_room.outcomes import Outcome, outcomes
from machine_room.predictions import ACCURACY, BOUND, BUDGET, COUNT, PROPORTION

CLOSE = 1.1
"""The largest miss that the page calls close."""

SECOND_TRIES = "Second tries"
NAMES = {
    COUNT: "Counts",
    ACCURACY: "Accuracies",
    PROPORTION: "Proportions",
    BUDGET: "Budgets",
    BOUND: "Bounds",
}


def groups(edition: Edition) -> dict[str, list[Outcome]]:
    """A second try is kept apart from its kind, since hindsight flatters it."""
    found: dict[str, list[Outcome]] = {n: [] for n in [*NAMES.values(), SECOND_TRIES]}
    for outcome in outcomes(edition):
        made = outcome.entry.prediction
        found[SECOND_TRIES if made.second_try else NAMES[made.kind]].append(outcome)
    return {name: group for name, group in found.items() if group}


def share_close(group: list[Outcome]) -> float:
    return sum(each.miss <= CLOSE for each in group) / len(group)
