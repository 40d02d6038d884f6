"""A schema and a name, cut down to what every provider accepts (lesson 3).

What is left out here is still checked when a call arrives.
"""

import re
import zlib
from collections.abc import Iterator
from itertools import count

from fcteach.pairing import LEGAL_NAME
from fcteach.text import as_json
from fcteach.tools.schema import Schema, branches_of, types_of

# Ollama drops these keywords before the model sees them, so the description repeats them.
_IN_WORDS = {
    "format": "Format: {}.",
    "pattern": "Must match {}.",
    "minimum": "At least {}.",
    "exclusiveMinimum": "Above {}.",
    "maximum": "At most {}.",
    "exclusiveMaximum": "Below {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "uniqueItems": "No item twice.",
    "default": "Default: {}.",
    "examples": "Examples: {}.",
}
_SENT = {"type", "description", "enum", *_IN_WORDS} - {"examples"}
_NOT_STRICT = {"default", "format", "uniqueItems", "minLength", "maxLength"}
_MAX_INLINED = 200  # definitions that refer to each other would unfold without practical end


def for_the_wire(schema: Schema, strict: bool) -> Schema:
    """A linked schema as a plain tree: no references, titles, tuples or choice at the root."""
    root = {key: it for key, it in schema.items() if key not in ("anyOf", "oneOf", "inlined")}
    root["properties"] = {
        name: part
        for source in (*branches_of(schema), schema)
        for name, part in source.get("properties", {}).items()
    }
    return _unfolded(root, strict, "parameters", (), count())


def _unfolded(
    node: Schema, strict: bool, place: str, inside: tuple[str, ...], inlined: Iterator[int]
) -> Schema:
    if ref := node.get("inlined"):
        if ref in inside or next(inlined) > _MAX_INLINED:
            if strict:
                raise ValueError(f"{place} contains itself, so it needs strict=False.")
            kind = {"type": "object"} if node.get("type") == "object" else {}
            return kind | {"description": f"A {ref.rpartition('/')[2]}, nested in the same form."}
        inside += (ref,)

    def unfold(part: Schema, place: str = place) -> Schema:
        return _unfolded(part or {}, strict, place, inside, inlined)

    wire = {key: value for key, value in node.items() if key in _SENT}
    if "const" in node:
        wire["enum"] = [node["const"]]
    if branches := branches_of(node):
        wire["anyOf"] = [unfold(branch) for branch in branches]
    if "properties" in node:
        wire["properties"] = {
            name: unfold(part, f"{place}.{name}")
            for name, part in node["properties"].items()
            if part is not False
        }
    if "required" in node:
        wire["required"] = list(node["required"])
    others = node.get(
        "additionalProperties", next(iter(node.get("patternProperties", {}).values()), False)
    )
    if others is not False:
        wire["additionalProperties"] = unfold(others) or True
    words = [node.get("description", "").strip(), *_limits_in_words(node)]
    if keys := (node.get("propertyNames") or {}).get("enum"):
        words.append(f"Keys: {as_json(keys)}.")
    if positions := [unfold(part) for part in node.get("prefixItems", ())]:
        distinct = list({as_json(part): part for part in positions}.values())
        wire["items"] = distinct[0] if len(distinct) == 1 else {"anyOf": distinct}
        words.append(f"In order: {', '.join(str(it.get('type', 'any')) for it in positions)}.")
    elif "array" in types_of(node) or "items" in node:
        wire["items"] = unfold(node.get("items", {}))
    if any(words):
        wire["description"] = " ".join(filter(None, words))
    return _made_strict(wire, place) if strict else wire


def _limits_in_words(node: Schema) -> Iterator[str]:
    said = node.get("description", "").lower()
    for keyword, sentence in _IN_WORDS.items():
        value = node.get(keyword)
        if value is None or (keyword == "uniqueItems" and not value):
            continue
        text = value if keyword in ("format", "pattern") else as_json(value)
        if not (keyword == "default" and "default" in said and text.strip('"').lower() in said):
            yield sentence.format(text)


def _made_strict(wire: Schema, place: str) -> Schema:
    """OpenAI's strict mode: objects are closed and every key is required, but may be null."""
    wire = {key: value for key, value in wire.items() if key not in _NOT_STRICT}
    if not wire.keys() & {"type", "anyOf", "enum"}:
        raise ValueError(f"{place} allows any value, so it needs a type, or strict=False.")
    if "object" in types_of(wire):
        if "properties" not in wire or wire.get("additionalProperties"):
            raise ValueError(f"{place} allows any key, so it needs named fields, or strict=False.")
        for name, part in wire["properties"].items():
            nullable = any("null" in types_of(it) for it in (part, *branches_of(part)))
            if name not in wire.get("required", ()) and not nullable:
                note = {"description": part.pop("description")} if "description" in part else {}
                choices = [*(branches_of(part) or [part]), {"type": "null"}]
                wire["properties"][name] = {"anyOf": choices} | note
        wire |= {"required": list(wire["properties"]), "additionalProperties": False}
    return wire


def legal_name(name: str) -> str:
    """The name if servers accept it, else an alias that depends on nothing but the name."""
    if LEGAL_NAME.fullmatch(name) and re.match("[A-Za-z_]", name):
        return name
    readable = "_".join(re.findall("[A-Za-z0-9]+", name)).lstrip("0123456789_") or "tool"
    return f"{readable[:55]}_{zlib.crc32(name.encode()):08x}"
