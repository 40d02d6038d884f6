"""Messages as people really have them: dicts, SDK objects, a request, pasted text or a file.

Nothing is judged here; `fcteach.pairing` does that. Text is parsed in `fcteach.pairing.pasted`.
Lesson 2 checks a list.
"""

import json
import os
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fcteach.i18n import say
from fcteach.pairing.pasted import MAX_DEPTH, parse, too_deep

MAX_BYTES = 50_000_000


def read_messages(anything: object) -> list[dict[str, Any]]:
    """A copy of the messages, or Responses items, as plain dicts. ValueError if unreadable."""
    return [as_message(entry) for entry in entries(read_document(anything))]


def read_document(anything: object) -> Any:
    """The input as plain data, before the messages are taken out. A str is text, never a path."""
    if isinstance(anything, os.PathLike):
        anything = _file_bytes(Path(anything))
    if isinstance(anything, str | bytes):
        if len(anything) > MAX_BYTES:
            raise ValueError(
                say("This is over the limit of {n} MB. Pass a part of it.", n=MAX_BYTES // 10**6)
            )
        anything = parse(anything if isinstance(anything, str) else _decoded(anything))
    anything = getattr(anything, "messages", anything)  # an agent
    return _plain(list(anything) if isinstance(anything, Iterator) else anything, MAX_DEPTH)


def entries(document: Any) -> list[Any]:
    """Whatever stands in the document's list of messages."""
    match document:
        case {"format": "fcteach.conversation"}:
            from fcteach.saved import Saved

            return Saved.of(document).trace.messages()
        case [{"messages": list()}, {"messages": list()}, *_]:
            raise ValueError(
                say("This holds {n} conversations. Pass one of them.", n=len(document))
            )
        case [{"messages": list(found)} as request] if "role" not in request:
            return found
        case list(found) | {"messages": list(found)} | {"input": list(found)}:
            return found
        case {"object": "response", "output": list(found)}:
            return found
        case {"role": _} | {"call_id": _} | {"tool_call_id": _}:
            return [document]
        case {"input": str(question)}:
            return [{"role": "user", "content": question}]
        case {"choices": [{"message": dict(message)}, *_]}:
            return [message]
    raise ValueError(
        say(
            "There are no messages in this {kind}. Pass the list of messages, or a request body "
            'with a list under "messages" or "input".',
            kind=type(document).__name__,
        )
    )


def as_message(entry: Any) -> dict[str, Any]:
    """The message inside a whole response. Anything but a dict is content with no role."""
    match entry:
        case {"role": _} | {"type": _}:
            pass
        case {"choices": [{"message": dict(message)}, *_]} | {"message": dict(message)}:
            return message
    return entry if isinstance(entry, dict) else {"content": entry}


def _file_bytes(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(
            say("Cannot read {path}: {cause}. Check the path.", path=path, cause=error.strerror)
        ) from None


def _decoded(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise ValueError(
            say("Byte {n} is not UTF-8 or UTF-16 text. Save the file as UTF-8.", n=error.start)
        ) from None


def _plain(value: Any, room: int) -> Any:
    if value is None or type(value) is str:
        return value
    if room == 0:
        raise too_deep()
    if isinstance(value, dict | Mapping):
        return {str(key): _plain(inner, room - 1) for key, inner in value.items()}
    if isinstance(value, list | tuple | deque):
        return [_plain(inner, room - 1) for inner in value]
    if hasattr(type(value), "model_dump"):
        # A repr cannot tell an unset field from None, so no form of an SDK object keeps either.
        dumped = value.model_dump(exclude_none=True, by_alias=True, warnings=False)
        return _plain(dumped, room)
    return value
