"""JSON Schema as people and libraries write it, brought into one standard form.

Only references within the schema are followed; nothing is fetched. Lesson 3 introduces schemas.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

_TYPES = {"str": "string", "int": "integer", "float": "number", "double": "number"}
_TYPES |= {"bool": "boolean", "list": "array", "tuple": "array", "dict": "object"}
_ONE_SCHEMA = {"items", "additionalProperties", "propertyNames"}
_SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}


def standard(source: Any) -> Any:
    """A copy in which Python's type names and older spellings are today's JSON Schema."""
    if not isinstance(source, Mapping):
        return source
    node = {key: it for key, it in source.items() if it is not None or key in ("default", "const")}
    node.pop("$schema", None)
    node.pop("$id", None)
    given = node.pop("type", "any")
    spelt = [str(it).lower() for it in (given if isinstance(given, list) else [given])]
    if node.pop("nullable", False) and "null" not in spelt:
        spelt.append("null")
    if "any" not in spelt:
        types = [_TYPES.get(it, it) for it in spelt]
        node["type"] = types[0] if len(types) == 1 else types
    if isinstance(node.get("items"), list):
        node["prefixItems"] = node.pop("items")
    return _with_parts(node, standard)


def linked(root: Schema, closed: bool = False) -> Schema:
    """A copy with each `$ref` replaced by its target. It may hold cycles.

    With `closed`, an object that lists its properties allows no others unless it says so.
    """
    copies: dict[int, Schema] = {}

    def link(source: Any) -> Any:
        if isinstance(source, bool):
            return {} if source else False
        if id(source) in copies:
            return copies[id(source)]
        merged = _merged(source, root)
        node = copies[id(source)] = {"type": merged["type"]} if "type" in merged else {}
        node |= _with_parts(merged, link)
        for name in node.get("required", ()):
            node.setdefault("properties", {}).setdefault(name, {})
        if closed and "properties" in node:
            node.setdefault("additionalProperties", False)
        return node

    return dict(link(root))


def _with_parts(node: Schema, change: Callable[[Any], Any]) -> Schema:
    """Apply `change` to each schema directly inside this one."""
    for key, value in node.items():
        if key in _ONE_SCHEMA:
            node[key] = change(value)
        elif key in _SCHEMA_LISTS and isinstance(value, list | tuple):
            node[key] = [change(part) for part in value]
        elif key in _SCHEMA_MAPS and isinstance(value, Mapping):
            node[key] = {name: change(part) for name, part in value.items()}
    return node


def _merged(node: Schema, root: Schema, followed: tuple[str, ...] = ()) -> Schema:
    """The node together with what its `$ref` and `allOf` bring in."""
    own = {key: it for key, it in node.items() if key not in ("$defs", "definitions", "allOf")}
    parts = list(node.get("allOf", ()))
    if ref := own.pop("$ref", None):
        if ref in followed:
            raise ValueError(f"$ref {ref!r} refers only to itself.")
        followed += (ref,)
        own["inlined"] = ref
        steps = [it.replace("~1", "/").replace("~0", "~") for it in unquote(ref).split("/")]
        try:
            parts.append(reduce(_step, steps, {"#": root}))
        except LookupError:
            raise ValueError(f"$ref {ref!r} is not in the schema. Copy it into $defs.") from None
    for other in (_merged(part, root, followed) for part in parts if isinstance(part, dict)):
        if "properties" in own and "properties" in other:
            own["properties"] = other["properties"] | own["properties"]
        if "required" in own and "required" in other:
            own["required"] = list(dict.fromkeys([*other["required"], *own["required"]]))
        own = other | own
    return own


def _step(into: Any, key: str) -> Any:
    return into[int(key) if isinstance(into, list) else key]


def types_of(node: Schema) -> list[str]:
    given = node.get("type", [])
    return [given] if isinstance(given, str) else list(given)


def branches_of(node: Schema) -> list[Schema]:
    branches = node.get("anyOf") or node.get("oneOf")
    return [it for it in branches if it is not False] if branches else []
