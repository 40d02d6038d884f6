"""A tool's parsed arguments in one spelling, so that equal values are seen to be equal.

Text is left as it is: "Tianjin" and "tianjin" differ. Lessons 5 and 6 compare calls.
"""

from collections.abc import Iterator, Set
from dataclasses import fields, is_dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python


def comparable(values: dict[str, Any]) -> dict[str, Any]:
    """As JSON data. It holds what a `SecretStr` hides, so it must never be shown."""
    return {name: _spelt(value) for name, value in values.items()}


def _spelt(value: Any) -> Any:
    match value:
        case str() | int() | None:
            return value
        case float():
            return int(value) if value.is_integer() else value
        case dict():
            return {str(_spelt(key)): _spelt(inner) for key, inner in value.items()}
        case BaseModel():
            aliases = {
                name: it.serialization_alias for name, it in type(value).model_fields.items()
            }
            return _spelt({aliases.get(name) or name: inner for name, inner in value})
        case _ if is_dataclass(value):
            return _spelt({it.name: getattr(value, it.name) for it in fields(value)})
        case list() | tuple():
            return list(map(_spelt, value))
        case Set():  # whose order differs from one process to the next
            return list(map(_spelt, sorted(value, key=str)))
        case Decimal():
            return f"{value.normalize():f}" if abs(value.adjusted()) < 28 else str(value)
        case datetime() if value.tzinfo and MINYEAR < value.year < MAXYEAR:
            value = value.astimezone(UTC)
        case _ if hasattr(value, "get_secret_value"):
            return _spelt(value.get_secret_value())
        case Iterator():  # reading it would use it up
            return None
        case bytes():
            return value.decode(errors="backslashreplace")
    return to_jsonable_python(value, fallback=repr)
