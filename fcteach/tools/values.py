"""A tool's parsed arguments in one spelling, so that equal values are seen to be equal.

Text is left as it is: "Tianjin" and "tianjin" differ. Lessons 5 and 6 compare calls.
"""

from collections.abc import Iterator, Set
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic_core import SchemaSerializer, core_schema, to_jsonable_python

_UNPACKER = SchemaSerializer(core_schema.any_schema())


def comparable(values: dict[str, Any]) -> dict[str, Any]:
    """As JSON data. It holds what a `SecretStr` hides, so it must never be shown."""
    unpacked = _UNPACKER.to_python(values, by_alias=True, warnings=False)
    return {name: _spelt(value) for name, value in unpacked.items()}


def _spelt(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float():
            return int(value) if value.is_integer() else value
        case dict():
            return to_jsonable_python({key: _spelt(inner) for key, inner in value.items()})
        case list() | tuple():
            return list(map(_spelt, value))
        case Set():  # whose order differs from one process to the next
            return list(map(_spelt, sorted(value, key=str)))
        case Decimal():
            return f"{value.normalize():f}" if abs(value.adjusted()) < 28 else str(value)
        case datetime() if value.tzinfo:
            value = value.astimezone(UTC)
        case _ if hasattr(value, "get_secret_value"):
            return _spelt(value.get_secret_value())
        case Iterator():  # reading it would use it up
            return None
        case bytes():
            return value.decode(errors="backslashreplace")
    return to_jsonable_python(value, fallback=repr)
