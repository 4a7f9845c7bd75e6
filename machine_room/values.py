"""The numbers, claims and tables that a chapter's `values.py` offers to its page.

A `Value` is a recipe, worked out for each edition when the page is built. Arithmetic
on values gives a derived value, and a comparison gives a claim:

    copy_rate = measured("roofs", "bytes") / measured("roofs", "seconds")
    share = (copy_rate / cited(h100, "memory_bandwidth")).shown_as("%")
    copy_nears_the_peak = share > 0.85
"""

import inspect
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from machine_room._origin import Origin
from machine_room.edition import Edition
from machine_room.errors import NotMeasured
from machine_room.units import column_unit, format_quantity

_FORMATS = {"bfloat16": "bf16", "float16": "fp16", "float32": "fp32"}
_DATA_SHEET_UNITS = {"flops": "FLOP/s", "ops": "OP/s", "bandwidth": "B/s"}
_DATA_SHEET_UNITS |= {"bytes": "iB", "w": "W", "hz": "Hz"}


def _operator(
    sign: str, function: Callable[[Any, Any], Any], swapped: bool = False
) -> Callable[["Value", "Value | float"], "Value"]:
    def combine(self: "Value", other: "Value | float") -> "Value":
        a, b = (other, self) if swapped else (self, other)
        return Value(
            lambda edition: function(_resolve(a, edition), _resolve(b, edition)),
            Origin("derived", "", _caller()),
            lambda: f"{_operand(a)} {sign} {_operand(b)}",
            self._unit if sign in "+−" else "",
        )

    return combine


@dataclass(eq=False)
class Value:
    """Made by `measured`, `speed_up`, `derived`, `cited`, `data_sheet` or `given`."""

    _compute: Callable[[Edition], Any]
    _origin: Origin
    _formula: Callable[[], str]
    _unit: str = ""
    _digits: int | None = None
    _name: str = ""

    def shown_as(self, unit: str, digits: int | None = None) -> "Value":
        """The same number, printed in this unit (see `machine_room.units`)."""
        return replace(self, _unit=unit, _digits=digits, _name="")

    def near(self, other: "Value | float", within: float) -> "Value":
        """The claim that this differs from `other` by at most that fraction of it."""
        return _operator("≈", lambda a, b: abs(a - b) <= within * abs(b))(self, other)

    def on(self, machine: str) -> "Value":
        """This value or claim for one machine, in every edition: name the card."""
        return replace(
            self,
            _compute=lambda edition: edition._of(machine).number(self),
            _formula=lambda: f"{_operand(self)} on {machine}",
            _name="",
        )

    def __bool__(self) -> bool:
        raise TypeError("A value is not known yet. Join claims with & and |.")

    __add__ = _operator("+", operator.add)
    __radd__ = _operator("+", operator.add, swapped=True)
    __sub__ = _operator("−", operator.sub)
    __rsub__ = _operator("−", operator.sub, swapped=True)
    __mul__ = _operator("×", operator.mul)
    __rmul__ = _operator("×", operator.mul, swapped=True)
    __truediv__ = _operator("÷", operator.truediv)
    __rtruediv__ = _operator("÷", operator.truediv, swapped=True)
    __pow__ = _operator("^", operator.pow)
    __lt__ = _operator("<", operator.lt)
    __le__ = _operator("≤", operator.le)
    __gt__ = _operator(">", operator.gt)
    __ge__ = _operator("≥", operator.ge)
    __and__ = _operator("and", operator.and_)
    __or__ = _operator("or", operator.or_)


Cell = Value | str | None
Rows = Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    """A cell is a value, plain text, or None for a gap; never a bare number."""

    header: Sequence[str]
    rows: Rows | Callable[[Edition], Rows]


@dataclass(frozen=True)
class Calculator(Table):
    """A worked case, in whose place a browser that runs scripts shows a form."""

    scripts: Sequence[str]
    """Files in the chapter's folder, in the order that they load."""
    data: Callable[[], dict[str, Any]]
    """What the scripts are given, as JSON."""
    start: dict[str, str]
    """What the fields hold at first, as it would be typed."""


EDITION = Value(lambda edition: edition, Origin("given", ""), lambda: "records")
"""Pass this to `derived` for a function that needs the edition itself."""


def measured(
    experiment: str,
    read: str | Callable[..., Any],
    /,
    *,
    unit: str | None = None,
    digits: int | None = None,
    machine: str | None = None,
    **where: Any,
) -> Value:
    """The column `read` of the row that `where` picks, or `read(record, **where)`."""

    def compute(edition: Edition) -> Any:
        record = edition.record(experiment, machine)
        if not isinstance(read, str):
            return read(record, **where)
        record.one(**where)
        return record.column(read, **where)[0]

    column = read if isinstance(read, str) else experiment
    if unit is None:
        unit = column_unit(read) if isinstance(read, str) else ""
    return Value(compute, Origin("measured", ""), lambda: _words(column), unit, digits)


def speed_up(
    experiment: str,
    contender: str,
    over: str | tuple[str, ...],
    *,
    machine: str | None = None,
    **where: Any,
) -> Value:
    """How many times faster `contender` ran than `over`: see `Record.speed_up`."""
    return Value(
        lambda e: e.record(experiment, machine).speed_up(contender, over, **where),
        Origin("measured", ""),
        lambda: f"speed-up of {contender}",
        "×",
    )


def derived(
    function: Callable[..., Any],
    /,
    *arguments: Any,
    unit: str = "",
    digits: int | None = None,
    **keywords: Any,
) -> Value:
    """What `function` returns, once the values among its arguments are worked out.

    The result may be any object if it only feeds other values.
    """

    def compute(edition: Edition) -> Any:
        return function(
            *(_resolve(argument, edition) for argument in arguments),
            **{name: _resolve(given, edition) for name, given in keywords.items()},
        )

    module = getattr(function, "__module__", None) or ""
    name = getattr(function, "__qualname__", "<")
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code and module.startswith(("snippets", "figures_src")) and "<" not in name:
        formula, place = f"{module}.{name}", f"{code.co_filename}:{code.co_firstlineno}"
    else:
        formula, place = "a formula in the chapter's values.py", _caller()
    return Value(compute, Origin("derived", "", place), lambda: formula, unit, digits)


def cited(
    entry: Any, field: str, *, unit: str | None = None, digits: int | None = None
) -> Value:
    """A field of an entry from `snippets.facts`, with the source that it came from."""
    fact, source = entry[field], entry.source_of(field)
    address = urlsplit(source.url)
    publisher = address.netloc.removeprefix("www.")
    if publisher in ("github.com", "raw.githubusercontent.com", "huggingface.co"):
        publisher = "/".join([publisher, *address.path.split("/")[1:3]])
    worked_out = " (worked out)" if field in (entry.get("derived") or ()) else ""
    label = f"{entry.name}{worked_out}, from {publisher} ({source.kind})"
    return Value(
        lambda edition: fact,
        Origin("cited", label, source.url),
        lambda: _words(field),
        entry.unit_of(field) if unit is None else unit,
        digits,
    )


def data_sheet(
    experiment: str, field: str, *, unit: str | None = None, digits: int | None = None
) -> Value:
    """A cited figure for whichever card recorded the experiment, never another's.

    "{format}_flops" is the peak in the number format that the record used.
    """

    def compute(edition: Edition) -> Any:
        record = edition.card(experiment)
        name = field.format(format=_FORMATS.get(record.settings.get("dtype", "")))
        entry = edition.hardware(record)
        if entry is None or name not in entry:
            raise NotMeasured(f"data/ gives no {name} for {record.device}.")
        return edition.number(cited(entry, name))

    if unit is None:
        unit = _DATA_SHEET_UNITS.get(field.rpartition("_")[2], "")
    formula = _words(field.format(format="peak"))
    return Value(compute, Origin("cited", ""), lambda: formula, unit, digits)


def given(number: float, unit: str = "", *, digits: int | None = None) -> Value:
    """A number chosen for an example or fixed by definition, in base units."""
    return Value(
        lambda edition: number,
        Origin("given", ""),
        lambda: format_quantity(number, unit, digits),
        unit,
        digits,
    )


def _resolve(thing: Any, edition: Edition) -> Any:
    return edition.number(thing) if isinstance(thing, Value) else thing


def _words(name: str) -> str:
    return name.strip("_").replace("_", " ")


def _operand(thing: Value | float) -> str:
    if not isinstance(thing, Value):
        return format_quantity(thing)
    if thing._name:
        return _words(thing._name)
    formula = thing._formula()
    return f"({formula})" if any(f" {sign} " in formula for sign in "+−×÷") else formula


def _caller() -> str:
    """The line, outside this module, that is making a value."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"
