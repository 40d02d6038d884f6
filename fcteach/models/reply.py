"""One reply of a model, in one shape whatever the server made of it.

Only types are put right here. Ids, names and arguments depend on the conversation: see `intake`.
Lesson 1 reads a reply by hand.
"""

import json
from dataclasses import dataclass
from typing import Any

from fcteach.text import as_text, sendable

Message = dict[str, Any]

# Standard fields that some server refuses in a history. Any others are the vendor's own.
NOT_SENT_BACK = {"refusal", "annotations", "audio", "function_call", "index"}


@dataclass
class Reply:
    message: Message
    finish_reason: str | None = None
    usage: dict[str, int] | None = None  # prompt_tokens and completion_tokens, if reported
    model: str = ""  # the label to show
    origin: str | None = None  # the provider that may be sent its vendor fields

    @classmethod
    def of(cls, value: "Reply | Message | str") -> "Reply":
        """Also takes what a guard may return in place of a reply: text, or a message."""
        if isinstance(value, Reply):
            return value
        if not value or not isinstance(value, dict | str):
            raise TypeError(f"A model guard returned {value!r}. Return proceed(request), or text.")
        message = value if isinstance(value, dict) else {"content": value}
        return cls(tidied(message), model="scripted")

    def call_ids(self) -> list[str]:
        return [call.get("id") for call in self.message.get("tool_calls", ())]

    def message_for(self, reader: str | None) -> Message:
        if reader in (None, self.origin):
            return self.message
        message = {"role": "assistant", "content": self.message.get("content")}
        if calls := self.message.get("tool_calls"):
            message["tool_calls"] = [
                {key: c[key] for key in ("id", "type", "function")} for c in calls
            ]
        return message


def tidied(sent: Message) -> Message:
    message = _vendor_fields(sent)
    message.update(
        role="assistant", content=text_of(sent.get("content") or sent.get("refusal")) or None
    )
    calls = message.pop("tool_calls", [])
    calls = [
        call for call in (calls if isinstance(calls, list) else [calls]) if isinstance(call, dict)
    ]
    if calls:
        message["tool_calls"] = list(map(_tidied_call, calls))
    copy: Message = json.loads(
        sendable(json.dumps(message, ensure_ascii=False)), parse_constant=lambda not_json: None
    )
    return copy


def text_of(content: Any) -> str:
    """Content is a string, or a list of blocks of which only some are text."""
    if isinstance(content, list):
        return "".join(map(text_of, content))
    if isinstance(content, dict):
        return text_of(content.get("text") or content.get("refusal"))
    return "" if content is None else str(content)


def arguments_text(arguments: Any) -> str:
    return "" if arguments is None else as_text(arguments)


def _tidied_call(sent: Message) -> Message:
    function = sent["function"] if isinstance(sent.get("function"), dict) else {}
    return _vendor_fields(sent) | {
        "id": text_of(sent.get("id")),
        "type": "function",
        "function": {
            "name": text_of(function.get("name")),
            "arguments": arguments_text(function.get("arguments")),
        },
    }


def _vendor_fields(sent: Message) -> Message:
    return {k: value for k, value in sent.items() if value is not None and k not in NOT_SENT_BACK}
