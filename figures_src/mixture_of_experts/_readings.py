"""How the values and the figures read the chapter's records.

Variants are compared on the first seed alone. A quick card records more, but not as
many for every variant, and runs from different seeds have seen different batches.
"""

import math
from collections.abc import Callable
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from figures_src.matmul._model import arithmetic_rate, memory_rate
from machine_room.errors import NotMeasured
from machine_room.records import Record, Row
from machine_room.values import derived
from snippets.cost import Cost, Roofs
from snippets.cost.experts import grouped_product, overflow_share, padded_rows
from snippets.cost.tiled_matmul import Tiling
from snippets.synthesis.layers import mlp
from snippets.warps.costs import waves

BALANCE, BUDGET = "experts_balance", "experts_budget"
CAPACITY, ROUTERS = "experts_capacity", "experts_routers"
SCORE, TRAFFIC = "grouped_matmul_score", "experts_traffic"
HOME = {
    **dict.fromkeys(("none", "loss", "bias"), BALANCE),
    **dict.fromkeys(("dense", "wide", "fine"), BUDGET),
    **dict.fromkeys(("tight", "roomy", "tight_alone"), CAPACITY),
    **dict.fromkeys(("one", "one_alone", "heavy"), ROUTERS),
}
"""The experiment that trains each variant."""
_TILE_COLUMNS = 256  # of the Hopper kernel's largest tile
STARVED_SHARE = 0.1  # of the mean load
ROOFS = derived(Roofs, arithmetic_rate, memory_rate)
"""What earlier chapters measured of this card."""


def first_run(record: Record, variant: str) -> Row:
    return record.one(study="run", variant=variant, seed=0)


def held_out_loss(record: Record, variant: str, study: str = "run") -> float:
    return float(record.one(study=study, variant=variant, seed=0)["held_out_loss"])


def idle_parameters(run: Row) -> int:
    each = 3 * run["hidden"] * run["ffn"]
    return int(run["layers"] * (run["experts"] - run["k"]) * each)


def late_loads(record: Record, variant: str) -> NDArray[np.int64]:
    """The loads in the last steps of a run, as (layers, steps, experts)."""
    rows = record.column("last_loads", study="load", variant=variant, seed=0)
    return np.reshape(rows, (len(rows), -1, first_run(record, variant)["experts"]))


def late_imbalance(record: Record, variant: str) -> float:
    loads = late_loads(record, variant)
    return float((loads.max(axis=-1) / loads.mean(axis=-1)).mean())


def last_layer_history(record: Record, variant: str) -> NDArray[np.int64]:
    """The loads at evenly spaced steps from the first, as (steps, experts)."""
    run = first_run(record, variant)
    row = record.one(study="history", variant=variant, seed=0, layer=run["layers"] - 1)
    return np.reshape(row["loads"], (-1, run["experts"]))


def early_imbalance(record: Record, variant: str, step: int) -> float:
    """In the last layer, at the last recorded step that is no later than this."""
    history = last_layer_history(record, variant)
    loads = history[step * len(history) // first_run(record, variant)["steps"]]
    return float(loads.max() / loads.mean())


def starved(record: Record, variant: str) -> float:
    """The share of the experts that end with next to nothing."""
    loads = late_loads(record, variant).sum(axis=1)
    return float((loads < STARVED_SHARE * loads.mean()).mean())


def dropped(record: Record, variant: str, factor: float) -> float:
    steps = np.concatenate(late_loads(record, variant)).tolist()
    return fmean(overflow_share(loads, factor) for loads in steps)


def habit(record: Record, variant: str, column: str, layer: int) -> float:
    """Layer -1 is the last."""
    layer %= first_run(record, variant)["layers"]
    row = record.one(study="habits", variant=variant, seed=0, layer=layer)
    return float(row[column])


def product_cost(row: Row) -> Cost:
    return grouped_product(row["sizes"], row["k"], row["n"])


def product_rate(record: Record, **where: object) -> float:
    row = record.one(**where)
    return float(product_cost(row).flops / row["seconds"])


def padding(record: Record, **where: object) -> float:
    """The rows that our kernel multiplies, over those that were asked for."""
    row = record.one(contender="ours", **where)
    return float(padded_rows(row["sizes"], _tile_rows(row)) / row["m"])


def waves_of(record: Record, **where: object) -> int:
    row = record.one(contender="ours", **where)
    height = _tile_rows(row)
    rows = padded_rows(row["sizes"], height)
    tiles = Tiling(rows, row["k"], row["n"], height, _TILE_COLUMNS).tiles
    return waves(tiles, record.machine["sm_count"])


def _tile_rows(row: Row) -> int:
    if not row["our_tile_m"]:
        raise NotMeasured("The tiles are recorded only for Hopper's kernel.")
    return int(row["our_tile_m"])


def layer_cost(row: Row) -> Cost:
    """The three products of every expert that the timed batches really touched."""
    sizes = row["hidden"], row["ffn"]
    others = (row["touched"] - 1) * mlp(0, *sizes)
    return mlp(row["k"] * row["batch"], *sizes) + others


def furthest_above(rows: list[Row], count: Callable[[Row], Cost], roofs: Roofs) -> Row:
    """The row whose time is the greatest multiple of its floor."""
    return max(rows, key=lambda row: row["seconds"] / roofs.time_floor(count(row)))


def nearest_batch(rows: list[Row], batch: float) -> Row:
    """Nearest by ratio, since the timed batches double."""
    return min(rows, key=lambda row: abs(math.log(row["batch"] / batch)))


def cost_of(record: Record, count: Callable[[Row], Cost], **where: object) -> Cost:
    return count(record.one(**where))
