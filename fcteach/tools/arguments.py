"""The model's arguments held against the schema, with mistakes put in words it can act on.

Three readings lose nothing and are made: JSON text for an object or a list, 5.0 for 5, and null
for "not given". Nothing else is guessed: "5" and true are not integers. Bounds, patterns and the
rest are left to the libraries in signature.py. See lesson 5.
"""

import json
import math
import re
import reprlib
from collections.abc import Container
from contextlib import suppress
from typing import Any

from fcteach.text import as_json, shortened
from fcteach.tools.errors import ToolError
from fcteach.tools.schema import Schema, branches_of, types_of

Path = tuple[str | int, ...]

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_JSON_TYPES |= {list: "array", dict: "object"}
_DATES = {"date": "a date as YYYY-MM-DD", "date-time": "a time as YYYY-MM-DDTHH:MM:SS"}
_NUMERAL = re.compile(r"[-+]?[\d.]+(?:[eE][-+]?\d+)?")
_MAX_SHOWN = 8


def mistake(path: Path, problem: str) -> str:
    place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"{shortened(place[1:], 120) or 'arguments'}: {shortened(problem, 600)}"


def refusal(mistakes: list[str]) -> ToolError:
    more = ["and more"] if len(mistakes) > _MAX_SHOWN else []
    listed = "; ".join(mistakes[:_MAX_SHOWN] + more)
    return ToolError(f"Invalid arguments. {listed}.", then="fix_arguments")


def read_arguments(arguments: object, schema: Schema, hidden: Container[str]) -> dict[str, Any]:
    """A copy in which every value has the JSON type that the schema asks for."""
    mistakes: list[str] = []
    try:
        values: dict[str, Any] = _read(arguments, schema, (), mistakes)
    except RecursionError:
        raise refusal([mistake((), "nested too deeply")]) from None
    mistakes = mistakes or [mistake((key,), "unknown name") for key in values if key in hidden]
    if mistakes:
        raise refusal(mistakes)
    return values


def _read(value: Any, node: Schema, path: Path, mistakes: list[str]) -> Any:
    if type(value) not in _JSON_TYPES or len(mistakes) > _MAX_SHOWN:
        return value  # not from a model: your own code may pass a date or an enum as it is
    if not fits(value, node):
        reread = _reread(value)
        if reread is value or not fits(reread, node):
            mistakes.append(mistake(path, f"expected {_allowed(node)}, got {_shown(value)}"))
            return value
        value = reread
    if branches := branches_of(node):
        value = _read_as_one_of(value, [it for it in branches if fits(value, it)], path, mistakes)
    if isinstance(value, dict):
        return _read_object(value, node, path, mistakes)
    if isinstance(value, list):
        positions, rest = node.get("prefixItems", ()), node.get("items") or {}
        return [
            _read(item, (positions[i] or {}) if i < len(positions) else rest, (*path, i), mistakes)
            for i, item in enumerate(value)
        ]
    return value


def _read_as_one_of(value: Any, branches: list[Schema], path: Path, mistakes: list[str]) -> Any:
    attempts = []
    for branch in [it for it in branches if _has_tag_of(value, it)] or branches:
        found: list[str] = []
        read = _read(value, branch, path, found)
        if not found:
            return read
        attempts.append(found)
    nearest = min(attempts, key=len)
    mistakes += nearest
    return value


def _has_tag_of(value: Any, branch: Schema) -> bool:
    """False for {"kind": "cat"} and a branch about dogs, which then need not be tried."""
    return not isinstance(value, dict) or all(
        value.get(name) in (None, *_choices(part))
        for name, part in branch.get("properties", {}).items()
        if part and _choices(part)
    )


def _read_object(
    given: dict[str, Any], node: Schema, path: Path, mistakes: list[str]
) -> dict[str, Any]:
    properties, required = node.get("properties", {}), node.get("required", ())
    others = {} if "patternProperties" in node else node.get("additionalProperties", {})
    values = {}
    for name, value in given.items():
        part = properties.get(name, others)
        if part is False:
            known = ", ".join(properties) or "none"
            mistakes.append(mistake((*path, name), f"unknown name (allowed: {known})"))
        elif value is not None or name in required or name not in properties or fits(None, part):
            values[name] = _read(value, part, (*path, name), mistakes)
    for name in required:
        if name not in given:
            wanted = _allowed(properties[name] or {})
            mistakes.append(mistake((*path, name), f"required but missing (expected {wanted})"))
    return values


def fits(value: Any, node: Schema) -> bool:
    """Whether the type is right and the value is among the choices. Contents are not looked at."""
    kind, types = _JSON_TYPES[type(value)], types_of(node)
    if kind == "number" and not math.isfinite(value):
        return False
    if kind == "string" and node.get("format") in _DATES and _NUMERAL.fullmatch(value):
        return False  # pydantic would read "20260501" as seconds since 1970
    if types and kind not in types and not (kind == "integer" and "number" in types):
        return False
    if choices := _choices(node):
        # To Python, True equals 1.
        return any(it == value and isinstance(it, bool) == (kind == "boolean") for it in choices)
    branches = branches_of(node)
    return not branches or any(fits(value, branch) for branch in branches)


def _reread(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    if isinstance(value, str):
        with suppress(ValueError):
            if isinstance(decoded := json.loads(value), dict | list):
                return decoded
    return value


def _choices(node: Schema) -> list[Any]:
    return [node["const"]] if "const" in node else list(node.get("enum", ()))


def _allowed(node: Schema) -> str:
    if choices := _choices(node):
        return "one of " + ", ".join(map(as_json, choices))
    kinds = types_of(node) or [_allowed(branch) for branch in branches_of(node)]
    kinds = [_DATES.get(node.get("format", ""), it) if it == "string" else it for it in kinds]
    return " or ".join(dict.fromkeys(kinds)) or "any JSON value"


def _shown(value: Any) -> str:
    text = reprlib.repr(value) if isinstance(value, dict | list) else as_json(value)
    return f"the {_JSON_TYPES[type(value)]} {shortened(text, 80)}" if value is not None else "null"
