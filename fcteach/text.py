"""Text on its way to a model or a page: made sendable, measured and shortened.

There is no tokenizer here, since each model has its own. Lesson 8 is about tokens.
"""

import json
import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic_core import from_json, to_json, to_jsonable_python

from fcteach.keys import masked

Data = TypeVar("Data")

# A Chinese character is three bytes and about one token. English usually needs fewer.
BYTES_PER_TOKEN = 3
# Control characters, those that reorder text, and halves of surrogate pairs.
UNSEEN = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def sendable(text: str) -> str:
    """Join the halves of surrogate pairs and replace lone ones, which UTF-8 cannot carry."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def estimate_tokens(value: object) -> int:
    """Roughly how many tokens a message, a list of them or a tool schema takes."""
    return len(to_json(value)) // BYTES_PER_TOKEN


def shortened(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end, around a marker for the rest."""
    if len(text) <= limit:
        return text
    marker = f" [... shortened from {len(text):,} characters ...] "
    room = max(limit - len(marker), 0)
    tail = room // 4
    return text[: room - tail] + marker + text[len(text) - tail :]


def visible(text: str, limit: int | None = None) -> str:
    """For a page or a terminal. Masked before it is shortened, or half a key would get by."""
    text = shortened(masked(text), limit) if limit else masked(text)
    return UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def as_json(value: object) -> str:
    """With Chinese kept readable."""
    return json.dumps(value, ensure_ascii=False, default=_jsonable, skipkeys=True)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else as_json(value)


def copied(data: Data) -> Data:
    """Quicker than `deepcopy`, which has to expect more than JSON."""
    copy: Data = from_json(to_json(data))
    return copy


def _jsonable(value: object) -> object:
    unreadable = isinstance(value, bytes | bytearray | Iterator)
    return repr(value) if unreadable else to_jsonable_python(value, fallback=repr)
