"""Skipping the slow part of a figure, its layout and its SVG, if nothing in it moved.

An edit to one value, or a new record, spoils the key of every figure that might use it.
To run a figure's function and look at what it made takes a fifth of the time.
"""

import hashlib
import io
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypedDict

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.transforms import TransformNode

from machine_room._book import PACKAGES
from machine_room._cache import fingerprint, press_fingerprint
from machine_room._svg import draw_svg
from machine_room.edition import Edition


class Drawing(TypedDict):
    svg: str
    scene: str | None
    """A fingerprint of all that the SVG was made from, if one could be taken."""


class _SameScene(Exception):
    pass


def draw(
    make: Callable[[], Figure], last: Drawing | None, *, every_glyph: bool
) -> Drawing:
    scene = None

    def make_if_new() -> Figure:
        nonlocal scene
        figure = make()
        scene = _scene_of(figure, every_glyph)
        if last and scene and scene == last["scene"]:
            raise _SameScene
        return figure

    try:
        svg = draw_svg(make_if_new, every_glyph=every_glyph)
    except _SameScene:
        assert last
        return last
    return {"svg": svg, "scene": scene}


def _scene_of(figure: Figure, every_glyph: bool) -> str | None:
    stream = io.BytesIO()
    try:
        _ScenePickler(stream).dump(figure)
    except Exception:
        return None
    return fingerprint(
        [],
        hashlib.sha256(stream.getvalue()).hexdigest(),
        # To read the back end would choose one, and until then it is a bare address.
        {name: mpl.rcParams[name] for name in mpl.rcParams if name != "backend"},
        every_glyph,
        press_fingerprint("*.py"),
        mpl.__version__,
    )


class _ScenePickler(pickle.Pickler):
    """Its pickles are compared and never loaded, so `str` stands for any maker."""

    def reducer_override(self, thing: Any) -> Any:
        is_function = isinstance(thing, FunctionType)
        if is_function and _is_the_books(thing) and thing.__name__ == "<lambda>":
            code = thing.__code__
            named = [(name, thing.__globals__.get(name)) for name in code.co_names]
            return str, (), (code.co_code, code.co_consts, named, _held_by(thing))
        # A name would not show an edit, and a record read late must still be credited.
        if _is_the_books(thing) or isinstance(thing, Edition):
            raise pickle.PicklingError
        if is_function and "<" in thing.__qualname__:
            place = thing.__module__, thing.__qualname__, thing.__code__.co_firstlineno
            return str, place, _held_by(thing)
        if isinstance(thing, TransformNode):
            # It lists the transforms that use it by their addresses in memory.
            return str, (type(thing),), vars(thing) | {"_parents": None}
        return NotImplemented


def _is_the_books(thing: object) -> bool:
    return str(getattr(thing, "__module__", "")).partition(".")[0] in PACKAGES


def _held_by(function: FunctionType) -> tuple[object, ...]:
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return enclosed, function.__defaults__, function.__kwdefaults__
