"""Looking inside a callable: its wrappers, name, docstring, type hints and what it holds on to.

Python offers many ways to make one. They are told apart here, so no other file has to. Lesson 3
needs only plain functions.
"""

import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType
from typing import Any

# Chinese docstrings follow the Google layout, with their own headings and colons.
_HEADINGS = {"参数": "Args", "返回": "Returns", "返回值": "Returns", "注意": "Note"}
_HEADING = re.compile(rf"^({'|'.join(_HEADINGS)}|[A-Z][a-z]+)[:：] *$", re.MULTILINE)
_WIDE_COLON = re.compile(r"^( +\w+(?: ?\(.*?\))?)：", re.MULTILINE)
_CAUTIONS = ("note", "notes", "warning", "warnings")


def layers(function: Any) -> Iterator[Any]:
    """A callable, then whatever it wraps, down to the function that somebody wrote."""
    while function is not None:
        yield function
        if isinstance(function, partial):
            function = function.func
        elif isinstance(function, MethodType):
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            call = type(function).__call__
            function = MethodType(call, function) if isinstance(call, FunctionType) else None


def innermost(function: Any) -> Any:
    return list(layers(function))[-1]


def held_by(layer: Any) -> list[Any]:
    """The values that one layer carries: its instance, bound arguments, closure and defaults."""
    if isinstance(layer, partial):
        return [*layer.args, *layer.keywords.values()]
    if isinstance(layer, MethodType):
        return [layer.__self__]
    if not isinstance(layer, FunctionType):
        return []
    held = [*(layer.__defaults__ or ()), *(layer.__kwdefaults__ or {}).values()]
    for cell in layer.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            held.append(cell.cell_contents)
    return held


def name_of(function: Any) -> str:
    if isinstance(function, partial) and not hasattr(function, "__name__"):
        return name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)


def documentation(function: Any) -> tuple[str, dict[str, str]]:
    """What a Google, NumPy or Sphinx docstring says of the function, and of each parameter."""
    # An object's `__call__` says more about the call than its class does.
    ordered = sorted(
        layers(function), key=lambda it: not hasattr(it, "__name__") and type(it) is not partial
    )
    # A method inherits its docstring, but a model class should not inherit pydantic's.
    own = (
        it
        for it in ordered
        if it.__doc__ != partial.__doc__ and (it.__doc__ or not isinstance(it, type))
    )
    docstrings = map(inspect.getdoc, own)
    text = next((it.strip() for it in docstrings if it and it != type.__call__.__doc__), "")
    if "\n" not in text:
        return text, {}
    from docstring_parser import ParseError, google, numpydoc, rest

    text = _HEADING.sub(lambda found: _HEADINGS.get(found[1], found[1]) + ":", text)
    text = _WIDE_COLON.sub(r"\1: ", text)
    cautions = [google.Section(key.title(), key, google.SectionType.SINGULAR) for key in _CAUTIONS]
    readings = []
    for style in (google.GoogleParser(google.DEFAULT_SECTIONS + cautions), numpydoc, rest):
        with suppress(ParseError):
            readings.append(style.parse(text))
    best = max(readings, key=lambda reading: len(reading.meta))
    parts = [best.description, *(it.description for it in best.meta if it.args[0] in _CAUTIONS)]
    notes = {
        name.strip(" *\\"): " ".join((parameter.description or "").split())
        for parameter in best.params
        for name in parameter.arg_name.split(",")
    }
    return "\n".join(part.strip() for part in parts if part), notes


def namespace_of(function: Any) -> dict[str, Any]:
    """The names that a hint written as text can use, local ones too while their scope is open."""
    function = innermost(function)
    module = sys.modules.get(getattr(function, "__module__", ""))
    namespace = dict(getattr(function, "__globals__", None) or getattr(module, "__dict__", {}))
    qualified = getattr(function, "__qualname__", "")
    frame = inspect.currentframe() if "." in qualified else None
    enclosing: dict[str, Any] = {}
    while frame := frame and frame.f_back:
        if qualified.startswith(frame.f_code.co_qualname + "."):
            enclosing = dict(frame.f_locals) | enclosing
    return namespace | enclosing


def is_rerun(new: Any, old: Any) -> bool:
    """Whether `new` is `old`, or the same `def` compiled again, as when a cell is run again."""
    written, before = innermost(new), innermost(old)
    origins = [
        (getattr(it, "__module__", None), getattr(it, "__qualname__", id(it)))
        for it in (written, before)
    ]
    if origins[0] != origins[1]:
        return False
    code, old_code = (getattr(it, "__code__", it) for it in (written, before))
    if code is not old_code:
        return name_of(written) != "<lambda>" or code == old_code
    # One `def` makes many functions: closures, methods of instances, partials. Compare their loads.
    held, old_held = (
        [id(value) for it in layers(function) for value in held_by(it) if value is not source]
        for function, source in ((new, written), (old, before))
    )
    return held == old_held
