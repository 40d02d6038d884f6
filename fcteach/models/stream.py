"""A reply that arrives in fragments, put together again.

The SDK's own accumulator trusts `index`, which real servers omit, repeat or start at 1.
Whether the stream was complete is for its API's module to say. Lesson 10 builds one of these.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pydantic_core import from_json

from fcteach.models.errors import ModelError
from fcteach.models.reply import Message, arguments_text, text_of
from fcteach.text import sendable

FIRST_HALF = re.compile("[\ud800-\udbff]$")


def events(received: Iterable[bytes], on_pause: Callable[[], None]) -> Iterator[Any]:
    """The data of each server-sent event. `on_pause` is called before waiting for more."""
    # Not `iter_lines`, which also splits at characters that JSON allows inside a string.
    unfinished: list[bytes] = []
    for data in chain(received, [b"\n"]):
        unfinished.append(data)
        if b"\n" not in data:
            continue
        lines = b"".join(unfinished).splitlines()
        unfinished = [] if data.endswith((b"\n", b"\r")) else [lines.pop()]
        for line in lines:
            if line[:5] == b"data:":
                try:
                    yield from_json(line[5:])
                except ValueError:
                    yield from _unusual(line[5:].strip())
            elif line[:6] == b"error:":  # llama.cpp
                yield {"error": line[6:].decode(errors="replace")}
        on_pause()


def _unusual(data: bytes) -> Iterator[Any]:
    if data == b"[DONE]":
        yield "[DONE]"
    elif data:  # only the slower parser takes an emoji that is split between events
        yield json.loads(data)


@dataclass
class DraftCall:
    index: Any
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    vendor: Message = field(default_factory=dict)

    def is_whole(self) -> bool:
        ending = "".join(self.arguments[-1:]).rstrip()[-1:]
        return ending in ("}", "") and _whole("".join(self.arguments)) is not None


def _whole(arguments: str) -> Any:
    try:
        return json.loads(arguments) if arguments.rstrip().endswith("}") else None
    except ValueError:
        return None


class Draft:
    """The assistant message so far."""

    def __init__(self, on_text: Callable[[str], object] | None = None) -> None:
        self.on_text = on_text
        self.text: list[str] = []
        self.calls: list[DraftCall] = []
        self.vendor: Message = {}

    def add(self, delta: Message) -> None:
        for key, value in delta.items():
            if key == "content":
                if piece := value if type(value) is str else text_of(value):
                    self.text.append(piece)
                    if self.on_text:
                        self.on_text(piece if piece.isascii() else self._printable(piece))
            elif key == "tool_calls" and value is not None:
                if not isinstance(value, list) or not all(isinstance(v, dict) for v in value):
                    raise ModelError(f"The stream holds something that is no call: {value!r}")
                for fragment in value:
                    self._add_to_call(fragment)
            elif key != "role":
                _merge(self.vendor, key, value)

    def message(self) -> Message:
        calls = [
            {
                **call.vendor,
                "id": call.id,
                "function": {"name": call.name, "arguments": "".join(call.arguments)},
            }
            for call in self.calls
        ]
        return {**self.vendor, "content": "".join(self.text), "tool_calls": calls}

    def _printable(self, piece: str) -> str:
        """The first half of a split emoji waits for its second."""
        waiting = "".join(self.text[-2:-1])[-1:]
        piece = waiting * bool(FIRST_HALF.match(waiting)) + piece
        return sendable(FIRST_HALF.sub("", piece))

    def _add_to_call(self, fragment: Message) -> None:
        function = fragment["function"] if isinstance(fragment.get("function"), dict) else {}
        index, id = fragment.get("index"), text_of(fragment.get("id"))
        name, arguments = text_of(function.get("name")), arguments_text(function.get("arguments"))
        call = self._continued(index, id, name)
        # Where neither id nor index tells two calls apart, a name after whole arguments does.
        if call and name and call.name and call.is_whole():
            same = _whole(arguments) == _whole("".join(call.arguments)) if arguments else bool(id)
            if same and name == call.name and id in ("", call.id):
                return  # the same call, said again
            call = None
        if call is None:
            call = DraftCall(index)
            self.calls.append(call)
        call.id = call.id or id
        if name != call.name or not (id or arguments or call.arguments):  # some repeat the name
            call.name += name
        if arguments:
            call.arguments.append(arguments)
        for key in fragment.keys() - {"index", "id", "type", "function"}:
            _merge(call.vendor, key, fragment[key])

    def _continued(self, index: Any, id: str, name: str) -> DraftCall | None:
        """The call that a fragment belongs to, or None if it starts one."""
        candidates = [call for call in self.calls if index is None or call.index == index]
        if id and (name or index is None):
            candidates = [call for call in candidates if call.id in (id, "")]
        return candidates[-1] if candidates else None


def _merge(fields: Message, key: str, value: Any) -> None:
    """Text and lists arrive in pieces; anything else arrives whole."""
    earlier = fields.get(key)
    if isinstance(value, dict) and isinstance(earlier, dict):
        for inner in value:
            _merge(earlier, inner, value[inner])
    elif isinstance(value, list) and isinstance(earlier, list):
        for block in value:
            _add_block(earlier, block)
    elif isinstance(value, str) and isinstance(earlier, str):
        fields[key] += value
    elif value is not None:
        fields[key] = value


def _add_block(blocks: list[Any], block: Any) -> None:
    """OpenRouter sends one block of reasoning as many, and its signature is of the whole text."""
    if not blocks or not _continues(blocks[-1], block):
        blocks.append(block)
        return
    for key, value in block.items():
        if key in ("text", "summary"):
            _merge(blocks[-1], key, value)
        elif value is not None:
            blocks[-1][key] = value


def _continues(last: Any, block: Any) -> bool:
    if not isinstance(last, dict) or not isinstance(block, dict) or last.get("signature"):
        return False
    is_same = all(last.get(key) == block.get(key) for key in ("type", "index"))
    return is_same and block.get("type") in ("reasoning.text", "reasoning.summary")
